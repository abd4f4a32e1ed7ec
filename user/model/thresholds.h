/* SPDX-License-Identifier: GPL-2.0-only */
/* When a trace's figures become a finding. docs/findings.md quotes the main ones. */
#pragma once

#include "util/base.h"

/*
 * Thresholds are shares, so that an incident gives the same finding in a short trace and a long
 * one, and on a small machine and a large one. Each is an amount that is allowed in a period. A
 * window that is shorter than the period is allowed the whole amount, and a longer one more.
 */
#define WAIT_PERIOD_NS (10 * NS_PER_S)
#define WAIT_PERCENT 2 /* of the CPU time of the victim, which counts as at least one CPU's */

#define BYTES_PERIOD_NS (60 * NS_PER_S)

struct share_of_node {
	double share;
	int64_t least_bytes; /* less than this is the noise of any running system */
};

#define MUCH ((struct share_of_node){ 0.001, 4 * MIB })
#define SOME ((struct share_of_node){ 0.00025, 1 * MIB })
/* Any server whose data exceeds its memory reads some cache again, so this one is higher. */
#define READ_AGAIN ((struct share_of_node){ 0.005, 16 * MIB })

static inline double allowed_bytes(struct share_of_node threshold, int64_t node_bytes)
{
	double bytes = threshold.share * (double)node_bytes;

	return bytes > (double)threshold.least_bytes ? bytes : (double)threshold.least_bytes;
}

/* A node's cache is in use if this share of what leaves comes back, at the pace of READ_AGAIN. */
#define RETURNING_PERCENT 10

/* One OOM kill ranks as this many times a threshold. */
#define HARM_OF_KILL 1e6

/* An episode ends when its harm has not kept pace with the threshold for this long. */
#define QUIET_NS (20 * NS_PER_S)
/* A sample of a service, or of a node's owners, says nothing of a time this much later. */
#define STALE_NS (300 * NS_PER_S)
/* What began more than this before an incident is the background to it. */
#define SAME_INCIDENT_NS (60 * NS_PER_S)
/* A state that is over again within this time is only info. */
#define PASSING_STATE_NS (60 * NS_PER_S)

/* A newcomer that does harm this many times as fast as a lasting episode is a new incident. */
#define SPIKE_FACTOR 10

/* A cause, or a process, must account for this much of the harm to be named. */
#define CAUSE_PERCENT 10
/* With no binding, a neighbour is the cause only if the victims lost this much of it all to it. */
#define NEIGHBOUR_PERCENT 90
/* At the onset this is enough, because what they read again has begun to evict their own cache. */
#define ONSET_PERCENT 67

/* Passes are futile if they free under this share of what goes remote after them. */
#define FUTILE_FREED_PERCENT 10
/* The share of spilled bytes for which no pass ran. */
#define SKIPPED_PERCENT 50

/*
 * The balancer may take this share of the CPU time. It works in bursts on any healthy server, so
 * the period of its warning is long, and a burst over WAIT_PERIOD_NS is only info.
 */
#define BALANCING_CPU_PERCENT 5
#define BALANCING_PERIOD_NS (300 * NS_PER_S)
/*
 * Hardware moves a page in a fraction of this. Time beyond it is spent waiting for a virtual CPU
 * that its host is not running, so it counts for the info but not for the warning.
 */
#define LONGEST_PAGE_MOVE_NS (200 * NS_PER_US)
/* Where CPU time is not measured, this share of the CPUs, or this many, is taken to be busy. */
#define ASSUMED_BUSY_PERCENT 12
#define ASSUMED_BUSY_CPUS 4
#define BALANCING_RETURNED ((struct share_of_node){ 0.02, 8 * MIB })
#define BALANCING_RETURNED_PERCENT 10
/*
 * Balancing is for nothing if it finds this share of the pages in place, and moves no more than
 * the rest. Its hint faults may then come to the first number in the period, or on a larger
 * service to the second for each second of CPU time, which is about 1% of that on hardware.
 */
#define FUTILE_LOCAL_PERCENT 99
#define FUTILE_FAULTS 250000
#define FUTILE_FAULTS_PERIOD_NS (30 * NS_PER_S)
#define FUTILE_FAULTS_PER_CPU_S 4000

