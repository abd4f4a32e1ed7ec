// SPDX-License-Identifier: GPL-2.0-only
/* The page: its escaping, two of its charts, its style and its order. */
#include "render/html.h"

#include <math.h>

#include "render/report.h"
#include "util/clock.h"

static void print_escaped(FILE *out, const char *format, va_list args)
{
	char *raw = xvasprintf(format, args), *text = text_escaped(raw);

	for (const char *c = text; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
	free(text);
	free(raw);
}

#define PRINT_ESCAPED(out, format)                \
	do {                                      \
		va_list args;                     \
		va_start(args, format);           \
		print_escaped(out, format, args); \
		va_end(args);                     \
	} while (0)

void html_element(FILE *out, const char *tag, const char *format, ...)
{
	fprintf(out, "<%s>", tag);
	PRINT_ESCAPED(out, format);
	fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void svg_open(FILE *out, const char *class, const char *label, double width, double height)
{
	fprintf(out,
		"<svg class='%s' role='img' aria-label='%s' width='%.0f' viewBox='0 0 %.0f %.0f'>\n",
		class, label, width, width, height);
}

void svg_text(FILE *out, double x, double y, const char *class, const char *format, ...)
{
	fprintf(out, "<text x='%.1f' y='%.1f' class='%s'>", x, y, class);
	PRINT_ESCAPED(out, format);
	fputs("</text>\n", out);
}

void svg_box(FILE *out, double x, double y, double width, double height, const char *class,
	     const char *format, ...)
{
	fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' class='%s'><title>", x, y,
		width, height, class);
	PRINT_ESCAPED(out, format);
	fputs("</title></rect>\n", out);
}

double svg_key(FILE *out, double x, double y, const char *class, const char *name)
{
	svg_box(out, x, y - 10, 11, 11, class, "%s", name);
	svg_text(out, x + 15, y, "", "%s", name);
	return x + 28 + 6.8 * (double)strlen(name);
}

/* The heat map has the bytes allocated, by the node of the task and the node of the page. */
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

static void draw_matrix(FILE *out, const struct matrix *matrix)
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

static void chart_heat_map(const struct page *page, const struct recording *run)
{
	struct matrix matrix = matrix_of(&run->window);
	bool has_any = matrix.highest;

	for (EACH_RUN(each, page)) {
		struct matrix other = matrix_of(&each->window);

		matrix.highest = MAX(matrix.highest, other.highest);
		free(other.cells);
	}
	if (has_any)
		draw_matrix(page->out, &matrix);
	if (matrix.unplaced)
		html_element(page->out, "p class=note", "Not shown: %s whose node is not known.",
			     BYTES(matrix.unplaced));
	free(matrix.cells);
}

/* The histogram has how many stalls there were of each length, stacked by kind. */
#define BARS_LEFT 20.0
#define BARS_TOP 20.0
#define BARS_WIDTH 540.0
#define BARS_HEIGHT 150.0
#define KEYS_PER_LINE 3

struct range {
	int first, last; /* buckets */
	int64_t highest;
};

static int64_t count_of(const struct recording *run, int kind, int bucket)
{
	return SUM(&run->window.sum.totals, SERIES_HISTOGRAM, .kind = kind, .node = bucket).count;
}

static struct range range_of(const struct page *page)
{
	struct range range = { NR_BUCKETS, 0, 0 };

	for (EACH_RUN(run, page)) {
		for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
			int64_t count = count_of(run, ANY, bucket);

			if (!count)
				continue;
			range.first = MIN(range.first, MAX(bucket - 1, 0));
			range.last = MAX(range.last, MIN(bucket + 1, NR_BUCKETS - 1));
			range.highest = MAX(range.highest, count);
		}
	}
	return range;
}

static void draw_bucket(FILE *out, const struct recording *run, const struct range *range,
			int bucket)
{
	double width = BARS_WIDTH / (range->last - range->first + 1);
	double x = BARS_LEFT + (bucket - range->first) * width, y = BARS_TOP + BARS_HEIGHT;
	int64_t from = bucket ? bucket_below_ns(bucket - 1) : 0, all = count_of(run, ANY, bucket);

	for (int kind = 0; kind < NR_STALLS; kind++) {
		int64_t count = count_of(run, kind, bucket);
		double height = fmax(BARS_HEIGHT * (double)count / (double)range->highest, 1);

		if (!count)
			continue;
		y -= height;
		svg_box(out, x + 1, y, width - 2, height, reclaimer_names[kind],
			"%s, from %s: %lld", reclaimer_names[kind], DURATION(from),
			(long long)count);
	}
	if (all && (width > 44 || (double)all < pow(10, floor(width / 6.5))))
		svg_text(out, x + width / 2, y - 4, "middle small", "%lld", (long long)all);
	if ((bucket - range->first) % (int)ceil(48 / width) == 0)
		svg_text(out, x, BARS_TOP + BARS_HEIGHT + 16, "middle small", "%s", DURATION(from));
}

