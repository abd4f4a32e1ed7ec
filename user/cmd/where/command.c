// SPDX-License-Identifier: GPL-2.0-only
/* numatrace where: look at processes and files once, and judge what was seen. */
#include "cmd/where/where.h"

#include <limits.h>

#include "cmd/command.h"
#include "judge/judge.h"
#include "sys/watch.h"

static struct {
	struct pids pids;
	const char *cgroup;
	int64_t nr_mappings;
	bool hot, json, verbose;
} request = { .nr_mappings = 5 };

static int take_cgroup(char *path)
{
	if (request.cgroup)
		return fail(-EINVAL, "--cgroup takes one cgroup: name a common parent");
	request.cgroup = path;
	return 0;
}

static const struct command_option options[] = {
	{ "pid", 'p', "PID...", "these processes, separated by spaces or commas",
	  .pids = &request.pids },
	{ "cgroup", 0, "PATH", "every process in this cgroup and below it", .take = take_cgroup },
	{ "mappings", 0, "N", "list this many of a process's largest mappings (5)",
	  .number = &request.nr_mappings, .most = INT_MAX,
	  .refusal = "--mappings takes a count, not '%s'" },
	{ "hot", 0, NULL, "also measure which memory is in use (takes seconds)",
	  .flag = &request.hot },
	VERBOSE_OPTION(&request.verbose),
	JSON_OPTION(&request.json),
	{},
};

/* This goes on after a failure, so that whatever can be read is still shown. */
static int gather(struct snapshot *snapshot, char **paths)
{
	int err;

	host_read(&snapshot->host, "");
	if (!snapshot->host.nr_nodes)
		return fail(-ENODEV, "/sys shows no node: mount it, or use a kernel with NUMA");
	err = snapshot_add_processes(snapshot, request.pids.items, request.pids.count);
	if (request.cgroup)
		err = snapshot_add_cgroup(snapshot, request.cgroup) ?: err;
	if (snapshot->nr_processes)
		snapshot_add_services(snapshot, request.hot);
	for (size_t i = 0; i < snapshot->nr_processes; i++)
		mappings_keep_largest(&snapshot->processes[i].mappings, request.nr_mappings);
	if (*paths)
		err = snapshot_add_files(snapshot, paths) ?: err;
	return err;
}

static int run_where(int count, char **paths)
{
	struct document doc = { request.verbose };
	struct snapshot snapshot = {};
	struct findings findings = {};
	struct header header;
	struct window window;
	int err;

	if (!request.pids.count && !request.cgroup && !count)
		return fail(STATUS_USAGE,
			    "where needs -p PID, --cgroup PATH or a file: see --help");
	if (request.hot && !request.pids.count && !request.cgroup)
		return fail(STATUS_USAGE, "--hot watches processes: add -p PID or --cgroup PATH");
	damon_clear_leftovers();
	err = gather(&snapshot, paths);
	window = snapshot_window(&snapshot, &header);
	service_findings(&window, &findings);
	find_remote_executables(&snapshot, &window, &findings);
	if (snapshot.nr_processes || snapshot.files.count > snapshot.files.nr_refused)
		find_hidden_numa(&snapshot.host, &findings);
	if (request.json)
		json_print_line(stdout, snapshot_to_json(&snapshot, &findings));
	else
		snapshot_report(&doc, &snapshot, &window, &findings);
	doc_print(&doc, stdout);
	interval_free(&window.sum);
	findings_free(&findings);
	snapshot_free(&snapshot);
	return err ? STATUS_FAILED : STATUS_DONE;
}

const struct command where_command = {
	.name = "where",
	.summary = "where memory and page cache are now",
	.usage = "Usage: numatrace where [OPTIONS] [-p PID...] [--cgroup PATH] [FILE|FOLDER...]\n"
		 "\n"
		 "Show on which nodes the memory of processes and the cache of files are now,\n"
		 "and judge how near each service's memory is to its threads.\n"
		 "Looking loads and moves no page. Your own processes and files need no root.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace where -p $(pidof mysqld)\n"
		    "  sudo numatrace where --cgroup system.slice/postgresql.service\n"
		    "  sudo numatrace where /var/lib/mysql /usr/sbin/mysqld\n",
	.options = options,
	.operands = OPERANDS_FILES,
	.run = run_where,
};
