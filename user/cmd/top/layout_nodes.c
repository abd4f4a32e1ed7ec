// SPDX-License-Identifier: GPL-2.0-only
/* The table of nodes: one line for each if there is room, and otherwise several side by side. */
#include <math.h>
#include <sys/param.h>

#include "cmd/top/layout.h"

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
	return frame_node_is_short(node) ? STYLE_NOTICE : STYLE_PLAIN;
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
