// SPDX-License-Identifier: GPL-2.0-only
/* numatrace without a subcommand: one trace, from its options to its exit status. */
#include "cmd/trace/trace.h"

#include <signal.h>
#include <unistd.h>

#include "cmd/command.h"
#include "collect/trace.h"
#include "model/series.h"
#include "sys/process.h"
#include "util/units.h"

static struct trace_request request;
static struct output_options output;
static struct pids pids;
static struct text_list fail_on;

/* @wanted is "warning", an id, or an id followed by ":warning". */
static bool was_found(struct judge *judge, const char *wanted)
{
	char *severity = strdupa(wanted), *id = strsep(&severity, ":");

	if (!strcmp(id, "warning"))
		return judge_has_found(judge, NULL, SEVERITY_WARNING);
	return judge_has_found(judge, id, severity ? SEVERITY_WARNING : SEVERITY_INFO);
}

static bool fail_on_needs_bpf(const char *wanted)
{
	const char *id = strndupa(wanted, strcspn(wanted, ":"));

	return is_trace_finding(id) && !is_counted_finding(id);
}

static void tell_what_cannot_fire(void)
{
	array_for_each(wanted, fail_on.items, fail_on.count)
		if (fail_on_needs_bpf(*wanted))
			complain("--fail-on %s cannot fire: that finding needs BPF", *wanted);
}

static bool fail_on_fires(struct judge *judge)
{
	array_for_each(wanted, fail_on.items, fail_on.count)
		if (was_found(judge, *wanted))
			return true;
	return false;
}

static void follow(struct trace *trace, struct outputs *outputs)
{
	while (!trace->is_over) {
		struct interval interval;
		bool ends_period = trace_next(trace, &interval);

		for (size_t i = 0; i < trace->target.nr_pids; i++)
			interval_mark_named(&interval, trace->target.pids[i]);
		interval_mark_named(&interval, trace->target.child.pid);
		outputs_interval(outputs, &interval, ends_period);
		trace->must_end = outputs->screen.error;
	}
	outputs_finish_files(outputs, trace->exit_status);
	trace_restore_signals(trace);
	outputs_report(outputs, trace->exit_status);
}

static int trace_run(void)
{
	static struct outputs outputs;
	struct trace trace;
	int status;

	request.pids = pids.items;
	request.nr_pids = pids.count;
	request.stacks = output.stacks || output.folded;
	request.on_stall = output.print_stalls || output.folded ? outputs_stall : NULL;
	request.context = &outputs;
	status = trace_prepare(&trace, &request);
	if (!status && outputs_open(&outputs, &output))
		status = STATUS_FAILED;
	/* A recorder that has no terminal to lose is a daemon, and SIGHUP asks it to reload. */
	if (output.folder && !process_stat_field("/proc/self", STAT_TERMINAL))
		signal(SIGHUP, SIG_IGN);
	status = status ?: trace_start(&trace);
	if (!status && trace.header.no_bpf)
		tell_what_cannot_fire();
	if (!status && outputs_begin(&outputs, &trace.header))
		status = STATUS_FAILED;
	status = status ?: trace_release(&trace);
	if (!status)
		follow(&trace, &outputs);
	if (!status && fail_on_fires(&outputs.judge))
		status = STATUS_CHECK_FAILED;
	if (!status && trace.exit_status > 0)
		status = trace.exit_status;
	outputs_close(&outputs);
	if (!status && (trace.failed || outputs.failed))
		status = STATUS_FAILED;
	trace_free(&trace);
	return status;
}

static int take_findings(char *ids)
{
	char *id;

	while ((id = strsep(&ids, ","))) {
		char *severity = strdupa(id), *bare = strsep(&severity, ":");

		if (severity && strcmp(severity, "warning") != 0)
			return fail(-EINVAL, "--fail-on: only :warning may follow an id, not '%s'",
				    id);
		if (!is_trace_finding(bare) && strcmp(id, "warning") != 0)
			return fail(-EINVAL,
				    "--fail-on: a trace makes no finding '%s': "
				    "findings.md in the manual lists them",
				    id);
		*APPEND(fail_on.items, fail_on.count) = id;
	}
	return 0;
}

/* Whoever writes 30 for days, or 6m for months, would lose all that has been recorded. */
static int take_keep(char *text)
{
	const char *unit = text + strspn(text, "0123456789.");

	if (parse_duration(text, &output.keep.ns))
		return fail(-EINVAL, "--keep: '%s' is no duration: write 7d, 12h or 1h30m", text);
	if (!*unit || !strcasecmp(unit, "m"))
		return fail(-EINVAL, "--keep %s is ambiguous: give the unit as s, min, h or d",
			    text);
	if (output.keep.ns < SHORTEST_KEEP_NS)
		return fail(-EINVAL, "--keep %s is too short: give at least %s", text,
			    DURATION(SHORTEST_KEEP_NS));
	return 0;
}

static int print_version(char *unused)
{
	(void)unused;
	puts("numatrace " NUMATRACE_VERSION);
	exit(finish_output(STATUS_DONE));
}

