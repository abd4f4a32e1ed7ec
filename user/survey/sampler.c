// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ranges of a space are laid end to end and cut into equal parts, and one page of each part
 * is probed. In a sparse space nearly all probes would find nothing, so the ranges are first
 * narrowed down to the stretches that hold pages. The kernel's counters then tell whether any
 * memory was missed.
 */
#include "survey/space.h"

#define FEWEST_PROBES 2048
#define MOST_PROBES 32768
#define WANTED_SAMPLES 1200 /* for a standard error of 1.5 points at worst */
#define AREA_PROBES 512

/* Narrowing starts where the ranges are this many times the size of the memory in them. */
#define SPARSE_WITH_SCAN 4
#define SPARSE_WITHOUT_SCAN 32
#define NARROWING_ROUNDS 4
#define SCAN_CELLS 2048

/* Chance alone makes the estimate of the total differ from the kernel's by up to this much. */
#define CHANCE_PERCENT 8

struct range {
	struct area *area;
	uint64_t first, end; /* pages of the area */
};

struct ranges {
	struct range *items;
	size_t count;
	uint64_t pages;
};

/* Ranges are added in order, and one that touches the last is joined to it. */
static void add_range(struct ranges *ranges, struct area *area, uint64_t first, uint64_t end)
{
	struct range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

	if (last && last->area == area && first <= last->end) {
		ranges->pages += MAX(end, last->end) - last->end;
		last->end = MAX(end, last->end);
	} else if (first < end) {
		*APPEND(ranges->items, ranges->count) = (struct range){ area, first, end };
		ranges->pages += end - first;
	}
}

/* Well-mixed bits, so that the probes do not fall in step with interleaved pages. */
static uint64_t scramble(uint64_t number)
{
	for (int round = 0; round < 3; round++)
		number = ((number ^ number >> 29) + 1) * 0x9e3779b97f4a7c15ULL;
	return number >> 11;
}

/* Probe one page in each of @count equal parts. There must be at least as many pages. */
static struct probe *probe_ranges(const struct space *space, const struct ranges *ranges,
				  size_t count)
{
	struct probe *probes = xcalloc(count + 1, sizeof(*probes));
	const struct range *range = ranges->items;
	uint64_t before = 0;

	for (size_t i = 0; range && i < count; i++) {
		uint64_t first = (uint64_t)((unsigned __int128)ranges->pages * i / count);
		uint64_t end = (uint64_t)((unsigned __int128)ranges->pages * (i + 1) / count);
		uint64_t page = first + scramble(i) % (end - first);

		while (range + 1 < ranges->items + ranges->count &&
		       page >= before + range->end - range->first) {
			before += range->end - range->first;
			range++;
		}
		probes[i] = (struct probe){ range->area, range->first + page - before };
	}
	space_locate(space, probes, count);
	return probes;
}

/* Keep a cell from each present page on. This loses nothing. */
static struct ranges narrow_by_scan(const struct space *space, const struct ranges *wide)
{
	uint64_t cell = wide->pages / SCAN_CELLS + 1;
	struct ranges narrow = {};

	array_for_each(range, wide->items, wide->count) {
		for (uint64_t page = range->first; page < range->end; page += cell) {
			if (range->end - range->first > cell)
				page = space_next_page(space, range->area, page, range->end);
			add_range(&narrow, range->area, page, MIN(page + cell, range->end));
		}
	}
	return narrow;
}

/*
 * Without the scan, keep what lies around the pages that a coarse probing finds, and both ends
 * of each range, from which allocators and stacks fill it. This can lose small islands.
 */
static struct ranges narrow_by_probes(const struct space *space, const struct ranges *wide)
{
	size_t count = MIN(wide->pages, MOST_PROBES), next = 0;
	struct probe *probes AUTO_FREE = probe_ranges(space, wide, count);
	uint64_t reach = 2 * (wide->pages / count + 1);
	struct ranges narrow = {};

	array_for_each(range, wide->items, wide->count) {
		uint64_t rim = MIN(reach, range->end - range->first);

		add_range(&narrow, range->area, range->first, range->first + rim);
		for (; next < count && probes[next].area == range->area &&
		       probes[next].page < range->end;
		     next++) {
			uint64_t page = probes[next].page;

			if (probes[next].node != PAGE_ABSENT)
				add_range(&narrow, range->area,
					  page - MIN(reach, page - range->first),
					  MIN(page + reach, range->end));
		}
		add_range(&narrow, range->area, range->end - rim, range->end);
	}
	return narrow;
}

static bool stands_in(const struct space *space, const struct area *area)
{
	return !area->is_common && space->mappers[area->views->mapper].is_stand_in;
}

static struct ranges find_ranges(struct space *space, uint64_t expected_pages, bool of_stand_ins)
{
	uint64_t dense_pages =
		expected_pages * (space->can_scan ? SPARSE_WITH_SCAN : SPARSE_WITHOUT_SCAN);
	struct ranges ranges = {};

