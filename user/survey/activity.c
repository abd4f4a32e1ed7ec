// SPDX-License-Identifier: GPL-2.0-only
/* What a trace tells the survey of each process, and what that adds to a service's sample. */
#include "survey/survey.h"

#include <math.h>

#include "util/file.h"

#define FRESH_NS (60 * NS_PER_S)
/* A smaller part of a service cannot change the verdict on it. */
#define NOTABLE_PERCENT 5

static struct activity activity_of(const struct row *row)
{
	const struct scope *scope = &row->scope;
	struct activity activity = { row->pid,
				     row->id,
				     scope_allocated_bytes(scope),
				     scope_remote_bytes(scope),
				     SUM(scope, SERIES_HINT_FAULTS, .flag = false).count,
				     SUM(scope, SERIES_HINT_FAULTS, .flag = true).count };

	scope_for_each(tally, scope, PATTERN(SERIES_CACHE_READS)) {
		if (tally->key.node == NO_NODE)
			continue;
		placement_add(&activity.reads, tally->key.node, tally->figures.bytes);
		if (tally->key.node != tally->key.cpu_node)
			activity.remote_read_bytes += tally->figures.bytes;
	}
	return activity;
}

void activities_note(struct activities *activities, const struct header *header,
		     const struct interval *interval)
{
	for (size_t i = 0; header->lacks[FEATURE_ALLOCATIONS] && i < interval->nr_nodes; i++)
		activities->machine_remote_bytes +=
			MAX(interval->nodes[i].other, 0) * header->host.page_bytes;
	rows_for_each(row, &interval->tables[TABLE_PROCESSES])
		if (row->pid)
			*APPEND(activities->items, activities->count) = activity_of(row);
}

void activities_free(struct activities *activities)
{
	for (size_t i = 0; i < activities->count; i++)
		placement_free(&activities->items[i].reads);
	free(activities->items);
	*activities = (struct activities){};
}

/* How much of this size came too late for the counts. */
static int64_t uncounted(const struct growth *growth, int64_t size)
{
	return MAX(size - (growth->last_bytes - growth->late_bytes) - growth->allocated_bytes, 0);
}

void growth_advance(struct growth *growth, int64_t time_ns, int64_t bytes,
		    int64_t machine_remote_bytes)
{
	if (!time_ns)
		*growth = (struct growth){ 0, bytes, bytes };
	else if (!growth->bytes || time_ns - growth->since_ns >= FRESH_NS)
		*growth = (struct growth){ time_ns, growth->bytes, growth->bytes };
	growth->late_bytes = growth->allocated_bytes ? uncounted(growth, growth->bytes) : 0;
	growth->last_bytes = growth->bytes;
	growth->allocated_bytes = 0;
	growth->bytes = bytes;
	/* That counter takes a huge page for a small one, so a newcomer gets it all. */
	if (machine_remote_bytes)
		growth->remote_bytes += growth->first_bytes ? machine_remote_bytes : bytes;
}

void growth_add(struct growth *growth, const struct activity *activity)
{
	growth->remote_bytes += activity->remote_bytes;
	growth->allocated_bytes += activity->allocated_bytes;
}

int64_t growth_fresh_bytes(const struct growth *growth, int64_t sampled_bytes)
{
	int64_t size = growth->bytes, remote = growth->remote_bytes, bytes;

	if (!size)
		return 0;
	/* A sample comes after the counts were read, and what came between may be remote. */
	if (size - growth->last_bytes >= size / 100 * NOTABLE_PERCENT) {
		size = MAX(size, sampled_bytes);
		remote += uncounted(growth, size);
	}
	bytes = MIN(size - growth->first_bytes, remote);
	return bytes >= growth->bytes / 100 * NOTABLE_PERCENT ? bytes : 0;
}

/* The page cache that a service reads without mapping it, from a trace's sample of its reads. */

/* Cache weighs as much as is read of it in this time, as if memory were all used that often. */
#define WEIGHED_NS (10 * NS_PER_S)
/* With fewer reads sampled than this stands for, their shares say little. */
#define FEWEST_READ_BYTES (16 * MIB)
#define MOST_READERS 16

/*
 * Note those of a process's @reads that found their pages in the cache, and add them to @history
 * if it has one. What came from the disk was placed by the read itself, as the allocations show.
 */
static void add_cache_hits(struct history *history, struct member *member,
			   const struct activity *reads)
{
	char *io AUTO_FREE = file_read("/proc/%d/io", member->pid);
	struct traced before = member->traced, *now = &member->traced;
	double hits;

	now->read_bytes = field_number(io, "rchar");
	now->disk_bytes = field_number(io, "read_bytes");
	/* A kernel without the accounting has no such file, and all reads then count. */
	hits = 1 - (double)MAX(now->disk_bytes - before.disk_bytes, 0) /
			   (double)MAX(now->read_bytes - before.read_bytes, reads->reads.bytes);
	hits = MAX(hits, 0);
	/* Reads by io_uring and splice are not in rchar. */
	now->hit_bytes = MAX(before.hit_bytes + (int64_t)(hits * (double)reads->reads.bytes),
			     now->read_bytes - MAX(now->disk_bytes, 0));
	now->reads_remote_cache |= hits * (double)reads->remote_read_bytes >= FEWEST_READ_BYTES;
	if (!history)
		return;
	array_for_each(share, reads->reads.shares, reads->reads.count)
		placement_add(&history->activity.reads, share->node,
			      (int64_t)(hits * (double)share->bytes));
	history->hit_bytes += (int64_t)(hits * (double)reads->reads.bytes);
	history->activity.remote_read_bytes += (int64_t)(hits * (double)reads->remote_read_bytes);
}

