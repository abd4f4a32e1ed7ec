/* SPDX-License-Identifier: GPL-2.0-only */
/* Ask the programs of bpf/policy.bpf.c for memory policies. */
#pragma once

#include "collect/bpf/loader.h"
#include "sys/host.h"

/* The one of those programs that suits this kernel. */
struct bpf_program *policies_program(const struct numatrace_bpf *bpf,
				     const struct features *features);

/*
 * The arguments from @pid on are those of a policy_reader. The first call loads the program.
 * If the kernel refuses that, the feature is switched off and a negative errno returned.
 */
int policies_read(struct loader *loader, struct features *features, const struct host *host,
		  int pid, size_t count, const uint64_t *addresses, char **policies);
