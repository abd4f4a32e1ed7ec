// SPDX-License-Identifier: GPL-2.0-only
#include "collect/counters/step.h"

#include <sys/param.h>

#include "sys/host.h"

/* A pass of node reclaim succeeds if it frees at least this much, and seldom frees the next. */
#define LEAST_PASS_PAGES 32
#define LARGE_PASS_PAGES 1024 /* with large folios, a few hundred is usual */
/* Direct reclaim for a huge page aims at twice its size. */
#define LARGE_STALL_PAGES 1024
/* A fault compacts for its huge page no more often than this. */
#define STALLS_PER_HUGE_FAULT 4
/* The kernel prints a long report between the last stall and the kill. */
#define STALL_TO_KILL_NS (5 * NS_PER_S)
/* Work of kswapd that outlasts a shortage by more than this needs another explanation. */
#define KSWAPD_FINISH_NS (30 * NS_PER_S)

/* The counters that are recorded as they are. */
static const struct plain_counter {
	enum vm_counter counter;
	int series, member;
} plain_counters[] = {
	{ VM_GOOD_PASSES, SERIES_MACHINE_EVENTS, EVENT_GOOD_PASSES },
	{ VM_FAILED_PASSES, SERIES_MACHINE_EVENTS, EVENT_FAILED_PASSES },
	{ VM_DIRECT_STALLS, SERIES_MACHINE_EVENTS, EVENT_DIRECT_STALLS },
	{ VM_COMPACTION_STALLS, SERIES_MACHINE_EVENTS, EVENT_COMPACTION_STALLS },
	{ VM_KSWAPD_RUNS, SERIES_MACHINE_EVENTS, EVENT_KSWAPD_RUNS },
	{ VM_HINT_FAULTS, SERIES_MACHINE_EVENTS, EVENT_HINT_FAULTS },
	{ VM_LOCAL_HINT_FAULTS, SERIES_MACHINE_EVENTS, EVENT_LOCAL_HINT_FAULTS },
	{ VM_OOM_KILLS, SERIES_MACHINE_EVENTS, EVENT_OOM_KILLS },
	{ VM_SWAPPED_OUT, SERIES_MACHINE_TRAFFIC, TRAFFIC_SWAPPED_OUT },
	{ VM_SWAPPED_IN, SERIES_MACHINE_TRAFFIC, TRAFFIC_SWAPPED_IN },
	{ VM_REFAULTED, SERIES_MACHINE_TRAFFIC, TRAFFIC_REFAULTED },
	{ VM_MIGRATED, SERIES_MACHINE_TRAFFIC, TRAFFIC_MIGRATED },
	{ VM_BALANCED, SERIES_MACHINE_TRAFFIC, TRAFFIC_BALANCED },
	{ VM_DIRECT_DEMOTED, SERIES_MACHINE_TRAFFIC, TRAFFIC_DEMOTED },
	{ VM_KSWAPD_DEMOTED, SERIES_MACHINE_TRAFFIC, TRAFFIC_DEMOTED },
	{ VM_PROMOTED, SERIES_MACHINE_TRAFFIC, TRAFFIC_PROMOTED },
	{ VM_ANONYMOUS_FREED, SERIES_MACHINE_TRAFFIC, TRAFFIC_RECLAIMED },
	{ VM_FILE_FREED, SERIES_MACHINE_TRAFFIC, TRAFFIC_RECLAIMED },
	{ VM_SOME_STALLED_US, SERIES_MACHINE_PSI, PSI_SOME },
	{ VM_ALL_STALLED_US, SERIES_MACHINE_PSI, PSI_FULL },
};

struct step {
	struct stepper *stepper;
	const struct reading *now;
	struct scope *machine;
	int64_t grown[NR_VM_COUNTERS];
	int64_t page_bytes;
	bool is_mode_on;
	int64_t node_pages, direct_pages, kswapd_pages; /* what each kind of reclaim freed */
	int64_t stalled_ns; /* by PSI; it goes to the first kind of stall that the step had */
};

