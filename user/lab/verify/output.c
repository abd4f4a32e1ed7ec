// SPDX-License-Identifier: GPL-2.0-only
/* verify's results, as KTAP, which is the kernel's test format, or as one JSON object. */
#include "lab/verify/experiment.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

/* Print the buffer as KTAP's diagnostic lines. The "# " replaces the first @indent columns. */
static void comment_print(struct text_buffer *comment, int indent)
{
	char *text AUTO_FREE = text_buffer_close(comment), *rest = text, *line;

	while ((line = strsep(&rest, "\n")) && *line)
		printf("# %s\n", line + indent);
}

PRINTF_LIKE(1) static void say(const char *format, ...)
{
	struct text_buffer comment;
	char *text AUTO_FREE = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	text_wrap(text_buffer_open(&comment), 2, "%s", text);
	comment_print(&comment, 2);
}

static void list_ktap(const struct case_list *cases)
{
	struct table table = TABLE("l");

	table_row(&table, "CASE\tEXPECTED\tKNOWN DEPARTURE");
	array_for_each(c, cases->items, cases->count) {
		char *expected AUTO_FREE = case_expectation(c), *known AUTO_FREE = NULL;

		array_for_each(departure, c->departures, c->nr_departures)
			text_join(&known, ", ", "%s", departure->name);
		TABLE_ROW(&table, c->name, expected, known ?: "");
	}
	table_print(&table, stdout);
}

static void say_original(const struct saved_setting *saved)
{
	char *value AUTO_FREE = text_quoted(saved->original ?: "");
	char *path AUTO_FREE = text_quoted(saved->path);

	if (saved->original)
		printf("# echo %s >%s\n", value, path);
}

static void begin_ktap(const struct verify_run *run)
{
	const struct bench *bench = run->bench;

	printf("KTAP version 1\n1..%zu\n", run->planned);
	say("These settings will be put back:");
	array_for_each(each, bench->knobs.items, bench->knobs.count)
		say_original(each);
	say("Kernel %s. Testing node %d from CPU %d.", bench->host.kernel ?: "unknown", bench->home,
	    bench->home_cpu);
	if (bench->no_lab)
		say("Without the module: %s.", bench->no_lab);
	if (bench->no_witness)
		say("Without the trace: %s.", bench->no_witness);
	fflush(stdout);
}

/* Of two nodes, and one fill on the home node, the line before has said it all. */
static void say_nodes(const struct observation *seen)
{
	array_for_each(n, seen->nodes, seen->nr_nodes)
		if (n->node != seen->roles[0] &&
		    (n->fill_bytes || (n->placed_bytes && seen->nr_nodes > 2)))
			say("node %d: %s placed%s", (int)n->node, BYTES(n->placed_bytes),
			    n->fill_bytes ? PHRASE("; its fill lost %s", BYTES(n->evicted_bytes)) :
					    "");
}

static void say_observation(const struct verify_case *c, const struct observation *seen)
{
	const struct traced *traced = &seen->traced;
	const char *fill = fill_names[case_fill(c)];

	say("set up: mode %d, %s, min_unmapped_ratio %d, min_slab_ratio %d", c->mode,
	    fill ? PHRASE("%s fill of %s", fill, BYTES(seen->fill_bytes)) : "no fill",
	    (int)seen->min_unmapped_ratio, (int)seen->min_slab_ratio);
	say("seen: %s on node %d and %s elsewhere in %s%s; the fill lost %s",
	    BYTES(seen->home_bytes), seen->roles[0], BYTES(seen->away_bytes),
	    DURATION(seen->elapsed_ns),
	    seen->cut_short ? ", cut short as reclaim kept scanning in vain" : "",
	    BYTES(seen->evicted_bytes));
	say_nodes(seen);
	if (seen->failed_bytes)
		say("refused: %s", BYTES(seen->failed_bytes));
	say("counters: %lld failed passes, %s written, %s swapped, %s freed by kswapd",
	    (long long)seen->failed_passes, BYTES(seen->file_written_bytes),
	    BYTES(seen->swapped_bytes), BYTES(seen->kswapd_bytes));
	if (c->request.kind == REQUEST_HUGE_PAGES)
		say("huge pages: %lld", (long long)seen->huge_pages);
	if (traced->valid)
		say("trace: %s on node %d and %s elsewhere; %lld passes freed %s in %s",
		    BYTES(traced->home_bytes), seen->roles[0], BYTES(traced->away_bytes),
		    (long long)traced->passes, BYTES(traced->freed_bytes),
		    DURATION(traced->stalled_ns));
	if (traced->valid && traced->all_stalls > traced->passes)
		say("stalls of all kinds: %lld in %s", (long long)traced->all_stalls,
		    DURATION(traced->all_stalled_ns));
}

