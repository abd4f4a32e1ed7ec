// SPDX-License-Identifier: GPL-2.0-only
/* A plan for three MariaDB servers whose pools are all on node 0, with Debian's default settings.
 */
// tier: slow
// kernels: 6.12
// guest: --nodes 3 --memory 768M
#include "lib/three_servers.h"

static void expect_plan_to_disperse(struct __test_metadata *_metadata, const char *cpus)
{
	int nodes = 0;

	for (int i = 0; i < SERVERS; i++) {
		start_server(i, "taskset -c 0", "");
		fill_pool(i, WIDE_ROWS / 2);
		must("taskset -apc %s %d", cpus, servers[i].pid);
	}
	start_clients();
	fputs(must("numatrace plan"), stderr);
	fputs(must("numatrace plan --script | tee /tmp/plan.sh | sh >/tmp/plan.out; "
		   "cat /tmp/plan.sh; grep -v affinity /tmp/plan.out"),
	      stderr);
	for (int i = 0; i < SERVERS; i++) {
		int node = atoi(affinity_of(servers[i].pid));

		EXPECT_STREQ(xasprintf("%d", node), affinity_of(servers[i].pid));
		EXPECT_GE(percent_on(servers[i].pid, node), 90);
		fprintf(stderr, "%d%% of pool %d is on node %d\n", percent_on(servers[i].pid, node),
			i, node);
		nodes |= 1 << node;
	}
	EXPECT_EQ(7, nodes);
	EXPECT_STREQ("", must("numatrace plan --script | sed '/^#/d'"));
	EXPECT_STREQ("", trace_run("-d 5s").warnings);
	EXPECT_STREQ("3\n", must("pidof sysbench | wc -w"));
}

static void stop_all(void)
{
	stop_clients();
	for (int i = 0; i < SERVERS; i++)
		stop_server(i);
}

static void expect_cure_to_spare_the_others(struct __test_metadata *_metadata)
{
	char *home = affinity_of(servers[1].pid);
	struct traced traced;

	must("taskset -apc %s %d", affinity_of(servers[2].pid), servers[1].pid);
	traced = trace_run("-d 5s -p %d", servers[1].pid);
	paste_commands(finding_of(&traced, "resident_remote"));
	EXPECT_STREQ(home, affinity_of(servers[1].pid));
	EXPECT_STREQ("", trace_run("-d 5s").warnings);
}

TEST(a_plan_gives_each_of_a_crowd_its_own_node_while_they_serve)
{
	NEEDS_GUEST();
	if (!make_data())
		SKIP(return, "MariaDB or sysbench is not installed");
	expect_plan_to_disperse(_metadata, "0");
	expect_cure_to_spare_the_others(_metadata);
	stop_all();
	expect_plan_to_disperse(_metadata, "0-2");
	stop_all();
}

TEST_HARNESS_MAIN
