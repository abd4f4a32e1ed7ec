// SPDX-License-Identifier: GPL-2.0-only
/* One trace, from its options to its exit status. */
#include "cmd/trace/outputs.h"
#include "collect/trace.h"
#include "rules/rules.h"

/* Follow the trace to its end, judge it, and report. Returns whether --fail-on fires. */
static bool follow(struct trace *trace, struct outputs *outputs)
{
	const struct trace_options *options = outputs->options;
	struct findings findings = {};
	bool fires = false;

	while (!trace->is_over) {
		struct interval interval;
		bool ends_period = trace_next(trace, &interval);

		outputs_interval(outputs, &interval, ends_period);
		trace->must_end = outputs->screen.error;
	}
	window_rank(&outputs->whole);
	trace_findings(&outputs->whole, &findings);
	outputs_finish_files(outputs, &findings, trace->exit_status);
	trace_restore_signals(trace);
	outputs_report(outputs, &findings, trace->exit_status);
	for (size_t i = 0; i < options->nr_fail_on; i++)
		fires |= findings_find(&findings, options->fail_on[i]) != NULL;
	findings_free(&findings);
	return fires;
}

int trace_run(const struct trace_options *options)
{
	struct outputs outputs = {};
	const struct trace_request request = {
		.pids = options->pids.pids,
		.nr_pids = options->pids.count,
		.cgroup = options->cgroup,
		.command = options->command,
		.duration_ns = options->duration_ns,
		.period_ns = options->interval_ns,
		.by = options->by,
		.files = options->files,
		.stalls_only = options->stalls_only,
		.on_stall = options->print_stalls ? outputs_stall : NULL,
		.context = &outputs,
		.min_stall_ns = options->min_stall_ns,
	};
	struct trace trace;
	int status = trace_prepare(&trace, &request);

	if (!status && outputs_open(&outputs, options))
		status = STATUS_FAILED;
	status = status ?: trace_start(&trace);
	if (!status && outputs_begin(&outputs, &trace.header))
		status = STATUS_FAILED;
	status = status ?: trace_release(&trace);
	if (!status && follow(&trace, &outputs))
		status = STATUS_CHECK_FAILED;
	if (!status && trace.exit_status > 0)
		status = trace.exit_status;
	outputs_close(&outputs);
	if (!status && (trace.failed || outputs.failed))
		status = STATUS_FAILED;
	trace_free(&trace);
	return status;
}
