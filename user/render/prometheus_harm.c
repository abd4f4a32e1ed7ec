// SPDX-License-Identifier: GPL-2.0-only
/* Counters of the harm that each unit's processes suffer, and the choice of those to export. */
#include <math.h>

#include "model/assessment.h"
#include "model/thresholds.h"
#include "render/prometheus.h"

#define MAX_UNCLAIMED 4096
#define HALF_LIFE_NS (300 * NS_PER_S)
/* A unit takes another's place only with this many times its recent harm, so series do not flap. */
#define DISPLACING_FACTOR 2
/* The manual asks for a scrape at least this often. */
#define SCRAPE_NS (120 * NS_PER_S)

static const struct harm_metric {
	const char *name, *help;
	int series;
	enum measure measure;
	enum feature needs; /* to tell who suffered */
} metrics[] = {
	{ "service_stall_seconds_total", "Time that a service waited for memory management.",
	  SERIES_STALLS, MEASURE_NS, FEATURE_TASKS },
	{ "service_refaulted_bytes_total", "Cache that a service read again.", SERIES_REFAULTS,
	  MEASURE_BYTES, FEATURE_REFAULTS },
	{ "service_swapped_out_bytes_total", "A service's memory that was swapped out.",
	  SERIES_SWAPPED_OUT, MEASURE_BYTES, FEATURE_SWAP_OWNER },
};

#define NR_HARMS ARRAY_SIZE(metrics)

/* A new worker can suffer before any sample of its service has its PID. */
struct unclaimed_harm {
	int pid;
	int64_t since_ns;
	int64_t amounts[NR_HARMS];
};

struct harm_counter {
	int64_t total;
	double recent; /* the same, but it fades */
	bool is_exported;
	int64_t shown, held_until_ns; /* the total as it is exported, and when that may rise */
};

struct unit_harm {
	char *name;
	int64_t seen_ns; /* when it last had a service */
	struct harm_counter counters[NR_HARMS];
};

static struct unclaimed_harm *find_unclaimed(const struct service_harm *harm, size_t count, int pid)
{
	return sorted_find(&pid, harm->unclaimed, count, sizeof(*harm->unclaimed), by_int);
}

void service_harm_note(struct service_harm *harm, const struct interval *interval)
{
	size_t nr_sorted = harm->nr_unclaimed;

	rows_for_each(row, &interval->tables[TABLE_PROCESSES]) {
		struct unclaimed_harm *process = find_unclaimed(harm, nr_sorted, row->pid);

		for (size_t m = 0; row->pid && m < NR_HARMS; m++) {
			int64_t amount =
				figure_of(SUM(&row->scope, metrics[m].series), metrics[m].measure);

			if (amount <= 0)
				continue;
			if (!process) {
				process = APPEND(harm->unclaimed, harm->nr_unclaimed);
				*process = (struct unclaimed_harm){ row->pid, interval->time_ns };
			}
			process->amounts[m] = figure_sum(process->amounts[m], amount);
		}
	}
	if (harm->nr_unclaimed > nr_sorted)
		sort(harm->unclaimed, harm->nr_unclaimed, sizeof(*harm->unclaimed), by_int);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct unit_harm *)a)->name, ((const struct unit_harm *)b)->name);
}

/* Find or add. The pointer holds until the next call. */
static struct unit_harm *unit_named(struct service_harm *harm, char *name)
{
	struct unit_harm key = { name };
	struct unit_harm *unit =
		sorted_find(&key, harm->units, harm->nr_units, sizeof(key), by_name);

	if (unit)
		return unit;
	key.name = xstrdup(name);
	unit = APPEND(harm->units, harm->nr_units);
	for (; unit > harm->units && by_name(unit - 1, &key) > 0; unit--)
		*unit = unit[-1];
	*unit = key;
	return unit;
}

static void claim(struct service_harm *harm, const struct service *service, int64_t time_ns)
{
	struct unit_harm *unit = unit_named(harm, service->unit);

	unit->seen_ns = time_ns;
	for (size_t i = 0; i < service->nr_pids; i++) {
		struct unclaimed_harm *process =
			find_unclaimed(harm, harm->nr_unclaimed, service->pids[i]);

		if (!process)
			continue;
		for (size_t m = 0; m < NR_HARMS; m++) {
			struct harm_counter *counter = &unit->counters[m];

			counter->total = figure_sum(counter->total, process->amounts[m]);
			counter->recent += (double)process->amounts[m];
		}
		*process = (struct unclaimed_harm){ process->pid, UNKNOWN };
	}
}

