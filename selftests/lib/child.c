// SPDX-License-Identifier: GPL-2.0-only
#include "lib/child.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FORMAT(text, format)                              \
	do {                                              \
		va_list args;                             \
		va_start(args, format);                   \
		if (vasprintf(&(text), format, args) < 0) \
			abort();                          \
		va_end(args);                             \
	} while (0)

void die(const char *format, ...)
{
	char *text;

	FORMAT(text, format);
	fprintf(stderr, "# %s\n", text);
	abort();
}

static void exec_shell(const char *command)
{
	/*
	 * An installed test finds numatrace in its own folder. A unit test is given the path
	 * in $NUMATRACE.
	 */
	char *program = getenv("NUMATRACE");
	char *folder = dirname(realpath(program ?: "/proc/self/exe", NULL));

	setenv("PATH", xasprintf("%s:%s:/usr/sbin:/sbin", folder, getenv("PATH") ?: "/bin"), 1);
	/* The kselftest runner starts tests in the background, with SIGINT ignored. */
	signal(SIGINT, SIG_DFL);
	signal(SIGPIPE, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(127);
}

struct child child_start(const char *format, ...)
{
	struct child child = { .out = xstrdup(""), .err = xstrdup("") };
	int pipes[3][2];
	char *command;

	FORMAT(command, format);
	for (int fd = 0; fd < 3; fd++)
		if (pipe2(pipes[fd], O_CLOEXEC))
			die("pipe: %m");
	child.pid = fork();
	if (child.pid < 0)
		die("fork: %m");
	for (int fd = 0; fd < 3; fd++) {
		if (!child.pid)
			dup2(pipes[fd][fd != 0], fd);
		close(pipes[fd][fd != 0]);
		child.fds[fd] = pipes[fd][fd == 0];
	}
	if (!child.pid)
		exec_shell(command);
	free(command);
	return child;
}

/* Wait for more output. Returns false once both streams have ended. */
static bool read_more(struct child *child)
{
	struct pollfd streams[] = { { child->fds[1], POLLIN }, { child->fds[2], POLLIN } };
	char **texts[] = { &child->out, &child->err };
	static char chunk[1 << 16];

	if (child->fds[1] < 0 && child->fds[2] < 0)
		return false;
	if (poll(streams, 2, -1) < 0 && errno != EINTR)
		die("poll: %m");
	for (int i = 0; i < 2; i++) {
		ssize_t got = streams[i].revents ? read(streams[i].fd, chunk, sizeof(chunk)) : -1;
		size_t length = strlen(*texts[i]);

		if (got > 0) {
			*texts[i] = xreallocarray(*texts[i], length + got + 1, 1);
			*(char *)mempcpy(*texts[i] + length, chunk, got) = '\0';
		} else if (streams[i].revents) {
			close(streams[i].fd);
			child->fds[i + 1] = -1;
		}
	}
	return true;
}

void child_await(struct child *child, const char *text)
{
	while (!strstr(child->out, text) && !strstr(child->err, text))
		if (!read_more(child))
			die("a child ended before it printed \"%s\": %s%s", text, child->out,
			    child->err);
}

void child_nudge(struct child *child)
{
	if (write(child->fds[0], "\n", 1) != 1)
		die("a child does not read its input: %m");
}

void child_finish(struct child *child)
{
	int status;

	close(child->fds[0]);
	while (read_more(child))
		;
	if (waitpid(child->pid, &status, 0) < 0)
		die("waitpid: %m");
	child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_stop(struct child *child, int signal)
{
	kill(child->pid, signal);
	child_finish(child);
}

struct child run(const char *format, ...)
{
	struct child child;
	char *command;

	FORMAT(command, format);
	child = child_start("%s", command);
	child_finish(&child);
	free(command);
	return child;
}

char *must(const char *format, ...)
{
	struct child child;
	char *command;

	FORMAT(command, format);
	child = run("%s", command);
	if (child.status)
		die("\"%s\" ended with status %d: %s%s", command, child.status, child.out,
		    child.err);
	free(command);
	free(child.err);
	return child.out;
}
