/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in the kernel each BPF program attaches, and which feature it serves. */
#pragma once

#include "collect/features.h"

struct way {
	const char *program;
	const char *target;
	bool is_tracepoint;
	/* How many the function must take, where the program depends on that; else 0. */
	int arguments;
};

struct hook {
	enum feature feature;
	struct way ways[4]; /* the first that the kernel offers is used; ends with an empty one */
	bool optional; /* a kernel without the target does not do what it would catch */
};

extern const struct hook hooks[];
extern const size_t nr_hooks;
