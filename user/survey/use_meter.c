// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measure which memory the services use, for --hot. Each sample of a service supplies pages to
 * watch, and is given the results of earlier watches. A watch takes seconds, so it runs in a
 * thread, and the services take turns.
 */
#include "survey/use.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "sys/watch.h"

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

struct round_page {
	int pid;
	uint64_t service; /* its id */
	uint64_t address;
	uint64_t frame, tracked_frame;
	bool has_result; /* it could be watched, and stayed in its place meanwhile */
	struct watched_page result;
};

/* One watch over the sampled pages of some services, from their addresses to the results. */
struct use_round {
	/* The caller sets these. */
	const struct watcher *watcher;
	struct round_page *pages;
	size_t count;
	int64_t duration_ns;
	int cancel_fd;

	int err;
	int64_t cpu_ns; /* all that it cost, in this thread and in the kernel's */
};

/* What the meter remembers of one service. */
struct metered_service {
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
	struct metered_service *services;
	size_t count;
	struct use_round round;
	bool is_running;
	pthread_t thread;
	int cancel_fd;
	int64_t started_ns, next_ns; /* of the last round, and the earliest for the next */
};

static int find_frames(struct use_round *round)
{
	struct pagemap pagemap CLEANUP(pagemap_close) = {};
	int flags_fd = frames_open_flags();

	if (flags_fd < 0)
		return flags_fd;
	sort(round->pages, round->count, sizeof(*round->pages), by_int);
	array_for_each(page, round->pages, round->count) {
		page->frame = frame_at(&pagemap, page->pid, page->address);
		page->tracked_frame =
			frame_tracked_as(flags_fd, page->frame, &page->result.is_huge);
	}
	close(flags_fd);
	return 0;
}

/* Several samples can fall into one huge page. Returns how many frames there are. */
static size_t list_frames(const struct use_round *round, uint64_t *frames)
{
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++)
		frames[i] = round->pages[i].tracked_frame;
	sort(frames, round->count, sizeof(*frames), by_u64);
	for (size_t i = 0; i < round->count; i++)
		if (frames[i] != NO_FRAME && (!count || frames[i] != frames[count - 1]))
			frames[count++] = frames[i];
	return count;
}

/* A frame that was freed or migrated meanwhile tells of its next owner, so it is left out. */
static void note_touched(struct use_round *round, const struct watch *watch)
{
	struct pagemap pagemap CLEANUP(pagemap_close) = {};

	array_for_each(page, round->pages, round->count) {
		const uint64_t *found = bsearch(&page->tracked_frame, watch->frames, watch->count,
						sizeof(*found), by_u64);

		page->has_result =
			found && frame_at(&pagemap, page->pid, page->address) == page->frame;
		page->result.was_touched = found && watch->touched[found - watch->frames];
	}
}

/* This blocks for the round's duration. It touches only the round, so any thread may run it. */
static void *run_round(void *context)
{
	struct use_round *round = context;
	uint64_t *frames AUTO_FREE = xcalloc(round->count + 1, sizeof(*frames));
	bool *touched AUTO_FREE = xcalloc(round->count + 1, sizeof(*touched));
	struct watch watch = { frames, 0, round->duration_ns, round->cancel_fd, touched };
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	round->err = find_frames(round);
	watch.count = list_frames(round, frames);
	if (watch.count)
		round->err = round->watcher->watch(&watch);
	if (!round->err)
		note_touched(round, &watch);
	round->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + watch.kernel_cpu_ns;
	return NULL;
}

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

static struct metered_service *service_with(struct use_meter *meter, uint64_t id)
{
	for (size_t i = 0; i < meter->count; i++)
		if (meter->services[i].id == id)
			return &meter->services[i];
	*APPEND(meter->services, meter->count) =
		(struct metered_service){ id, now_ns(), .watch_ns = SHORT_WATCH_NS };
	return &meter->services[meter->count - 1];
}

