// SPDX-License-Identifier: GPL-2.0-only
/* The BPF programs as a source of intervals. */
#include "collect/source.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/bpf/events.h"
#include "collect/bpf/intake.h"
#include "collect/bpf/loader.h"
#include "collect/bpf/nodes.h"
#include "collect/bpf/processes.h"
#include "util/file.h"

#define LONGEST_WATERMARK_GAP_NS (60 * NS_PER_S)

static const char *const loss_names[NR_KERNEL_LOSSES] = {
	[LOST_COUNTS] = "counts",
	[LOST_STALL_LINES] = "stall_lines",
	[LOST_OOM_KILLS] = "oom_kills",
	[LOST_TASK_STATES] = "task_states",
	[LOST_CHILDREN] = "children",
	[LOST_NESTED] = "nested_events",
	[LOST_BULK_PAGES] = "bulk_pages_at_most",
	[LOST_WANTED_NODES] = "wanted_nodes",
};

struct bpf_source {
	struct source source;
	struct collection *shared;
	struct features features;
	struct loader loader;
	struct drain drain;
	struct events events;
	struct decisions *decisions;
	struct intake intake;
	struct cache_use cache_use;
	int64_t next_watermarks_ns;
	int64_t lost[NR_KERNEL_LOSSES]; /* as last read */
};

#define SELF(source) ((struct bpf_source *)(source))

static int targets_fd(const struct bpf_source *self)
{
	return bpf_map__fd(self->loader.bpf->maps.targets);
}

static bool give_up_silent_scans(struct bpf_source *self)
{
	if (!self->features.lru_gen_is_silent || !feature_on(&self->features, FEATURE_SCANS) ||
	    !settings_lru_gen_on(&self->shared->now.settings))
		return false;
	feature_disable(&self->features, FEATURE_SCANS,
			"this kernel's multi-generational LRU has no tracepoints");
	return true;
}

static int choose_features(struct bpf_source *self, const struct kernel_types *types)
{
	const struct trace_request *request = self->shared->request;
	struct config *config = &self->features.config;

	features_probe_in(&self->features, types);
	give_up_silent_scans(self);
	for (int i = 0; request->stalls_only && i < NR_FEATURES; i++)
		if (feature_infos[i].costly)
			snprintf(self->features.reasons[i], REASON_SIZE,
				 "left out by --stalls-only");
	config->target = self->shared->target->kind;
	config->cgroup_id = self->shared->target->cgroup_id;
	config->cgroup_hierarchy = self->shared->target->hierarchy.id;
	config->grouping = request->by;
	config->follows_cgroups = config->target == TARGET_CGROUP || request->by == BY_CGROUP;
	config->files = request->files;
	self->features.is_hot = request->hot;
	config->stall_events = request->on_stall != NULL;
	config->stacks = request->stacks;
	config->min_stall_ns = request->min_stall_ns;
	host_for_each_node(node, &self->shared->now)
		config->node_ids[config->nr_nodes++] = node->id;
	if (config->nr_nodes > 1 && !file_read_number("/proc/sys/vm/numa_stat"))
		feature_disable(&self->features, FEATURE_WANTED_NODE, "vm.numa_stat is 0");
	return features_disable_from_environment(&self->features);
}

static int load_programs(struct bpf_source *self)
{
	struct kernel_types *types = types_open();
	int err;

	if (!types)
		return fail(-ENOENT, "this kernel has no BTF (/sys/kernel/btf/vmlinux): boot one "
				     "with CONFIG_DEBUG_INFO_BTF");
	err = choose_features(self, types);
	types_close(types);
	return err ?: loader_start(&self->loader, &self->features);
}

static void list_unavailable(const struct bpf_source *self)
{
	for (int i = 0; i < NR_FEATURES; i++)
		if (!feature_on(&self->features, i))
			header_add_unavailable(self->shared->header, feature_infos[i].name,
					       self->features.reasons[i]);
}

