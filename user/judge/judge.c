// SPDX-License-Identifier: GPL-2.0-only
#include "judge/judge.h"

#include <math.h>

#include "judge/account.h"
#include "judge/ledger.h"

#define MAX_IDS 64
#define MAX_FINDINGS 256
#define MAX_EPISODES 100 /* listed for one finding */

void finding_set_episode(struct finding *finding, const char *cause, double size, int64_t start_ns,
			 int64_t end_ns)
{
	finding->is_timed = true;
	finding->cause = xstrdup(cause);
	*APPEND(finding->episodes, finding->nr_episodes) =
		(struct episode){ start_ns, end_ns, llround(fmin(fmax(size, 1), 0x1p50)),
				  xstrdup(finding->text) };
}

/* Memory that had to be fetched again from a disk costs more than any remote access. */
static bool has_victims(const struct finding *finding)
{
	const struct harm *harm = &finding->harm;

	return finding->severity == SEVERITY_WARNING &&
	       (harm->kills || harm->read_again_bytes >= READ_AGAIN.least_bytes ||
		harm->swapped_bytes >= MUCH.least_bytes);
}

static int worst_first(const void *a, const void *b)
{
	const struct finding *first = a, *second = b;
	const struct episode *one = finding_worst_episode(first),
			     *other = finding_worst_episode(second);

	if (first->severity != second->severity)
		return COMPARE(second->severity, first->severity);
	/* Findings about the machine itself have no episode, and come last. */
	if (!one || !other)
		return COMPARE(!one, !other);
	return COMPARE(has_victims(second), has_victims(first)) ?:
		       COMPARE(other->harm, one->harm)		?:
		       COMPARE(one->start_ns, other->start_ns)	?:
								  strcmp(first->text, second->text);
}

static int earliest_first(const void *a, const void *b)
{
	return COMPARE(((const struct episode *)a)->start_ns,
		       ((const struct episode *)b)->start_ns);
}

static void findings_rank(struct findings *findings)
{
	sort(findings->items, findings->count, sizeof(struct finding), worst_first);
	for (size_t i = 0; i < findings->count; i++)
		sort(findings->items[i].episodes, findings->items[i].nr_episodes,
		     sizeof(struct episode), earliest_first);
}

static void drop_least_episode(struct finding *finding)
{
	struct episode *least = finding->episodes;

	for (size_t i = 0; i < finding->nr_episodes; i++)
		if (finding->episodes[i].harm < least->harm)
			least = &finding->episodes[i];
	free(least->text);
	*least = finding->episodes[--finding->nr_episodes];
	finding->unlisted_episodes++;
}

/* Move the one episode of @more into @finding, which takes its words if it is the worst. */
static void join(struct finding *finding, struct finding *more)
{
	if (more->episodes->harm > finding_worst_episode(finding)->harm) {
		SWAP(finding->text, more->text);
		SWAP(finding->pids, more->pids);
		SWAP(finding->caused_by, more->caused_by);
	}
	pids_add_all(&finding->pids, &more->pids);
	pids_add_all(&finding->caused_by, &more->caused_by);
	harm_add(&finding->harm, &more->harm);
	*APPEND(finding->episodes, finding->nr_episodes) = more->episodes[--more->nr_episodes];
	if (finding->nr_episodes > MAX_EPISODES)
		drop_least_episode(finding);
	finding_free(more);
}

void judge_file(struct judge *judge, struct finding more, bool is_state)
{
	struct findings *findings = &judge->findings;
	struct finding *least;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];

		if (finding->severity == more.severity && !strcmp(finding->id, more.id) &&
		    !strcmp(finding->cause, more.cause) &&
		    (is_state || !strcmp(finding->advice, more.advice))) {
			SWAP(finding->advice, more.advice);
			SWAP(finding->commands, more.commands);
			join(finding, &more);
			return;
		}
	}
	*APPEND(findings->items, findings->count) = more;
	if (findings->count <= MAX_FINDINGS)
		return;
	findings_rank(findings);
	least = &findings->items[--findings->count];
	judge->lost_episodes += (int64_t)least->nr_episodes + least->unlisted_episodes;
	finding_free(least);
}

/* These are about the machine, so they hold for a whole trace or not at all. */
static const char *const machine_ids[] = { "numa_hidden", "single_node", NULL };
/* The counters do not show for whom the kernel reclaims, nor why it does on a node with room. */
static const char *const uncounted_ids[] = { "evicted_by_neighbour", "watermark_boost",
					     "reclaim_requested", NULL };

/* Finds the state of an id, or else adds it at the end of the list. */
static struct finding_state *state_in(struct finding_state *states, const char *id)
{
	while (states->id && strcmp(states->id, id) != 0)
		states++;
	states->id = states->id ?: id;
	return states;
}

static struct finding_state *list_ids(bool no_bpf)
{
	struct finding_state *states = xcalloc(MAX_IDS, sizeof(*states));

