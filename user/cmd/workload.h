/* SPDX-License-Identifier: GPL-2.0-only */
/* What "numatrace fill" and "numatrace alloc" share: options, measuring, and the report. */
#pragma once

#include <getopt.h>

#include "sys/pages.h"
#include "sys/policy.h"

#define WORKLOAD_LETTERS ":c:P:s:jh"
// clang-format off
#define WORKLOAD_OPTIONS                            \
	{ "cpu", required_argument, NULL, 'c' },    \
	{ "policy", required_argument, NULL, 'P' }, \
	{ "size", required_argument, NULL, 's' },   \
	{ "json", no_argument, NULL, 'j' },         \
	{ "help", no_argument, NULL, 'h' }
// clang-format on
#define WORKLOAD_HELP                                                                    \
	"  -c, --cpu N          run on this CPU\n"                                       \
	"  -P, --policy POLICY  default, bind:NODES, preferred:NODE, interleave:NODES\n" \
	"  -j, --json           print JSON\n"

struct workload {
	int cpu; /* UNKNOWN to stay on the inherited CPUs */
	const char *policy_text; /* NULL to keep the inherited policy */
	struct policy policy;
	int64_t size_bytes; /* 0 if not given */
	bool json;

	struct host before, after;
	int64_t start_ns, elapsed_ns;
	struct landing landed; /* for the command to fill in */
};

/* These complain and return an exit status. */

/* Take one of the shared options from optarg. Any other is wrong usage. */
int workload_option(struct workload *workload, int option);
/* Move to the CPU and take on the policy. */
int workload_place(struct workload *workload);

/* Call these around the work. */
void workload_start(struct workload *workload);
void workload_stop(struct workload *workload);

/* Print the report, in which @verb says what was done to the memory. Returns an exit status. */
int workload_report(const struct workload *workload, const char *verb);
void workload_free(struct workload *workload);