/* What the result's line says to a reader of KTAP, who knows no "observed" and no baseline. */
static enum verdict shown_verdict(const struct result *result)
{
	enum change change = change_of(result);

	if (change == CHANGE_FOUND)
		return VERDICT_FAIL;
	if (change == CHANGE_UNKNOWN)
		return VERDICT_ERROR;
	if (change == CHANGE_NONE && result->verdict == VERDICT_FAIL)
		return VERDICT_XFAIL;
	return result->verdict == VERDICT_OBSERVED ? VERDICT_PASS : result->verdict;
}

static void print_verdict(const struct result *result, size_t number)
{
	static const char *const directives[NR_VERDICTS] = {
		[VERDICT_XFAIL] = "XFAIL ",
		[VERDICT_XPASS] = "XPASS ",
		[VERDICT_SKIP] = "SKIP ",
		[VERDICT_ERROR] = "ERROR ",
	};
	enum change change = change_of(result);
	enum verdict shown = shown_verdict(result);
	bool ok = shown != VERDICT_FAIL && shown != VERDICT_ERROR;
	char *note AUTO_FREE = text_escaped(result->note);
	const char *directive = directives[shown] ?: "";

	printf("%s %zu %s (%s LRU)", ok ? "ok" : "not ok", number, result->c->name,
	       lru_name(result->multigen));
	if (result->saved && change == CHANGE_FOUND && result->verdict == VERDICT_FAIL &&
	    result->saved->verdict == VERDICT_FAIL)
		printf(" # CHANGED to another failure than in the baseline: %s", note);
	else if (result->saved && change == CHANGE_FOUND)
		printf(" # CHANGED from %s (%s) to %s (%s)%s%s",
		       verdict_names[result->saved->verdict],
		       text_escape((char[32]){}, 32, result->saved->outcome ?: "not measured"),
		       verdict_names[result->verdict],
		       result->measured ? outcome_of(&result->seen) : "not measured",
		       *note ? ": " : "", note);
	else if (change == CHANGE_UNKNOWN)
		printf(" # ERROR cannot be compared with the baseline: %s", note);
	else if (change == CHANGE_NONE && result->verdict == VERDICT_FAIL)
		printf(" # XFAIL as in the baseline: %s", note);
	else if (result->verdict == VERDICT_OBSERVED)
		printf(" # observed: %s", outcome_of(&result->seen));
	else if (*note)
		printf(" # %s%s", directive, note);
	printf("\n");
}

static void progress_ktap(const struct verify_run *run)
{
	const struct result *result = &run->results[run->nr_results - 1];
	const struct verify_case *c = result->c;
	char *expected AUTO_FREE = case_expectation(c);

	printf("#\n");
	say("%s: %s%s%s", c->name, expected, c->why ? ": " : "", c->why ?: "");
	if (result->void_runs)
		say("repeated after %d void run%s", result->void_runs, PLURAL(result->void_runs));
	if (result->measured)
		say_observation(c, &result->seen);
	print_verdict(result, run->nr_results);
	fflush(stdout);
}

