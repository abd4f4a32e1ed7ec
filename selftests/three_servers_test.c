// SPDX-License-Identifier: GPL-2.0-only
/* Three MariaDB servers under sysbench on three nodes, started from one shell. */
// tier: slow
// kernels: 6.12
// guest: --nodes 3 --memory 768M
#include "lib/scenario.h"
#include "lib/services.h"

#define SERVERS 3
#define WIDE_ROWS 10000
#define OPTIONS "--innodb-buffer-pool-size=128M"
#define ALL "-p $(pidof mariadbd)"

static struct child servers[SERVERS], clients[SERVERS];

static void make_data(void)
{
	struct child server = child_start("INSTANCE=0 exec database.sh mariadb-serve " OPTIONS);

	must("export INSTANCE=0; database.sh mariadb-await %d && database.sh mariadb-fill %d && "
	     "database.sh mariadb-stop",
	     server.pid, WIDE_ROWS);
	child_finish(&server);
	must("cd /scratch && cp -r mysql0 mysql1 && cp -r mysql0 mysql2");
}

/* Each has its pool filled, and then serves queries until it is stopped. */
static void start(int i, const char *launcher, const char *options)
{
	servers[i] = child_start("INSTANCE=%d exec %s database.sh mariadb-serve " OPTIONS " %s", i,
				 launcher, options);
	must("export INSTANCE=%d; database.sh mariadb-await %d && database.sh mariadb-scan", i,
	     servers[i].pid);
	clients[i] = child_start("INSTANCE=%d exec database.sh sysbench 0", i);
	child_await(&clients[i], "Threads started");
}

static void stop(int i)
{
	must("INSTANCE=%d database.sh mariadb-stop", i);
	child_finish(&servers[i]);
	child_finish(&clients[i]);
}

static void expect_named(struct __test_metadata *_metadata, const char *duration,
			 const char *const *ids)
{
	struct traced traced = trace_run("-d %s " ALL, duration);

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

SCENARIO(only_the_servers_that_are_placed_badly_are_named)
{
	if (run("command -v mariadbd && command -v sysbench").status)
		SKIP(return, "MariaDB or sysbench is not installed");
	make_data();
	for (int i = 0; i < SERVERS; i++)
		start(i, xasprintf("taskset -c %d", i), "");
	EXPECT_NAMED("5s", "/", "/", "/");

	must("taskset -apc 2 %d", servers[1].pid);
	EXPECT_NAMED("5s", "/", "resident_remote/", "/");
	EXPECT_NAMED("5m", "/", "resident_remote/", "/");

	/* Each fills half of its pool on one node and half on the next, and is then unpinned. */
	for (int i = 0; i < SERVERS; i++) {
		stop(i);
		servers[i] = child_start(
			"INSTANCE=%d exec taskset -c %d database.sh mariadb-serve " OPTIONS, i, i);
		must("export INSTANCE=%d; database.sh mariadb-await %d && database.sh mariadb-scan %d "
		     "&& taskset -apc %d %d && database.sh mariadb-scan && taskset -apc 0-2 %d",
		     i, servers[i].pid, WIDE_ROWS / 4, (i + 1) % SERVERS, servers[i].pid,
		     servers[i].pid);
		clients[i] = child_start("INSTANCE=%d exec database.sh sysbench 0", i);
		child_await(&clients[i], "Threads started");
	}
	EXPECT_NAMED("5s", "spread_over_nodes/", "spread_over_nodes/", "spread_over_nodes/");

	for (int i = 0; i < SERVERS; i++) {
		stop(i);
		if (i)
			start(i, "numactl --interleave=all", "");
		else
			start(i, "", "--innodb-numa-interleave=1");
	}
	EXPECT_NAMED("5s", "/", "/", "/");
	for (int i = 0; i < SERVERS; i++)
		stop(i);
}

TEST_HARNESS_MAIN