static const struct command_option options[] = {
	{ .help = "Targets (without one, the whole machine):" },
	{ "pid", 'p', "PID...", "these processes, their threads and their descendants",
	  .pids = &pids },
	{ "cgroup", 0, "PATH", "a cgroup and everything below it", .text = &request.cgroup },
	{ .help = "  -- COMMAND...          start it and trace it, with its descendants" },
	{ .help = "\nOptions:" },
	{ "duration", 'd', "TIME", "stop after this long, such as 30s or 5m",
	  .duration_ns = &request.duration_ns, .least = NS_PER_MS },
	{ "interval", 'i', "TIME", "print a line this often (1s on a terminal)",
	  .duration_ns = &request.period_ns, .least = 10 * NS_PER_MS },
	{ "events", 'e', NULL, "print a line for each stall", .flag = &output.print_stalls },
	{ "min-stall", 0, "TIME", "with -e, only stalls at least this long",
	  .duration_ns = &request.min_stall_ns },
	{ "stacks", 0, NULL, "with -e, add the kernel's and the process's stack",
	  .flag = &output.stacks },
	{ "folded", 0, "FILE", "write the stalls' stacks for a flame graph",
	  .text = &output.folded },
	{ "by", 0, "WHAT", "rows by process (the default), thread or cgroup", .choice = &request.by,
	  .choices = grouping_names, .refusal = "--by takes process, thread or cgroup, not '%s'" },
	{ "files", 0, NULL, "name the files whose cache was loaded or evicted",
	  .flag = &request.files },
	{ "hot", 0, NULL, "measure which memory is in use, and read CPU counters",
	  .flag = &request.hot },
	{ "stalls-only", 0, NULL, "no hook on the allocator's fast path",
	  .flag = &request.stalls_only },
	{ "no-bpf", 0, NULL, "use only the kernel's counters; needs no privilege",
	  .flag = &request.no_bpf },
	VERBOSE_OPTION(&output.verbose),
	{ "json", 'j', NULL, "print JSON instead of text", .flag = &output.json },
	{ "output", 'o', "FILE", "also write the recording to FILE", .text = &output.recording },
	{ "record", 0, "DIR", "also record into compressed segments in DIR",
	  .text = &output.folder },
	{ "keep", 0, "TIME", "with --record, keep this much (as before, or 7d)",
	  .take = take_keep },
	{ "keep-size", 0, "SIZE", "with --record, use this much disk (as before, or 1G)",
	  .size_bytes = &output.keep.bytes, .least = LEAST_KEEP_BYTES,
	  .refusal = "--keep-size takes a size of at least 1M, such as 500M or 2G, not '%s'" },
	{ "prometheus", 0, "FILE", "also keep FILE current for node_exporter",
	  .text = &output.prometheus },
	{ "fail-on", 0, "ID,...", "exit with 3 on these findings, or on any \"warning\"",
	  .take = take_findings },
	{ "version", 'V', NULL, "print the version", .take = print_version },
	{},
};

static int run_trace(int count, char **operands)
{
	int status;

	request.command = count ? operands : NULL;
	if (request.cgroup && !*request.cgroup)
		return fail(STATUS_USAGE, "--cgroup got no path: give one, or / for all");
	if (output.recording && !strcmp(output.recording, "-"))
		return fail(STATUS_USAGE, "-o takes a file: for stdout, use -j");
	if (!!request.command + !!request.cgroup + !!pids.count > 1)
		return fail(STATUS_USAGE, "give one target: -p, --cgroup or a command");
	if (request.no_bpf && (output.print_stalls || request.files || output.folded))
		return fail(STATUS_USAGE, "%s needs BPF: leave it out, or --no-bpf",
			    request.files ? "--files" :
			    output.folded ? "--folded" :
					    "-e");
	array_for_each(wanted, fail_on.items, fail_on.count)
		if (request.no_bpf && fail_on_needs_bpf(*wanted))
			return fail(
				STATUS_USAGE,
				"--fail-on: the finding '%.*s' needs BPF: leave it out, or --no-bpf",
				(int)strcspn(*wanted, ":"), *wanted);
	if (output.stacks && !output.print_stalls && !output.folded)
		return fail(STATUS_USAGE,
			    "--stacks adds to the lines of -e: add -e, or see numatrace why");
	if (request.min_stall_ns && !output.print_stalls && !output.folded)
		return fail(STATUS_USAGE, "--min-stall only filters the lines of -e: add -e");
	if ((output.keep.ns || output.keep.bytes) && !output.folder)
		return fail(STATUS_USAGE,
			    "--keep and --keep-size limit a folder: add --record DIR");
	output.print_intervals = request.period_ns ||
				 (!output.json && !output.print_stalls && isatty(STDOUT_FILENO));
	request.period_ns = request.period_ns ?: NS_PER_S;
	status = trace_run();
	/* The trace has reported any failure to write, so main() must not report it again. */
	clearerr(stdout);
	return status;
}

const struct command trace_command = {
	.name = "trace",
	.usage = "Usage: numatrace [TARGET] [OPTIONS]\n"
		 "\n"
		 "Show which NUMA node each page allocation lands on and why, whether the kernel\n"
		 "reclaimed memory instead of using another node, and what it moved afterwards.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace -p $(pidof mysqld) -d 30s\n"
		    "  sudo numatrace --files -o backup.jsonl -- ./backup.sh\n"
		    "  sudo numatrace --stalls-only -e --min-stall 10ms\n"
		    "  sudo numatrace --stalls-only --record /var/lib/numatrace\n",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.run = run_trace,
};
