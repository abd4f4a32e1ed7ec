/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The experiments of "numatrace verify", as plain data. Each fills the home node
 * with one kind of memory, brings it to its low watermark, and asks it for more.
 */
#pragma once

#include "util/base.h"

#define NR_MODES 8

enum fill_kind {
	FILL_CLEAN,
	FILL_MAPPED,
	FILL_DIRTY,
	FILL_TMPFS,
	FILL_ANON,
	NR_GRID_FILLS,
	FILL_SLAB = NR_GRID_FILLS,
	NR_FILLS,
};

extern const char *const fill_names[NR_FILLS];

enum request_kind {
	REQUEST_PAGES, /* faults on anonymous memory */
	REQUEST_HUGE_PAGES,
	REQUEST_KERNEL, /* these two come from the module */
	REQUEST_NOWAIT,
};

/* How the request comes to the home node. */
enum route {
	ROUTE_LOCAL,
	ROUTE_PREFERRED,
	ROUTE_BIND,
	ROUTE_INTERLEAVE,
	ROUTE_CPUSET,
	ROUTE_REMOTE_CPU, /* preferred, from another node's CPU */
	ROUTE_VIA_NEAR, /* falling back from a full node within the reclaim distance */
	ROUTE_VIA_FAR, /* the same from beyond it */
};

/* Where min_unmapped_ratio is set. */
enum unmapped_limit {
	UNMAPPED_BELOW_FILL, /* but above what the node caches besides */
	UNMAPPED_ABOVE_FILL,
	UNMAPPED_ZERO,
};

/* What the kernel's documentation says will happen. */
enum promise {
	PROMISE_NOTHING,
	PROMISE_SPILL,
	PROMISE_NO_PASS,
	PROMISE_RECLAIM,
	PROMISE_CONFINED,
	PROMISE_WRITE,
	PROMISE_SHRINK,
	PROMISE_OFF_AT_BOOT, /* needs no experiment */
};

/* A way in which every known kernel breaks a promise. */
struct departure {
	const char *name;
	const char *text;
};

struct verify_case {
	char name[32];
	int mode;
	enum fill_kind fill;
	enum request_kind request;
	enum route route;
	enum unmapped_limit unmapped;
	enum promise promise;
	const char *why;
	const struct departure *departure; /* or NULL */
	bool slab_over_limit; /* otherwise min_slab_ratio is 100 */
	bool in_grid; /* a cell of the table of modes against fills */
	bool only_with_all;
};

static inline bool case_needs_module(const struct verify_case *c)
{
	return c->request == REQUEST_KERNEL || c->request == REQUEST_NOWAIT;
}

/* Every case, in the order in which they run. */
const struct verify_case *verify_cases(size_t *count);

/* What a promise means for the experiment, as a phrase. */
const char *promise_text(enum promise promise);
