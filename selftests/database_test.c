// SPDX-License-Identifier: GPL-2.0-only
/* Trace real databases as an operator would. "make matrix" installs them. */
// tier: slow
// kernels: 6.1 6.12
// guest: --memory 640M
#include "lib/scenario.h"

#define WIDE_ROWS 16000
#define POOL_BYTES (WIDE_ROWS / 2 * (16 * KIB))
#define PIDOF "-p $(pidof mariadbd)"

#define NEEDS_MARIADB()                                                       \
	do {                                                                  \
		if (run("command -v mariadbd && command -v sysbench").status) \
			SKIP(return, "MariaDB or sysbench is not installed"); \
	} while (0)

static void stop_mariadb(struct child *server)
{
	must("database.sh mariadb-stop");
	child_finish(server);
}

/*
 * Start MariaDB with an empty buffer pool. The first call also creates the tables, and then
 * restarts the server to empty the pool again.
 */
static struct child start_mariadb(const char *launcher, const char *options)
{
	bool has_data = !access("/scratch/mysql/sbtest", F_OK);
	struct child server =
		child_start("exec %s database.sh mariadb-serve %s", launcher, options);

	must("database.sh mariadb-await %d", server.pid);
	if (has_data)
		return server;
	must("database.sh mariadb-fill %d", WIDE_ROWS);
	stop_mariadb(&server);
	return start_mariadb(launcher, options);
}

static void serve_queries(void)
{
	must("taskset -c 1 database.sh mariadb-scan && taskset -c 1 database.sh sysbench 500");
}

static struct traced trace_growth(const char *launcher, const char *options, int mode, bool fill)
{
	struct child server = start_mariadb(launcher, options);
	struct traced traced;

	if (fill)
		fill_node0_with_cache("/scratch/backup.data");
	set_sysctl("vm/zone_reclaim_mode", mode);
	traced = trace_start(PIDOF);
	serve_queries();
	trace_stop(&traced);
	stop_mariadb(&server);
	return traced;
}

SCENARIO(a_buffer_pool_spills_at_mode_0)
{
	struct traced traced;

	NEEDS_MARIADB();
	traced = trace_growth("taskset -c 0", "", 0, true);
	EXPECT_STREQ("", traced.warnings);
	EXPECT_STREQ("spilled", traced.infos);
	EXPECT_WITHIN(sum_where(traced.summary, "totals.contents", "bytes", "content=anonymous"),
		      POOL_BYTES, 15);
}

SCENARIO(a_buffer_pool_evicts_cache_at_mode_1)
{
	struct traced traced;

	NEEDS_MARIADB();
	traced = trace_growth("taskset -c 0", "", 1, true);
	EXPECT_STREQ("reclaim_instead_of_remote", traced.warnings);
	EXPECT_CONTAINS(string_at(finding_of(&traced, "reclaim_instead_of_remote"), "text"),
			"mariadbd");
}

static void expect_interleaved(struct __test_metadata *_metadata, struct traced traced)
{
	EXPECT_STREQ("", traced.warnings);
	EXPECT_STREQ("remote_by_policy", traced.infos);
	EXPECT_WITHIN(number_at(traced.summary, "totals.remote_reasons.policy.bytes"),
		      POOL_BYTES / 2, 20);
}

SCENARIO(a_server_interleaved_by_numactl_gets_no_warning)
{
	NEEDS_MARIADB();
	expect_interleaved(_metadata, trace_growth("numactl -N 0 --interleave=all", "", 0, false));
}

SCENARIO(a_server_that_interleaves_its_own_pool_gets_no_warning)
{
	NEEDS_MARIADB();
	/* This caches the server's code, which would rightly be warned of on the other node. */
	if (run("taskset -c 0 mariadbd --no-defaults --verbose --help | "
		"grep -q innodb-numa-interleave")
		    .status)
		SKIP(return, "this build of MariaDB has no innodb_numa_interleave");
	expect_interleaved(_metadata,
			   trace_growth("taskset -c 0", "--innodb-numa-interleave=1", 0, false));
}

SCENARIO(a_warm_server_away_from_its_memory_with_balancing_off_and_on)
{
	struct traced off, on;
	struct child server;
	int64_t moved;

	NEEDS_MARIADB();
	server = start_mariadb("taskset -c 1", "");
	serve_queries();
	must("taskset -apc 0 %d", server.pid);
	off = trace_start(PIDOF);
	serve_queries();
	trace_stop(&off);
	EXPECT_STREQ("resident_remote", off.warnings);
	EXPECT_EQ(server.pid, number_at(finding_of(&off, "resident_remote"), "pids.0"));
	EXPECT_EQ(0, number_at(off.summary, "totals.hint_faults.remote.count"));
	EXPECT_EQ(0, sum_where(off.summary, "totals.migrations", "bytes", "reason=numa_misplaced"));

	set_sysctl("kernel/numa_balancing", 1);
	on = trace_start(PIDOF);
	moved = vmstat("numa_pages_migrated");
	while ((vmstat("numa_pages_migrated") - moved) * getpagesize() < POOL_BYTES / 2)
		serve_queries();
	moved = (vmstat("numa_pages_migrated") - moved) * getpagesize();
	trace_stop(&on);
	stop_mariadb(&server);
	fputs(must("numatrace report %s %s", off.recording, on.recording), stderr);
	EXPECT_WITHIN(sum_where(process_named(&on, "mariadbd"), "migrations", "bytes",
				"reason=numa_misplaced from=1 to=0"),
		      moved, 5);
	EXPECT_GT(number_at(process_named(&on, "mariadbd"), "hint_faults.remote.count"), 0);
}

SCENARIO(postgres_backends_forked_after_the_start_are_counted)
{
	struct traced traced;
	struct child server;
	int64_t last_pid, late = 0;
	json_t *process;
	size_t i;

	if (run("test -x ${POSTGRES_BIN:-/usr/lib/postgresql/15/bin}/pgbench").status)
		SKIP(return, "PostgreSQL is not installed");
	/* Left to the scheduler, the backends at times run far from the buffers: a true warning. */
	must("taskset -pc 0 %d", getpid());
	server = child_start("exec database.sh postgres-serve");
	must("database.sh postgres-await %d", server.pid);
	traced = trace_start("-p $(pidof postgres)");
	last_pid = file_read_number("/proc/sys/kernel/ns_last_pid");
	must("database.sh pgbench -i -I dtGp && database.sh pgbench -n -S -c 4 -t 100");
	trace_stop(&traced);
	child_stop(&server, SIGINT);
	json_array_foreach(json_at(traced.summary, "processes"), i, process) {
		EXPECT_STREQ("postgres", string_at(process, "comm"));
		late += number_at(process, "pid") > last_pid &&
			sum_where(process, "allocations", "bytes", "kind=user");
	}
	EXPECT_GE(late, 5);
	/* The table of 100,000 accounts goes into shared buffers. */
	EXPECT_GT(sum_where(traced.summary, "totals.contents", "bytes", "content=shared"),
		  10 * MIB);
	EXPECT_STREQ("", traced.warnings);
}

TEST_HARNESS_MAIN
