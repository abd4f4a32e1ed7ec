// SPDX-License-Identifier: GPL-2.0-only
#include "collect/trace.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "model/series.h"
#include "sys/watch.h"
#include "util/clock.h"

#define READ_EVERY_NS NS_PER_S /* the kernel's tables hold about this much */
#define CHECK_TARGETS_NS (100 * NS_PER_MS)
#define LEAST_CLOCK_STEP_NS (NS_PER_S / 2) /* a leap second counts */
#define COMMAND_GRACE_NS NS_PER_S /* Ctrl-C reaches the command too: let it end first */

int trace_prepare(struct trace *trace, const struct trace_request *request)
{
	*trace = (struct trace){
		.request = request, .signal_fd = -1, .stop_fd = -1, .exit_status = UNKNOWN
	};
	return target_resolve(&trace->target, request);
}

/* This comes after the fork, so that a command inherits none of it. */
static int catch_signals(bool is_hot)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	/* DAMON would outlive us, so with --hot every fatal signal ends the trace in good order. */
	if (is_hot)
		signals = watch_fatal_signals();
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	/* Under nohup, a hang-up is meant to be ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

void trace_restore_signals(struct trace *trace)
{
	struct signalfd_siginfo info;
	sigset_t none;

	while (read(trace->signal_fd, &info, sizeof(info)) > 0)
		;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int trace_start(struct trace *trace)
{
	const struct trace_request *request = trace->request;
	int64_t start_ns;

	if (trace->stop_fd < 0) {
		trace->signal_fd = catch_signals(request->hot);
		if (trace->signal_fd < 0)
			return fail(STATUS_FAILED, "cannot catch signals: %m");
	}
	if (collector_start(&trace->collector, request, &trace->target, &trace->header))
		return STATUS_FAILED;
	start_ns = trace->collector.shared.start_ns;
	trace->boot_unix_ns = unix_boot_ns();
	trace->end_ns = request->duration_ns ? start_ns + request->duration_ns : INT64_MAX;
	trace->period_end_ns = start_ns + request->period_ns;
	return 0;
}

int trace_release(struct trace *trace)
{
	char **command = trace->request->command;

	fprintf(stderr, "Tracing %s (Ctrl-C %s)\n",
		trace->target.kind == TARGET_MACHINE ? "the whole machine" : trace->header.title,
		trace->request->on_decision ? "to stop" : "for the report");
	return command ? child_release(&trace->target.child, command[0]) : 0;
}

static void take_signals(struct trace *trace)
{
	struct signalfd_siginfo info;

	while (read(trace->signal_fd, &info, sizeof(info)) > 0) {
		bool waits = trace->request->command && !child_reap(&trace->target.child);

		if (info.ssi_signo != SIGCHLD)
			trace->end_ns =
				MIN(trace->end_ns, now_ns() + (waits ? COMMAND_GRACE_NS : 0));
	}
}

static bool is_over(struct trace *trace)
{
	struct source *source = trace->collector.sources[0];
	bool command_ended = trace->request->command && child_reap(&trace->target.child);

	if (now_ns() >= trace->end_ns || trace->must_end || target_cgroup_removed(&trace->target))
		return true;
	/* The exit hook runs a moment before the command can be waited for. */
	if (!source->has_targets(source))
		return command_ended || !trace->request->command;
	if (command_ended && !trace->told_of_descendants)
		complain("the command has ended; still tracing what it started");
	trace->told_of_descendants = command_ended;
	return false;
}

static void wait_until(struct trace *trace, int64_t time_ns)
{
	struct source *source = trace->collector.sources[0];
	struct pollfd fds[] = { { trace->signal_fd, POLLIN },
				{ source->fd, POLLIN },
				{ trace->stop_fd, POLLIN } };
	int64_t left_ns = MIN(time_ns, trace->end_ns) - now_ns();

	if (trace->target.nr_pids)
		left_ns = MIN(left_ns, CHECK_TARGETS_NS);
	poll(fds, ARRAY_SIZE(fds), (int)((MAX(left_ns, 0) + NS_PER_MS - 1) / NS_PER_MS));
	if (fds[0].revents)
		take_signals(trace);
	if (fds[1].revents)
		source->poll(source, &trace->collector.next);
	if (fds[2].revents)
		trace->must_end = true;
}

/* Without BPF, only a parent learns how a process ended. */
static void add_ending(const struct child_command *child, struct interval *interval)
{
	struct row *row = rows_get(&interval->tables[TABLE_PROCESSES], OWN_ROW(child->pid));
	struct key key = ending_of_status(child->wait_status);

	row->pid = child->pid;
	if (*child->comm)
		row_rename(row, child->comm);
	scope_add(&row->scope, key, (struct figures){ 1 });
	scope_add(&interval->totals, key, (struct figures){ 1 });
}

static void finish(struct trace *trace, struct interval *last)
{
	collector_stop(&trace->collector);
	if (trace->request->command && child_reap(&trace->target.child))
		trace->exit_status = trace->target.child.status;
	else if (trace->request->command)
		complain("the command runs on as PID %d", trace->target.child.pid);
	if (trace->header.no_bpf && trace->exit_status != UNKNOWN)
		add_ending(&trace->target.child, last);
}

/* The step lay somewhere in the interval, all of which is dated by the new clock. */
static void follow_clock(struct trace *trace, const struct interval *interval)
{
	int64_t step_ns = unix_boot_ns() - trace->boot_unix_ns;
	struct header *header = &trace->header;

	if (llabs(step_ns) < LEAST_CLOCK_STEP_NS)
		return;
	step_ns = MAX(step_ns, -header->started_unix_ns);
	trace->boot_unix_ns += step_ns;
	header->started_unix_ns += step_ns;
	header->clock_step_ns += step_ns;
	header->clock_set_ns = interval->time_ns - interval->duration_ns;
}

bool trace_next(struct trace *trace, struct interval *interval)
{
	int64_t read_at = MIN(trace->period_end_ns, trace->collector.cut_ns + READ_EVERY_NS);
	int64_t period = trace->request->period_ns, late_ns;

	take_signals(trace);
	while (!(trace->is_over = is_over(trace)) && now_ns() < read_at)
		wait_until(trace, read_at);
	late_ns = now_ns() - trace->period_end_ns;
	trace->failed = collector_read(&trace->collector, interval, trace->is_over);
	trace->is_over |= trace->failed;
	follow_clock(trace, interval);
	if (trace->is_over)
		finish(trace, interval);
	if (late_ns >= 0)
		trace->period_end_ns += (late_ns / period + 1) * period;
	return late_ns >= 0 || trace->is_over;
}

void trace_free(struct trace *trace)
{
	collector_stop(&trace->collector);
	if (trace->signal_fd >= 0)
		close(trace->signal_fd);
	header_free(&trace->header);
	target_free(&trace->target);
}
