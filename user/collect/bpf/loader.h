/* SPDX-License-Identifier: GPL-2.0-only */
/* Load and attach as many of the BPF programs as the kernel will take. */
#pragma once

#include "collect/bpf/probe.h"
#include "collect/bpf/skeleton.h"

struct loader {
	struct numatrace_bpf *bpf;
	struct bpf_link *links[MAX_HOOKS];
};

/*
 * features->config must be complete but for what follows from the features. A
 * program that the kernel refuses costs its feature. If tracing is impossible,
 * this complains with the cause and returns a negative errno. Closes @types.
 */
int loader_start(struct loader *loader, struct features *features, struct kernel_types *types);

/* Attach the hooks whose occasion has come. One that fails costs its feature. */
int loader_attach(struct loader *loader, struct features *features);

/* How often the kernel skipped a program because it was already running on that CPU. */
int64_t loader_skipped_runs(const struct loader *loader);

/* Stop the programs, and keep their maps. */
void loader_detach(struct loader *loader);
void loader_stop(struct loader *loader);
