// SPDX-License-Identifier: GPL-2.0-only
/* numatrace plan and numatrace move on running services, checked against numa_maps. */
// kernels: 6.1 6.12
// guest: --nodes 3 --memory 384M
#include "lib/scenario.h"
#include "lib/services.h"

static json_t *placement_of(json_t *plan, int pid)
{
	json_t *placement;
	size_t i;

	json_array_foreach(json_at(plan, "placements"), i, placement)
		if (number_at(placement, "pids.0") == pid)
			return placement;
	die("the plan does not list process %d", pid);
}

static void expect_no_commands(struct __test_metadata *_metadata)
{
	EXPECT_STREQ("", must("numatrace plan -d 2 --script | sed '/^#/d'"));
}

SCENARIO(three_that_crowd_one_node_each_get_their_own_with_the_balancer_on)
{
	struct child servers[3];
	int nodes = 0;

	for (int i = 0; i < 3; i++)
		servers[i] = warm("'name=$(x)\n;y' cpus=0 touch=%dM busy", 48 + 8 * i);
	set_sysctl("kernel/numa_balancing", 1);
	EXPECT_CONTAINS(must("numatrace plan -d 2"), "Move 2 of the 3 large services");
	EXPECT_STREQ("0", affinity_of(servers[0].pid));
	must("numatrace plan -d 2 --script | sh");
	for (int i = 0; i < 3; i++) {
		int node = atoi(affinity_of(servers[i].pid));

		nodes |= 1 << node;
		EXPECT_GE(percent_on(servers[i].pid, node), 99);
	}
	EXPECT_EQ(7, nodes);
	EXPECT_STREQ("0", affinity_of(servers[2].pid));
	expect_no_commands(_metadata);
}

SCENARIO(what_fits_no_node_is_interleaved_and_can_be_started_so)
{
	struct child large = warm("cpus=0 touch=400M cpus=0-2 wait"), again;
	json_t *placement = placement_of(last_json_line(must("numatrace plan -d 1 -j")), large.pid);
	int first = (int)number_at(placement, "nodes.0");

	ASSERT_EQ(2, json_array_size(json_at(placement, "nodes")));
	paste_commands(placement);
	EXPECT_WITHIN(percent_on(large.pid, first), 50, 10);
	expect_no_commands(_metadata);
	child_finish(&large);

	again = child_start("exec %s load touch=400M wait",
			    string_at(placement, "after_restart.0.lines.0"));
	child_await(&again, "step 1");
	EXPECT_WITHIN(percent_on(again.pid, first), 50, 10);
	expect_no_commands(_metadata);
}

SCENARIO(the_script_of_a_recording_touches_only_the_processes_that_were_recorded)
{
	struct child server = warm("cpus=1 touch=64M cpus=0 wait");
	struct child passing = warm("cpus=1 touch=48M cpus=2 wait");
	struct traced traced = trace_start("--stalls-only -i 1s");

	while (run("grep -q '\"services\":\\[{' %s", traced.recording).status)
		usleep(200000);
	child_finish(&passing);
	trace_stop(&traced);
	EXPECT_EQ(1, json_array_size(
			     json_at(last_json_line(must("numatrace plan -j %s", traced.recording)),
				     "placements")));
	must("numatrace plan --script %s >/tmp/plan.sh", traced.recording);
	EXPECT_CONTAINS(run("sed 's/^still_runs [0-9]* /&1/' /tmp/plan.sh | sh").err,
			"make a new plan");
	EXPECT_EQ(0, percent_on(server.pid, 0));
	must("sh /tmp/plan.sh");
	EXPECT_GE(percent_on(server.pid, 0), 99);
}

SCENARIO(pages_that_the_balancer_has_marked_move_too)
{
	struct child server;
	int64_t before = vmstat("numa_pte_updates");

	set_sysctl("kernel/numa_balancing", 1);
	server = warm("cpus=0 touch=64M touch=4K cpus=1 busy");
	while (vmstat("numa_pte_updates") - before < 32 * MIB / getpagesize())
		usleep(200000);
	must("numatrace move -p %d --cpus 2 --to 2", server.pid);
	EXPECT_GE(percent_on(server.pid, 2), 99);
}

static void expect_refusal(struct __test_metadata *_metadata, struct child child, const char *cause)
{
	EXPECT_NE(0, child.status);
	EXPECT_CONTAINS(child.err, cause);
}

SCENARIO(move_refuses_what_would_harm_and_leaves_what_a_policy_holds)
{
	struct child pinned = warm("cpus=0 touch=200M spinners=1 cpus=1 wait");
	struct child bound = warm("cpus=2 bind=2 touch=200M wait");

	expect_refusal(_metadata, run("numatrace move -p %d --to 2", pinned.pid), "node 2 has");
	expect_refusal(_metadata, run("numatrace move -p %d --to 1 --cpus 1", pinned.pid),
		       "one by one");
	expect_refusal(_metadata, run("numatrace move -p %d --to 7", pinned.pid), "node 7");
	EXPECT_EQ(100, percent_on(pinned.pid, 0));
	EXPECT_STREQ("0 1", affinity_of(pinned.pid));
	EXPECT_CONTAINS(must("numatrace move -p %d --to 1", bound.pid), "policy");
	EXPECT_EQ(100, percent_on(bound.pid, 2));
}

TEST_HARNESS_MAIN