static void chart_histogram(const struct page *page, const struct recording *run)
{
	const struct window *window = &run->window;
	int64_t count = MEASURED(window->header, &window->sum.totals, SERIES_HISTOGRAM).count;
	struct range range = range_of(page);
	FILE *out = page->out;
	int keys = 0;

	if (count <= 0)
		return;
	svg_open(out, "histogram", "Stalls by length", BARS_WIDTH + 2 * BARS_LEFT,
		 BARS_TOP + BARS_HEIGHT + 64);
	for (int bucket = range.first; bucket <= range.last; bucket++)
		draw_bucket(out, run, &range, bucket);
	fprintf(out, "<path d='M%.0f %.0fh%.0f' class='grid'/>\n", BARS_LEFT,
		BARS_TOP + BARS_HEIGHT, BARS_WIDTH);
	for (int kind = 0; kind < NR_STALLS; kind++) {
		int line = keys / KEYS_PER_LINE, column = keys % KEYS_PER_LINE;

		if (!count_of(run, kind, ANY))
			continue;
		svg_key(out, BARS_LEFT + 140 * column, BARS_TOP + BARS_HEIGHT + 40 + 18 * line,
			reclaimer_names[kind], reclaimer_names[kind]);
		keys++;
	}
	fputs("</svg>\n", out);
}

/* The page itself, and documents as HTML. */

typedef void part_fn(const struct page *page, const struct recording *run);

/* The colours stay apart for readers who cannot tell red from green. */
static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;"
	"max-width:1200px;margin:0 auto;padding:24px}\n"
	"h1{font-size:24px;margin:0}\n"
	"h2{font-size:18px;margin:30px 0 10px;border-bottom:1px solid #d8dde4}\n"
	"h3{font-size:15px;margin:0 0 6px}\n"
	"h1,h3,p,.name{overflow-wrap:anywhere}\n"
	"p{margin:6px 0}\n"
	"pre{margin:4px 0;padding:4px 8px;background:#fff;overflow-x:auto}\n"
	".note,footer{color:#5a6575;font-size:13px}\n"
	"footer{margin-top:30px}\n"
	".answer{font-size:17px;margin-top:16px}\n"
	".caveat{background:#fff4d6;padding:8px 12px}\n"
	".columns{display:grid;gap:0 40px;align-items:start;"
	"grid-template-columns:repeat(auto-fit,minmax(min(460px,100%),1fr))}\n"
	".columns>*{min-width:0;overflow-x:auto}\n"
	".tiles{display:grid;grid-template-columns:repeat(6,1fr);gap:10px;margin-top:16px}\n"
	"@media(max-width:900px){.tiles{grid-template-columns:repeat(3,1fr)}}\n"
	".tiles div{background:#f3f5f8;padding:8px 14px;border-radius:6px}\n"
	".tiles b{display:block;font-size:22px}\n"
	".finding{border-left:4px solid #2a72b5;background:#f1f6fb;padding:6px 14px;margin:10px 0}\n"
	".finding.warning{border-color:#c8401e;background:#fdf3ef}\n"
	"table{border-collapse:collapse;width:100%;font-size:14px;margin-bottom:10px}\n"
	"th,td{text-align:right;padding:3px 0 3px 14px;border-bottom:1px solid #e9ecf0;"
	"white-space:nowrap;font-variant-numeric:tabular-nums}\n"
	"th{color:#5a6575;font-weight:600;font-size:11px}\n"
	"th:first-child,td:first-child{padding-left:0}\n"
	".name{text-align:left;white-space:pre-wrap;min-width:5em}\n"
	".bar{display:inline-block;height:10px;background:#a3adba}\n"
	".tables{columns:520px;column-gap:40px}\n"
	".tables>div{break-inside:avoid;overflow-x:auto;padding-bottom:14px}\n"
	"svg{max-width:100%;display:block;font-size:12px}\n"
	"text{fill:#4a5565}\n"
	".end{text-anchor:end}.middle{text-anchor:middle}\n"
	".strong{font-weight:600;fill:#1c2430}.small{font-size:10px}.light{fill:#fff}\n"
	".lane{fill:#f6f7f9}.tip{fill:transparent}.tip:hover{fill:#0002}\n"
	".gap{stroke:#fff;stroke-width:2}.grid{stroke:#1c243022}.event{stroke:#1c2430;stroke-dasharray:4 3}\n"
	".used{fill:#a3adba}.cache{fill:#2f8fd6}.free{fill:#e3f1df;stroke:#b9d3b2;stroke-width:.5}\n"
	".local{fill:#1f5fa0}.remote{fill:#e69500}.reclaim{fill:#c8401e}.other{fill:#8a63b8}\n"
	".node_reclaim{fill:#c8401e}.direct_reclaim{fill:#e69500}.memcg_reclaim{fill:#6b7788}\n"
	".compaction{fill:#8a63b8}.numa_scan{fill:#56a9e0}.swap_in{fill:#13866a}\n"
	".numa_migration{fill:#1f5fa0}.memcg_sleep{fill:#a3adba}\n";

