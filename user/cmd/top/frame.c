// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/top/top.h"

#include <math.h>
#include <signal.h>

#include "model/thresholds.h"
#include "model/words.h"

#define LARGEST_RATE 0x1p60
#define PROCESS_KEY (1ULL << 63)
#define SERVICE_KEY (1ULL << 61)
/* A trace looks for a short node's owners each minute. Older ones are of a shortage that ended. */
#define OWNERS_LIFE_NS (90 * NS_PER_S)

int64_t rate_of(int64_t amount, int64_t duration_ns)
{
	if (amount < 0 || duration_ns <= 0)
		return UNKNOWN;
	/* Rounding up keeps a little apart from nothing. */
	return (int64_t)ceil(fmin((double)amount * NS_PER_S / (double)duration_ns, LARGEST_RATE));
}

static void entry_free(struct frame_entry *entry)
{
	service_put(entry->service);
	free(entry->name);
	free(entry->headline);
	doc_free(&entry->tables);
	placement_free(&entry->time);
	placement_free(&entry->memory);
}

static void set_stalls(struct frame_entry *entry, const struct header *header,
		       const struct scope *scope, int64_t duration_ns)
{
	entry->stall_rate = rate_of(measured_waits_ns(header, scope), duration_ns);
	for (int kind = 0; kind < NR_STALLS; kind++)
		entry->stalls[kind] = MEASURED(header, scope, SERIES_STALLS, .kind = kind);
}

static bool has_live_process(const struct service *service)
{
	for (size_t i = 0; i < service->nr_pids; i++)
		if (!kill(service->pids[i], 0) || errno != ESRCH)
			return true;
	return false;
}

static bool is_present(const struct framer *framer, const struct row *row)
{
	return row->service && !row->is_gone &&
	       framer->judge.whole->sum.time_ns - row->sampled_ns < STALE_NS &&
	       (!framer->is_live || has_live_process(row->service));
}

static void add_service(struct frame *frame, struct row *row, const struct rows *processes,
			const struct header *header)
{
	const struct service *service = row->service;
	const struct window alone = { header, .sum.tables[TABLE_SERVICES] = { row, 1 } };
	struct frame_entry *entry = APPEND(frame->entries, frame->nr_entries);
	struct scope scope = {};

	*entry = (struct frame_entry){
		.key = row->id | SERVICE_KEY,
		.name = text_escaped(row->name ?: "unknown"),
		.pid = row->pid,
		.service = service_get(service),
		.headline = service_headline(service, &header->host),
		.tables.is_verbose = true,
		.age_ns = frame->time_ns - row->sampled_ns,
		.load = service->nr_threads ? threads_load(service->threads, service->nr_threads) :
					      UNKNOWN,
		.bytes = service_bytes(service) ?: UNKNOWN,
		.remote = service_remote_accesses(service),
	};
	if (service->nr_users)
		section_devices(&entry->tables, &alone);
	section_use(&entry->tables, &alone);
	if (!threads_are_idle(service->threads, service->nr_threads))
		for (size_t i = 0; i < service->nr_threads; i++)
			placement_add(&entry->time, service->threads[i].node,
				      service->threads[i].load);
	if (service_is_known(service))
		placement_add_all(&entry->memory, &service->memory);
	rows_for_each(process, processes)
		if (process->pid && service_has_pid(service, process->pid))
			scope_merge(&scope, &process->scope);
	set_stalls(entry, header, &scope, frame->duration_ns);
	scope_free(&scope);
}

