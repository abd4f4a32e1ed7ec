// SPDX-License-Identifier: GPL-2.0-only
#include "render/prometheus_series.h"

#include <inttypes.h>
#include <string.h>

#include "model/measured.h"
#include "model/series.h"

#define LABELS_SIZE 128
#define BIT(n) (1U << (n))
#define RECLAIMERS                                                                        \
	(BIT(STALL_NODE_RECLAIM) | BIT(STALL_DIRECT_RECLAIM) | BIT(STALL_MEMCG_RECLAIM) | \
	 BIT(RECLAIMER_KSWAPD))

enum unit { COUNT, BYTES, SECONDS };

struct counter_metric {
	const char *name;
	int series;
	enum unit unit;
	const char *labels[3]; /* dimensions of the series; at most one is a node */
	const char *help;
	unsigned int kinds; /* if not 0, the other kinds appear only once they have counted */
};

/* clang-format off */
static const struct counter_metric counters[] = {
	{ "stalls_total", SERIES_STALLS, COUNT, { "kind" },
	  "Times that a task waited for memory management." },
	{ "stall_seconds_total", SERIES_STALLS, SECONDS, { "kind" },
	  "Time that tasks waited for memory management." },
	{ "reclaim_seconds_total", SERIES_PRESSURE, SECONDS, { "by", "room" },
	  "Time in reclaim, by whether another node had room.", RECLAIMERS & ~BIT(RECLAIMER_KSWAPD) },
	{ "reclaim_freed_bytes_total", SERIES_PRESSURE, BYTES, { "by", "room" },
	  "Memory freed by reclaim, by whether another node had room.", RECLAIMERS },
	{ "reclaimed_bytes_total", SERIES_RECLAIMED, BYTES, { "action", "node" },
	  "Memory that reclaim dropped, wrote back or swapped." },
	{ "swapped_out_bytes_total", SERIES_SWAPPED_OUT, BYTES, { "room" },
	  "Memory swapped out, by whether another node had room." },
	{ "kswapd_wakeups_total", SERIES_KSWAPD, COUNT, { "node" },
	  "Times that kswapd was woken." },
	{ "kswapd_freed_bytes_total", SERIES_KSWAPD, BYTES, { "node" },
	  "Memory that kswapd freed." },
	{ "allocated_bytes_total", SERIES_ALLOCATIONS, BYTES, { "kind", "node" },
	  "Memory allocated, by the node where it landed." },
	{ "outcome_bytes_total", SERIES_OUTCOMES, BYTES, { "outcome" },
	  "Memory allocated, by whether it was local and whether reclaim ran first." },
	{ "remote_bytes_total", SERIES_REMOTE_REASONS, BYTES, { "reason" },
	  "Memory allocated on another node than the task's, by reason." },
	{ "migrated_bytes_total", SERIES_MIGRATIONS, BYTES, { "reason" },
	  "Memory that the kernel moved." },
	{ "hint_faults_total", SERIES_HINT_FAULTS, COUNT, { "locality" },
	  "Faults taken for automatic NUMA balancing." },
	{ "scheduler_events_total", SERIES_SCHEDULER, COUNT, { "event" },
	  "Tasks that NUMA balancing moved, swapped or left in place." },
};
/* clang-format on */

void metric_declare(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP numatrace_%s %s\n# TYPE numatrace_%s %s\n", name, help, name, type);
}

void metric_sample(FILE *out, const char *name, const char *labels, int64_t value, bool is_ns)
{
	if (value < 0)
		return;
	fprintf(out, "numatrace_%s", name);
	if (*labels)
		fprintf(out, "{%s}", labels);
	if (is_ns)
		fprintf(out, " %lld.%09lld\n", value / NS_PER_S, value % NS_PER_S);
	else
		fprintf(out, " %" PRId64 "\n", value);
}

static int64_t value_of(const struct profile *profile, const struct counter_metric *metric,
			struct key pattern)
{
	const struct scope *scope =
		series_in_scope(metric->series) ? &profile->totals : &profile->machine;
	struct figures sum = measured_sum(profile, scope, pattern);