static void print_cell(FILE *out, const struct table *table, size_t row, size_t column)
{
	const char *cell = table->rows[row][column];
	bool is_name = table_alignment(table, column) != 'r';

	if (column && *cell && !cell[strspn(cell, "#")] && column + 1 == table->row_lengths[row])
		fprintf(out, "<td class=name><span class=bar style='width:%zupx'></span></td>\n",
			6 * strlen(cell));
	else
		html_element(out, PHRASE("%s%s", row ? "td" : "th", is_name ? " class=name" : ""),
			     "%s", cell);
}

static void print_block(FILE *out, const struct block *block)
{
	static const char *const tags[NR_TONES] = {
		[TONE_NOTE] = "p class=note",	 [TONE_INFO] = "p class=note",
		[TONE_WARNING] = "p class=note", [TONE_HEADING] = "h3",
		[TONE_COMMAND] = "pre",
	};

	if (block->text)
		html_element(out, tags[block->tone] ?: "p", "%s", block->text);
	if (!block->table)
		return;
	fputs("<table>\n", out);
	for (size_t row = 0; row < block->table->nr_rows; row++) {
		fputs("<tr>", out);
		for (size_t column = 0; column < block->table->row_lengths[row]; column++)
			print_cell(out, block->table, row, column);
	}
	fputs("</table>\n", out);
}

/* Print each paragraph as a box, and free the document. */
static void print_document(FILE *out, struct document *doc, const char *class)
{
	static const char *const boxes[NR_TONES] = {
		[TONE_INFO] = "finding", [TONE_WARNING] = "finding warning"
	};
	bool is_open = false;

	array_for_each(block, doc->blocks, doc->count) {
		if (block->table && block->table->nr_rows < 2)
			continue;
		if (!is_open)
			fprintf(out, "<div class='%s'>", class);
		if (!is_open || block->starts_paragraph)
			fprintf(out, "%s<div class='%s'>\n", is_open ? "</div>" : "",
				boxes[block->tone] ?: "");
		is_open = true;
		print_block(out, block);
	}
	fputs(is_open ? "</div></div>\n" : "", out);
	doc_free(doc);
}

static void print_identity(const struct page *page, const struct recording *run)
{
	const struct window *window = &run->window;
	int64_t origin = window->header->started_unix_ns;
	char *caveat AUTO_FREE = recording_caveat(run);
	char *clock_note AUTO_FREE = header_clock_note(window->header);
	const char *date = origin < 0 ? "at an unknown time" : CLOCK(origin + run->start_ns);

	html_element(page->out, page->count > 1 ? "p" : "h1", "%s for %s", window->header->title,
		     DURATION(window->sum.duration_ns));
	html_element(page->out, "p class=note", "%zu node%s, Linux %s, recorded %s",
		     window->header->host.nr_nodes, PLURAL(window->header->host.nr_nodes),
		     window->header->host.kernel ?: "unknown", date);
	if (clock_note)
		html_element(page->out, "p class=note", "%s", clock_note);
	if (caveat)
		html_element(page->out, "p class=caveat", "%s", caveat);
}

static void print_tile(FILE *out, const char *figure, const char *name)
{
	fputs("<div>", out);
	html_element(out, "b", "%s", figure);
	fprintf(out, "%s</div>\n", name);
}

static void print_tiles(FILE *out, const struct window *window)
{
	struct amounts all = amounts_of_interval(window->header, &window->sum);

	if (window->header->no_bpf) {
		fputs("<p class=note>On the whole machine:</p>\n<div class=tiles>\n", out);
		print_tile(out, FIGURE(all.stalls), "stalls counted");
		print_tile(out, BYTES(all.swapped_bytes), "swapped out");
	} else {
		fputs("<div class=tiles>\n", out);
		print_tile(out, BYTES(all.allocated_bytes), "allocated");
		print_tile(out, PERCENT(all.local_bytes, all.allocated_bytes), "local");
	}
	print_tile(out, DURATION(all.stalled_ns),
		   window->header->no_bpf ? "memory pressure" : "stalled");
	print_tile(out, BYTES(all.reclaimed_bytes), "reclaimed");
	print_tile(out, BYTES(all.read_again_bytes), "read again");
	print_tile(out, BYTES(all.moved_bytes), "moved");
	fputs("</div>\n", out);
}

