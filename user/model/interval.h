/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interval is the one unit of data: all that changed during one stretch of a trace. The
 * sources make intervals, a recording stores them, and a window is a sum of them.
 */
#pragma once

#include "model/series.h"
#include "model/service.h"
#include "sys/host.h"
#include "sys/symbols.h"

/* A table of processes, threads, cgroups or files. Each row has a scope of its own. */

#define MAX_ROWS 1024
#define OTHER_ROW_NAME "(other)"
#define INTERRUPTS_ROW_NAME "(interrupts)"

enum table_id {
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_CGROUPS,
	TABLE_FILES,
	TABLE_WAKERS, /* the processes that woke kswapd, whether or not they are targets */
	TABLE_DISPLACED, /* what a target lost of one file or to swap, for one other process */
	TABLE_SERVICES, /* an interval has the services that were sampled in it */
	TABLE_LIMITS, /* without BPF: the targets' cgroups that have hit a memory limit */
	NR_TABLES,
};

struct table_format {
	const char *name;
	enum series_home home; /* of the series that its rows hold */
	struct field fields[8];
};

extern const struct table_format table_formats[NR_TABLES];

/* The table that --by chooses. */
#define TABLE_OF_GROUPING(by) ((enum table_id)(TABLE_PROCESSES + (by)))

/* The id of a row that user space makes. It differs from every id that the kernel side gives. */
#define OWN_ROW(number) ((uint64_t)(number) << 2)
/* The same for a row that is a sum of others. */
#define GROUP_ROW(hash) ((OWN_ROW(hash) | 3) % ROW_NAMED)

/* All strings are on the heap, already escaped, and NULL where they are not known. */
struct row {
	/* It is the same in every interval, and new when a PID is used again. */
	uint64_t id; /* comes first, for by_u64() */
	char *name; /* a comm or a path */
	int pid, tid; /* 0 if the row is no task, or none of this PID namespace */
	int members; /* if the sieve made it of several rows: the most in any one interval */
	bool is_named; /* a process that was given with -p or as the command */
	char *allowed_cpus; /* a process's affinity as a CPU list, if it was sampled */
	char *limit_cgroup; /* if it waited at a limit: the cgroup with its tightest, ... */
	int64_t limit_bytes; /* ... and that limit */
	char *device; /* of a file, as MAJOR:MINOR */
	int64_t inode; /* of a file or a cgroup */
	/*
	 * In TABLE_DISPLACED, pid and name are the victim's. These are the process for which
	 * reclaim ran, which may be the victim itself, and the file, which is NULL for swap.
	 */
	int cause_pid;
	char *cause_name, *path;
	struct service *service; /* in TABLE_SERVICES, its latest sample, ... */
	bool is_gone; /* ... which is its last, because it has ended or changed since, ... */
	int64_t sampled_ns; /* ... and in a window, the end of the interval that had it */
	bool is_untold; /* no earlier interval had the sample of this service that is gone */
	int64_t age_ns; /* of that sample, at the end of the interval or of a ranked window */
	int64_t seen_ns; /* in a window, when it was taken */
	struct row_verdict {
		bool is_known;
		int placing; /* an enum placing */
		int busy_node; /* to which a large and busy service is confined, or UNKNOWN */
	} verdict; /* in a window, on that sample */
	struct scope scope;
	double weight; /* in a window, it fades with the time ... */
	int64_t weighed_ns; /* ... that has passed since this one */
	int64_t size; /* in a window, what it takes of MAX_TABLE_SIZE */
};

struct rows {
	struct row *items; /* by id; after rows_rank(), the weightiest first */
	size_t count;
	int64_t folded; /* how many times a row has been summed with others */
};

#define rows_for_each(each, rows) array_for_each(each, (rows)->items, (rows)->count)

/* Find or add. The pointer holds until the next call. */
struct row *rows_get(struct rows *rows, uint64_t id);
/* NULL if there is none. */
const struct row *rows_find(const struct rows *rows, uint64_t id);
/* The row of the service that has this process, or NULL. */
const struct row *service_with_pid(const struct rows *services, int pid);
void row_rename(struct row *row, const char *raw_name);

/*
 * Add the rows of an interval that ends at @time_ns. Beyond MAX_ROWS or MAX_TABLE_SIZE, those with
 * the least recent weight are folded into one, so that dead processes cannot hold the table for
 * ever. Returns how many tallies lost a node, as scope_coarsen() does.
 */
int64_t rows_advance(struct rows *rows, const struct rows *later, int64_t time_ns);

