// SPDX-License-Identifier: GPL-2.0-only
/* The states of services and processes. Each lasts from one sample that shows it to the last. */
#include "judge/judge.h"
#include "judge/ledger.h"
#include "judge/rule.h"

/* A lasting state, such as remote memory, outranks all but the worst passing incidents. */
#define STATE_RANK 1000

enum stage { STATE_HOLDS, STATE_OVER, STATE_UNSAMPLED, STATE_LOST_ITS_SERVICE, STATE_VOID };

struct state {
	const struct rule *rule;
	enum stage stage;
	struct window sample; /* the latest, with one row */
	/* It is put into words as it is sampled, while the other services are as they were. */
	struct finding latest;
	double harm;
	int64_t start_ns, end_ns;
	enum severity severity; /* at most */
	struct told told;
};

#define states_for_each(each, judge)               \
	for (struct state *each = (judge)->states; \
	     (each) && (each) < (judge)->states + (judge)->nr_states; (each)++)

static enum table_id table_of(const struct rule *rule)
{
	return rule->is_of_processes ? TABLE_PROCESSES : TABLE_SERVICES;
}

static bool is_sampled(const struct rule *rule, const struct row *row)
{
	return (rule->is_sampled ?: has_known_sample)(row);
}

static double harm_by(const struct rule *rule, const struct subject *subject)
{
	/* A process has none. */
	if (!subject->assessment)
		return rule->harm(subject);
	if (rule->placing && subject->assessment->placing != rule->placing)
		return 0;
	return rule->harm ? rule->harm(subject) : harm_of_bytes(subject->assessment->remote_bytes);
}

static const struct row *row_of(const struct state *state)
{
	return state->sample.sum.tables[table_of(state->rule)].items;
}

static struct state *find_state(struct judge *judge, const struct rule *rule, const struct row *row)
{
	states_for_each(state, judge)
		if (state->rule == rule && state->stage == STATE_HOLDS &&
		    row_of(state)->id == row->id)
			return state;
	return NULL;
}

static void add_cure(struct judge *judge, const struct state *state, struct finding *finding)
{
	if (state->stage == STATE_HOLDS) {
		state->rule->advise(&(struct subject){ &state->sample, &row_of(state)->scope,
						       .machine = judge->whole,
						       .plan = &judge->plan, .row = row_of(state) },
				    finding);
	} else if (state->stage == STATE_LOST_ITS_SERVICE) {
		text_join(&finding->advice, " ",
			  "Start it with its CPUs and its memory on the same node%s.",
			  window_has_pool(judge->whole) ?
				  ", which must have a pool for any hugetlb pages that it uses" :
				  "");
		cure_withheld(finding, "it has ended since");
	} else if (state->stage == STATE_UNSAMPLED) {
		cure_withheld(finding, "it has not been sampled since, so that may still hold");
	} else {
		cure_withheld(finding, "that was over before the end of the trace");
	}
}

static struct finding describe(struct judge *judge, const struct state *state)
{
	const struct finding *latest = &state->latest;
	struct finding finding = { xstrdup(latest->id), MIN(latest->severity, state->severity),
				   .text = xstrdup(latest->text),
				   .advice = xstrdup(latest->advice ?: "") };

	for (size_t i = 0; i < latest->pids.count; i++)
		*APPEND(finding.pids.items, finding.pids.count) = latest->pids.items[i];
	if (state->rule->advise)
		add_cure(judge, state, &finding);
	finding_set_episode(&finding, PHRASE("%llx", (unsigned long long)row_of(state)->id),
			    state->harm * (state->rule->is_minor ? 1 : STATE_RANK), state->start_ns,
			    state->end_ns);
	return finding;
}

static void keep_sample(struct state *state, const struct subject *subject)
{
	const struct interval *interval = &subject->window->sum;
	struct interval own = { interval->time_ns, interval->duration_ns, .nodes = interval->nodes,
				.nr_nodes = interval->nr_nodes };

	own.tables[table_of(state->rule)] = (struct rows){ (struct row *)subject->row, 1 };
	interval_free(&state->sample.sum);
	state->sample =
		(struct window){ subject->window->header, .settings = subject->window->settings };
	window_add(&state->sample, &own);
	state->end_ns = interval->time_ns;
	finding_free(&state->latest);
	state->latest = (struct finding){ xstrdup(state->rule->id), SEVERITY_WARNING };
	if (subject->row->pid)
		pids_add(&state->latest.pids, subject->row->pid);
	state->rule->describe(subject, &state->latest);
}

static void follow(struct judge *judge, const struct rule *rule, const struct row *row,
		   const struct window *now, const struct assessment *assessment)
{
	const struct row *so_far =
		rows_find(&judge->whole->sum.tables[table_of(rule)], row->id) ?: row;
	struct subject subject = { now,
				   &row->scope,
				   &so_far->scope,
				   judge->whole,
				   .row = row,
				   .assessment = assessment,
				   .who = PROCESS_PHRASE(row->name, row->pid) };
	struct state *state = find_state(judge, rule, row);
	double harm = harm_by(rule, &subject);

	if (harm < 1 && state) {
		state->stage = STATE_OVER;
		if (now->sum.time_ns - state->start_ns < PASSING_STATE_NS)
			state->severity = SEVERITY_INFO;
	}
	if (harm < 1)
		return;
	if (!state) {
		state = APPEND(judge->states, judge->nr_states);
		*state = (struct state){ rule, .severity = SEVERITY_WARNING,
					 .start_ns =
						 MAX(now->sum.time_ns - now->sum.duration_ns, 0) };
	}
	state->harm = harm;
	keep_sample(state, &subject);
}

