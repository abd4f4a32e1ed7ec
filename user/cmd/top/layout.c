// SPDX-License-Identifier: GPL-2.0-only
/* The first page, and the lines that every page has. */
#include "cmd/top/top.h"

#include <math.h>

#include "model/thresholds.h"
#include "model/words.h"
#include "survey/table.h"

/* The table of nodes. */

#define COMPACT_WIDTH 40
#define WIDEST_BAR 60
#define NARROWEST_BAR 16
#define LEGEND "#used +kernel =cache"

static enum style style_of_rate(int64_t rate, enum style style)
{
	return rate > 0 ? style : STYLE_FAINT;
}

static enum style style_of_free(const struct frame_node *node)
{
	return node->is_nearly_full ? STYLE_NOTICE : STYLE_PLAIN;
}

static void add_main_heading(struct canvas *canvas, const struct frame *frame)
{
	canvas_right(canvas, STYLE_PLAIN, 5, "FREE");
	canvas_right(canvas, STYLE_PLAIN, 6, "CACHE");
	canvas_right(canvas, STYLE_PLAIN, 9, "RECLAIM/s");
	canvas_right(canvas, STYLE_PLAIN, 9, frame->counts_foreign ? "FOREIGN/s" : "SPILL/s");
}

static void add_main_cells(struct canvas *canvas, const struct frame *frame,
			   const struct frame_node *node)
{
	canvas_right(canvas, style_of_free(node), 5, SHORT_BYTES(node->free_bytes));
	canvas_right(canvas, STYLE_PLAIN, 6, SHORT_BYTES(node->cache_bytes));
	canvas_right(canvas, style_of_rate(node->reclaim_rate, STYLE_NOTICE), 9,
		     SHORT_BYTES(node->reclaim_rate));
	canvas_right(canvas, style_of_rate(node->spill_rate, STYLE_NOTICE), 9,
		     frame->counts_foreign ? SHORT_COUNT(node->spill_rate) :
					     SHORT_BYTES(node->spill_rate));
}

static int marks_of(int64_t bytes, int64_t total_bytes, int width)
{
	return (int)lround(fmin((double)bytes / (double)total_bytes, 1) * width);
}

static void add_marks(struct canvas *canvas, enum style style, char mark, int count)
{
	char marks[WIDEST_BAR + 1] = "";

	memset(marks, mark, count);
	canvas_text(canvas, style, marks);
}

/* What serves no process directly. */
static int64_t kernel_bytes(const struct contents *contents)
{
	const int64_t *bytes = contents->bytes;

	return bytes[HOLDS_RECLAIMABLE_SLAB] + bytes[HOLDS_UNRECLAIMABLE_SLAB] +
	       bytes[HOLDS_PAGE_TABLES] + bytes[HOLDS_UNUSED_HUGETLB] + bytes[HOLDS_REST];
}

static void add_bar(struct canvas *canvas, const struct frame_node *node, int width)
{
	int free_marks, cache_marks, kernel_marks;

	if (node->total_bytes <= 0 || node->free_bytes < 0 || node->cache_bytes < 0)
		return;
	free_marks = marks_of(node->free_bytes, node->total_bytes, width);
	cache_marks =
		MIN(marks_of(node->cache_bytes, node->total_bytes, width), width - free_marks);
	kernel_marks = MIN(marks_of(kernel_bytes(&node->contents), node->total_bytes, width),
			   width - free_marks - cache_marks);
	add_marks(canvas, STYLE_GOOD, '#', width - free_marks - cache_marks - kernel_marks);
	add_marks(canvas, STYLE_NOTICE, '+', kernel_marks);
	add_marks(canvas, STYLE_CACHE, '=', cache_marks);
	add_marks(canvas, STYLE_FAINT, '.', free_marks);
}