/* Order the rows by all the weight that they ever had. */
void rows_rank(struct rows *rows);
void row_free(struct row *row);
void rows_free(struct rows *rows);

/*
 * What keeps a window small on a machine with many nodes, where counters grow with the cube of
 * their number. Each line of a recording is one window, so these bounds make every line readable.
 */

#define MAX_SUM_TALLIES 65536 /* in the totals, and in a row of OTHER_ROW_NAME */
#define MAX_ROW_TALLIES 32768
/* By row_size(), without the row of OTHER_ROW_NAME. */
#define MAX_TABLE_SIZE (20 * MIB)

/* A value of JSON counts as at least this size, so that a bound on size is one on values too. */
#define VALUE_SIZE 27LL
#define TALLY_SIZE (11 * VALUE_SIZE)

#define LOST_NODE_DETAILS "node_details"

/* The most bytes that the row can take as JSON. */
int64_t row_size(const struct row *row);

/* What holds for a whole trace: the machine, what was asked for, and what can be measured. */

struct unavailable {
	char *feature, *reason;
};

/* All strings are on the heap, and belong to the header. */
struct header {
	struct host host; /* as it was at the start */
	bool early_lru_gen; /* the first multi-generational LRU, which reclaims at any mode */
	bool memory_cgroup_v1, cpuset_cgroup_v1; /* that controller has the files of cgroup v1 */
	int64_t started_unix_s;
	int64_t started_unix_ns; /* the same more exactly; either may be UNKNOWN */
	/* When the clock is set, started_unix_ns moves with it, so that later times are right. */
	int64_t clock_step_ns; /* by how much in all, ... */
	int64_t clock_set_ns; /* ... and when that last happened */
	enum target_kind target;
	char *title; /* the target in words */
	bool is_command, stalls_only;
	bool no_bpf; /* the figures are from the kernel's own counters */
	bool is_from_log; /* they are from one report in the kernel's log */
	enum grouping by;

	bool has_table[NR_TABLES];
	bool lacks[NR_FEATURES];
	/* The reasons, for people. A recording can also name features of a later version. */
	struct unavailable *unavailable;
	size_t nr_unavailable;
	/*
	 * What a recording does not hold, usually because it is older than that series or member.
	 * A map has a bit for each of its members. For a list, all bits are set or none.
	 */
	unsigned int absent[NR_SERIES];
	bool is_segment; /* it starts in the middle of a trace, or is not meant to have a summary */
};

#define WHOLE_SERIES (~0U)

/* The clock was set, or the machine woke up: it showed @to where it would have shown @from. */
struct clock_step {
	int64_t time_ns, from_unix_ns, to_unix_ns;
};

/* What a reader must know if the clock was set during the trace, on the heap; or NULL. */
char *header_clock_note(const struct header *header);

/* Does nothing if the feature is unavailable already: the first reason stays. */
void header_add_unavailable(struct header *header, const char *feature, const char *reason);
bool header_is_unavailable(const struct header *header, const char *feature);
/* This is unavailable to a trace in a PID namespace. */
#define HOST_PROCESSES "host_processes"
void header_free(struct header *header);

/* Whether the trace measured anything that @pattern can match. */
bool is_measured(const struct header *header, struct key pattern);

/* Replace those of @figures that the trace could not measure for this key with UNKNOWN. */
struct figures as_measured(const struct header *header, struct key key, struct figures figures);

/* Like SUM(), but it tells "none" from "not measured". */
#define MEASURED(header, scope, which, ...) \
	as_measured(header, PATTERN(which, __VA_ARGS__), SUM(scope, which, __VA_ARGS__))

/* Bytes dropped or swapped out. A page that was written back counts once it is dropped. */
int64_t measured_evictions(const struct header *header, const struct scope *scope);

/* The same with the slab that was freed and the pages that were demoted. */
int64_t measured_reclaim(const struct header *header, const struct scope *scope);

/* The time of a scope's stalls or, without BPF, of its delays. */
int64_t measured_waits_ns(const struct header *header, const struct scope *scope);

/* The bytes of a file's row that were loaded into the cache, or else evicted from it. */
int64_t measured_file_bytes(const struct header *header, const struct row *file, int node,
			    enum file_event event);

/* An interval, and a window. */

/* How many of each a window lists. It counts the rest as lost. */
#define MAX_OOM_KILLS 64
#define MAX_SETTING_CHANGES 64