static void add_plain_counters(const struct step *step)
{
	for (size_t i = 0; i < ARRAY_SIZE(plain_counters); i++) {
		const struct plain_counter *plain = &plain_counters[i];
		int64_t grown = step->grown[plain->counter];
		struct figures figures = { grown };

		if (plain->series == SERIES_MACHINE_TRAFFIC)
			figures = (struct figures){ .bytes = grown * step->page_bytes };
		if (plain->series == SERIES_MACHINE_PSI)
			figures = (struct figures){ .ns = grown * NS_PER_US };
		if (grown)
			scope_add(step->machine, KEY(plain->series, .kind = plain->member),
				  figures);
	}
}

/*
 * Of the @pages that tasks freed, those of node reclaim. Where direct reclaim or a cgroup's limit
 * may have had a part in them, this errs on the low side.
 */
static int64_t node_reclaim_share(const struct step *step, int64_t pages, int64_t stalls)
{
	int64_t passes = step->grown[VM_GOOD_PASSES];

	if (!step->is_mode_on)
		return 0;
	if (!stalls && (!step->now->includes_cgroups || pages <= passes * LARGE_PASS_PAGES))
		return pages;
	if (step->now->counters[VM_GOOD_PASSES] != UNKNOWN)
		return MIN(pages, passes * LEAST_PASS_PAGES);
	return MAX(pages - stalls * LARGE_STALL_PAGES, 0);
}

/* Pages that were demoted to a slower tier count as freed, but are still in memory. */
static void split_freed_pages(struct step *step)
{
	const int64_t *grown = step->grown;
	int64_t by_tasks = MAX(grown[VM_DIRECT_FREED] - grown[VM_DIRECT_DEMOTED], 0);
	/* A stall is counted when it begins, and may free its pages in the next step. */
	int64_t stalls = grown[VM_DIRECT_STALLS] + step->stepper->last_stalls;

	step->kswapd_pages = MAX(grown[VM_KSWAPD_FREED] - grown[VM_KSWAPD_DEMOTED], 0);
	step->node_pages = node_reclaim_share(step, by_tasks, stalls);
	step->direct_pages = by_tasks - step->node_pages;
	if (step->now->includes_cgroups)
		step->direct_pages = MIN(step->direct_pages, stalls * LARGE_STALL_PAGES);
}

static struct key key_at(int series, struct place place)
{
	return KEY(series, .cause = place.room, .node = place.node, .peer = place.other_node);
}

static int64_t huge_faults(const struct step *step)
{
	return step->grown[VM_HUGE_FAULTS] + step->grown[VM_HUGE_FALLBACKS];
}

/* Readahead and drivers compact too, and some program may be taking huge pages meanwhile. */
static bool is_for_huge_pages(const struct step *step)
{
	const char *defrag = step->stepper->host->settings.values[SETTING_THP_DEFRAG];
	/* A fault is counted when it ends, which can be a step after its stalls. */
	int64_t faults = huge_faults(step) + step->stepper->had_huge_faults;
	int64_t stalls = step->grown[VM_COMPACTION_STALLS];

	return strcmp(defrag, "defer") != 0 && strcmp(defrag, "never") != 0 && stalls &&
	       stalls <= faults * STALLS_PER_HUGE_FAULT &&
	       stalls * 2 >= step->grown[VM_DIRECT_STALLS];
}

static void add_pressure(struct step *step, enum reclaimer by, struct place place, int64_t stalls,
			 int64_t pages)
{
	struct figures figures = { stalls, pages * step->page_bytes,
				   .min_free_bytes = place.other_free_bytes };
	struct key key = key_at(SERIES_MACHINE_PRESSURE, place);

	if (!stalls && !pages)
		return;
	key.kind = by;
	key.flag =
		(by == STALL_DIRECT_RECLAIM || by == STALL_COMPACTION) && is_for_huge_pages(step);
	if (by != RECLAIMER_KSWAPD) {
		figures.ns = step->stalled_ns;
		step->stalled_ns = 0;
	}
	scope_add(step->machine, key, figures);
}

/*
 * kswapd goes on until its own node is well off, even if another has room by then. Only a new
 * wake-up or a stall shows that somebody could not use that room.
 */