/* @scope has what the process did in the period, and @row its last known memory. */
static void add_process(struct frame *frame, const struct row *row, const struct scope *scope,
			const struct header *header)
{
	struct frame_entry *entry = APPEND(frame->entries, frame->nr_entries);
	int64_t cpu_rate = rate_of(MEASURED(header, scope, SERIES_CPU_TIME).ns, frame->duration_ns);

	*entry = (struct frame_entry){
		.key = row->id | PROCESS_KEY,
		.name = text_escaped(row->name ?: "unknown"),
		.pid = row->pid,
		.load = cpu_rate < 0 ? UNKNOWN : cpu_rate / (NS_PER_S / FULL_LOAD),
		.remote = { UNKNOWN, UNKNOWN },
	};
	scope_for_each(tally, scope, PATTERN(SERIES_CPU_TIME))
		placement_add(&entry->time, tally->key.node, MAX(tally->figures.ns, 0));
	scope_for_each(tally, &row->scope, PATTERN(SERIES_RESIDENT))
		placement_add(&entry->memory, tally->key.node, MAX(tally->figures.bytes, 0));
	entry->bytes = entry->memory.bytes ?: UNKNOWN;
	set_stalls(entry, header, scope, frame->duration_ns);
}

/* Beside the services, a process is listed only while it stalls. Without them, all are. */
static void add_processes(struct frame *frame, const struct framer *framer,
			  const struct rows *services, const struct header *header)
{
	const struct rows *so_far = &framer->judge.whole->sum.tables[TABLE_PROCESSES];

	rows_for_each(row, &framer->period.sum.tables[TABLE_PROCESSES]) {
		if (frame->has_services && (measured_waits_ns(header, &row->scope) <= 0 ||
					    (row->pid && service_with_pid(services, row->pid))))
			continue;
		/* The rows of a summary are ranked, so they cannot be searched. */
		add_process(frame, frame->is_summary ? row : (rows_find(so_far, row->id) ?: row),
			    &row->scope, header);
	}
}

static void add_entries(struct frame *frame, const struct framer *framer,
			const struct header *header)
{
	const struct interval *period = &framer->period.sum;
	struct window present = { header };
	struct rows *services = &present.sum.tables[TABLE_SERVICES];

	rows_for_each(row, &framer->judge.whole->sum.tables[TABLE_SERVICES])
		if (is_present(framer, row))
			*APPEND(services->items, services->count) = *row;
	rows_for_each(row, services)
		add_service(frame, row, &period->tables[TABLE_PROCESSES], header);
	services_add_blind_spots(&present, &frame->blind_spots);
	add_processes(frame, framer, services, header);
	free(services->items);
}

struct frame *frame_get(struct frame *frame)
{
	if (frame)
		frame->users++;
	return frame;
}

void frame_put(struct frame *frame)
{
	if (!frame || --frame->users)
		return;
	for (size_t i = 0; i < frame->nr_entries; i++)
		entry_free(&frame->entries[i]);
	for (size_t i = 0; i < frame->nr_notes; i++)
		free(frame->notes[i]);
	findings_free(&frame->findings);
	free(frame->entries);
	free(frame->nodes);
	free(frame->notes);
	free(frame->blind_spots);
	free(frame->title);
	free(frame);
}

static void note_episode(void *context, const struct finding *finding, bool starts, int64_t time_ns)
{
	struct framer *framer = context;

	(void)finding;
	(void)time_ns;
	framer->has_new_finding |= starts;
}

void framer_open(struct framer *framer, const struct window *whole, bool is_live)
{
	*framer = (struct framer){ .judge = { whole, note_episode, framer }, .is_live = is_live };
}

static struct node_memory *memory_of(const struct framer *framer, int node)
{
	for (size_t i = 0; i < framer->nr_memories; i++)
		if (framer->memories[i].id == node)
			return &framer->memories[i];
	return NULL;
}

static void note_contents(struct framer *framer, const struct node_sample *sample, int64_t time_ns)
{
	struct node_memory *memory =
		memory_of(framer, sample->node) ?: APPEND(framer->memories, framer->nr_memories);
	struct contents before = memory->contents, *now = &memory->contents;

	memory->id = sample->node;
	*now = sample->contents;
	if (now->nr_owners)
		memory->owners_ns = time_ns;
	if (now->nr_owners || !now->is_known || time_ns - memory->owners_ns > OWNERS_LIFE_NS)
		return;
	now->nr_owners = before.nr_owners;
	memcpy(now->owners, before.owners, sizeof(now->owners));
}

