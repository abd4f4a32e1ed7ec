// SPDX-License-Identifier: GPL-2.0-only
/*
 * Check the CPU's counters against perf stat. QEMU emulates arm64's, and counts instructions
 * only while its clock does too. It has no events for loads from a node.
 */
// tier: central
// guest: --icount
// kernels: 6.12-arm64
#include "lib/scenario.h"

/* With -x, each of perf's lines begins "COUNT,,EVENT,". */
static int64_t perf_count(const char *output, const char *event)
{
	const char *at = strstr(output, xasprintf(",,%s,", event));

	if (!at)
		die("no %s in: %s", event, output);
	while (at > output && at[-1] != '\n')
		at--;
	return strtoll(at, NULL, 10);
}

SCENARIO(cycles_and_instructions_of_all_threads_agree_with_perf)
{
	struct child work = child_start("exec load touch=32M wait spinners=2 wait"), perf;
	struct traced traced;
	json_t *hot;

	child_await(&work, "step 1");
	child_nudge(&work);
	child_await(&work, "step 2");
	/* The threads run only while both tools count. */
	kill(work.pid, SIGSTOP);
	traced = trace_start("--hot -j -i 1s -p %d", work.pid);
	child_await(&traced.tracer, "\"instructions\":0");
	perf = child_start("exec perf stat -x, -e cycles,instructions,node-loads -p %1$d -- "
			   "sh -c 'sleep 1; kill -CONT %1$d; sleep 0.1; kill -STOP %1$d; sleep 1'",
			   work.pid);
	child_finish(&perf);
	trace_stop(&traced);
	hot = json_at(traced.summary, "services.0.hot");
	ASSERT_GT(perf_count(perf.err, "instructions"), 1000000);
	EXPECT_WITHIN(number_at(hot, "instructions"), perf_count(perf.err, "instructions"), 1);
	EXPECT_WITHIN(number_at(hot, "cycles"), perf_count(perf.err, "cycles"), 1);
	EXPECT_CONTAINS(perf.err, "<not supported>,,node-loads");
	EXPECT_TRUE(json_is_null(json_object_get(hot, "node_loads")));
	EXPECT_CONTAINS(must("numatrace report %s", traced.recording), " 1.00 ");
	kill(work.pid, SIGKILL);
}

TEST_HARNESS_MAIN
