// SPDX-License-Identifier: GPL-2.0-only
/* The table of nodes, and their page with what holds their memory. */
#include <math.h>
#include <sys/param.h>

#include "cmd/top/layout.h"
#include "model/words.h"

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
	for (size_t i = 0; i < frame->nr_nodes; i++) {
		const struct frame_node *node = &frame->nodes[i];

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

/* A slow node's number has a star. */
static void layout_node_id(struct canvas *canvas, const struct frame_node *node)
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

/* With the node's number, these fit the narrowest screen. */
static const struct {
	const char *heading;
	int width;
} columns[HOLDS_FREE] = {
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
			     columns[holding].width, SHORT_BYTES(bytes));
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
		canvas_right(canvas, STYLE_PLAIN, columns[holding].width, columns[holding].heading);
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
