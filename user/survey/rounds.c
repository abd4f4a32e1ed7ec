// SPDX-License-Identifier: GPL-2.0-only
/* What a trace's survey does when, within its budget. */
#include "survey/rounds.h"

#include <math.h>

#include "model/thresholds.h"
#include "sys/cgroup.h"

#define USUAL_GAP_NS (10 * NS_PER_S)
#define OWNERS_GAP_NS (60 * NS_PER_S)
/* A node's owners are out of date once any holding has grown by this share of it. */
#define CHANGED_DIVISOR 10

/* A trace that somebody waits for may take this many times the budget of one that is left on. */
#define ATTENDED_FACTOR 10
/* What the start and the end of a trace may take beyond the budget, for each kind of work. */
#define ALLOWANCE_NS (500 * NS_PER_MS)
/* A purse saves up for no longer than this, or than the gap between two rounds. */
#define SAVING_NS (20 * NS_PER_S)
/* What the loop spends on a delivered sample, to judge and record it, and the guess at a first. */
#define ROW_COST_NS (400 * NS_PER_US)
#define FIRST_COST_NS (10 * NS_PER_MS)
/* An idle service is not sampled again while its cgroup's pages stay within this share. */
#define SAME_CHARGES_DIVISOR 100

/* Each kind of work has its own purse of CPU time, so that none can starve another. */
enum work { WORK_TABLE, WORK_SAMPLES, WORK_FOLLOWING, WORK_OWNERS, NR_WORKS };

/* Shares of one CPU. */
static const double budgets[NR_WORKS] = { 0.0006, 0.0017, 0.0003, 0.0004 };

struct rounds {
	struct survey_order order;
	struct host host;
	struct survey survey;
	struct policy_cache policies;
	struct use_meter *meter; /* NULL without --hot */
	struct hierarchy memory; /* of the memory controller */
	struct survey_news news; /* what no round has taken in yet */
	struct interval *results;

	int64_t purses[NR_WORKS]; /* CPU time that may be spent; a debt is negative */
	int64_t paid_ns, cpu_ns; /* the time up to which they have been filled, and charged */
	int64_t round_ns; /* when the last round was, as the trace counts */
	struct searched_node {
		int64_t time_ns; /* 0 for never */
		int64_t bytes[NR_HOLDINGS]; /* as they were then */
	} * searched; /* by position in the host */
};

static void fill_purses(struct rounds *rounds)
{
	int64_t passed_ns = rounds->news.time_ns - rounds->paid_ns;

	rounds->paid_ns = rounds->news.time_ns;
	for (int work = 0; work < NR_WORKS; work++) {
		double rate = budgets[work] * (rounds->order.is_left_on ? 1 : ATTENDED_FACTOR);
		int64_t *purse = &rounds->purses[work],
			most = (int64_t)(rate * (double)MAX(SAVING_NS,
							    rounds->paid_ns - rounds->round_ns));

		*purse = MAX(*purse, MIN(*purse + (int64_t)(rate * (double)passed_ns), most));
		if (rounds->news.is_last)
			*purse = MAX(*purse, ALLOWANCE_NS);
	}
}

/* Returns the CPU time since the last charge. */
static int64_t charge(struct rounds *rounds, enum work work)
{
	int64_t before_ns = rounds->cpu_ns;

	rounds->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	rounds->purses[work] -= rounds->cpu_ns - before_ns;
	return rounds->cpu_ns - before_ns;
}

static struct row *deliver(struct rounds *rounds, const struct history *history)
{
	struct row *row = rows_get(&rounds->results->tables[TABLE_SERVICES], OWN_ROW(history->id));

	row->pid = history->latest->pid;
	row_rename(row, history->latest->name);
	service_put(row->service);
	row->service = service_get(history->latest);
	rounds->purses[WORK_SAMPLES] -= ROW_COST_NS;
	return row;
}

/* Without this, a reader could not tell a service that has ended from one that is yet to come. */
static void on_gone(void *context, const struct history *history)
{
	struct row *row = deliver(context, history);

	row->is_gone = true;
	row->age_ns = now_ns() - history->tried_ns;
}

static bool is_target(void *context, const struct member *member)
{
	const struct survey_order *order = &((struct rounds *)context)->order;

	return order->is_target(order->context, member);
}

