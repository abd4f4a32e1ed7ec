// SPDX-License-Identifier: GPL-2.0-only
/* Bytes allocated, by the node of the task and the node of the page. */
#include <math.h>
#include <stdlib.h>

#include "render/html_page.h"
#include "util/units.h"

#define LEFT 64.0
#define TOP 40.0
#define RIGHT 56.0
#define GRID 460.0
#define NARROWEST_LABEL 14.0

struct matrix {
	const struct host *host;
	struct figures *cells; /* by position in host->nodes: a row for each node of the task */
	int64_t highest, unplaced;
};

static struct matrix matrix_of(const struct window *window)
{
	const struct host *host = &window->header->host;
	struct matrix matrix = { host,
				 xcalloc(host->nr_nodes * host->nr_nodes, sizeof(struct figures)) };
	struct figures unplaced = {};

	scope_for_each(tally, &window->sum.totals, PATTERN(SERIES_ALLOCATIONS)) {
		const struct node *from = host_node(host, tally->key.cpu_node);
		const struct node *to = host_node(host, tally->key.node);
		struct figures *cell = &unplaced;

		if (tally->key.kind == KIND_MIGRATION)
			continue;
		if (from && to)
			cell = &matrix.cells[(from - host->nodes) * host->nr_nodes +
					     (to - host->nodes)];
		figures_add(cell, tally->figures);
		if (cell != &unplaced && cell->bytes > matrix.highest)
			matrix.highest = cell->bytes;
	}
	matrix.unplaced = unplaced.bytes;
	return matrix;
}

static void draw_row(FILE *out, const struct matrix *matrix, size_t from, double width,
		     double height)
{
	const struct host *host = matrix->host;
	const struct figures *cells = &matrix->cells[from * host->nr_nodes];
	double y = TOP + (double)from * height, gap = fmin(2, width / 12);
	struct figures all = {};

	svg_box(out, LEFT, y, width * (double)host->nr_nodes - gap, height - gap, "lane", "none");
	for (size_t to = 0; to < host->nr_nodes; to++) {
		double x = LEFT + (double)to * width, shade;

		if (cells[to].bytes <= 0)
			continue;
		figures_add(&all, cells[to]);
		/* The root keeps small amounts visible beside large ones. */
		shade = 0.08 + 0.92 * sqrt((double)cells[to].bytes / (double)matrix->highest);
		fprintf(out, "<g fill-opacity='%.2f'>", shade);
		svg_box(out, x, y, width - gap, height - gap, from == to ? "local" : "remote",
			"from node %d on node %d: %s", host->nodes[from].id, host->nodes[to].id,
			BYTES(cells[to].bytes));
		fputs("</g>\n", out);
		if (width >= 56)
			svg_text(out, x + width / 2, y + height / 2 + 3,
				 from == to && shade > 0.6 ? "middle strong light" :
							     "middle strong",
				 "%s", BYTES(cells[to].bytes));
	}
	if (height >= NARROWEST_LABEL)
		svg_text(out, LEFT + width * (double)host->nr_nodes + RIGHT - 8, y + height / 2 + 3,
			 "end", "%s", PERCENT(cells[from].bytes, all.bytes));
}

static void draw(FILE *out, const struct matrix *matrix)
{
	const struct host *host = matrix->host;
	double nodes = (double)host->nr_nodes;
	double width = fmin(GRID / nodes, 150), height = fmin(width * 0.8, 76);
	double bottom = TOP + nodes * height, x;
	size_t label_every = (size_t)ceil(NARROWEST_LABEL / height);

	svg_open(out, "heat-map", "Bytes allocated from each node on each node",
		 LEFT + GRID + RIGHT, bottom + 28);
	svg_text(out, LEFT + width * nodes / 2, 14, "middle strong", "page on node");
	svg_text(out, LEFT - 8, 14, "end strong", "task on");
	svg_text(out, LEFT - 8, TOP - 8, "end strong", "node");
	if (label_every == 1)
		svg_text(out, LEFT + width * nodes + RIGHT - 8, TOP - 8, "end strong", "local");
	for (size_t i = 0; i < host->nr_nodes; i++) {
		draw_row(out, matrix, i, width, height);
		if (i % label_every)
			continue;
		svg_text(out, LEFT + ((double)i + 0.5) * width, TOP - 8, "middle", "%d",
			 host->nodes[i].id);
		svg_text(out, LEFT - 8, TOP + ((double)i + 0.5) * height + 3, "end", "%d",
			 host->nodes[i].id);
	}
	for (size_t i = 1; label_every == 1 && i < host->nr_nodes; i++)
		fprintf(out, "<path d='M%.1f %.0fV%.1f' class='gap'/>\n",
			LEFT + (double)i * width - 1, TOP, bottom);
	x = svg_key(out, LEFT, bottom + 20, "local", "local");
	x = svg_key(out, x, bottom + 20, "remote", "remote");
	svg_text(out, x, bottom + 20, "", "full colour is %s", BYTES(matrix->highest));
	fputs("</svg>\n", out);
}

void html_heat_map(const struct page *page, const struct recording *run)
{
	struct matrix matrix = matrix_of(&run->window);
	bool has_any = matrix.highest;

	for (EACH_RUN(each, page)) {
		struct matrix other = matrix_of(&each->window);

		matrix.highest = other.highest > matrix.highest ? other.highest : matrix.highest;
		free(other.cells);
	}
	if (run->header.lacks[FEATURE_ALLOCATIONS])
		html_element(page->out, "p", "Allocations were not measured.");
	else if (has_any)
		draw(page->out, &matrix);
	else if (!matrix.unplaced)
		html_element(page->out, "p", "No allocation was recorded.");
	if (matrix.unplaced)
		html_element(page->out, "p class=note", "Not shown: %s whose node is not known.",
			     BYTES(matrix.unplaced));
	free(matrix.cells);
}
