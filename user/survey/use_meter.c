// SPDX-License-Identifier: GPL-2.0-only
#include "survey/use_meter.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "survey/use_round.h"

/* A service of which too little is touched in a short watch gets long ones from then on. */
#define SHORT_WATCH_NS (2 * NS_PER_S)
#define LONG_WATCH_NS (8 * NS_PER_S)
#define PAGES_OF_A_SERVICE 1000
#define PAGES_OF_A_ROUND 2000
/* In a trace, services share these pages, so that they need not wait for each other's turns. */
#define PAGES_TO_SHARE 840
#define FEWEST_PAGES_OF_A_SERVICE 210
/* Rounds are spaced so that they take half a percent of one CPU. */
#define GAP_PER_COST 200
/* A verdict waits no longer than this for a watch, nor rests on an older one if new ones fail. */
#define PATIENCE_NS (60 * NS_PER_S)
#define FORGET_AFTER_NS (300 * NS_PER_S)

struct subject {
	uint64_t id;
	int64_t first_seen_ns, last_seen_ns;
	int64_t tried_ns, watched_ns; /* when its last watch, and its last good one, ended; or 0 */
	int64_t watch_ns; /* the length of its next watch */
	int err; /* of its last watch */
	bool is_in_round;
	bool has_new_pages; /* no watch has had them yet */
	struct round_page *pages; /* for the next watch, from its last sample */
	size_t nr_pages;
	struct use_record record;
	struct cpu_events events;
	struct fault_counts faults;
};

struct use_meter {
	const struct watcher *watcher;
	const char *lacks_watcher; /* the reason, if there is none */
	struct damon_guard guard;
	bool has_events;
	struct subject *subjects;
	size_t count;
	struct use_round round;
	bool is_running;
	pthread_t thread;
	int cancel_fd;
	int64_t started_ns, next_ns; /* of the last round, and the earliest for the next */
};

struct use_meter *use_meter_start(void)
{
	struct use_meter *meter = xcalloc(1, sizeof(*meter));

	meter->watcher = watcher_find(&meter->lacks_watcher);
	if (meter->watcher == &damon_watcher) {
		meter->guard = damon_guard_start();
		if (!meter->guard.pid) {
			meter->watcher = NULL;
			meter->lacks_watcher =
				"no process could be started to clear up after DAMON";
		}
	}
	meter->has_events = cpu_events_prepare();
	meter->cancel_fd = eventfd(0, EFD_CLOEXEC);
	return meter;
}

static struct subject *subject_with(struct use_meter *meter, uint64_t id)
{
	for (size_t i = 0; i < meter->count; i++)
		if (meter->subjects[i].id == id)
			return &meter->subjects[i];
	*APPEND(meter->subjects, meter->count) =
		(struct subject){ id, now_ns(), .watch_ns = SHORT_WATCH_NS };
	return &meter->subjects[meter->count - 1];
}

/* Taking one page at random from each equal part keeps the sample's proportions. */
static void choose_pages(struct subject *subject, const struct service *service)
{
	struct round_page *pages = NULL;
	size_t total = 0, count;

	for (size_t m = 0; m < service->nr_mappings; m++) {
		const struct service_mapping *mapping = &service->mappings[m];

		for (size_t i = 0; i < mapping->nr_pages; i++) {
			const struct sampled_page *page = &mapping->pages[i];
			struct round_page chosen = { subject->id, page->pid, page->address };

			chosen.result.stratum = stratum_of(mapping, page->node);
			if (page->pid)
				*APPEND(pages, total) = chosen;
		}
	}
	count = MIN(total, PAGES_OF_A_SERVICE);
	for (size_t i = 0; pages && i < count; i++) {
		size_t first = i * total / count, end = (i + 1) * total / count;

		pages[i] = pages[first + lrand48() % (end - first)];
	}
	free(subject->pages);
	subject->pages = pages;
	subject->nr_pages = count;
	subject->has_new_pages = true;
}

/* Returns why a service has no result, or NULL if one is about to come. */
static const char *why_no_result(const struct use_meter *meter, const struct subject *subject,
				 bool is_last)
{
	if (!meter->watcher)
		return meter->lacks_watcher;
	if (!subject->nr_pages)
		return "none of its pages could be looked at";
	if (subject->err)
		return watch_error(subject->err);
	if (is_last)
		return "the trace ended before a watch did";
	if (now_ns() - subject->first_seen_ns > PATIENCE_NS)
		return "other services have been watched first";
	return NULL;
}

int64_t use_meter_measure(struct use_meter *meter, uint64_t id, struct service *service,
			  struct fault_counts *faults, bool is_last)
{
	struct subject *subject = subject_with(meter, id);
	struct cpu_events *events = &subject->events;
	struct service_use *use = &service->use;
	int64_t left_out = 0;

	subject->last_seen_ns = now_ns();
	choose_pages(subject, service);
	use->method = meter->watcher ? xstrdup(meter->watcher->name) : NULL;
	if (subject->watched_ns && subject->nr_pages &&
	    subject->tried_ns - subject->watched_ns < PATIENCE_NS) {
		use_record_apply(&subject->record, service);
	} else {
		const char *problem = why_no_result(meter, subject, is_last);

		use->state = problem ? USE_UNKNOWN : USE_PENDING;
		use->problem = problem ? xstrdup(problem) : NULL;
	}
	if (faults)
		fault_counts_claim(&subject->faults, faults, service);
	else
		fault_counts_set_unknown(service);
	if (meter->has_events)
		left_out = cpu_events_update(events, service->pids, service->nr_pids);
	for (int event = 0; event < NR_CPU_EVENTS; event++)
		use->events[event] = events->is_counted[event] ? events->sums[event] : UNKNOWN;
	return left_out;
}

