/* SPDX-License-Identifier: GPL-2.0-only */
/* A diagnosis, as the trace, doctor and where all give it. */
#pragma once

#include "util/json.h"

/* A command is printed after this, on a line of any length. */
#define COMMAND_INDENT "      "

enum severity { SEVERITY_INFO, SEVERITY_WARNING, NR_SEVERITIES };
extern const char *const severity_names[];

/* One stretch of a trace during which a finding held. */
struct episode {
	int64_t start_ns, end_ns;
	int64_t harm; /* how many times the finding's threshold it came to; only for ranking */
	char *text; /* the figures of this episode alone */
};

/* What an incident cost. What was evicted includes what the same reclaim swapped out. */
struct harm {
	int64_t waited_ns, evicted_bytes, read_again_bytes, swapped_bytes, kills; /* or UNKNOWN */
};

/* A set of PIDs, in the order in which they were added. */
struct pids {
	int *items;
	size_t count;
};

/* Whole lines for a shell, in the order in which to run them. */
struct commands {
	char **items;
	size_t count;
};

/* All strings and lists are on the heap, and belong to the finding. */
struct finding {
	char *id;
	enum severity severity;
	struct pids pids; /* the processes that it is about */
	char *text; /* the figures and the cause; of a trace, those of the worst episode */
	char *advice; /* what to change, and the trade-off; it ends with the commands */
	struct commands commands;
	bool tells_contents; /* the text says what filled a node or the machine */

	/* The rest is known only for the findings of a trace that was judged over time. */
	bool is_timed;
	struct pids caused_by;
	struct episode *episodes; /* in order of time */
	size_t nr_episodes;
	int64_t unlisted_episodes; /* the least harmful ones, where there were too many */
	char *cause; /* while judging: episodes with the same id and cause make one finding */
	struct harm harm; /* of all its episodes */
};

struct findings {
	struct finding *items;
	size_t count;
	int64_t origin_unix_ns; /* the clock time from which episodes count; may be UNKNOWN */
};

/* Whether a kind of finding holds at this moment of a trace, for the metrics. */
struct finding_state {
	const char *id; /* NULL at the end of a list */
	int64_t active[NR_SEVERITIES]; /* how many episodes are open, ... */
	int64_t episodes[NR_SEVERITIES]; /* ... and how many have started */
	/* An incident reached this finding's threshold, even if a graver harm gave it its name. */
	bool has_crossed[NR_SEVERITIES];
};

void harm_add(struct harm *sum, const struct harm *more);

void pids_add(struct pids *pids, int pid);
/* This stops at a length that a line of a recording can hold. */
void pids_add_all(struct pids *pids, const struct pids *more);
bool pids_have(const struct pids *pids, int pid);
json_t *pids_to_json(const struct pids *pids);

void commands_add(struct commands *commands, const char *format, ...) PRINTF_LIKE(2);
void commands_free(struct commands *commands);

/* Takes over @text and @advice, which are on the heap. */
struct finding *findings_add(struct findings *findings, const char *id, enum severity severity,
			     char *text, char *advice);
/* Add a command, to the list and to the end of the advice, which must have been set. */
void finding_add_command(struct finding *finding, const char *command);
/* How much of the advice comes before its commands. */
int finding_prose_length(const struct finding *finding);
const struct finding *findings_find(const struct findings *findings, const char *id);
bool findings_warn_of(const struct findings *findings, int pid);
/* NULL if it has no episode. */
const struct episode *finding_worst_episode(const struct finding *finding);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);

json_t *findings_to_json(const struct findings *findings);