static void add_full_table(struct canvas *canvas, const struct frame *frame)
{
	int bar;

	canvas_line(canvas, STYLE_HEADING);
	canvas_text(canvas, STYLE_PLAIN, "NODE CPUS  SIZE ");
	add_main_heading(canvas, frame);
	canvas_right(canvas, STYLE_PLAIN, 8, "ALLOC/s");
	canvas->column++;
	bar = MIN(canvas->width - canvas->column, WIDEST_BAR);
	if (bar >= NARROWEST_BAR)
		canvas_text(canvas, STYLE_PLAIN,
			    frame->nr_nodes && frame->nodes->contents.is_known &&
					    bar >= (int)strlen(LEGEND) ?
				    LEGEND :
				    "# used  = cache");
	array_for_each(node, frame->nodes, frame->nr_nodes) {
		canvas_line(canvas, STYLE_PLAIN);
		canvas_right(canvas, STYLE_STRONG, 4, FIGURE(node->id));
		if (node->is_slow)
			canvas_right(canvas, STYLE_CACHE, 4, "slow");
		else
			canvas_right(canvas, STYLE_PLAIN, 4, or_mark(FIGURE(node->cpus)));
		canvas_right(canvas, STYLE_PLAIN, 5, SHORT_BYTES(node->total_bytes));
		add_main_cells(canvas, frame, node);
		canvas_right(canvas, style_of_rate(node->allocation_rate, STYLE_PLAIN), 8,
			     SHORT_BYTES(node->allocation_rate));
		canvas->column++;
		if (bar >= NARROWEST_BAR)
			add_bar(canvas, node, bar);
	}
}

void layout_node_id(struct canvas *canvas, const struct frame_node *node)
{
	canvas_right(canvas, node->is_slow ? STYLE_CACHE : STYLE_STRONG, 4,
		     PHRASE("%s%d", node->is_slow && node->id < 1000 ? "*" : "", node->id));
}

static void add_compact_table(struct canvas *canvas, const struct frame *frame, int height)
{
	int count = (int)frame->nr_nodes, columns = canvas->width / COMPACT_WIDTH;
	int rows = howmany(count, columns);

	if (rows >= height)
		rows = height - 2;
	canvas_line(canvas, STYLE_HEADING);
	for (int column = 0; column < columns && column * rows < count; column++) {
		canvas->column = column * COMPACT_WIDTH;
		canvas_right(canvas, STYLE_PLAIN, 4, "NODE");
		add_main_heading(canvas, frame);
	}
	for (int row = 0; row < rows; row++) {
		canvas_line(canvas, STYLE_PLAIN);
		for (int column = 0; column < columns && column * rows + row < count; column++) {
			const struct frame_node *node = &frame->nodes[column * rows + row];

			canvas->column = column * COMPACT_WIDTH;
			layout_node_id(canvas, node);
			add_main_cells(canvas, frame, node);
		}
	}
	if (rows * columns < count)
		canvas_wrap(canvas, STYLE_NOTICE, 0, 1,
			    PHRASE("%d of %d nodes do not fit: n shows all.",
				   count - rows * columns, count));
}

void layout_nodes(struct canvas *canvas, const struct frame *frame, int height)
{
	if ((int)frame->nr_nodes < height)
		add_full_table(canvas, frame);
	else
		add_compact_table(canvas, frame, MAX(height, 2));
}

/* The table of services. */

/* The columns of everything but the name and the two shares by node, with their spaces. */
#define FIXED_WIDTH 37
#define NARROWEST_NAME 12
#define USUAL_NAME 18
#define WIDEST_NAME 48
#define AGE_WIDTH 12
#define NODE_WIDTH 5
#define NARROWEST_LIST 9
#define WIDEST_LIST 28

struct columns {
	int name, shares;
	bool has_cell_for_each_node; /* or else the largest shares are listed */
};

static struct columns choose_columns(const struct frame *frame, int width)
{
	int room = width - FIXED_WIDTH, cells = MAX((int)frame->nr_nodes * NODE_WIDTH - 1, 7);
	struct columns columns = { .shares = cells, .has_cell_for_each_node = true };

	if (room - 2 * cells < NARROWEST_NAME)
		columns = (struct columns){
			.shares = MIN(MAX((room - USUAL_NAME) / 2, NARROWEST_LIST), WIDEST_LIST)
		};
	columns.name = MIN(room - 2 * columns.shares, WIDEST_NAME);
	return columns;
}

static void add_shares(struct canvas *canvas, const struct frame *frame, struct columns columns,
		       const struct placement *placement, const char *if_empty)
{
	int end = canvas->column + columns.shares + 1;

	if (!placement->bytes) {
		canvas_left(canvas, STYLE_FAINT, columns.shares,
			    PHRASE("%*s", columns.has_cell_for_each_node ? 4 : 0, if_empty));
	} else if (columns.has_cell_for_each_node) {
		for (size_t i = 0; i < frame->nr_nodes; i++) {
			int64_t here = placement_on(placement, frame->nodes[i].id);

			canvas_right(canvas,
				     here > placement->bytes / 100 ? STYLE_PLAIN : STYLE_FAINT,
				     NODE_WIDTH - 1, here ? PERCENT(here, placement->bytes) : ".");
		}
	} else {
		char *text AUTO_FREE = shares_text(placement, columns.shares);

		canvas_left(canvas, STYLE_PLAIN, columns.shares, text);
	}
	canvas->column = end;
}