/* A process's memory may be promoted, and as much of it demoted, up to this. */
#define TIER_CHURN ((struct share_of_node){ 0.02, 256 * MIB })

/* A smaller service's placement is not judged. */
#define RESIDENT_BYTES (32 * MIB)
#define RESIDENT_REMOTE_PERCENT 40
/* A node's cache serves everybody, so more of it may be remote than of a service's own memory. */
#define REMOTE_CACHE_PERCENT 60
/* Remote memory is only info if it costs less than this share of it would in another socket. */
#define COSTLY_FAR_PERCENT 25
/* Less remote memory in use than this can stay in the CPU's caches. */
#define COSTLY_HOT_BYTES (8 * MIB)
/* Shares of the memory in use that are on a slow tier: for a warning, and for an info. */
#define SLOW_ACCESS_PERCENT 25
#define SLOW_ACCESS_INFO_PERCENT 5
/* A move off a slow tier must take this share of what is at fault, and be that much of it, ... */
#define LIFTED_PERCENT 80
/* ... or this much, if it is to take all mappings. */
#define LIFTED_WHOLE_PERCENT 95
/* It "runs on" a node that gets this share of (its CPU time / the number of nodes). */
#define RUNS_ON_PERCENT 20
/* A busy service takes a tenth of a CPU. */
#define BUSY_SERVICE_LOAD 100
/* Memory is "on one node" from this share on, and could be interleaved below the next. */
#define ONE_NODE_PERCENT 85
#define UNEVEN_PERCENT 65
/* An interleave has failed if one of its nodes has less than this much of an even share. */
#define NEGLECTED_PERCENT 30
/* Threads are apart if they have this share of the CPU time, and that of the memory is remote. */
#define STARVED_LOAD_PERCENT 10
#define STARVED_REMOTE_PERCENT 80
#define SPREAD_REMOTE_PERCENT 30
/* What KSM has made remote is info from this share on, and a warning from the one above. */
#define MERGED_AWAY_PERCENT 10
/* A node could take a service if it has this share of the memory to move, and of its CPU time. */
#define ROOM_PERCENT 110
#define FITTING_CPU_PERCENT 125
/* One busy thread and its idle fellows need no CPU to spare. */
#define ONE_THREAD_LOAD 1100
/* Services that share CPUs wait for them from this share of their time on. */
#define CROWDED_CPU_PERCENT 85
/* A node is idle below this share. */
#define IDLE_CPU_PERCENT 10
/*
 * The running time for which remote memory is only info, if the balancer may yet cure it. A page
 * moves when two passes have found it remote, and at its slowest the balancer makes one pass in
 * 60 s of a thread's CPU time. It never scans over 2.5 GiB a second, so a large service gets
 * longer.
 */
#define SETTLING_CPU_NS (120 * NS_PER_S)
#define SETTLING_NS_PER_GIB NS_PER_S
/* Less code than this stays in a core's own caches, wherever it came from. */
#define COSTLY_CODE_BYTES (256 * KIB)

/* A process uses a disk or a card from this much traffic on, and heavily from the next. */
#define USED_BYTES_PER_S (4 * MIB)
#define HEAVY_BYTES_PER_S GIB
/* It is far from a device if this much of its CPU time or of its own memory is on other nodes. */
#define DEVICE_FAR_PERCENT 60

/* Without BPF. PSI includes the time of kswapd and kcompactd, so more of it is allowed. */
#define PSI_PERCENT 5
/* A stall in direct reclaim or compaction that was only counted is taken to be this long. */
#define LEAST_STALL_NS (50 * NS_PER_US)
/* What a hit of a cgroup's limit is taken to reclaim. It is more in cgroup v2, and less in v1. */
#define LIMIT_HIT_PAGES 16
/* Counters are read at different moments, so what has this share of a figure is given all of it. */
#define CLEAR_PERCENT 80
/* Reclaim with room elsewhere must be this share of all, for a binding to be inferred from it. */
#define WITH_ROOM_PERCENT 50
