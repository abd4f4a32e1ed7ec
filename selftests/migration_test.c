// SPDX-License-Identifier: GPL-2.0-only
/* Check the figures for migration and NUMA balancing against the kernel's counters and perf. */
// guest: --cpus 2
#include <numaif.h>

#include "lib/scenario.h"

#define TRACEPOINTS \
	"sched:sched_move_numa,sched:sched_swap_numa,sched:sched_stick_numa,migrate:mm_migrate_pages"

/* Make the balancer scan more often. By default it waits seconds to minutes between scans. */
static void hurry_balancer(void)
{
	static const char *const knobs[][2] = {
		{ "scan_delay_ms", "100" },
		{ "scan_period_min_ms", "100" },
		{ "scan_period_max_ms", "300" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(knobs); i++)
		if (file_write(knobs[i][1], "/sys/kernel/debug/sched/numa_balancing/%s",
			       knobs[i][0]))
			set_file(xasprintf("/proc/sys/kernel/numa_balancing_%s", knobs[i][0]),
				 knobs[i][1]);
}

static void await_growth(const char *counter, int64_t beyond)
{
	while (vmstat(counter) < beyond)
		usleep(200000);
}

static int64_t perf_count(const char *output, const char *event)
{
	const char *line = strstr(output, event);

	if (!line)
		die("perf did not count %s: %s", event, output);
	while (line > output && line[-1] != '\n')
		line--;
	return strtoll(line, NULL, 10);
}

static bool a_task_has_moved(void)
{
	return strstr(file_read("/sys/kernel/tracing/trace"), "sched_move_numa:");
}

SCENARIO(scheduler_and_migration_counts_equal_perfs)
{
	struct child perf, hog;
	struct traced traced;

	if (run("perf --version").status)
		SKIP(return, "perf is not installed for this architecture");
	hurry_balancer();
	/*
	 * A page that the balancer has marked can move long after balancing is switched off,
	 * when only one of perf and numatrace is still counting. An explicit policy keeps the
	 * balancer away from this test and its children. Only the load is balanced, and it
	 * exits in time.
	 */
	ASSERT_EQ(0, set_mempolicy(MPOL_LOCAL, NULL, 0));
	set_file("/sys/kernel/tracing/events/sched/sched_move_numa/enable", "1");
	perf = child_start("exec perf stat -a -x, -e " TRACEPOINTS " -- load wait");
	child_await(&perf, "step 1");
	traced = trace_start("%s", "");
	/*
	 * Each round starts a process away from its memory, then lets it run anywhere. Only
	 * some of the memory fits where it is, so pages move first, and then the task.
	 */
	hog = child_start("exec load cpus=0 touch=%lld wait", (long long)(node_free(0) - 32 * MIB));
	child_await(&hog, "step 1");
	for (int64_t before = vmstat("numa_pages_migrated");
	     !a_task_has_moved() || vmstat("numa_pages_migrated") == before;) {
		struct child load =
			child_start("exec load default cpus=2 touch=64M cpus=0 cpus=0-3 busy");

		child_await(&load, "step 1");
		set_sysctl("kernel/numa_balancing", 1);
		/*
		 * The scheduler's ordinary load balancing may move the task to its memory
		 * first. NUMA balancing then has nothing to do, so give up after a while and
		 * start another round.
		 */
		for (int polls = 0; polls < 30 && !a_task_has_moved(); polls++)
			usleep(200000);
		child_finish(&load);
	}
	set_sysctl("kernel/numa_balancing", 0);
	child_finish(&hog);
	child_finish(&perf);
	trace_stop(&traced);
	TH_LOG("perf: %s", perf.err);
	EXPECT_EQ(perf_count(perf.err, "sched_move_numa"),
		  number_at(traced.summary, "totals.scheduler.move"));
	EXPECT_EQ(perf_count(perf.err, "sched_swap_numa"),
		  number_at(traced.summary, "totals.scheduler.swap"));
	EXPECT_EQ(perf_count(perf.err, "sched_stick_numa"),
		  number_at(traced.summary, "totals.scheduler.stick"));
	EXPECT_EQ(perf_count(perf.err, "mm_migrate_pages"),
		  sum_where(traced.summary, "totals.migration_calls", "count", "%s", ""));
	EXPECT_GT(sum_where(traced.summary, "totals.task_moves", "count", "%s", ""), 0);
}

SCENARIO(pages_that_follow_a_restless_process_go_back_and_forth)
{
	int64_t pages = 48 * MIB / getpagesize(), moved, faults;
	struct child load = child_start("exec load cpus=2 touch=48M cpus=0 busy cpus=2 busy");
	struct traced traced;

	hurry_balancer();
	/* vmstat counts everyone's faults, so keep the balancer from this test and the tracer. */
	ASSERT_EQ(0, set_mempolicy(MPOL_LOCAL, NULL, 0));
	child_await(&load, "step 1");
	traced = trace_start("-p %d", load.pid);
	moved = vmstat("numa_pages_migrated");
	faults = vmstat("numa_hint_faults");
	set_sysctl("kernel/numa_balancing", 1);
	await_growth("numa_pages_migrated", moved + pages * 9 / 10);
	child_nudge(&load);
	await_growth("numa_pages_migrated", moved + pages * 17 / 10);
	set_sysctl("kernel/numa_balancing", 0);
	child_finish(&load);
	moved = (vmstat("numa_pages_migrated") - moved) * getpagesize();
	faults = vmstat("numa_hint_faults") - faults;
	trace_finish(&traced);
	EXPECT_WITHIN(
		sum_where(traced.summary, "totals.migrations", "bytes", "reason=numa_misplaced"),
		moved, 5);
	EXPECT_WITHIN(number_at(traced.summary, "totals.hint_faults.local.count") +
			      number_at(traced.summary, "totals.hint_faults.remote.count"),
		      faults, 2);
	EXPECT_GT(sum_where(traced.summary, "totals.migrations_back", "bytes", "from=0 to=1"),
		  16 * MIB);
	EXPECT_GT(number_at(traced.summary, "totals.stalls.numa_scan.count"), 0);
	/* The pages that migration copies into must not count as the process's own allocations. */
	EXPECT_LT(number_at(traced.summary, "totals.outcomes.local.bytes"), 2 * MIB);
	/* Once back and forth is a burst. It becomes a warning only if its time adds up. */
	EXPECT_TRUE(finding_of(&traced, "balancing_cost"));
}

SCENARIO(pages_that_migratepages_moves_show_for_their_owner)
{
	struct child load = child_start("exec load cpus=0 touch=64M huge touch=64M cpus=0-3 wait");
	struct traced traced;

	child_await(&load, "step 1");
	traced = trace_start("-p %d", load.pid);
	must("migratepages %d 0 1", load.pid);
	trace_stop(&traced);
	EXPECT_EQ(1, json_array_size(json_at(traced.summary, "processes")));
	EXPECT_WITHIN(sum_where(traced.summary, "processes.0.migrations", "bytes",
				"reason=syscall_or_cpuset from=0 to=1"),
		      128 * MIB, 5);
}

TEST_HARNESS_MAIN