static const struct result *grid_result(const struct verify_run *run, bool multigen, int mode,
					enum fill_kind fill)
{
	array_for_each(r, run->results, run->nr_results)
		if (r->measured && r->c->in_grid && r->multigen == multigen && r->c->mode == mode &&
		    case_fill(r->c) == fill)
			return r;
	return NULL;
}

/* A grid that would be mostly empty is left out. Returns whether it was printed. */
static bool print_grid(const struct verify_run *run, bool multigen)
{
	static const char *const marks[NR_VERDICTS] = {
		[VERDICT_XFAIL] = " XFAIL",
		[VERDICT_XPASS] = " XPASS",
		[VERDICT_FAIL] = " FAIL",
		[VERDICT_ERROR] = " ERROR",
	};
	struct table table = TABLE("l");
	struct text_buffer comment;
	int filled = 0;

	for (int cell = 0; cell < NR_MODES * NR_GRID_FILLS; cell++)
		filled += grid_result(run, multigen, cell % NR_MODES, cell / NR_MODES) != NULL;
	if (filled * 2 < NR_MODES * NR_GRID_FILLS)
		return false;
	table_row(&table, "mode");
	for (enum fill_kind fill = 0; fill < NR_GRID_FILLS; fill++)
		table_cell(&table, "%s", fill_names[fill]);
	for (int mode = 0; mode < NR_MODES; mode++) {
		TABLE_ROW(&table, FIGURE(mode));
		for (enum fill_kind fill = 0; fill < NR_GRID_FILLS; fill++) {
			const struct result *r = grid_result(run, multigen, mode, fill);

			table_cell(&table, "%s%s", r ? outcome_of(&r->seen) : "-",
				   r && marks[r->verdict] ? marks[r->verdict] : "");
		}
	}
	printf("#\n");
	say("%s, %s LRU", run->bench->host.kernel ?: "unknown",
	    multigen ? "multi-generational" : "classic");
	table_print(&table, text_buffer_open(&comment));
	comment_print(&comment, 0);
	return true;
}

/* As kselftest does: in its order, and one for each line. */
static void print_totals(const struct verify_run *run)
{
	static const enum verdict order[] = { VERDICT_PASS,  VERDICT_FAIL, VERDICT_XFAIL,
					      VERDICT_XPASS, VERDICT_SKIP, VERDICT_ERROR };
	int counts[NR_VERDICTS] = {};

	array_for_each(result, run->results, run->nr_results)
		counts[shown_verdict(result)]++;
	printf("# Totals:");
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		printf(" %s:%d", verdict_names[order[i]], counts[order[i]]);
	printf("\n");
}

static void end_ktap(const struct verify_run *run)
{
	bool any_grid;

	if (run->nr_results < run->planned)
		printf("Bail out! Stopped after %zu of %zu cases.\n", run->nr_results,
		       run->planned);
	any_grid = print_grid(run, false);
	any_grid |= print_grid(run, true);
	if (any_grid)
		say("(futile: reclaim ran, freed next to nothing, and pages spilled; -: not run)");
	printf("#\n");
	if (run->baseline->path)
		say("Against the baseline: %d changed, %d the same, %d not compared, %d not in it",
		    run->changes[CHANGE_FOUND], run->changes[CHANGE_NONE],
		    run->changes[CHANGE_UNKNOWN], run->changes[CHANGE_NOT_SAVED]);
	print_totals(run);
}

const struct verify_output verify_ktap = { list_ktap, begin_ktap, progress_ktap, end_ktap };

static json_t *case_json(const struct verify_case *c, const struct departure *departure)
{
	char *expected AUTO_FREE = case_expectation(c);

	return json_pack("{s:s, s:o, s:s?, s:b, s:b, s:o, s:o, s:o}", "name", c->name, "mode",
			 json_figure(c->mode), "fill", fill_names[case_fill(c)], "in_grid",
			 c->in_grid, "optional", c->only_with_all, "expected", json_text(expected),
			 "why", json_text(c->why), "known_departure", json_text(departure->name));
}

