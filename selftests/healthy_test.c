// SPDX-License-Identifier: GPL-2.0-only
/*
 * Healthy databases under load for five minutes make no warning. Nothing here changes a setting
 * of the kernel, and nothing is pinned. "make matrix" installs the servers.
 */
// tier: slow
// kernels: 6.12
// guest: --memory 640M --cpus 2
#include "lib/scenario.h"

/* The traces start a little after the load. */
#define LOAD_S "320"

/*
 * Trace the server as an operator would, and the machine as the service does, once the load has
 * printed @ready. Under a lighter load, the server would fit one node, and be told so.
 */
static void expect_no_warning(struct __test_metadata *_metadata, const char *server,
			      const char *command, const char *ready)
{
	int64_t hint_faults = vmstat("numa_hint_faults");
	struct child load = child_start("%s", command);
	struct traced traces[2];

	child_await(&load, ready);
	traces[0] = trace_start("-p $(pidof %s)", server);
	traces[1] = trace_start("--stalls-only");
	child_finish(&load);
	fputs(load.out, stderr);
	EXPECT_EQ(0, load.status);
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		trace_stop(&traces[i]);
		EXPECT_STREQ("", traces[i].warnings);
		EXPECT_STREQ("", run("grep '^{\"type\":\"finding\".*\"severity\":\"warning\"' %s",
				     traces[i].recording)
					 .out);
	}
	/* The balancer is on by default, and has been at work. */
	EXPECT_GT(vmstat("numa_hint_faults"), hint_faults);
}

TEST(mariadb)
{
	struct child server;

	NEEDS_GUEST();
	if (run("command -v mariadbd && command -v sysbench").status)
		SKIP(return, "MariaDB or sysbench is not installed");
	server = child_start("exec database.sh mariadb-serve");
	must("database.sh mariadb-await %d && database.sh mariadb-fill 16000", server.pid);
	expect_no_warning(_metadata, "mariadbd", "database.sh mariadb-load " LOAD_S,
			  "Threads started");
	must("database.sh mariadb-stop");
	child_finish(&server);
}

TEST(postgresql)
{
	struct child server;

	NEEDS_GUEST();
	if (run("test -x ${POSTGRES_BIN:-/usr/lib/postgresql/15/bin}/pgbench").status)
		SKIP(return, "PostgreSQL is not installed");
	server = child_start("exec database.sh postgres-serve");
	must("database.sh postgres-await %d && database.sh pgbench -i -s 5 -I dtGp", server.pid);
	expect_no_warning(_metadata, "postgres", "database.sh pgbench -n -c 4 -j 2 -P 5 -T " LOAD_S,
			  "progress");
	child_stop(&server, SIGINT);
}

TEST_HARNESS_MAIN
