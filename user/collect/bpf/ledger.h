/* SPDX-License-Identifier: GPL-2.0-only */
/* Enter a batch from the kernel in a profile: each counter in the totals and in its rows. */
#pragma once

#include "collect/bpf/drain.h"
#include "model/profile.h"

struct known_task {
	struct raw_task task;
	int64_t seen_ns;
};

/* A process that the user named. It has a row from the start, even if it never runs. */
struct root {
	int pid;
	uint64_t process; /* the kernel side's id for it; 0 until it shows */
};

struct ledger {
	struct known_task *tasks; /* by row */
	size_t nr_tasks;
	struct root *roots;
	size_t nr_roots;
	int64_t last_batch_ns;
	int64_t tick_ns;
};

void ledger_open(struct ledger *ledger, const int *pids, size_t count);
void ledger_close(struct ledger *ledger);

/* Learn the batch's names. ledger_enter() needs this done first. */
void ledger_learn(struct ledger *ledger, const struct batch *batch);
void ledger_enter(struct ledger *ledger, const struct batch *batch, struct profile *profile,
		  struct interval *interval);

/* The id of a root's row among the processes. */
uint64_t root_row(int pid);
