// SPDX-License-Identifier: GPL-2.0-only
/* Busy services that are pinned to the same CPUs, and fill them, while another node is idle. */

#include "judge/rule.h"

struct crowd {
	const struct service **members; /* the largest first */
	size_t count, nr_settled;
	int node, idle_node;
	struct idset cpus;
	int64_t load;
};

static void crowd_free(struct crowd *crowd)
{
	free(crowd->members);
}

static int64_t load_on(const struct thread_group *groups, size_t count, int node)
{
	int64_t load = 0;

	for (size_t i = 0; i < count; i++)
		load += groups[i].node == node ? groups[i].load : 0;
	return load;
}

static int find_idle_node(const struct window *window, const struct service *witness)
{
	const struct host *host = &window->header->host;
	struct idset usable = host_usable_cpus(host);

	host_for_each_node(node, host) {
		int64_t capacity = (int64_t)idset_count_common(&node->cpus, &usable) * FULL_LOAD;
		int64_t load = load_on(witness->neighbours, witness->nr_neighbours, node->id);

		rows_for_each(row, &window->sum.tables[TABLE_SERVICES]) {
			if (is_share(load, capacity, IDLE_CPU_PERCENT))
				break;
			if (has_current_sample(window, row))
				load += load_on(row->service->threads, row->service->nr_threads,
						node->id);
		}
		if (node->total_bytes && !is_share(load, capacity, IDLE_CPU_PERCENT))
			return node->id;
	}
	return UNKNOWN;
}

/* A misplaced service is left out, because its own finding has the cure. */
static int crowded_node_of(const struct window *window, const struct row *row)
{
	const struct row_verdict *verdict =
		row && has_current_sample(window, row) ? verdict_of_row(window, row) : NULL;

	return verdict && verdict->placing == PLACED_WELL ? verdict->busy_node : UNKNOWN;
}

static int largest_first(const void *a, const void *b)
{
	const struct service *first = *(const void *const *)a, *second = *(const void *const *)b;

	return COMPARE(service_bytes(second), service_bytes(first)) ?:
		       COMPARE(first->pid, second->pid);
}

static struct crowd crowd_around(const struct window *window, const struct row *own)
{
	const struct rows *services = &window->sum.tables[TABLE_SERVICES];
	struct crowd crowd = { .node = crowded_node_of(window, rows_find(services, own->id)),
			       .idle_node = UNKNOWN };

	if (crowd.node == UNKNOWN)
		return crowd;
	rows_for_each(row, services) {
		const struct service *other = row->service;

		if (crowded_node_of(window, row) != crowd.node ||
		    !idset_meets(&other->allowed_cpus, &own->service->allowed_cpus))
			continue;
		*APPEND(crowd.members, crowd.count) = other;
		idset_add_all(&crowd.cpus, &other->allowed_cpus);
		crowd.load += threads_load(other->threads, other->nr_threads);
		crowd.nr_settled += other->running_ns >= SETTLING_CPU_NS;
	}
	sort(crowd.members, crowd.count, sizeof(void *), largest_first);
	if (crowd.count > 1 && is_share(crowd.load, (int64_t)idset_count(&crowd.cpus) * FULL_LOAD,
					CROWDED_CPU_PERCENT))
		crowd.idle_node = find_idle_node(window, own->service);
	return crowd;
}

bool is_crowded(const struct window *window, const struct row *row)
{
	struct crowd crowd CLEANUP(crowd_free) = crowd_around(window, row);

	return crowd.idle_node != UNKNOWN;
}

/* The member with the lowest PID stands for the crowd, so that it makes one finding. */
static double crowd_harm(const struct subject *subject)
{
	struct crowd crowd CLEANUP(crowd_free) = crowd_around(subject->machine, subject->row);

	for (size_t i = 0; i < crowd.count; i++)
		if (crowd.members[i]->pid < subject->row->pid)
			return 0;
	return crowd.idle_node != UNKNOWN;
}

static void describe_crowd(const struct subject *subject, struct finding *finding)
{
	struct crowd crowd CLEANUP(crowd_free) = crowd_around(subject->machine, subject->row);
	int64_t capacity = (int64_t)idset_count(&crowd.cpus) * FULL_LOAD;

	for (size_t i = 0; i < crowd.count; i++) {
		text_join(&finding->text, i + 1 < crowd.count ? ", " : " and ", "%s (%d)",
			  crowd.members[i]->name, crowd.members[i]->pid);
		name_service(finding, crowd.members[i]);
	}
	text_append(&finding->text,
		    " are pinned to the same CPUs of node %d and keep them %s busy, while node %d "
		    "has no busy service.",
		    crowd.node, PERCENT(MIN(crowd.load, capacity), capacity), crowd.idle_node);
	if (crowd.nr_settled < 2) {
		text_append(&finding->text, " They have not yet run for long, so that may pass.");
		finding->severity = SEVERITY_INFO;
	}
}

const struct rule node_crowded_rule = { "node_crowded", describe_crowd, advise_on_placing,
					.harm = crowd_harm, .spares_brief_jobs = true };
