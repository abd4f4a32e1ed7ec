// SPDX-License-Identifier: GPL-2.0-only
/* What automatic NUMA balancing costs the processes that it works on. */
#include <math.h>
#include <sys/param.h>

#include "rules/rule.h"

static int64_t balancing_ns(const struct scope *scope)
{
	return SUM(scope, SERIES_STALLS, .kind = STALL_NUMA_SCAN).ns +
	       SUM(scope, SERIES_MIGRATION_CALLS, .kind = MOVED_MISPLACED).ns;
}

static int64_t balancing_evidence(const struct scope *scope)
{
	return balancing_ns(scope) + SUM(scope, SERIES_RETURNS, .kind = MOVED_MISPLACED).bytes;
}

/* How many CPUs the subject kept busy, and at least one. */
static double busy_cpus(const struct subject *subject)
{
	const struct window *window = subject->window;
	double cpus = 0;

	if (!window->header->lacks[FEATURE_CPU_TIME])
		return fmax(1, (double)SUM(subject->scope, SERIES_CPU_TIME).ns /
				       (double)MAX(subject->span_ns ?: window->sum.duration_ns, 1));
	host_for_each_node(node, &window->header->host)
		cpus += idset_count(&node->cpus);
	return fmax(fmin(fmax(cpus, 1), ASSUMED_BUSY_CPUS), cpus * ASSUMED_BUSY_PERCENT / 100);
}

static double harm_over(const struct subject *subject, double ns, int64_t period_ns)
{
	double allowed_ns = busy_cpus(subject) * (double)period_ns * BALANCING_CPU_PERCENT / 100;

	return harm_per_period(subject, ns, allowed_ns, period_ns);
}

static double lasting_harm(const struct subject *subject)
{
	const struct scope *scope = subject->scope;
	struct figures calls = SUM(scope, SERIES_MIGRATION_CALLS, .kind = MOVED_MISPLACED);
	double pages = (double)SUM(scope, SERIES_MIGRATIONS, .kind = MOVED_MISPLACED).bytes /
		       (double)MAX(subject->window->header->host.page_bytes, 1);
	double moving_ns =
		fmin((double)calls.ns, fmax(pages, (double)calls.count) * LONGEST_PAGE_MOVE_NS);

	return harm_over(subject, (double)(balancing_ns(scope) - calls.ns) + moving_ns,
			 BALANCING_PERIOD_NS);
}

static double burst_size(const struct subject *subject)
{
	const struct scope *scope = subject->scope;
	struct key returns = PATTERN(SERIES_RETURNS, .kind = MOVED_MISPLACED);
	int64_t returned = scope_sum(scope, returns).bytes;

	if (!is_share(returned, SUM(scope, SERIES_MIGRATIONS, .kind = MOVED_MISPLACED).bytes,
		      BALANCING_RETURNED_PERCENT))
		returned = 0;
	return fmax(harm_over(subject, (double)balancing_ns(scope), STALL_PERIOD_NS),
		    harm_of_bytes(subject, returned, returns, BALANCING_RETURNED));
}

static void describe_balancing(const struct subject *subject, struct finding *finding)
{
	const struct scope *scope = subject->scope;
	int64_t returned = SUM(scope, SERIES_RETURNS, .kind = MOVED_MISPLACED).bytes;
	int64_t moved = SUM(scope, SERIES_MIGRATIONS, .kind = MOVED_MISPLACED).bytes;
	int64_t faults = SUM(scope, SERIES_HINT_FAULTS).count;

	finding->text = xasprintf(
		"Automatic NUMA balancing cost %s %s of scanning and moving%s.%s%s", subject->who,
		DURATION(balancing_ns(scope)),
		faults ? PHRASE(", besides %lld hint faults", (long long)faults) : "",
		moved ? PHRASE(" It moved %s.", BYTES(moved)) : "",
		returned ? PHRASE(" At least %s went back to where it had been.", BYTES(returned)) :
			   "");
	finding->advice = xasprintf(
		"%s the services yourself, as \"numatrace plan\" shows, and then set "
		"kernel.numa_balancing to 0.",
		finding->severity == SEVERITY_WARNING ?
			"Place" :
			"Bursts like this are normal. If they go on, or their pauses hurt, place");
	cure_withheld(finding, "any service that is misplaced would then stay so");
}

const struct rule balancing_cost_rule = {
	"balancing_cost",
	SEVERITY_WARNING,
	.harm = lasting_harm,
	.describe = describe_balancing,
	.evidence = balancing_evidence,
	.has_one_cause = true,
	.replaces = { &balancing_burst_rule },
	.explains = always_explains,
};

const struct rule balancing_burst_rule = {
	"balancing_cost",
	SEVERITY_INFO,
	.harm = burst_size,
	.describe = describe_balancing,
	.evidence = balancing_evidence,
	.has_one_cause = true,
};