static void read_policies(void *context, const struct member *member, size_t count,
			  const uint64_t *addresses, char **policies)
{
	struct rounds *rounds = context;

	if (rounds->order.read_policies)
		rounds->order.read_policies(rounds->order.context, member, count, addresses,
					    policies);
	else
		policy_cache_read(&rounds->policies, member, count, addresses, policies);
}

/* This changes when any of the processes runs, comes, goes or is pinned anew. */
static uint64_t state_of(const struct group *group)
{
	uint64_t state = 0;

	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = group->members[i];

		state = state * 31 + member->pid + member->cpu_ns + member_bytes(member);
		idset_for_each(cpu, &member->allowed_cpus)
			state = state * 31 + cpu;
	}
	return state;
}

/* These are exact, and reading them takes no lock of any process. Empty if it is no cgroup. */
static struct placement charges_of(const struct rounds *rounds, const struct group *group)
{
	char *folder AUTO_FREE = NULL;
	struct placement charges = {};

	if (rounds->memory.mount && group->largest->unit) {
		folder = xasprintf("%s%s", rounds->memory.mount, group->largest->unit);
		cgroup_add_charges(folder, &charges, &charges);
	}
	return charges;
}

static bool are_alike(const struct placement *now, const struct placement *before, int64_t bytes)
{
	int64_t moved = llabs(now->bytes - before->bytes);

	for (size_t i = 0; i < now->count; i++)
		moved += llabs(now->shares[i].bytes - placement_on(before, now->shares[i].node));
	/* Pages stay charged to the cgroup in which they were allocated, which may be another. */
	return now->bytes > bytes / 2 && moved <= bytes / SAME_CHARGES_DIVISOR;
}

static void measure_use(struct rounds *rounds, uint64_t id, struct service *service)
{
	struct survey_news *news = &rounds->news;
	int64_t left_out =
		use_meter_measure(rounds->meter, id, service,
				  news->counts_faults ? &news->faults : NULL, news->is_last);

	if (left_out)
		interval_lose(rounds->results, "thread_counter_readings", left_out);
}

/* Returns whether the history's latest sample now holds. */
static bool sample_or_confirm(struct rounds *rounds, size_t index)
{
	struct history *history = &rounds->survey.histories[index];
	const struct group *group = history->group;
	struct placement charges CLEANUP(placement_free) = charges_of(rounds, group);
	const struct service *latest = history->latest;
	struct service *service;

	if (latest && !rounds->meter && !latest->fresh_bytes && !latest->stopped_by &&
	    !threads_load(latest->threads, latest->nr_threads) &&
	    history->state == state_of(group) &&
	    are_alike(&charges, &history->charges, latest->memory.bytes))
		return true;
	service = survey_sample(&rounds->survey, index);
	if (!service)
		return false;
	if (rounds->meter)
		measure_use(rounds, OWN_ROW(history->id), service);
	service_put(history->latest);
	history->latest = service;
	history->state = state_of(group);
	SWAP(history->charges, charges);
	return true;
}

struct turn {
	size_t index;
	double urgency;
};

/*
 * Sampling each service at a rate of sqrt(worth / cost) makes the figures as young as a budget
 * can, by their worth. A figure that is stale already gains little from a further wait.
 */
static double urgency_of(const struct history *history)
{
	const struct group *group = history->group;
	double age_ns = (double)(now_ns() - history->tried_ns) + (history->latest ? 0 : STALE_NS);
	double load = IDLE_LOAD;

	for (size_t i = 0; i < group->count; i++)
		load += group->members[i]->load;
	return sqrt((double)group->bytes * load / (double)(history->cost_ns ?: FIRST_COST_NS)) *
	       fmin(age_ns, STALE_NS + (age_ns - STALE_NS) / 10);
}

static int most_urgent_first(const void *a, const void *b)
{
	const struct turn *first = a, *second = b;

	return COMPARE(second->urgency, first->urgency) ?: COMPARE(first->index, second->index);
}

static struct turn *plan_turns(const struct survey *survey)
{
	struct turn *turns = xcalloc(survey->nr_histories + 1, sizeof(*turns));

	for (size_t i = 0; i < survey->nr_histories; i++)
		turns[i] = (struct turn){ i, urgency_of(&survey->histories[i]) };
	sort(turns, survey->nr_histories, sizeof(*turns), most_urgent_first);
	return turns;
}

