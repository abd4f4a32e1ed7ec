// SPDX-License-Identifier: GPL-2.0-only
/* numatrace report: one recording or two, as text, as a page or as JSON. */
#include "cmd/report/report.h"

#include <unistd.h>

#include "cmd/command.h"
#include "judge/judge.h"
#include "record/replay.h"
#include "record/write.h"
#include "render/report.h"
#include "util/file.h"

static json_t *remarks_to_json(const struct recording *recording)
{
	json_t *remarks = json_array();

	for (size_t i = 0; i < recording->nr_remarks && !recording->has_summary; i++) {
		const struct remark *remark = &recording->remarks[i];

		json_array_append_new(remarks, json_pack("{s:s, s:I, s:I, s:o}", "kind",
							 remark_kind_names[remark->kind],
							 "start_ns", (json_int_t)remark->start_ns,
							 "end_ns", (json_int_t)remark->end_ns,
							 "text", json_text(remark->text)));
	}
	return remarks;
}

json_t *replay_to_json(const struct recording *recording)
{
	static const char *const written_at_the_end[] = { "processes",	   "threads", "cgroups",
							  "kswapd_wakers", "folded",  "lost" };
	json_t *summary =
		record_summary(&recording->window, &recording->findings, recording->exit_status);

	if (recording->has_summary)
		return summary;
	json_object_set_new(summary, "cut_short", json_boolean(recording->cut_short));
	json_put_figure(summary, "started_unix_ns", recording->header.started_unix_ns);
	json_put_figure(summary, "start_ns", recording->start_ns);
	json_put_figure(summary, "end_ns", recording->window.sum.time_ns);
	json_object_set_new(summary, "remarks", remarks_to_json(recording));
	if (!recording->lacks_rows)
		return summary;
	for (size_t i = 0; i < ARRAY_SIZE(written_at_the_end); i++)
		if (json_object_get(summary, written_at_the_end[i]))
			json_object_set_new(summary, written_at_the_end[i], json_null());
	return summary;
}

static json_t *run_to_json(const struct recording *recording)
{
	const struct window *window = &recording->window;

	return json_pack("{s:o, s:o, s:I, s:b, s:o, s:o}", "file", json_text(recording->name),
			 "title", json_text(window->header->title), "duration_ns",
			 (json_int_t)window->sum.duration_ns, "cut_short", recording->cut_short,
			 "remarks", remarks_to_json(recording), "findings",
			 findings_to_json(&recording->findings));
}

static json_t *value_to_json(const struct compared_figure *figure, int run)
{
	double value = figure->values[run];

	if (value < 0)
		return json_null();
	if (figure->per_second || figure->unit == COMPARED_SHARE)
		return json_real(value);
	return json_integer((json_int_t)value);
}

json_t *comparison_to_json(const struct comparison *comparison)
{
	static const char *const bases[] = {
		[BASIS_COMMANDS] = "commands", [BASIS_TOTALS] = "totals", [BASIS_RATES] = "rates"
	};
	json_t *differences = json_object(), *figures = json_object();

	array_for_each(difference, comparison->differences, comparison->nr_differences)
		json_object_set_new(differences, difference->name,
				    json_pack("{s:o, s:o}", "a", json_text(difference->values[0]),
					      "b", json_text(difference->values[1])));
	array_for_each(figure, comparison->figures, comparison->nr_figures)
		json_object_set_new(figures, figure->id,
				    json_pack("{s:o, s:o, s:b}", "a", value_to_json(figure, 0), "b",
					      value_to_json(figure, 1), "per_second",
					      figure->per_second));
	return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "type", "comparison", "basis",
			 bases[comparison->basis], "a", run_to_json(comparison->runs[0]), "b",
			 run_to_json(comparison->runs[1]), "differences", differences, "figures",
			 figures);
}

/* The command. */

static struct {
	const char *html;
	bool json, verbose;
	struct moment since, until;
} request;

static const struct command_option options[] = {
	SPAN_OPTIONS(&request.since, &request.until),
	{ "html", 0, "OUT", "write one self-contained page instead of text (- for stdout)",
	  .text = &request.html },
	VERBOSE_OPTION(&request.verbose),
	JSON_OPTION(&request.json),
	{},
};

static bool is_dash(const char *path)
{
	return !strcmp(path, "-");
}

/* Its cure names the old machine's nodes and CPUs, so later episodes get a finding of their own. */
static void outdate(struct finding *finding)
{
	commands_free(&finding->commands);
	free(finding->advice);
	finding->advice = xstrdup("The machine has changed since, so no cure is given.");
	text_append(&finding->cause, "\n");
}

