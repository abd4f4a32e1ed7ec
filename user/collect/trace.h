/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The trace loop: it waits, reads the collector, and notices when the trace is over.
 *
 *	trace_prepare(), trace_start(), trace_release(), trace_next() until it is over, trace_free()
 */
#pragma once

#include "collect/source.h"

struct trace {
	const struct trace_request *request;
	struct target target;
	struct header header;
	struct collector collector;
	int signal_fd;
	/*
	 * A caller that handles signals itself sets this before trace_start(). The trace then
	 * leaves signals alone, and ends once this descriptor can be read.
	 */
	int stop_fd;
	int64_t end_ns, period_end_ns; /* as now_ns() gives them */
	int64_t boot_unix_ns; /* by the clock that the header's start goes by */
	bool told_of_descendants;
	bool must_end; /* the caller may set this */
	bool is_over, failed;
	int exit_status; /* the command's, once the trace is over; otherwise UNKNOWN */
};

/* These three complain and return an exit status on failure, and otherwise return 0. */

/* Find the target. A command is forked, but waits. */
int trace_prepare(struct trace *trace, const struct trace_request *request);
/* Begin counting and fill the header. From here on, a signal only ends the trace. */
int trace_start(struct trace *trace);
/* Say that tracing has begun, and let a command run. */
int trace_release(struct trace *trace);

/*
 * Wait for the next interval, which is at most a second long and is the caller's to free.
 * Returns whether it ends one of the request's periods. The last interval always does.
 */
bool trace_next(struct trace *trace, struct interval *interval);

/* Let signals end the program again, because writing the report can block for good. */
void trace_restore_signals(struct trace *trace);
void trace_free(struct trace *trace);
