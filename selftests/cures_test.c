// SPDX-License-Identifier: GPL-2.0-only
/* Provoke each finding about placement, paste its commands, and trace the whole machine again. */
// kernels: 6.12
// guest: --cpus 2
#include "lib/scenario.h"
#include "lib/services.h"
#include "sys/file_nodes.h"
#include "sys/pages.h"

#define NODE1_HUGE_PAGES "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages"
#define TRACE "--stalls-only -d 2s"

/* Returns the finding. Its commands are taken from the text of the report, as a user takes them. */
static json_t *cure(struct __test_metadata *_metadata, const char *id, const char *options)
{
	struct traced before = trace_run("%s", options), after;
	json_t *finding = finding_of(&before, id), *command;
	size_t i;

	json_array_foreach(json_at(finding, "commands"), i, command)
		EXPECT_CONTAINS(before.tracer.out,
				xasprintf("\n      %s\n", json_string_value(command)));
	paste_commands(finding);
	after = trace_run("%s", strstr(options, "--hot") ? options : TRACE);
	EXPECT_STREQ("", after.warnings);
	EXPECT_FALSE(strstr(after.infos, id));
	return finding;
}

#define CURE(id, options) cure(_metadata, id, options)

SCENARIO(remote_memory_comes_to_pinned_threads_in_place_of_old_cache)
{
	struct child neighbour = warm("cpus=2-3 touch=48M busy");
	struct child server = warm("cpus=2 touch=128M cpus=0-1 busy");

	fill_node0_with_cache("/scratch/cache.data");
	EXPECT_CONTAINS(
		string_at(CURE("resident_remote", xasprintf(TRACE " -p %d", server.pid)), "advice"),
		"It evicts about");
	EXPECT_STREQ("0-1", affinity_of(server.pid));
	EXPECT_GE(percent_on(server.pid, 0), 99);
	EXPECT_GE(percent_on(neighbour.pid, 1), 99);
}

SCENARIO(a_server_that_was_pinned_onto_an_untraced_neighbour_goes_back_to_its_memory)
{
	struct child server = warm("cpus=2 touch=64M cpus=0-1 busy");

	warm("cpus=0-1 touch=48M busy");
	CURE("resident_remote", xasprintf(TRACE " -p %d", server.pid));
	EXPECT_STREQ("2-3", affinity_of(server.pid));
}

SCENARIO(a_spread_server_gets_the_node_that_is_free)
{
	struct child server = warm("cpus=0 touch=48M cpus=2 touch=40M cpus=0-3 busy");

	warm("cpus=0-1 touch=48M busy");
	CURE("spread_over_nodes", TRACE);
	EXPECT_STREQ("2-3", affinity_of(server.pid));
}

SCENARIO(a_pool_moves_whole_though_no_process_has_it_mapped)
{
	struct child server = warm("cpus=2 shared=64M cpus=0 unmap sharers=3 wait");
	int64_t before = node_bytes(0, "Shmem");

	CURE("resident_remote", xasprintf(TRACE " -p %d", server.pid));
	EXPECT_WITHIN(node_bytes(0, "Shmem") - before, 64 * MIB, 5);
}

SCENARIO(so_does_a_pool_of_huge_pages)
{
	struct child server;

	set_file(NODE1_HUGE_PAGES, "32");
	server = warm("cpus=2 hugetlb=64M cpus=0 sharers=3 wait");
	CURE("resident_remote", TRACE);
	EXPECT_GE(percent_on(server.pid, 0), 99);
	child_stop(&server, SIGKILL);
	set_sysctl("vm/nr_hugepages", 0);
}

SCENARIO(a_cpuset_apart_is_widened_below_a_narrow_parent_with_an_awkward_name)
{
	struct child server;

	must("cd " CGROUPS
	     " && echo +cpuset >cgroup.subtree_control && mkdir \"it's \\$(a pod)\" && "
	     "cd it* && echo +cpuset >cgroup.subtree_control && echo 1 >cpuset.mems && "
	     "mkdir db.service && echo 0-1 >db.service/cpuset.cpus");
	server = child_start("cd " CGROUPS "it*/db.service && echo $$ >cgroup.procs && "
			     "exec load touch=64M sharers=2 wait");
	child_await(&server, "step 1");
	CURE("cpuset_apart", TRACE);
	EXPECT_GE(percent_on(server.pid, 0), 99);
}

SCENARIO(pinning_across_nodes_stays_within_the_cpuset)
{
	char *enter = make_cgroup("narrow");
	struct child server;
	struct traced traced;

	set_file(CGROUPS "narrow/cpuset.cpus", "1-3");
	server = child_start("%s load cpus=1 touch=8M cpus=1-2 wait", enter);
	child_await(&server, "step 1");
	CURE("cpus_span_nodes", xasprintf(TRACE " -p %d", server.pid));
	EXPECT_STREQ("2-3", affinity_of(server.pid));

	set_file(CGROUPS "narrow/cpuset.cpus", "1-2");
	must("taskset -apc 1-2 %d", server.pid);
	traced = trace_run(TRACE " -p %d", server.pid);
	EXPECT_EQ(0, json_array_size(json_at(finding_of(&traced, "cpus_span_nodes"), "commands")));
	EXPECT_CONTAINS(string_at(finding_of(&traced, "cpus_span_nodes"), "advice"), "its cpuset");
}

SCENARIO(threads_that_the_program_has_pinned_keep_their_cpus)
{
	struct child server = warm("cpus=2 touch=64M cpus=1 spinners=1 cpus=0 busy");

	CURE("resident_remote", TRACE);
	EXPECT_STREQ("0 1", affinity_of(server.pid));
}

SCENARIO(a_crowd_is_dispersed)
{
	struct child first = warm("cpus=0 touch=48M busy"), second = warm("cpus=0 touch=64M busy");

	CURE("node_crowded", TRACE);
	EXPECT_STREQ("2", affinity_of(first.pid));
	EXPECT_STREQ("0", affinity_of(second.pid));
}

SCENARIO(code_on_a_container_s_tmpfs_moves_while_it_runs)
{
	struct child server = child_start(
		"mkdir -p /tmp/private && exec unshare -m sh -c 'mount -t tmpfs none /tmp/private && "
		"numactl -m 1 cp $(command -v large_program) /tmp/private/server && "
		"exec taskset -c 0 /tmp/private/server busy'");

	child_await(&server, "ready");
	CURE("remote_executable", TRACE);
}

static int64_t cached_on(const char *path, int node)
{
	struct placement cached = {};

	file_nodes_read(&cached, path, 0, WHOLE_FILE);
	return placement_on(&cached, node);
}

SCENARIO(a_healthy_twin_keeps_the_program_that_both_run)
{
	struct child twin, server;
	int64_t before;

	must("numactl -m 1 cp $(command -v load) /scratch/server && sync");
	twin = child_start("exec /scratch/server cpus=2-3 touch=48M busy");
	server = child_start("exec /scratch/server cpus=2 touch=64M cpus=0-1 busy");
	child_await(&twin, "step 1");
	child_await(&server, "step 1");
	before = cached_on("/scratch/server", 1);
	ASSERT_GT(before, 0);
	CURE("resident_remote", TRACE);
	EXPECT_EQ(before, cached_on("/scratch/server", 1));
}

SCENARIO(memory_in_use_is_brought_near)
{
	struct child server = child_start("exec taskset -c 0 pools 32M:1:hot 128M:0:cold");

	child_await(&server, "ready");
	CURE("remote_access", xasprintf("--hot --stalls-only -d 8s -p %d", server.pid));
}

TEST_HARNESS_MAIN
