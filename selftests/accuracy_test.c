// SPDX-License-Identifier: GPL-2.0-only
/* Check the tracer's figures against independent ones from move_pages, vmstat and mincore. */
// guest: --memory 768M
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>

#include "lib/central.h"

#define CONNECTIONS 900
#define SPILLED "remote_reasons.wanted_node_short.bytes"

static const char *const policies[][2] = {
	{ "default", "default" },
	{ "bind", "bind=1" },
	{ "preferred", "preferred=1" },
	{ "interleave", "interleave=0-1" },
};

static void check_policies(struct __test_metadata *_metadata, const char *pages)
{
	struct child loads[ARRAY_SIZE(policies)];
	struct traced traced = trace_start("-p %d", getpid());

	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		loads[i] = run("exec load name=%s cpus=0 %s %s touch=256M where", policies[i][0],
			       policies[i][1], pages);
	trace_stop(&traced);
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++) {
		json_t *process = process_named(&traced, policies[i][0]);

		TH_LOG("%s: %lld and %lld bytes; move_pages %lld and %lld", policies[i][0],
		       (long long)user_bytes_on(process, 0), (long long)user_bytes_on(process, 1),
		       (long long)witnessed_on(loads[i].out, 0),
		       (long long)witnessed_on(loads[i].out, 1));
		expect_witness_agrees(_metadata, process, loads[i].out, 256 * MIB);
		if (i)
			EXPECT_WITHIN(number_at(process, "remote_reasons.policy.bytes"),
				      witnessed_on(loads[i].out, 1), 2);
		if (!strcmp(pages, "huge"))
			EXPECT_GE(field_number(loads[i].out, "huge"), 128 * MIB);
	}
	EXPECT_STREQ("remote_by_policy", traced.infos);
}

SCENARIO(small_pages_match_move_pages_under_each_policy)
{
	check_policies(_metadata, "small");
}

SCENARIO(huge_pages_match_move_pages_under_each_policy)
{
	set_sysctl("vm/compact_memory", 1);
	check_policies(_metadata, "huge");
}

static int64_t traced_misses(json_t *scope)
{
	return sum_where(scope, "allocations", "count", "wanted_node=0 node=1") +
	       sum_where(scope, "allocations", "count", "wanted_node=1 node=0");
}

/* A few of the kernel's own pages may miss between the start of the trace and our first look. */
static void check_misses(struct __test_metadata *_metadata, const char *command)
{
	int64_t misses, traced_count, lost;
	struct traced traced;

	fill_node0_with_cache("/scratch/cache.data");
	traced = trace_start("%s", "");
	misses = -vmstat("numa_miss");
	must("%s", command);
	misses += vmstat("numa_miss");
	trace_stop(&traced);
	traced_count = traced_misses(json_at(traced.summary, "totals"));
	lost = number_at(traced.summary, "lost.nested_events");
	TH_LOG("misses: traced %lld, numa_miss %lld, lost %lld", (long long)traced_count,
	       (long long)misses, (long long)lost);
	ASSERT_GT(misses, 10000);
	EXPECT_LE(traced_count, misses + misses / 1000);
	EXPECT_GE(traced_count + lost, misses - misses / 1000);
	EXPECT_WITHIN(sum_where(traced.summary, "nodes", "numa_miss", "%s", ""), misses, 1);
}

SCENARIO(misses_match_numa_miss)
{
	check_misses(_metadata, "load cpus=0 touch=256M");
}

SCENARIO(misses_match_where_they_land_on_the_tasks_own_node)
{
	check_misses(_metadata, "load cpus=1 preferred=0 touch=256M");
}

/* Each read sets the CPUs' counts to 0. */
SCENARIO(misses_match_beside_a_reader_of_vmstat)
{
	check_misses(_metadata, "taskset -c 1 sh -c 'while :; do read -r _ </proc/vmstat; done' & "
				"load cpus=0 touch=256M; kill $!");
}

/* Hits and misses take turns on node 1, and a kernel that preempts itself mixes them further. */
SCENARIO(misses_match_with_threads_of_several_policies_on_one_cpu)
{
	check_misses(_metadata, "load cpus=0 bind=1 each=16M threads=4 & "
				"load cpus=0 interleave=0-1 each=16M threads=4 & "
				"load cpus=0 each=48M threads=4; wait");
}

