// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/where/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/where/rules.h"
#include "rules/topology.h"
#include "util/units.h"

static const char help[] =
	"Usage: numatrace where [OPTIONS] [-p PID...] [--cgroup PATH] [FILE|FOLDER...]\n"
	"\n"
	"Show on which nodes the memory of processes and the cache of files are now.\n"
	"Looking loads and moves no page. Your own processes and files need no root.\n"
	"\n"
	"  -p, --pid PID...     these processes, separated by spaces or commas\n"
	"      --cgroup PATH    every process in this cgroup and below it\n"
	"      --mappings N     list this many of a process's largest mappings (5)\n"
	"  -j, --json           print JSON\n"
	"  -h, --help           print this help\n"
	"\n"
	"Examples:\n"
	"  sudo numatrace where -p $(pidof mysqld)\n"
	"  sudo numatrace where --cgroup system.slice/postgresql.service\n"
	"  sudo numatrace where /var/lib/mysql /usr/sbin/mysqld\n";

enum { OPT_CGROUP = 0x100, OPT_MAPPINGS };

static const struct option options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "cgroup", required_argument, NULL, OPT_CGROUP },
	{ "mappings", required_argument, NULL, OPT_MAPPINGS },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct request {
	struct pid_list pids;
	const char *cgroup;
	char **paths;
	int64_t nr_mappings;
	bool json, help;
};

static int take_option(struct request *request, int option, int argc, char **argv)
{
	switch (option) {
	case 'p':
		return take_pids(argc, argv, &request->pids);
	case OPT_CGROUP:
		if (request->cgroup)
			return fail(-EINVAL, "--cgroup takes one cgroup: name a common parent");
		request->cgroup = optarg;
		return 0;
	case OPT_MAPPINGS:
		if (parse_integer(optarg, 0, INT_MAX, &request->nr_mappings))
			return fail(-EINVAL, "--mappings takes a count, not '%s'", optarg);
		return 0;
	case 'j':
		request->json = true;
		return 0;
	case 'h':
		request->help = true;
		return 0;
	default:
		return -EINVAL;
	}
}

static int parse_request(struct request *request, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, ":p:jh", options)) != -1)
		if (take_option(request, option, argc, argv))
			return -EINVAL;
	request->paths = argv + optind;
	if (!request->help && !request->pids.count && !request->cgroup && !*request->paths)
		return fail(-EINVAL, "where needs -p PID, --cgroup PATH or a file: see --help");
	return 0;
}

/* Goes on after a failure, so that what can be read is shown. */
static int gather(struct snapshot *snapshot, const struct request *request)
{
	int err = 0;

	host_read(&snapshot->host, "");
	if (!snapshot->host.nr_nodes)
		return fail(-ENODEV, "/sys shows no node: mount it, or use a kernel with NUMA");
	for (size_t i = 0; i < request->pids.count; i++)
		err = snapshot_add_process(snapshot, request->pids.pids[i]) ?: err;
	if (request->cgroup)
		err = snapshot_add_cgroup(snapshot, request->cgroup) ?: err;
	if (*request->paths)
		err = snapshot_add_files(snapshot, request->paths) ?: err;
	return err;
}

static int look(const struct request *request)
{
	struct snapshot snapshot = { .nr_largest_mappings = request->nr_mappings };
	struct findings findings = {};
	int err = gather(&snapshot, request);

	find_remote_executables(&snapshot, &findings);
	if (snapshot.nr_processes || snapshot.files.count > snapshot.files.nr_refused)
		find_hidden_numa(&snapshot.host, &findings);
	if (request->json)
		json_print_line(stdout, snapshot_to_json(&snapshot, &findings));
	else
		snapshot_print(&snapshot, &findings, stdout);
	findings_free(&findings);
	snapshot_free(&snapshot);
	return finish_output(err ? STATUS_FAILED : STATUS_DONE);
}

static int run_where(int argc, char **argv)
{
	struct request request = { .nr_mappings = 5 };
	int status = STATUS_USAGE;

	if (!parse_request(&request, argc, argv))
		status = request.help ? print_help(help) : look(&request);
	free(request.pids.pids);
	return status;
}

const struct command where_command = {
	.name = "where",
	.summary = "where memory and page cache are now",
	.run = run_where,
};
