/* SPDX-License-Identifier: GPL-2.0-only */
/* The two forms of verify's output. */
#pragma once

#include "cmd/verify/bench.h"
#include "cmd/verify/result.h"

struct verify_run {
	const struct bench *bench;
	size_t planned;
	struct result *results;
	size_t nr_results; /* below @planned at the end if the run was interrupted */
	int counts[NR_VERDICTS];
};

struct verify_output {
	void (*list)(const struct verify_case *const *cases, size_t count);
	/* Before any setting changes, so that even a killed run has named the originals. */
	void (*begin)(const struct verify_run *run);
	/* After each case, if not NULL. */
	void (*progress)(const struct verify_run *run);
	void (*end)(const struct verify_run *run);
};

extern const struct verify_output verify_ktap, verify_json;
