// SPDX-License-Identifier: GPL-2.0-only
/* numatrace verify: test zone_reclaim_mode on the running kernel. */
#include <fnmatch.h>
#include <unistd.h>

#include "cmd/command.h"
#include "lab/verify/experiment.h"

enum lrus { LRU_CLASSIC, LRU_MULTIGEN, LRU_BOTH, LRU_IN_USE };
static const char *const lru_choices[] = { "classic", "multigen", "both", NULL };

static struct {
	struct bench_options bench;
	bool yes, list, all, json;
	enum lrus lrus;
	struct text_list patterns, files, settings;
	const char *baseline;
	struct case_list cases;
} request = { .bench.dir = "/var/tmp", .lrus = LRU_IN_USE };

static const struct command_option options[] = {
	{ "yes", 0, NULL, "go ahead", .flag = &request.yes },
	{ "dir", 0, "DIR", "a scratch folder on a disk (/var/tmp)", .text = &request.bench.dir },
	{ "list", 0, NULL, "name the cases and run nothing", .flag = &request.list },
	{ "case", 0, "NAME", "only this case; repeatable, and * and ? match",
	  .texts = &request.patterns },
	{ "file", 0, "FILE", "run this experiment instead of the built-in ones",
	  .texts = &request.files },
	{ "set", 0, "NAME=VALUE", "give every case this setting; repeatable",
	  .texts = &request.settings },
	{ "baseline", 0, "FILE", "fail only on a change from this output of -j",
	  .text = &request.baseline },
	{ "all", 0, NULL, "the whole grid of modes and fills, under both LRUs",
	  .flag = &request.all },
	{ "lru", 0, "WHICH", "classic, multigen or both (the one in use)", .choice = &request.lrus,
	  .choices = lru_choices, .refusal = "'%s' is no LRU: write classic, multigen or both" },
	{ "no-module", 0, NULL, "do without numatrace_lab.ko even if it is loaded",
	  .flag = &request.bench.no_module },
	{ "no-trace", 0, NULL, "do without the BPF tracer", .flag = &request.bench.no_trace },
	{ "fresh-boot", 0, NULL, "the settings are still the kernel's defaults: judge them",
	  .flag = &request.bench.fresh_boot },
	{ "once", 0, NULL, "do not repeat a failure to confirm it and find its cause",
	  .flag = &request.bench.once },
	{ "json", 'j', NULL, "print JSON instead of KTAP", .flag = &request.json },
	{},
};

static bool is_selected(const struct verify_case *c)
{
	for (size_t i = 0; i < request.patterns.count; i++)
		if (!fnmatch(request.patterns.items[i], c->name, 0))
			return true;
	return !request.patterns.count && (request.all || request.list || !c->only_with_all);
}

static int select_cases(struct case_list *cases)
{
	size_t kept = 0;

	for (size_t p = 0; p < request.patterns.count; p++) {
		bool matched = false;

		array_for_each(each, cases->items, cases->count)
			matched |= !fnmatch(request.patterns.items[p], each->name, 0);
		if (!matched)
			return fail(-EINVAL, "no case is named '%s': see --list",
				    request.patterns.items[p]);
	}
	for (size_t i = 0; i < cases->count; i++)
		if (is_selected(&cases->items[i]))
			cases->items[kept++] = cases->items[i];
	cases->count = kept;
	return kept ? 0 : fail(-EINVAL, "every case is optional: give --all");
}

static int read_cases(struct case_list *cases)
{
	int err = 0;

	if (!request.files.count)
		catalogue_read(cases);
	for (size_t i = 0; !err && i < request.files.count; i++)
		err = cases_read(cases, request.files.items[i]);
	err = err ?: select_cases(cases);
	array_for_each(each, cases->items, cases->count)
		for (size_t set = 0; !err && set < request.settings.count; set++)
			err = case_override(each, request.settings.items[set]);
	return err;
}

