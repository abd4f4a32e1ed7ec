// SPDX-License-Identifier: GPL-2.0-only
#include "collect/target.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/process.h"
#include "util/text.h"

#define TITLE_COLUMNS 60

static int resolve_pids(struct target *target, const struct trace_request *request)
{
	struct process first = {}, process;
	int *gone AUTO_FREE = NULL;
	size_t nr_gone = 0;

	for (size_t i = 0; i < request->nr_pids; i++) {
		bool listed = false;

		if (process_read(&process, request->pids[i])) {
			*APPEND(gone, nr_gone) = request->pids[i];
			continue;
		}
		if (!target->nr_pids)
			first = process;
		for (size_t known = 0; known < target->nr_pids; known++)
			listed |= target->pids[known] == process.pid;
		if (!listed)
			*APPEND(target->pids, target->nr_pids) = process.pid;
	}
	if (process_report_gone(gone, nr_gone, target->nr_pids))
		return STATUS_FAILED;
	target->title = xasprintf("%s (%d)", first.comm, first.pid);
	if (target->nr_pids > 1)
		text_append(&target->title, " and %zu more", target->nr_pids - 1);
	return 0;
}

static int resolve_cgroup(struct target *target, const char *path)
{
	struct stat status;

	target->cgroup_folder = cgroup_folder(path);
	if (!target->cgroup_folder)
		return STATUS_FAILED;
	if (stat(target->cgroup_folder, &status))
		return fail(STATUS_FAILED, "cannot read %s: %m", target->cgroup_folder);
	target->hierarchy = hierarchy_of(target->cgroup_folder);
	if (!target->hierarchy.mount)
		return fail(STATUS_FAILED, "%s is in no hierarchy that is mounted here: use -p",
			    path);
	target->kind = TARGET_CGROUP;
	target->cgroup_id = status.st_ino;
	target->title = xasprintf("cgroup %s", path);
	if (target->hierarchy.id)
		text_append(&target->title, " (v1, %s)", target->hierarchy.controller);
	return 0;
}

static char *command_title(char **command)
{
	char *title = xstrdup(command[0]);
	bool leaves_out = false;

	while (*++command && text_width(title) <= TITLE_COLUMNS) {
		char *harmless AUTO_FREE = argument_if_harmless(getpid(), command[-1], *command);

		if (harmless)
			text_append(&title, " %s", harmless);
		else if (!leaves_out)
			text_append(&title, " ...");
		leaves_out = !harmless;
	}
	if (text_width(title) > TITLE_COLUMNS) {
		title[text_fit(title, TITLE_COLUMNS - 3)] = '\0';
		text_append(&title, "...");
	}
	return title;
}

int target_resolve(struct target *target, const struct trace_request *request)
{
	int status;

	*target = (struct target){};
	if (request->cgroup)
		return resolve_cgroup(target, request->cgroup);
	if (request->by == BY_CGROUP)
		target->hierarchy = hierarchy_of_services();
	if (!request->command && !request->nr_pids) {
		target->title = xstrdup("The whole machine");
		return 0;
	}
	if (!process_view_is_ours())
		return fail(STATUS_FAILED,
			    "/proc is not that of this PID namespace: mount it anew, "
			    "as unshare --mount-proc does");
	target->kind = TARGET_PIDS;
	if (!request->command)
		return resolve_pids(target, request);
	status = child_prepare(&target->child, request->command);
	*APPEND(target->pids, target->nr_pids) = target->child.pid;
	target->title = command_title(request->command);
	return status;
}

bool target_cgroup_removed(const struct target *target)
{
	struct stat status;

	return target->cgroup_folder &&
	       (stat(target->cgroup_folder, &status) || status.st_ino != target->cgroup_id);
}

void target_free(struct target *target)
{
	child_abandon(&target->child);
	free(target->title);
	free(target->pids);
	free(target->cgroup_folder);
	hierarchy_free(&target->hierarchy);
}
