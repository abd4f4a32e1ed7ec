/* SPDX-License-Identifier: GPL-2.0-only */
/* What numatrace can measure on the running kernel, and why not the rest. */
#pragma once

#include "bpf/records.h"
#include "collect/bpf/btf.h"
#include "collect/bpf/gfp.h"
#include "model/features.h"

#define REASON_SIZE 160
#define MAX_HOOKS 64

struct features {
	char reasons[NR_FEATURES][REASON_SIZE]; /* empty if the feature is available */
	const struct way *ways[MAX_HOOKS]; /* how each of hooks[] attaches, or NULL */
	bool has_mapping_tree; /* a red-black tree, which a program can search by itself */
	bool iterates_one_task; /* an iterator need not visit all tasks */
	bool has_direct_loads; /* for bpf/direct */
	bool gathers_numa_counts; /* the kernel does, from all CPUs, at each read of a numastat */
	char why_reason[REASON_SIZE]; /* what keeps why from hooking the allocator, if anything */
	bool early_lru_gen;
	bool lru_gen_is_silent; /* it passes none of the tracepoints of a scan */
	bool is_hot; /* the trace has --hot */
	struct gfp_layout gfp; /* if the BTF has none, the check at the start finds it */
	struct config config; /* the part that depends on the kernel */
};

/*
 * Ask the kernel's BTF, which needs no privilege. Loading the programs can still
 * take features away. Returns -ENOENT, with every reason given, if there is no BTF.
 */
int features_probe(struct features *features);
/* The same, for a caller that has the types open. */
void features_probe_in(struct features *features, const struct kernel_types *types);

/* Also takes away the features that need this one. The first reason stays. */
void feature_disable(struct features *features, enum feature feature, const char *format, ...)
	PRINTF_LIKE(3);
/* Do without hooks[index], and without its feature if that needs it. */
void features_drop_hook(struct features *features, size_t index, const char *reason);
/* Take away every feature that hooks a function rather than a tracepoint. */
void features_disable_functions(struct features *features, const char *reason);

/*
 * The test switches: NUMATRACE_DISABLE lists features, or "functions", with commas, and
 * NUMATRACE_GFP_LAYOUT names the layout to believe in. Complains and returns -EINVAL if
 * either names something else.
 */
int features_disable_from_environment(struct features *features);

static inline bool feature_on(const struct features *features, enum feature feature)
{
	return !features->reasons[feature][0];
}

/* On a single node every allocation wants that node. */
static inline bool reads_numa_counts(const struct features *features)
{
	return feature_on(features, FEATURE_WANTED_NODE) && features->config.nr_nodes > 1;
}

static inline bool sums_numa_counts(const struct features *features)
{
	return features->gathers_numa_counts && feature_on(features, FEATURE_FREE_MEMORY);
}

/* Where in the kernel each BPF program attaches, and which feature it serves. */

struct way {
	const char *program;
	const char *target;
	bool is_tracepoint;
	/* How many the target must take, where the program depends on that; else 0. */
	int arguments;
	bool is_exit; /* the program runs when the function returns */
};

/* Whether a feature can do without one of its hooks. */
enum need {
	ALWAYS,
	IF_PRESENT, /* a kernel without the target does not do what it would catch */
	IF_POSSIBLE, /* it only makes the feature more exact */
};

struct hook {
	enum feature feature;
	struct way ways[4]; /* the first that the kernel offers is used; ends with an empty one */
	enum need need;
};

extern const struct hook hooks[];
extern const size_t nr_hooks;
