/* SPDX-License-Identifier: GPL-2.0-only */
/* What user space must learn at once, and not with the next second's counters. */
#pragma once

#include "counters.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} urgent_events __weak SEC(".maps");

extern __u8 summoned[NR_SUMMONS];

/* Ask for hooks that are not attached yet. The event only wakes user space. */
static __always_inline void summon(enum summons which)
{
	if (summoned[which])
		return;
	summoned[which] = true;
	bpf_ringbuf_output(&urgent_events, &summoned[which], sizeof(*summoned), 0);
}
