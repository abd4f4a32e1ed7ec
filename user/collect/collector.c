// SPDX-License-Identifier: GPL-2.0-only
#include "collect/collector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "collect/bpf/events.h"
#include "collect/bpf/ledger.h"
#include "collect/bpf/loader.h"
#include "collect/bpf/targets.h"
#include "collect/residency.h"
#include "collect/watch.h"
#include "sys/process.h"

#define SAMPLED_PROCESSES 16
#define LONGEST_SAMPLING_GAP_NS (60 * NS_PER_S)

static const char *const loss_names[NR_KERNEL_LOSSES] = {
	[LOST_COUNTS] = "counts",
	[LOST_STALL_LINES] = "stall_lines",
	[LOST_OOM_KILLS] = "oom_kills",
	[LOST_TASK_STATES] = "task_states",
	[LOST_CHILDREN] = "children",
	[LOST_NESTED] = "nested_events",
	[LOST_BULK_PAGES] = "bulk_pages_at_most",
};

struct collector {
	struct collector_options options;
	struct features features;
	struct loader loader;
	struct drain drain;
	struct events events;
	struct ledger ledger;
	struct host now;
	struct profile *profile; /* only during collector_read() */
	int64_t start_ns, read_ns, next_sampling_ns;
	int64_t lost[NR_KERNEL_LOSSES]; /* as last read */
};

static int targets_fd(const struct collector *collector)
{
	return bpf_map__fd(collector->loader.bpf->maps.targets);
}

static int choose_features(struct collector *collector, const struct kernel_types *types)
{
	const struct collector_options *options = &collector->options;
	struct features *features = &collector->features;
	struct config *config = &features->config;

	features_probe_in(features, types);
	for (int i = 0; options->stalls_only && i < NR_FEATURES; i++)
		if (feature_infos[i].costly)
			snprintf(features->reasons[i], REASON_SIZE, "left out by --stalls-only");
	config->target = options->target;
	config->cgroup_id = options->cgroup_id;
	config->grouping = options->by;
	config->follows_cgroups = options->target == TARGET_CGROUP || options->by == BY_CGROUP;
	config->files = options->files;
	config->stall_events = options->on_stall != NULL;
	config->min_stall_ns = options->min_stall_ns;
	host_for_each_node(node, &collector->now)
		config->node_ids[config->nr_nodes++] = node->id;
	return features_disable_from_environment(features);
}

static int load_programs(struct collector *collector)
{
	struct kernel_types *types;

	if (!collector->now.nr_nodes)
		return fail(-ENODEV, "this kernel has no NUMA support (no node in "
				     "/sys/devices/system/node): boot one with CONFIG_NUMA");
	types = types_open();
	if (!types)
		return fail(-ENOENT, "this kernel has no BTF (/sys/kernel/btf/vmlinux): boot one "
				     "with CONFIG_DEBUG_INFO_BTF");
	if (!choose_features(collector, types))
		return loader_start(&collector->loader, &collector->features, types);
	types_close(types);
	return -EINVAL;
}

/* Without a profile, only sets the baseline. */
static void read_losses(struct collector *collector, struct profile *profile)
{
	for (int i = 0; i < NR_KERNEL_LOSSES; i++) {
		int64_t total = (int64_t)collector->loader.bpf->bss->lost[i];

		if (i == LOST_NESTED)
			total += loader_skipped_runs(&collector->loader);
		if (profile &&
		    (i != LOST_BULK_PAGES || feature_on(&collector->features, FEATURE_BULK)))
			profile_lose(profile, loss_names[i], total - collector->lost[i]);
		collector->lost[i] = total;
	}
}

/* Throw away what was counted while the hooks were attaching, and start the clock. */
static int begin(struct collector *collector, struct profile *profile)
{
	struct batch batch;
	int err;

	watch_publish(&collector->now, collector->loader.bpf);
	watch_publish_room(&collector->now, collector->loader.bpf);
	read_losses(collector, NULL);
	host_read(&profile->host, "");
	host_refresh_nodes(&collector->now, "");
	collector->now.settings = profile->host.settings;
	collector->start_ns = collector->read_ns = collector->events.start_ns = now_ns();
	collector->next_sampling_ns = collector->start_ns;
	drain_switch(&collector->drain);
	err = drain_take(&collector->drain, &batch);
	ledger_learn(&collector->ledger, &batch);
	batch_free(&batch);
	return err;
}

static void list_unavailable(const struct collector *collector, struct profile *profile)
{
	for (int i = 0; i < NR_FEATURES; i++)
		if (!feature_on(&collector->features, i))
			profile_add_unavailable(profile, feature_infos[i].name,
						collector->features.reasons[i]);
}

static void fill_header(const struct collector *collector, struct profile *profile)
{
	const struct collector_options *options = &collector->options;

	profile->started_unix_s = time(NULL);
	profile->early_lru_gen = collector->features.early_lru_gen;
	profile->target = options->target;
	profile->by = options->by;
	profile->stalls_only = options->stalls_only;
	profile->names_files = options->files;
	profile->exit_status = UNKNOWN;
	list_unavailable(collector, profile);
	for (size_t i = 0; i < options->nr_pids; i++) {
		struct row *row = rows_get(&profile->processes, root_row(options->pids[i]));
		struct process process;

		row->pid = options->pids[i];
		if (!process_read(&process, row->pid))
			row_rename(row, process.comm);
	}
	rows_trim(&profile->processes);
}

