/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules about states and the flows, each of which is a pure function of a window. */
#pragma once

#include "model/assessment.h"
#include "model/thresholds.h"
#include "place/cures.h"
#include "sys/managers.h"
#include "util/text.h"
#include "util/units.h"

/* Why something happened to a process's memory. The order groups them for the functions below. */
enum cause {
	CAUSE_OTHER,
	CAUSE_SHORTAGE, /* of one node or of all, which only the room tells apart */
	CAUSE_MODE,
	CAUSE_BINDING,
	CAUSE_HUGE_PAGES,
	CAUSE_BOOST,
	CAUSE_LIMIT,
	CAUSE_REQUEST,
	CAUSE_TIERING,
	CAUSE_SPILL,
	/* The rest have nothing to do with reclaim, and so have only flows. */
	CAUSE_PASSING,
	CAUSE_BALANCER,
	CAUSE_ASKED_REMOTE,
	CAUSE_MEMORYLESS,
	CAUSE_POOL,
	CAUSE_FAILURE,
	NR_CAUSES,
};

static inline bool is_reclaim(enum cause cause)
{
	return cause <= CAUSE_SPILL;
}

/* The cause is the machine's, such as a setting, so all who suffer at once are one incident. */
static inline bool is_common_cause(enum cause cause)
{
	return cause != CAUSE_BINDING && cause != CAUSE_LIMIT && cause != CAUSE_REQUEST &&
	       cause != CAUSE_ASKED_REMOTE && cause != CAUSE_POOL && cause != CAUSE_FAILURE;
}

/* What a rule or a flow looks at. */
struct subject {
	const struct window *window; /* a stretch of the trace */
	const struct scope *scope; /* the subject's figures in that */
	/* For a state: the row's figures since the trace began, ... */
	const struct scope *so_far;
	const struct window *machine; /* ... and the trace so far, which has all of the services */
	struct plan *plan; /* for advise(): one plan for all findings, made on first use */

	/* A flow has these only in describe(). */
	const struct row *row;
	const struct assessment *assessment; /* of the row's sample, for harm() and describe() */
	const char *who; /* "mysqld (2214) and 2 other processes" */
};

/* A state of a service or a process, which is judged in every interval that has a sample of it. */
struct rule {
	const char *id;
	/* Set the text and the advice, and lower the severity if it is no warning. */
	void (*describe)(const struct subject *subject, struct finding *finding);
	/* Add the cure of a state that still holds. This may be costly, and is seldom called. */
	void (*advise)(const struct subject *subject, struct finding *finding);
	enum placing placing; /* if set, the rule is only about services with this verdict */
	/*
	 * How bad the subject's state is, as a multiple of the threshold. A finding needs 1.
	 * Without this, the service's remote memory decides.
	 */
	double (*harm)(const struct subject *subject);
	bool is_of_processes; /* it judges their rows, and not those of services */
	bool is_minor; /* it costs little, so it does not outrank incidents as other states do */
	bool spares_brief_jobs; /* a service that ends within PASSING_STATE_NS gets no finding */
	bool (*is_sampled)(const struct row *row); /* has_known_sample() if not set */
};

/* Of two services in the same state, the one with more memory at stake ranks first. */
static inline double harm_of_bytes(int64_t bytes)
{
	return 1 + (double)bytes / GIB;
}

extern const struct rule cpuset_apart_rule, remote_access_rule, resident_remote_rule,
	remote_cache_rule, threads_apart_rule, spread_over_nodes_rule, cpus_span_nodes_rule,
	node_crowded_rule, remote_executable_rule, interleave_defeated_rule;
extern const struct rule slow_access_rule, resident_slow_rule, service_stopped_rule;
extern const struct rule process_spans_nodes_rule, vm_misaligned_rule, ksm_across_nodes_rule;
extern const struct rule device_remote_rule;

/* The list ends with NULL. */
extern const struct rule *const rules[];

/* A cost that is none of the harms of reclaim, such as remote pages. It has a gauge of its own. */
struct flow_rule {
	const char *id;
	enum severity severity;
	enum cause cause; /* whose account it goes to */
	int64_t period_ns; /* in which a size of 1 is allowed */
	/* How much of it a scope has, in any unit. Rows without any are not looked at. */
	int64_t (*evidence)(const struct scope *scope);
	/* What one interval had of it, as a multiple of the threshold. */
	double (*size)(const struct subject *subject);
	/* Set the text and the advice for a whole episode. */
	void (*describe)(const struct subject *subject, struct finding *finding);
	int (*short_node)(const struct scope *scope); /* if set, the finding says what filled it */
	bool is_share_of_time;
	bool is_counted; /* the machine's counters show it, without BPF */
};

