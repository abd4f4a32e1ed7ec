// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/nodes.h"

#include <sys/param.h>

#include "collect/bpf/loader.h"
#include "sys/host.h"
#include "util/units.h"

/* The samples of who took from a node cover twice the gap that kswapd works in. */
#define SAMPLES_IN_GAP (NR_TAKERS / 2)
#define SAMPLE_MIN_BYTES (128 * KIB)
/* Sampling begins this early, so that those who bring a node to its watermark are seen too. */
#define SHORT_TIMES_ROOM 2

static bool takers_matter(const struct host *now, const struct numatrace_bpf *bpf)
{
	host_for_each_node(node, now) {
		const volatile struct node_state *state = &bpf->bss->nodes[node->id];

		if (state->is_short || state->has_takers)
			return true;
	}
	return false;
}

void publish_machine(const struct host *now, struct numatrace_bpf *bpf)
{
	bpf->bss->reclaim_mode = MAX(setting_number(&now->settings, SETTING_ZONE_RECLAIM_MODE), 0);
	host_for_each_node(node, now) {
		struct node_state *state = &bpf->bss->nodes[node->id];

		state->sampled_free_bytes = MAX(node->free_bytes, 0);
		state->is_short = state->sampled_free_bytes <= SHORT_TIMES_ROOM * state->room_bytes;
		state->has_memory = node->total_bytes != 0;
		state->has_cpus = idset_next(&node->cpus, -1) >= 0;
		state->is_for_all =
			state->has_memory &&
			(state->has_cpus ||
			 is_share(node->cache_bytes, node->total_bytes, SPARE_CACHE_PERCENT));
		idset_for_each(cpu, &node->cpus)
			bpf->bss->cpu_nodes[cpu] = node->id;
	}
	__atomic_store_n(&bpf->bss->takers_matter, takers_matter(now, bpf), __ATOMIC_SEQ_CST);
	/* A wake-up of kswapd may have set it between the look and the store. */
	if (takers_matter(now, bpf))
		bpf->bss->takers_matter = true;
}

void publish_room(const struct host *now, struct numatrace_bpf *bpf)
{
	struct zones zones;

	zones_read(&zones, "");
	host_for_each_node(node, now) {
		int64_t gap_pages = 0, movable_pages = 0, other_pages = 0;

		for (size_t i = 0; i < zones.count; i++) {
			const struct zone *zone = &zones.items[i];

			if (zone->node != node->id)
				continue;
			gap_pages += zone->high - zone->min;
			*(strcmp(zone->name, "Movable") ? &other_pages : &movable_pages) +=
				zone->managed;
		}
		bpf->bss->nodes[node->id].is_movable_only = movable_pages > 0 && !other_pages;
		bpf->bss->nodes[node->id].sample_bytes = MIN(
			MAX(gap_pages / SAMPLES_IN_GAP * now->page_bytes, SAMPLE_MIN_BYTES), GIB);
		bpf->bss->nodes[node->id].room_bytes =
			zones_room_bytes(&zones, node->id, node->total_bytes, now->page_bytes);
	}
	zones_free(&zones);
}

#define DRAW_GAP_NS (5 * NS_PER_S)
/* This many pages give a share to within a tenth. A node with little cache never yields them. */
#define ENOUGH_PAGES 100
#define MOST_RUNS 12

static float draw(struct numatrace_bpf *bpf, int node)
{
	volatile struct cache_draw *drawn = &bpf->bss->cache_draw;

	*drawn = (struct cache_draw){ node };
	for (int run = 0; run < MOST_RUNS && drawn->cached < ENOUGH_PAGES; run++)
		loader_run_once(bpf->progs.draw_cache);
	return (float)drawn->used / (float)MAX(drawn->cached, 1);
}

void cache_use_apply(struct cache_use *use, struct numatrace_bpf *bpf, const struct host *now,
		     struct interval *interval)
{
	bool is_due = interval->time_ns >= use->next_ns;

	if (is_due)
		use->next_ns = interval->time_ns + DRAW_GAP_NS;
	nodes_for_each(node, interval) {
		float *used = &use->used_shares[node->node];
		int64_t bytes;

		if (node->cache_bytes <= 0)
			continue;
		if (is_due)
			*used = draw(bpf, node->node);
		/* A draw is some seconds old, but what is mapped is known exactly. */
		bytes = MIN((int64_t)((float)node->cache_bytes * (1 - *used)),
			    host_node(now, node->node)->unmapped_bytes);
		node->idle_cache_bytes = MAX(bytes - MAX(node->unwritten_bytes, 0), 0);
	}
	bpf->bss->draw_round += is_due;
}
