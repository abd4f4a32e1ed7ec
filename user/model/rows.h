/* SPDX-License-Identifier: GPL-2.0-only */
/* A bounded table of processes, threads, cgroups or files, each with its scope. */
#pragma once

#include "model/scope.h"

#define MAX_ROWS 1024
#define OTHER_ROW_NAME "(other)"

struct row {
	uint64_t id; /* these three only while collecting */
	int64_t seen_ns;
	double weight;
	char *name; /* a comm or a path, already escaped; NULL if it is not known */
	int pid, tid; /* 0 if the row is no task, or none of this PID namespace */
	char *allowed_cpus; /* a process's affinity as a CPU list; NULL unless it was sampled */
	unsigned int major, minor; /* of a file */
	uint64_t inode; /* of a file or a cgroup */
	struct scope scope;
};

struct rows {
	struct row *items; /* by id while collecting; after rows_rank(), the weightiest first */
	size_t count;
	int64_t folded; /* how many rows have gone into the one named OTHER_ROW_NAME */
};

#define rows_for_each(row, rows)                                                              \
	for (struct row *row = (rows)->items; (row) && (row) < (rows)->items + (rows)->count; \
	     (row)++)

/* Find or add. The pointer holds until the next call. */
struct row *rows_get(struct rows *rows, uint64_t id);
void row_rename(struct row *row, const char *raw_name);

/* Once there are over MAX_ROWS, fold the lightest into one. */
void rows_trim(struct rows *rows);
void rows_rank(struct rows *rows);
void rows_free(struct rows *rows);

/* How much there is to say about a scope: bytes and stalled time on one scale. */
double scope_weight(const struct scope *scope);
