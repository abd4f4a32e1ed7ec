// SPDX-License-Identifier: GPL-2.0-only
/* A lane of memory for each node, then allocations, stalls and episodes, on one axis of time. */
#include <math.h>

#include "render/html.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

#define LEFT 78.0
#define RIGHT 96.0
#define HEADING 30.0
#define FLOW_HEIGHT 64.0
#define MAX_TICKS 8
#define MAX_LANES 8
#define LANES_HEADING 26.0
#define LANE_HEIGHT 32.0
#define BAR_HEIGHT 10.0
#define LABEL_COLUMNS 64

/* Each is painted over the one before. The cache is lowest, so that its fall looks like one. */
enum layer { LAYER_FREE, LAYER_USED, LAYER_CACHE };

struct chart {
	FILE *out;
	const struct page *page;
	const struct recording *run;
	double width; /* of the lanes */
	double end_ns; /* from the start of the run's window */
	double y; /* where the next part goes */
};

struct flow_lane {
	const char *title;
	enum flow first; /* stacked under the one after it */
	const char *names[2], *classes[2];
	const char *(*format)(char *out, int64_t value);
};

/* clang-format off */
static const struct flow_lane allocation_lane = { "Allocations", FLOW_LOCAL_BYTES,
	{ "local", "remote" }, { "local", "remote" }, format_bytes };
static const struct flow_lane counter_lane = { "Allocations, whole machine", FLOW_LOCAL_COUNT,
	{ "local", "remote" }, { "local", "remote" }, format_figure };
static const struct flow_lane stall_lane = { "Time stalled", FLOW_RECLAIM_NS,
	{ "in reclaim", "other" }, { "reclaim", "other" }, format_duration };
static const struct flow_lane freed_lane = { "Reclaimed, whole machine", FLOW_NODE_RECLAIM_BYTES,
	{ "by mode", "other" }, { "reclaim", "other" }, format_bytes };
/* clang-format on */

#define AMOUNT(lane, value) \
	(lane)->format((char[UNIT_TEXT_SIZE]){ 0 }, (int64_t)fmin(ceil(value), 0x1p62))

static double x_of(const struct chart *chart, int64_t time_ns)
{
	double share = (double)(time_ns - chart->run->start_ns) / chart->end_ns;

	return LEFT + chart->width * fmax(fmin(share, 1), 0);
}

static void draw_rule(const struct chart *chart, double x, double top, const char *class)
{
	fprintf(chart->out, "<path d='M%.1f %.1fV%.1f' class='%s'/>\n", x, top, chart->y, class);
}

/* Point 0 is the header's; each span ends in one more. */
static struct node_level level_at(const struct recording *run, const struct node *node,
				  size_t point)
{
	if (!point)
		return (struct node_level){ node->free_bytes, node->cache_bytes };
	return run->timeline.spans[point - 1].levels[node - run->header.host.nodes];
}

static int64_t time_at(const struct recording *run, size_t point)
{
	return point ? run->timeline.spans[point - 1].end_ns : run->start_ns;
}

/* Fill from the lane's floor up to a level. Where that is unknown there is a gap. */
static void draw_area(const struct chart *chart, const struct node *node, double height,
		      enum layer layer)
{
	static const char *const classes[] = { "free", "used", "cache" };
	const struct recording *run = chart->run;
	double floor_y = chart->y + height;
	bool open = false;

	fprintf(chart->out, "<path class='%s' d='", classes[layer]);
	for (size_t point = 0; point <= run->timeline.count; point++) {
		struct node_level level = level_at(run, node, point);
		bool known = level.free_bytes >= 0 && level.cache_bytes >= 0;
		int64_t above = layer == LAYER_CACHE ?
					MAX(node->total_bytes - level.cache_bytes, 0) :
				layer == LAYER_USED ? level.free_bytes :
						      0;
		double x = x_of(chart, time_at(run, point));

		if (known && !open)
			fprintf(chart->out, "M%.1f %.1f", x, floor_y);
		if (known)
			fprintf(chart->out, "L%.1f %.1f", x,
				chart->y + height * fmin((double)above / (double)node->total_bytes,
							 1));
		else if (open)
			fprintf(chart->out, "V%.1fZ", floor_y);
		open = known;
	}
	if (open)
		fprintf(chart->out, "V%.1fZ", floor_y);
	fputs("'/>\n", chart->out);
}

