// SPDX-License-Identifier: GPL-2.0-only
/* numatrace why: single allocations, each with the allocator's decision. */
#include "cmd/why/why.h"

#include "cmd/command.h"
#include "collect/trace.h"
#include "util/text.h"

#define USUALLY_EVERY 256
#define ORDERS 32

static struct {
	struct pids pids;
	const char *cgroup, *folded;
	int64_t duration_ns, every, count;
	struct idset orders;
	bool remote, after_reclaim, failed, stacks, summary, json;
} request;

static int take_orders(char *list)
{
	if (idset_parse_list(&request.orders, list) || !idset_count(&request.orders) ||
	    idset_next(&request.orders, ORDERS - 1) >= 0)
		return fail(-EINVAL, "--order takes numbers below %d, such as 9 or 1-3,9, not '%s'",
			    ORDERS, list);
	return 0;
}

static const struct command_option options[] = {
	{ .help = "Targets (without one, the whole machine):" },
	{ "pid", 'p', "PID...", "these processes and their descendants", .pids = &request.pids },
	{ "cgroup", 0, "PATH", "a cgroup and all below it", .text = &request.cgroup },
	{ .help = "  -- COMMAND...          start it and watch it, with its descendants" },
	{ .help = "\nFilters (an allocation must pass all):" },
	{ "remote", 0, NULL, "it landed on another node than the CPU's", .flag = &request.remote },
	{ "after-reclaim", 0, NULL, "the task reclaimed for it", .flag = &request.after_reclaim },
	{ "failed", 0, NULL, "it got no memory, even if it had a fallback",
	  .flag = &request.failed },
	{ "order", 0, "LIST", "it has one of these orders, such as 9 or 1-3", .take = take_orders },
	{ .help = "\nOptions:" },
	{ "every", 0, "N", "take one in N, at random (256; 1 for failures and sums)",
	  .number = &request.every, .least = 1, .most = 1000000000 },
	{ "count", 'n', "N", "stop after taking N", .number = &request.count, .least = 1 },
	{ "duration", 'd', "TIME", "stop after this long", .duration_ns = &request.duration_ns,
	  .least = NS_PER_MS },
	{ "stacks", 0, NULL, "add the kernel's and the process's stack", .flag = &request.stacks },
	{ "summary", 0, NULL, "sum by verdict and stack, and show no single ones",
	  .flag = &request.summary },
	{ "folded", 0, "FILE", "the same, and write a flame graph's stacks, by bytes",
	  .text = &request.folded },
	JSON_OPTION(&request.json),
	{},
};

struct watch {
	struct trace trace;
	struct sums sums;
	struct decision_counts counts;
	int64_t shown;
};

static void take_decision(void *context, const struct decision *decision)
{
	struct watch *watch = context;

	if (watch->trace.must_end)
		return;
	if (request.json)
		json_print_line(stdout, decision_json(decision, request.stacks));
	else
		decision_print(decision, request.stacks, stdout);
	watch->trace.must_end = fflush(stdout) || ferror(stdout) || ++watch->shown == request.count;
}

static void take_sum(void *context, const struct decision_sum *sum, const struct stack *stack)
{
	struct watch *watch = context;

	sums_add(&watch->sums, sum, stack);
	watch->shown += (int64_t)sum->count;
}

static void print_last_line(const struct watch *watch)
{
	long long matched = (long long)watch->counts.matched, lost = (long long)watch->counts.lost;
	long long unexplained = (long long)watch->counts.unexplained;

	if (request.json) {
		json_print_line(stdout,
				json_pack("{s:s, s:I, s:I, s:I, s:I, s:I}", "type", "summary",
					  "every", (json_int_t)request.every, "matched", matched,
					  "shown", (json_int_t)watch->shown, "lost", lost,
					  "unexplained", unexplained));
		return;
	}
	text_wrap(stdout, 0, "%s %lld of the %lld allocations that matched%s.%s%s%s",
		  request.summary ? "Summed" : "Showed", (long long)watch->shown, matched,
		  request.every > 1 ?
			  PHRASE(", taking one in %lld at random", (long long)request.every) :
			  "",
		  matched && !watch->shown ? " --every 1 takes them all." : "",
		  lost ? PHRASE(" %lld were lost, because they came too fast: raise --every%s.",
				lost, request.summary ? "" : ", or use --summary") :
			 "",
		  unexplained ? PHRASE(" In %lld, a refusal has no known reason.", unexplained) :
				"");
}

static int follow(struct watch *watch)
{
	struct trace *trace = &watch->trace;
	int status = trace_start(trace) ?: trace_release(trace);

	if (status)
		return status;
	while (!trace->is_over) {
		struct interval interval;

		trace_next(trace, &interval);
		interval_free(&interval);
	}
	trace_restore_signals(trace);
	if (request.json)
		sums_print_json(&watch->sums, stdout);
	else
		sums_print(&watch->sums, stdout);
	print_last_line(watch);
	return trace->exit_status > 0 ? trace->exit_status : trace->failed;
}

static int run_why(int count, char **operands)
{
	struct watch watch = {};
	struct trace_request wanted = {
		.pids = request.pids.items,
		.nr_pids = request.pids.count,
		.cgroup = request.cgroup,
		.command = count ? operands : NULL,
		.duration_ns = request.duration_ns,
		.period_ns = NS_PER_S,
		.context = &watch,
		.on_decision = take_decision,
		.on_sum = take_sum,
		.filter = { request.orders.words[0] ?: UINT32_MAX, 0, request.remote,
			    request.after_reclaim, request.failed },
		.counts = &watch.counts,
	};
	int status;

	if (!!count + !!request.cgroup + !!request.pids.count > 1 ||
	    (request.cgroup && !*request.cgroup))
		return fail(STATUS_USAGE,
			    "give one target: -p, --cgroup with a path, or a command");
	if (request.failed && request.remote)
		return fail(STATUS_USAGE,
			    "what failed landed on no node: give --failed or --remote");
	wanted.filter.sums = request.summary = request.summary || request.folded;
	if (request.summary && request.count)
		return fail(STATUS_USAGE,
			    "the kernel's sums cannot stop at a count: give -d instead of -n");
	wanted.stacks = request.stacks || request.summary;
	request.every = request.every ?: request.failed || request.summary ? 1 : USUALLY_EVERY;
	wanted.filter.every = watch.sums.every = request.every;
	watch.sums.folds_failures = request.failed;
	status = trace_prepare(&watch.trace, &wanted);
	if (!status)
		status = folded_open(&watch.sums.folded, request.folded) ? STATUS_FAILED :
									   follow(&watch);
	trace_free(&watch.trace);
	sums_free(&watch.sums);
	return folded_close(&watch.sums.folded) && !status ? STATUS_FAILED : status;
}

const struct command why_command = {
	.name = "why",
	.summary = "single allocations, each with the allocator's decision",
	.usage = "Usage: numatrace why [TARGET] [FILTERS] [OPTIONS]\n"
		 "\n"
		 "Show single allocations: their flags, and each zone that the allocator tried,\n"
		 "with its free memory, its watermark and why it was refused.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace why -p $(pidof mysqld) --remote --stacks -n 5\n"
		    "  sudo numatrace why --order 9 --failed -d 1m\n"
		    "  sudo numatrace why --remote --summary -d 10s\n"
		    "  sudo numatrace why --folded pages.folded -- ./backup.sh\n",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.run = run_why,
};
