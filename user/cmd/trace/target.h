/* SPDX-License-Identifier: GPL-2.0-only */
/* From the target that the user named to what the collector needs. */
#pragma once

#include "cmd/trace/child.h"
#include "cmd/trace/options.h"
#include "collect/collector.h"

struct target {
	char *title;
	int *pids;
	size_t nr_pids;
	char *cgroup_folder;
	uint64_t cgroup_id;
	struct child_command child;
};

/* Complains, and returns an exit status, if the target does not exist. */
int target_resolve(struct target *target, const struct trace_options *options);
bool target_cgroup_removed(const struct target *target);
void target_free(struct target *target);
