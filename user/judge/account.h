/* SPDX-License-Identifier: GPL-2.0-only */
/* An account holds the harm of one incident: its causes, its culprits, its victims, its nodes. */
#pragma once

#include "judge/ledger.h"
#include "judge/posting.h"

/* A meter follows one gauge for as long as the harm keeps the pace of its threshold. */

struct meter {
	double size; /* of the present run */
	double slack_ns; /* how long that could go on without more */
	double now; /* the size of the present interval, which is not yet in those */
};

/* One for each gauge. */
struct meters {
	struct meter of[NR_GAUGES];
};

enum severity gauge_severity(int gauge);

void meters_add(struct meters *sum, const struct meters *more);
/*
 * The largest size that a run of this severity has with the present interval, or 0 if all have
 * fallen behind. From 1 on, it has crossed its threshold.
 */
double meters_reach(const struct meters *meters, enum severity severity, int64_t duration_ns);
/* Whether the present interval had enough of this severity to keep pace for @span_ns. */
bool meters_cover(const struct meters *meters, enum severity severity, int64_t span_ns);
/* End the present interval. */
void meters_advance(struct meters *meters, int64_t duration_ns);
/* End the runs of warnings, but keep the present interval. */
void meters_restart(struct meters *meters);

/* Every weight is a sum of sizes, with one figure for the gauges of each severity. */
typedef double weights[NR_SEVERITIES];

/* The processes of one name, as the victims of an account or as the culprits of one cause. */
struct program {
	char *name; /* NULL if they are not known */
	enum cause cause;
	weights weight;
	double done_to_others; /* of the weight of warnings */
	struct harm harm;
	struct figures waits[NR_STALLS];
	char *file; /* that they read again most, ... */
	int64_t file_bytes; /* ... and at least this much of it */
	struct instance {
		int pid, count; /* a PID of 0 stands for at least @count of them */
		weights weight;
	} * instances;
	size_t nr_instances;
};

struct programs {
	struct program *items;
	size_t count;
};

/* What has been posted under one cause and key. A cpuset is apart from a policy. */
struct part {
	enum cause cause;
	char *key;
	enum confinement confinement;
	struct harm harm;
	double sizes[NR_GAUGES];
	/* Parts of the weight of the harm gauges. */
	double of_swap, of_futile_passes, done_to_others, by_room[NR_ROOM_KINDS];
	const struct manager *manager; /* of who was bound or limited; NULL if not known */
	int64_t crossed_ns; /* when its harm reached a threshold at pace, or 0 */
};

/* What one cause did on one node, with one kind of room. */
struct scene {
	enum cause cause;
	struct shortage shortage;
	weights weight;
	int64_t evicted_bytes;
};

/* All that one cause has done, to anybody, since it was last behind the pace of every gauge. */
struct spell {
	struct part sum;
	struct meters meters;
	bool is_on;
	double reach; /* of its warnings, with the present interval */
	bool has_warned; /* an account of its cause has become a warning */
};

struct account {
	/* It starts as a warning, and becomes info if its harm does not keep pace. */
	enum severity severity;
	bool has_crossed[NR_SEVERITIES];
	int64_t start_ns, end_ns[NR_SEVERITIES]; /* the ends are those of the last harm at pace */
	struct meters meters;
	bool stands_apart; /* it began as a spike within a lasting episode */
	bool began_with_neighbour; /* until then, its victims had suffered mostly from that */
	bool is_gone; /* it has been filed, dropped or merged into another */
	struct told told;

	struct part *parts;
	size_t nr_parts;
	struct programs victims, culprits;
	struct scene *scenes;
	size_t nr_scenes;
	struct window window; /* its processes' other figures, and the nodes */
	struct rows lent; /* the rows that the present interval will add to that; only borrowed */
};

/* An account for the postings of one interval that share a cause and a key. */
struct account account_of(const struct window *whole, const struct interval *interval,
			  const struct posting *postings, size_t count);
/* Move all that @from holds into @into. */
void account_merge(struct account *into, struct account *from);
void account_free(struct account *account);

/* Add the figures of @more. */
void part_add(struct part *part, const struct part *more);
struct part *account_part(const struct account *account, const struct part *like);
struct harm account_harm(const struct account *account);
/* The sum of its sizes, in the gauges of this severity. */
double part_weight(const struct part *part, enum severity severity);
double account_weight(const struct account *account, enum severity severity);
/* The heaviest program of a cause, or of ANY; NULL if none has any weight. */
const struct program *heaviest_program(const struct programs *programs, int cause,
				       enum severity severity);

/* What an account comes to: its main cause, the room that there was, and the finding's id. */

struct verdict {
	const char *id;
	const struct flow_rule *flow; /* that names the finding, if no harm of reclaim does */
	const struct part *part; /* the heaviest of the main cause */
	struct shortage shortage;
	bool is_by_neighbour;
};

struct verdict verdict_of(const struct account *account);

bool has_crossed_a_harm(const struct part *part);
/* The largest share of the account's harm that one unbound program did to others. */
double share_of_neighbour(const struct account *account);

/* Tell the judge of every id whose threshold the spell has crossed. */
void note_crossed_ids(struct judge *judge, const struct spell *spell);

/* The ids that the harm of reclaim can make. The list ends with NULL. */
extern const char *const reclaim_ids[];

/* telling.c: what the account has to say, as a finding with one episode. */
struct finding account_describe(const struct account *account);
/* advice.c: add the cure for a verdict on reclaim. @culprit is a name, or NULL. */
void advise_on_reclaim(const struct account *account, const struct verdict *verdict,
		       const char *culprit, struct finding *finding);
/* Whether so much of the node's cache was unwritten that it was no use to reclaim. */
bool is_clogged(const struct host *host, const struct shortage *shortage);

/* Without BPF, a kill can follow a shortage that no reading of the counters caught. */
static inline bool is_guess(const struct account *account)
{
	struct harm harm = account_harm(account);

	return account->window.header->no_bpf && harm.kills && !harm.evicted_bytes;
}

static inline bool is_id(const struct verdict *verdict, const char *id)
{
	return !strcmp(verdict->id, id);
}

/* The victims of an account in words, each with what it lost. */

/* The processes that stand out among some programs. */
struct naming {
	const struct program *program; /* of the heaviest; NULL if there is none */
	int pid;
	struct pids pids;
	char *phrase; /* "mysqld (2214) and 2 other processes" */
};

/* A process is named if it has a tenth of the weight of the one that has most. @cause may be ANY.
 */
struct naming name_them(const struct programs *programs, int cause, enum severity severity);
void naming_free(struct naming *naming);

/* The kind of stall in which it waited longest. */
enum reclaimer longest_wait(const struct program *program);

/* Add each victim that crossed a threshold by itself, and the worst off in any case. */
void add_victims(const struct account *account, struct finding *finding);
/* Add the kills, the victims, and the losses that have no known victim. */
void add_losses(const struct account *account, const struct verdict *verdict,
		struct finding *finding);