extern const struct flow_rule futile_passes_flow, skipped_flow, spilled_flow;
extern const struct flow_rule passed_over_flow, fragmented_flow, passed_over_info_flow;
extern const struct flow_rule hugetlb_short_flow, failed_flow, refused_flow;
extern const struct flow_rule churn_flow, promoting_flow, tiering_flow;
extern const struct flow_rule balancing_flow, futile_balancing_flow, balancing_burst_flow,
	balancing_returns_flow;
extern const struct flow_rule asked_remote_flow, memoryless_flow;

/* Where several flows of one account cross their thresholds, the first names the finding. */
#define NR_FLOW_RULES 18
extern const struct flow_rule *const flows[NR_FLOW_RULES];

/* The evidence of all the flows of a cause. */
double flow_evidence(enum cause cause, const struct scope *scope);
/* The size of @bytes, as a share of the node that has most of those which match @pattern. */
double size_of_bytes(const struct subject *subject, int64_t bytes, struct key pattern,
		     struct share_of_node threshold);

/* Whether node reclaim freed next to nothing, so that the pages went remote all the same. */
bool are_passes_futile(const struct subject *subject);
/* What went remote from a node that was not short, and not by the kernel's intention. */
int64_t unintended_bytes(const struct scope *scope);
/* The share of the balancer's work for the subject that was promotion from a slow tier. */
double share_for_promotion(const struct subject *subject);
/* The size of that share of the balancer's time, as a lasting cost. */
double size_of_balancing(const struct subject *subject, double share);

/* Add to a finding what filled a node, which with NO_NODE is the fullest, or the machine. */
void add_what_filled_node(const struct window *window, int node, struct finding *finding);
void add_what_filled_machine(const struct window *window, struct finding *finding);

/* The manager of a process's service, or NULL if the window has no sample of that. */
const struct manager *manager_of_process(const struct window *window, int pid);
/* Add the advice for a task that a binding or a cgroup's limit held back. @manager may be NULL. */
void advise_on_binding(struct finding *finding, const struct header *header, int node,
		       enum confinement confinement, const struct manager *manager);
void advise_on_limit(struct finding *finding, const struct header *header,
		     const struct manager *manager);
/* The same for waits for huge pages, given the settings at the time. */
void advise_on_huge_pages(struct finding *finding, const struct settings *settings);

/* Phrases, each valid until the end of the block. */

#define ALL_TARGETS "the traced tasks"
/* "mysqld (2214)" */
#define PROCESS_PHRASE(name, pid) \
	((pid) ? PHRASE("%s (%d)", (name) ?: "?", pid) : (name) ?: ALL_TARGETS)
/* "1 request" */
#define COUNT_PHRASE(count, noun) PHRASE("%lld " noun "%s", (long long)(count), PLURAL(count))
/* "node 0" */
#define NODE_PHRASE(node) ((node) == NO_NODE ? "a node" : PHRASE("node %d", node))
/* "node 1 (at least 470 MiB free)" */
#define ROOM_PHRASE(tally)                                                                      \
	((tally)->key.peer == NO_NODE ? "another node" :                                        \
	 !(tally)->figures.min_free_bytes ?                                                     \
					PHRASE("node %d", (tally)->key.peer) :                  \
					PHRASE("node %d (at least %s free)", (tally)->key.peer, \
					       BYTES((tally)->figures.min_free_bytes)))

/* Add what bears on a verdict. Each reason to doubt that anyone need act makes it an info. */
void qualify_placing(const struct assessment *assessment, struct finding *finding);
/* A rule's advise(), with the commands that a plan has for the finding's services. */
void advise_on_placing(const struct subject *subject, struct finding *finding);
/* The subject in that plan, or NULL. */
const struct occupant *planned_occupant(const struct subject *subject);
/* Whether those commands bring the subject's memory up from a slow tier. */
bool plan_lifts(const struct subject *subject);
/* Add to *@text what the commands for an occupant that moves will do. */
void describe_move(const struct plan *plan, const struct occupant *occupant, char **text);
/* Advise on a file of the service's code that should be cached on one of @nodes. */
void advise_on_code(const struct window *machine, const struct service *service, const char *path,
		    const struct idset *nodes, struct finding *finding);

/* Whether it is well placed, but shares full CPUs with its like while a node is idle. */
bool is_crowded(const struct window *window, const struct row *row);