/* Those that have been claimed go too. */
static void forget_processes(struct service_harm *harm, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < harm->nr_unclaimed; i++)
		if (harm->unclaimed[i].since_ns >= MAX(before_ns, 0))
			harm->unclaimed[kept++] = harm->unclaimed[i];
	harm->nr_unclaimed = kept;
}

static void forget_units(struct service_harm *harm, int64_t before_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < harm->nr_units; i++)
		if (harm->units[i].seen_ns >= before_ns)
			harm->units[kept++] = harm->units[i];
		else
			free(harm->units[i].name);
	harm->nr_units = kept;
}

static double rank_of(const struct harm_counter *counter)
{
	return counter->recent * (counter->is_exported ? DISPLACING_FACTOR : 1);
}

static int most_harmed_first(const void *a, const void *b)
{
	const struct harm_counter *first = *(const void *const *)a;
	const struct harm_counter *second = *(const void *const *)b;

	return COMPARE(rank_of(second), rank_of(first))			?:
		       COMPARE(second->is_exported, first->is_exported) ?:
									  COMPARE(first, second);
}

/*
 * Prometheus's rate() misses what a series has counted before its first scrape. So a new series
 * keeps its earlier value until then, unless the trace itself is too new to have been scraped.
 */
static void choose_exported(struct service_harm *harm, size_t metric, int64_t time_ns)
{
	struct harm_counter **ranking AUTO_FREE = xcalloc(harm->nr_units + 1, sizeof(void *));
	double kept = exp2((double)(harm->time_ns - time_ns) / HALF_LIFE_NS);

	for (size_t i = 0; i < harm->nr_units; i++)
		ranking[i] = &harm->units[i].counters[metric];
	sort(ranking, harm->nr_units, sizeof(void *), most_harmed_first);
	for (size_t i = 0; i < harm->nr_units; i++) {
		struct harm_counter *counter = ranking[i];

		if (i < EXPORTED_UNITS && !counter->is_exported && time_ns > SCRAPE_NS)
			counter->held_until_ns = time_ns + SCRAPE_NS;
		counter->is_exported = i < EXPORTED_UNITS;
		if (time_ns >= counter->held_until_ns)
			counter->shown = counter->total;
		counter->recent *= kept;
	}
}

void service_harm_settle(struct service_harm *harm, const struct window *window)
{
	int64_t time_ns = window->sum.time_ns, age_ns = STALE_NS;

	/* The PIDs of a service that is gone may be given to others. */
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (has_sample(row) || (row->service && row->sampled_ns == time_ns))
			claim(harm, row->service, time_ns);
	do {
		forget_processes(harm, time_ns - age_ns);
		age_ns = age_ns / 2 - 1;
	} while (harm->nr_unclaimed > MAX_UNCLAIMED);
	forget_units(harm, time_ns - STALE_NS);
	for (size_t m = 0; m < NR_HARMS; m++)
		choose_exported(harm, m, time_ns);
	harm->time_ns = time_ns;
}

void service_harm_free(struct service_harm *harm)
{
	forget_units(harm, INT64_MAX);
	free(harm->units);
	free(harm->unclaimed);
	*harm = (struct service_harm){};
}

void metrics_of_harm(FILE *out, const struct header *header, const struct service_harm *harm)
{
	for (size_t m = 0; harm->nr_units && m < NR_HARMS; m++) {
		const struct harm_metric *metric = &metrics[m];

		if (header->lacks[metric->needs] || !is_measured(header, PATTERN(metric->series)))
			continue;
		metric_declare(out, metric->name, "counter", metric->help);
		for (size_t i = 0; i < harm->nr_units; i++) {
			const struct harm_counter *counter = &harm->units[i].counters[m];
			char *label AUTO_FREE = NULL;

			if (!counter->is_exported)
				continue;
			label = metric_label("service", harm->units[i].name);
			metric_sample(out, metric->name, label, counter->shown,
				      metric->measure == MEASURE_NS);
		}
	}
}
