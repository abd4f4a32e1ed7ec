/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Shell commands as children of a test. numatrace and the workloads are on
 * their PATH. What goes wrong here ends the test as failed.
 */
#pragma once

#include <sys/types.h>

#include "util/base.h"

struct child {
	pid_t pid;
	int status; /* as a shell gives it, once finished */
	char *out, *err; /* what it has printed so far */
	int fds[3]; /* our ends of its standard streams */
};

/* Start the command. Begin it with "exec" for pid to be the program's own. */
struct child child_start(const char *format, ...) PRINTF_LIKE(1);
/* Wait until it has printed @text on either stream. */
void child_await(struct child *child, const char *text);
/* Send it an empty line. */
void child_nudge(struct child *child);
/* Close its input, read all of its output, and wait for it. */
void child_finish(struct child *child);
/* Signal it, then finish it. */
void child_stop(struct child *child, int signal);

/* Start and finish. */
struct child run(const char *format, ...) PRINTF_LIKE(1);
/* The same for a command that has to succeed. Returns its stdout. */
char *must(const char *format, ...) PRINTF_LIKE(1);

/* End the test as failed. */
void die(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
