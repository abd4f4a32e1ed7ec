// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/top/display.h"
#include "cmd/top/loop.h"

static struct trace_request request;
static struct pid_list pids;
static struct moment since, until;

static const struct command_option options[] = {
	{ .help = "Live (without a target, the whole machine):" },
	{ "pid", 'p', "PID...", "these processes, their threads and their descendants",
	  .pids = &pids },
	{ "cgroup", 0, "PATH", "a cgroup and everything below it", .text = &request.cgroup },
	{ "interval", 'i', "TIME", "show new figures this often (1s)",
	  .duration_ns = &request.period_ns, .least = 100 * NS_PER_MS },
	{ "hot", 0, NULL, "measure which memory is in use", .flag = &request.hot },
	{ "stalls-only", 0, NULL, "no hook on the allocator's fast path",
	  .flag = &request.stalls_only },
	{ "no-bpf", 0, NULL, "use only the kernel's counters; needs no privilege",
	  .flag = &request.no_bpf },
	{ .help = "\nFor a recording:" },
	SPAN_OPTIONS(&since, &until),
	{},
};

static int check_usage(int count)
{
	if (count > 1)
		return fail(STATUS_USAGE, "top takes one recording at most: see --help");
	if (count && (pids.count || request.cgroup || request.period_ns || request.hot ||
		      request.stalls_only || request.no_bpf))
		return fail(STATUS_USAGE,
			    "a recording has its targets and options already: only --since and "
			    "--until apply");
	if (!count && (since.kind || until.kind))
		return fail(STATUS_USAGE, "--since and --until need a recording: name one");
	if (request.cgroup && !*request.cgroup)
		return fail(STATUS_USAGE, "--cgroup got no path: give one, or / for all");
	if (request.cgroup && pids.count)
		return fail(STATUS_USAGE, "give one target: -p or --cgroup");
	return 0;
}

static int run_top(int count, char **paths)
{
	int status = check_usage(count) ?: display_check(), signal_fd, feed_status;
	struct feed feed;

	if (status)
		return status;
	request.pids = pids.pids;
	request.nr_pids = pids.count;
	request.period_ns = request.period_ns ?: NS_PER_S;
	signal_fd = loop_catch_signals();
	if (signal_fd < 0)
		return fail(STATUS_FAILED, "cannot catch signals: %m");
	status = feed_open(&feed);
	if (!status && count)
		status = feed_start_playback(&feed, paths[0], since, until);
	else if (!status)
		status = feed_start_trace(&feed, &request);
	status = status ?: loop_run(&feed, signal_fd, count);
	feed_status = feed_close(&feed);
	close(signal_fd);
	return status ?: feed_status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch nodes, services and findings, live or in a recording",
	.usage = "Usage: numatrace top [TARGET] [OPTIONS]\n"
		 "       numatrace top [--since TIME] [--until TIME] FILE|DIR\n"
		 "\n"
		 "Show the nodes, the services and the findings that hold now, on the whole\n"
		 "terminal. With a recording, step through that instead, which needs no root.\n"
		 "Press ? for the keys, and q to quit.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace top\n"
		    "  sudo numatrace top --stalls-only -p $(pidof mysqld)\n"
		    "  sudo numatrace top /var/lib/numatrace --since 02:10\n",
	.options = options,
	.operands = OPERANDS_FILES,
	.run = run_top,
};
