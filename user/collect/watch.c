// SPDX-License-Identifier: GPL-2.0-only
#include "collect/watch.h"

#include <string.h>
#include <sys/param.h>

#include "sys/zones.h"

/* A node has room if this much is free beyond what kswapd keeps free anyway. */
#define ROOM_MIN_BYTES (16 * MIB)
#define ROOM_SHARE 50

static int64_t growth(int64_t before, int64_t after)
{
	return before < 0 || after < before ? UNKNOWN : after - before;
}

void watch_nodes(struct host *now, struct interval *interval)
{
	host_for_each_node(node, now)
		*APPEND(interval->nodes, interval->nr_nodes) = (struct node_sample){
			.node = node->id,
			.hits = node->hits,
			.misses = node->misses,
			.foreign = node->foreign,
			.local = node->local,
			.other = node->other,
		};
	host_refresh_nodes(now, "");
	host_for_each_node(node, now) {
		struct node_sample *sample = &interval->nodes[node - now->nodes];

		sample->free_bytes = node->free_bytes;
		sample->cache_bytes = node->cache_bytes;
		sample->hits = growth(sample->hits, node->hits);
		sample->misses = growth(sample->misses, node->misses);
		sample->foreign = growth(sample->foreign, node->foreign);
		sample->local = growth(sample->local, node->local);
		sample->other = growth(sample->other, node->other);
	}
}

void watch_settings(struct host *now, int64_t time_ns,
		    void (*changed)(void *context, const struct setting_change *change),
		    void *context)
{
	struct settings before = now->settings;

	settings_read(&now->settings, "");
	for (int i = 0; i < NR_SETTINGS; i++) {
		struct setting_change change = { time_ns, i };

		if (!strcmp(before.values[i], now->settings.values[i]))
			continue;
		memcpy(change.from, before.values[i], SETTING_SIZE);
		memcpy(change.to, now->settings.values[i], SETTING_SIZE);
		changed(context, &change);
	}
}

void watch_publish(const struct host *now, struct numatrace_bpf *bpf)
{
	bpf->bss->reclaim_mode = MAX(setting_number(&now->settings, SETTING_ZONE_RECLAIM_MODE), 0);
	host_for_each_node(node, now) {
		struct node_state *state = &bpf->bss->nodes[node->id];

		state->sampled_free_bytes = MAX(node->free_bytes, 0);
		state->has_memory = node->total_bytes != 0;
		state->has_cpus = idset_next(&node->cpus, -1) >= 0;
		idset_for_each(cpu, &node->cpus)
			bpf->bss->cpu_nodes[cpu] = node->id;
	}
}

static int64_t reserved_pages(const struct zone *zone)
{
	int64_t protection = 0;

	for (size_t i = 0; i < zone->nr_protections; i++)
		protection = MAX(protection, zone->protection[i]);
	return MAX(MIN(zone->high + protection, zone->managed), 0);
}

void watch_publish_room(const struct host *now, struct numatrace_bpf *bpf)
{
	struct zones zones;

	zones_read(&zones, "");
	host_for_each_node(node, now) {
		int64_t bytes = MAX(ROOM_MIN_BYTES, node->total_bytes / ROOM_SHARE);

		for (size_t i = 0; i < zones.count; i++)
			if (zones.items[i].node == node->id)
				bytes += reserved_pages(&zones.items[i]) * now->page_bytes;
		bpf->bss->nodes[node->id].room_bytes = bytes;
	}
	zones_free(&zones);
}
