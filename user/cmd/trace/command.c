// SPDX-License-Identifier: GPL-2.0-only
/* numatrace without a subcommand. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/output.h"
#include "cmd/trace/trace.h"
#include "model/series.h"
#include "rules/rules.h"
#include "util/units.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

static const char help[] =
	"Usage: numatrace [TARGET] [OPTIONS]\n"
	"\n"
	"Show which NUMA node each page allocation lands on and why, whether the kernel\n"
	"reclaimed memory instead of using another node, and what it moved afterwards.\n"
	"\n"
	"Targets (without one, the whole machine):\n"
	"  -p, --pid PID...       these processes, their threads and their descendants\n"
	"      --cgroup PATH      a cgroup v2 and everything below it\n"
	"  -- COMMAND...          start it and trace it, with its descendants\n"
	"\n"
	"Options:\n"
	"  -d, --duration TIME    stop after this long, such as 30s or 5m\n"
	"  -i, --interval TIME    print a line this often (1s on a terminal)\n"
	"  -e, --events           print a line for each stall\n"
	"      --min-stall TIME   with -e, only stalls at least this long\n"
	"      --by WHAT          rows by process (the default), thread or cgroup\n"
	"      --files            name the files whose cache was loaded or evicted\n"
	"      --stalls-only      no hook on the allocator's fast path\n"
	"  -j, --json             print JSON instead of text\n"
	"  -o, --output FILE      also write the recording to FILE\n"
	"      --prometheus FILE  also keep FILE current for node_exporter\n"
	"      --fail-on ID,...   exit with 3 if one of these findings is made\n"
	"  -h, --help             print this\n"
	"  -V, --version          print the version\n"
	"\n"
	"Examples:\n"
	"  sudo numatrace -p $(pidof mysqld) -d 30s\n"
	"  sudo numatrace --files -o backup.jsonl -- ./backup.sh\n"
	"  sudo numatrace --stalls-only -e --min-stall 10ms\n";

enum { CGROUP = 0x100, MIN_STALL, BY, FILES, STALLS_ONLY, PROMETHEUS, FAIL_ON };

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "cgroup", required_argument, NULL, CGROUP },
	{ "duration", required_argument, NULL, 'd' },
	{ "interval", required_argument, NULL, 'i' },
	{ "events", no_argument, NULL, 'e' },
	{ "min-stall", required_argument, NULL, MIN_STALL },
	{ "by", required_argument, NULL, BY },
	{ "files", no_argument, NULL, FILES },
	{ "stalls-only", no_argument, NULL, STALLS_ONLY },
	{ "json", no_argument, NULL, 'j' },
	{ "output", required_argument, NULL, 'o' },
	{ "prometheus", required_argument, NULL, PROMETHEUS },
	{ "fail-on", required_argument, NULL, FAIL_ON },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static int take_time(const char *option, int64_t least_ns, int64_t *ns)
{
	if (parse_duration(optarg, ns))
		return fail(-EINVAL, "%s: '%s' is no duration: write 30s, 500ms or 5m", option,
			    optarg);
	if (*ns < least_ns)
		return fail(-EINVAL, "%s %s is too short: give at least %s", option, optarg,
			    DURATION(least_ns));
	return 0;
}

static int take_findings(struct trace_options *options)
{
	char *rest = optarg, *id;

	while ((id = strsep(&rest, ","))) {
		if (!is_trace_finding(id))
			return fail(-EINVAL,
				    "--fail-on: a trace makes no finding '%s': "
				    "man numatrace lists them",
				    id);
		*APPEND(options->fail_on, options->nr_fail_on) = id;
	}
	return 0;
}

static int take_option(struct trace_options *options, int option, int argc, char **argv)
{
	switch (option) {
	case 'p':
		return take_pids(argc, argv, &options->pids);
	case 'd':
		return take_time("-d", NS_PER_MS, &options->duration_ns);
	case 'i':
		options->print_intervals = true;
		return take_time("-i", SHORTEST_INTERVAL_NS, &options->interval_ns);
	case MIN_STALL:
		return take_time("--min-stall", 0, &options->min_stall_ns);
	case FAIL_ON:
		return take_findings(options);
	case BY:
		if (name_index(grouping_names, optarg) < 0)
			return fail(-EINVAL, "--by takes process, thread or cgroup, not '%s'",
				    optarg);
		options->by = name_index(grouping_names, optarg);
		return 0;
	case CGROUP:
		options->cgroup = optarg;
		return *optarg ? 0 : fail(-EINVAL, "--cgroup got no path: give one, or / for all");
	case 'o':
		options->recording = optarg;
		return strcmp(optarg, "-") ? 0 :
					     fail(-EINVAL, "-o takes a file: for stdout, use -j");
	case PROMETHEUS:
		options->prometheus = optarg;
		return 0;
	case 'e':
		options->print_stalls = true;
		return 0;
	case FILES:
		options->files = true;
		return 0;
	case STALLS_ONLY:
		options->stalls_only = true;
		return 0;
	case 'j':
		options->json = true;
		return 0;
	default:
		return -EINVAL;
	}
}

static int take_command(struct trace_options *options, int argc, char **argv)
{
	bool after_dashes = !strcmp(argv[optind - 1], "--");

	if (optind < argc && !after_dashes)
		return fail(-EINVAL, "'%s' is no subcommand: to trace a command, put -- before it",
			    argv[optind]);
	if (optind == argc && after_dashes)
		return fail(-EINVAL, "no command follows --: give one, or leave -- out");
	if (after_dashes)
		options->command = argv + optind;
	if (!!options->command + !!options->cgroup + !!options->pids.count > 1)
		return fail(-EINVAL, "give one target: -p, --cgroup or a command");
	if (options->min_stall_ns && !options->print_stalls)
		return fail(-EINVAL, "--min-stall only filters the lines of -e: add -e");
	return 0;
}

static int run_trace(int argc, char **argv)
{
	struct trace_options options = { .interval_ns = NS_PER_S };
	int status = UNKNOWN, option;

	while (status == UNKNOWN &&
	       (option = next_option(argc, argv, "+:p:d:i:ejo:hV", long_options)) >= 0) {
		if (option == 'h')
			status = print_help(help);
		else if (option == 'V')
			status = print_help("numatrace " NUMATRACE_VERSION "\n");
		else if (take_option(&options, option, argc, argv))
			status = STATUS_USAGE;
	}
	if (status == UNKNOWN && take_command(&options, argc, argv))
		status = STATUS_USAGE;
	if (status == UNKNOWN) {
		options.print_intervals |=
			!options.json && !options.print_stalls && isatty(STDOUT_FILENO);
		status = trace_run(&options);
	}
	free(options.pids.pids);
	free(options.fail_on);
	return status;
}

const struct command trace_command = { "trace", "trace, then report (the default)", run_trace };
