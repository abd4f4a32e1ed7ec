/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The figures of a trace. A scope holds all the figures of one subject: a process, a thread, or
 * the whole trace. Each figure belongs to a series.
 */
#pragma once

#include "bpf/records.h"
#include "model/features.h"
#include "model/layout.h"
#include "util/text.h"

/* These are the members of the series that only a trace without BPF has. */

enum machine_event {
	EVENT_GOOD_PASSES,
	EVENT_FAILED_PASSES,
	EVENT_DIRECT_STALLS,
	EVENT_COMPACTION_STALLS,
	EVENT_KSWAPD_RUNS,
	EVENT_HINT_FAULTS,
	EVENT_LOCAL_HINT_FAULTS,
	EVENT_OOM_KILLS,
};

enum traffic {
	TRAFFIC_SWAPPED_OUT,
	TRAFFIC_SWAPPED_IN,
	TRAFFIC_REFAULTED,
	TRAFFIC_MIGRATED,
	TRAFFIC_BALANCED,
	TRAFFIC_DEMOTED,
	TRAFFIC_PROMOTED,
	TRAFFIC_RECLAIMED, /* by anyone, at a cgroup's limit too */
};

enum psi_line { PSI_SOME, PSI_FULL };
enum spill_kind { SPILL_MODE_OFF, SPILL_BESIDE_RECLAIM, SPILL_WITHOUT_RECLAIM };
enum limit_event {
	LIMIT_HITS,
	LIMIT_KILLS,
	LIMIT_FREED_PAGES,
	LIMIT_REFAULTED_PAGES,
	LIMIT_SWAPPED_IN_PAGES
};
enum fault_kind { FAULT_MINOR, FAULT_MAJOR, NR_FAULT_KINDS };
enum growth_kind { GROWTH_RESIDENT, GROWTH_SWAP };
enum delay { DELAY_RECLAIM, DELAY_SWAP_IN, DELAY_THRASHING, DELAY_COMPACTION, NR_DELAYS };

/* Listed as unavailable, beside the features, if /proc shows only this user's processes. */
#define HIDDEN_PROCESSES "other_users_processes"

/* User space works these series out from those that the kernel side counts. */
enum {
	SERIES_AFTER_RECLAIM = NR_KERNEL_SERIES,
	SERIES_OUTCOMES,
	SERIES_REMOTE_REASONS,
	SERIES_SPILLS,
	SERIES_HISTOGRAM,
	SERIES_RETURNS,
	SERIES_RESIDENT,
	SERIES_SCANNED, /* kind: reclaimer, node */
	SERIES_PASSED_OVER, /* cause: passing_cause, node: to, peer: from */
	SERIES_TIER_MOVES, /* kind: tier_move, node: to, peer: from */
	SERIES_ALL_RECLAIMED, /* for any task, target or not; as SERIES_RECLAIMED */
	SERIES_ALL_SCANNED, /* the same */
	SERIES_STREAMED, /* node; the refaults of pages that their reader had not read before */
	SERIES_RUNNING, /* the CPU time of processes that stalled */
	/* Only a trace without BPF has the rest. These are about the whole machine, ... */
	SERIES_MACHINE_PRESSURE, /* as SERIES_PRESSURE; ns is by PSI */
	SERIES_MACHINE_SWAPPED, /* cause: room, node, peer: roomiest other */
	SERIES_MACHINE_KILLS, /* the same */
	SERIES_MACHINE_SPILLS, /* kind: spill_kind, node: to, peer: from */
	SERIES_MACHINE_EVENTS, /* kind: machine_event */
	SERIES_MACHINE_TRAFFIC, /* kind: traffic */
	SERIES_MACHINE_PSI, /* kind: psi_line */
	/* ... these about a process, ... */
	SERIES_FAULTS, /* kind: fault_kind */
	SERIES_GROWTH, /* kind: growth_kind */
	SERIES_DELAYS, /* kind: delay */
	/* ... and this about a cgroup. */
	SERIES_LIMIT_EVENTS, /* kind: limit_event */
	NR_SERIES,
};

enum outcome { OUTCOME_LOCAL, OUTCOME_REMOTE, OUTCOME_RECLAIMED_LOCAL, OUTCOME_RECLAIMED_REMOTE };
enum tier_move { TIER_DEMOTED, TIER_PROMOTED };

/* A field that the series does not use is 0. A node that is not known is NO_NODE. */
struct key {
	int series, kind, cause, flag, cpu_node, node, peer;
};

#define KEY(which, ...) ((struct key){ .series = (which), __VA_ARGS__ })

/* A pattern matches any value in the fields that it does not name. */
#define ANY (-1)
#define PATTERN(which, ...)                                                              \
	KEY(which, .kind = ANY, .cause = ANY, .flag = ANY, .cpu_node = ANY, .node = ANY, \
	    .peer = ANY, __VA_ARGS__)

struct figures {
	int64_t count, bytes, ns, max_ns;
	int64_t min_free_bytes; /* the least that the key's peer had free; 0 if it has no peer */
};

struct tally {
	struct key key;
	struct figures figures;
};

struct scope {
	struct tally *tallies; /* in order of key */
	size_t count;
};

/* These stop well short of overflow, because the figures of a recording can be anything. */
int64_t figure_sum(int64_t a, int64_t b);
void figures_add(struct figures *sum, struct figures more);

void scope_add(struct scope *scope, struct key key, struct figures figures);
/* Add the figures of another subject. */
void scope_merge(struct scope *scope, const struct scope *more);
/* Add the same subject's figures of a later time. Levels, such as residency, are replaced. */
void scope_advance(struct scope *scope, const struct scope *later);
void scope_forget(struct scope *scope, int series);
void scope_free(struct scope *scope);

