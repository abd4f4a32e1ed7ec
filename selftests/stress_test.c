// SPDX-License-Identifier: GPL-2.0-only
/* Check that under heavy load every lost event is counted, and memory use stays bounded. */
// tier: slow
#include <sched.h>

#include "lib/central.h"

static int64_t allocations_of(json_t *scope)
{
	return sum_where(scope, "allocations", "count", "%s", "");
}

static int64_t sum_of_rows(json_t *rows)
{
	int64_t sum = 0;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		sum += allocations_of(row);
	return sum;
}

/* Our count of allocations must match the kernel's, apart from the losses that we report. */
static void expect_totals_right(struct __test_metadata *_metadata, json_t *summary)
{
	int64_t seen = allocations_of(json_at(summary, "totals"));
	int64_t counted = sum_where(summary, "nodes", "numa_hit", "%s", "") +
			  sum_where(summary, "nodes", "numa_miss", "%s", "");
	int64_t batched =
		json_integer_value(json_object_get(json_at(summary, "lost"), "bulk_pages_at_most"));

	TH_LOG("%lld allocations seen, %lld counted by the kernel, %lld at most in batches",
	       (long long)seen, (long long)counted, (long long)batched);
	EXPECT_LE(seen, counted * 101 / 100);
	EXPECT_GE(seen + batched, counted * 99 / 100);
	EXPECT_EQ(0, number_at(summary, "lost.counts"));
	EXPECT_EQ(seen, sum_of_rows(json_at(summary, "processes")));
}

/* Returns the tracer's peak memory while it collected. */
static int64_t trace_children(struct __test_metadata *_metadata, int count)
{
	struct traced traced = trace_start("%s", "");
	int64_t peak, rows;

	must("load cpus=0 each=16K children=%d", count);
	peak = field_number(file_read("/proc/%d/status", traced.tracer.pid), "VmHWM");
	trace_stop(&traced);
	expect_totals_right(_metadata, traced.summary);
	rows = json_array_size(json_at(traced.summary, "processes"));
	EXPECT_LE(rows, 1024);
	/* A child that preempts its parent inside a hook can live its whole life unseen. */
	EXPECT_GE(rows + number_at(traced.summary, "folded.processes"),
		  count - MIN(number_at(traced.summary, "lost.nested_events"), count / 100));
	EXPECT_GT(allocations_of(first_where(traced.summary, "processes", "comm=load pid=0")), 0);
	return peak;
}

SCENARIO(twenty_thousand_processes_are_folded_and_the_totals_stay_right)
{
	int64_t few = trace_children(_metadata, 2000), many = trace_children(_metadata, 20000);

	TH_LOG("peak memory: %lld and %lld bytes", (long long)few, (long long)many);
	EXPECT_LE(many, 2 * few);
}

SCENARIO(two_thousand_threads_are_folded_and_their_process_is_whole)
{
	struct traced traced = trace_run("--by thread -- load each=128K threads=2000");

	EXPECT_WITHIN(sum_where(traced.summary, "processes.0.allocations", "bytes", "kind=user"),
		      2000 * (128 * KIB + 2 * getpagesize()), 10);
	EXPECT_EQ(allocations_of(json_at(traced.summary, "totals")),
		  sum_of_rows(json_at(traced.summary, "threads")));
	EXPECT_GT(number_at(traced.summary, "folded.threads"), 900);
	EXPECT_TRUE(first_where(traced.summary, "threads", "comm=load tid=0"));
	EXPECT_TRUE(json_is_true(json_at(traced.summary, "processes.0.named")));
}

SCENARIO(a_stopped_reader_loses_lines_but_no_stalls)
{
	int64_t passes, lines = 0, counted;
	struct traced traced;

	if (!use_lru_gen_as_shipped())
		SKIP(return, "this kernel ships with classic LRU, which makes no futile passes");
	fill_node0_with_cache("/scratch/cache.data");
	/* Read none of the tracer's output until it has ended, so that its pipe fills up. */
	traced = trace_start("-e -j");
	passes = vmstat("zone_reclaim_failed") + vmstat("zone_reclaim_success");
	set_sysctl("vm/zone_reclaim_mode", 1);
	while (vmstat("zone_reclaim_failed") < passes + 100000)
		must("load cpus=0 touch=256M");
	set_sysctl("vm/zone_reclaim_mode", 0);
	passes = vmstat("zone_reclaim_failed") + vmstat("zone_reclaim_success") - passes;
	trace_stop(&traced);
	for (char *at = traced.tracer.out; (at = strstr(at, "{\"type\":\"stall\"")); at++)
		lines++;
	counted = number_at(traced.summary, "totals.stalls.node_reclaim.count");
	EXPECT_WITHIN(counted, passes, 1);
	EXPECT_GT(number_at(traced.summary, "lost.stall_lines"), 0);
	EXPECT_EQ(counted, lines + number_at(traced.summary, "lost.stall_lines"));
}

SCENARIO(a_full_disk_ends_the_recording_but_not_the_trace)
{
	struct child tracer;

	must("mkdir -p /tmp/small && mount -t tmpfs -o size=16k none /tmp/small");
	tracer = child_start("exec numatrace -v -i 10ms -o /tmp/small/recording");
	child_await(&tracer, "No space left on device");
	must("load name=later touch=16M");
	child_stop(&tracer, SIGTERM);
	EXPECT_EQ(1, tracer.status);
	EXPECT_CONTAINS(tracer.out, "\nlater ");
	EXPECT_CONTAINS(run("numatrace report /tmp/small/recording 2>&1").out, "cut short");
}

SCENARIO(a_closed_pipe_ends_the_trace_and_completes_the_recording)
{
	struct child pipeline = run("numatrace -i 10ms -o /tmp/recording | head -n 1");

	EXPECT_CONTAINS(pipeline.err, "Broken pipe");
	EXPECT_STREQ("summary", string_at(last_json_line(file_read("/tmp/recording")), "type"));
}

SCENARIO(the_tracers_own_node_may_be_short)
{
	struct child hog;
	struct traced traced;
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	set_sysctl("vm/zone_reclaim_mode", 1);
	hog = child_start("exec load touch=%lld wait", (long long)node_free(0));
	child_await(&hog, "step 1");
	traced = trace_run("-- load touch=128M where");
	expect_witness_agrees(_metadata, json_at(traced.summary, "totals"), traced.tracer.out,
			      128 * MIB);
	EXPECT_EQ(0, number_at(traced.summary, "lost.counts") +
			     number_at(traced.summary, "lost.task_states"));
}

SCENARIO(hostile_names_stay_text)
{
	struct traced traced;

	setenv("NAME", "\033[2J\n\"\xff\xc3", true);
	must("truncate -s 8M \"/scratch/$NAME.data\"");
	fill_node0_with_cache("/scratch/cache.data");
	set_sysctl("vm/zone_reclaim_mode", 1);
	traced = trace_run(
		"-e --files -- load cpus=0 \"name=$NAME\" \"read=/scratch/$NAME.data\" touch=64M");
	EXPECT_STREQ("\\x1b[2J\\x0a\"\\xff\\xc3", string_at(traced.summary, "processes.0.comm"));
	EXPECT_TRUE(first_where(traced.summary, "files", "path=%s",
				"/scratch/\\x1b[2J\\x0a\"\\xff\\xc3.data"));
	EXPECT_CONTAINS(traced.tracer.out, "node_reclaim");
	EXPECT_FALSE(strpbrk(traced.tracer.out, "\033\xff\xc3"));
	EXPECT_FALSE(strpbrk(traced.tracer.err, "\033\xff\xc3"));
}

TEST_HARNESS_MAIN
