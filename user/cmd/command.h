/* SPDX-License-Identifier: GPL-2.0-only */
/* What the subcommands have in common. */
#pragma once

#include <getopt.h>

#include "util/base.h"

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the command's name. Returns an exit status. */
	int (*run)(int argc, char **argv);
};

/* getopt_long(), but a bad option gets one line and comes back as '?'. @letters starts with ':' or
 * "+:". */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

struct pid_list {
	int *pids;
	size_t count;
};

/*
 * Call on -p. Takes PIDs, split by spaces or commas, from optarg and from the
 * arguments after it that start with a digit. Complains and returns -EINVAL if
 * there is none or one is bad.
 */
int take_pids(int argc, char **argv, struct pid_list *list);
