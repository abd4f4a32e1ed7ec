/* SPDX-License-Identifier: GPL-2.0-only */
/* Take what the BPF programs have counted out of the kernel, with no race and no loss. */
#pragma once

#include "collect/bpf/skeleton.h"
#include "util/base.h"

struct raw_counter {
	struct counter_key key;
	struct counter value;
};

struct raw_task {
	uint64_t row;
	struct task_name name;
};

struct raw_file {
	uint64_t row;
	struct file_name name;
};

/* A key can stand several times among the counters: once for each CPU. */
struct batch {
	struct raw_counter *counters;
	size_t nr_counters;
	struct raw_task *tasks;
	size_t nr_tasks;
	struct raw_file *files;
	size_t nr_files;
	uint64_t *drivers; /* the rows for which a kswapd may yet work */
	size_t nr_drivers;
};

struct drain {
	struct numatrace_bpf *bpf;
	int barrier_fd, inner_fd, cpus;
	struct node_drivers *drivers; /* the kernel's, by node */
	int64_t unread[2]; /* the entries that the last take of each epoch had to leave */
};

int drain_open(struct drain *drain, struct numatrace_bpf *bpf);
void drain_close(struct drain *drain);
/* Return once every program that is running now has finished. */
int drain_await_programs(const struct drain *drain);

/* End the epoch: from this instant the programs count into the other one. */
void drain_switch(struct drain *drain);
/* Empty the epoch that has ended. */
int drain_take(struct drain *drain, struct batch *batch);
void batch_free(struct batch *batch);

/* How many targets are in the middle of a stall. */
int64_t drain_open_stalls(const struct drain *drain);
/* How much of this the programs have lost since they were loaded. */
int64_t drain_lost(const struct drain *drain, enum loss what);