static void follow_shortage(const struct step *step, struct place place)
{
	struct stepper *stepper = step->stepper;
	const int64_t *grown = step->grown;

	if (place.room == ROOM_NONE)
		stepper->full_ns = step->now->time_ns;
	else if (grown[VM_KSWAPD_RUNS] > grown[VM_KSWAPD_RERUNS] || grown[VM_DIRECT_STALLS] ||
		 step->now->time_ns - stepper->full_ns > KSWAPD_FINISH_NS)
		stepper->full_ns = 0;
}

static struct place place_of_kswapd(const struct stepper *stepper, struct place place)
{
	return stepper->full_ns && place.room == ROOM_ALLOWED ?
		       (struct place){ place.node, NO_NODE, ROOM_NONE } :
		       place;
}

/* Swapping for a cgroup's limit, or on request, is not among the pages that these two scanned. */
static void add_swapping(const struct step *step, struct place place)
{
	int64_t by_tasks = step->grown[VM_DIRECT_SCANNED], pages;

	if (step->now->includes_cgroups)
		by_tasks = MIN(by_tasks, step->node_pages +
						 step->grown[VM_DIRECT_STALLS] * LARGE_STALL_PAGES);
	pages = MIN(step->grown[VM_SWAPPED_OUT], step->grown[VM_KSWAPD_SCANNED] + by_tasks);
	if (!pages)
		return;
	place = place_of_swapping(step->stepper, step->now, pages, place);
	if (!by_tasks)
		place = place_of_kswapd(step->stepper, place);
	scope_add(step->machine, key_at(SERIES_MACHINE_SWAPPED, place),
		  (struct figures){ .bytes = pages * step->page_bytes,
				    .min_free_bytes = place.other_free_bytes });
}

/* Only a cgroup's limit leads to a kill without direct reclaim having been tried first. */
static void add_kills(const struct step *step, int64_t kills)
{
	const struct stepper *stepper = step->stepper;
	struct place place = { NO_NODE, NO_NODE, ROOM_IRRELEVANT };

	if (kills <= 0)
		return;
	if (stepper->stalled_ns && step->now->time_ns - stepper->stalled_ns < STALL_TO_KILL_NS)
		place = stepper->stalled_at;
	scope_add(step->machine, key_at(SERIES_MACHINE_KILLS, place),
		  (struct figures){ kills, .min_free_bytes = place.other_free_bytes });
}

static void add_reclaim(struct step *step)
{
	static const struct place nowhere = { NO_NODE, NO_NODE, ROOM_IRRELEVANT };
	struct stepper *stepper = step->stepper;
	const int64_t *grown = step->grown;
	struct place place =
		place_of_reclaim(stepper, step->now, step->direct_pages + step->kswapd_pages);

	add_pressure(step, STALL_NODE_RECLAIM,
		     place_of_node_reclaim(stepper, step->now, step->node_pages),
		     step->is_mode_on ? grown[VM_GOOD_PASSES] + grown[VM_FAILED_PASSES] : 0,
		     step->node_pages);
	add_pressure(step, STALL_DIRECT_RECLAIM, place, grown[VM_DIRECT_STALLS],
		     step->direct_pages);
	add_pressure(step, STALL_COMPACTION, nowhere, grown[VM_COMPACTION_STALLS], 0);
	add_pressure(step, STALL_SWAP_IN, nowhere, grown[VM_SWAPPED_IN], 0);
	follow_shortage(step, place);
	add_pressure(step, RECLAIMER_KSWAPD, place_of_kswapd(stepper, place), 0,
		     step->kswapd_pages);
	add_swapping(step, place);
	if (grown[VM_DIRECT_STALLS]) {
		stepper->stalled_ns = step->now->time_ns;
		stepper->stalled_at = place_of_kill(stepper, step->now, place);
	}
}

/* The node that most of the step's misses landed on. */
static int spill_target(const struct step *step, size_t from)
{
	const struct stepper *stepper = step->stepper;
	int64_t most = 0;
	int node = NO_NODE;

	for (size_t i = 0; i < stepper->host->nr_nodes; i++) {
		int64_t misses =
			counter_growth(stepper->last.nodes[i].misses, step->now->nodes[i].misses);

		if (i != from && misses > most) {
			most = misses;
			node = stepper->host->nodes[i].id;
		}
	}
	return node;
}

