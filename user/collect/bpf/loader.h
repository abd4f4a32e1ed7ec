/* SPDX-License-Identifier: GPL-2.0-only */
/* Load and attach as many of the BPF programs as the kernel will take. */
#pragma once

#include "collect/bpf/probe.h"
#include "collect/bpf/skeleton.h"

struct loader {
	struct numatrace_bpf *bpf;
	struct bpf_link *links[MAX_HOOKS];
	struct direct_bpf *direct; /* NULL if the kernel has no use for it */
};

/*
 * Load and attach the programs. The caller has filled in features->config, except
 * for the members that depend on which features are on. If the kernel refuses a
 * program, its feature is switched off and the others go on. If tracing is
 * impossible, this prints the cause and returns a negative errno.
 */
int loader_start(struct loader *loader, struct features *features);

/* Run a program that hooks nothing. Returns its result, or a negative errno. */
int loader_run_once(const struct bpf_program *program);

/* How often the kernel skipped a program because it was already running on that CPU. */
int64_t loader_skipped_runs(const struct loader *loader);

/* This waits for the kernel at each hook, which can take seconds. */
void loader_stop(struct loader *loader);

/*
 * Check what the programs take for granted against things whose answer is known. A check that
 * fails takes its features away and returns -EAGAIN: the programs must then be loaded anew.
 */

/* Before any hook is attached. This also tells the programs the layout of the GFP flags. */
int calibrate_landmarks(struct numatrace_bpf *bpf, struct features *features);
/* Once the hooks are attached, allocate a page and see what they make of it. */
int calibrate_allocation(struct numatrace_bpf *bpf, struct features *features);

/* The verdicts of those two, apart from the kernel. */
int judge_landmarks(const struct calibration *seen, struct features *features);

/* A page that was allocated for the check. What could not be chosen or asked is negative. */
struct known_page {
	int wanted, node;
};

enum page_verdict { PAGE_NOT_SEEN, PAGE_ON_WRONG_NODE, PAGE_NOT_COUNTED, PAGE_SEEN };
enum page_verdict judge_sightings(const struct calibration *seen, const struct features *features,
				  struct known_page page);
