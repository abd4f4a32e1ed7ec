// SPDX-License-Identifier: GPL-2.0-only
/* The survey's thread, and what passes between it and the loop of a trace. */
#include "survey/rounds.h"

#include <pthread.h>
#include <signal.h>

#include "sys/process.h"

/* A thread that has had no CPU time for this long is waiting for a process that is stuck. */
#define STUCK_NS (2 * NS_PER_S)
/* The news for such a thread is dropped beyond this size. */
#define MOST_NEWS 65536

struct worker {
	struct survey_order order; /* the trace's own */
	struct rounds *rounds;
	pthread_t thread;

	pthread_mutex_t lock; /* over the rest, and over the callbacks */
	pthread_cond_t changed;
	bool is_busy; /* it then owns @news and the rounds */
	bool is_stopped;
	struct survey_news news;
	struct interval results;
};

/* A thread that was left behind can wake up at any time, and the trace is gone by then. */
static bool is_target(void *context, const struct member *member)
{
	struct worker *worker = context;
	bool is;

	pthread_mutex_lock(&worker->lock);
	is = !worker->is_stopped && worker->order.is_target(worker->order.context, member);
	pthread_mutex_unlock(&worker->lock);
	return is;
}

static void read_policies(void *context, const struct member *member, size_t count,
			  const uint64_t *addresses, char **policies)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	if (!worker->is_stopped)
		worker->order.read_policies(worker->order.context, member, count, addresses,
					    policies);
	pthread_mutex_unlock(&worker->lock);
}

static void *work(void *context)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	while (!worker->is_stopped) {
		struct interval results = {};

		if (!worker->is_busy) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		rounds_work(worker->rounds, &worker->news, &results);
		pthread_mutex_lock(&worker->lock);
		worker->results = results;
		worker->is_busy = false;
		pthread_cond_broadcast(&worker->changed);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* With the lock held, wait until the thread is asleep or stuck. */
static void wait_while_it_gets_on(struct worker *worker)
{
	int64_t used_ns = UNKNOWN;

	while (worker->is_busy && used_ns != thread_cpu_ns(worker->thread)) {
		int64_t end_ns = now_ns() + STUCK_NS;
		struct timespec end = { end_ns / NS_PER_S, end_ns % NS_PER_S };

		used_ns = thread_cpu_ns(worker->thread);
		pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &end);
	}
}

static void take_results(struct worker *worker, struct interval *interval)
{
	struct interval *results = &worker->results;

	/* The trace has the better name for a process that it saw in this interval. */
	rows_for_each(more, &results->tables[TABLE_PROCESSES]) {
		struct row *row = rows_get(&interval->tables[TABLE_PROCESSES], more->id);

		row->pid = more->pid;
		if (!row->name)
			SWAP(row->name, more->name);
		SWAP(row->allowed_cpus, more->allowed_cpus);
		scope_advance(&row->scope, &more->scope);
	}
	rows_for_each(more, &results->tables[TABLE_SERVICES]) {
		struct row *row = rows_get(&interval->tables[TABLE_SERVICES], more->id);

		more->is_untold = more->is_gone && row->service;
		SWAP(*row, *more);
	}
	scope_advance(&interval->totals, &results->totals);
	nodes_for_each(found, results) {
		struct node_sample *node = interval_node(interval, found->node);

		if (!node)
			continue;
		node->contents.nr_owners = found->contents.nr_owners;
		memcpy(node->contents.owners, found->contents.owners,
		       sizeof(found->contents.owners));
	}
	for (size_t i = 0; i < results->nr_lost; i++)
		interval_lose(interval, results->lost[i].what, results->lost[i].count);
	interval_free(results);
}

static void wake(struct worker *worker, struct survey_news *news, const struct host *now)
{
	struct host *host = rounds_host(worker->rounds);

	host_for_each_node(node, host) {
		const struct node *fresh = now ? host_node(now, node->id) : NULL;

		if (!fresh)
			continue;
		node->cpus = fresh->cpus;
		node->total_bytes = fresh->total_bytes;
		node->cache_bytes = fresh->cache_bytes;
		node->contents = fresh->contents;
	}
	SWAP(worker->news, *news);
	worker->is_busy = true;
	pthread_cond_broadcast(&worker->changed);
}

void worker_exchange(struct worker *worker, struct survey_news *news, const struct host *now,
		     struct interval *interval)
{
	bool is_last = news->is_last;

	/* A callback may hold the lock for some milliseconds, and the next read will do as well. */
	if (is_last)
		pthread_mutex_lock(&worker->lock);
	else if (pthread_mutex_trylock(&worker->lock))
		return;
	if (is_last)
		wait_while_it_gets_on(worker);
	if (!worker->is_busy) {
		take_results(worker, interval);
		wake(worker, news, now);
		if (is_last)
			wait_while_it_gets_on(worker);
	} else if (news->activities.count + news->faults.count > MOST_NEWS) {
		survey_news_free(news);
		interval_lose(interval, "service_rounds", 1);
	}
	if (is_last && worker->is_busy)
		interval_lose(interval, "service_rounds", 1);
	else if (is_last)
		take_results(worker, interval);
	pthread_mutex_unlock(&worker->lock);
}

struct worker *worker_start(const struct survey_order *order)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));
	struct survey_order guarded = *order;
	sigset_t all, before;

	worker->order = *order;
	guarded.is_target = is_target;
	guarded.read_policies = order->read_policies ? read_policies : NULL;
	guarded.context = worker;
	worker->rounds = rounds_start(&guarded);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->changed, NULL);
	/* Signals are for the loop, but for those that the thread itself causes. */
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	errno = pthread_create(&worker->thread, NULL, work, worker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errno) {
		complain("cannot start the survey's thread: %m");
		rounds_stop(worker->rounds);
		free(worker);
		return NULL;
	}
	pthread_mutex_lock(&worker->lock);
	wake(worker, &(struct survey_news){}, NULL);
	wait_while_it_gets_on(worker);
	pthread_mutex_unlock(&worker->lock);
	return worker;
}

void worker_stop(struct worker *worker)
{
	bool is_stuck;

	pthread_mutex_lock(&worker->lock);
	worker->is_stopped = true;
	is_stuck = worker->is_busy;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	/* It keeps all that it uses. Its guard clears up after DAMON when this program ends. */
	if (is_stuck) {
		pthread_detach(worker->thread);
		return;
	}
	pthread_join(worker->thread, NULL);
	rounds_stop(worker->rounds);
	interval_free(&worker->results);
	free(worker);
}