/*
 * Make nodes unknown in the largest series, the least telling node first, until the scope has at
 * most @most tallies. The series keep their sums. Returns how many tallies lost a node.
 */
int64_t scope_coarsen(struct scope *scope, size_t most);

/* The first match after @after, or from the start if that is NULL. */
const struct tally *scope_next(const struct scope *scope, struct key pattern,
			       const struct tally *after);

#define scope_for_each(each, scope, pattern)                                    \
	for (const struct tally *each = scope_next(scope, pattern, NULL); each; \
	     (each) = scope_next(scope, pattern, each))

struct figures scope_sum(const struct scope *scope, struct key pattern);

/* SUM(scope, SERIES_STALLS, .kind = STALL_COMPACTION).ns */
#define SUM(scope, which, ...) scope_sum(scope, PATTERN(which, __VA_ARGS__))

/* The match with the most bytes, or else the highest count; NULL if there is none. */
const struct tally *scope_largest(const struct scope *scope, struct key pattern);

/* What the subject allocated for itself. Pages that migration copies into are not included. */
int64_t scope_allocated_bytes(const struct scope *scope);
int64_t scope_remote_bytes(const struct scope *scope);

/*
 * How much there is to say about a scope, for ranking rows. A second's stall weighs as much as
 * a gigabyte allocated, and a second on a CPU as much as ten megabytes.
 */
double scope_weight(const struct scope *scope);

/* How a process ended, from SERIES_ENDINGS. */

/* "was killed by SIGBUS" or "exited with status 1", valid until the end of the block. */
#define ENDING_PHRASE(key) ending_phrase((char[PHRASE_SIZE]){ 0 }, key)
const char *ending_phrase(char *out, struct key key);

/* The key for a status as waitpid() gives it, of a process that the user named. */
struct key ending_of_status(int status);

/* One that was not an exit with status 0, or NULL. */
const struct tally *bad_ending(const struct scope *scope);

/*
 * A series is one kind of figure, such as stalls, split by the fields of its key. Each is
 * declared once, in series.c. The recording, the metrics and comparisons all follow that table.
 */

/* Each list ends with NULL, and is in the order of the enum that it names. */
extern const char *const reclaimer_names[];
extern const char *const reclaim_action_names[];
extern const char *const content_names[];
extern const char *const migration_reason_names[];
extern const char *const oom_constraint_names[];
extern const char *const request_names[];
extern const char *const obstacle_names[];
extern const char *const skip_cause_names[];
extern const char *const grouping_names[];
extern const char *const target_kind_names[];
extern const char *const machine_event_names[];
extern const char *const traffic_names[];

/* The index of @name in such a list, or -1. */
int name_index(const char *const *names, const char *name);

/* The feature that measures each kind of stall. */
extern const enum feature stall_features[NR_STALLS];

enum series_shape {
	SHAPE_LIST, /* [{dimensions..., measures...}] */
	SHAPE_MAP, /* {"name of the one dimension": {measures...}} */
	SHAPE_COUNTS, /* {"name of the one dimension": count} */
};

/* Where a series is kept. */
enum series_home { HOME_SCOPE, HOME_MACHINE, HOME_WAKER, HOME_FILE, HOME_SERVICE, HOME_LIMIT };

/* One of the members of struct figures. */
enum measure { MEASURE_COUNT, MEASURE_BYTES, MEASURE_NS, MEASURE_MAX_NS };
int64_t figure_of(struct figures figures, enum measure measure);

/* A Prometheus counter, which sums one measure over the dimensions that are not its labels. */
struct metric {
	const char *name;
	enum measure measure;
	const char *labels[3]; /* names of dimensions, of which only "node" may be a node */
	const char *help;
	unsigned int kinds; /* if not 0, a kind without its bit appears only once it has counted */
};

enum section { SECTION_LOCALITY, SECTION_STALLS, SECTION_EVICTIONS, SECTION_MIGRATIONS };

/* A line of "numatrace report A B". */
struct compared_line {
	const char *id, *label;
	enum measure measure;
	enum section section;
	int rank; /* its place in the section, from 0 */
	bool is_detail; /* it is left out of the text if it is 0 in both runs */
	const char *split; /* a dimension; each of its names then gets a line below this one */
	unsigned int only; /* if not 0, just the names of @split with these bits are summed */
};

struct series_format {
	const char *name;
	enum feature feature; /* without which the series is null */
	enum series_shape shape;
	enum series_home home;
	bool is_counted; /* only a trace without BPF has it */
	bool is_level; /* a later interval replaces it instead of adding to it */
	/* Each of the following lists ends with an entry that has no name. */
	struct field dimensions[6]; /* of struct key */
	struct field measures[6]; /* of struct figures */
	struct metric metrics[3];
	struct compared_line compared[5];
	struct {
		double count, bytes, ns;
	} weight; /* what one of each adds to scope_weight() */
};

extern const struct series_format series_formats[NR_SERIES];

/* Whether a header lists it. The series of a file's or a waker's row come and go with their table.
 */
static inline bool series_is_listed(const struct series_format *format)
{
	return format->home == HOME_SCOPE || format->home == HOME_MACHINE ||
	       format->home == HOME_LIMIT;
}

/* The dimension with this name, which must exist. */
const struct field *series_dimension(int series, const char *name);

/* The upper bound of a histogram bucket; UNKNOWN for the last, which has none. */
int64_t bucket_below_ns(int bucket);