/* Close the open episodes. What holds for the whole machine is left to be found at the end. */
static void end_episodes(void *context, bool is_new_machine)
{
	struct judge *judge = context;
	struct window nothing = window_open(judge->whole->header);
	struct findings *findings = &judge->findings;
	size_t kept = 0;

	judge_finish(judge, &nothing);
	interval_free(&nothing.sum);
	for (size_t i = 0; i < findings->count; i++) {
		if (findings->items[i].nr_episodes)
			findings->items[kept++] = findings->items[i];
		else
			finding_free(&findings->items[i]);
	}
	findings->count = kept;
	for (size_t i = 0; is_new_machine && i < kept; i++)
		outdate(&findings->items[i]);
}

static int load(struct recording *recording, const char *path)
{
	struct judge judge = { &recording->window };
	struct replay replay = { recording, request.since, request.until,
				 judge_add, &judge,	   .on_break = end_episodes };
	int err = replay_path(&replay, path);

	if (!err && !recording->has_summary) {
		judge_finish(&judge, &recording->window);
		SWAP(recording->findings, judge.findings);
	}
	judge_free(&judge);
	replay_complain(&replay, err);
	return err;
}

static int write_page(const struct recording *runs, int count, const char *path)
{
	FILE *out = is_dash(path) ? stdout : output_stream(path);
	bool failed;

	if (!out)
		return -EIO;
	html_print(runs, count, out);
	if (out == stdout)
		return 0;
	failed = ferror(out);
	if (fclose(out) || failed)
		return fail(-EIO, "cannot write %s: %s", path, strerror(errno));
	return 0;
}

static void show(const struct recording *runs, int count)
{
	struct comparison comparison = {};
	struct document doc = { request.verbose };

	if (count > 1)
		compare(&comparison, &runs[0], &runs[1]);
	if (request.json)
		json_print_line(stdout,
				count > 1 ? comparison_to_json(&comparison) : replay_to_json(runs));
	else if (count > 1)
		comparison_report(&doc, &comparison);
	else
		report_recording(&doc, runs);
	doc_print(&doc, stdout);
	comparison_free(&comparison);
}

static int report(char **paths, int count)
{
	struct recording runs[2] = {};
	int err = 0;

	for (int i = 0; !err && i < count; i++)
		err = load(&runs[i], paths[i]);
	if (!err && request.html)
		err = write_page(runs, count, request.html);
	if (!err && (request.json || !request.html))
		show(runs, count);
	for (int i = 0; i < count; i++)
		recording_free(&runs[i]);
	return err == -ERANGE ? STATUS_USAGE : err ? STATUS_FAILED : STATUS_DONE;
}

/* A segment is empty at first, and a recording may be packed in a way that is not read here. */
static bool is_recording(const char *path)
{
	const char *name = basename(path);

	if (strstr(name, ".jsonl") && !strstr(name, ".htm") && !access(path, F_OK))
		return true;
	return input_holds_recording(path);
}

static int run_report(int count, char **paths)
{
	const char *html = request.html;

	if (html && !is_dash(html) && is_recording(html))
		return fail(STATUS_USAGE,
			    "--html would overwrite the recording %s: name a page after it", html);
	if (count < 1 || count > 2)
		return fail(STATUS_USAGE,
			    "report takes one recording, or two to compare: see --help");
	if (count == 2 && is_dash(paths[0]) && is_dash(paths[1]))
		return fail(STATUS_USAGE, "only one recording can come from standard input");
	if (request.json && html && is_dash(html))
		return fail(STATUS_USAGE, "-j and --html - both want stdout: give the page a file");
	return report(paths, count);
}

const struct command report_command = {
	.name = "report",
	.summary = "show a recording, or compare two",
	.usage = "Usage: numatrace report [OPTIONS] FILE [FILE2]\n"
		 "\n"
		 "Show a recording that numatrace -o made, or compare two.\n"
		 "A FILE may be compressed with gzip or zstd, or be a folder of --record, or\n"
		 "be - for standard input.\n",
	.examples = "Examples:\n"
		    "  numatrace report run.jsonl                  what the live run printed\n"
		    "  numatrace report mode0.jsonl mode1.jsonl    what changed between two runs?\n"
		    "  numatrace report run.jsonl --html run.html  charts to show a colleague\n"
		    "  sudo numatrace report /var/lib/numatrace --since 02:10 --until 02:20\n",
	.options = options,
	.operands = OPERANDS_FILES,
	.run = run_report,
};
