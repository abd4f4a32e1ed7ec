// SPDX-License-Identifier: GPL-2.0-only
/* Before 5.15, the kernel copies a map's value through contiguous memory, which can be scarce. */
// tier: central
// kernels: 5.10
// guest: --memory 256M --append possible_cpus=255
#include <numa.h>

#include "lib/scenario.h"

static bool says_unread(const struct traced *traced)
{
	return json_object_get(json_at(traced->summary, "lost"), "unread_tables");
}

static int64_t bytes_on_node0(const struct traced *traced)
{
	return user_bytes_on(json_at(traced->summary, "totals"), 0);
}

/* A locked page lies in every 64 KiB of the tracer's node while it starts and a load runs. */
static struct traced trace_in_fragments(struct child *hog)
{
	struct traced traced;

	set_sysctl("vm/compact_unevictable_allowed", 0);
	set_sysctl("vm/min_free_kbytes", 1024);
	*hog = child_start("exec numactl --preferred=1 hog pinholes %lld",
			   (long long)(node_free(1) / MIB * MIB));
	child_await(hog, "done");
	numa_set_membind(numa_parse_nodestring("1"));
	traced = trace_start("-p %d", getpid());
	must("load cpus=0 bind=0 touch=32M");
	sleep(2);
	return traced;
}

SCENARIO(a_trace_needs_no_large_block_and_catches_up_once_there_are_some)
{
	struct child hog;
	struct traced traced = trace_in_fragments(&hog);

	set_sysctl("vm/compact_unevictable_allowed", 1);
	child_finish(&hog);
	sleep(3);
	trace_stop(&traced);
	EXPECT_WITHIN(bytes_on_node0(&traced), 32 * MIB, 10);
	EXPECT_FALSE(says_unread(&traced));
}

SCENARIO(what_could_not_be_read_by_the_end_is_counted_as_lost)
{
	struct child hog;
	struct traced traced = trace_in_fragments(&hog);

	trace_stop(&traced);
	set_sysctl("vm/compact_unevictable_allowed", 1);
	child_finish(&hog);
	/* Compaction may have made a block after all. */
	EXPECT_TRUE(says_unread(&traced) || bytes_on_node0(&traced) >= 32 * MIB);
}

TEST_HARNESS_MAIN