static int read_baseline(struct baseline *baseline, const struct case_list *cases)
{
	if (!request.baseline)
		return 0;
	if (baseline_read(baseline, request.baseline))
		return -EINVAL;
	array_for_each(each, cases->items, cases->count)
		if (baseline_find(baseline, each->name, NULL))
			return 0;
	return fail(-EINVAL, "%s has a verdict on none of the chosen cases", request.baseline);
}

static enum lrus choose_lrus(const struct bench *bench)
{
	if (request.lrus != LRU_IN_USE)
		return request.lrus;
	if (request.all && knob_exists(&bench->knobs, KNOB_LRU_GEN))
		return LRU_BOTH;
	return settings_lru_gen_on(&bench->host.settings) ? LRU_MULTIGEN : LRU_CLASSIC;
}

static int status_of(const struct verify_run *run)
{
	if (run->nr_results < run->planned)
		return fail(STATUS_FAILED, "stopped early: %s", strsignal(bench_interrupted));
	return run->baseline->path ? changes_status(run->results, run->nr_results) :
				     verdicts_status(run->counts);
}

static int run_cases(struct case_list *cases, const struct baseline *baseline,
		     const struct verify_output *output, const struct bench *bench)
{
	enum lrus lrus = choose_lrus(bench);
	struct verify_run run = { bench, cases->count * (lrus == LRU_BOTH ? 2 : 1),
				  .baseline = baseline };
	int status;

	run.results = xcalloc(run.planned, sizeof(*run.results));
	output->begin(&run);
	for (size_t i = 0; !bench_interrupted && i < run.planned; i++) {
		bool again = i >= cases->count;
		struct verify_case *c = &cases->items[again ? i - cases->count : i];
		struct result *result = &run.results[i];

		if (c->mode == UNKNOWN)
			c->mode = (int)setting_number(&bench->host.settings,
						      SETTING_ZONE_RECLAIM_MODE);
		experiment_run(bench, c, again || lrus == LRU_MULTIGEN, result);
		if (bench_interrupted)
			break;
		result->saved = baseline_find(baseline, c->name, lru_name(result->multigen));
		run.nr_results++;
		run.counts[result->verdict]++;
		run.changes[change_of(result)]++;
		if (output->progress)
			output->progress(&run);
	}
	output->end(&run);
	status = status_of(&run);
	array_for_each(result, run.results, run.planned)
		observation_free(&result->seen);
	free(run.results);
	return status;
}

static int run_verify(int count, char **operands)
{
	const struct verify_output *output = request.json ? &verify_json : &verify_ktap;
	struct baseline baseline CLEANUP(baseline_free) = {};
	struct case_list *cases = &request.cases;
	struct bench bench;
	int status;

	if (count)
		return fail(STATUS_USAGE, "verify takes no argument: write %s %s",
			    access(*operands, F_OK) ? "--case" : "--file", *operands);
	if (read_cases(cases) || read_baseline(&baseline, cases))
		return STATUS_USAGE;
	if (request.list) {
		output->list(cases);
		return STATUS_DONE;
	}
	if (!request.yes)
		return fail(
			STATUS_USAGE,
			"verify drops caches, fills a node and changes sysctls: give --yes to go ahead");
	status = bench_open(&bench, &request.bench, cases) ?:
			 run_cases(cases, &baseline, output, &bench);
	return bench_close(&bench) ?: status;
}

const struct command verify_command = {
	.name = "verify",
	.summary = "test zone_reclaim_mode on the running kernel",
	.usage = "Usage: numatrace verify --yes [OPTIONS]\n"
		 "\n"
		 "Test what vm.zone_reclaim_mode does on the running kernel, against its\n"
		 "documentation. This drops caches, fills a node and changes sysctls, which it\n"
		 "puts back: use a test machine, or \"make verify\", which boots a guest.\n",
	.examples = "Exit status: 0 no case failed, 1 trouble, 2 wrong usage, 3 a case failed,\n"
		    "4 this machine can run none of the cases.\n"
		    "\n"
		    "Examples:\n"
		    "  numatrace verify --yes --dir /scratch\n"
		    "  numatrace verify --yes --case 'clean-*' --lru both\n"
		    "  numatrace verify --yes --baseline before.json\n",
	.options = options,
	.run = run_verify,
};