static void draw_node(struct chart *chart, const struct node *node, double height)
{
	struct node_level first = level_at(chart->run, node, 0);
	struct node_level last = level_at(chart->run, node, chart->run->timeline.count);
	double middle = chart->y + height / 2, right = LEFT + chart->width + 6;
	FILE *out = chart->out;

	fprintf(out, "<g data-node='%d'>\n", node->id);
	svg_text(out, LEFT - 8, middle - 2, "end strong", "node %d", node->id);
	svg_text(out, LEFT - 8, middle + 10, "end small", "%s",
		 node->total_bytes ? BYTES(node->total_bytes) : "no memory");
	svg_box(out, LEFT, chart->y, chart->width, height, "lane", "node %d", node->id);
	if (node->total_bytes > 0) {
		for (int layer = LAYER_FREE; layer <= LAYER_CACHE; layer++)
			draw_area(chart, node, height, layer);
		svg_text(out, right, middle - 2, "small", "%s free", BYTES(last.free_bytes));
		svg_text(out, right, middle + 10, "small", "%s cache", BYTES(last.cache_bytes));
		svg_box(out, LEFT, chart->y, chart->width, height, "tip",
			"node %d: cache from %s to %s, free from %s to %s", node->id,
			BYTES(first.cache_bytes), BYTES(last.cache_bytes), BYTES(first.free_bytes),
			BYTES(last.free_bytes));
	}
	fputs("</g>\n", out);
}

static double rate_of(const struct span *span, enum flow flow)
{
	int64_t ns = span->end_ns - span->start_ns;

	return ns > 0 ? span->flows[flow] * NS_PER_S / (double)ns : 0;
}

static double highest_rate(const struct page *page, enum flow first)
{
	double highest = 0;

	for (EACH_RUN(run, page)) {
		for (size_t i = 0; i < run->timeline.count; i++) {
			struct span span = run->timeline.spans[i];

			/* The last span can be a sliver, whose rate would dwarf all the others. */
			if (i && i + 1 == run->timeline.count)
				span.start_ns =
					MIN(span.start_ns,
					    span.end_ns - (time_at(run, i) -
							   run->timeline.spans[i - 1].start_ns) /
								  2);
			highest = fmax(highest, rate_of(&span, first) + rate_of(&span, first + 1));
		}
	}
	return highest;
}

static void draw_bars(const struct chart *chart, const struct flow_lane *lane,
		      const struct span *span, double highest)
{
	double x = x_of(chart, span->start_ns), y = chart->y + FLOW_HEIGHT;
	double width = x_of(chart, span->end_ns) - x;

	for (int part = 0; part < 2; part++) {
		double rate = rate_of(span, lane->first + part), height;

		if (rate <= 0)
			continue;
		height = fmin(FLOW_HEIGHT * rate / highest, y - chart->y);
		y -= height;
		svg_box(chart->out, x, y, width > 5 ? width - 1 : width + 0.2, height,
			lane->classes[part], "%s to %s, %s: %s",
			DURATION(span->start_ns - chart->run->start_ns),
			DURATION(span->end_ns - chart->run->start_ns), lane->names[part],
			AMOUNT(lane, span->flows[lane->first + part]));
	}
}

static void draw_flows(struct chart *chart, const struct flow_lane *lane, bool measured)
{
	const struct timeline *timeline = &chart->run->timeline;
	double highest = highest_rate(chart->page, lane->first), sum = 0;
	double x = LEFT + chart->width - 160;
	FILE *out = chart->out;

	chart->y += HEADING;
	svg_text(out, LEFT, chart->y - 8, "strong", "%s", lane->title);
	for (int part = 0; part < 2; part++)
		x = svg_key(out, x, chart->y - 8, lane->classes[part], lane->names[part]);
	fprintf(out, "<g data-flow='%s'>\n", lane->classes[0]);
	svg_box(out, LEFT, chart->y, chart->width, FLOW_HEIGHT, "lane", "%s", lane->title);
	for (size_t i = 0; measured && i < timeline->count; i++) {
		draw_bars(chart, lane, &timeline->spans[i], highest);
		sum += timeline->spans[i].flows[lane->first] +
		       timeline->spans[i].flows[lane->first + 1];
	}
	if (sum > 0) {
		svg_text(out, LEFT - 8, chart->y + 9, "end small", "%s/s", AMOUNT(lane, highest));
		svg_text(out, LEFT - 8, chart->y + FLOW_HEIGHT, "end small", "0");
		svg_text(out, LEFT + chart->width + 6, chart->y + FLOW_HEIGHT / 2 + 4, "small",
			 "%s in all", AMOUNT(lane, sum));
	} else {
		svg_text(out, LEFT + chart->width / 2, chart->y + FLOW_HEIGHT / 2 + 4, "middle",
			 measured ? "none" : "not measured");
	}
	fputs("</g>\n", out);
	chart->y += FLOW_HEIGHT;
}

