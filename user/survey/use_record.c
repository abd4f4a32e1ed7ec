// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the watches of one service have shown: for each mapping and node, the share of the pages
 * that were touched. Those shares are applied to each new sample of where its memory is.
 */
#include "survey/use.h"

#include <math.h>

#include "util/units.h"

#define WEIGHT_KEPT 0.5
/* A stratum that has faded to less than this many pages is forgotten. */
#define FAINTEST 0.2
/* With fewer touched pages than this, their shares by node are mostly chance. */
#define FEWEST_HOT_SAMPLES 25
/* Memory that was not watched may all be in use, so it must be small beside what is. */
#define MOST_UNWATCHED_PERCENT 25

struct stratum stratum_of(const struct service_mapping *mapping, int node)
{
	return (struct stratum){ mapping->kind, mapping->count == 1 ? mapping->start : 0, node };
}

static struct stratum_count *find(const struct use_record *record, struct stratum wanted)
{
	array_for_each(counted, record->counts, record->count)
		if (counted->stratum.kind == wanted.kind &&
		    counted->stratum.start == wanted.start && counted->stratum.node == wanted.node)
			return counted;
	return NULL;
}

static void fade(struct use_record *record, double weight)
{
	for (size_t i = record->count; i--;) {
		record->counts[i].watched *= weight;
		record->counts[i].touched *= weight;
		record->counts[i].doubted *= weight;
		if (record->counts[i].watched + record->counts[i].doubted < FAINTEST)
			record->counts[i] = record->counts[--record->count];
	}
}

/*
 * The kernel clears accessed bits without flushing the TLB, so a page that stays in the TLB looks
 * idle however hot it is. With huge pages that can hide gigabytes. They are therefore believed to
 * be idle only if another huge page was seen in use, which shows that the TLB does not hold all.
 */
static bool huge_pages_may_hide(const struct watched_page *pages, size_t count)
{
	bool has_huge = false;

	for (size_t i = 0; i < count; i++) {
		if (pages[i].is_huge && pages[i].was_touched)
			return false;
		has_huge |= pages[i].is_huge;
	}
	return has_huge;
}

void use_record_add(struct use_record *record, const struct watched_page *pages, size_t count,
		    int64_t watch_ns)
{
	bool doubts = huge_pages_may_hide(pages, count);

	/* A longer watch measures something else, so the shorter ones are dropped. */
	fade(record, watch_ns == record->watch_ns ? WEIGHT_KEPT : 0);
	record->watch_ns = watch_ns;
	record->doubts_huge_pages = doubts;
	for (size_t i = 0; i < count; i++) {
		struct stratum_count *counted = find(record, pages[i].stratum);

		if (!counted) {
			counted = APPEND(record->counts, record->count);
			*counted = (struct stratum_count){ pages[i].stratum };
		}
		if (doubts && pages[i].is_huge) {
			counted->doubted++;
		} else {
			counted->watched++;
			counted->touched += pages[i].was_touched;
		}
	}
}

static struct stratum_count total(const struct use_record *record)
{
	struct stratum_count sum = {};

	for (size_t i = 0; i < record->count; i++) {
		sum.watched += record->counts[i].watched;
		sum.touched += record->counts[i].touched;
	}
	return sum;
}

/* A library's pages are touched by any process, so code does not show that this one is at work. */
bool use_record_is_thin(const struct use_record *record)
{
	double touched = 0;

	array_for_each(counted, record->counts, record->count)
		touched += counted->stratum.kind == MAPPING_CODE ? 0 : counted->touched;
	return touched < FEWEST_HOT_SAMPLES;
}

static void add_page(struct mapping_use *use, const struct sampled_page *page,
		     const struct stratum_count *counted)
{
	double hot = 0, unwatched = 1;

	if (counted) {
		hot = counted->touched / (counted->watched + counted->doubted);
		unwatched = counted->doubted / (counted->watched + counted->doubted);
	}
	placement_add(&use->hot, page->node, llround(hot * (double)page->bytes));
	use->hot.unplaced_bytes += llround(unwatched * (double)page->bytes);
	use->remote_bytes += llround(hot * (double)page->remote_bytes);
}

static const char *why_unwatched(const struct use_record *record, const struct service *service)
{
	int64_t hugetlb_bytes = 0;

	for (size_t i = 0; i < service->nr_mappings; i++)
		if (service->mappings[i].kind == MAPPING_HUGETLB)
			hugetlb_bytes += service->mappings[i].memory.bytes;
	if (hugetlb_bytes > service->use.all.hot.unplaced_bytes / 2)
		return "the kernel does not track the use of hugetlb pages";
	if (record->doubts_huge_pages)
		return "no huge page was seen in use, but the TLB can hide that";
	return "it is new, or has moved";
}

