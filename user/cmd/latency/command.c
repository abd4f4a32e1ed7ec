// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/rules.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/latency/output.h"
#include "cmd/output.h"
#include "util/units.h"

static const char help[] =
	"Usage: numatrace latency [OPTIONS]\n"
	"\n"
	"Measure load latency and read bandwidth from each node's CPUs to each node's\n"
	"memory. Needs no root. The buffer can evict as much page cache as its size.\n"
	"\n"
	"      --per-cpu       measure one buffer from every CPU, and group the CPUs\n"
	"      --node N        measure only the memory of this node\n"
	"      --size SIZE     the buffer (8 times the largest CPU cache, at least 128M)\n"
	"      --small-pages   use no huge pages, so that TLB misses count too\n"
	"      --repeats N     samples behind each figure (5)\n"
	"  -j, --json          print JSON\n"
	"  -h, --help          print this help\n"
	"\n"
	"Examples:\n"
	"  numatrace latency             what does remote memory cost here?\n"
	"  numatrace latency --per-cpu   are there distances that the kernel cannot see?\n";

enum { OPT_PER_CPU = 0x100, OPT_NODE, OPT_SIZE, OPT_SMALL_PAGES, OPT_REPEATS };

static const struct option options[] = {
	{ "per-cpu", no_argument, NULL, OPT_PER_CPU },
	{ "node", required_argument, NULL, OPT_NODE },
	{ "size", required_argument, NULL, OPT_SIZE },
	{ "small-pages", no_argument, NULL, OPT_SMALL_PAGES },
	{ "repeats", required_argument, NULL, OPT_REPEATS },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int take_option(struct survey *survey, int option)
{
	int64_t number;

	switch (option) {
	case OPT_PER_CPU:
		survey->per_cpu = true;
		return 0;
	case OPT_SMALL_PAGES:
		survey->huge_pages = false;
		return 0;
	case OPT_NODE:
		if (parse_integer(optarg, 0, MAX_NODES - 1, &number))
			return fail(-EINVAL, "--node takes a node's number, not '%s'", optarg);
		survey->node = (int)number;
		return 0;
	case OPT_SIZE:
		if (parse_size(optarg, &number) || number < MIB || number > KIB * GIB)
			return fail(-EINVAL, "--size takes 1M to 1024G, not '%s'", optarg);
		survey->buffer_bytes = number;
		return 0;
	case OPT_REPEATS:
		if (parse_integer(optarg, 2, 100, &number))
			return fail(-EINVAL, "--repeats takes 2 to 100, not '%s'", optarg);
		survey->repeats = (int)number;
		return 0;
	default:
		return -EINVAL;
	}
}

/* A terminal gets one line that changes, a log one line for each node. */
static void show_progress(int node, double done)
{
	static int last_node = UNKNOWN;

	if (isatty(STDERR_FILENO) && node == UNKNOWN)
		fputs("\r\033[K", stderr);
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "\rMeasuring node %d: %.0f%%\033[K", node, 100 * done);
	else if (node != UNKNOWN && node != last_node)
		fprintf(stderr, "Measuring node %d\n", node);
	last_node = node;
}

static int measure_and_show(struct survey *survey, bool json)
{
	struct findings findings = {};
	struct host host;
	int err;

	host_read(&host, "");
	err = survey_run(survey, &host, show_progress);
	if (!err) {
		find_in_survey(survey, &host, &findings);
		if (json)
			json_print_line(stdout, survey_to_json(survey, &host, &findings));
		else
			survey_print(survey, &host, &findings, stdout);
	}
	findings_free(&findings);
	survey_free(survey);
	host_free(&host);
	return finish_output(err ? STATUS_FAILED : STATUS_DONE);
}

static int run_latency(int argc, char **argv)
{
	struct survey survey = { .node = UNKNOWN, .huge_pages = true, .repeats = 5 };
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, ":jh", options)) != -1) {
		if (option == 'h')
			return print_help(help);
		if (option == 'j')
			json = true;
		else if (take_option(&survey, option))
			return STATUS_USAGE;
	}
	if (optind < argc)
		return fail(STATUS_USAGE, "latency takes no '%s': see --help", argv[optind]);
	return measure_and_show(&survey, json);
}

const struct command latency_command = {
	.name = "latency",
	.summary = "measured latency and bandwidth between nodes",
	.run = run_latency,
};
