// SPDX-License-Identifier: GPL-2.0-only
/* The nodes of a virtual machine: which threads are the vCPUs of each, and which areas its RAM. */
#include "survey/service_parts.h"

#include "model/finding.h"
#include "model/interval.h"
#include "model/layout.h"
#include "sys/managers.h"
#include "sys/process.h"

/* Where the process has the area, if that could be RAM of this size; or 0. */
static uint64_t ram_address(const struct space *space, const struct area *area,
			    const struct member *qemu, int64_t bytes)
{
	if (area->is_executable || (int64_t)area->pages * space->page_bytes != bytes)
		return 0;
	for (size_t i = 0; i < area->nr_views; i++)
		if (space->mappers[area->views[i].mapper].member == qemu)
			return area->views[i].start;
	return 0;
}

/*
 * RAM has no name in a process's maps. But the kernel hands out addresses from the top down, so of
 * the backends of one size the first is the highest. NULL if areas and backends do not pair up.
 */
static struct area *area_of_backend(const struct space *space, const struct member *qemu,
				    const struct qemu_layout *layout, size_t index)
{
	int64_t bytes = layout->backends[index].bytes;
	uint64_t below = UINT64_MAX;
	struct area *found = NULL;

	for (size_t i = 0; i <= layout->nr_backends; i++) {
		struct area *next = NULL;
		uint64_t highest = 0;

		if (i < layout->nr_backends && layout->backends[i].bytes != bytes)
			continue;
		for (size_t a = 0; a < space->nr_areas; a++) {
			uint64_t address = ram_address(space, &space->areas[a], qemu, bytes);

			if (address > highest && address < below) {
				highest = address;
				next = &space->areas[a];
			}
		}
		if (!next != (i == layout->nr_backends))
			return NULL;
		found = i == index ? next : found;
		below = highest;
	}
	return found;
}

static bool find_ram(struct guest_node *node, const struct space *space, const struct member *qemu,
		     const struct qemu_layout *layout)
{
	for (size_t i = 0; i < layout->nr_backends; i++) {
		struct area *area;

		if (layout->backends[i].node != node->id)
			continue;
		area = area_of_backend(space, qemu, layout, i);
		if (!area)
			return false;
		area->guest = node;
		node->bytes += layout->backends[i].bytes;
	}
	return node->bytes;
}

static void forget_nodes(struct service *service, const struct space *space)
{
	for (size_t i = 0; i < space->nr_areas; i++)
		space->areas[i].guest = NULL;
	while (service->nr_guest_nodes)
		fields_free(guest_node_fields, &service->guest_nodes[--service->nr_guest_nodes]);
}

void service_read_guest(struct service *service, const struct survey *survey,
			const struct member *qemu, const struct space *space)
{
	size_t unplaced = thread_watch_count_vcpus(&survey->watch, qemu->pid);
	char *words AUTO_FREE = unplaced ? process_arguments("", qemu->live_tid) : NULL;
	struct qemu_layout layout CLEANUP(qemu_layout_free) = {};
	bool has_ram = true;

	if (!words)
		return;
	layout = qemu_layout_of(words);
	for (const struct qemu_node *each = layout.nodes; each < layout.nodes + layout.nr_nodes;
	     each++) {
		struct guest_node node = { each->id };

		thread_watch_report_vcpus(&survey->watch, qemu->pid,
					  layout.nr_nodes > 1 ? &each->vcpus : NULL, &node);
		unplaced -= node.nr_vcpus;
		if (node.nr_vcpus)
			*APPEND(service->guest_nodes, service->nr_guest_nodes) = node;
	}
	for (size_t i = 0; i < service->nr_guest_nodes; i++)
		has_ram &= find_ram(&service->guest_nodes[i], space, qemu, &layout);
	if (unplaced || !has_ram)
		forget_nodes(service, space);
	else
		service->most_vcpus = layout.most_vcpus;
}
