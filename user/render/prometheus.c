// SPDX-License-Identifier: GPL-2.0-only
/* The metrics file. prometheus_harm.c keeps the counters of each service's harm. */
#include "render/prometheus.h"

#include <inttypes.h>

#include "model/assessment.h"
#include "model/service.h"
#include "render/report.h"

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
	const char *label = PHRASE("kind=\"%s\"", reclaimer_names[kind]);
	int64_t count = 0;

	if (all.count < 0)
		return;
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		int64_t below = bucket_below_ns(bucket);
		const char *bound = below < 0 ? "+Inf" : PHRASE("%.9g", (double)below / NS_PER_S);

		count += SUM(&window->sum.totals, SERIES_HISTOGRAM, .kind = kind, .node = bucket)
				 .count;
		if (below < 0 || bucket % 2 == 0)
			metric_sample(out, "stall_duration_seconds_bucket",
				      PHRASE("%s,le=\"%s\"", label, bound), count, false);
	}
	metric_sample(out, "stall_duration_seconds_sum", label, all.ns, true);
	metric_sample(out, "stall_duration_seconds_count", label, count, false);
}

static void metrics_of_series(FILE *out, const struct window *window)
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

char *metric_label(const char *name, const char *raw)
{
	char *text AUTO_FREE = text_escaped(raw);
	char *label = xcalloc(strlen(name) + 2 * strlen(text) + sizeof("=\"\""), 1);
	char *end = label + sprintf(label, "%s=\"", name);

	for (const char *c = text; *c; *end++ = *c++)
		if (*c == '"' || *c == '\\')
			*end++ = '\\';
	*end = '"';
	return label;
}

static void labelled(FILE *out, const char *name, const char *label, const char *text,
		     int64_t value)
{
	char *labels AUTO_FREE = metric_label(label, text);

	metric_sample(out, name, labels, value, false);
}

/* A metric that has one sample. */
static void print_gauge(FILE *out, const char *name, const char *help, const char *labels,
			int64_t value)
{
	metric_declare(out, name, "gauge", help);
	metric_sample(out, name, labels, value, false);
}

static void print_trace(FILE *out, const struct window *window)
{
	char *kernel AUTO_FREE = metric_label("kernel", window->header->host.kernel ?: "unknown");
	char *labels AUTO_FREE =
		xasprintf("version=\"%s\",%s,target=\"%s\",stalls_only=\"%s\"", NUMATRACE_VERSION,
			  kernel, target_kind_names[window->header->target],
			  window->header->stalls_only ? "true" : "false");
	int64_t cpus = 0;

	host_for_each_node(node, &window->header->host)
		cpus += idset_count(&node->cpus);
	print_gauge(out, "info", "What is tracing, and what it traces.", labels, 1);
	print_gauge(out, "no_bpf", "1 if the trace has only the kernel's counters.", "",
		    window->header->no_bpf);
	print_gauge(out, "cpus", "The CPUs of the machine.", "", cpus);
	print_gauge(out, "start_time_seconds", "When tracing began, in Unix time.", "",
		    window->header->started_unix_s);
	metric_declare(out, "traced_seconds_total", "counter", "Time that the counters cover.");
	metric_sample(out, "traced_seconds_total", "", window->sum.duration_ns, true);
	metric_declare(out, "unavailable", "gauge", "A feature whose metrics are left out.");
	for (size_t i = 0; i < window->header->nr_unavailable; i++)
		labelled(out, "unavailable", "feature", window->header->unavailable[i].feature, 1);
	metric_declare(out, "lost_total", "counter", "Events that were not recorded in full.");
	for (size_t i = 0; i < window->sum.nr_lost; i++)
		labelled(out, "lost_total", "what", window->sum.lost[i].what,
			 window->sum.lost[i].count);
}

static void print_settings(FILE *out, const struct settings *settings)
{
	metric_declare(out, "setting", "gauge", "A kernel setting that is a number.");
	for (int i = 0; i < NR_SETTINGS; i++)
		labelled(out, "setting", "name", setting_sources[i].name,
			 setting_number(settings, i));
	metric_declare(out, "setting_info", "gauge", "A kernel setting that is a word.");
	for (int i = 0; i < NR_SETTINGS; i++) {
		char *value AUTO_FREE = NULL, *labels AUTO_FREE = NULL;

		if (!*settings->values[i] || setting_number(settings, i) >= 0)
			continue;
		value = metric_label("value", settings->values[i]);
		labels = xasprintf("name=\"%s\",%s", setting_sources[i].name, value);
		metric_sample(out, "setting_info", labels, 1, false);
	}
}

