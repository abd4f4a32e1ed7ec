// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/witness.h"

#include <stdlib.h>
#include <unistd.h>

#include "collect/collector.h"

struct witness {
	int pid;
	struct collector *collector;
	struct profile profile;
};

struct witness *witness_start(const char **why_not)
{
	struct collector_options options = { .target = TARGET_PIDS, .nr_pids = 1 };
	struct witness *witness;

	if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		*why_not = "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
		return NULL;
	}
	witness = xcalloc(1, sizeof(*witness));
	witness->pid = getpid();
	options.pids = &witness->pid;
	witness->collector = collector_start(&options, &witness->profile);
	if (!witness->collector)
		*why_not = "the tracer did not start";
	else if (profile_lacks(&witness->profile, "allocations") ||
		 profile_lacks(&witness->profile, "node_reclaim"))
		*why_not = "the tracer cannot see allocations and node reclaim in this kernel";
	else
		return witness;
	witness_stop(witness);
	return NULL;
}

void witness_read(struct witness *witness, int home, bool kernel_memory, struct traced *traced)
{
	int kind = kernel_memory ? KIND_KERNEL : KIND_USER;
	struct interval interval;
	struct figures passes;

	*traced = (struct traced){};
	if (!witness)
		return;
	traced->valid = !collector_read(witness->collector, &witness->profile, &interval);
	traced->home_bytes =
		SUM(&interval.totals, SERIES_ALLOCATIONS, .kind = kind, .node = home).bytes;
	traced->away_bytes =
		SUM(&interval.totals, SERIES_ALLOCATIONS, .kind = kind).bytes - traced->home_bytes;
	passes = SUM(&interval.totals, SERIES_STALLS, .kind = STALL_NODE_RECLAIM);
	traced->passes = passes.count;
	traced->freed_bytes = passes.bytes;
	traced->stalled_ns = passes.ns;
	interval_free(&interval);
}

void witness_reset(struct witness *witness)
{
	struct traced unwanted;

	witness_read(witness, 0, false, &unwanted);
}

void witness_stop(struct witness *witness)
{
	if (!witness)
		return;
	if (witness->collector)
		collector_stop(witness->collector, NULL);
	profile_free(&witness->profile);
	free(witness);
}
