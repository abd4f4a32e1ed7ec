// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/trace/trace.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/trace/outputs.h"
#include "cmd/trace/target.h"
#include "rules/rules.h"
#include "util/text.h"

#define READ_EVERY_NS NS_PER_S /* the kernel's tables hold about this much */
#define CHECK_TARGETS_NS (100 * NS_PER_MS)
#define COMMAND_GRACE_NS NS_PER_S /* Ctrl-C reaches the command too: let it end first */

struct trace {
	const struct trace_options *options;
	struct target target;
	struct profile profile;
	struct outputs outputs;
	struct collector *collector;
	struct interval interval; /* what has been read since the last one was put out */
	int signal_fd;
	int64_t start_ns, end_ns;
	bool told_of_descendants;
};

/* After the fork, so that a command inherits none of this. */
static int catch_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	/* Under nohup, a hang-up is meant to be ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Writing the report can block for good; a further signal must be able to end that. */
static void release_signals(struct trace *trace)
{
	struct signalfd_siginfo info;
	sigset_t none;

	while (read(trace->signal_fd, &info, sizeof(info)) > 0)
		;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int start(struct trace *trace)
{
	const struct trace_options *options = trace->options;
	struct collector_options wanted = {
		.target = options->cgroup	? TARGET_CGROUP :
			  trace->target.nr_pids ? TARGET_PIDS :
						  TARGET_MACHINE,
		.pids = trace->target.pids,
		.nr_pids = trace->target.nr_pids,
		.cgroup_id = trace->target.cgroup_id,
		.by = options->by,
		.files = options->files,
		.stalls_only = options->stalls_only,
		.min_stall_ns = options->min_stall_ns,
		.on_stall = options->print_stalls ? outputs_stall : NULL,
		.on_oom_kill = outputs_oom_kill,
		.on_change = outputs_change,
		.context = &trace->outputs,
	};

	trace->signal_fd = catch_signals();
	if (trace->signal_fd < 0)
		return fail(STATUS_FAILED, "cannot catch signals: %m");
	trace->collector = collector_start(&wanted, &trace->profile);
	if (!trace->collector)
		return STATUS_FAILED;
	trace->start_ns = collector_started_ns(trace->collector);
	trace->end_ns = options->duration_ns ? trace->start_ns + options->duration_ns : INT64_MAX;
	trace->profile.title = text_escaped(trace->target.title);
	trace->profile.is_command = options->command;
	if (outputs_begin(&trace->outputs))
		return STATUS_FAILED;
	fprintf(stderr, "Tracing %s (Ctrl-C for the report)\n",
		wanted.target == TARGET_MACHINE ? "the whole machine" : trace->profile.title);
	return options->command ? child_release(&trace->target.child, options->command[0]) : 0;
}

static void take_signals(struct trace *trace)
{
	struct signalfd_siginfo info;

	while (read(trace->signal_fd, &info, sizeof(info)) > 0) {
		bool waits = trace->options->command && !child_reap(&trace->target.child);

		if (info.ssi_signo != SIGCHLD)
			trace->end_ns =
				MIN(trace->end_ns, now_ns() + (waits ? COMMAND_GRACE_NS : 0));
	}
}

static bool is_over(struct trace *trace)
{
	bool command_ended = trace->options->command && child_reap(&trace->target.child);

	if (now_ns() >= trace->end_ns || trace->outputs.screen.error ||
	    target_cgroup_removed(&trace->target))
		return true;
	/* The exit hook runs a moment before the command can be waited for. */
	if (!collector_has_targets(trace->collector))
		return command_ended || !trace->options->command;
	if (command_ended && !trace->told_of_descendants)
		complain("the command has ended; still tracing what it started");
	trace->told_of_descendants = command_ended;
	return false;
}

static void wait_until(struct trace *trace, int64_t time_ns)
{
	struct pollfd sources[] = { { trace->signal_fd, POLLIN },
				    { collector_fd(trace->collector), POLLIN } };
	int64_t left_ns = MIN(time_ns, trace->end_ns) - now_ns();

	if (trace->target.nr_pids)
		left_ns = MIN(left_ns, CHECK_TARGETS_NS);
	poll(sources, ARRAY_SIZE(sources), (int)((MAX(left_ns, 0) + NS_PER_MS - 1) / NS_PER_MS));
	if (sources[0].revents)
		take_signals(trace);
	if (sources[1].revents)
		collector_poll(trace->collector, &trace->profile);
}

static int read_counters(struct trace *trace, bool ends_interval)
{
	struct interval part;
	int err = collector_read(trace->collector, &trace->profile, &part);

	interval_merge(&trace->interval, &part);
	interval_free(&part);
	if (ends_interval) {
		outputs_interval(&trace->outputs, &trace->interval);
		interval_free(&trace->interval);
	}
	return err;
}

static int follow(struct trace *trace)
{
	int64_t length = trace->options->interval_ns, interval_end = trace->start_ns + length;
	int64_t read_at = MIN(interval_end, trace->start_ns + READ_EVERY_NS);
	int err = 0;

	while (!err && !is_over(trace)) {
		int64_t now = now_ns();

		if (now < read_at) {
			wait_until(trace, read_at);
			continue;
		}
		err = read_counters(trace, now >= interval_end);
		if (now >= interval_end)
			interval_end += ((now - interval_end) / length + 1) * length;
		read_at = MIN(interval_end, now + READ_EVERY_NS);
		take_signals(trace);
	}
	return err ?: read_counters(trace, true);
}

static int verdict(const struct trace *trace)
{
	const struct trace_options *options = trace->options;

	for (size_t i = 0; i < options->nr_fail_on; i++)
		if (findings_find(&trace->profile.findings, options->fail_on[i]))
			return STATUS_CHECK_FAILED;
	if (trace->profile.exit_status > 0)
		return trace->profile.exit_status;
	return trace->outputs.failed ? STATUS_FAILED : STATUS_DONE;
}

static void finish(struct trace *trace)
{
	collector_stop(trace->collector, &trace->profile);
	trace->collector = NULL;
	if (trace->options->command && child_reap(&trace->target.child))
		trace->profile.exit_status = trace->target.child.status;
	else if (trace->options->command)
		complain("the command runs on as PID %d", trace->target.child.pid);
	trace_findings(&trace->profile, &trace->profile.findings);
	outputs_finish_files(&trace->outputs);
	release_signals(trace);
	outputs_report(&trace->outputs);
}

int trace_run(const struct trace_options *options)
{
	struct trace trace = { .options = options, .signal_fd = -1 };
	int status = target_resolve(&trace.target, options);

	if (!status && outputs_open(&trace.outputs, options, &trace.profile))
		status = STATUS_FAILED;
	status = status ?: start(&trace);
	if (!status) {
		trace.outputs.failed |= follow(&trace) != 0;
		finish(&trace);
	}
	outputs_close(&trace.outputs);
	status = status ?: verdict(&trace);
	if (trace.collector)
		collector_stop(trace.collector, NULL);
	if (trace.signal_fd >= 0)
		close(trace.signal_fd);
	interval_free(&trace.interval);
	profile_free(&trace.profile);
	target_free(&trace.target);
	return status;
}
