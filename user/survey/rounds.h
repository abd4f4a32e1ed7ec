/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The survey of a trace. It runs on a thread of its own, because a look at a process can wait for
 * as long as that process is stuck, and it keeps to a budget of CPU time.
 */
#pragma once

#include "survey/survey.h"
#include "survey/use.h"

/* What the trace has seen since it last woke the survey. */
struct survey_news {
	int64_t time_ns; /* as its intervals count */
	bool is_last;
	struct activities activities;
	struct fault_counts faults;
	bool counts_faults;
	struct idset full_nodes; /* those that were nearly full at any time */
};

/* The callbacks run on the survey's thread. They must not block. */
struct survey_order {
	bool is_left_on; /* nobody is waiting for the report, so the budget is small */
	bool measures_use;
	bool sees_processes; /* without this, only the owners that are no services are found */
	bool (*is_target)(void *context, const struct member *member);
	policy_reader *read_policies; /* NULL for those of numa_maps */
	void *context;
};

struct rounds;

struct rounds *rounds_start(const struct survey_order *order);
/*
 * Do what is due and can be afforded, and add the results to @results: rows of services and of
 * processes, losses, and a node sample for each node whose owners were found. This takes what @news
 * holds.
 */
void rounds_work(struct rounds *rounds, struct survey_news *news, struct interval *results);
/* Its own copy of the machine, whose nodes the trace keeps up to date between the calls. */
struct host *rounds_host(struct rounds *rounds);
void rounds_stop(struct rounds *rounds);

/* worker.c: the thread, and what passes between it and the loop of a trace. */
struct worker;

/* This returns once the first table of processes has been read. */
struct worker *worker_start(const struct survey_order *order);
/*
 * Add what has been found so far to @interval, and wake the thread if it is asleep: it then takes
 * what @news holds. Only with news->is_last does this wait, and only while the thread gets on.
 */
void worker_exchange(struct worker *worker, struct survey_news *news, const struct host *now,
		     struct interval *interval);
/* No callback runs after this. */
void worker_stop(struct worker *worker);

void survey_news_free(struct survey_news *news);
