/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs and user space tell each other of the nodes. */
#pragma once

#include "collect/bpf/skeleton.h"
#include "model/interval.h"
#include "sys/host.h"

/* Tell the BPF programs what they cannot cheaply read for themselves. */

/* The reclaim mode, and each node's CPUs and free memory. */
void publish_machine(const struct host *now, struct numatrace_bpf *bpf);
/* How much a node must have free to have room, and how to sample it. This is slow to read on a
 * large machine. */
void publish_room(const struct host *now, struct numatrace_bpf *bpf);

/* Which cache is in use, by a sample of its pages. */

struct cache_use {
	int64_t next_ns;
	float used_shares[NODE_IDS]; /* of each node's cache, as last drawn */
};

/* Set each node's idle cache, in place of what the counters suggest. */
void cache_use_apply(struct cache_use *use, struct numatrace_bpf *bpf, const struct host *now,
		     struct interval *interval);
