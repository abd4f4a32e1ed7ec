// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/trace/target.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "sys/cgroup.h"
#include "sys/process.h"
#include "util/text.h"

#define TITLE_COLUMNS 60

static int resolve_pids(struct target *target, const struct pid_list *list)
{
	struct process first = {}, process;

	for (size_t i = 0; i < list->count; i++) {
		bool listed = false;

		if (process_read(&process, list->pids[i]))
			return fail(STATUS_FAILED, "there is no process %d: check the PID with ps",
				    list->pids[i]);
		for (size_t known = 0; known < target->nr_pids; known++)
			listed |= target->pids[known] == process.pid;
		if (!listed)
			*APPEND(target->pids, target->nr_pids) = process.pid;
	}
	process_read(&first, target->pids[0]);
	if (target->nr_pids == 1)
		target->title = xasprintf("%s (%d)", first.comm, first.pid);
	else
		target->title = xasprintf("%s (%d) and %zu more", first.comm, first.pid,
					  target->nr_pids - 1);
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
	target->cgroup_id = status.st_ino;
	target->title = xasprintf("cgroup %s", path);
	return 0;
}

static char *command_title(char **command)
{
	char *title = xstrdup(command[0]), *longer;

	while (*++command && text_width(title) <= TITLE_COLUMNS) {
		longer = xasprintf("%s %s", title, *command);
		free(title);
		title = longer;
	}
	if (text_width(title) <= TITLE_COLUMNS)
		return title;
	longer = xasprintf("%.*s...", (int)text_fit(title, TITLE_COLUMNS - 3), title);
	free(title);
	return longer;
}

int target_resolve(struct target *target, const struct trace_options *options)
{
	int status;

	*target = (struct target){};
	if (options->cgroup)
		return resolve_cgroup(target, options->cgroup);
	if (!options->command && !options->pids.count) {
		target->title = xstrdup("The whole machine");
		return 0;
	}
	if (!process_view_is_ours())
		return fail(STATUS_FAILED,
			    "/proc is not that of this PID namespace: mount it anew, "
			    "as unshare --mount-proc does");
	if (!options->command)
		return resolve_pids(target, &options->pids);
	status = child_prepare(&target->child, options->command);
	*APPEND(target->pids, target->nr_pids) = target->child.pid;
	target->title = command_title(options->command);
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
}