static void print_oom_kills(FILE *out, const struct window *window)
{
	/* The kills that were only not listed are among the lost ones, but have a constraint. */
	int64_t unknown =
		interval_lost(&window->sum, "oom_kills") + (int64_t)window->sum.nr_oom_kills;

	if (window->header->lacks[FEATURE_OOM])
		return;
	metric_declare(out, "oom_kills_total", "counter", "OOM kills, by what confined the task.");
	for (int constraint = 0; oom_constraint_names[constraint]; constraint++) {
		labelled(out, "oom_kills_total", "constraint", oom_constraint_names[constraint],
			 window->oom_kills[constraint]);
		unknown -= window->oom_kills[constraint];
	}
	labelled(out, "oom_kills_total", "constraint", "unknown", unknown);
}

static void print_findings(FILE *out, const struct finding_state *findings, bool as_gauge)
{
	const char *name = as_gauge ? "finding_active" : "finding_episodes_total";

	if (as_gauge)
		metric_declare(out, name, "gauge", "1 while an episode of this finding lasts.");
	else
		metric_declare(out, name, "counter", "Episodes of this finding that have started.");
	for (const struct finding_state *state = findings; state->id; state++)
		for (int severity = 0; severity < NR_SEVERITIES; severity++)
			metric_sample(out, name,
				      PHRASE("id=\"%s\",severity=\"%s\"", state->id,
					     severity_names[severity]),
				      as_gauge ? state->active[severity] > 0 :
						 state->episodes[severity],
				      false);
}

/* Before the first interval, a node is as the header has it and has counted nothing. */
static struct node_sample sample_of(const struct window *window, const struct node *node)
{
	int64_t none = node->hits < 0 ? UNKNOWN : 0;
	const struct node_sample *sample = interval_node(&window->sum, node->id);

	if (sample)
		return *sample;
	return (struct node_sample){
		node->id, node->free_bytes, node->cache_bytes, none, none, none, none, none
	};
}

static void print_nodes(FILE *out, const struct window *window)
{
	/* clang-format off */
	static const struct {
		const char *name, *type, *help;
		size_t offset;
	} metrics[] = {
		{ "node_free_bytes", "gauge", "Free memory.",
		  offsetof(struct node_sample, free_bytes) },
		{ "node_cache_bytes", "gauge", "Page cache, without shared memory.",
		  offsetof(struct node_sample, cache_bytes) },
		{ "node_numa_hit_total", "counter", "Allocations that wanted this node and got it.",
		  offsetof(struct node_sample, hits) },
		{ "node_numa_miss_total", "counter", "Allocations that got this node but wanted another.",
		  offsetof(struct node_sample, misses) },
		{ "node_numa_foreign_total", "counter", "Allocations that wanted this node but got another.",
		  offsetof(struct node_sample, foreign) },
	};
	/* clang-format on */

	for (size_t m = 0; m < ARRAY_SIZE(metrics); m++) {
		metric_declare(out, metrics[m].name, metrics[m].type, metrics[m].help);
		host_for_each_node(node, &window->header->host) {
			struct node_sample sample = sample_of(window, node);

			labelled(out, metrics[m].name, "node", FIGURE(node->id),
				 MEMBER(int64_t, &sample, &metrics[m]));
		}
	}
}

/* Gauges for the largest services. Their labels outlast a restart, so they hold no PID. */

struct unit {
	const char *name;
	int64_t bytes, swap_bytes, slow_bytes;
	int64_t hot_slow_bytes; /* UNKNOWN unless it is known for all that have slow memory */
	int64_t remote_billionths; /* of its worst service, which a sum would hide; or UNKNOWN */
	int64_t remote_bytes; /* the sum of each service's size times its share; or UNKNOWN */
};

static int by_unit(const void *a, const void *b)
{
	return strcmp((*(const struct service *const *)a)->unit,
		      (*(const struct service *const *)b)->unit);
}