static void read_losses(struct bpf_source *self, struct interval *interval)
{
	for (int i = 0; i < NR_KERNEL_LOSSES; i++) {
		int64_t total = drain_lost(&self->drain, i);

		if (i == LOST_NESTED)
			total += loader_skipped_runs(&self->loader);
		if (i != LOST_BULK_PAGES || feature_on(&self->features, FEATURE_BULK))
			interval_lose(interval, loss_names[i], total - self->lost[i]);
		self->lost[i] = total;
	}
}

/*
 * When zone_reclaim_mode is switched off, the programs learn of it only at the next read. Until
 * then they take each spill for a skipped pass, for which they find no cause.
 */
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

/*
 * Hint faults by mapping belong to services, so they bypass the intake. Returns how many the
 * kernel's table had no room to name.
 */
static int64_t take_mapping_faults(struct batch *batch, struct fault_counts *faults)
{
	int64_t time_ns = now_ns(), unnamed = 0;
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_counters; i++) {
		struct counter_key key = batch->counters[i].key;
		int64_t count = (int64_t)batch->counters[i].value.count;
		int64_t remote = WHAT_FLAG(key.what) ? count : 0;

		if (WHAT_SERIES(key.what) != SERIES_MAPPING_FAULTS)
			batch->counters[kept++] = batch->counters[i];
		else if (key.row & ROW_NAMED)
			*APPEND(faults->items, faults->count) =
				(struct fault_count){ (int)(key.row & ~ROW_NAMED), (int64_t)key.id,
						      count - remote, remote, time_ns };
		else
			unnamed += count;
	}
	batch->nr_counters = kept;
	return unnamed;
}

static void cut_counters(struct source *source)
{
	drain_switch(&SELF(source)->drain);
}

static void poll_events(struct source *source, struct interval *interval)
{
	events_take(&SELF(source)->events, interval);
}

/* Take every event that came before the end of the trace. */
static void finish(struct bpf_source *self, struct interval *interval)
{
	interval_lose(interval, "unfinished_stalls", drain_open_stalls(&self->drain));
	if (self->drain.unread[0] + self->drain.unread[1])
		interval_lose(interval, "unread_tables",
			      self->drain.unread[0] + self->drain.unread[1]);
	decisions_end(self->decisions);
	self->loader.bpf->bss->has_ended = true;
	drain_await_programs(&self->drain);
	self->events.last_ns = interval->time_ns;
	while (events_take(&self->events, interval))
		;
}

/* Keep the programs up to date with the machine. */
static void maintain(struct bpf_source *self, int64_t time_ns)
{
	if (give_up_silent_scans(self))
		list_unavailable(self);
	if (time_ns < self->next_watermarks_ns)
		return;
	self->next_watermarks_ns = time_ns + MIN(time_ns / 2, LONGEST_WATERMARK_GAP_NS);
	publish_room(&self->shared->now, self->loader.bpf);
}

static int read_counters(struct source *source, struct interval *interval, bool is_last)
{
	struct bpf_source *self = SELF(source);
	struct batch batch;
	int err;

	publish_machine(&self->shared->now, self->loader.bpf);
	err = drain_take(&self->drain, &batch);
	if (setting_number(&self->shared->now.settings, SETTING_ZONE_RECLAIM_MODE) <= 0)
		drop_unexplained_skips(&batch);
	if (self->shared->counts_faults)
		interval_lose(interval, "mapping_faults",
			      take_mapping_faults(&batch, &self->shared->faults));
	intake_enter(&self->intake, &batch, interval);
	batch_free(&batch);
	if (interval->time_ns && feature_on(&self->features, FEATURE_CACHE_USE))
		cache_use_apply(&self->cache_use, self->loader.bpf, &self->shared->now, interval);
	read_losses(self, interval);
	if (is_last) {
		finish(self, interval);
	} else if (interval->time_ns) {
		events_take(&self->events, interval);
		maintain(self, interval->time_ns);
	}
	decisions_count(self->decisions);
	return err ? fail(err, "cannot read the kernel's counters: %s", strerror(-err)) : 0;
}

static bool has_targets(struct source *source)
{
	struct bpf_source *self = SELF(source);

	if (self->shared->target->kind != TARGET_PIDS || targets_remain(targets_fd(self)))
		return true;
	/* The program that took the last target out has yet to count how it ended. */
	drain_await_programs(&self->drain);
	return false;
}

