// SPDX-License-Identifier: GPL-2.0-only
/* numatrace verify: test zone_reclaim_mode on the running kernel. */
#include <fnmatch.h>

#include "cmd/command.h"
#include "cmd/verify/experiment.h"

enum lrus { LRU_CLASSIC, LRU_MULTIGEN, LRU_BOTH, LRU_IN_USE };
static const char *const lru_choices[] = { "classic", "multigen", "both", NULL };

static struct {
	struct bench_options bench;
	bool yes, list, all, json;
	enum lrus lrus;
	char **patterns;
	size_t nr_patterns;
} request = { .bench.dir = "/var/tmp", .lrus = LRU_IN_USE };

static int take_pattern(char *pattern)
{
	*APPEND(request.patterns, request.nr_patterns) = pattern;
	return 0;
}

static const struct command_option options[] = {
	{ "yes", 0, NULL, "go ahead", .flag = &request.yes },
	{ "dir", 0, "DIR", "a scratch folder on a disk (/var/tmp)", .text = &request.bench.dir },
	{ "list", 0, NULL, "name the cases and run nothing", .flag = &request.list },
	{ "case", 0, "NAME", "only this case; repeatable, and * and ? match",
	  .take = take_pattern },
	{ "all", 0, NULL, "the whole grid of modes and fills, under both LRUs",
	  .flag = &request.all },
	{ "lru", 0, "WHICH", "classic, multigen or both (the one in use)", .choice = &request.lrus,
	  .choices = lru_choices, .refusal = "'%s' is no LRU: write classic, multigen or both" },
	{ "no-module", 0, NULL, "do without numatrace_lab.ko even if it is loaded",
	  .flag = &request.bench.no_module },
	{ "no-trace", 0, NULL, "do without the BPF tracer", .flag = &request.bench.no_trace },
	{ "fresh-boot", 0, NULL, "the settings are still the kernel's defaults: judge them",
	  .flag = &request.bench.fresh_boot },
	{ "json", 'j', NULL, "print JSON instead of KTAP", .flag = &request.json },
	{},
};

struct selection {
	const struct verify_case **cases;
	size_t count;
};

static bool is_selected(const struct verify_case *c)
{
	for (size_t i = 0; i < request.nr_patterns; i++)
		if (!fnmatch(request.patterns[i], c->name, 0))
			return true;
	return !request.nr_patterns && (request.all || request.list || !c->only_with_all);
}

static int select_cases(struct selection *selection)
{
	size_t count;
	const struct verify_case *cases = verify_cases(&count);

	selection->cases = xcalloc(count, sizeof(*selection->cases));
	for (size_t i = 0; i < count; i++)
		if (is_selected(&cases[i]))
			selection->cases[selection->count++] = &cases[i];
	for (size_t p = 0; p < request.nr_patterns; p++) {
		bool matched = false;

		for (size_t i = 0; i < count; i++)
			matched |= !fnmatch(request.patterns[p], cases[i].name, 0);
		if (!matched)
			return fail(STATUS_USAGE, "no case is named '%s': see --list",
				    request.patterns[p]);
	}
	return STATUS_DONE;
}

static enum lrus choose_lrus(const struct bench *bench)
{
	if (request.lrus != LRU_IN_USE)
		return request.lrus;
	if (request.all && bench->knobs.originals[KNOB_LRU_GEN])
		return LRU_BOTH;
	return settings_lru_gen_on(&bench->host.settings) ? LRU_MULTIGEN : LRU_CLASSIC;
}

static int run_cases(const struct selection *selection, const struct verify_output *output,
		     const struct bench *bench)
{
	enum lrus lrus = choose_lrus(bench);
	struct verify_run run = { bench, selection->count * (lrus == LRU_BOTH ? 2 : 1) };
	int err;

	run.results = xcalloc(run.planned, sizeof(*run.results));
	output->begin(&run);
	err = knobs_quieten(&bench->knobs);
	for (size_t i = 0; !err && !bench_interrupted && i < run.planned; i++) {
		bool again = i >= selection->count;
		const struct verify_case *c = selection->cases[again ? i - selection->count : i];
		struct result *result = &run.results[i];

		experiment_run(bench, c, again || lrus == LRU_MULTIGEN, result);
		if (bench_interrupted)
			break;
		run.nr_results++;
		run.counts[result->verdict]++;
		if (output->progress)
			output->progress(&run);
	}
	output->end(&run);
	free(run.results);
	if (run.nr_results < run.planned && !err)
		complain("stopped early: %s", strsignal(bench_interrupted));
	return run.nr_results < run.planned ? STATUS_FAILED : verdicts_status(run.counts);
}

static int verify(const struct selection *selection, const struct verify_output *output)
{
	struct bench bench;
	int status;

	if (request.list) {
		output->list(selection->cases, selection->count);
		return STATUS_DONE;
	}
	if (!request.yes)
		return fail(
			STATUS_USAGE,
			"verify drops caches, fills a node and changes sysctls: give --yes to go ahead");
	status = bench_open(&bench, &request.bench) ?: run_cases(selection, output, &bench);
	return bench_close(&bench) ?: status;
}

static int run_verify(int count, char **operands)
{
	struct selection selection = {};
	int status;

	if (count)
		return fail(STATUS_USAGE, "verify takes no argument: for a case, write --case %s",
			    *operands);
	status = select_cases(&selection) ?:
			 verify(&selection, request.json ? &verify_json : &verify_ktap);
	free(selection.cases);
	return status;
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
		    "  numatrace verify --yes --case 'clean-*' --lru both\n",
	.options = options,
	.run = run_verify,
};
