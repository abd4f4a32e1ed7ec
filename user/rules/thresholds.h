/* SPDX-License-Identifier: GPL-2.0-only */
/* When a trace's figures become a finding. docs/findings.md quotes these. */
#pragma once

#include "util/base.h"

/* Less than this is the noise of any running system. */
#define NOTABLE_BYTES (1 * MIB) /* for an info */
#define HARMFUL_BYTES (4 * MIB) /* for a warning */
#define HARMFUL_STALL_NS (10 * NS_PER_MS)

/* A cause must account for this much of the reclaim to be named. */
#define CAUSE_PERCENT 10
/* Swapping is the whole story if the cache lost beside it is under this share of it. */
#define CACHE_BESIDE_SWAP_PERCENT 50

/* Passes are futile if they free under this share of what goes remote after them. */
#define FUTILE_PASSES 20
#define FUTILE_FREED_PERCENT 10
/* The share of spilled bytes for which no pass ran. */
#define SKIPPED_PERCENT 50

#define BALANCING_NS (100 * NS_PER_MS)
#define BALANCING_CPU_PERCENT 5
#define BALANCING_RETURNED_BYTES (8 * MIB)
#define BALANCING_RETURNED_PERCENT 10

#define RESIDENT_BYTES (32 * MIB)
#define RESIDENT_SAMPLES 100
#define RESIDENT_REMOTE_PERCENT 40
/* A process "allocates little" below this share of its size. */
#define RESIDENT_ALLOCATED_PERCENT 25
/* It "runs on" a node that has this share of an even spread of its CPU time. */
#define RUNS_ON_PERCENT 20
#define CPU_SAMPLES 10
/* Memory looks interleaved if each node that has a part has this much of an even share. */
#define INTERLEAVED_PERCENT 75
