// SPDX-License-Identifier: GPL-2.0-only
/* Check that the tracer counts the module's allocations exactly as the module reports them. */
// guest: --memory 320M
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/lab_module.h"
#include "lib/query.h"
#include "sys/lab.h"

#define NODES 2
#define MOST_BLOCKS 600
/* The kernel makes allocations of its own for the caller. Allow this many of them. */
#define KERNEL_EXCESS_BLOCKS 16

/* Allocations, indexed by the CPU's node, the wanted node and the node that they landed on. */
struct account {
	int64_t count[NODES][NODES][NODES], bytes[NODES][NODES][NODES];
};

static const struct {
	int order, count;
} batches[] = { { 0, MOST_BLOCKS }, { 1, 130 }, { 3, 41 }, { 5, 70 } };

static void allocate_everywhere(int lab, enum lab_kind kind, struct account *account)
{
	static int16_t nodes[MOST_BLOCKS];

	for (int route = 0; route < NODES * NODES; route++) {
		for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
			int cpu = route / NODES, wanted = route % NODES;
			/*
			 * Give each pair of CPU and wanted node a different count, so that
			 * confusing two of them fails the test.
			 */
			struct lab_alloc request = { cpu,
						     wanted,
						     batches[i].order,
						     kind,
						     batches[i].count - route,
						     .nodes = (uintptr_t)nodes };

			if (ioctl(lab, LAB_ALLOC, &request))
				_exit(1);
			for (size_t block = 0; block < request.done; block++) {
				if (nodes[block] == LAB_NO_NODE)
					_exit(1);
				account->count[cpu][wanted][nodes[block]]++;
				account->bytes[cpu][wanted][nodes[block]] += getpagesize()
									     << request.order;
			}
		}
	}
}

/*
 * This child process is traced only between its two stops. It locks its memory and runs the
 * same code once beforehand, so that it takes no page fault of its own while it is traced.
 */
static void be_subject(int lab, enum lab_kind kind, struct account *account)
{
	if (mlockall(MCL_CURRENT))
		_exit(1);
	for (int round = 0; round < 2; round++) {
		memset(account, 0, sizeof(*account));
		allocate_everywhere(lab, kind, account);
		raise(SIGSTOP);
	}
	_exit(0);
}

static void await_stop(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, WUNTRACED) != pid || !WIFSTOPPED(status))
		die("the subject could not allocate");
}

/* Trace the child and return the summary. Node 1 is kept full, so that some blocks spill. */
static json_t *trace_subject(enum lab_kind kind, struct account **account)
{
	int lab = lab_open();
	struct child tracer;
	pid_t subject;

	*account = mmap(NULL, sizeof(**account), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	subject = fork();
	if (!subject)
		be_subject(lab, kind, *account);
	await_stop(subject);
	tracer = child_start("exec numatrace -j -p %d", subject);
	child_await(&tracer, "Tracing");
	if (lab_hold_at(lab, 1, 4 * MIB))
		die("cannot hold node 1");
	kill(subject, SIGCONT);
	await_stop(subject);
	child_stop(&tracer, SIGINT);
	kill(subject, SIGKILL);
	waitpid(subject, NULL, 0);
	return last_json_line(tracer.out);
}

static int64_t traced(json_t *summary, const char *field, const char *kind, int cell)
{
	return sum_where(summary, "totals.allocations", field,
			 "kind=%s cpu_node=%d wanted_node=%d node=%d", kind, cell / 4, cell / 2 % 2,
			 cell % 2);
}

#define CELL(array, cell) ((array)[(cell) / 4][(cell) / 2 % 2][(cell) % 2])

TEST(movable_requests_are_counted_exactly)
{
	struct account *account;
	json_t *summary;

	NEEDS_GUEST();
	if (!lab_module_load())
		SKIP(return, NO_LAB_MODULE);
	summary = trace_subject(LAB_MOVABLE, &account);
	for (int cell = 0; cell < NODES * NODES * NODES; cell++) {
		EXPECT_EQ(CELL(account->count, cell), traced(summary, "count", "user", cell));
		EXPECT_EQ(CELL(account->bytes, cell), traced(summary, "bytes", "user", cell));
	}
	TH_LOG("%lld blocks, %lld of them spilled",
	       (long long)sum_where(summary, "totals.allocations", "count", "kind=user"),
	       (long long)(account->count[0][1][0] + account->count[1][1][0]));
	EXPECT_LT(0, account->count[0][1][1]);
	EXPECT_LT(0, account->count[1][1][0]);
}

TEST(kernel_requests_are_counted_with_a_small_excess)
{
	struct account *account;
	int64_t excess = 0;
	json_t *summary;

	NEEDS_GUEST();
	if (!lab_module_load())
		SKIP(return, NO_LAB_MODULE);
	summary = trace_subject(LAB_KERNEL, &account);
	for (int cell = 0; cell < NODES * NODES * NODES; cell++) {
		EXPECT_LE(CELL(account->count, cell), traced(summary, "count", "kernel", cell));
		excess += traced(summary, "count", "kernel", cell) - CELL(account->count, cell);
	}
	TH_LOG("the excess is %lld blocks", (long long)excess);
	EXPECT_LE(excess, KERNEL_EXCESS_BLOCKS);
	EXPECT_EQ(0, sum_where(summary, "totals.allocations", "count", "kind=user"));
}

TEST_HARNESS_MAIN