static void print_verdict(const struct page *page, const struct recording *run)
{
	struct document doc = { .is_verbose = true };

	report_verdict(&doc, &run->window, &run->findings);
	print_document(page->out, &doc, "verdict");
}

static void print_tables(const struct page *page, const struct recording *run)
{
	struct document doc = { .is_verbose = true };

	report_tables(&doc, &run->window, &run->findings);
	report_longest_stalls(&doc, run);
	print_document(page->out, &doc, "tables");
}

static void print_conditions(const struct page *page, const struct recording *run)
{
	struct document doc = { .is_verbose = true };
	char *settings AUTO_FREE = xstrdup("At the start:");

	for (int i = 0; i < NR_SETTINGS; i++)
		if (*run->header.host.settings.values[i])
			text_append(&settings, " %s=%s", setting_sources[i].name,
				    run->header.host.settings.values[i]);
	doc_paragraph(&doc, TONE_NOTE, "%s", settings);
	report_changes(&doc, &run->window);
	report_gaps(&doc, &run->window);
	print_document(page->out, &doc, "conditions");
}

static void print_comparison(const struct page *page)
{
	struct document doc = { .is_verbose = true };
	struct comparison comparison;
	char *headline AUTO_FREE = NULL;

	compare(&comparison, &page->runs[0], &page->runs[1]);
	headline = comparison_headline(&comparison);
	html_element(page->out, "p class=answer", "%s", headline);
	comparison_tables(&doc, &comparison);
	print_document(page->out, &doc, "tables");
	comparison_free(&comparison);
}

/* It has a column for each run, and is left out if no run has anything for it. */
static void print_section(const struct page *page, const char *title, part_fn *part)
{
	char *parts[2] = {};
	bool has_any = false;

	for (int i = 0; i < page->count; i++) {
		struct text_buffer buffer;

		part(&(struct page){ text_buffer_open(&buffer), page->runs, page->count },
		     &page->runs[i]);
		parts[i] = text_buffer_close(&buffer);
		has_any |= *parts[i] != '\0';
	}
	if (has_any)
		fprintf(page->out, "<section>%s\n<div class=columns>\n",
			title ? PHRASE("<h2>%s</h2>", title) : "");
	for (int i = 0; has_any && i < page->count; i++) {
		fputs("<div>\n", page->out);
		if (page->count > 1)
			html_element(page->out, "h3", "%s: %s", RUN_LETTER(i), page->runs[i].name);
		fprintf(page->out, "%s</div>\n",
			*parts[i] ? parts[i] : "<p>None was recorded.</p>");
	}
	fputs(has_any ? "</div></section>\n" : "", page->out);
	free(parts[0]);
	free(parts[1]);
}

static void print_head(const struct page *page)
{
	/* The policy is a second guard: were some text to escape, it could still do nothing. */
	fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	      "<meta http-equiv=Content-Security-Policy "
	      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	      "<meta name=viewport content='width=device-width,initial-scale=1'>\n",
	      page->out);
	html_element(page->out, "title", "numatrace: %s", page->runs->header.title);
	fprintf(page->out, "<style>\n%s</style>\n<body>\n", style);
}

void html_print(const struct recording *runs, int count, FILE *out)
{
	const struct page *page = &(struct page){ out, runs, count };

	print_head(page);
	if (count > 1)
		fputs("<h1>Two runs compared</h1><br>\n", out);
	print_section(page, NULL, print_identity);
	if (count > 1)
		print_comparison(page);
	else
		print_tiles(out, &runs->window);
	print_section(page, "Findings", print_verdict);
	print_section(page, "Timeline", chart_timeline);
	/* One run leaves room for two charts side by side. */
	fputs(count > 1 ? "<div>\n" : "<div class=columns>\n", out);
	print_section(page, "Where allocations landed", chart_heat_map);
	print_section(page, "Stalls by length", chart_histogram);
	fputs("</div>\n", out);
	print_section(page, "Figures", print_tables);
	print_section(page, "Conditions", print_conditions);
	fputs("<footer>Made by numatrace " NUMATRACE_VERSION "</footer>\n</body>\n</html>\n", out);
}
