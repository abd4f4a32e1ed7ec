// SPDX-License-Identifier: GPL-2.0-only
#include "render/report.h"

#include "survey/table.h"
#include "util/clock.h"

#define SHOWN_REMARKS 3 /* of each kind */

/* The findings that a table supports, each between spaces. */
#define OF_RECLAIM                                                                          \
	" reclaim_instead_of_remote reclaim_futile bound_reclaim node_starved "             \
	"swapped_with_room evicted_by_neighbour memory_stalls thp_reclaim watermark_boost " \
	"memcg_limit machine_full "
#define OF_OUTCOMES " reclaim_instead_of_remote reclaim_futile reclaim_skipped node_passed_over "
#define OF_SERVICES                                                                            \
	" cpuset_apart remote_access resident_remote slow_access resident_slow threads_apart " \
	"spread_over_nodes node_crowded interleave_defeated remote_cache "                     \
	"vm_misaligned ksm_across_nodes "

struct amounts amounts_of(const struct header *header, const struct scope *scope)
{
	int64_t allocated = MEASURED(header, scope, SERIES_OUTCOMES).bytes;

	return (struct amounts){
		.allocated_bytes = allocated,
		.local_bytes = allocated < 0 ? UNKNOWN : allocated - scope_remote_bytes(scope),
		.stalls = MEASURED(header, scope, SERIES_STALLS).count,
		.stalled_ns = measured_waits_ns(header, scope),
		.reclaimed_bytes = measured_reclaim(header, scope),
		.read_again_bytes = MEASURED(header, scope, SERIES_REFAULTS).bytes,
		.swapped_bytes = MEASURED(header, scope, SERIES_SWAPPED_OUT).bytes,
		.moved_bytes = MEASURED(header, scope, SERIES_MIGRATIONS).bytes,
	};
}

static int64_t traffic(const struct header *header, const struct scope *machine, int kind)
{
	return MEASURED(header, machine, SERIES_MACHINE_TRAFFIC, .kind = kind).bytes;
}

struct amounts amounts_of_interval(const struct header *header, const struct interval *interval)
{
	const struct scope *machine = &interval->machine;
	struct figures all = MEASURED(header, machine, SERIES_MACHINE_PRESSURE);
	int64_t pages_in = SUM(machine, SERIES_MACHINE_PRESSURE, .kind = STALL_SWAP_IN).count;
	/* Older kernels do not count the passes of node reclaim that succeed. */
	bool misses_passes =
		SUM(machine, SERIES_MACHINE_PRESSURE, .kind = STALL_NODE_RECLAIM).bytes &&
		!is_measured(header, PATTERN(SERIES_MACHINE_EVENTS, .kind = EVENT_GOOD_PASSES));

	if (!header->no_bpf)
		return amounts_of(header, &interval->totals);
	return (struct amounts){
		.allocated_bytes = UNKNOWN,
		.local_bytes = UNKNOWN,
		.stalls = all.count < 0 || misses_passes ? UNKNOWN : all.count - pages_in,
		.stalled_ns = MEASURED(header, machine, SERIES_MACHINE_PSI, .kind = PSI_SOME).ns,
		.reclaimed_bytes = all.bytes,
		.read_again_bytes = traffic(header, machine, TRAFFIC_REFAULTED),
		.swapped_bytes = traffic(header, machine, TRAFFIC_SWAPPED_OUT),
		.moved_bytes = traffic(header, machine, TRAFFIC_MIGRATED),
	};
}

static const char *setting_text(const struct window *window, enum setting which)
{
	const char *value = window->header->host.settings.values[which];

	return *value ? value : "absent";
}

void report_changes(struct document *doc, const struct window *window)
{
	array_for_each(change, window->sum.changes, window->sum.nr_changes)
		doc_line(doc, 2, "%s changed from %s to %s, by %s",
			 setting_sources[change->setting].name, change->from, change->to,
			 window->header->started_unix_ns >= 0 ?
				 CLOCK(window->header->started_unix_ns + change->time_ns) :
				 PHRASE("%s into the trace", DURATION(change->time_ns)));
}

