/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Run shell commands as children of a test, with numatrace and the workloads on their PATH. If
 * one of these functions fails, it ends the test as failed.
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

/* Start a command. If it begins with "exec", the pid is the program's and not a shell's. */
struct child child_start(const char *format, ...) PRINTF_LIKE(1);
/* Wait until the child has printed @text on stdout or stderr. */
void child_await(struct child *child, const char *text);
/* Write an empty line to the child's stdin. */
void child_nudge(struct child *child);
/* Close the child's stdin, read all of its output, and wait for it to exit. */
void child_finish(struct child *child);
/* Send the child a signal, and then call child_finish(). */
void child_stop(struct child *child, int signal);

/* Run a command to its end. */
struct child run(const char *format, ...) PRINTF_LIKE(1);
/* Run a command to its end and return its stdout. The test fails if the command does. */
char *must(const char *format, ...) PRINTF_LIKE(1);

/* End the test as failed. */
void die(const char *format, ...) PRINTF_LIKE(1) __attribute__((noreturn));
