// SPDX-License-Identifier: GPL-2.0-only
/* numatrace verify: test zone_reclaim_mode on the running kernel. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/verify/experiment.h"
#include "cmd/verify/output.h"

static const char help[] =
	"Usage: numatrace verify --yes [OPTIONS]\n"
	"\n"
	"Test what vm.zone_reclaim_mode does on the running kernel, against its\n"
	"documentation. This drops caches, fills a node and changes sysctls, which it\n"
	"puts back: use a test machine, or \"make verify\", which boots a guest.\n"
	"\n"
	"      --yes         go ahead\n"
	"      --dir DIR     a scratch folder on a disk (/var/tmp)\n"
	"      --list        name the cases and run nothing\n"
	"      --case NAME   only this case; repeatable, and * and ? match\n"
	"      --all         the whole grid of modes and fills, under both LRUs\n"
	"      --lru WHICH   classic, multigen or both (the one in use)\n"
	"      --no-module   do without numatrace_lab.ko even if it is loaded\n"
	"      --no-trace    do without the BPF tracer\n"
	"      --fresh-boot  the settings are still the kernel's defaults: judge them\n"
	"  -j, --json        print JSON instead of KTAP\n"
	"\n"
	"Exit status: 0 no case failed, 1 trouble, 2 wrong usage, 3 a case failed,\n"
	"4 this machine can run none of the cases.\n"
	"\n"
	"Examples:\n"
	"  numatrace verify --yes --dir /scratch\n"
	"  numatrace verify --yes --case 'clean-*' --lru both\n";

enum lrus { LRU_IN_USE = 0, LRU_CLASSIC = 1, LRU_MULTIGEN = 2, LRU_BOTH = 3 };

struct verify_options {
	struct bench_options bench;
	bool help, yes, list, all;
	enum lrus lrus;
	const char **patterns;
	size_t nr_patterns;
	const struct verify_output *output;
};

struct selection {
	const struct verify_case **cases;
	size_t count;
};

static int take_lrus(struct verify_options *options, const char *text)
{
	if (!strcmp(text, "both"))
		options->lrus = LRU_BOTH;
	else if (!strcmp(text, lru_name(true)))
		options->lrus = LRU_MULTIGEN;
	else if (!strcmp(text, lru_name(false)))
		options->lrus = LRU_CLASSIC;
	else
		return fail(STATUS_USAGE, "'%s' is no LRU: write classic, multigen or both", text);
	return STATUS_DONE;
}

static int parse(int argc, char **argv, struct verify_options *options)
{
	enum { YES = 256, DIR, LIST, CASE, ALL, LRU, NO_MODULE, NO_TRACE, FRESH_BOOT };
	static const struct option known[] = {
		{ "yes", no_argument, NULL, YES },
		{ "dir", required_argument, NULL, DIR },
		{ "list", no_argument, NULL, LIST },
		{ "case", required_argument, NULL, CASE },
		{ "all", no_argument, NULL, ALL },
		{ "lru", required_argument, NULL, LRU },
		{ "no-module", no_argument, NULL, NO_MODULE },
		{ "no-trace", no_argument, NULL, NO_TRACE },
		{ "fresh-boot", no_argument, NULL, FRESH_BOOT },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":jh", known)) != -1) {
		options->help |= option == 'h';
		options->yes |= option == YES;
		options->list |= option == LIST;
		options->all |= option == ALL;
		options->bench.no_module |= option == NO_MODULE;
		options->bench.no_trace |= option == NO_TRACE;
		options->bench.fresh_boot |= option == FRESH_BOOT;
		if (option == 'j')
			options->output = &verify_json;
		if (option == DIR)
			options->bench.dir = optarg;
		if (option == CASE)
			*APPEND(options->patterns, options->nr_patterns) = optarg;
		if (option == '?' || (option == LRU && take_lrus(options, optarg)))
			return STATUS_USAGE;
	}
	if (optind < argc)
		return fail(STATUS_USAGE, "verify takes no argument: for a case, write --case %s",
			    argv[optind]);
	return STATUS_DONE;
}

static bool is_selected(const struct verify_options *options, const struct verify_case *c)
{
	for (size_t i = 0; i < options->nr_patterns; i++)
		if (!fnmatch(options->patterns[i], c->name, 0))
			return true;
	return !options->nr_patterns && (options->all || options->list || !c->only_with_all);
}

static int select_cases(const struct verify_options *options, struct selection *selection)
{
	size_t count;
	const struct verify_case *cases = verify_cases(&count);

	for (size_t i = 0; i < count; i++)
		if (is_selected(options, &cases[i]))
			*APPEND(selection->cases, selection->count) = &cases[i];
	for (size_t p = 0; p < options->nr_patterns; p++) {
		bool matched = false;

		for (size_t i = 0; i < count; i++)
			matched |= !fnmatch(options->patterns[p], cases[i].name, 0);
		if (!matched)
			return fail(STATUS_USAGE, "no case is named '%s': see --list",
				    options->patterns[p]);
	}
	return STATUS_DONE;
}

static enum lrus choose_lrus(const struct verify_options *options, const struct bench *bench)
{
	if (options->lrus)
		return options->lrus;
	if (options->all && bench->knobs.originals[KNOB_LRU_GEN])
		return LRU_BOTH;
	return settings_lru_gen_on(&bench->host.settings) ? LRU_MULTIGEN : LRU_CLASSIC;
}

static int run_cases(const struct verify_options *options, const struct selection *selection,
		     const struct bench *bench)
{
	enum lrus lrus = choose_lrus(options, bench);
	struct verify_run run = { bench, selection->count * (lrus == LRU_BOTH ? 2 : 1) };
	int err;

	run.results = xcalloc(run.planned, sizeof(*run.results));
	options->output->begin(&run);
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
		if (options->output->progress)
			options->output->progress(&run);
	}
	options->output->end(&run);
	free(run.results);
	if (run.nr_results < run.planned && !err)
		complain("stopped early: %s", strsignal(bench_interrupted));
	return run.nr_results < run.planned ? STATUS_FAILED : verdicts_status(run.counts);
}

static int verify(const struct verify_options *options, const struct selection *selection)
{
	struct bench bench;
	int status;

	if (options->help)
		return print_help(help);
	if (options->list) {
		options->output->list(selection->cases, selection->count);
		return STATUS_DONE;
	}
	if (!options->yes)
		return fail(
			STATUS_USAGE,
			"verify drops caches, fills a node and changes sysctls: give --yes to go ahead");
	status = bench_open(&bench, &options->bench) ?: run_cases(options, selection, &bench);
	return bench_close(&bench) ?: status;
}

static int run_verify(int argc, char **argv)
{
	struct verify_options options = { .bench.dir = "/var/tmp", .output = &verify_ktap };
	struct selection selection = {};
	int status = parse(argc, argv, &options) ?: select_cases(&options, &selection);

	status = status ?: verify(&options, &selection);
	free(selection.cases);
	free(options.patterns);
	return options.help ? status : finish_output(status);
}

const struct command verify_command = {
	.name = "verify",
	.summary = "test zone_reclaim_mode on the running kernel",
	.run = run_verify,
};
