/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user asked a trace to do. */
#pragma once

#include "bpf/records.h"
#include "cmd/command.h"
#include "record/write.h"

struct trace_options {
	struct pid_list pids;
	const char *cgroup;
	char **command; /* ends with NULL; itself NULL if there is none */
	int64_t duration_ns; /* 0 for no limit */
	int64_t interval_ns;
	bool print_intervals;
	bool print_stalls, stacks;
	const char *folded;
	int64_t min_stall_ns;
	enum grouping by;
	bool files, hot;
	bool stalls_only, no_bpf;
	bool json, verbose;
	const char *recording; /* -o */
	const char *folder; /* --record */
	struct keep_limits keep;
	const char *prometheus;
	char **fail_on;
	size_t nr_fail_on;
};
