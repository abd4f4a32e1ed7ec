/* SPDX-License-Identifier: GPL-2.0-only */
/* The judge follows a trace interval by interval, and turns it into findings with episodes. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"
#include "place/plan.h"
#include "sys/host.h"

/* Where the machine had room, which is free memory or cache that nobody is using. */

/* The room that there was while one node reclaimed. */
enum room_kind { FREE_ELSEWHERE, CACHE_ELSEWHERE, CACHE_HERE, NO_ROOM, NR_ROOM_KINDS };

struct shortage {
	enum room_kind room;
	int node, other_node; /* each may be NO_NODE */
	int64_t other_bytes; /* the other node's room; 0 if it is not known */
	int64_t unwritten_bytes; /* of the node's cache */
};

/* Each node as it is now, with its traffic of the last moments. It starts as 0. */
struct rooms {
	const struct host *host;
	struct interval recent;
};

void rooms_advance(struct rooms *rooms, const struct host *host, const struct interval *interval);
void rooms_free(struct rooms *rooms);

/*
 * The room beside a short node. What was @seen of free memory at the moment outranks the samples,
 * which may be from after an exit. A task that @is_held there cannot use what its own node has
 * without reclaiming it, so for such a task the other nodes come first.
 */
struct shortage shortage_on(const struct rooms *rooms, int node, enum room seen, bool is_held);
/* The same for an OOM kill. The kernel would have dropped any cache that the task could reach. */
struct shortage shortage_of_kill(const struct rooms *rooms, const struct oom_kill *kill);

/* What has been announced of an episode that has not ended. The id is NULL if nothing has. */
struct told {
	const char *id;
	enum severity severity;
};

/* The caller fills in the first members, and leaves the rest 0. */
struct judge {
	const struct window *whole; /* the trace so far; the caller keeps it up to date */
	/* If set, this is told as each episode starts and ends. The finding has just that one. */
	void (*on_episode)(void *context, const struct finding *finding, bool starts,
			   int64_t time_ns);
	void *context;

	struct finding_state *ids; /* one for each id that a trace can make */
	struct findings findings; /* of the episodes that are over */
	int64_t lost_episodes; /* those that found no room among the findings */
	struct account *accounts;
	size_t nr_accounts;
	struct spell *spells; /* one for each cause */
	struct state *states;
	size_t nr_states;
	struct rooms rooms;
	struct node_sample *owned; /* the nodes when their owners were last looked for, ... */
	size_t nr_owned;
	int64_t owned_ns; /* ... which was at this time */
	struct plan plan; /* for the cures as of the last samples, if any needed one */
};

/* Which findings hold at this moment. */
const struct finding_state *judge_states(struct judge *judge);

/* Add those findings themselves, as they stand now and the worst first. */
void judge_active(struct judge *judge, struct findings *findings);

/* Judge the interval that has just been added to the whole window. This fits a replay's hook. */
void judge_add(void *judge, const struct interval *interval);

/*
 * End all episodes, so that judge->findings has every finding, the worst first. The whole window
 * is then told of the episodes that were lost, and is ranked for showing.
 */
void judge_finish(struct judge *judge, struct window *whole);
void judge_free(struct judge *judge);

/*
 * Whether a finding with this id, or with NULL any, reached this severity or a higher one. That
 * includes the thresholds that an incident crossed before a graver harm gave it another id.
 */
bool judge_has_found(struct judge *judge, const char *id, enum severity severity);

/* Whether a trace can make a finding with this id. */
bool is_trace_finding(const char *id);
/* The same for a trace without BPF. */
bool is_counted_finding(const char *id);

/* Findings about how many nodes the kernel sees. Adds numa_hidden, or single_node, or nothing. */
void find_hidden_numa(const struct host *host, struct findings *findings);

/* For use outside a trace: add the findings about each of the window's services, by the rules that
 * a trace applies. */
void service_findings(const struct window *window, struct findings *findings);