static void lose_service(struct judge *judge, const struct rule *rule, const struct row *row)
{
	struct state *state = find_state(judge, rule, row);

	if (state)
		state->stage = rule->spares_brief_jobs &&
					       state->end_ns - state->start_ns < PASSING_STATE_NS ?
				       STATE_VOID :
				       STATE_LOST_ITS_SERVICE;
}

/* What holds for a whole service is not told again of one of its processes. */
static bool is_told_of_its_service(const struct judge *judge, const struct state *state)
{
	states_for_each(other, judge)
		if (state->rule->is_of_processes && row_of(other)->service &&
		    !strcmp(other->rule->id, state->rule->id) &&
		    service_has_pid(row_of(other)->service, row_of(state)->pid))
			return true;
	return false;
}

static void announce(struct judge *judge, struct state *state, bool starts)
{
	struct finding finding = describe(judge, state);

	judge_announce(judge, &state->told, &finding, starts);
	finding_free(&finding);
}

static void state_free(struct state *state)
{
	interval_free(&state->sample.sum);
	finding_free(&state->latest);
}

/* Tell of what has started and ended, and file the latter. */
static void settle(struct judge *judge, bool is_final)
{
	size_t kept = 0;

	states_for_each(state, judge)
		if (is_told_of_its_service(judge, state))
			state->stage = STATE_VOID;
	states_for_each(state, judge) {
		bool holds = state->stage == STATE_HOLDS && !is_final;

		/* A rule chooses the severity anew for each sample. */
		if (state->told.id && (!holds || state->latest.severity != state->told.severity))
			announce(judge, state, false);
		if (holds && !state->told.id)
			announce(judge, state, true);
		if (!holds && state->stage != STATE_VOID)
			judge_file(judge, describe(judge, state), true);
		if (holds)
			judge->states[kept++] = *state;
		else
			state_free(state);
	}
	judge->nr_states = kept;
}

/* A brief service can end before its one sample has been handed over, and that then counts. */
static void judge_service(struct judge *judge, const struct row *row, const struct window *now,
			  const struct assessment *assessment)
{
	struct row living = *row;

	living.is_gone = false;
	for (const struct rule *const *rule = rules; *rule; rule++) {
		if ((*rule)->is_of_processes)
			continue;
		if ((!row->is_gone || row->is_untold) && is_sampled(*rule, &living))
			follow(judge, *rule, &living, now, assessment);
		if (row->is_gone)
			lose_service(judge, *rule, row);
	}
}

/* A rule about one service may ask for the verdict on the others, so all are assessed first. */
static void judge_services(struct judge *judge, const struct rows *rows, const struct window *now)
{
	struct assessment *all AUTO_FREE = xcalloc(rows->count + 1, sizeof(*all));

	rows_for_each(row, rows) {
		const struct row *kept =
			rows_find(&judge->whole->sum.tables[TABLE_SERVICES], row->id);

		if (row->service)
			all[row - rows->items] = assess(now, row->service);
		if (row->service && kept)
			row_keep_verdict(kept, &all[row - rows->items]);
	}
	rows_for_each(row, rows) {
		if (row->service)
			judge_service(judge, row, now, &all[row - rows->items]);
		assessment_free(&all[row - rows->items]);
	}
}

void states_add(struct judge *judge, const struct interval *interval)
{
	const struct window now = { judge->whole->header, *interval, judge->whole->settings };

	if (interval->tables[TABLE_SERVICES].count)
		plan_free(&judge->plan);
	/* Time may have passed between two intervals, as when the recorder was restarted. */
	states_for_each(state, judge)
		if (interval->time_ns - interval->duration_ns - state->end_ns >= STALE_NS)
			state->stage = STATE_UNSAMPLED;
	judge_services(judge, &interval->tables[TABLE_SERVICES], &now);
	for (const struct rule *const *rule = rules; *rule; rule++)
		rows_for_each(row, &interval->tables[TABLE_PROCESSES])
			if ((*rule)->is_of_processes && is_sampled(*rule, row))
				follow(judge, *rule, row, &now, NULL);
	settle(judge, false);
}

void states_active(struct judge *judge, struct findings *findings)
{
	states_for_each(state, judge)
		*APPEND(findings->items, findings->count) = describe(judge, state);
}

void states_finish(struct judge *judge)
{
	settle(judge, true);
	plan_free(&judge->plan);
}

void states_free(struct judge *judge)
{
	states_for_each(state, judge)
		state_free(state);
	free(judge->states);
	plan_free(&judge->plan);
}

static void apply(const struct rule *rule, const struct window *window, const struct row *row,
		  const struct assessment *assessment, struct plan *plan, struct findings *findings)
{
	char *who AUTO_FREE = xasprintf("%s (%d)", row->service->name, row->pid);
	struct subject subject = {
		window,	      &row->scope, .so_far = &row->scope,    .machine = window,
		.plan = plan, .row = row,  .assessment = assessment, .who = who
	};
	struct finding *finding;

	if (harm_by(rule, &subject) < 1)
		return;
	finding = findings_add(findings, rule->id, SEVERITY_WARNING, NULL, NULL);
	pids_add(&finding->pids, row->pid);
	rule->describe(&subject, finding);
	if (rule->advise)
		rule->advise(&subject, finding);
}

void service_findings(const struct window *window, struct findings *findings)
{
	struct plan plan CLEANUP(plan_free) = {};

	rows_for_each(row, &window->sum.tables[TABLE_SERVICES]) {
		struct assessment assessment CLEANUP(assessment_free) =
			assess(window, row->service);

		for (const struct rule *const *rule = rules; *rule; rule++)
			if (!(*rule)->is_of_processes)
				apply(*rule, window, row, &assessment, &plan, findings);
	}
}