static int longest_waiting_first(const void *a, const void *b)
{
	const struct subject *first = a, *second = b;

	return COMPARE(first->tried_ns, second->tried_ns) ?:
		       COMPARE(first->first_seen_ns, second->first_seen_ns);
}

/* Whether a service has yet to get a watch of the length that it needs. */
static bool is_unsettled(const struct subject *subject)
{
	return !subject->err && subject->record.watch_ns != subject->watch_ns;
}

/* One watch for each sample is enough, and leaves DAMON free for others in between. */
static bool has_new_pages(const struct subject *subject)
{
	return subject->has_new_pages;
}

/* Fill the round with the services whose turn it is. Returns false if there are none. */
static bool plan_round(struct use_meter *meter, bool (*is_due)(const struct subject *subject),
		       size_t pages_each)
{
	struct use_round *round = &meter->round;

	*round = (struct use_round){ meter->watcher, .cancel_fd = meter->cancel_fd };
	sort(meter->subjects, meter->count, sizeof(*meter->subjects), longest_waiting_first);
	for (size_t i = 0; meter->watcher && i < meter->count; i++) {
		struct subject *subject = &meter->subjects[i];
		size_t count = MIN(subject->nr_pages, pages_each);

		if (!count || !is_due(subject) || round->count + count > PAGES_OF_A_ROUND ||
		    (round->count && round->duration_ns != subject->watch_ns))
			continue;
		round->duration_ns = subject->watch_ns;
		subject->is_in_round = true;
		subject->has_new_pages = false;
		for (size_t page = 0; page < count; page++)
			*APPEND(round->pages, round->count) =
				subject->pages[page * subject->nr_pages / count];
	}
	return round->count;
}

static void take_results(struct subject *subject, const struct use_round *round)
{
	struct watched_page *results AUTO_FREE = NULL;
	size_t count = 0;

	subject->is_in_round = false;
	subject->tried_ns = now_ns();
	subject->err = round->err;
	if (round->err)
		return;
	for (size_t i = 0; i < round->count; i++)
		if (round->pages[i].service == subject->id && round->pages[i].has_result)
			*APPEND(results, count) = round->pages[i].result;
	use_record_add(&subject->record, results, count, round->duration_ns);
	subject->watched_ns = subject->tried_ns;
	if (count && !subject->record.doubts_huge_pages && use_record_is_thin(&subject->record))
		subject->watch_ns = LONG_WATCH_NS;
}

static void end_round(struct use_meter *meter)
{
	for (size_t i = 0; i < meter->count; i++)
		if (meter->subjects[i].is_in_round)
			take_results(&meter->subjects[i], &meter->round);
	meter->next_ns = meter->started_ns + meter->round.cpu_ns * GAP_PER_COST;
	meter->is_running = false;
	free(meter->round.pages);
	meter->round = (struct use_round){};
}

static void forget(struct use_meter *meter, size_t index)
{
	struct subject *subject = &meter->subjects[index];

	free(subject->pages);
	use_record_free(&subject->record);
	cpu_events_free(&subject->events);
	fault_counts_free(&subject->faults);
	*subject = meter->subjects[--meter->count];
}

static void *run_round(void *round)
{
	use_round_run(round);
	return NULL;
}

void use_meter_collect(struct use_meter *meter)
{
	if (meter->is_running && !pthread_tryjoin_np(meter->thread, NULL))
		end_round(meter);
	for (size_t i = meter->count; i--;)
		if (now_ns() - meter->subjects[i].last_seen_ns > FORGET_AFTER_NS)
			forget(meter, i);
}

void use_meter_go_on(struct use_meter *meter)
{
	size_t pages_each = meter->count > 1 ?
				    MAX(PAGES_TO_SHARE / meter->count, FEWEST_PAGES_OF_A_SERVICE) :
				    PAGES_OF_A_SERVICE;

	if (meter->is_running || now_ns() < meter->next_ns ||
	    !plan_round(meter, has_new_pages, pages_each))
		return;
	meter->started_ns = now_ns();
	meter->is_running = true;
	if (pthread_create(&meter->thread, NULL, run_round, &meter->round)) {
		meter->round.err = -EAGAIN;
		end_round(meter);
	}
}

void use_meter_watch_all(struct use_meter *meter)
{
	sigset_t fatal = watch_fatal_signals(), before;
	int signal_fd = signalfd(-1, &fatal, SFD_CLOEXEC);

	sigprocmask(SIG_BLOCK, &fatal, &before);
	while (!watch_sleep(signal_fd, 0) && plan_round(meter, is_unsettled, PAGES_OF_A_SERVICE)) {
		meter->round.cancel_fd = signal_fd;
		use_round_run(&meter->round);
		end_round(meter);
	}
	close(signal_fd);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

void use_meter_stop(struct use_meter *meter)
{
	if (meter->is_running) {
		eventfd_write(meter->cancel_fd, 1);
		pthread_join(meter->thread, NULL);
	}
	while (meter->count)
		forget(meter, meter->count - 1);
	damon_guard_stop(meter->guard);
	close(meter->cancel_fd);
	free(meter->round.pages);
	free(meter->subjects);
	free(meter);
}
