/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that a trace learnt, as plain data. The collector or the reader fills it;
 * findings and views only read it. Strings are on the heap and the profile's own.
 */
#pragma once

#include "model/finding.h"
#include "model/rows.h"
#include "sys/host.h"

#define MAX_OOM_KILLS 64
#define MAX_SETTING_CHANGES 64

/* A node at the end of a stretch of time, with the growth of its own counters during it. */
struct node_sample {
	int node;
	int64_t free_bytes, cache_bytes;
	int64_t hits, misses, foreign, local, other; /* allocations of the whole machine */
};

struct interval {
	int64_t time_ns; /* of its end; like all times, since tracing began */
	int64_t duration_ns;
	struct scope totals;
	struct scope machine; /* SERIES_KSWAPD */
	struct node_sample *nodes;
	size_t nr_nodes;
};

struct stall {
	int64_t time_ns, ns, freed_bytes, others_free_bytes;
	int pid, tid, node, order;
	enum reclaimer kind;
	const char *comm;
};

struct oom_kill {
	int64_t time_ns;
	enum oom_constraint constraint;
	int pid, victim_pid;
	char *comm, *victim_comm;
	int other_node; /* a node that had room, or NO_NODE */
	int64_t other_free_bytes;
};

struct setting_change {
	int64_t time_ns;
	enum setting setting;
	char from[SETTING_SIZE], to[SETTING_SIZE];
};

struct loss_count {
	char *what;
	int64_t count;
};

struct unavailable {
	char *feature, *reason;
};

struct profile {
	/* The header. */
	struct host host; /* as it was at the start */
	bool early_lru_gen; /* its multi-generational LRU is the first, which reclaims at any mode
			     */
	int64_t started_unix_s;
	enum target_kind target;
	char *title; /* the target in words */
	bool is_command;
	enum grouping by;
	bool stalls_only, names_files;
	struct unavailable *unavailable;
	size_t nr_unavailable;

	/* The summary. */
	int64_t duration_ns;
	int exit_status; /* the command's, or UNKNOWN */
	struct scope totals;
	struct scope machine; /* SERIES_KSWAPD */
	struct node_sample *nodes; /* over the whole trace */
	size_t nr_nodes;
	struct rows processes;
	struct rows groups; /* threads or cgroups, as @by says */
	struct rows wakers; /* of kswapd, targets or not */
	struct rows files;
	struct oom_kill *oom_kills;
	size_t nr_oom_kills;
	struct setting_change *changes;
	size_t nr_changes;
	struct loss_count *lost;
	size_t nr_lost;
	struct findings findings;
};

/* Add an interval's totals, kswapd figures, nodes and time. */
void profile_add_interval(struct profile *profile, const struct interval *interval);
/* Past MAX_SETTING_CHANGES it is only counted as lost. */
void profile_add_change(struct profile *profile, const struct setting_change *change);
void profile_lose(struct profile *profile, const char *what, int64_t count);
void profile_add_unavailable(struct profile *profile, const char *feature, const char *reason);
bool profile_lacks(const struct profile *profile, const char *feature);
/* When collecting is over: rank the rows, and total the estimates of residency. */
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

void interval_merge(struct interval *interval, const struct interval *next);
void interval_free(struct interval *interval);