static void take_turn(struct rounds *rounds, size_t index)
{
	struct history *history = &rounds->survey.histories[index];
	struct interval *results = rounds->results;

	if (sample_or_confirm(rounds, index)) {
		deliver(rounds, history);
		rows_advance(&results->tables[TABLE_PROCESSES], &history->processes, 0);
		if (!history->latest->samples && history->latest->problem)
			interval_lose(results, "residency_samples", 1);
		history->tried_ns = now_ns();
	}
	history->cost_ns = charge(rounds, WORK_SAMPLES) + ROW_COST_NS;
}

/* The total is that of the processes which are alive together, each as it was last sampled. */
static void add_up(struct rounds *rounds)
{
	int64_t unsampled = 0;

	array_for_each(history, rounds->survey.histories, rounds->survey.nr_histories) {
		bool is_overdue = history->group->bytes >= RESIDENT_BYTES &&
				  (now_ns() - history->tried_ns >= STALE_NS ||
				   (rounds->news.is_last && !history->cost_ns));

		rows_for_each(row, &history->processes)
			scope_merge(&rounds->results->totals, &row->scope);
		unsampled += is_overdue && !history->is_overdue;
		history->is_overdue = is_overdue;
	}
	if (unsampled)
		interval_lose(rounds->results, "service_samples", unsampled);
	if (rounds->policies.skipped)
		interval_lose(rounds->results, "policy_readings", rounds->policies.skipped);
	rounds->policies.skipped = 0;
}

static void do_round(struct rounds *rounds)
{
	struct survey *survey = &rounds->survey;
	struct turn *turns AUTO_FREE = NULL;

	rounds->round_ns = rounds->news.time_ns;
	survey_take(survey);
	survey_add_activities(survey, &rounds->news.activities, rounds->round_ns);
	activities_free(&rounds->news.activities);
	turns = plan_turns(survey);
	charge(rounds, WORK_TABLE);
	/* The first round only starts the threads' clocks. */
	for (size_t i = 0; !rounds->round_ns && i < survey->nr_histories &&
			   rounds->purses[WORK_TABLE] > ALLOWANCE_NS / 2;
	     i++) {
		survey_watch(survey, turns[i].index);
		charge(rounds, WORK_TABLE);
	}
	for (size_t i = 0;
	     rounds->round_ns && i < survey->nr_histories && rounds->purses[WORK_SAMPLES] > 0; i++)
		take_turn(rounds, turns[i].index);
	add_up(rounds);
}

/* The gaps start short, so that a brief trace and a brief process are both sampled. */
static bool is_round_due(const struct rounds *rounds, bool is_needed)
{
	int64_t gap_ns = MIN(rounds->round_ns / 2, USUAL_GAP_NS);

	return rounds->order.sees_processes && rounds->purses[WORK_TABLE] > 0 &&
	       (is_needed || rounds->news.is_last ||
		rounds->news.time_ns >= rounds->round_ns + gap_ns);
}

static bool are_owners_due(const struct rounds *rounds, const struct node *node)
{
	const struct searched_node *searched = &rounds->searched[node - rounds->host.nodes];

	if (!searched->time_ns || rounds->news.time_ns >= searched->time_ns + OWNERS_GAP_NS)
		return true;
	/* Cache has an owner only where it is mapped, and comes and goes all the time. */
	for (int holding = 0; holding < HOLDS_FREE; holding++)
		if (holding != HOLDS_CACHE &&
		    node->contents.bytes[holding] - searched->bytes[holding] >
			    node->total_bytes / CHANGED_DIVISOR)
			return true;
	return false;
}

static bool is_search_due(const struct rounds *rounds)
{
	host_for_each_node(node, &rounds->host)
		if (idset_has(&rounds->news.full_nodes, node->id) && are_owners_due(rounds, node))
			return rounds->purses[WORK_OWNERS] > 0;
	return false;
}

/* A service that was sampled at about its present size is not sampled again as an owner. */
static const struct held_list *known_holdings(void *context, const struct group *group)
{
	const struct survey *survey = context;

	array_for_each(history, survey->histories, survey->nr_histories)
		if (history->id == group->id && history->held.count && history->latest &&
		    now_ns() - history->tried_ns < STALE_NS &&
		    llabs(history->held.group_bytes - group->bytes) <=
			    group->bytes / CHANGED_DIVISOR)
			return &history->held;
	return NULL;
}

