/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A case of "numatrace verify", as plain data: settings, steps that prepare the machine, one
 * measured request, and what is expected of it. Every case comes from an experiment file.
 */
#pragma once

#include "util/base.h"
#include "util/json.h"

#define NR_MODES 8
/* The most steps, settings or conditions that a case may have. */
#define MOST_IN_CASE 16
/* A promise and the mode add at most this many conditions. */
#define MOST_IMPLIED 6
#define MOST_DEPARTURES 4

enum fill_kind {
	FILL_CLEAN,
	FILL_MAPPED,
	FILL_DIRTY,
	FILL_TMPFS,
	FILL_ANON,
	NR_GRID_FILLS,
	FILL_SLAB = NR_GRID_FILLS,
	NR_FILLS,
};

/* It ends with NULL. */
extern const char *const fill_names[NR_FILLS + 1];

/* A step names its node by number, or by one of these. */
enum role { ROLE_HOME = -2, ROLE_OTHER = -3, ROLE_NEAR = -4, ROLE_FAR = -5 };
#define NR_ROLES 4

enum step_kind { STEP_FILL, STEP_HOLD, STEP_FRAGMENT, STEP_CHURN, STEP_RUN, STEP_START };

struct step {
	enum step_kind kind;
	int line, node;
	int64_t bytes; /* 0 for the step's own choice; of a hold, those above the watermark */
	enum fill_kind fill;
	bool at_high; /* the watermark of a hold, which otherwise is the low one */
	const char *command;
};

enum request_kind {
	REQUEST_PAGES, /* faults on anonymous memory */
	REQUEST_HUGE_PAGES,
	REQUEST_READ, /* these two fill the page cache */
	REQUEST_WRITE,
	REQUEST_MOVABLE, /* these three come from the module */
	REQUEST_KERNEL,
	REQUEST_NOWAIT,
	REQUEST_COMMAND,
};

/* How the request comes to the home node. */
enum route {
	ROUTE_LOCAL,
	ROUTE_PREFERRED,
	ROUTE_PREFERRED_MANY,
	ROUTE_BIND,
	ROUTE_INTERLEAVE,
	ROUTE_WEIGHTED_INTERLEAVE,
	ROUTE_CPUSET,
	ROUTE_REMOTE_CPU, /* preferred, from another node's CPU */
	ROUTE_VIA_NEAR, /* falling back from a node within the reclaim distance */
	ROUTE_VIA_FAR, /* the same from beyond it */
};

struct request {
	int line; /* 0 if the case has none */
	enum request_kind kind;
	enum route route;
	int64_t bytes; /* 0 for the bench's size */
	int threads, order;
	const char *command;
};

struct assignment {
	int line; /* 0 for one from the command line */
	const char *value;
	char path[160];
};

/* min_unmapped_ratio is a number, UNKNOWN to leave it as it is, or one of these. */
enum {
	UNMAPPED_BELOW_FILL = -2, /* but above what the node caches besides */
	UNMAPPED_ABOVE_FILL = -3,
};

/* A name for some conditions that the kernel's documentation promises. */
struct promise {
	const char *name, *text;
	const char *conditions[3]; /* they end with NULL */
	bool needs_fill;
	bool any_reclaim; /* the node is the only choice, so other kinds of reclaim run too */
	bool at_boot; /* it needs no experiment */
};

enum figure {
	FIGURE_LOCAL,
	FIGURE_REMOTE,
	FIGURE_PLACED,
	FIGURE_FAILED,
	FIGURE_EVICTED,
	FIGURE_KEPT,
	FIGURE_SWAPPED,
	FIGURE_WRITTEN,
	FIGURE_KSWAPD,
	FIGURE_STALLED, /* a time; those before it are bytes, and those after it counts */
	FIGURE_STALLS,
	FIGURE_PASSES,
	FIGURE_FAILED_PASSES,
	FIGURE_HUGE_PAGES,
	FIGURE_VMSTAT,
};

enum { IF_LESS = 1, IF_EQUAL = 2, IF_MORE = 4 };

/* A comparison such as "evicted <= 150%". */
struct condition {
	int line;
	char text[80];
	enum figure figure;
	int node; /* a number, a role, or UNKNOWN for all */
	char counter[48]; /* of FIGURE_VMSTAT */
	unsigned int holds; /* IF_* */
	int64_t value;
	double share; /* in place of a value: of the request or, for FIGURE_KEPT, of the fill */
	const char *forbids; /* if the mode implies the condition, what breaking it means */
	bool is_excusable; /* by a known departure */
};

struct conditions {
	size_t count;
	struct condition items[MOST_IN_CASE + MOST_IMPLIED];
};

/* A way in which kernels are known to break what a case expects. */
struct departure {
	const char *name, *text;
	struct conditions signature;
};

