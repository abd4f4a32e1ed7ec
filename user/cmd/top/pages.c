// SPDX-License-Identifier: GPL-2.0-only
/* The pages of a service, a finding, the nodes, the notes and the help. */
#include "cmd/top/top.h"

#include <limits.h>

#include "model/words.h"

#define KEY_WIDTH 16

static void add_facts(struct document *doc, const struct frame_entry *entry)
{
	const struct service *service = entry->service;
	char *text AUTO_FREE = xasprintf(
		"%zu process%s, sampled %s.", service->nr_pids, service->nr_pids == 1 ? "" : "es",
		entry->age_ns ? PHRASE("%s ago", DURATION(entry->age_ns)) : "just now");

	text_append(&text, " Allowed CPUs: %s.", IDS(&service->allowed_cpus));
	if (!idset_is_empty(&service->cpuset_nodes))
		text_append(&text, " Its cpuset allows memory on nodes %s.",
			    IDS(&service->cpuset_nodes));
	doc_line(doc, 0, "%s", entry->headline);
	doc_line(doc, 0, "%s", text);
}

static void add_process(struct document *doc, const struct frame_entry *entry)
{
	char *memory AUTO_FREE = shares_text(&entry->memory, INT_MAX);
	char *time AUTO_FREE = shares_text(&entry->time, INT_MAX);

	doc_line(doc, 0,
		 "It was not sampled as a service, so its threads and mappings are unknown.");
	if (*memory)
		doc_line(doc, 0, "Its %s by node: %s", BYTES(entry->bytes), memory);
	if (*time)
		doc_line(doc, 0, "Its CPU time by node: %s", time);
}

static void add_thread_groups(struct document *doc, const struct service *service)
{
	struct table *table = doc_table(doc, "rrrl", "THREADS\tCPUS\tNODE\tALLOWED NODES");

	array_for_each(group, service->threads, service->nr_threads)
		TABLE_ROW(table, FIGURE(group->threads),
			  PHRASE("%.2f", (double)group->load / FULL_LOAD), FIGURE(group->node),
			  IDS(&group->allowed_nodes));
	doc_line(doc, 0, "A recording has groups of threads, and not the single ones.");
}

static void add_threads(struct document *doc, const struct threads *threads)
{
	struct table *table =
		doc_table(doc, "rrlrrrl", "PID\tTID\tTHREAD\tLOAD\tCPU\tNODE\tALLOWED CPUS");

	array_for_each(thread, threads->items, threads->count)
		TABLE_ROW(table, FIGURE(thread->pid), FIGURE(thread->tid), thread->name,
			  or_mark(PERCENT(thread->load, FULL_LOAD)), or_mark(FIGURE(thread->cpu)),
			  or_mark(FIGURE(thread->node)), thread->allowed_cpus);
	doc_line(doc, 0, "%zu thread%s at %s.", threads->count, PLURAL(threads->count),
		 TIME_OF_DAY(threads->read_unix_ns));
}

void layout_entry_page(struct canvas *canvas, const struct view *view)
{
	const struct frame_entry *entry = view->entry;
	struct document doc = { .is_verbose = true };

	doc_paragraph(&doc, TONE_HEADING, "%s%s", entry->name,
		      entry->pid ? PHRASE(" (%d)", entry->pid) : "");
	if (view->held != view->frame)
		doc_line(&doc, 0, "It is not listed at this time. This is how it was last seen.");
	if (entry->service) {
		add_facts(&doc, entry);
		service_tables(&doc, entry->service);
		doc_include(&doc, &entry->tables);
	} else {
		add_process(&doc, entry);
	}
	report_stalls(&doc, entry->stalls);
	doc_caption(&doc, PHRASE("In the last %s:", DURATION(view->held->duration_ns)));
	if (entry->service && view->is_recording)
		add_thread_groups(&doc, entry->service);
	else if (entry->service)
		add_threads(&doc, &view->threads);
	canvas_document(canvas, &doc);
}