/* A cpuset also makes misses, so only those of a node that was short are spills. */
static void add_spills(const struct step *step)
{
	const struct stepper *stepper = step->stepper;
	bool tried = step->node_pages || step->grown[VM_FAILED_PASSES];
	enum spill_kind kind = !step->is_mode_on ? SPILL_MODE_OFF :
			       tried		 ? SPILL_BESIDE_RECLAIM :
						   SPILL_WITHOUT_RECLAIM;

	for (size_t i = 0; i < stepper->host->nr_nodes; i++) {
		int64_t count =
			counter_growth(stepper->last.nodes[i].foreign, step->now->nodes[i].foreign);

		if (count && (tried || was_short(stepper, step->now, i)))
			scope_add(step->machine,
				  KEY(SERIES_MACHINE_SPILLS, .kind = kind,
				      .node = spill_target(step, i),
				      .peer = stepper->host->nodes[i].id),
				  (struct figures){ count });
	}
}

void stepper_advance(struct stepper *stepper, struct reading now, int64_t explained_kills,
		     struct scope *machine)
{
	struct step step = { stepper, &now, machine, .page_bytes = stepper->host->page_bytes,
			     .is_mode_on = now.is_mode_on || stepper->last.is_mode_on };

	for (int i = 0; i < NR_VM_COUNTERS; i++)
		step.grown[i] = counter_growth(stepper->last.counters[i], now.counters[i]);
	step.stalled_ns = step.grown[VM_SOME_STALLED_US] * NS_PER_US;
	add_plain_counters(&step);
	split_freed_pages(&step);
	add_reclaim(&step);
	add_kills(&step, step.grown[VM_OOM_KILLS] - explained_kills);
	add_spills(&step);
	stepper->last_stalls = step.grown[VM_DIRECT_STALLS];
	stepper->had_huge_faults = huge_faults(&step);
	reading_free(&stepper->last);
	stepper->last = now;
}

void stepper_read_room(struct stepper *stepper, const char *root)
{
	const struct host *host = stepper->host;
	struct zones zones;

	zones_read(&zones, root);
	for (size_t i = 0; i < host->nr_nodes; i++)
		stepper->room_bytes[i] = zones_room_bytes(
			&zones, host->nodes[i].id, host->nodes[i].total_bytes, host->page_bytes);
	zones_free(&zones);
}

static void mark_absent(struct header *header, const struct reading *first)
{
	const int64_t *counters = first->counters;

	for (size_t i = 0; i < ARRAY_SIZE(plain_counters); i++)
		if (counters[plain_counters[i].counter] == UNKNOWN)
			header->absent[plain_counters[i].series] |= 1U << plain_counters[i].member;
	if (counters[VM_DIRECT_FREED] == UNKNOWN || first->nodes[0].free_pages == UNKNOWN)
		header->absent[SERIES_MACHINE_PRESSURE] = header->absent[SERIES_MACHINE_SWAPPED] =
			WHOLE_SERIES;
	if (first->nodes[0].foreign == UNKNOWN)
		header->absent[SERIES_MACHINE_SPILLS] = WHOLE_SERIES;
	if (counters[VM_OOM_KILLS] == UNKNOWN) {
		header->absent[SERIES_MACHINE_KILLS] = WHOLE_SERIES;
		header->absent[SERIES_LIMIT_EVENTS] |= 1U << LIMIT_KILLS;
	}
}

void stepper_start(struct stepper *stepper, struct header *header, const struct host *host,
		   const char *root)
{
	*stepper = (struct stepper){ host, xcalloc(host->nr_nodes, sizeof(int64_t)) };
	stepper_read_room(stepper, root);
	reading_take(&stepper->last, host, root);
	mark_absent(header, &stepper->last);
}

void stepper_free(struct stepper *stepper)
{
	free(stepper->room_bytes);
	reading_free(&stepper->last);
}
