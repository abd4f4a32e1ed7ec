// SPDX-License-Identifier: GPL-2.0-only
/* Two recordings side by side, as plain data that text, JSON and HTML all show. */

#include "model/recording.h"
#include "util/text.h"
#include "util/units.h"

static const char *const section_names[] = { "locality", "stalls", "evictions", "migrations" };

/* Keep a fact of the two runs' set-up if it differs. Takes over both values. */
static void add_fact(struct comparison *comparison, const char *name, char *a, char *b)
{
	if (strcmp(a, b) != 0) {
		*APPEND(comparison->differences, comparison->nr_differences) =
			(struct difference){ name, { a, b } };
		return;
	}
	free(a);
	free(b);
}

static char *setting_text(const struct recording *run, enum setting setting)
{
	const char *first = run->header.host.settings.values[setting];
	char *text = xstrdup(*first ? first : "absent");

	array_for_each(change, run->window.sum.changes, run->window.sum.nr_changes)
		if (change->setting == setting)
			text_append(&text, ", then %s", change->to);
	return text;
}

static int64_t count_cpus(const struct host *host)
{
	int64_t cpus = host->nr_nodes ? 0 : UNKNOWN;

	host_for_each_node(node, host)
		cpus += idset_count(&node->cpus);
	return cpus;
}

static int64_t memory_bytes(const struct host *host)
{
	int64_t bytes = host->nr_nodes ? 0 : UNKNOWN;

	host_for_each_node(node, host)
		bytes = bytes < 0 || node->total_bytes < 0 ? UNKNOWN : bytes + node->total_bytes;
	return bytes;
}

static const char *target_text(const struct header *header)
{
	return header->is_command ? "command" : target_kind_names[header->target];
}

static void compare_setups(struct comparison *comparison)
{
	const struct recording *const *runs = comparison->runs;
	const struct header *a = &runs[0]->header, *b = &runs[1]->header;
	const char *const facts[][3] = {
		{ "kernel", a->host.kernel ?: "unknown", b->host.kernel ?: "unknown" },
		{ "nodes", FIGURE(a->host.nr_nodes), FIGURE(b->host.nr_nodes) },
		{ "cpus", FIGURE(count_cpus(&a->host)), FIGURE(count_cpus(&b->host)) },
		{ "memory", BYTES(memory_bytes(&a->host)), BYTES(memory_bytes(&b->host)) },
		{ "page_size", BYTES(a->host.page_bytes), BYTES(b->host.page_bytes) },
		{ "target", target_text(a), target_text(b) },
		{ "stalls_only", a->stalls_only ? "yes" : "no", b->stalls_only ? "yes" : "no" },
		{ "no_bpf", a->no_bpf ? "yes" : "no", b->no_bpf ? "yes" : "no" },
	};

	for (int i = 0; i < NR_SETTINGS; i++)
		/* The first releases did not record the later ones, which is no difference. */
		if (i < SETTING_WATERMARK_BOOST ||
		    (*a->host.settings.values[i] && *b->host.settings.values[i]))
			add_fact(comparison, setting_sources[i].name, setting_text(runs[0], i),
				 setting_text(runs[1], i));
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		add_fact(comparison, facts[i][0], xstrdup(facts[i][1]), xstrdup(facts[i][2]));
	if (comparison->basis == BASIS_COMMANDS)
		add_fact(comparison, "exit_status", xstrdup(FIGURE(runs[0]->exit_status)),
			 xstrdup(FIGURE(runs[1]->exit_status)));
}

/* The sum of the line's measure over the names of its split that have a bit in @only. */
static double value_of(const struct window *window, int series, const struct compared_line *line,
		       unsigned int only)
{
	const struct field *split = only ? series_dimension(series, line->split) : NULL;
	struct key pattern = PATTERN(series);
	struct figures sum = {};

	scope_for_each(tally, window_scope_of(window, series), pattern)
		if (!split || only >> MEMBER(int, &tally->key, split) & 1)
			figures_add(&sum, tally->figures);
	if (split)
		MEMBER(int, &pattern, split) = __builtin_ctz(only);
	return (double)figure_of(as_measured(window->header, pattern, sum), line->measure);
}

/* With a @member, the figure is just that name of the line's split. */
static void add_figure(struct comparison *comparison, int series, const struct compared_line *line,
		       const char *member, unsigned int only)
{
	static const enum compared_unit units[] = { COMPARED_COUNT, COMPARED_BYTES, COMPARED_NS,
						    COMPARED_NS };
	struct compared_figure *figure = APPEND(comparison->figures, comparison->nr_figures);

	*figure = (struct compared_figure){
		.section = section_names[line->section],
		.id = member ? xasprintf("%s.%s", line->id, member) : xstrdup(line->id),
		.label = member ? xasprintf("  %s", member) : xstrdup(line->label),
		.unit = units[line->measure],
		.per_second = comparison->basis == BASIS_RATES && line->measure != MEASURE_MAX_NS,
		.is_detail = member || line->is_detail,
	};
	for (int run = 0; run < 2; run++) {
		const struct window *window = &comparison->runs[run]->window;
		double seconds = (double)window->sum.duration_ns / NS_PER_S;
		double value = value_of(window, series, line, only);

		if (figure->per_second && value >= 0)
			value = seconds > 0 ? value / seconds : UNKNOWN;
		figure->values[run] = value;
	}
}