SCENARIO(without_numa_stat_the_wanted_node_is_called_unknown)
{
	struct traced early, late;
	int64_t remote;

	fill_node0_with_cache("/scratch/cache.data");
	early = trace_start("-p %d", getpid());
	set_sysctl("vm/numa_stat", 0);
	late = trace_run("-- load cpus=0 touch=256M where");
	trace_stop(&early);
	set_sysctl("vm/numa_stat", 1);
	remote = witnessed_on(late.tracer.out, 1);
	EXPECT_CONTAINS(string_at(first_where(late.summary, "unavailable", "feature=wanted_node"),
				  "reason"),
			"vm.numa_stat");
	EXPECT_GE(number_at(early.summary, "lost.wanted_nodes") * getpagesize(), 250 * MIB);
	EXPECT_WITHIN(number_at(process_named(&early, "load"), SPILLED), remote, 2);
	EXPECT_WITHIN(number_at(process_named(&late, "load"), SPILLED), remote, 2);
}

static int64_t cached_bytes(const char *path, size_t size)
{
	size_t pages = size / getpagesize();
	unsigned char *map = xcalloc(pages, 1);
	void *start = mmap(NULL, size, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
	int64_t bytes = 0;

	if (mincore(start, size, map))
		die("mincore: %m");
	for (size_t i = 0; i < pages; i++)
		bytes += map[i] & 1 ? getpagesize() : 0;
	munmap(start, size);
	return bytes;
}

SCENARIO(node_reclaim_matches_pgsteal_direct_and_mincore)
{
	const char *path = "/scratch/table.data";
	int64_t size = fill_node0_with_cache(path), lost = cached_bytes(path, size), stolen;
	struct traced traced = trace_start("--files -e --min-stall 0 -j");
	json_t *stalls, *file;
	int64_t lines = 0;

	set_sysctl("vm/zone_reclaim_mode", 1);
	stolen = -vmstat("pgsteal_direct");
	must("load name=backup cpus=0 touch=256M");
	stolen = (stolen + vmstat("pgsteal_direct")) * getpagesize();
	lost -= cached_bytes(path, size);
	trace_stop(&traced);
	ASSERT_GT(stolen, 64 * MIB);
	stalls = json_at(traced.summary, "totals.stalls.node_reclaim");
	EXPECT_WITHIN(number_at(stalls, "freed_bytes"), stolen, 5);
	EXPECT_EQ(0, number_at(traced.summary, "totals.stalls.direct_reclaim.count"));
	EXPECT_WITHIN(sum_where(traced.summary, "totals.reclaimed", "bytes",
				"by=node_reclaim action=dropped"),
		      stolen, 5);
	EXPECT_EQ(number_at(stalls, "count"), sum_where(traced.summary, "totals.stall_histogram",
							"count", "kind=node_reclaim"));
	file = first_where(traced.summary, "files", "path=%s", path);
	ASSERT_TRUE(file);
	EXPECT_WITHIN(sum_where(file, "nodes", "bytes", "event=evicted node=0"), lost, 5);
	EXPECT_STREQ("zone_reclaim_mode", string_at(traced.summary, "setting_changes.0.name"));
	for (char *at = traced.tracer.out; (at = strstr(at, "\"kind\":\"node_reclaim\",\"pid\""));
	     at++)
		lines++;
	EXPECT_EQ(number_at(stalls, "count"),
		  lines + number_at(traced.summary, "lost.stall_lines"));
}

/* Most of them share the explanation of an earlier one. Two loads take turns on one CPU. */
SCENARIO(futile_passes_match_zone_reclaim_failed)
{
	struct traced traced;
	int64_t passes;

	if (!use_lru_gen_as_shipped())
		SKIP(return, "this kernel ships with classic LRU");
	fill_node0_with_cache("/scratch/cache.data");
	traced = trace_start("--stalls-only");
	set_sysctl("vm/zone_reclaim_mode", 1);
	passes = -vmstat("zone_reclaim_failed");
	must("load cpus=0 touch=96M & load cpus=0 touch=96M; wait");
	set_sysctl("vm/zone_reclaim_mode", 0);
	passes += vmstat("zone_reclaim_failed");
	trace_stop(&traced);
	ASSERT_GT(passes * getpagesize(), 40 * MIB);
	EXPECT_WITHIN(number_at(traced.summary, "totals.stalls.node_reclaim.count") +
			      number_at(traced.summary, "lost.nested_events"),
		      passes, 1);
	EXPECT_EQ(number_at(traced.summary, "totals.stalls.node_reclaim.ns"),
		  sum_where(traced.summary, "totals.pressure", "ns", "by=node_reclaim"));
}

SCENARIO(cache_shared_and_anonymous_memory_are_told_apart)
{
	struct traced traced;
	json_t *process;

	must("truncate -s 48M /scratch/read.data && load");
	traced = trace_run("--files -- load cpus=1 touch=16M shared=32M read=/scratch/read.data");
	process = process_named(&traced, "load");
	EXPECT_WITHIN(sum_where(process, "contents", "bytes", "node=1 content=anonymous"), 16 * MIB,
		      5);
	EXPECT_WITHIN(sum_where(process, "contents", "bytes", "node=1 content=shared"), 32 * MIB,
		      2);
	EXPECT_WITHIN(sum_where(process, "contents", "bytes", "node=1 content=page_cache"),
		      48 * MIB, 2);
	/* 5.10 also caches a page at the end of the file. */
	EXPECT_WITHIN(sum_where(traced.summary, "files", "loaded_bytes", "path=/scratch/read.data"),
		      48 * MIB, 1);
}

/* One sample stands for 1 MiB. The margins are about five times what chance usually does. */
SCENARIO(reads_are_put_down_to_the_node_that_has_their_cache)
{
	static const char *const verbs[] = { "read", "send" };
	struct traced traced;

	must("truncate -s 32M /scratch/split.data && load cpus=0 read=/scratch/split.data");
	must("truncate -s 128M /scratch/split.data && load cpus=1 read=/scratch/split.data");
	traced = trace_start("--stalls-only -p %d", getpid());
	/* A program also reads its libraries, before it can choose its CPU. */
	must("taskset -pc 0 %d", getpid());
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		must("load name=%s $(yes %s=/scratch/split.data | head -n 8)", verbs[i], verbs[i]);
	trace_stop(&traced);
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		json_t *reader = process_named(&traced, verbs[i]);

		EXPECT_WITHIN(
			sum_where(reader, "cache_reads", "estimated_bytes", "cpu_node=0 node=0"),
			256 * MIB, 30);
		EXPECT_WITHIN(
			sum_where(reader, "cache_reads", "estimated_bytes", "cpu_node=0 node=1"),
			768 * MIB, 18);
		EXPECT_EQ(0, sum_where(reader, "cache_reads", "samples", "cpu_node=1"));
	}
}