static void add_node_names(struct canvas *canvas, const struct frame *frame, struct columns columns)
{
	int end = canvas->column + columns.shares + 1;

	if (!columns.has_cell_for_each_node)
		canvas_left(canvas, STYLE_PLAIN, columns.shares, "NODE:PART");
	for (size_t i = 0; columns.has_cell_for_each_node && i < frame->nr_nodes; i++)
		canvas_right(canvas, STYLE_PLAIN, NODE_WIDTH - 1,
			     PHRASE("N%d", frame->nodes[i].id));
	canvas->column = end;
}

static enum style heading_style(const struct view *view, enum order order)
{
	return view->order == order ? STYLE_SORTED : STYLE_PLAIN;
}

/* On a busy machine samples are taken less often, and must not pass for the present. */
static void add_age(struct canvas *canvas, const struct frame *frame)
{
	int64_t age_ns = UNKNOWN;

	for (size_t i = 0; i < frame->nr_entries; i++)
		if (frame->entries[i].service)
			age_ns = MAX(age_ns, frame->entries[i].age_ns);
	if (age_ns >= 0)
		canvas_right(canvas, STYLE_PLAIN, AGE_WIDTH,
			     PHRASE("%s s old", FIGURE(age_ns / NS_PER_S)));
}

static void add_heading(struct canvas *canvas, const struct view *view, struct columns columns,
			int first, int count)
{
	static const char *const orders[NR_ORDERS] = { "memory", "remote", "stalls",
						       "PID",	 "name",   "CPU" };
	const struct frame *frame = view->frame;
	int all = (int)frame->nr_entries;
	const char *which = count < all ? PHRASE("%d-%d of %d", first + 1, first + count, all) :
					  PHRASE("%d listed", all);

	canvas_line(canvas, STYLE_HEADING);
	canvas_left(canvas, STYLE_PLAIN, 8 + columns.name,
		    PHRASE("%s, by %s%s", which, orders[view->order],
			   view->is_reversed ? ", reversed" : ""));
	canvas_left(canvas, STYLE_PLAIN, 6 + columns.shares, "  CPU BY NODE");
	canvas_left(canvas, STYLE_PLAIN, 8 + columns.shares, " MEMORY BY NODE");
	add_age(canvas, frame);
	canvas_line(canvas, STYLE_HEADING);
	canvas_right(canvas, heading_style(view, ORDER_PID), 7, "PID");
	canvas_left(canvas, heading_style(view, ORDER_NAME), columns.name,
		    frame->has_services ? "SERVICE" : "PROCESS");
	canvas_right(canvas, heading_style(view, ORDER_CPU), 5, "CPUS");
	add_node_names(canvas, frame, columns);
	canvas_right(canvas, heading_style(view, ORDER_MEMORY), 5, "SIZE");
	add_node_names(canvas, frame, columns);
	canvas_right(canvas, heading_style(view, ORDER_REMOTE), 6, "REMOTE");
	canvas_right(canvas, heading_style(view, ORDER_STALLS), 7, "STALL/s");
}

static void add_entry(struct canvas *canvas, const struct frame *frame, struct columns columns,
		      const struct frame_entry *entry)
{
	struct fraction remote = entry->remote;
	bool is_far =
		remote.part > 0 && remote.part >= remote.whole / 100 * RESIDENT_REMOTE_PERCENT;

	canvas_right(canvas, STYLE_PLAIN, 7, entry->pid ? FIGURE(entry->pid) : "-");
	canvas_name(canvas,
		    findings_warn_of(&frame->findings, entry->pid) ? STYLE_WARNING : STYLE_STRONG,
		    columns.name, entry->name);
	canvas_right(canvas, STYLE_PLAIN, 5,
		     entry->load < 0 ? "?" :
				       PHRASE("%.*f", entry->load < 99 * (int64_t)FULL_LOAD ? 2 : 0,
					      (double)entry->load / FULL_LOAD));
	add_shares(canvas, frame, columns, &entry->time, entry->load < 0 ? "?" : "idle");
	canvas_right(canvas, STYLE_PLAIN, 5, SHORT_BYTES(entry->bytes));
	add_shares(canvas, frame, columns, &entry->memory, "?");
	canvas_right(canvas, is_far ? STYLE_NOTICE : STYLE_PLAIN, 6,
		     entry->service ? or_mark(REMOTE_SHARE(entry->service)) : "?");
	canvas_right(canvas, entry->stall_rate > 0 ? STYLE_NOTICE : STYLE_FAINT, 7,
		     or_mark(DURATION(entry->stall_rate)));
}

