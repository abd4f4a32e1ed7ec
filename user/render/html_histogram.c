// SPDX-License-Identifier: GPL-2.0-only
/* How many stalls there were of each length, stacked by kind. */
#include <math.h>
#include <sys/param.h>

#include "render/html_page.h"
#include "util/units.h"

#define LEFT 20.0
#define TOP 20.0
#define WIDTH 540.0
#define HEIGHT 150.0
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
	double width = WIDTH / (range->last - range->first + 1);
	double x = LEFT + (bucket - range->first) * width, y = TOP + HEIGHT;
	int64_t from = bucket ? bucket_below_ns(bucket - 1) : 0, all = count_of(run, ANY, bucket);

	for (int kind = 0; kind < NR_STALLS; kind++) {
		int64_t count = count_of(run, kind, bucket);
		double height = fmax(HEIGHT * (double)count / (double)range->highest, 1);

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
		svg_text(out, x, TOP + HEIGHT + 16, "middle small", "%s", DURATION(from));
}

void html_histogram(const struct page *page, const struct recording *run)
{
	const struct window *window = &run->window;
	int64_t count = MEASURED(window->header, &window->sum.totals, SERIES_HISTOGRAM).count;
	struct range range = range_of(page);
	FILE *out = page->out;
	int keys = 0;

	if (count <= 0) {
		html_element(out, "p",
			     count ? "Stalls were not measured." : "No stall was recorded.");
		return;
	}
	svg_open(out, "histogram", "Stalls by length", WIDTH + 2 * LEFT, TOP + HEIGHT + 64);
	for (int bucket = range.first; bucket <= range.last; bucket++)
		draw_bucket(out, run, &range, bucket);
	fprintf(out, "<path d='M%.0f %.0fh%.0f' class='grid'/>\n", LEFT, TOP + HEIGHT, WIDTH);
	for (int kind = 0; kind < NR_STALLS; kind++) {
		int line = keys / KEYS_PER_LINE, column = keys % KEYS_PER_LINE;

		if (!count_of(run, kind, ANY))
			continue;
		svg_key(out, LEFT + 140 * column, TOP + HEIGHT + 40 + 18 * line,
			reclaimer_names[kind], reclaimer_names[kind]);
		keys++;
	}
	fputs("</svg>\n", out);
}