static void draw_axis(const struct chart *chart)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "h", 3600e9 }, { "min", 60e9 }, { "s", 1e9 }, { "ms", 1e6 } };
	int64_t origin = chart->run->header.started_unix_ns;
	size_t unit = 0;
	double end, step;

	while (unit + 1 < ARRAY_SIZE(units) && chart->end_ns < 3 * units[unit].ns)
		unit++;
	end = chart->end_ns / units[unit].ns;
	step = pow(10, floor(log10(end / MAX_TICKS)));
	step *= end / step <= 2 * MAX_TICKS ? 2 : end / step <= 5 * MAX_TICKS ? 5 : 10;
	for (int tick = 0; tick * step <= end; tick++) {
		double x = LEFT + chart->width * tick * step / end;

		fprintf(chart->out, "<path d='M%.1f %.1fv5' stroke='#4a5565'/>\n", x, chart->y);
		svg_text(chart->out, x, chart->y + 18, "middle", "%g %s", tick * step,
			 units[unit].name);
		if (origin >= 0 && step * units[unit].ns >= NS_PER_S)
			svg_text(chart->out, x, chart->y + 31, "middle small", "%s",
				 TIME_OF_DAY(origin + chart->run->start_ns +
					     (int64_t)(tick * step * units[unit].ns)));
	}
}

static void draw_events(const struct chart *chart, double top)
{
	const struct window *window = &chart->run->window;

	for (size_t i = 0; i < window->sum.nr_changes; i++)
		draw_rule(chart, x_of(chart, window->sum.changes[i].time_ns), top, "event");
	for (size_t i = 0; i < window->sum.nr_oom_kills; i++)
		draw_rule(chart, x_of(chart, window->sum.oom_kills[i].time_ns), top, "event");
}

/* The picture gets passed around alone, so it says what it is of. */
static void draw_caption(const struct chart *chart)
{
	const struct window *window = &chart->run->window;
	const char *mode = window->header->host.settings.values[SETTING_ZONE_RECLAIM_MODE];
	const char *balancing = window->header->host.settings.values[SETTING_NUMA_BALANCING];
	int64_t origin = window->header->started_unix_ns;
	const char *started = origin < 0 ? "the start" : CLOCK(origin + chart->run->start_ns);

	svg_text(chart->out, 4, chart->y + 50, "small",
		 "Linux %s; at %s zone_reclaim_mode=%s, numa_balancing=%s",
		 window->header->host.kernel ?: "unknown", started, *mode ? mode : "absent",
		 *balancing ? balancing : "absent");
}

static size_t count_timed(const struct findings *findings)
{
	size_t count = 0;

	for (size_t i = 0; i < findings->count; i++)
		count += findings->items[i].nr_episodes > 0;
	return count;
}

/* "backup (257), mariadbd (339)": the causes, and then the other processes. */
static char *name_processes(const struct recording *run, const struct finding *finding)
{
	const struct pids *lists[] = { &finding->caused_by, &finding->pids };
	struct pids named = {};
	char *names = NULL;

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
		for (size_t i = 0; i < lists[list]->count && i < 2; i++) {
			int pid = lists[list]->items[i];
			const char *name = NULL;

			if (pids_have(&named, pid))
				continue;
			pids_add(&named, pid);
			rows_for_each(row, &run->window.sum.tables[TABLE_PROCESSES])
				name = name ?: row->pid == pid ? row->name : NULL;
			rows_for_each(row, &run->window.sum.tables[TABLE_DISPLACED])
				name = name ?: row->cause_pid == pid ? row->cause_name : NULL;
			text_join(&names, ", ", "%s (%d)", name ?: "process", pid);
		}
	}
	free(named.items);
	return names;
}

