/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the page share. */
#pragma once

#include "model/recording.h"

struct page {
	FILE *out;
	const struct recording *runs; /* the charts of two runs have the same scales */
	int count;
};

#define EACH_RUN(run, page)                         \
	const struct recording *run = (page)->runs; \
	(run) < (page)->runs + (page)->count;       \
	(run)++

/* Print formatted text, escaped. Whatever comes from a recording goes through these two. */
void html_text(FILE *out, const char *format, ...) PRINTF_LIKE(2);
/* The same inside an element. @tag may have attributes: "td class=name". */
void html_element(FILE *out, const char *tag, const char *format, ...) PRINTF_LIKE(3);

void svg_open(FILE *out, const char *class, const char *label, double width, double height);
/* @class is that of html_style.c; "end" and "middle" anchor the text. */
void svg_text(FILE *out, double x, double y, const char *class, const char *format, ...)
	PRINTF_LIKE(5);
/* The formatted text is its tooltip. */
void svg_box(FILE *out, double x, double y, double width, double height, const char *class,
	     const char *format, ...) PRINTF_LIKE(7);
/* One entry of a legend. Returns where the next one starts. */
double svg_key(FILE *out, double x, double y, const char *class, const char *name);

extern const char html_style[];

/* The stretch of time that a chart's lanes span, and where they are drawn. */
struct time_axis {
	FILE *out;
	double left, width;
	int64_t start_ns;
	double length_ns;
};

double axis_x(const struct time_axis *axis, int64_t time_ns);
void html_episodes_note(FILE *out, const struct recording *run);
double html_episodes_height(const struct recording *run);
void html_episodes(const struct time_axis *axis, const struct recording *run, double y);

void html_timeline(const struct page *page, const struct recording *run);
void html_heat_map(const struct page *page, const struct recording *run);
void html_histogram(const struct page *page, const struct recording *run);
void html_processes(const struct page *page, const struct recording *run);
void html_counters(const struct page *page, const struct recording *run);
void html_counted_tasks(FILE *out, const struct window *window, enum grouping by);
void html_refaults(const struct page *page, const struct recording *run);
void html_files(const struct page *page, const struct recording *run);
void html_events(const struct page *page, const struct recording *run);
void html_comparison(const struct page *page);
