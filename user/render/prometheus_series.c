// SPDX-License-Identifier: GPL-2.0-only
#include "render/prometheus_series.h"

#include <inttypes.h>

#include "util/text.h"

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

static int64_t value_of(const struct window *window, const struct metric *metric,
			struct key pattern)
{
	struct figures sum = scope_sum(window_scope_of(window, pattern.series), pattern);

	return figure_of(as_measured(window->header, pattern, sum), metric->measure);
}

/*
 * Print a sample for each combination of the labels from @depth on. All are there from the start,
 * at 0, because Prometheus's rate() would otherwise miss their first rise.
 */
static void print_samples(FILE *out, const struct window *window, const struct metric *metric,
			  size_t depth, struct key pattern, const char *labels)
{
	const char *label = metric->labels[depth], *comma = depth ? "," : "";
	const struct field *dimension;

	if (!label) {
		int64_t value = value_of(window, metric, pattern);
		bool rare = pattern.node == NO_NODE || (metric->kinds && pattern.kind != ANY &&
							!(metric->kinds >> pattern.kind & 1));

		if (value || !rare)
			metric_sample(out, metric->name, labels, value,
				      metric->measure == MEASURE_NS);
		return;
	}
	dimension = series_dimension(pattern.series, label);
	for (int i = 0; dimension->names && dimension->names[i]; i++) {
		MEMBER(int, &pattern, dimension) = i;
		print_samples(out, window, metric, depth + 1, pattern,
			      PHRASE("%s%s%s=\"%s\"", labels, comma, label, dimension->names[i]));
	}
	if (dimension->type != FIELD_NODE)
		return;
	host_for_each_node(node, &window->header->host) {
		pattern.node = node->id;
		print_samples(out, window, metric, depth + 1, pattern,
			      PHRASE("%s%snode=\"%d\"", labels, comma, node->id));
	}
	pattern.node = NO_NODE;
	print_samples(out, window, metric, depth + 1, pattern,
		      PHRASE("%s%snode=\"unknown\"", labels, comma));
}

/* Every other bucket is enough for alerts: 1 us, 4 us, 16 us and so on. */
static void print_histogram(FILE *out, const struct window *window, int kind)
{
	struct figures all =
		MEASURED(window->header, &window->sum.totals, SERIES_STALLS, .kind = kind);
	const char *name = reclaimer_names[kind];
	char labels[PHRASE_SIZE];
	int64_t count = 0;

	if (all.count < 0)
		return;
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		int64_t below = bucket_below_ns(bucket);

		count += SUM(&window->sum.totals, SERIES_HISTOGRAM, .kind = kind, .node = bucket)
				 .count;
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

void metrics_of_series(FILE *out, const struct window *window)
{
	for (int series = 0; series < NR_SERIES; series++) {
		for (const struct metric *metric = series_formats[series].metrics; metric->name;
		     metric++) {
			if (value_of(window, metric, PATTERN(series)) < 0)
				continue;
			metric_declare(out, metric->name, "counter", metric->help);
			print_samples(out, window, metric, 0, PATTERN(series), "");
		}
	}
	if (MEASURED(window->header, &window->sum.totals, SERIES_HISTOGRAM).count < 0)
		return;
	metric_declare(out, "stall_duration_seconds", "histogram", "How long each stall took.");
	for (int kind = 0; kind < NR_STALLS; kind++)
		print_histogram(out, window, kind);
}
