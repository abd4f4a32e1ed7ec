/* SPDX-License-Identifier: GPL-2.0-only */
/* What user space asks the programs about single processes. */
#pragma once

#include "collect/bpf/loader.h"

/* The set of target processes: seeded from /proc, then kept by the fork and exit hooks. */

/* Add these processes and their present descendants to the map. The hooks must be live. */
int targets_seed(int map_fd, const int *pids, size_t count);
bool targets_remain(int map_fd);
bool targets_include(int map_fd, int pid);

/* Ask the programs of bpf/policy_query.bpf.c for memory policies. */

/* The one of those programs that suits this kernel. */
struct bpf_program *policies_program(const struct numatrace_bpf *bpf,
				     const struct features *features);

/* The arguments from @pid on are those of a policy_reader. Any one thread may call this. */
void policies_read(struct numatrace_bpf *bpf, const struct features *features, int pid,
		   size_t count, const uint64_t *addresses, char **policies);