struct verify_case {
	char name[48];
	const char *file;
	int line, guest_line;
	const char *why; /* or NULL */
	const char *guest; /* options for scripts/guest, or NULL */
	int mode; /* zone_reclaim_mode during the request, or UNKNOWN for the machine's own */
	int unmapped_ratio;
	struct assignment settings[MOST_IN_CASE];
	size_t nr_settings;
	struct step steps[MOST_IN_CASE];
	size_t nr_steps;
	struct request request;
	const struct promise *promise; /* or NULL */
	struct conditions expected;
	struct departure departures[MOST_DEPARTURES]; /* any other breach is a failure */
	size_t nr_departures;
	bool quiet; /* it runs with everything off that would disturb it */
	bool in_grid; /* a cell of the table of modes against fills */
	bool only_with_all;
	bool unsteady; /* its outcome differs from run to run */
};

struct case_list {
	struct verify_case *items;
	size_t count;
	char **texts; /* of the files, which the cases point into */
	size_t nr_texts;
};

static inline bool case_needs_module(const struct verify_case *c)
{
	return c->request.kind >= REQUEST_MOVABLE && c->request.kind <= REQUEST_NOWAIT;
}

static inline bool case_requests_cache(const struct verify_case *c)
{
	return c->request.kind == REQUEST_READ || c->request.kind == REQUEST_WRITE;
}

/* Whether the case is about what node reclaim does by itself. */
static inline bool case_is_of_node_reclaim(const struct verify_case *c)
{
	return c->promise && !c->promise->any_reclaim;
}

/* The comparisons that the file gives the case, with its signatures. NULL after the last. */
const struct condition *case_condition(const struct verify_case *c, size_t index);
/* Whether one of those is of a figure in this range. */
bool case_compares(const struct verify_case *c, enum figure first, enum figure last);

static inline bool case_needs_trace(const struct verify_case *c)
{
	return c->request.command || case_compares(c, FIGURE_STALLED, FIGURE_STALLS);
}

/* The kind of the case's first fill, or NR_FILLS. */
enum fill_kind case_fill(const struct verify_case *c);

/* Whether the figure of this name in /proc/vmstat only grows. */
bool vmstat_is_counter(const char *name);

/* What the case expects, as a phrase on the heap. */
char *case_expectation(const struct verify_case *c);

/* The cases of experiments/catalogue, in the order in which they run. */
void catalogue_read(struct case_list *cases);

/* Reading experiment files. docs/kernels.md describes them. */

/* All of these complain with the line and the cause, and then return -EINVAL. */

/* Add the cases of a file. They point into its text, which is kept until the program ends. */
int cases_read(struct case_list *cases, const char *path);
int cases_parse(struct case_list *cases, const char *path, char *text);

/* Give @c a setting from the command line, "NAME=VALUE", in place of the file's. */
int case_override(struct verify_case *c, const char *assignment);

/* The line that is being read. */
struct line {
	const char *file;
	int number; /* 0 on the command line */
	const char *keyword;
	char *rest; /* what has not been taken yet */
	struct verify_case *c;
};

int line_refuse(const struct line *line, const char *format, ...) PRINTF_LIKE(2);
/* Take the next word. NULL at the end of the line. */
char *line_word(struct line *line);
/* Take all that is left of the line. */
char *line_rest(struct line *line);
/* The index of @word among @choices, which end with NULL. @what names it for the message. */
int line_choose(const struct line *line, const char *what, const char *word,
		const char *const *choices);

int parse_step(struct line *line, enum step_kind kind);
int parse_allocate(struct line *line);
int parse_measure(struct line *line);
int parse_setting(struct line *line);
int parse_expectation(struct line *line);
int parse_departure(struct line *line);
int parse_signature(struct line *line);
int parse_condition(const struct line *line, const char *text, struct condition *condition);

/* What an experiment showed, and the verdict on it. Plain data: no root is needed to judge. */

/* A few passes may be those of other tasks, since the counters are the whole machine's. */
#define STRAY_PASSES 8

/* The tracer's account of the request. */
struct traced {
	bool valid;
	int64_t home_bytes, away_bytes;
	int64_t passes, freed_bytes, stalled_ns; /* of node reclaim */
	int64_t all_stalls, all_stalled_ns; /* of every kind */
	int64_t lost_events; /* for which the kernel skipped a hook */
};

struct node_seen {
	int64_t node;
	int64_t placed_bytes; /* of the request */
	int64_t fill_bytes, evicted_bytes;
	int64_t headroom_bytes; /* that a hold left, or UNKNOWN if the node was not held */
	int64_t traced_bytes;
};

