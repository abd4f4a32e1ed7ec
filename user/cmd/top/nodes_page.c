// SPDX-License-Identifier: GPL-2.0-only
/* The page of nodes: their figures, what holds their memory, and its largest owners. */
#include "cmd/top/layout.h"
#include "model/contents_words.h"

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