static void add_title(struct document *doc, const struct window *window)
{
	char *clock_note AUTO_FREE = header_clock_note(window->header);

	doc_paragraph(doc, TONE_HEADING, "%s for %s", window->header->title ?: "A trace",
		      DURATION(window->sum.duration_ns));
	doc_line(doc, 0, "%zu node%s, zone_reclaim_mode=%s, numa_balancing=%s%s",
		 window->header->host.nr_nodes, PLURAL(window->header->host.nr_nodes),
		 setting_text(window, SETTING_ZONE_RECLAIM_MODE),
		 setting_text(window, SETTING_NUMA_BALANCING),
		 settings_lru_gen_on(&window->header->host.settings) ? ", multi-generational LRU" :
								       "");
	if (window->header->no_bpf)
		doc_line(doc, 0, "Traced without BPF: figures of reclaim are the whole machine's.");
	if (clock_note)
		doc_line(doc, 2, "%s", clock_note);
	report_changes(doc, window);
}

static void add_losses(struct document *doc, const struct window *window)
{
	static const char *const meanings[][2] = {
		{ "counts", "updates found the kernel's tables full, so totals are too low" },
		{ "stall_lines", "stall lines were dropped; the totals include those stalls" },
		{ "recording_lines",
		  "lines never reached the recording, whose disk was slow or full" },
		{ "interval_lines", "interval lines were dropped; the totals include them" },
		{ "oom_kills", "more OOM kills are not listed" },
		{ "task_states", "stalls or migrations went untimed: too many at once" },
		{ "children", "children were not followed: too many targets" },
		{ "nested_events", "events went uncounted because they interrupted another" },
		{ "wanted_nodes", "allocations have no wanted node: is vm.numa_stat 0?" },
		{ "node_details", "counters lost a node, but no figures: too many combinations" },
		{ "bulk_pages_at_most", "kernel pages at most were allocated in batches, unseen" },
		{ "unread_tables", "tables could not be read, so any figure may be too low" },
		{ "unfinished_stalls", "stalls had not ended with the trace, and are not counted" },
		{ "residency_samples", "looks at a process's memory lacked CAP_SYS_PTRACE" },
		{ "service_samples",
		  "large services were not looked at in time: numatrace where -p looks at one" },
		{ "service_rounds",
		  "looks at the services did not end, because a process was stuck" },
		{ "policy_readings", "times, a very large process's memory policies were not read; "
				     "numatrace where reads them" },
		{ "mapping_faults", "hint faults are in no service's figures: too many mappings" },
		{ "thread_counter_readings", "times, a thread was left out of the CPU's counters" },
		{ "episodes",
		  "lesser episodes are not listed; report --since and --until can show them" },
		{ "setting_changes", "more changes of settings are not listed" },
	};
	char *text AUTO_FREE = NULL;

	for (size_t i = 0; i < window->sum.nr_lost; i++) {
		const char *meaning = window->sum.lost[i].what;

		/* Nearly every trace has the bound on batches, which is no sign of a fault. */
		if (window->sum.lost[i].count <= 0 ||
		    (!doc->is_verbose && !strcmp(meaning, "bulk_pages_at_most")))
			continue;
		for (size_t m = 0; m < ARRAY_SIZE(meanings); m++)
			if (!strcmp(meanings[m][0], window->sum.lost[i].what))
				meaning = meanings[m][1];
		text_join(&text, " ", "Lost: %s %s.", FIGURE(window->sum.lost[i].count), meaning);
	}
	if (!doc->is_verbose)
		text_join(&text, " ", "-v shows every finding and table in full.");
	doc_paragraph(doc, TONE_NOTE, "%s", text ?: "");
}

/* One paragraph for each reason. */
static void add_unavailable(struct document *doc, const struct window *window)
{
	const struct unavailable *all = window->header->unavailable;

	for (size_t i = 0; i < window->header->nr_unavailable; i++) {
		char *list AUTO_FREE = NULL;
		size_t same = 0;

		while (strcmp(all[same].reason, all[i].reason) != 0)
			same++;
		if (same < i)
			continue;
		for (; same < window->header->nr_unavailable; same++)
			if (!strcmp(all[same].reason, all[i].reason))
				text_join(&list, ", ", "%s", all[same].feature);
		doc_paragraph(doc, TONE_NOTE, "Not measured (%s): %s.", all[i].reason, list);
	}
}

