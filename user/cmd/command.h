/* SPDX-License-Identifier: GPL-2.0-only */
/* A subcommand. Each defines one of these in its own folder, and main.c lists them. */
#pragma once

#include "cmd/options.h"

/* What may follow the options. */
enum operands { OPERANDS_NONE, OPERANDS_FILES, OPERANDS_COMMAND };

struct command {
	const char *name;
	const char *summary; /* for the list in "numatrace --help" */
	const char *usage, *examples; /* what --help prints above and below the options */
	const struct command_option *options;
	enum operands operands;
	/*
	 * Called once the options are stored. @operands ends with NULL, and it is for this
	 * function to refuse those that it has no use for. Returns an exit status.
	 */
	int (*run)(int count, char **operands);
};

/* Flush stdout and return @status, or complain and fail. main() does so after every command. */
int finish_output(int status);
