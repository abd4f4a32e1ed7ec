// SPDX-License-Identifier: GPL-2.0-only
#include "collect/child.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static int cannot_start(const char *name, int err)
{
	if (err == ENOENT)
		return fail(STATUS_NOT_FOUND,
			    "cannot start '%s': not found; check its name, its "
			    "interpreter and PATH (sudo has its own)",
			    name);
	return fail(STATUS_CANNOT_RUN, "cannot start '%s': %s; check that it is an executable file",
		    name, strerror(err));
}

static int check_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

/* What execvp() would say, asked before anything is loaded or any file is replaced. */
static int check_command(const char *name)
{
	char *rest = strdupa(getenv("PATH") ?: "/bin:/usr/bin"), *folder;
	int err = ENOENT;

	if (!*name || strchr(name, '/'))
		return check_file(name);
	while (err && (folder = strsep(&rest, ":"))) {
		char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
		int here = check_file(path);

		err = here == ENOENT || here == ENOTDIR ? err : here;
		free(path);
	}
	return err;
}

int child_prepare(struct child_command *child, char **command)
{
	int err = check_command(command[0]), gate[2];
	char go;

	*child = (struct child_command){ .gate_fd = -1, .status = UNKNOWN };
	if (err)
		return cannot_start(command[0], err);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return cannot_start(command[0], errno);
	/* A trace without BPF adopts orphans. Before 4.11, that must have been so at this fork. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	child->pid = fork();
	err = errno;
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	close(gate[child->pid != 0]);
	if (!child->pid) {
		if (read(gate[1], &go, 1) == 1) {
			execvp(command[0], command);
			err = errno;
			send(gate[1], &err, sizeof(err), MSG_NOSIGNAL);
		}
		_exit(STATUS_NOT_FOUND);
	}
	child->gate_fd = gate[0];
	return child->pid < 0 ? cannot_start(command[0], err) : 0;
}

int child_release(struct child_command *child, const char *name)
{
	int err = 0;

	/* A successful exec closes the other end without a word. */
	if (send(child->gate_fd, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(child->gate_fd, &err, sizeof(err)) < 0)
		err = errno;
	close(child->gate_fd);
	child->gate_fd = -1;
	return err ? cannot_start(name, err) : 0;
}

bool child_reap(struct child_command *child)
{
	char *comm AUTO_FREE = NULL;
	siginfo_t ended = {};
	int status;

	if (child->status != UNKNOWN)
		return true;
	if (waitid(P_PID, child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) || !ended.si_pid)
		return false;
	comm = file_read("/proc/%d/comm", child->pid);
	snprintf(child->comm, sizeof(child->comm), "%s", comm ?: "");
	waitpid(child->pid, &status, 0);
	child->wait_status = status;
	child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return true;
}

void child_abandon(struct child_command *child)
{
	if (child->pid > 0 && child->gate_fd >= 0) {
		close(child->gate_fd);
		waitpid(child->pid, NULL, 0);
	}
}