/* Two lines of heading, and @count entries from @first on. */
static void layout_entries(struct canvas *canvas, const struct view *view, int first, int count)
{
	struct columns columns = choose_columns(view->frame, canvas->width);

	add_heading(canvas, view, columns, first, count);
	for (int i = first; i < first + count; i++) {
		canvas_line(canvas, i == view->selected ? STYLE_SELECTED : STYLE_PLAIN);
		add_entry(canvas, view->frame, columns, view->sorted[i]);
	}
}

/* The whole screen. */

/* The summary, the headings of the services and of the findings, and the line for notes. */
#define FIXED_LINES 5
/* The nodes leave this many lines to the services and findings, if those need them. */
#define LINES_FOR_LISTS 8
#define LONGEST_FINDING 4
#define LEAST_WIDTH 66
#define LEAST_HEIGHT 12

static const char *setting_of(const struct frame *frame, enum setting which)
{
	return *frame->settings.values[which] ? frame->settings.values[which] : "?";
}

static void add_summary(struct canvas *canvas, const struct frame *frame)
{
	const struct amounts *all = &frame->amounts;

	canvas_line(canvas, STYLE_PLAIN);
	canvas_text(canvas, STYLE_PLAIN,
		    PHRASE("alloc %s/s",
			   SHORT_BYTES(rate_of(all->allocated_bytes, frame->duration_ns))));
	if (all->allocated_bytes > 0)
		canvas_text(canvas, STYLE_PLAIN,
			    PHRASE(", %s local", PERCENT(all->local_bytes, all->allocated_bytes)));
	canvas_text(canvas, all->stalled_ns > 0 ? STYLE_NOTICE : STYLE_PLAIN,
		    PHRASE("  stall %s/s",
			   or_mark(DURATION(rate_of(all->stalled_ns, frame->duration_ns)))));
	canvas_text(canvas, STYLE_FAINT,
		    PHRASE("  zone_reclaim_mode=%s numa_balancing=%s",
			   setting_of(frame, SETTING_ZONE_RECLAIM_MODE),
			   setting_of(frame, SETTING_NUMA_BALANCING)));
}

/* Lists turn by whole pages, so that the first item follows from the selection alone. */
static int first_shown(int selected, int count, int room)
{
	if (selected < 0 || room <= 0)
		return 0;
	return MAX(MIN(selected / room * room, count - room), 0);
}

static void pad_to(struct canvas *canvas, int lines)
{
	while (canvas->count < lines)
		canvas_line(canvas, STYLE_PLAIN);
}

static void add_entries(struct canvas *canvas, const struct view *view, int room)
{
	const struct frame *frame = view->frame;
	int count = (int)frame->nr_entries;

	layout_entries(canvas, view, first_shown(view->selected, count, room), MIN(count, room));
	if (count)
		return;
	if (!frame->duration_ns)
		canvas_wrap(canvas, STYLE_FAINT, 8, 1, "Nothing has been sampled.");
	else if (frame->has_services)
		canvas_wrap(
			canvas, STYLE_FAINT, 8, 1,
			PHRASE("No service of %s or more was found.", BYTES(LARGE_PROCESS_BYTES)));
	else
		canvas_wrap(canvas, STYLE_FAINT, 8, 1, "No process did anything.");
}

static void add_verdict(struct canvas *canvas, const struct frame *frame, int first, int shown)
{
	int count = (int)frame->findings.count, warnings = 0;
	char *text AUTO_FREE = NULL;

	for (int i = 0; i < count; i++)
		warnings += frame->findings.items[i].severity == SEVERITY_WARNING;
	text = xstrdup("FINDINGS");
	if (shown < count)
		text_append(&text, " %d-%d of %d", first + 1, first + shown, count);
	if (warnings)
		text_append(&text, "  %d warning%s", warnings, PLURAL(warnings));
	else if (!frame->time_ns)
		text_append(&text, "  Nothing has been judged yet.");
	else
		text_append(&text, "  No warning.%s", frame->blind_spots ?: "");
	canvas_line(canvas, STYLE_HEADING);
	canvas_text(canvas, STYLE_PLAIN, text);
}

