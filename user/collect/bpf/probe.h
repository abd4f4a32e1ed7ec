/* SPDX-License-Identifier: GPL-2.0-only */
/* What numatrace can measure on the running kernel, and why not the rest. */
#pragma once

#include "bpf/records.h"
#include "collect/bpf/btf.h"
#include "model/features.h"

#define REASON_SIZE 160
#define MAX_HOOKS 48

struct features {
	char reasons[NR_FEATURES][REASON_SIZE]; /* empty if the feature is available */
	const struct way *ways[MAX_HOOKS]; /* how each of hooks[] attaches, or NULL */
	bool has_mapping_tree; /* a red-black tree, which a program can search by itself */
	bool iterates_one_task; /* an iterator need not visit all tasks */
	bool early_lru_gen;
	bool is_hot; /* the trace has --hot */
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
/* Take away every feature that hooks a function rather than a tracepoint. */
void features_disable_functions(struct features *features, const char *reason);

/*
 * The test switch: NUMATRACE_DISABLE lists features, or "functions", with commas.
 * Complains and returns -EINVAL if it names something else.
 */
int features_disable_from_environment(struct features *features);

static inline bool feature_on(const struct features *features, enum feature feature)
{
	return !features->reasons[feature][0];
}