struct collector *collector_start(const struct collector_options *options, struct profile *profile)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	int err;

	collector->options = *options;
	host_read(&collector->now, "");
	ledger_open(&collector->ledger, options->pids, options->nr_pids);
	if (load_programs(collector))
		goto failed;
	if (!process_view_is_ours())
		feature_disable(&collector->features, FEATURE_RESIDENCY,
				"/proc is that of another PID namespace");
	err = drain_open(&collector->drain, collector->loader.bpf);
	err = err ?: events_open(&collector->events, collector->loader.bpf, &collector->options);
	if (!err && options->target == TARGET_PIDS)
		err = targets_seed(targets_fd(collector), options->pids, options->nr_pids);
	err = err ?: begin(collector, profile);
	if (!err) {
		fill_header(collector, profile);
		return collector;
	}
	complain("cannot set up the trace: %s",
		 err == -E2BIG ? "too many target processes; use --cgroup" : strerror(-err));
failed:
	collector_stop(collector, NULL);
	return NULL;
}

struct candidate {
	struct row *row;
	double rank;
};

static int by_rank(const void *a, const void *b)
{
	return COMPARE(((const struct candidate *)b)->rank, ((const struct candidate *)a)->rank);
}

/* A PID is trusted only while it is still a target's, or if its process has just been seen. */
static bool still_its_pid(const struct collector *collector, const struct row *row)
{
	if (row->id == root_row(row->pid))
		return targets_include(targets_fd(collector), row->pid);
	return row->seen_ns > collector->read_ns - 2 * NS_PER_S;
}

static void sample_residency(struct collector *collector, struct profile *profile)
{
	struct candidate *candidates = NULL;
	size_t count = 0;

	if (!feature_on(&collector->features, FEATURE_RESIDENCY))
		return;
	rows_for_each(row, &profile->processes)
		if (row->pid && still_its_pid(collector, row))
			*APPEND(candidates, count) =
				(struct candidate){ row,
						    (double)SUM(&row->scope, SERIES_CPU_TIME).ns +
							    (row->id == root_row(row->pid)) };
	sort(candidates, count, sizeof(*candidates), by_rank);
	for (size_t i = 0; i < MIN(count, SAMPLED_PROCESSES); i++)
		if (residency_sample(candidates[i].row))
			profile_lose(profile, "residency_samples", 1);
	free(candidates);
}

static void note_change(void *context, const struct setting_change *change)
{
	struct collector *collector = context;

	profile_add_change(collector->profile, change);
	if (collector->options.on_change)
		collector->options.on_change(collector->options.context, change);
}

/* Until they are told that the mode is off, the programs take each spill for a skipped pass. */
static void drop_unexplained_skips(struct batch *batch)
{
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_counters; i++) {
		uint64_t what = batch->counters[i].key.what;

		if (WHAT_SERIES(what) != SERIES_SKIPS || WHAT_CAUSE(what) != SKIP_UNKNOWN)
			batch->counters[kept++] = batch->counters[i];
	}
	batch->nr_counters = kept;
}

int collector_read(struct collector *collector, struct profile *profile, struct interval *interval)
{
	struct batch batch;
	int64_t now;
	int err;

	drain_switch(&collector->drain);
	now = now_ns();
	*interval = (struct interval){ now - collector->start_ns, now - collector->read_ns };
	collector->read_ns = now;
	watch_nodes(&collector->now, interval);
	collector->profile = profile;
	watch_settings(&collector->now, interval->time_ns, note_change, collector);
	watch_publish(&collector->now, collector->loader.bpf);
	err = drain_take(&collector->drain, &batch);
	if (setting_number(&collector->now.settings, SETTING_ZONE_RECLAIM_MODE) <= 0)
		drop_unexplained_skips(&batch);
	ledger_learn(&collector->ledger, &batch);
	ledger_enter(&collector->ledger, &batch, profile, interval);
	batch_free(&batch);
	profile_add_interval(profile, interval);
	read_losses(collector, profile);
	collector_poll(collector, profile);
	if (loader_attach(&collector->loader, &collector->features))
		list_unavailable(collector, profile);
	/* At growing gaps, so that a process that exits has been sampled late in its life. */
	if (now >= collector->next_sampling_ns) {
		collector->next_sampling_ns =
			now + MIN(interval->time_ns / 2, LONGEST_SAMPLING_GAP_NS);
		watch_publish_room(&collector->now, collector->loader.bpf);
		sample_residency(collector, profile);
	}
	return err ? fail(err, "cannot read the kernel's counters: %s", strerror(-err)) : 0;
}

int64_t collector_started_ns(const struct collector *collector)
{
	return collector->start_ns;
}

int collector_fd(const struct collector *collector)
{
	return ring_buffer__epoll_fd(collector->events.rings);
}

void collector_poll(struct collector *collector, struct profile *profile)
{
	events_take(&collector->events, profile);
}

bool collector_has_targets(const struct collector *collector)
{
	return collector->options.target != TARGET_PIDS || targets_remain(targets_fd(collector));
}

void collector_stop(struct collector *collector, struct profile *profile)
{
	if (profile) {
		profile_lose(profile, "unfinished_stalls", drain_open_stalls(&collector->drain));
		loader_detach(&collector->loader);
		collector->events.end_ns = collector->read_ns;
		while (events_take(&collector->events, profile))
			;
		sample_residency(collector, profile);
		profile_finish(profile);
	}
	events_close(&collector->events);
	drain_close(&collector->drain);
	loader_stop(&collector->loader);
	ledger_close(&collector->ledger);
	host_free(&collector->now);
	free(collector);
}