void framer_add(struct framer *framer, const struct interval *interval)
{
	judge_add(&framer->judge, interval);
	window_add(&framer->period, interval);
	for (size_t i = 0; i < interval->nr_nodes; i++)
		note_contents(framer, &interval->nodes[i], interval->time_ns);
}

void framer_next_period(struct framer *framer)
{
	interval_free(&framer->period.sum);
	framer->has_new_finding = false;
}

void framer_close(struct framer *framer)
{
	interval_free(&framer->period.sum);
	judge_free(&framer->judge);
	free(framer->memories);
	framer->memories = NULL;
	framer->nr_memories = 0;
}

static int64_t reclaimed_on(const struct header *header, const struct interval *period, int node)
{
	const struct scope *totals = &period->totals;

	if (header->no_bpf)
		return MEASURED(header, &period->machine, SERIES_MACHINE_PRESSURE, .node = node)
			.bytes;
	if (measured_evictions(header, totals) < 0)
		return UNKNOWN;
	return SUM(totals, SERIES_RECLAIMED, .node = node).bytes -
	       SUM(totals, SERIES_RECLAIMED, .flag = ACTION_WRITTEN, .node = node).bytes;
}

static int64_t allocated_on(const struct header *header, const struct scope *totals, int node)
{
	if (!is_measured(header, PATTERN(SERIES_ALLOCATIONS)))
		return UNKNOWN;
	return SUM(totals, SERIES_ALLOCATIONS, .kind = KIND_USER, .node = node).bytes +
	       SUM(totals, SERIES_ALLOCATIONS, .kind = KIND_KERNEL, .node = node).bytes;
}

static void add_nodes(struct frame *frame, const struct framer *framer, const struct header *header)
{
	const struct interval *period = &framer->period.sum, *whole = &framer->judge.whole->sum;
	const struct scope *totals = &period->totals;
	int64_t ns = period->duration_ns;

	frame->counts_foreign =
		header->lacks[FEATURE_WANTED_NODE] || !is_measured(header, PATTERN(SERIES_SPILLS));
	host_for_each_node(node, &header->host) {
		const struct node_sample *level = interval_node(whole, node->id);
		const struct node_sample *growth = interval_node(period, node->id);
		const struct node_memory *memory = memory_of(framer, node->id);
		int64_t spilled = SUM(totals, SERIES_SPILLS, .peer = node->id).bytes;

		if (frame->counts_foreign)
			spilled = growth ? growth->foreign : UNKNOWN;
		*APPEND(frame->nodes, frame->nr_nodes) = (struct frame_node){
			.id = node->id,
			.cpus = node->cpus_unknown ? UNKNOWN : idset_count(&node->cpus),
			.total_bytes = node->total_bytes,
			.free_bytes = level ? level->free_bytes : node->free_bytes,
			.is_nearly_full = node_is_nearly_full(node, level ? level->free_bytes :
									    node->free_bytes),
			.cache_bytes = level ? level->cache_bytes : node->cache_bytes,
			.allocation_rate = rate_of(allocated_on(header, totals, node->id), ns),
			.reclaim_rate = rate_of(reclaimed_on(header, period, node->id), ns),
			.spill_rate = rate_of(spilled, ns),
			.is_slow = host_is_slow(&header->host, node->id),
			.contents = memory ? memory->contents : node->contents,
			.owners_age_ns = memory ? whole->time_ns - memory->owners_ns : UNKNOWN,
		};
	}
}

static void add_note(struct frame *frame, const char *text)
{
	*APPEND(frame->notes, frame->nr_notes) = xstrdup(text);
}