static bool has_target(struct source *source, int pid)
{
	return targets_include(targets_fd(SELF(source)), pid);
}

static void drop_target(struct source *source, int pid)
{
	bpf_map__delete_elem(SELF(source)->loader.bpf->maps.targets, &pid, sizeof(pid), 0);
}

static void read_policies(struct source *source, int pid, size_t count, const uint64_t *addresses,
			  char **policies)
{
	struct bpf_source *self = SELF(source);

	policies_read(self->loader.bpf, &self->features, pid, count, addresses, policies);
}

/* The kernel gathers every node's counts for each numastat that is read, so one read serves all. */
static void read_counts(void *context, struct node *nodes, size_t count)
{
	const struct numatrace_bpf *bpf = context;

	loader_run_once(bpf->progs.sum_numa_counts);
	for (struct node *node = nodes; node < nodes + count; node++) {
		const struct numa_sums *sums = &bpf->bss->nodes[node->id].sums;

		node->hits = (int64_t)sums->hits;
		node->misses = (int64_t)sums->misses;
		node->foreign = (int64_t)sums->foreign;
		node->local = (int64_t)sums->local;
		node->other = (int64_t)sums->other;
	}
}

static void *unload(void *source)
{
	decisions_stop(SELF(source)->decisions);
	loader_stop(&SELF(source)->loader);
	free(source);
	return NULL;
}

/* On a machine in trouble the kernel can take minutes to detach, and the report must not wait. */
static void stop(struct source *source)
{
	pthread_t thread;

	SELF(source)->shared->now.read_other_counts = NULL;
	events_close(&SELF(source)->events);
	drain_close(&SELF(source)->drain);
	intake_close(&SELF(source)->intake);
	if (pthread_create(&thread, NULL, unload, source))
		unload(source);
	else
		pthread_detach(thread);
}

static int set_up(struct bpf_source *self)
{
	const struct trace_request *request = self->shared->request;
	const struct target *target = self->shared->target;
	int err = drain_open(&self->drain, self->loader.bpf);

	err = err ?: events_open(&self->events, self->loader.bpf, self->shared);
	if (!err && target->kind == TARGET_PIDS)
		err = targets_seed(targets_fd(self), target->pids, target->nr_pids);
	if (err)
		return fail(err, "cannot set up the trace: %s",
			    err == -E2BIG ? "too many target processes; use --cgroup" :
					    strerror(-err));
	if (request->on_decision) {
		self->decisions = decisions_start(self->loader.bpf, &self->features, &self->events);
		if (!self->decisions)
			return -EOPNOTSUPP;
	}
	if (request->stacks)
		self->events.symbols = symbols_open();
	publish_room(&self->shared->now, self->loader.bpf);
	publish_machine(&self->shared->now, self->loader.bpf);
	return 0;
}

struct source *bpf_source_start(struct collection *collection, const char **kernel_lacks)
{
	struct bpf_source *self = xcalloc(1, sizeof(*self));
	int err;

	self->shared = collection;
	intake_open(&self->intake, collection);
	err = load_programs(self);
	malloc_trim(0);
	if (err == -ENOENT)
		*kernel_lacks = "the kernel has no BTF";
	else if (err == -ENOSYS || err == -EOPNOTSUPP)
		*kernel_lacks = "the kernel cannot run the BPF programs";
	if (err || set_up(self)) {
		stop(&self->source);
		return NULL;
	}
	self->source = (struct source){
		.cut = cut_counters,
		.read = read_counters,
		.stop = stop,
		.poll = poll_events,
		.fd = ring_buffer__epoll_fd(self->events.rings),
		.has_targets = has_targets,
		.has_target = has_target,
		.drop_target = drop_target,
		.read_policies = read_policies,
	};
	if (sums_numa_counts(&self->features)) {
		collection->now.read_other_counts = read_counts;
		collection->now.counts_context = self->loader.bpf;
	}
	collection->counts_faults =
		collection->request->hot && feature_on(&self->features, FEATURE_MAPPING_FAULTS);
	collection->header->early_lru_gen = self->features.early_lru_gen;
	list_unavailable(self);
	return &self->source;
}