void layout_finding_page(struct canvas *canvas, const struct view *view)
{
	const struct episode *episode = finding_worst_episode(view->finding);
	struct document doc = { .is_verbose = true };

	if (view->held != view->frame)
		doc_line(&doc, 0, "It does not hold at this time. This is how it was last seen.");
	doc_finding(&doc, view->finding, view->held->findings.origin_unix_ns);
	if (episode && episode->start_ns <= view->held->judged_from_ns)
		doc_paragraph(&doc, TONE_NOTE, "It may be older: earlier times were not read.");
	canvas_line(canvas, STYLE_PLAIN);
	canvas_document(canvas, &doc);
}

/* With the node's number, these fit the narrowest screen. */
static const struct {
	const char *heading;
	int width;
} holding_columns[HOLDS_FREE] = {
	[HOLDS_ANONYMOUS] = { "ANON", 5 },
	[HOLDS_CACHE] = { "CACHE", 5 },
	[HOLDS_SHARED] = { "SHARED", 6 },
	[HOLDS_RECLAIMABLE_SLAB] = { "SLAB", 5 },
	[HOLDS_UNRECLAIMABLE_SLAB] = { "UNRECL", 6 },
	[HOLDS_PAGE_TABLES] = { "TABLES", 6 },
	[HOLDS_USED_HUGETLB] = { "HUGETLB", 7 },
	[HOLDS_UNUSED_HUGETLB] = { "UNUSED", 6 },
	[HOLDS_REST] = { "OTHER", 5 },
};

static void add_holdings(struct canvas *canvas, const struct frame_node *node)
{
	const struct contents *contents = &node->contents;

	canvas_line(canvas, STYLE_PLAIN);
	layout_node_id(canvas, node);
	for (int holding = 0; holding < HOLDS_FREE; holding++) {
		int64_t bytes = contents->is_known ? contents->bytes[holding] : UNKNOWN;
		enum style style = bytes > 0 ? STYLE_PLAIN : STYLE_FAINT;

		canvas_right(canvas, contents_is_suspect(contents, holding) ? STYLE_NOTICE : style,
			     holding_columns[holding].width, SHORT_BYTES(bytes));
	}
}

static void add_owners(struct canvas *canvas, const struct frame_node *node)
{
	char *owners AUTO_FREE = owners_phrase(&node->contents), *text AUTO_FREE = NULL;

	if (!owners)
		return;
	text = xasprintf("Node %d's largest owners, %d s ago: %s.", node->id,
			 (int)(node->owners_age_ns / NS_PER_S), owners);
	canvas_wrap(canvas, STYLE_PLAIN, 0, ALL_LINES, text);
}

void layout_nodes_page(struct canvas *canvas, const struct frame *frame)
{
	bool any_is_known = false;

	layout_nodes(canvas, frame, ALL_LINES);
	canvas_line(canvas, STYLE_PLAIN);
	for (size_t i = 0; i < frame->nr_nodes; i++)
		any_is_known |= frame->nodes[i].contents.is_known;
	if (!any_is_known) {
		canvas_wrap(canvas, STYLE_FAINT, 0, ALL_LINES,
			    "What holds the nodes' memory was not recorded.");
		return;
	}
	canvas_line(canvas, STYLE_HEADING);
	canvas_right(canvas, STYLE_PLAIN, 4, "NODE");
	for (int holding = 0; holding < HOLDS_FREE; holding++)
		canvas_right(canvas, STYLE_PLAIN, holding_columns[holding].width,
			     holding_columns[holding].heading);
	for (size_t i = 0; i < frame->nr_nodes; i++)
		add_holdings(canvas, &frame->nodes[i]);
	canvas_line(canvas, STYLE_PLAIN);
	for (size_t i = 0; i < frame->nr_nodes; i++)
		add_owners(canvas, &frame->nodes[i]);
	canvas_wrap(
		canvas, STYLE_FAINT, 0, ALL_LINES,
		"SLAB can be reclaimed, and UNRECL is slab that cannot. TABLES are page tables. "
		"HUGETLB is the part of the pools that is in use, and UNUSED the rest. OTHER is "
		"kernel memory that no counter names. Owners are looked for while a node is nearly "
		"full, and by numatrace doctor at any time.");
}