/*
 * The kernel creates the accepting socket of a loopback connection in a soft interrupt, while
 * the client is the current task. That gives us allocations that are not the client's own.
 * Both ends come from one slab cache, and whoever finds it empty allocates the next pages. So the
 * client's sockets are made before the trace.
 */
SCENARIO(what_an_interrupt_allocates_is_not_charged_to_the_task)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), clients[CONNECTIONS];
	socklen_t size = sizeof(address);
	struct traced traced;

	ASSERT_EQ(0, bind(listener, (void *)&address, size));
	ASSERT_EQ(0, listen(listener, CONNECTIONS));
	ASSERT_EQ(0, getsockname(listener, (void *)&address, &size));
	for (int i = 0; i < CONNECTIONS; i++)
		clients[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	traced = trace_start("%s", "");
	for (int i = 0; i < CONNECTIONS; i++)
		ASSERT_EQ(0, connect(clients[i], (void *)&address, size));
	trace_stop(&traced);
	if (first_where(traced.summary, "unavailable", "feature=interrupts"))
		SKIP(return, "this kernel does not show when it is in an interrupt");
	EXPECT_GT(sum_where(process_named(&traced, "(interrupts)"), "allocations", "bytes",
			    "kind=kernel"),
		  CONNECTIONS * KIB);
	EXPECT_LT(sum_where(process_named(&traced, "accuracy_test"), "allocations", "bytes",
			    "kind=kernel"),
		  CONNECTIONS * KIB);
}

TEST_HARNESS_MAIN
