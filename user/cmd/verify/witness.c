// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/witness.h"

#include <stdlib.h>
#include <unistd.h>

#include "collect/collector.h"

struct witness {
	int pid;
	struct target target;
	struct header header;
	struct collector collector;
};

struct witness *witness_start(const char **why_not)
{
	static const struct trace_request request;
	struct witness *witness;

	if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		*why_not = "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)";
		return NULL;
	}
	witness = xcalloc(1, sizeof(*witness));
	witness->pid = getpid();
	witness->target = (struct target){ TARGET_PIDS, .pids = &witness->pid, .nr_pids = 1 };
	if (collector_start(&witness->collector, &request, &witness->target, &witness->header))
		*why_not = "the tracer did not start";
	else if (witness->header.lacks[FEATURE_ALLOCATIONS] ||
		 witness->header.lacks[FEATURE_NODE_RECLAIM])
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
	traced->valid = !collector_read(&witness->collector, &interval, false);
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
	collector_stop(&witness->collector);
	header_free(&witness->header);
	free(witness);
}
