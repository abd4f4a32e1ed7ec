/* SPDX-License-Identifier: GPL-2.0-only */
/* A cgroup v2 cpuset that confines this process to one node for a while. */
#pragma once

#include "util/base.h"

struct cpuset {
	char *path; /* NULL until it is made */
	char *origin; /* the cgroup to go back to */
	bool enabled_controller;
};

bool cpuset_available(void);
/* Returns a negative errno on failure. Call cpuset_leave() either way. */
int cpuset_enter(struct cpuset *cpuset, int node);
/* Does nothing to a zeroed cpuset. */
void cpuset_leave(struct cpuset *cpuset);