/* A small file that is read over and over stays in the CPU's own caches. */
static int64_t open_bytes(const struct group *group)
{
	struct open_files files = {};
	int left = MOST_READERS;
	int64_t bytes = 0;

	for (size_t i = group->count; i-- && left;) {
		if (!group->members[i]->traced.hit_bytes)
			continue;
		open_files_add(&files, group->members[i]);
		left--;
	}
	for (size_t i = 0; i < files.count; i++)
		bytes = figure_sum(bytes, files.items[i].bytes);
	free(files.items);
	return bytes;
}

/* The cache of the nodes that served any of the reads. */
static int64_t serving_bytes(const struct host *host, const struct placement *reads)
{
	int64_t bytes = 0;

	host_for_each_node(node, host)
		if (placement_on(reads, node->id))
			bytes += MAX(node->cache_bytes, 0);
	return bytes;
}

static void read_cache(struct service *service, const struct survey *survey,
		       const struct history *history)
{
	const struct group *group = history->group;
	const struct activity *activity = &history->activity;
	int64_t held_bytes = serving_bytes(survey->host, &activity->reads), hit_bytes = 0;
	double read = (double)activity->reads.bytes, per_ns, weight;

	if (read < FEWEST_READ_BYTES)
		return;
	per_ns = read / (double)MAX(survey->table.read_ns - history->active_ns, NS_PER_S / 2);
	service->cache.length = MIN(open_bytes(group), held_bytes);
	weight = fmin(per_ns * WEIGHED_NS, (double)service->cache.length);
	service->cache.remote_bytes =
		(int64_t)(weight * (double)activity->remote_read_bytes / read);
	service->cache_bytes_per_s = (int64_t)(per_ns * NS_PER_S);
	array_for_each(share, activity->reads.shares, activity->reads.count)
		placement_add(&service->cache.memory, share->node,
			      (int64_t)(weight * (double)share->bytes / read));
	for (size_t i = 0; i < group->count; i++)
		hit_bytes = figure_sum(hit_bytes, group->members[i]->traced.hit_bytes);
	/* A single pass, as of a backup, cannot find more in the cache than that holds. */
	service->rereads_cache = MAX(hit_bytes, history->hit_bytes) > held_bytes;
}

/* From the trace to the histories, and from those to a sample. */

void survey_add_activities(struct survey *survey, const struct activities *activities,
			   int64_t time_ns)
{
	const struct process_table *table = &survey->table;
	struct history **of_member AUTO_FREE = xcalloc(table->nr_members + 1, sizeof(void *));
	struct activity *sums AUTO_FREE = xcalloc(table->nr_members + 1, sizeof(*sums));

	array_for_each(history, survey->histories, survey->nr_histories) {
		const struct group *group = history->group;

		growth_advance(&history->growth, time_ns, group->bytes,
			       activities->machine_remote_bytes);
		for (size_t i = 0; i < group->count; i++)
			of_member[group->members[i] - table->members] = history;
	}
	array_for_each(activity, activities->items, activities->count) {
		struct member *member = process_table_find(table, activity->pid);
		struct history *history = member ? of_member[member - table->members] : NULL;

		if (!member)
			continue;
		member->traced.row = activity->row;
		placement_add_all(&sums[member - table->members].reads, &activity->reads);
		sums[member - table->members].remote_read_bytes += activity->remote_read_bytes;
		if (!history)
			continue;
		growth_add(&history->growth, activity);
		history->activity.local_faults += activity->local_faults;
		history->activity.remote_faults += activity->remote_faults;
	}
	for (size_t i = 0; i < table->nr_members; i++) {
		if (sums[i].reads.bytes && table->members[i].is_target)
			add_cache_hits(of_member[i], &table->members[i], &sums[i]);
		placement_free(&sums[i].reads);
	}
}

/* The balancer's faults and the sampled reads come in bursts, so older ones count on a little. */
static void fade_activity(struct history *history)
{
	struct activity *activity = &history->activity;
	struct placement half = {};

	array_for_each(share, activity->reads.shares, activity->reads.count)
		placement_add(&half, share->node, share->bytes / 2);
	placement_free(&activity->reads);
	*activity = (struct activity){ .local_faults = activity->local_faults / 2,
				       .remote_faults = activity->remote_faults / 2,
				       .reads = half,
				       .remote_read_bytes = activity->remote_read_bytes / 2 };
	history->active_ns += (now_ns() - history->active_ns) / 2;
}

void service_read_activity(struct service *service, const struct survey *survey,
			   struct history *history)
{
	read_cache(service, survey, history);
	service->fresh_bytes = growth_fresh_bytes(&history->growth, service_bytes(service));
	service->local_faults = history->activity.local_faults;
	service->remote_faults = history->activity.remote_faults;
	fade_activity(history);
}