	return metric->unit == COUNT ? sum.count : metric->unit == BYTES ? sum.bytes : sum.ns;
}

/* Every combination of labels is there from the start, at 0, or rate() would miss its first rise.
 */
static void print_samples(FILE *out, const struct profile *profile,
			  const struct counter_metric *metric, size_t depth, struct key pattern,
			  const char *labels)
{
	const struct series_format *format = &series_formats[metric->series];
	const struct dimension *dimension = format->dimensions;
	const char *comma = depth ? "," : "";
	char more[LABELS_SIZE];

	if (!metric->labels[depth]) {
		int64_t value = value_of(profile, metric, pattern);
		bool rare = pattern.node == NO_NODE || (metric->kinds && pattern.kind != ANY &&
							!(metric->kinds & BIT(pattern.kind)));

		if (value || !rare)
			metric_sample(out, metric->name, labels, value, metric->unit == SECONDS);
		return;
	}
	while (strcmp(dimension->name, metric->labels[depth]) != 0)
		dimension++;
	if (dimension->type == DIMENSION_NAME) {
		for (int i = 0; format->members ? i < format->members : !!dimension->names[i];
		     i++) {
			KEY_FIELD(&pattern, dimension) = i;
			snprintf(more, sizeof(more), "%s%s%s=\"%s\"", labels, comma,
				 dimension->name, dimension->names[i]);
			print_samples(out, profile, metric, depth + 1, pattern, more);
		}
		return;
	}
	host_for_each_node(node, &profile->host) {
		pattern.node = node->id;
		snprintf(more, sizeof(more), "%s%snode=\"%d\"", labels, comma, node->id);
		print_samples(out, profile, metric, depth + 1, pattern, more);
	}
	pattern.node = NO_NODE;
	snprintf(more, sizeof(more), "%s%snode=\"unknown\"", labels, comma);
	print_samples(out, profile, metric, depth + 1, pattern, more);
}

/* Every other bucket is enough for alerts: 1 us, 4 us, 16 us and so on. */
static void print_histogram(FILE *out, const struct profile *profile, int kind)
{
	struct figures all = MEASURED(profile, &profile->totals, SERIES_STALLS, .kind = kind);
	const char *name = reclaimer_names[kind];
	char labels[LABELS_SIZE];
	int64_t count = 0;

	if (all.count < 0)
		return;
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		int64_t below = bucket_below_ns(bucket);

		count +=
			SUM(&profile->totals, SERIES_HISTOGRAM, .kind = kind, .node = bucket).count;
		if (below < 0)
			snprintf(labels, sizeof(labels), "kind=\"%s\",le=\"+Inf\"", name);
		else if (bucket % 2 == 0)
			snprintf(labels, sizeof(labels), "kind=\"%s\",le=\"%.9g\"", name,
				 (double)below / NS_PER_S);
		else
			continue;
		metric_sample(out, "stall_duration_seconds_bucket", labels, count, false);
	}
	snprintf(labels, sizeof(labels), "kind=\"%s\"", name);
	metric_sample(out, "stall_duration_seconds_sum", labels, all.ns, true);
	metric_sample(out, "stall_duration_seconds_count", labels, count, false);
}

void metrics_of_series(FILE *out, const struct profile *profile)
{
	for (const struct counter_metric *metric = counters;
	     metric < counters + ARRAY_SIZE(counters); metric++) {
		if (value_of(profile, metric, PATTERN(metric->series)) < 0)
			continue;
		metric_declare(out, metric->name, "counter", metric->help);
		print_samples(out, profile, metric, 0, PATTERN(metric->series), "");
	}
	if (MEASURED(profile, &profile->totals, SERIES_HISTOGRAM).count < 0)
		return;
	metric_declare(out, "stall_duration_seconds", "histogram", "How long each stall took.");
	for (int kind = 0; kind < NR_STALLS; kind++)
		print_histogram(out, profile, kind);
}