void layout_notes_page(struct canvas *canvas, const struct view *view)
{
	const struct frame *frame = view->frame;
	char *messages AUTO_FREE = xstrdup(view->messages ?: ""), *rest = messages;
	struct document doc = {};

	doc_paragraph(&doc, TONE_HEADING, "NOTES AND MESSAGES");
	if (*view->problem)
		doc_paragraph(&doc, TONE_WARNING, "The recording %s", view->problem);
	while (rest)
		doc_paragraph(&doc, TONE_WARNING, "%s", strsep(&rest, "\n"));
	for (size_t i = 0; i < frame->nr_notes; i++)
		doc_paragraph(&doc, TONE_PLAIN, "%s", frame->notes[i]);
	if (frame->blind_spots)
		doc_paragraph(&doc, TONE_PLAIN, "%s", frame->blind_spots + 1);
	if (doc.count == 1)
		doc_paragraph(&doc, TONE_PLAIN, "There are none.");
	canvas_document(canvas, &doc);
}

/* A line without a term is a heading. The list ends with an empty line. */
struct help_line {
	const char *term, *meaning;
};

static const struct help_line keys[] = {
	{ NULL, "KEYS" },
	{ "Up Down, k j", "Select a service or a finding, or scroll. Also PgUp and PgDn." },
	{ "Tab", "Go between the services and the findings." },
	{ "Enter, Esc", "Open what is selected, and go back." },
	{ "s, r", "Sort by the next column, and reverse the order." },
	{ "n, m", "Show what holds each node, and all notes and messages." },
	{ "Space", "Pause, and go on. A live trace keeps running meanwhile." },
	{ "p", "Quit, and print the open finding with its commands whole." },
	{ "q", "Quit." },
	{},
};

static const struct help_line recording_keys[] = {
	{ NULL, "KEYS FOR A RECORDING" },
	{ "Left Right, , .", "Go back or on by one interval." },
	{ "< >, [ ]", "Go back or on by a minute, and by an hour." },
	{ "Home End, g G", "Go to the start, and to the end." },
	{ "f", "Go on to where the next finding starts." },
	{},
};

static const struct help_line columns[] = {
	{ NULL, "COLUMNS" },
	{ "RECLAIM/s", "Memory that was evicted or swapped out from the node." },
	{ "SPILL/s", "Memory that wanted the node, found it short, and went elsewhere." },
	{ "FOREIGN/s", "Allocations of the whole machine that wanted the node and went elsewhere. "
		       "It stands in where the spill is not traced." },
	{ "ALLOC/s", "Memory that was allocated on the node." },
	{ "slow, *2", "A node of slow memory, such as CXL." },
	{ "CPUS, SIZE", "A service's CPU time and memory, each followed by its shares by node. "
			"They are samples, and the heading has their age." },
	{ "3:60% +2", "Node 3 has 60%, and two more nodes have some. Enter shows them." },
	{ "REMOTE", "The expected share of its memory accesses that go to another node." },
	{ "STALL/s", "Time that its threads waited for memory management, per second. "
		     "A process that is in no service is listed while it stalls." },
	{ "?  ~", "Not known, and cut to fit." },
	{},
};

static void add_help(struct canvas *canvas, const struct help_line *line)
{
	for (; line->meaning; line++) {
		struct line *first;
		int at = canvas->count;

		if (!line->term) {
			canvas_line(canvas, STYLE_HEADING);
			canvas_text(canvas, STYLE_PLAIN, line->meaning);
			continue;
		}
		canvas_wrap(canvas, STYLE_PLAIN, KEY_WIDTH, ALL_LINES, line->meaning);
		first = &canvas->lines[at];
		*APPEND(first->pieces, first->count) =
			(struct piece){ 0, STYLE_STRONG, xstrdup(line->term) };
	}
}

void layout_help_page(struct canvas *canvas, const struct view *view)
{
	add_help(canvas, keys);
	if (view->is_recording)
		add_help(canvas, recording_keys);
	add_help(canvas, columns);
}