/* A node at the end of the interval, with the growth of its own counters during it. */
struct node_sample {
	int node;
	int64_t free_bytes, cache_bytes;
	int64_t hits, misses, foreign, local, other; /* allocations of the whole machine */
	struct contents contents; /* at the fuller end of an interval; of a window, the fullest */
	/* Of the cache: what has been used only once, and what is dirty or under writeback. */
	int64_t idle_cache_bytes, unwritten_bytes;
	/* The cache that anybody's shortage evicted, and what of it was missed and came back. */
	int64_t evicted_bytes, read_again_bytes;
};

/* A single stall, as -e shows it. These pass by one at a time, and no interval keeps them. */
struct stall {
	int64_t time_ns, ns, freed_bytes, others_free_bytes;
	int pid, tid, node, order;
	enum reclaimer kind;
	char *comm;
	const struct stack *stack; /* or NULL */
};

struct oom_kill {
	int64_t time_ns;
	enum oom_constraint constraint;
	int pid, victim_pid;
	char *comm, *victim_comm;
	int other_node; /* a node that had room, or NO_NODE */
	int64_t other_free_bytes; /* on that node, or UNKNOWN */
};

struct setting_change {
	int64_t time_ns;
	enum setting setting;
	char from[SETTING_SIZE], to[SETTING_SIZE];
};

/* Losses go by name, because a recording can have kinds that only a later version knows. */
struct loss_count {
	char *what;
	int64_t count;
};

/* All strings and lists are on the heap, and belong to the interval. */
struct interval {
	int64_t time_ns; /* of its end; like all times, it counts from the start of the trace */
	int64_t duration_ns;
	struct scope totals; /* of all targets */
	struct scope machine; /* the series that are not about the targets */
	struct rows tables[NR_TABLES];
	struct node_sample *nodes;
	size_t nr_nodes;
	struct oom_kill *oom_kills;
	size_t nr_oom_kills;
	struct setting_change *changes;
	size_t nr_changes;
	struct loss_count *lost;
	size_t nr_lost;
};

#define nodes_for_each(each, interval) array_for_each(each, (interval)->nodes, (interval)->nr_nodes)

struct window {
	const struct header *header;
	struct interval sum;
	struct settings settings; /* as they are at its end */
	int64_t oom_kills[OOM_MEMCG + 1]; /* by constraint, whether the sum lists them or not */
};

/* NULL if the interval has no sample of that node. */
struct node_sample *interval_node(const struct interval *interval, int node);
void interval_lose(struct interval *interval, const char *what, int64_t count);
/* How many were lost of this kind; 0 if the interval does not name it. */
int64_t interval_lost(const struct interval *interval, const char *what);
/* This process was given with -p or as the command, so its row is the last to be folded. */
void interval_mark_named(struct interval *interval, int pid);
/* Drop the OOM kills and the changes of settings. */
void interval_drop_events(struct interval *interval);
void interval_free(struct interval *interval);

/* An empty window. It is freed with interval_free() on its sum. */
struct window window_open(const struct header *header);

/* Add the next interval. Live traces and replays both make all of their sums with this. */
void window_add(struct window *window, const struct interval *next);

/* Order each table for showing, the weightiest row first. No interval may be added afterwards. */
void window_rank(struct window *window);

/* Whether any node has hugetlb pages, used or not. */
bool window_has_pool(const struct window *window);

/* The scope in which a series of this window is kept, unless it belongs to a table. */
const struct scope *window_scope_of(const struct window *window, int series);

/* The memory that a node could give without harming anyone. */

/* The size of a node. Where it is not known or has no memory, the largest stands in for it. */
int64_t node_size(const struct host *host, int node);

/* The node's cache that nobody is using. The sample's traffic is that of @duration_ns. */
int64_t unused_cache_bytes(const struct host *host, const struct node_sample *node,
			   int64_t duration_ns);

/* A node's free memory and unused cache at the end of the window. */
int64_t room_on(const struct window *window, int node);
/* Whether the node kept evicting cache that was in use, over the sample's @duration_ns. */
bool comes_back(const struct host *host, const struct node_sample *node, int64_t duration_ns);

/*
 * The sieve keeps a recording small on a busy machine. It lets the rows that matter stay in an
 * interval, and sums the others into a few, so that each table still adds up as it did.
 */

/* So many tasks, cgroups or files of an interval keep rows of their own. */
#define SIEVE_ROWS 40
#define SIEVE_STAGES 9

/* Start with zeros. */
struct sieve {
	struct standings {
		struct standing *items; /* by the id of the row */
		size_t count;
	} stages[NR_TABLES][SIEVE_STAGES];
};

/* Give it every interval of a trace, in order. */
void sieve_interval(struct sieve *sieve, struct interval *interval);
void sieve_free(struct sieve *sieve);