/* One search serves all nodes that are full, so that they stay in step. */
static void search_owners(struct rounds *rounds)
{
	const struct process_table *table =
		rounds->order.sees_processes ? &rounds->survey.table : NULL;
	struct owner_sources sources = { "", table, known_holdings, &rounds->survey };

	owners_find(&rounds->host, &rounds->news.full_nodes, &sources);
	host_for_each_node(node, &rounds->host) {
		struct searched_node *searched = &rounds->searched[node - rounds->host.nodes];

		if (!idset_has(&rounds->news.full_nodes, node->id))
			continue;
		searched->time_ns = rounds->news.time_ns;
		memcpy(searched->bytes, node->contents.bytes, sizeof(searched->bytes));
		*APPEND(rounds->results->nodes, rounds->results->nr_nodes) =
			(struct node_sample){ node->id, .contents = node->contents };
	}
	charge(rounds, WORK_OWNERS);
}

static void take_news(struct survey_news *kept, struct survey_news *news)
{
	for (size_t i = 0; i < news->activities.count; i++)
		*APPEND(kept->activities.items, kept->activities.count) = news->activities.items[i];
	kept->activities.machine_remote_bytes += news->activities.machine_remote_bytes;
	news->activities.count = 0;
	for (size_t i = 0; i < news->faults.count; i++)
		*APPEND(kept->faults.items, kept->faults.count) = news->faults.items[i];
	*kept = (struct survey_news){ news->time_ns, news->is_last,	  kept->activities,
				      kept->faults,  news->counts_faults, news->full_nodes };
	survey_news_free(news);
}

void rounds_work(struct rounds *rounds, struct survey_news *news, struct interval *results)
{
	bool searches;

	rounds->results = results;
	take_news(&rounds->news, news);
	fill_purses(rounds);
	if (rounds->meter)
		use_meter_collect(rounds->meter);
	/* The owners are found in a table that has just been read. */
	searches = is_search_due(rounds);
	if (is_round_due(rounds, searches))
		do_round(rounds);
	else if (rounds->purses[WORK_FOLLOWING] > 0)
		thread_watch_follow(&rounds->survey.watch, &rounds->host);
	if (!rounds->order.sees_processes)
		activities_free(&rounds->news.activities);
	if (rounds->meter && !rounds->news.is_last)
		use_meter_go_on(rounds->meter);
	fault_counts_expire(&rounds->news.faults);
	charge(rounds, WORK_FOLLOWING);
	if (searches)
		search_owners(rounds);
}

struct host *rounds_host(struct rounds *rounds)
{
	return &rounds->host;
}

struct rounds *rounds_start(const struct survey_order *order)
{
	struct rounds *rounds = xcalloc(1, sizeof(*rounds));

	rounds->order = *order;
	host_read(&rounds->host, "");
	rounds->searched = xcalloc(rounds->host.nr_nodes + 1, sizeof(*rounds->searched));
	rounds->memory = hierarchy_with(controller_is_v1("memory") ? "memory" : "");
	rounds->survey = (struct survey){
		.host = &rounds->host,
		.smallest_bytes = LARGE_PROCESS_BYTES,
		.is_target = is_target,
		.read_policies = read_policies,
		.on_gone = on_gone,
		.context = rounds,
		.keeps_pages = order->measures_use,
	};
	for (int work = 0; work < NR_WORKS; work++)
		rounds->purses[work] = ALLOWANCE_NS;
	damon_clear_leftovers();
	if (order->measures_use)
		rounds->meter = use_meter_start();
	return rounds;
}

void survey_news_free(struct survey_news *news)
{
	activities_free(&news->activities);
	fault_counts_free(&news->faults);
	*news = (struct survey_news){};
}

void rounds_stop(struct rounds *rounds)
{
	if (rounds->meter)
		use_meter_stop(rounds->meter);
	survey_free(&rounds->survey);
	policy_cache_free(&rounds->policies);
	hierarchy_free(&rounds->memory);
	survey_news_free(&rounds->news);
	host_free(&rounds->host);
	free(rounds->searched);
	free(rounds);
}