static void add_service(struct unit *unit, const struct service *service)
{
	struct fraction remote = service_remote_accesses(service);
	int64_t slow = service_slow_bytes(service),
		hot = slow ? service_hot_slow_bytes(service) : 0;

	unit->bytes = figure_sum(unit->bytes, service_bytes(service));
	unit->swap_bytes = figure_sum(unit->swap_bytes, service->swap_bytes);
	unit->slow_bytes = figure_sum(unit->slow_bytes, slow);
	unit->hot_slow_bytes = hot < 0 || unit->hot_slow_bytes < 0 ?
				       UNKNOWN :
				       figure_sum(unit->hot_slow_bytes, hot);
	if (remote.part >= 0) {
		double share = (double)remote.part / (double)remote.whole;

		unit->remote_billionths = MAX(unit->remote_billionths, (int64_t)(share * NS_PER_S));
		unit->remote_bytes = figure_sum(MAX(unit->remote_bytes, 0),
						(int64_t)(share * (double)service_bytes(service)));
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct unit *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: strcmp(first->name, second->name);
}

static void print_units(FILE *out, const struct unit *units, size_t count, bool has_slow_nodes)
{
	/* clang-format off */
	static const struct unit_gauge {
		const char *name, *help;
		size_t offset;
		bool is_in_billionths, needs_slow_nodes;
	} gauges[] = {
		{ "service_remote_ratio", "Expected share of a service's memory accesses that are remote.",
		  offsetof(struct unit, remote_billionths), .is_in_billionths = true },
		{ "service_remote_bytes", "A service's memory times its expected share of remote accesses.",
		  offsetof(struct unit, remote_bytes) },
		{ "service_resident_bytes", "A service's memory, with each shared page counted once.",
		  offsetof(struct unit, bytes) },
		{ "service_swap_bytes", "A service's memory that is in swap.",
		  offsetof(struct unit, swap_bytes) },
		{ "service_slow_bytes", "A service's memory on slow tiers.",
		  offsetof(struct unit, slow_bytes), .needs_slow_nodes = true },
		{ "service_slow_hot_bytes", "A service's memory on slow tiers that is in use.",
		  offsetof(struct unit, hot_slow_bytes), .needs_slow_nodes = true },
	};
	/* clang-format on */

	for (const struct unit_gauge *gauge = gauges; gauge < gauges + ARRAY_SIZE(gauges);
	     gauge++) {
		if (gauge->needs_slow_nodes && !has_slow_nodes)
			continue;
		metric_declare(out, gauge->name, "gauge", gauge->help);
		array_for_each(unit, units, count) {
			char *label AUTO_FREE = metric_label("service", unit->name);

			/* Billionths are printed as nanoseconds are. */
			metric_sample(out, gauge->name, label, MEMBER(int64_t, unit, gauge),
				      gauge->is_in_billionths);
		}
	}
}

void metrics_of_services(FILE *out, const struct window *window)
{
	struct unit *units AUTO_FREE = NULL;
	const struct service **services AUTO_FREE = NULL;
	size_t nr_services = 0, count = 0;

	if (!window->header->has_table[TABLE_SERVICES])
		return;
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (has_sample(row) && (!row->sampled_ns || has_current_sample(window, row)))
			*APPEND(services, nr_services) = row->service;
	sort(services, nr_services, sizeof(void *), by_unit);
	for (size_t i = 0; i < nr_services; i++) {
		if (!i || by_unit(&services[i - 1], &services[i]))
			*APPEND(units, count) =
				(struct unit){ services[i]->unit, .remote_billionths = UNKNOWN,
					       .remote_bytes = UNKNOWN };
		add_service(&units[count - 1], services[i]);
	}
	sort(units, count, sizeof(*units), largest_first);
	print_units(out, units, MIN(count, EXPORTED_UNITS),
		    host_has_slow_nodes(&window->header->host));
}

char *prometheus_text(const struct window *window, const struct finding_state *findings,
		      const struct service_harm *harm)
{
	struct text_buffer buffer;
	FILE *out = text_buffer_open(&buffer);

	print_trace(out, window);
	print_findings(out, findings, true);
	print_findings(out, findings, false);
	print_settings(out, &window->settings);
	print_nodes(out, window);
	print_oom_kills(out, window);
	metrics_of_services(out, window);
	metrics_of_harm(out, window->header, harm);
	metrics_of_series(out, window);
	return text_buffer_close(&buffer);
}