/* Returns NULL if there is nothing to doubt. */
static char *find_problem(const struct use_record *record, const struct service *service)
{
	const struct placement *hot = &service->use.all.hot;

	if (hot->unplaced_bytes > hot->bytes / 100 * MOST_UNWATCHED_PERCENT &&
	    (!use_record_is_thin(record) || hot->unplaced_bytes > service->memory.bytes / 2))
		return xasprintf("%s was not watched: %s", BYTES(hot->unplaced_bytes),
				 why_unwatched(record, service));
	if (use_record_is_thin(record) || !hot->bytes)
		return xasprintf("only %lld of %lld sampled pages were touched in %s",
				 (long long)service->use.hot_samples,
				 (long long)service->use.samples, DURATION(record->watch_ns));
	return NULL;
}

void use_record_apply(const struct use_record *record, struct service *service)
{
	struct service_use *use = &service->use;

	array_for_each(mapping, service->mappings, service->nr_mappings) {
		array_for_each(page, mapping->pages, mapping->nr_pages) {
			const struct stratum_count *counted =
				find(record, stratum_of(mapping, page->node));

			add_page(&mapping->use, page, counted);
			add_page(&use->all, page, counted);
		}
	}
	use->watch_ns = record->watch_ns;
	use->samples = llround(total(record).watched);
	use->hot_samples = llround(total(record).touched);
	use->problem = find_problem(record, service);
	use->state = use->problem ? USE_UNKNOWN : USE_KNOWN;
}

void use_record_free(struct use_record *record)
{
	free(record->counts);
	*record = (struct use_record){};
}

/* The balancer's hint faults, from the process and address that the kernel gives to a service. */

#define LONGEST_WAIT_NS (120 * NS_PER_S)

/* NULL if it is not listed. The processes of a tree have shared memory at the same address. */
static struct service_mapping *mapping_of(const struct service *service,
					  const struct fault_count *faults)
{
	array_for_each(mapping, service->mappings, service->nr_mappings)
		if (mapping->count == 1 && faults->start >= mapping->start &&
		    faults->start - mapping->start < mapping->length &&
		    (mapping->pid == faults->pid || mapping->kind == MAPPING_SHARED))
			return mapping;
	return NULL;
}

/* All that falls outside the listed mappings shares the sum whose address is 0. */
static struct fault_count *sum_for(struct fault_counts *own, const struct service_mapping *mapping)
{
	struct fault_count wanted = { mapping ? mapping->pid : 0, mapping ? mapping->start : 0 };

	for (size_t i = 0; i < own->count; i++)
		if (own->items[i].pid == wanted.pid && own->items[i].start == wanted.start)
			return &own->items[i];
	*APPEND(own->items, own->count) = wanted;
	return &own->items[own->count - 1];
}

static void add_faults(struct mapping_use *use, const struct fault_count *faults)
{
	use->local_faults += faults->local;
	use->remote_faults += faults->remote;
}

void fault_counts_claim(struct fault_counts *own, struct fault_counts *unclaimed,
			struct service *service)
{
	for (size_t i = unclaimed->count; i--;) {
		const struct fault_count *faults = &unclaimed->items[i];
		struct fault_count *sum;

		if (!bsearch(&faults->pid, service->pids, service->nr_pids, sizeof(int), by_int))
			continue;
		sum = sum_for(own, mapping_of(service, faults));
		sum->local += faults->local;
		sum->remote += faults->remote;
		unclaimed->items[i] = unclaimed->items[--unclaimed->count];
	}
	for (size_t i = 0; i < own->count; i++) {
		struct service_mapping *mapping = mapping_of(service, &own->items[i]);

		add_faults(&service->use.all, &own->items[i]);
		if (mapping)
			add_faults(&mapping->use, &own->items[i]);
	}
}

void fault_counts_set_unknown(struct service *service)
{
	service->use.all.local_faults = service->use.all.remote_faults = UNKNOWN;
	array_for_each(mapping, service->mappings, service->nr_mappings)
		mapping->use.local_faults = mapping->use.remote_faults = UNKNOWN;
}

void fault_counts_expire(struct fault_counts *unclaimed)
{
	int64_t oldest_ns = now_ns() - LONGEST_WAIT_NS;

	for (size_t i = unclaimed->count; i--;)
		if (unclaimed->items[i].time_ns < oldest_ns)
			unclaimed->items[i] = unclaimed->items[--unclaimed->count];
}

void fault_counts_free(struct fault_counts *counts)
{
	free(counts->items);
	*counts = (struct fault_counts){};
}