	areas_for_each(area, space)
		if (stands_in(space, area) == of_stand_ins)
			add_range(&ranges, area, 0, area->pages);
	for (int round = 0; round < NARROWING_ROUNDS && ranges.pages > dense_pages; round++) {
		struct ranges narrow = space->can_scan ? narrow_by_scan(space, &ranges) :
							 narrow_by_probes(space, &ranges);
		bool is_worth_more = narrow.pages < ranges.pages / 2;

		free(ranges.items);
		ranges = narrow;
		if (!is_worth_more)
			break;
	}
	return ranges;
}

static int64_t count_samples(const struct probe *probes, size_t count)
{
	int64_t samples = 0;

	for (size_t i = 0; i < count; i++)
		samples += probes[i].node >= 0 && !probes[i].is_repeated;
	return samples;
}

/* Returns the probes, and sets *@count. Powers of two keep the choice of pages steady. */
static struct probe *probe_enough(const struct space *space, const struct ranges *ranges,
				  uint64_t expected_pages, size_t *count)
{
	size_t wanted = FEWEST_PROBES;
	struct probe *probes;

	while (wanted < MOST_PROBES && wanted * expected_pages < WANTED_SAMPLES * ranges->pages)
		wanted *= 2;
	/* Forks that still share their pages leave fewer samples than the counters promise. */
	for (;; wanted = MIN(wanted * 4, MOST_PROBES)) {
		*count = MIN(wanted, ranges->pages);
		probes = probe_ranges(space, ranges, *count);
		if (*count == MOST_PROBES || *count == ranges->pages ||
		    count_samples(probes, *count) >= WANTED_SAMPLES / 2)
			return probes;
		free(probes);
	}
}

static void add_probe(const struct probe *probe, int64_t bytes, double weight,
		      struct estimate *estimate)
{
	int64_t weighted = (int64_t)((double)bytes * weight);
	struct area *area = probe->area;

	if (probe->node >= 0)
		*APPEND(area->hits, area->nr_hits) =
			(struct hit){ { probe->pid, probe->node, probe->address, weighted },
				      bytes,
				      probe->views,
				      probe->is_repeated };
	if (probe->is_repeated)
		return;
	if (probe->node >= 0 || probe->node == PAGE_UNPLACED)
		placement_add(&area->found, probe->node, weighted);
	else if (probe->node == PAGE_SWAPPED)
		estimate->swapped_bytes += bytes;
}

/* The stand-ins have probes of their own, since each of their pages counts for many. */
static struct estimate sample_part(struct space *space, bool of_stand_ins)
{
	int64_t expected = of_stand_ins ? space->stand_in_bytes : space->expected_bytes;
	double weight = of_stand_ins ? 1 + (double)space->unread_bytes / (double)expected : 1;
	int64_t hits = 0, bytes_each, seen_bytes;
	uint64_t expected_pages = expected / space->page_bytes + 1;
	struct ranges ranges = find_ranges(space, expected_pages, of_stand_ins);
	size_t count;
	struct probe *probes AUTO_FREE = probe_enough(space, &ranges, expected_pages, &count);
	struct estimate estimate = { count_samples(probes, count) };
	bool agrees;

	free(ranges.items);
	for (size_t i = 0; i < count; i++)
		hits += probes[i].node != PAGE_ABSENT;
	bytes_each = count ? (int64_t)(ranges.pages * space->page_bytes / count) : 0;
	seen_bytes = hits * bytes_each;
	agrees = hits && llabs(seen_bytes - expected) <= expected / 100 * CHANCE_PERCENT;
	/* The counters of several processes do not say what they share, so they correct nothing. */
	if (agrees && space->nr_mappers == 1)
		bytes_each = expected / hits;
	if (!agrees && seen_bytes < expected)
		estimate.missing_bytes = expected - seen_bytes;
	/* A server's short-lived workers come and go while it is sampled. */
	if (estimate.missing_bytes && space->nr_mappers > 1 && !of_stand_ins) {
		int64_t departed_bytes = space_departed_bytes(space);

		estimate.missing_bytes = MAX(estimate.missing_bytes - departed_bytes, 0);
	}
	for (size_t i = 0; i < count; i++)
		add_probe(&probes[i], bytes_each, weight, &estimate);
	estimate.missing_bytes = (int64_t)((double)estimate.missing_bytes * weight);
	return estimate;
}

struct estimate sample_space(struct space *space)
{
	struct estimate all = sample_part(space, false),
			more = { .missing_bytes = space->unread_bytes };

	if (space->stand_in_bytes)
		more = sample_part(space, true);
	all.samples += more.samples;
	all.missing_bytes += more.missing_bytes;
	return all;
}

void sample_area(const struct space *space, struct area *area, struct placement *placement)
{
	struct range all = { area, 0, area->pages };
	size_t count = MIN(area->pages, AREA_PROBES);
	struct probe *probes AUTO_FREE =
		probe_ranges(space, &(struct ranges){ &all, 1, area->pages }, count);

	for (size_t i = 0; i < count; i++)
		if (probes[i].node >= 0)
			placement_add(placement, probes[i].node,
				      (int64_t)(area->pages * space->page_bytes / count));
}
