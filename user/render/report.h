/* SPDX-License-Identifier: GPL-2.0-only */
/* The report of a trace, live or replayed: the verdict first, and then the figures behind it. */
#pragma once

#include "model/interval.h"
#include "model/recording.h"
#include "render/document.h"

/* The main figures of a process or a whole trace, as every view shows them. Any can be UNKNOWN. */
struct amounts {
	int64_t allocated_bytes, local_bytes;
	int64_t stalls, stalled_ns; /* Without BPF, the time is the machine's memory pressure. */
	int64_t reclaimed_bytes, read_again_bytes, swapped_bytes, moved_bytes;
};

struct amounts amounts_of(const struct header *header, const struct scope *scope);
/* Those of the targets or, without BPF, of the whole machine. */
struct amounts amounts_of_interval(const struct header *header, const struct interval *interval);

void report_trace(struct document *doc, const struct window *window,
		  const struct findings *findings);
/* What the live run printed. A recording that was cut short says so first. */
void report_recording(struct document *doc, const struct recording *recording);

/* The parts of those two, for the page and for top. */
void report_changes(struct document *doc, const struct window *window);
void report_verdict(struct document *doc, const struct window *window,
		    const struct findings *findings);
void report_tables(struct document *doc, const struct window *window,
		   const struct findings *findings);
void report_longest_stalls(struct document *doc, const struct recording *recording);
void report_gaps(struct document *doc, const struct window *window);
/* A table of @stalls, which has the figures of each kind of stall. */
void report_stalls(struct document *doc, const struct figures *stalls);

/* Add " Not looked at: ..." to the heap string *@text, if the trace has such gaps. */
void report_add_blind_spots(const struct header *header, char **text);
/* The same for a sentence on events that the totals lack. */
void report_add_lost_events(const struct interval *sum, char **text);
/* What a recording lacks or had wrong, on the heap; NULL if it is whole. */
char *recording_caveat(const struct recording *recording);

void comparison_report(struct document *doc, const struct comparison *comparison);
/* Its parts: the answer in a few sentences, on the heap, and the tables. */
char *comparison_headline(const struct comparison *comparison);
void comparison_tables(struct document *doc, const struct comparison *comparison);

/* One run or two as a single page, with no script and nothing to fetch. */
void html_print(const struct recording *runs, int count, FILE *out);

/* The parts of a report. Each adds nothing if it has nothing to say. */

typedef void section_fn(struct document *doc, const struct window *window);

/* placement.c */
section_fn section_allocations, section_outcomes, section_contents, section_hugetlb,
	section_residency, section_migrations;
/* reclaim.c */
section_fn section_counters, section_stalls, section_histograms, section_reclaim, section_kswapd,
	section_failures, section_kills;
/* tasks.c */
section_fn section_tasks, section_refaults, section_files, section_tiers;

/* When something happened: by the clock, or else from the trace's start. */
#define EVENT_TIME(header, time_ns)                          \
	((header)->started_unix_ns < 0 ? DURATION(time_ns) : \
					 SHORT_CLOCK((header)->started_unix_ns + (time_ns)))

/* Services, for the report, the page, top and where. */

/* Add the headline of the service that the first warning is about, or else of the busiest. */
void services_headline(struct document *doc, const struct window *window,
		       const struct findings *findings);
/* Add sentences to *@text on the services whose placement could not be judged. */
void services_add_blind_spots(const struct window *window, char **text);

/* The tables of all services if the document is verbose, and else of those that were warned of. */
void services_tables(struct document *doc, const struct window *window,
		     const struct findings *findings);
/* The same tables for one service. */
void service_tables(struct document *doc, const struct service *service);
/* It adds nothing if no service uses a device. */
void section_devices(struct document *doc, const struct window *window);
/* What --hot measured. It adds nothing for services that were sampled without it. */
void section_use(struct document *doc, const struct window *window);

/* A service's expected share of remote accesses, as every view shows it. */
#define REMOTE_SHARE(service) remote_share_text((char[UNIT_TEXT_SIZE]){ 0 }, service)
const char *remote_share_text(char *out, const struct service *service);
/* "0:60% 3:38% +2", on the heap: as many nodes as fit @width, the largest share first. */
char *shares_text(const struct placement *placement, int width);
/* A copy with the largest share first, which is good only for reading in that order. */
struct placement placement_ranked(const struct placement *placement);
