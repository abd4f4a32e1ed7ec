// SPDX-License-Identifier: GPL-2.0-only
/*
 * Three MariaDB servers under sysbench on three nodes, started from one shell. The kernel's
 * settings are Debian's, so automatic NUMA balancing is on.
 */
// tier: slow
// kernels: 6.12
// guest: --nodes 3 --memory 768M
#include "lib/scenario.h"
#include "lib/services.h"
#include "rules/thresholds.h"
#include "sys/process.h"

#define SERVERS 3
#define WIDE_ROWS 16000
#define FIRST_ROWS 4000

static struct child servers[SERVERS], clients[SERVERS];

static void start_server(int i, const char *launcher, const char *options)
{
	servers[i] = child_start("INSTANCE=%d exec %s database.sh mariadb-serve "
				 "--innodb-buffer-pool-size=160M %s",
				 i, launcher, options);
	must("INSTANCE=%d database.sh mariadb-await %d", i, servers[i].pid);
}

static void stop_server(int i)
{
	must("INSTANCE=%d database.sh mariadb-stop", i);
	child_finish(&servers[i]);
}

/* Returns false if the programs are missing. The second test finds the first one's data. */
static bool make_data(void)
{
	if (run("command -v mariadbd && command -v sysbench").status)
		return false;
	if (!access("/scratch/mysql2", F_OK))
		return true;
	start_server(0, "", "");
	must("INSTANCE=0 database.sh mariadb-fill %d", WIDE_ROWS);
	stop_server(0);
	must("cd /scratch && cp -r mysql0 mysql1 && cp -r mysql0 mysql2 && sync");
	set_sysctl("vm/drop_caches", 1);
	return true;
}

/* Read the first @rows into the pool. Those that are there already stay where they are. */
static void fill_pool(int i, int rows)
{
	must("INSTANCE=%d database.sh mariadb-scan %d", i, rows);
}

static void start_clients(void)
{
	for (int i = 0; i < SERVERS; i++)
		clients[i] = child_start("INSTANCE=%d exec database.sh sysbench 0", i);
	for (int i = 0; i < SERVERS; i++)
		child_await(&clients[i], "Threads started");
}

static void stop_clients(void)
{
	must("kill $(pidof sysbench)");
	for (int i = 0; i < SERVERS; i++)
		child_finish(&clients[i]);
}

static void await_cpu_time(int pid, int64_t ns)
{
	const char *folder = xasprintf("/proc/%d", pid);

	while (ticks_to_ns(process_stat_field(folder, STAT_USER_TICKS) +
			   process_stat_field(folder, STAT_SYSTEM_TICKS)) < ns)
		sleep(1);
}

static void expect_named(struct __test_metadata *_metadata, const char *duration,
			 const char *const *ids)
{
	struct traced traced = trace_run("-d %s -p $(pidof mariadbd)", duration);
	json_t *findings = json_at(traced.summary, "findings");

	/* Whether a burst of the balancer's work is worth an info depends on the host's speed. */
	for (size_t i = json_array_size(findings); i--;)
		if (!strcmp(string_at(json_array_get(findings, i), "id"), "balancing_cost") &&
		    !strcmp(string_at(json_array_get(findings, i), "severity"), "info"))
			json_array_remove(findings, i);
	EXPECT_EQ(SERVERS, json_array_size(json_at(traced.summary, "services")));
	for (int i = 0; i < SERVERS; i++) {
		json_t *service = service_with(&traced, servers[i].pid);

		EXPECT_STREQ(ids[i], findings_naming(&traced, servers[i].pid));
		EXPECT_CONTAINS(string_at(service, "name"), xasprintf("/scratch/mysql%d", i));
		EXPECT_LE(points_off_numa_maps(service, servers[i].pid), 5);
	}
}

#define EXPECT_NAMED(duration, ...) \
	expect_named(_metadata, duration, (const char *[]){ __VA_ARGS__ })

TEST(only_the_servers_that_are_placed_badly_are_named)
{
	NEEDS_GUEST();
	if (!make_data())
		SKIP(return, "MariaDB or sysbench is not installed");
	EXPECT_STREQ("1\n", must("cat /proc/sys/kernel/numa_balancing"));
	for (int i = 0; i < SERVERS; i++) {
		start_server(i, xasprintf("taskset -c %d", i), "");
		fill_pool(i, FIRST_ROWS);
	}
	start_clients();
	EXPECT_NAMED("5s", "/", "/", "/");

	must("taskset -apc 2 %d", servers[1].pid);
	EXPECT_NAMED("5s", "/", "resident_remote/", "/");
	EXPECT_NAMED("5m", "/", "resident_remote/", "/");

	/* Each fills the rest of its pool while it runs on the other two nodes. */
	stop_clients();
	for (int i = 0; i < SERVERS; i++) {
		must("taskset -apc %d %d", (i + 1) % SERVERS, servers[i].pid);
		fill_pool(i, (FIRST_ROWS + WIDE_ROWS) / 2);
		must("taskset -apc %d %d", (i + 2) % SERVERS, servers[i].pid);
		fill_pool(i, WIDE_ROWS);
		must("taskset -apc 0-2 %d", servers[i].pid);
	}
	start_clients();
	for (int i = 0; i < SERVERS; i++)
		await_cpu_time(servers[i].pid, SETTLING_CPU_NS);
	EXPECT_NAMED("5s", "spread_over_nodes/", "spread_over_nodes/", "spread_over_nodes/");
	stop_clients();
	for (int i = 0; i < SERVERS; i++)
		stop_server(i);
}

TEST(servers_that_are_interleaved_on_purpose_are_not_named)
{
	NEEDS_GUEST();
	if (!make_data())
		SKIP(return, "MariaDB or sysbench is not installed");
	start_server(0, "", "--innodb-numa-interleave=1");
	start_server(1, "numactl --interleave=all", "");
	start_server(2, "numactl --interleave=all", "");
	for (int i = 0; i < SERVERS; i++)
		fill_pool(i, WIDE_ROWS);
	start_clients();
	EXPECT_NAMED("5s", "/", "/", "/");
	stop_clients();
	for (int i = 0; i < SERVERS; i++)
		stop_server(i);
}

static void expect_plan_to_disperse(struct __test_metadata *_metadata, const char *cpus)
{
	int nodes = 0;

	for (int i = 0; i < SERVERS; i++) {
		start_server(i, "taskset -c 0", "");
		fill_pool(i, WIDE_ROWS);
		must("taskset -apc %s %d", cpus, servers[i].pid);
	}
	start_clients();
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
	stop_clients();
	for (int i = 0; i < SERVERS; i++)
		stop_server(i);
}

TEST(a_plan_gives_each_of_a_crowd_its_own_node_while_they_serve)
{
	NEEDS_GUEST();
	if (!make_data())
		SKIP(return, "MariaDB or sysbench is not installed");
	expect_plan_to_disperse(_metadata, "0");
	expect_plan_to_disperse(_metadata, "0-2");
}

TEST_HARNESS_MAIN