static json_t *saved_json(const struct result *result)
{
	enum change change = change_of(result);

	if (!result->saved)
		return json_null();
	return json_pack("{s:s, s:s?, s:o}", "verdict", verdict_names[result->saved->verdict],
			 "outcome", result->saved->outcome, "changed",
			 change == CHANGE_UNKNOWN ? json_null() :
						    json_boolean(change == CHANGE_FOUND));
}

static json_t *result_json(const struct result *result)
{
	json_t *object = case_json(result->c, departure_of(result));

	json_put_figure(object, "void_runs", result->void_runs);
	json_object_set_new(object, "breaches", breaches_of(result));
	json_object_set_new(object, "baseline", saved_json(result));
	json_object_update_new(
		object,
		json_pack("{s:s, s:s, s:o, s:s?, s:o}", "lru", lru_name(result->multigen),
			  "verdict", verdict_names[result->verdict], "note",
			  json_text(*result->note ? result->note : NULL), "cause",
			  result->blames_multigen ? "multi-generational LRU" : NULL, "seen",
			  result->measured ? observation_json(&result->seen) : json_null()));
	return object;
}

static json_t *settings_json(const struct knobs *knobs)
{
	json_t *object = json_object();

	array_for_each(each, knobs->items, knobs->count)
		if (each->original)
			json_object_set_new(object, each->path, json_text(each->original));
	return object;
}

static void add_unavailable(json_t *array, const char *feature, const char *reason)
{
	if (reason)
		json_array_append_new(array, json_pack("{s:s, s:o}", "feature", feature, "reason",
						       json_text(reason)));
}

/* The object under @key, which is added if it is new. */
static json_t *member(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

/* The outcomes of the grid, keyed by LRU, then by fill, then by mode. */
static json_t *table_json(const struct verify_run *run)
{
	json_t *table = json_object();

	array_for_each(r, run->results, run->nr_results) {
		const char mode[] = { '0' + r->c->mode, '\0' };

		if (r->measured && r->c->in_grid && case_fill(r->c) < NR_GRID_FILLS)
			json_object_set_new(member(member(table, lru_name(r->multigen)),
						   fill_names[case_fill(r->c)]),
					    mode, json_string(outcome_of(&r->seen)));
	}
	return table;
}

static void list_json(const struct case_list *cases)
{
	const struct verify_case *first = cases->items;
	json_t *array = json_array();

	array_for_each(each, cases->items, cases->count)
		json_array_append_new(array, case_json(each, each->departures));
	json_print_line(stdout, json_pack("{s:o, s:o, s:o}", "cases", array, "guest",
					  json_text(first->guest), "guest_line",
					  json_figure(first->guest ? first->guest_line : UNKNOWN)));
}

static void begin_json(const struct verify_run *run)
{
	fputs("These settings will be put back: ", stderr);
	json_print_line(stderr, settings_json(&run->bench->knobs));
}

static void end_json(const struct verify_run *run)
{
	const struct bench *bench = run->bench;
	json_t *cases = json_array(), *unavailable = json_array(), *totals = json_object();

	array_for_each(result, run->results, run->nr_results)
		json_array_append_new(cases, result_json(result));
	for (enum verdict verdict = 0; verdict < NR_VERDICTS; verdict++)
		json_put_figure(totals, verdict_names[verdict], run->counts[verdict]);
	add_unavailable(unavailable, "module", bench->no_lab);
	add_unavailable(unavailable, "trace", bench->no_witness);
	json_print_line(stdout,
			json_pack("{s:o, s:i, s:o, s:o, s:b, s:o, s:o, s:o}", "kernel",
				  json_text(bench->host.kernel), "home_node", bench->home,
				  "settings", settings_json(&bench->knobs), "unavailable",
				  unavailable, "complete", run->nr_results == run->planned, "cases",
				  cases, "totals", totals, "table", table_json(run)));
}

const struct verify_output verify_json = { list_json, begin_json, .end = end_json };