static void note_losses(struct frame *frame, const struct interval *whole)
{
	char *list AUTO_FREE = NULL;

	/* The bound on batches is there in nearly every trace, and says nothing of a fault. */
	for (size_t i = 0; i < whole->nr_lost; i++)
		if (whole->lost[i].count > 0 &&
		    strcmp(whole->lost[i].what, "bulk_pages_at_most") != 0)
			text_join(&list, ", ", "%s %s", FIGURE(whole->lost[i].count),
				  whole->lost[i].what);
	if (list)
		*APPEND(frame->notes, frame->nr_notes) =
			xasprintf("Figures may be too low. Lost so far: %s.", list);
}

/* Of the nodes that are nearly full, the one with the least free. */
static void note_fullest(struct frame *frame)
{
	const struct frame_node *fullest = NULL;
	char *parts AUTO_FREE = NULL;

	array_for_each(node, frame->nodes, frame->nr_nodes)
		if (node->contents.is_known && node->is_nearly_full &&
		    (!fullest || node->free_bytes < fullest->free_bytes))
			fullest = node;
	if (!fullest)
		return;
	parts = contents_phrase(&fullest->contents);
	*APPEND(frame->notes, frame->nr_notes) =
		xasprintf("Node %d holds %s. n shows more.", fullest->id, parts);
}

static void add_notes(struct frame *frame, const struct framer *framer, const struct header *header)
{
	int64_t unplaced = SUM(&framer->period.sum.totals, SERIES_SPILLS, .peer = NO_NODE).bytes;
	int64_t unplaced_reclaim =
		SUM(&framer->period.sum.machine, SERIES_MACHINE_PRESSURE, .node = NO_NODE).bytes;

	note_losses(frame, &framer->judge.whole->sum);
	note_fullest(frame);
	if (frame->is_summary)
		add_note(frame,
			 "This recording has no services. These are its processes, on average.");
	else if (!frame->has_services)
		add_note(frame, "This trace has no table of services, so these are processes.");
	if (unplaced_reclaim)
		add_note(frame,
			 PHRASE("%s was reclaimed on nodes that the counters do not tell apart.",
				BYTES(unplaced_reclaim)));
	if (header->no_bpf)
		add_note(frame, "Without BPF, reclaim is the whole machine's, on its likely node.");
	else if (header->target != TARGET_MACHINE)
		add_note(frame, "Allocation, reclaim and SPILL count only the targets.");
	if (unplaced && !frame->counts_foreign)
		add_note(frame,
			 PHRASE("%s spilled from a node that is not known.", BYTES(unplaced)));
}

static struct frame *make_frame(struct framer *framer, const struct header *header, bool is_summary)
{
	const struct window *whole = framer->judge.whole;
	const struct scope *totals = &framer->period.sum.totals;
	int64_t ns = framer->period.sum.duration_ns;
	struct frame *frame = xcalloc(1, sizeof(*frame));

	*frame = (struct frame){
		.users = 1,
		.origin_unix_ns = whole->header->started_unix_ns,
		.time_ns = whole->sum.time_ns,
		.duration_ns = ns,
		.judged_from_ns = UNKNOWN,
		.title = xstrdup(header->title ?: "A trace"),
		.settings = whole->settings,
		.is_summary = is_summary,
		.has_services = header->has_table[TABLE_SERVICES],
		.has_new_finding = framer->has_new_finding,
		.amounts = amounts_of(header, totals),
	};
	report_add_blind_spots(header, &frame->blind_spots);
	add_nodes(frame, framer, header);
	add_entries(frame, framer, header);
	add_notes(frame, framer, header);
	return frame;
}

struct frame *framer_frame(struct framer *framer, const struct header *header)
{
	struct frame *frame = make_frame(framer, header, false);

	judge_active(&framer->judge, &frame->findings);
	return frame;
}

struct frame *frame_of_summary(const struct window *whole, struct findings *findings)
{
	struct framer framer = { .judge = { whole }, .period = *whole };
	struct frame *frame = make_frame(&framer, whole->header, true);

	SWAP(frame->findings, *findings);
	frame->has_new_finding = frame->findings.count;
	return frame;
}