static void add_line(struct comparison *comparison, int series, const struct compared_line *line)
{
	const char *const *names =
		line->split ? series_dimension(series, line->split)->names : NULL;

	add_figure(comparison, series, line, NULL, line->only);
	/* A sum of one name is not worth splitting. */
	for (int i = 0; names && names[i] && __builtin_popcount(line->only) != 1; i++)
		if (!line->only || line->only >> i & 1)
			add_figure(comparison, series, line, names[i], 1U << i);
}

static double local_share(const struct window *window)
{
	int64_t all = MEASURED(window->header, &window->sum.totals, SERIES_OUTCOMES).bytes;
	int64_t remote = MIN(scope_remote_bytes(&window->sum.totals), all);

	return all > 0 ? (double)(all - remote) / (double)all : UNKNOWN;
}

static double local_share_of_machine(const struct window *window)
{
	double local = 0, all = 0;

	nodes_for_each(node, &window->sum) {
		if (node->local < 0 || node->other < 0)
			return UNKNOWN;
		local += (double)node->local;
		all += (double)node->local + (double)node->other;
	}
	return all > 0 ? local / all : UNKNOWN;
}

static double count_oom_kills(const struct window *window)
{
	if (window->header->lacks[FEATURE_OOM])
		return (double)MEASURED(window->header, &window->sum.machine, SERIES_MACHINE_EVENTS,
					.kind = EVENT_OOM_KILLS)
			.count;
	return (double)window->sum.nr_oom_kills +
	       (double)MAX(interval_lost(&window->sum, "oom_kills"), 0);
}

/* The lines that are not the sum of one series, and so are not declared in series.c. */
static const struct derived_line {
	const char *id, *label;
	enum compared_unit unit;
	enum section section;
	int rank;
	double (*value)(const struct window *window);
} derived_lines[] = {
	{ "local_share", "local", COMPARED_SHARE, SECTION_LOCALITY, 1, local_share },
	{ "machine_local_share", "local, by the machine's counters", COMPARED_SHARE,
	  SECTION_LOCALITY, 3, local_share_of_machine },
	{ "oom_kills", "OOM kills", COMPARED_COUNT, SECTION_EVICTIONS, 6, count_oom_kills },
};

static void add_lines_at(struct comparison *comparison, enum section section, int rank)
{
	bool has_counters =
		comparison->runs[0]->header.no_bpf || comparison->runs[1]->header.no_bpf;

	for (int series = 0; series < NR_SERIES; series++)
		for (const struct compared_line *line = series_formats[series].compared; line->id;
		     line++)
			if (line->section == section && line->rank == rank &&
			    (has_counters || !series_formats[series].is_counted))
				add_line(comparison, series, line);
	for (const struct derived_line *line = derived_lines;
	     line < derived_lines + ARRAY_SIZE(derived_lines); line++)
		if (line->section == section && line->rank == rank)
			*APPEND(comparison->figures, comparison->nr_figures) =
				(struct compared_figure){
					section_names[section],
					xstrdup(line->id),
					xstrdup(line->label),
					line->unit,
					.is_detail = line->unit != COMPARED_SHARE,
					.values = { line->value(&comparison->runs[0]->window),
						    line->value(&comparison->runs[1]->window) },
				};
}

static void add_findings(struct comparison *comparison, int run)
{
	const struct findings *findings = &comparison->runs[run]->findings;

	array_for_each(finding, findings->items, findings->count) {
		size_t at = 0;

		while (at < comparison->nr_findings &&
		       strcmp(comparison->findings[at].id, finding->id) != 0)
			at++;
		if (at == comparison->nr_findings)
			APPEND(comparison->findings, comparison->nr_findings)->id = finding->id;
		if (!comparison->findings[at].made[run])
			comparison->findings[at].made[run] = finding;
	}
}

static enum basis basis_of(const struct recording *a, const struct recording *b)
{
	int64_t first = a->window.sum.duration_ns, second = b->window.sum.duration_ns;

	if (a->header.is_command && b->header.is_command && a->exit_status >= 0 &&
	    b->exit_status >= 0)
		return BASIS_COMMANDS;
	return llabs(first - second) <= MIN(first, second) / 100 ? BASIS_TOTALS : BASIS_RATES;
}

void compare(struct comparison *comparison, const struct recording *a, const struct recording *b)
{
	*comparison = (struct comparison){ .runs = { a, b }, .basis = basis_of(a, b) };
	compare_setups(comparison);
	for (enum section section = 0; section < ARRAY_SIZE(section_names); section++)
		for (int rank = 0; rank < NR_SERIES; rank++)
			add_lines_at(comparison, section, rank);
	add_findings(comparison, 0);
	add_findings(comparison, 1);
}

void comparison_free(struct comparison *comparison)
{
	array_for_each(difference, comparison->differences, comparison->nr_differences) {
		free(difference->values[0]);
		free(difference->values[1]);
	}
	array_for_each(figure, comparison->figures, comparison->nr_figures) {
		free(figure->id);
		free(figure->label);
	}
	free(comparison->differences);
	free(comparison->figures);
	free(comparison->findings);
	*comparison = (struct comparison){};
}