static void add_finding(struct canvas *canvas, const struct frame *frame,
			const struct finding *finding, int lines)
{
	bool is_warning = finding->severity == SEVERITY_WARNING;
	int64_t start_ns = finding->nr_episodes ? finding->episodes->start_ns : UNKNOWN;

	canvas_left(canvas, is_warning ? STYLE_WARNING : STYLE_CACHE, 7,
		    severity_names[finding->severity]);
	canvas_text(canvas, STYLE_STRONG, finding->id);
	canvas->column += 2;
	if (lines == 1) {
		canvas_text(canvas, STYLE_PLAIN, finding->text);
		return;
	}
	if (start_ns >= 0 && frame->origin_unix_ns >= 0)
		canvas_text(canvas, STYLE_FAINT,
			    PHRASE("since %s%s", SHORT_CLOCK(frame->origin_unix_ns + start_ns),
				   start_ns <= frame->judged_from_ns ? " or earlier" : ""));
	canvas_wrap(canvas, STYLE_PLAIN, 2, lines - 1, finding->text);
}

static void add_findings(struct canvas *canvas, const struct view *view, int room)
{
	const struct frame *frame = view->frame;
	int count = (int)frame->findings.count, shown = MIN(count, room);
	int selected = view->selected - (int)frame->nr_entries;
	int first = first_shown(selected, count, room);

	add_verdict(canvas, frame, first, shown);
	for (int i = first; i < first + shown; i++) {
		canvas_line(canvas, i == selected ? STYLE_SELECTED : STYLE_PLAIN);
		add_finding(canvas, frame, &frame->findings.items[i],
			    MIN(room / shown, LONGEST_FINDING));
	}
}

/* The most pressing note, and how many the page of notes has besides. */
static void add_note(struct canvas *canvas, const struct view *view)
{
	const struct frame *frame = view->frame;
	size_t count = frame->nr_notes + !!*view->problem + !!view->messages + !!frame->blind_spots;
	const char *more = count > 1 ? PHRASE(" m: %zu more", count - 1) : "";
	char *text AUTO_FREE = NULL;

	if (*view->problem)
		text = xasprintf("The recording %s", view->problem);
	else if (view->messages)
		text = xasprintf("%.*s", (int)strcspn(view->messages, "\n"), view->messages);
	else if (frame->nr_notes)
		text = xstrdup(frame->notes[0]);
	else
		text = xstrdup(frame->blind_spots ? frame->blind_spots + 1 : "");
	canvas_line(canvas, STYLE_PLAIN);
	canvas_left(canvas, *view->problem || view->messages ? STYLE_WARNING : STYLE_FAINT,
		    canvas->width - (int)strlen(more), text);
	canvas->column--;
	canvas_text(canvas, STYLE_NOTICE, more);
}

/* The first page, in exactly @height lines. Returns how many entries have room. */
static int layout_overview(struct canvas *canvas, const struct view *view, int height)
{
	const struct frame *frame = view->frame;
	int entries = MAX((int)frame->nr_entries, 1), findings = (int)frame->findings.count;
	int room = height - FIXED_LINES, end = canvas->count + height;
	int for_findings, for_entries, top;
	bool has_gaps;

	add_summary(canvas, frame);
	has_gaps = room > (int)frame->nr_nodes + 1 + LINES_FOR_LISTS + 3;
	room -= has_gaps ? 3 : 0;
	pad_to(canvas, canvas->count + has_gaps);
	top = canvas->count;
	/* The lists have no say in this, so that the nodes keep their places as those change. */
	layout_nodes(canvas, frame, MAX(room - LINES_FOR_LISTS, room * 3 / 5));
	room -= canvas->count - top;
	pad_to(canvas, canvas->count + has_gaps);

	for_findings = MIN(findings * LONGEST_FINDING, MAX(room - entries, room / 2));
	for_entries = room - for_findings;
	add_entries(canvas, view, for_entries);
	pad_to(canvas, canvas->count + has_gaps);
	add_findings(canvas, view, for_findings);
	pad_to(canvas, end - 1);
	add_note(canvas, view);
	return for_entries;
}

