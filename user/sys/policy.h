/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing the calling thread's CPU and memory policy. */
#pragma once

#include <numaif.h>

#include "util/idset.h"

struct policy {
	int mode; /* MPOL_DEFAULT, MPOL_BIND, MPOL_PREFERRED or MPOL_INTERLEAVE */
	struct idset nodes;
};

/* Each returns a negative errno on failure. */

/* "default", "bind:0", "preferred:1", "interleave:0-3". */
int policy_parse(struct policy *policy, const char *text);
int policy_apply(const struct policy *policy);
/* The same for a policy of one node. MPOL_DEFAULT ignores @node. */
int policy_apply_node(int mode, int node);
int run_on_cpus(const struct idset *cpus);
int run_on_cpu(int cpu);