	for (const char *const *id = reclaim_ids; *id; id++)
		if (!no_bpf || name_index(uncounted_ids, *id) < 0)
			state_in(states, *id);
	for (int i = 0; i < NR_FLOW_RULES; i++)
		if (!no_bpf || flows[i]->is_counted)
			state_in(states, flows[i]->id);
	for (const struct rule *const *rule = rules; *rule; rule++)
		state_in(states, (*rule)->id);
	for (const char *const *id = machine_ids; *id; id++)
		state_in(states, *id);
	return states;
}

static bool is_listed(const char *id, bool no_bpf)
{
	struct finding_state *states AUTO_FREE = list_ids(no_bpf);

	for (const struct finding_state *state = states; state->id; state++)
		if (!strcmp(state->id, id))
			return true;
	return false;
}

bool is_trace_finding(const char *id)
{
	return is_listed(id, false);
}

bool is_counted_finding(const char *id)
{
	return is_listed(id, true);
}

const struct finding_state *judge_states(struct judge *judge)
{
	struct findings of_machine = {};

	if (judge->ids)
		return judge->ids;
	judge->ids = list_ids(judge->whole->header->no_bpf);
	find_hidden_numa(&judge->whole->header->host, &of_machine);
	for (size_t i = 0; i < of_machine.count; i++)
		state_in(judge->ids, of_machine.items[i].id)->active[of_machine.items[i].severity] =
			1;
	findings_free(&of_machine);
	return judge->ids;
}

void judge_active(struct judge *judge, struct findings *findings)
{
	ledger_active(judge, findings);
	states_active(judge, findings);
	find_hidden_numa(&judge->whole->header->host, findings);
	findings_rank(findings);
	findings->origin_unix_ns = judge->whole->header->started_unix_ns;
}

void judge_announce(struct judge *judge, struct told *told, struct finding *finding, bool starts)
{
	struct finding_state *state = state_in(judge->ids, starts ? finding->id : told->id);

	if (starts) {
		*told = (struct told){ state->id, finding->severity };
		state->episodes[finding->severity]++;
	}
	/* An episode ends under the name that it started with. */
	if (strcmp(finding->id, told->id) != 0) {
		free(finding->text);
		finding->text = xasprintf("The incident goes on as %s.", finding->id);
	}
	free(finding->id);
	finding->id = xstrdup(told->id);
	finding->severity = told->severity;
	state->active[told->severity] += starts ? 1 : -1;
	told->id = starts ? told->id : NULL;
	if (judge->on_episode)
		judge->on_episode(judge->context, finding, starts, judge->whole->sum.time_ns);
}

void judge_note_crossed(struct judge *judge, const char *id, enum severity severity)
{
	for (struct finding_state *state = judge->ids; state->id; state++)
		state->has_crossed[severity] |= !strcmp(state->id, id);
}

bool judge_has_found(struct judge *judge, const char *id, enum severity severity)
{
	for (const struct finding_state *state = judge_states(judge); state->id; state++)
		if ((!id || !strcmp(id, state->id)) &&
		    (state->has_crossed[severity] || state->has_crossed[SEVERITY_WARNING]))
			return true;
	for (size_t i = 0; i < judge->findings.count; i++)
		if ((!id || !strcmp(id, judge->findings.items[i].id)) &&
		    judge->findings.items[i].severity >= severity)
			return true;
	return false;
}

/* Keep each node's latest owners, without its figures, for as long as they may still hold. */
static void note_owners(struct judge *judge, const struct interval *interval)
{
	bool has_owners = false;

	for (size_t i = 0; i < interval->nr_nodes; i++)
		has_owners |= interval->nodes[i].contents.nr_owners;
	if (has_owners || interval->time_ns - judge->owned_ns > STALE_NS)
		judge->nr_owned = 0;
	for (size_t i = 0; has_owners && i < interval->nr_nodes; i++) {
		struct node_sample *owned = APPEND(judge->owned, judge->nr_owned);

		*owned = interval->nodes[i];
		owned->contents.is_known = false;
		judge->owned_ns = interval->time_ns;
	}
}

void judge_add(void *context, const struct interval *interval)
{
	struct judge *judge = context;

	judge_states(judge);
	note_owners(judge, interval);
	ledger_add(judge, interval);
	states_add(judge, interval);
}

void judge_finish(struct judge *judge, struct window *whole)
{
	const struct header *header = whole->header;

	ledger_finish(judge);
	states_finish(judge);
	find_hidden_numa(&header->host, &judge->findings);
	for (size_t i = 0; i < judge->findings.count; i++)
		judge->findings.items[i].is_timed = true;
	findings_rank(&judge->findings);
	judge->findings.origin_unix_ns = header->started_unix_ns;
	if (judge->lost_episodes)
		interval_lose(&whole->sum, "episodes", judge->lost_episodes);
	window_rank(whole);
}

void judge_free(struct judge *judge)
{
	ledger_free(judge);
	states_free(judge);
	free(judge->ids);
	free(judge->owned);
	findings_free(&judge->findings);
	*judge = (struct judge){};
}