static const char *state_of(const struct view *view)
{
	if (view->is_waiting)
		return "READING";
	if (view->frame->is_summary)
		return "SUMMARY";
	if (view->is_at_end)
		return view->is_recording ? "END" : "ENDED";
	if (view->is_paused)
		return "PAUSED";
	return view->is_recording ? "PLAYING" : "LIVE";
}

static void add_title(struct canvas *canvas, const struct view *view)
{
	const struct frame *frame = view->frame;
	const char *state = state_of(view);
	const char *clock =
		frame->origin_unix_ns < 0 ?
			PHRASE("%.1f s from the start", (double)frame->time_ns / NS_PER_S) :
			CLOCK(frame->origin_unix_ns + frame->time_ns);
	bool is_moving = !view->is_paused && !view->is_at_end;

	canvas_line(canvas, STYLE_PLAIN);
	canvas_text(canvas, STYLE_STRONG,
		    view->is_recording ? "numatrace replay  " : "numatrace top  ");
	canvas_left(canvas, STYLE_PLAIN,
		    canvas->width - canvas->column - (int)(strlen(state) + text_width(clock)) - 3,
		    frame->title);
	canvas_text(canvas, is_moving ? STYLE_GOOD : STYLE_NOTICE, state);
	canvas_text(canvas, STYLE_STRONG, PHRASE("  %s", clock));
}

/* The keys that do not fit are left off. The first says where all of them are listed. */
static void add_keys(struct canvas *canvas, const struct view *view, const char *place)
{
	bool is_overview = view->page == PAGE_OVERVIEW;
	const struct {
		const char *key, *meaning;
		bool applies;
	} keys[] = {
		{ "?", "help", true },
		{ "q", "quit", true },
		{ "Esc", "back", !is_overview },
		{ "p", "print and quit", view->finding },
		{ "Enter", "open", is_overview },
		{ "Space",
		  !view->is_paused   ? "pause" :
		  view->is_recording ? "play" :
				       "resume",
		  true },
		{ "Left/Right", "step", view->is_recording },
		{ "f", "next finding", view->is_recording },
		{ "s", "sort", is_overview },
		{ "Tab", "findings", is_overview },
		{ "n", "nodes", is_overview },
		{ "m", "notes", is_overview },
	};
	int room = canvas->width - (int)strlen(place);

	canvas_line(canvas, STYLE_PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i].applies ||
		    canvas->column + (int)(strlen(keys[i].key) + strlen(keys[i].meaning)) + 2 >
			    room)
			continue;
		canvas_text(canvas, STYLE_HEADING, keys[i].key);
		canvas_text(canvas, STYLE_PLAIN, PHRASE(" %s", keys[i].meaning));
		canvas->column += 2;
	}
	canvas->column = room;
	canvas_text(canvas, STYLE_NOTICE, place);
}

static void add_page(struct canvas *canvas, struct view *view, int height)
{
	struct canvas page = { canvas->width };
	int last;

	if (view->page == PAGE_ENTRY)
		layout_entry_page(&page, view);
	else if (view->page == PAGE_FINDING)
		layout_finding_page(&page, view);
	else if (view->page == PAGE_NODES)
		layout_nodes_page(&page, view->frame);
	else if (view->page == PAGE_NOTES)
		layout_notes_page(&page, view);
	else
		layout_help_page(&page, view);
	view->scroll = MAX(MIN(view->scroll, page.count - height), 0);
	last = MIN(view->scroll + height, page.count);
	for (int i = view->scroll; i < view->scroll + height; i++) {
		canvas_line(canvas, STYLE_PLAIN);
		if (i < last)
			SWAP(canvas->lines[canvas->count - 1], page.lines[i]);
	}
	add_keys(canvas, view,
		 page.count > height ?
			 PHRASE("lines %d-%d of %d", view->scroll + 1, last, page.count) :
			 "");
	canvas_free(&page);
}

struct canvas layout(struct view *view, int width, int height)
{
	struct canvas canvas = { width };

	if (width < LEAST_WIDTH || height < LEAST_HEIGHT) {
		canvas_wrap(
			&canvas, STYLE_NOTICE, 0, height,
			PHRASE("Too small: top needs %dx%d. q quits.", LEAST_WIDTH, LEAST_HEIGHT));
		return canvas;
	}
	view->page_lines = height - 2;
	add_title(&canvas, view);
	if (view->page == PAGE_OVERVIEW) {
		view->list_lines = layout_overview(&canvas, view, height - 2);
		add_keys(&canvas, view, "");
	} else {
		add_page(&canvas, view, height - 2);
	}
	return canvas;
}