/* Taking one page at random from each equal part keeps the sample's proportions. */
static void choose_pages(struct metered_service *metered, const struct service *service)
{
	struct round_page *pages = NULL;
	size_t total = 0, count;

	array_for_each(mapping, service->mappings, service->nr_mappings) {
		array_for_each(page, mapping->pages, mapping->nr_pages) {
			struct round_page chosen = { page->pid, metered->id, page->address };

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
	free(metered->pages);
	metered->pages = pages;
	metered->nr_pages = count;
	metered->has_new_pages = true;
}

/* Returns why a service has no result, or NULL if one is about to come. */
static const char *why_no_result(const struct use_meter *meter,
				 const struct metered_service *metered, bool is_last)
{
	if (!meter->watcher)
		return meter->lacks_watcher;
	if (!metered->nr_pages)
		return "none of its pages could be looked at";
	if (metered->err)
		return watch_error(metered->err);
	if (is_last)
		return "the trace ended before a watch did";
	if (now_ns() - metered->first_seen_ns > PATIENCE_NS)
		return "other services have been watched first";
	return NULL;
}

int64_t use_meter_measure(struct use_meter *meter, uint64_t id, struct service *service,
			  struct fault_counts *faults, bool is_last)
{
	struct metered_service *metered = service_with(meter, id);
	struct cpu_events *events = &metered->events;
	struct service_use *use = &service->use;
	int64_t left_out = 0;

	metered->last_seen_ns = now_ns();
	choose_pages(metered, service);
	use->method = meter->watcher ? xstrdup(meter->watcher->name) : NULL;
	if (metered->watched_ns && metered->nr_pages &&
	    metered->tried_ns - metered->watched_ns < PATIENCE_NS) {
		use_record_apply(&metered->record, service);
	} else {
		const char *problem = why_no_result(meter, metered, is_last);

		use->state = problem ? USE_UNKNOWN : USE_PENDING;
		use->problem = problem ? xstrdup(problem) : NULL;
	}
	if (faults)
		fault_counts_claim(&metered->faults, faults, service);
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
	const struct metered_service *first = a, *second = b;

	return COMPARE(first->tried_ns, second->tried_ns) ?:
		       COMPARE(first->first_seen_ns, second->first_seen_ns);
}

/* Whether a service has yet to get a watch of the length that it needs. */
static bool is_unsettled(const struct metered_service *metered)
{
	return !metered->err && metered->record.watch_ns != metered->watch_ns;
}

/* One watch for each sample is enough, and leaves DAMON free for others in between. */
static bool has_new_pages(const struct metered_service *metered)
{
	return metered->has_new_pages;
}

/* Fill the round with the services whose turn it is. Returns false if there are none. */
static bool plan_round(struct use_meter *meter,
		       bool (*is_due)(const struct metered_service *metered), size_t pages_each)
{
	struct use_round *round = &meter->round;

	*round = (struct use_round){ meter->watcher, .cancel_fd = meter->cancel_fd };
	sort(meter->services, meter->count, sizeof(*meter->services), longest_waiting_first);
	for (size_t i = 0; meter->watcher && i < meter->count; i++) {
		struct metered_service *metered = &meter->services[i];
		size_t count = MIN(metered->nr_pages, pages_each);

		if (!count || !is_due(metered) || round->count + count > PAGES_OF_A_ROUND ||
		    (round->count && round->duration_ns != metered->watch_ns))
			continue;
		round->duration_ns = metered->watch_ns;
		metered->is_in_round = true;
		metered->has_new_pages = false;
		for (size_t page = 0; page < count; page++)
			*APPEND(round->pages, round->count) =
				metered->pages[page * metered->nr_pages / count];
	}
	return round->count;
}

static void take_results(struct metered_service *metered, const struct use_round *round)
{
	struct watched_page *results AUTO_FREE = NULL;
	size_t count = 0;

	metered->is_in_round = false;
	metered->tried_ns = now_ns();
	metered->err = round->err;
	if (round->err)
		return;
	for (size_t i = 0; i < round->count; i++)
		if (round->pages[i].service == metered->id && round->pages[i].has_result)
			*APPEND(results, count) = round->pages[i].result;
	use_record_add(&metered->record, results, count, round->duration_ns);
	metered->watched_ns = metered->tried_ns;
	if (count && !metered->record.doubts_huge_pages && use_record_is_thin(&metered->record))
		metered->watch_ns = LONG_WATCH_NS;
}

static void end_round(struct use_meter *meter)
{
	for (size_t i = 0; i < meter->count; i++)
		if (meter->services[i].is_in_round)
			take_results(&meter->services[i], &meter->round);
	meter->next_ns = meter->started_ns + meter->round.cpu_ns * GAP_PER_COST;
	meter->is_running = false;
	free(meter->round.pages);
	meter->round = (struct use_round){};
}

static void forget(struct use_meter *meter, size_t index)
{
	struct metered_service *metered = &meter->services[index];

	free(metered->pages);
	use_record_free(&metered->record);
	cpu_events_free(&metered->events);
	fault_counts_free(&metered->faults);
	*metered = meter->services[--meter->count];
}

void use_meter_collect(struct use_meter *meter)
{
	if (meter->is_running && !pthread_tryjoin_np(meter->thread, NULL))
		end_round(meter);
	for (size_t i = meter->count; i--;)
		if (now_ns() - meter->services[i].last_seen_ns > FORGET_AFTER_NS)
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
		run_round(&meter->round);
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
	free(meter->services);
	free(meter);
}
