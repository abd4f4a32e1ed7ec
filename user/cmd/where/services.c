// SPDX-License-Identifier: GPL-2.0-only
/* Sample the services of the processes that were named, as a trace does. */
#include "cmd/where/snapshot.h"

#include <unistd.h>

#include "survey/survey.h"
#include "survey/use.h"

/* The threads are looked at a few times, to learn which of them are busy and where. */
#define LOOKS 3
#define LOOK_GAP_US 100000

static bool is_named(void *context, const struct member *member)
{
	const struct snapshot *snapshot = context;

	for (size_t i = 0; i < snapshot->nr_processes; i++)
		if (snapshot->processes[i].pid == member->pid)
			return true;
	return false;
}

/* Reading numa_maps can take seconds, so use what has been read of it where that is enough. */
static void read_policies(void *context, const struct member *member, size_t count,
			  const uint64_t *addresses, char **policies)
{
	const struct snapshot *snapshot = context;

	for (size_t i = 0; i < snapshot->nr_processes; i++) {
		if (snapshot->processes[i].pid == member->pid) {
			mappings_find_policies(&snapshot->processes[i].mappings, count, addresses,
					       policies);
			return;
		}
	}
	policies_from_numa_maps(NULL, member, count, addresses, policies);
}

/* A watch takes seconds, which the many small services of a cgroup are not worth. */
static bool is_worth_a_watch(const struct survey *survey, size_t index)
{
	return !index || survey->table.groups.items[index].bytes >= LARGE_PROCESS_BYTES;
}

static void watch_use(struct survey *survey, struct use_meter *meter)
{
	for (size_t i = 0; i < survey->table.groups.count && is_worth_a_watch(survey, i); i++) {
		struct service *service = survey_sample(survey, i);

		if (service)
			use_meter_measure(meter, survey->table.groups.items[i].id, service, NULL,
					  false);
		service_put(service);
	}
	use_meter_watch_all(meter);
}

void snapshot_add_services(struct snapshot *snapshot, bool hot)
{
	struct survey survey = {
		.host = &snapshot->host,
		.is_target = is_named,
		.read_policies = read_policies,
		.context = snapshot,
		.keeps_pages = hot,
	};
	struct use_meter *meter = hot ? use_meter_start() : NULL;

	survey_take(&survey);
	for (size_t i = 0; i < survey.table.groups.count; i++)
		survey_watch(&survey, i);
	if (meter)
		watch_use(&survey, meter);
	for (int look = 0; look < LOOKS; look++) {
		usleep(LOOK_GAP_US);
		thread_watch_follow(&survey.watch, survey.host);
	}
	for (size_t i = 0; i < survey.table.groups.count; i++) {
		struct service *service = survey_sample(&survey, i);

		if (!service)
			continue;
		if (meter && is_worth_a_watch(&survey, i))
			use_meter_measure(meter, survey.table.groups.items[i].id, service, NULL,
					  true);
		*APPEND(snapshot->services, snapshot->nr_services) = service;
	}
	if (meter)
		use_meter_stop(meter);
	survey_free(&survey);
}

struct window snapshot_window(const struct snapshot *snapshot, struct header *header)
{
	struct window window;

	*header = (struct header){ snapshot->host, .target = TARGET_PIDS,
				   .has_table[TABLE_SERVICES] = true };
	window = window_open(header);
	host_for_each_node(node, &snapshot->host)
		*APPEND(window.sum.nodes, window.sum.nr_nodes) =
			(struct node_sample){ node->id, node->free_bytes, node->cache_bytes,
					      .idle_cache_bytes =
						      host_idle_cache(&snapshot->host, node) };
	for (size_t i = 0; i < snapshot->nr_services; i++) {
		struct row *row = rows_get(&window.sum.tables[TABLE_SERVICES], OWN_ROW(i + 1));

		row->service = service_get(snapshot->services[i]);
		row->pid = row->service->pid;
		row_rename(row, row->service->name);
	}
	return window;
}
