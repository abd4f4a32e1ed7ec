/* SPDX-License-Identifier: GPL-2.0-only */
/* Enter a batch from the kernel in an interval: each counter in the totals and in its rows. */
#pragma once

#include "collect/bpf/drain.h"
#include "collect/source.h"

struct known_task {
	struct raw_task task;
	int64_t seen_ns;
};

/* A process that the user named. Its row is OWN_ROW(pid), which exists before it ever runs. */
struct root {
	int pid;
	uint64_t process; /* the kernel side's id for it; 0 until it shows */
};

struct ledger {
	enum grouping by;
	struct known_task *tasks; /* by row */
	size_t nr_tasks;
	struct root *roots;
	size_t nr_roots;
	int64_t last_batch_ns;
	int64_t tick_ns;
};

void ledger_open(struct ledger *ledger, const struct collection *collection);
void ledger_close(struct ledger *ledger);
void ledger_enter(struct ledger *ledger, const struct batch *batch, struct interval *interval);