struct observation {
	int roles[NR_ROLES]; /* their nodes, with the home node first */
	struct node_seen *nodes; /* all that have memory */
	size_t nr_nodes;
	int64_t min_unmapped_ratio, min_slab_ratio;
	int64_t wanted_bytes; /* the part of the request that wanted the home node */
	int64_t unwanted_bytes; /* the rest of it, which only interleaving has */
	int64_t home_bytes, away_bytes; /* where the request landed */
	int64_t failed_bytes; /* blocks that the kernel refused the module */
	bool cut_short; /* because reclaim kept scanning in vain */
	int64_t elapsed_ns;
	int64_t fill_bytes, evicted_bytes;
	/* From the machine's own counters. */
	int64_t failed_passes;
	int64_t good_passes; /* UNKNOWN before 6.12 */
	int64_t file_written_bytes, swapped_bytes, kswapd_bytes, huge_pages;
	json_t *vmstat; /* the growth of each counter */
	struct traced traced;
};

/* NULL if the node has no memory. */
struct node_seen *observation_node(const struct observation *seen, int node);
/* Of a counter of /proc/vmstat; UNKNOWN if the kernel has none of that name. */
int64_t observed_growth(const struct observation *seen, const char *name);
json_t *observation_json(const struct observation *seen);
/* Read such an object back. The roles and the split of the request are those of @seen. */
void observation_read(struct observation *earlier, const json_t *object,
		      const struct observation *seen);
void observation_free(struct observation *seen);

/* One word: "reclaims", "spills", "futile" (it spills after passes that failed) or "mixed". */
const char *outcome_of(const struct observation *seen);

/* All that the case is judged by: what its mode forbids, its comparisons, and its promise. */
void conditions_of(struct conditions *all, const struct verify_case *c,
		   const struct observation *seen);
bool condition_holds(const struct condition *condition, const struct observation *seen);
/* Whether its figure moved by at most a quarter of the request, or a count or time by a half. */
bool condition_is_near(const struct condition *condition, const struct observation *seen,
		       const struct observation *earlier);

enum verdict {
	VERDICT_PASS,
	VERDICT_OBSERVED,
	VERDICT_XFAIL,
	VERDICT_FAIL,
	VERDICT_SKIP,
	VERDICT_ERROR, /* says nothing about the kernel */
	VERDICT_XPASS, /* a known departure did not happen */
	NR_VERDICTS,
};

extern const char *const verdict_names[NR_VERDICTS + 1]; /* it ends with NULL */

struct result {
	const struct verify_case *c;
	bool multigen; /* which LRU it ran with */
	bool measured; /* whether @seen is filled in */
	struct observation seen;
	enum verdict verdict;
	bool disturbed; /* a precondition did not last, so the experiment is void */
	int void_runs; /* such experiments that came before this one */
	bool blames_multigen;
	char note[320]; /* why it was skipped, failed or could not be judged */
	const struct saved_case *saved; /* the same case in the baseline, or NULL */
};

/* Give the result a verdict and a note. */
void result_conclude(struct result *result, enum verdict verdict, const char *format, ...)
	PRINTF_LIKE(3);

/* Hold result->seen against the case's conditions, and the witnesses against each other. */
void judge(struct result *result);

/* Run the case of @result again under this LRU. @again starts zeroed. */
typedef void rerun_fn(const void *context, const struct verify_case *c, bool multigen,
		      struct result *again);

/*
 * A failure stands only if it happens again. Multi-generational LRU is named as its cause only if
 * the case keeps failing with it and passing without it, in turn.
 */
void confirm_failure(struct result *result, rerun_fn *rerun, const void *context);

/* The departure whose signature fits, or else the first. Its name is NULL if there is none. */
const struct departure *departure_of(const struct result *result);

/* The conditions that a failed case broke, with their figures, as a new object. */
json_t *breaches_of(const struct result *result);

const char *lru_name(bool multigen);

/* The exit status of a run with these counts of each verdict. */
int verdicts_status(const int counts[NR_VERDICTS]);

/* A saved run, so that only what differs from it fails. */

struct saved_case {
	const char *name, *lru;
	enum verdict verdict;
	const char *outcome; /* NULL if nothing was measured */
	const char *departure; /* NULL if the case had none */
	const json_t *seen; /* as from observation_json() */
};

struct baseline {
	const char *path; /* NULL if there is none */
	json_t *json; /* holds the strings */
	struct saved_case *cases; /* without those that were skipped or in error */
	size_t count;
};

/* Complains and returns -EINVAL if @path is not the output of "verify -j". */
int baseline_read(struct baseline *baseline, const char *path);
/* A @lru of NULL matches either. Returns NULL if the baseline has no verdict on the case. */
const struct saved_case *baseline_find(const struct baseline *baseline, const char *name,
				       const char *lru);
void baseline_free(struct baseline *baseline);

enum change {
	CHANGE_NOT_SAVED,
	CHANGE_NONE,
	CHANGE_FOUND,
	CHANGE_UNKNOWN, /* the baseline has a verdict, but this run has none */
	NR_CHANGES,
};

enum change change_of(const struct result *result);

/* The exit status of a run against a baseline. Complains if that is STATUS_FAILED. */
int changes_status(const struct result *results, size_t count);
