/* SPDX-License-Identifier: GPL-2.0-only */
/* This defines a function, so one file of each BPF object includes it. */
#pragma once

#include "kernel.h"

__noinline int has_free_block(__u64 zone, __u64 bytes)
{
	__u64 areas = FIELD_ADDRESS(zone, zone, free_area), block_bytes = config.page_bytes,
	      found = 0;

	for (__u32 at = 0; at < bpf_core_field_size(struct zone, free_area);
	     at += bpf_core_type_size(struct free_area), block_bytes *= 2) {
		/* Without a branch, which would multiply the verifier's paths. */
		__u64 is_enough = (bytes - 1 - block_bytes) >> 63;

		found |= word_at(FIELD_ADDRESS(free_area, areas + at, nr_free)) * is_enough;
	}
	return found != 0;
}
