// SPDX-License-Identifier: GPL-2.0-only
#include "collect/source.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "sys/process.h"
#include "util/text.h"

static int64_t growth(int64_t before, int64_t after)
{
	return before < 0 || after < before ? UNKNOWN : after - before;
}

static void read_nodes(struct host *now, struct interval *interval)
{
	host_for_each_node(node, now)
		*APPEND(interval->nodes, interval->nr_nodes) =
			(struct node_sample){ node->id,	     .hits = node->hits, node->misses,
					      node->foreign, node->local,	 node->other,
					      node->contents };
	host_refresh_nodes(now, "");
	host_for_each_node(node, now) {
		struct node_sample *sample = &interval->nodes[node - now->nodes];

		sample->free_bytes = node->free_bytes;
		sample->cache_bytes = node->cache_bytes;
		sample->idle_cache_bytes = host_idle_cache(now, node);
		sample->unwritten_bytes = node->unwritten_bytes;
		contents_keep_fuller(&sample->contents, &node->contents);
		sample->hits = growth(sample->hits, node->hits);
		sample->misses = growth(sample->misses, node->misses);
		sample->foreign = growth(sample->foreign, node->foreign);
		sample->local = growth(sample->local, node->local);
		sample->other = growth(sample->other, node->other);
	}
}

static void read_settings(struct host *now, struct interval *interval)
{
	struct settings before = now->settings;

	settings_read(&now->settings, "");
	for (int i = 0; i < NR_SETTINGS; i++) {
		struct setting_change change = { interval->time_ns, i };

		if (!strcmp(before.values[i], now->settings.values[i]))
			continue;
		memcpy(change.from, before.values[i], SETTING_SIZE);
		memcpy(change.to, now->settings.values[i], SETTING_SIZE);
		*APPEND(interval->changes, interval->nr_changes) = change;
	}
}

int collector_read(struct collector *collector, struct interval *interval, bool is_last)
{
	struct interval *next = &collector->next;
	int64_t now;
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(collector->sources); i++)
		if (collector->sources[i]->cut)
			collector->sources[i]->cut(collector->sources[i]);
	now = now_ns();
	collector->shared.start_ns = collector->shared.start_ns ?: now;
	next->time_ns = now - collector->shared.start_ns;
	next->duration_ns = now - collector->cut_ns;
	collector->cut_ns = now;
	read_nodes(&collector->shared.now, next);
	read_settings(&collector->shared.now, next);
	for (size_t i = 0; i < ARRAY_SIZE(collector->sources); i++)
		err = collector->sources[i]->read(collector->sources[i], next, is_last) ?: err;
	*interval = *next;
	*next = (struct interval){};
	return err;
}

/* A process that the user named has a row from the start, even if it never runs. */
static void add_named_processes(const struct target *target, struct rows *processes)
{
	for (size_t i = 0; i < target->nr_pids; i++) {
		struct row *row = rows_get(processes, OWN_ROW(target->pids[i]));
		struct process process;

		row->pid = target->pids[i];
		if (!process_read(&process, row->pid))
			row_rename(row, process.comm);
	}
}

static struct source *start_follower(struct collection *shared)
{
	const struct trace_request *request = shared->request;
	const char *kernel_lacks = NULL;
	struct source *source;

	if (request->no_bpf)
		return counters_source_start(shared, "left out by --no-bpf");
	source = bpf_source_start(shared, &kernel_lacks);
	if (!kernel_lacks || request->on_decision)
		return source;
	complain("going on from the kernel's counters, as with --no-bpf%s%s",
		 request->files ? "; they name no files" : "",
		 request->on_stall ? "; they show no single stalls" : "");
	return counters_source_start(shared, kernel_lacks);
}

int collector_start(struct collector *collector, const struct trace_request *request,
		    const struct target *target, struct header *header)
{
	struct timespec started;
	struct interval before_start;
	int err;

	*collector = (struct collector){ { request, target, header } };
	*header = (struct header){
		.target = target->kind,
		.title = text_escaped(target->title ?: ""),
		.is_command = request->command,
		.stalls_only = request->stalls_only,
		.by = request->by,
		.memory_cgroup_v1 = controller_is_v1("memory"),
		.cpuset_cgroup_v1 = controller_is_v1("cpuset"),
		.has_table = { [TABLE_PROCESSES] = true,
			       [TABLE_WAKERS] = true,
			       [TABLE_DISPLACED] = true,
			       [TABLE_FILES] = request->files },
	};
	header->has_table[TABLE_OF_GROUPING(request->by)] = true;
	host_read(&collector->shared.now, "");
	if (!collector->shared.now.nr_nodes)
		return fail(-ENODEV, "this kernel has no NUMA support (no node in "
				     "/sys/devices/system/node): boot one with CONFIG_NUMA");
	collector->sources[0] = start_follower(&collector->shared);
	if (!collector->sources[0])
		return -EOPNOTSUPP;
	collector->sources[1] = survey_source_start(&collector->shared, collector->sources[0]);
	if (!collector->sources[1])
		return -EAGAIN;
	collector->sources[2] = running_source_start();
	host_read(&header->host, "");
	clock_gettime(CLOCK_REALTIME, &started);
	header->started_unix_s = started.tv_sec;
	header->started_unix_ns = started.tv_sec * NS_PER_S + started.tv_nsec;
	/* This starts the clock, and discards what was counted while the hooks were attaching. */
	err = collector_read(collector, &before_start, false);
	interval_free(&before_start);
	header->host.settings = collector->shared.now.settings;
	add_named_processes(target, &collector->next.tables[TABLE_PROCESSES]);
	return err;
}

void collector_stop(struct collector *collector)
{
	/* The survey asks the first source until it has stopped. */
	for (size_t i = ARRAY_SIZE(collector->sources); i--;)
		if (collector->sources[i])
			collector->sources[i]->stop(collector->sources[i]);
	interval_free(&collector->next);
	host_free(&collector->shared.now);
	fault_counts_free(&collector->shared.faults);
	*collector = (struct collector){};
}
