/* SPDX-License-Identifier: GPL-2.0-only */
/* What --hot adds to a sample of a service: which of its memory is in use, and by what evidence. */
#pragma once

#include "sys/cpu_events.h"
#include "sys/placement.h"

enum use_state {
	USE_NOT_ASKED,
	USE_PENDING, /* its first watch has not ended, and the verdict waits for that */
	USE_UNKNOWN, /* the verdict rests on all of its memory, as without --hot */
	USE_KNOWN,
};
extern const char *const use_state_names[];

struct sampled_page {
	int pid; /* a process that has it mapped at @address, or 0 if none has */
	int node;
	uint64_t address;
	int64_t bytes, remote_bytes; /* how much of its mapping's figures it stands for */
};

struct mapping_use {
	/* The memory that was touched. What could not be watched is in unplaced_bytes. */
	struct placement hot;
	int64_t remote_bytes; /* of @hot, weighted as the mapping's own remote_bytes are */
	/* The balancer's hint faults so far, by where the page was; UNKNOWN if not counted. */
	int64_t local_faults, remote_faults;
};

struct service_use {
	enum use_state state;
	char *problem; /* why it is USE_UNKNOWN, on the heap; otherwise NULL */
	char *method; /* the name of the watcher, on the heap; NULL if there is none */
	int64_t watch_ns; /* a page is in use if it was touched within this long */
	int64_t samples, hot_samples; /* the pages that the estimate rests on */
	struct mapping_use all; /* its faults include those in mappings that are not listed */
	int64_t events[NR_CPU_EVENTS]; /* since its first sample; UNKNOWN if not counted */
};