/* The lanes that mark when each finding held, and for which processes. */
static void draw_episodes(struct chart *chart, size_t lanes)
{
	const struct recording *run = chart->run;
	const struct findings *findings = &run->findings;
	double x, y = chart->y + LANES_HEADING;

	if (!lanes)
		return;
	x = svg_key(chart->out, LEFT + chart->width - 160, y - 4, "reclaim", "warning");
	svg_key(chart->out, x, y - 4, "local", "info");
	svg_text(chart->out, LEFT, y - 4, "strong", "Episodes");
	for (const struct finding *finding = findings->items; lanes; finding++) {
		char *names AUTO_FREE = name_processes(run, finding);
		char *label AUTO_FREE =
			xasprintf("%s%s%s", finding->id, names ? ": " : "", names ?: "");

		if (!finding->nr_episodes)
			continue;
		label[text_fit(label, LABEL_COLUMNS)] = '\0';
		fputs("<g class='episodes'>\n", chart->out);
		svg_text(chart->out, LEFT, y + 12, "", "%s", label);
		svg_box(chart->out, LEFT, y + 16, chart->width, BAR_HEIGHT, "lane", "%s",
			finding->id);
		array_for_each(episode, finding->episodes, finding->nr_episodes) {
			x = x_of(chart, episode->start_ns);
			svg_box(chart->out, x, y + 16, fmax(x_of(chart, episode->end_ns) - x, 2),
				BAR_HEIGHT,
				finding->severity == SEVERITY_WARNING ? "episode reclaim" :
									"episode local",
				"%s: %s",
				CLOCK_SPAN(findings->origin_unix_ns, episode->start_ns,
					   episode->end_ns),
				episode->text ?: finding->text);
		}
		fputs("</g>\n", chart->out);
		y += LANE_HEIGHT;
		lanes--;
	}
	chart->y = y;
}

static bool has_counters(const struct window *window)
{
	for (size_t i = 0; i < window->sum.nr_nodes; i++)
		if (window->sum.nodes[i].local < 0 || window->sum.nodes[i].other < 0)
			return false;
	return window->sum.nr_nodes;
}

void chart_timeline(const struct page *page, const struct recording *run)
{
	const struct window *window = &run->window;
	double nodes = (double)window->header->host.nr_nodes, width = page->count > 1 ? 580 : 1200;
	double height = fmax(fmin(260 / fmax(nodes, 1), 110), 30), gap = height > 40 ? 8 : 4, x;
	struct chart chart = { page->out, page, run, width - LEFT - RIGHT, 1, HEADING };
	size_t timed = count_timed(&run->findings), lanes = MIN(timed, MAX_LANES);

	if (!run->timeline.count)
		return;
	for (EACH_RUN(each, page))
		chart.end_ns = fmax(chart.end_ns,
				    (double)(time_at(each, each->timeline.count) - each->start_ns));
	svg_open(page->out, "timeline", "Memory, allocations and stalls over time", width,
		 HEADING + nodes * (height + gap) + 2 * (HEADING + FLOW_HEIGHT) +
			 (lanes ? LANES_HEADING + (double)lanes * LANE_HEIGHT : 0) + 56);
	svg_text(page->out, LEFT, HEADING - 8, "strong", "Memory of each node");
	x = svg_key(page->out, LEFT + chart.width - 244, HEADING - 8, "free", "free");
	x = svg_key(page->out, x, HEADING - 8, "used", "other use");
	svg_key(page->out, x, HEADING - 8, "cache", "page cache");
	host_for_each_node(node, &window->header->host) {
		draw_node(&chart, node, height);
		chart.y += height + gap;
	}
	if (window->header->lacks[FEATURE_ALLOCATIONS])
		draw_flows(&chart, &counter_lane, has_counters(window));
	else
		draw_flows(&chart, &allocation_lane, true);
	if (window->header->no_bpf)
		draw_flows(&chart, &freed_lane,
			   is_measured(window->header, PATTERN(SERIES_MACHINE_PRESSURE)));
	else
		draw_flows(&chart, &stall_lane,
			   MEASURED(window->header, &window->sum.totals, SERIES_STALLS).count >= 0);
	draw_episodes(&chart, lanes);
	draw_events(&chart, HEADING);
	draw_axis(&chart);
	draw_caption(&chart);
	fputs("</svg>\n", page->out);
	if (timed > MAX_LANES)
		html_element(page->out, "p class=note",
			     "Only the worst %d of %zu findings have a lane.", MAX_LANES, timed);
	if (window->sum.nr_changes || window->sum.nr_oom_kills)
		html_element(page->out, "p class=note",
			     "Dashed lines mark the changed settings and OOM kills.");
}
