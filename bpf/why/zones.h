/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading back a walk over the zones, once the allocator has made it. */
#pragma once

#include "../decision.h"
#include "../free_blocks.h"

#define MOST_ZONE_REFERENCES 64

enum zone_type { ZONE_NORMAL };
enum zone_stat_item { NR_FREE_PAGES, NR_FREE_CMA_PAGES };
enum zone_watermarks___all { WMARK_HIGH };

/* These stand apart from those in kernel.h so that a plain trace need not relocate them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
/* clang-format off */
struct zone___why {
	unsigned long _watermark[1], nr_reserved_highatomic, nr_free_highatomic;
	long lowmem_reserve[1];
	const char *name;
};
struct zoneref___why { int zone_idx; };
struct alloc_context___why { enum zone_type highest_zoneidx; };
struct alloc_context___old { enum zone_type high_zoneidx; };
struct pglist_data___why { struct zone node_zones[1]; };
/* clang-format on */
#pragma clang attribute pop

DEFINE_MAP(decisions, HASH, __u64, struct raw_decision, 1024);

#define ELEMENT(type, address, array, index) \
	((__s64)word_at(FIELD_ADDRESS(type, address, array) + 8ULL * (index)))

static __always_inline __s64 free_pages_in(__u64 zone)
{
	return ELEMENT(zone, zone, vm_stat, KERNEL_VALUE(zone_stat_item, NR_FREE_PAGES));
}

/* The zone's type follows the node in a page's flags, in as many bits as the kernel's types need.
 */
static __always_inline __u32 zone_in_flags(__u64 flags)
{
	__u32 types = bpf_core_field_size(struct zone___why, lowmem_reserve) / 8;
	__u32 bits = types <= 2 ? 1 : types <= 4 ? 2 : 3;

	return flags >> ((config.node_shift ?: 64) - bits) & ((1 << bits) - 1);
}

static __always_inline __u32 highest_zone_of(__u64 context)
{
	if (bpf_core_field_exists(struct alloc_context___why, highest_zoneidx)) /* 5.8 */
		return READ(alloc_context___why, context, highest_zoneidx);
	return READ(alloc_context___old, context, high_zoneidx);
}

static __always_inline __s64 withheld_pages(__u64 zone, __u32 highest, __u32 flags, __u32 order)
{
	__s64 pages = ELEMENT(zone___why, zone, lowmem_reserve, highest) + (1LL << order % 32) - 1;

	if (bpf_core_field_exists(struct zone___why, nr_free_highatomic)) /* 6.12 */
		pages += READ(zone___why, zone, nr_free_highatomic);
	else
		pages += READ(zone___why, zone, nr_reserved_highatomic);
	if (!(flags & ALLOC_CMA))
		pages += ELEMENT(zone, zone, vm_stat,
				 KERNEL_VALUE(zone_stat_item, NR_FREE_CMA_PAGES));
	return pages;
}

/* Add the zone at @reference to the latest attempt. Returns whether the walk ended there. */
__noinline int note_zone(__u64 key, __u64 reference, __u64 context, __u64 page_flags)
{
	struct raw_decision *decision = bpf_map_lookup_elem(&decisions, &key);
	__u64 zone = READ_ADDRESS(zoneref, reference, zone), waiters, at;
	__u64 nodemask = READ_ADDRESS(alloc_context, context, nodemask);
	__u32 type = READ(zoneref___why, reference, zone_idx), node = READ(zone, zone, node);
	__u32 highest = highest_zone_of(context);
	__s64 boost = READ(zone, zone, watermark_boost);
	struct zone_state *state;
	struct attempt *attempt;
	const char *name;

	if (!decision || !zone)
		return true;
	if (type > highest || (nodemask && !mask_has(nodemask, node)))
		return false;
	attempt = decision->nr_attempts > 1 ? &decision->attempts[1] : &decision->attempts[0];
	at = attempt->nr_zones;
	barrier_var(at);
	if (at >= ZONES_TRIED)
		return attempt->is_cut = true;
	attempt->nr_zones++;
	state = &attempt->zones[at];
	waiters = READ_ADDRESS(zone, zone, zone_pgdat);
	waiters = FIELD_ADDRESS(pglist_data, waiters, kswapd_wait.head);
	state->node = node;
	state->free = decision->asked_node == node + 1 ? decision->free_before[type % ZONE_TYPES] :
							 free_pages_in(zone);
	state->watermark =
		ELEMENT(zone___why, zone, _watermark, attempt->flags & ALLOC_WATERMARK) + boost;
	state->high = ELEMENT(zone___why, zone, _watermark,
			      KERNEL_VALUE(zone_watermarks___all, WMARK_HIGH)) +
		      boost;
	state->withheld = withheld_pages(zone, highest, attempt->flags, decision->order);
	state->in_cpuset = cpuset_allows(bpf_get_current_task(), node);
	state->has_block = has_free_block(zone, (__u64)config.page_bytes << decision->order % 32);
	state->kswapd_is_awake = word_at(waiters) == waiters;
	state->was_reclaimed = decision->reclaimed_nodes >> node % 64 & 1;
	name = READ(zone___why, zone, name);
	bpf_probe_read_kernel_str(state->name, sizeof(state->name), name);
	state->is_taken = node == decision->node && type == zone_in_flags(page_flags);
	return state->is_taken;
}

__noinline int note_zones(__u64 key, __u64 context, __u64 page_flags)
{
	__u64 reference = READ_ADDRESS(alloc_context, context, preferred_zoneref);

	for (int i = 0; i < MOST_ZONE_REFERENCES;
	     i++, reference += bpf_core_type_size(struct zoneref))
		if (note_zone(key, reference, context, page_flags))
			return true;
	return false;
}