void report_gaps(struct document *doc, const struct window *window)
{
	add_losses(doc, window);
	if (!doc->is_verbose)
		return;
	add_unavailable(doc, window);
	if (window->header->has_table[TABLE_SERVICES] && window->header->host.nr_nodes > 1)
		doc_paragraph(doc, TONE_NOTE, "Services with less than %s are not looked at.",
			      BYTES(LARGE_PROCESS_BYTES));
}

/* Whether one of @ids has made a warning. */
static bool supports(const struct findings *findings, const char *ids)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i].severity == SEVERITY_WARNING &&
		    strstr(ids, PHRASE(" %s ", findings->items[i].id)))
			return true;
	return false;
}

void report_tables(struct document *doc, const struct window *window,
		   const struct findings *findings)
{
	const struct header *header = window->header;
	bool has_reclaim = supports(findings, OF_RECLAIM);
	const struct {
		section_fn *add;
		bool is_wanted; /* without -v */
	} sections[] = {
		{ section_devices, true },
		{ section_use, true },
		{ section_allocations, true },
		{ section_outcomes, supports(findings, OF_OUTCOMES) },
		{ section_contents, false },
		{ section_hugetlb, supports(findings, " hugetlb_short ") },
		{ section_residency, supports(findings, OF_SERVICES) },
		{ section_counters, has_reclaim },
		{ section_stalls, has_reclaim || supports(findings, " balancing_cost ") },
		{ section_histograms, false },
		{ section_reclaim, has_reclaim },
		{ section_kswapd, supports(findings, " watermark_boost ") },
		{ section_failures, supports(findings, " allocation_failed hugetlb_short ") },
		{ section_kills, true },
		{ section_tiers, supports(findings, " tiering ") },
		{ section_migrations, supports(findings, " balancing_cost ") },
		{ section_tasks, header->by != BY_PROCESS || header->target == TARGET_MACHINE },
		{ section_refaults, supports(findings, " evicted_by_neighbour node_starved ") },
		{ section_files, true },
	};

	if (header->host.nr_nodes > 1 && (doc->is_verbose || supports(findings, OF_SERVICES)))
		services_tables(doc, window, findings);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (doc->is_verbose || sections[i].is_wanted)
			sections[i].add(doc, window);
}

void report_trace(struct document *doc, const struct window *window,
		  const struct findings *findings)
{
	add_title(doc, window);
	report_verdict(doc, window, findings);
	report_tables(doc, window, findings);
	report_gaps(doc, window);
}

static void add_remarks(const struct recording *recording, char **text)
{
	for (enum remark_kind kind = 0; kind < NR_REMARK_KINDS; kind++) {
		int64_t shown = 0;

		for (size_t i = 0; i < recording->nr_remarks && shown < SHOWN_REMARKS; i++) {
			if (recording->remarks[i].kind != kind)
				continue;
			text_join(text, " ", "%s", recording->remarks[i].text);
			shown++;
		}
		if (recording->remarks_made[kind] > shown)
			text_append(text, " That happened %s times in all; -j lists more.",
				    FIGURE(recording->remarks_made[kind]));
	}
}

char *recording_caveat(const struct recording *recording)
{
	const struct window *window = &recording->window;
	char *text = NULL;

	if (!recording->has_summary && !recording->timeline.count)
		return xstrdup(
			"This recording was cut short before its first interval ended, so it "
			"holds no totals.");
	if (recording->cut_short && !recording->is_excerpt)
		text = xasprintf(
			"This recording was cut short after %s. These are the sums of its intervals.",
			DURATION(window->sum.duration_ns));
	if (recording->is_excerpt)
		text = xasprintf("This is the span from %s, judged afresh.",
				 CLOCK_SPAN(recording->header.started_unix_ns, recording->start_ns,
					    window->sum.time_ns));
	if (text && recording->unrecorded_ns > NS_PER_S)
		text_append(&text, " Nothing was recorded for %s of it.",
			    LAPSE(recording->unrecorded_ns));
	if (!recording->has_summary)
		add_remarks(recording, &text);
	return text;
}

void report_recording(struct document *doc, const struct recording *recording)
{
	char *caveat AUTO_FREE = recording->has_summary ? NULL : recording_caveat(recording);

	doc_paragraph(doc, TONE_PLAIN, "%s", caveat ?: "");
	report_trace(doc, &recording->window, &recording->findings);
	if (caveat && doc->is_verbose)
		report_longest_stalls(doc, recording);
}
