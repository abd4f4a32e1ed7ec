/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of its memory a service uses, for --hot. */
#pragma once

#include "model/service.h"

/* use_record.c: what the watches and the balancer's hint faults have shown of one service. */

/* The pages of one mapping on one node. */
struct stratum {
	enum mapping_kind kind;
	int64_t start; /* 0 for the small mappings of a kind, which are taken together */
	int node;
};

struct watched_page {
	struct stratum stratum;
	bool is_huge, was_touched;
};

struct use_record {
	struct stratum_count {
		struct stratum stratum;
		double watched, touched;
		double doubted; /* further pages, which looked idle but may not have been */
	} * counts;
	size_t count;
	int64_t watch_ns; /* the length of the last watch; 0 before the first */
	bool doubts_huge_pages;
};

struct stratum stratum_of(const struct service_mapping *mapping, int node);

/* Add the result of a watch. Each new one halves the weight of those before it. */
void use_record_add(struct use_record *record, const struct watched_page *pages, size_t count,
		    int64_t watch_ns);

/* Whether so few pages were touched that a longer watch is needed. */
bool use_record_is_thin(const struct use_record *record);

/* Work out the hot memory of a service that has its sampled pages, and whether it is known. */
void use_record_apply(const struct use_record *record, struct service *service);
void use_record_free(struct use_record *record);

struct fault_counts {
	struct fault_count {
		int pid;
		int64_t start; /* of the mapping */
		int64_t local, remote;
		int64_t time_ns; /* when they were counted, as now_ns() gives it */
	} * items;
	size_t count;
};

/*
 * Move the faults of the service's processes from @unclaimed to @own, which has the sums for its
 * mappings, and put those into the service.
 */
void fault_counts_claim(struct fault_counts *own, struct fault_counts *unclaimed,
			struct service *service);
void fault_counts_set_unknown(struct service *service);
/* Drop the faults that no service has claimed in time. */
void fault_counts_expire(struct fault_counts *unclaimed);
void fault_counts_free(struct fault_counts *counts);

/* use_meter.c: run the watches for all services. */

struct use_meter;

/* This cannot fail. If there is no way to measure, each service is told why. */
struct use_meter *use_meter_start(void);

/*
 * Fill in the use of a sample that has its pages. @id stays the same from sample to sample.
 * @faults is NULL unless hint faults are being counted. With @is_last, the verdict cannot wait for
 * a watch. Returns how many threads the CPU's counters left out.
 */
int64_t use_meter_measure(struct use_meter *meter, uint64_t id, struct service *service,
			  struct fault_counts *faults, bool is_last);

/* Take in a watch that has ended, and start the next if its cost allows. Neither blocks. */
void use_meter_collect(struct use_meter *meter);
void use_meter_go_on(struct use_meter *meter);

/* Block until each service has been watched. A fatal signal takes effect after the clearing up. */
void use_meter_watch_all(struct use_meter *meter);

/* Cut any watch short, and wait until it has cleared up. */
void use_meter_stop(struct use_meter *meter);
