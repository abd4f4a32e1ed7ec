/* SPDX-License-Identifier: GPL-2.0-only */
/* A made-up machine with many nodes and processes, recorded by the outputs of a real trace. */
#pragma once

#include "cmd/trace/trace.h"
#include "lib/sample.h"

struct crowd {
	struct header header;
	struct output_options options;
	struct outputs outputs;
	struct interval next;
	FILE *written;
};

/* Records into the file @path. */
void crowd_begin(struct crowd *crowd, const char *path, int nodes, enum grouping by);
/* Count for a process in the next interval, and for the totals. The pointer is soon stale. */
struct row *crowd_count(struct crowd *crowd, int pid, const char *comm, struct key key,
			struct figures figures);
/* What a process counts when a binding makes it wait for direct reclaim. */
void crowd_stall(struct crowd *crowd, int pid, const char *comm, int64_t count, int64_t ns);
void crowd_pass_second(struct crowd *crowd);
/* Finish the file. Returns the summary that the live trace would print. */
json_t *crowd_end(struct crowd *crowd);
