/* SPDX-License-Identifier: GPL-2.0-only */
/* A command to trace. It is forked first and held before exec, so that nothing of it is missed. */
#pragma once

#include "util/base.h"

struct child_command {
	int pid;
	int gate_fd;
	int status; /* as a shell gives it; UNKNOWN while it runs */
	int wait_status; /* these two are set once it has ended */
	char comm[16];
};

/* These complain, and return the exit status for the failure as a shell would, or 0. */
int child_prepare(struct child_command *child, char **command);
int child_release(struct child_command *child, const char *name);

/* Collect its status if it has ended. Returns whether it has. */
bool child_reap(struct child_command *child);

/* End a child that was never released. One that was runs on. */
void child_abandon(struct child_command *child);
