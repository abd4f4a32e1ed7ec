/* SPDX-License-Identifier: GPL-2.0-only */
/* What the page shares with its timeline. */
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

/* Print escaped text inside an element. @tag may have attributes: "td class=name". */
void html_element(FILE *out, const char *tag, const char *format, ...) PRINTF_LIKE(3);

void svg_open(FILE *out, const char *class, const char *label, double width, double height);
/* @class is that of the style in html.c; "end" and "middle" anchor the text. */
void svg_text(FILE *out, double x, double y, const char *class, const char *format, ...)
	PRINTF_LIKE(5);
/* The formatted text is its tooltip. */
void svg_box(FILE *out, double x, double y, double width, double height, const char *class,
	     const char *format, ...) PRINTF_LIKE(7);
/* One entry of a legend. Returns where the next one starts. */
double svg_key(FILE *out, double x, double y, const char *class, const char *name);

/* Each prints nothing if the run has nothing for it. */
void chart_timeline(const struct page *page, const struct recording *run);
