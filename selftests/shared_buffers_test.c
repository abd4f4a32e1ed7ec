// SPDX-License-Identifier: GPL-2.0-only
/* PostgreSQL with its shared_buffers on the other node is one service, with one finding. */
// tier: slow
// kernels: 6.12
// guest: --memory 640M
#include "lib/scenario.h"
#include "lib/services.h"

#define NODE1 "/sys/devices/system/node/node1/"
#define NODE1_HUGE_PAGES NODE1 "hugepages/hugepages-2048kB/nr_hugepages"

/* The kernel's own count of the shared memory and the hugetlb pages that are in use on node 1. */
static int64_t pools_on_node1(void)
{
	int64_t huge_pages = file_read_field("HugePages_Total", NODE1 "meminfo") -
			     file_read_field("HugePages_Free", NODE1 "meminfo");

	return file_read_field("Shmem", NODE1 "meminfo") + huge_pages * 2 * MIB;
}

static void expect_one_finding(struct __test_metadata *_metadata, int pid, const char *kind,
			       int64_t other_pools)
{
	struct traced traced = trace_run("-d 3s -p $(pidof postgres)");
	json_t *service = service_with(&traced, pid);

	EXPECT_EQ(1, json_array_size(json_at(traced.summary, "services")));
	EXPECT_EQ(1, json_array_size(json_at(traced.summary, "findings")));
	EXPECT_STREQ("resident_remote/", findings_naming(&traced, pid));
	EXPECT_STREQ(kind, string_at(service, "mappings.0.kind"));
	EXPECT_WITHIN(sum_where(service, "mappings.0.memory", "bytes", "node=1"),
		      pools_on_node1() - other_pools, 10);
	EXPECT_LE(number_at(service, "unplaced_bytes"), service_memory(service) / 20);
}

static void expect_cure(struct __test_metadata *_metadata, int pid, int64_t other_pools)
{
	struct traced traced = trace_run("--stalls-only -d 2s -p %d", pid);

	paste_commands(finding_of(&traced, "resident_remote"));
	EXPECT_STREQ("", trace_run("--stalls-only -d 2s").warnings);
	EXPECT_LT(pools_on_node1() - other_pools, 2 * MIB);
}

static void check_server(struct __test_metadata *_metadata, const char *huge_pages,
			 const char *kind)
{
	int64_t other_pools = pools_on_node1();
	struct child server = child_start("exec taskset -c 1 database.sh postgres-serve "
					  "-c shared_buffers=64MB -c huge_pages=%s",
					  huge_pages);
	struct child client;

	/* The backend that fills the buffers has ended by the time of the trace. */
	must("database.sh postgres-await %d && database.sh psql -c \"create unlogged table "
	     "wide_%s as select repeat('x', 1000) from generate_series(1, 0); insert into wide_%s "
	     "select repeat('x', 1000) from generate_series(1, 60000)\"",
	     server.pid, huge_pages, huge_pages);
	must("for pid in $(pidof postgres); do taskset -apc 0 $pid; done; true");
	/* What so many backends inherit must not be missed, or the server would not be judged. */
	must("printf '%%s\\n' '\\sleep 600 s' >/tmp/idle.sql");
	client = child_start("exec database.sh pgbench -n -c 20 -T 600 -P 1 -f /tmp/idle.sql");
	child_await(&client, "progress");
	expect_one_finding(_metadata, server.pid, kind, other_pools);
	child_stop(&client, SIGTERM);

	must("echo 'select count(*) from wide_%s' >/tmp/count.sql", huge_pages);
	client = child_start("exec database.sh pgbench -n -c 2 -T 600 -P 1 -f /tmp/count.sql");
	child_await(&client, "progress");
	expect_one_finding(_metadata, server.pid, kind, other_pools);
	expect_cure(_metadata, server.pid, other_pools);
	child_stop(&client, SIGTERM);
	child_stop(&server, SIGINT);
}

SCENARIO(idle_and_busy_with_and_without_huge_pages)
{
	if (run("test -x ${POSTGRES_BIN:-/usr/lib/postgresql/15/bin}/pgbench").status)
		SKIP(return, "PostgreSQL is not installed");
	check_server(_metadata, "off", "shared");
	set_file(NODE1_HUGE_PAGES, "48");
	check_server(_metadata, "on", "hugetlb");
	set_file(NODE1_HUGE_PAGES, "0");
}

TEST_HARNESS_MAIN
