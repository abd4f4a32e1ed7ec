/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in the kernel each BPF program attaches, and which feature it serves. */
#pragma once

#include "collect/bpf/probe.h"

struct way {
	const char *program;
	const char *target;
	bool is_tracepoint;
	/* How many the target must take, where the program depends on that; else 0. */
	int arguments;
	bool is_exit; /* the program runs when the function returns */
};

/* Attaching to a function costs the kernel a walk over all of them, so some hooks wait. */
enum occasion {
	ALWAYS,
	IF_PRESENT, /* a kernel without the target does not do what it would catch */
	ONCE_SWAP_IS_ON,
	ONCE_MODE_IS_ON,
	ONCE_POOL_EXISTS, /* of hugetlb pages */
	/* For these two, the programs also call at once when they first see the need. */
	ONCE_SLAB_MATTERS,
	ONCE_LIMIT_IS_HIT,
};

struct hook {
	enum feature feature;
	struct way ways[4]; /* the first that the kernel offers is used; ends with an empty one */
	enum occasion when;
};

extern const struct hook hooks[];
extern const size_t nr_hooks;
