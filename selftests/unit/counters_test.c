// SPDX-License-Identifier: GPL-2.0-only
/* Read made-up /proc trees in the forms of old and new kernels. */
#include "collect/counters/step.h"
#include "collect/counters/tasks.h"
#include "lib/harness.h"
#include "lib/scratch.h"

#define NODE0 "sys/devices/system/node/node0/"

FIXTURE_IN_SCRATCH_FOLDER(tree);

static struct node node0 = { .total_bytes = GIB };
static struct host host = { .page_bytes = 4096, .nodes = &node0, .nr_nodes = 1 };

static void put(const char *path, const char *text)
{
	must("mkdir -p $(dirname %s) && printf '%s' >%s", path, text, path);
}

TEST_F(tree, linux_3_10_counts_reclaim_by_zone)
{
	struct header header = { .no_bpf = true };
	struct stepper stepper;
	const int64_t *counters = stepper.last.counters;

	put("proc/vmstat", "pswpout 9\npgsteal_kswapd_dma 1\npgsteal_kswapd_dma32 20\n"
			   "pgsteal_kswapd_normal 300\npgsteal_kswapd_movable 4000\n"
			   "pgsteal_direct_dma32 5\npgsteal_direct_normal 60\n"
			   "pgscan_direct_normal 70\npgscan_direct_throttle 100000\n"
			   "zone_reclaim_failed 3\nallocstall 8\nnuma_hint_faults 11\n"
			   "numa_hint_faults_local 7\n");
	put(NODE0 "vmstat", "nr_free_pages 500\nnr_file_pages 40\nnuma_hit 1\nnuma_foreign 2\n");
	put("proc/sys/vm/zone_reclaim_mode", "1\n");
	put("proc/zoneinfo", "Node 0, zone   Normal\n  pages free     500\n        min      80\n"
			     "        low      100\n        high     120\n        scanned  0\n"
			     "        managed  262144\n    nr_free_pages 500\n"
			     "        protection: (0, 0, 0, 0)\n  pagesets\n    cpu: 0\n"
			     "              high:  186\n");
	stepper_start(&stepper, &header, &host, ".");
	EXPECT_EQ(4321, counters[VM_KSWAPD_FREED]);
	EXPECT_EQ(65, counters[VM_DIRECT_FREED]);
	EXPECT_EQ(70, counters[VM_DIRECT_SCANNED]);
	EXPECT_EQ(8, counters[VM_DIRECT_STALLS]);
	EXPECT_EQ(11, counters[VM_HINT_FAULTS]);
	EXPECT_EQ(500, stepper.last.nodes[0].free_pages);
	EXPECT_EQ(GIB / 50 + 120 * 4096LL, stepper.room_bytes[0]);
	EXPECT_TRUE(stepper.last.is_mode_on);
	EXPECT_TRUE(is_measured(&header, PATTERN(SERIES_MACHINE_PRESSURE)));
	EXPECT_FALSE(is_measured(&header, PATTERN(SERIES_MACHINE_KILLS)));
	EXPECT_FALSE(is_measured(&header, PATTERN(SERIES_MACHINE_PSI)));
	EXPECT_FALSE(
		is_measured(&header, PATTERN(SERIES_MACHINE_EVENTS, .kind = EVENT_GOOD_PASSES)));
	EXPECT_EQ(UNKNOWN, MEASURED(&header, &(struct scope){}, SERIES_MACHINE_PRESSURE).ns);
	stepper_free(&stepper);
}

TEST_F(tree, linux_4_19_counts_stalls_by_zone)
{
	struct reading reading;

	put("proc/vmstat",
	    "workingset_refault 12\nallocstall_dma32 1\nallocstall_normal 20\n"
	    "allocstall_movable 300\npgsteal_kswapd 5\npgsteal_direct 6\noom_kill 2\n");
	reading_take(&reading, &host, ".");
	EXPECT_EQ(321, reading.counters[VM_DIRECT_STALLS]);
	EXPECT_EQ(6, reading.counters[VM_DIRECT_FREED]);
	EXPECT_EQ(12, reading.counters[VM_REFAULTED]);
	EXPECT_EQ(2, reading.counters[VM_OOM_KILLS]);
	EXPECT_FALSE(reading.includes_cgroups);
	reading_free(&reading);
}

TEST_F(tree, new_kernels_have_psi_and_count_reclaim_by_node)
{
	struct reading reading;

	put("proc/vmstat", "nr_free_pages_blocks 1\nworkingset_refault_anon 900\n"
			   "workingset_refault_file 12\npgsteal_direct 6\npgsteal_file 80\n"
			   "thp_fault_fallback 3\nthp_fault_fallback_charge 50\n");
	put(NODE0 "vmstat", "nr_free_pages_blocks 1\nnr_free_pages 77\npgsteal_direct 6\n");
	put("proc/pressure/memory", "some avg10=0.00 avg60=1.50 avg300=0.00 total=700\n"
				    "full avg10=0.00 avg60=0.00 avg300=0.00 total=30\n");
	reading_take(&reading, &host, ".");
	EXPECT_EQ(12, reading.counters[VM_REFAULTED]);
	EXPECT_EQ(6, reading.counters[VM_DIRECT_FREED]);
	EXPECT_EQ(3, reading.counters[VM_HUGE_FALLBACKS]);
	EXPECT_EQ(700, reading.counters[VM_SOME_STALLED_US]);
	EXPECT_EQ(30, reading.counters[VM_ALL_STALLED_US]);
	EXPECT_EQ(77, reading.nodes[0].free_pages);
	EXPECT_TRUE(reading.includes_cgroups);
	reading_free(&reading);
}

TEST_F(tree, what_cannot_be_read_is_not_measured)
{
	struct header header = { .no_bpf = true };
	struct stepper stepper;

	stepper_start(&stepper, &header, &host, ".");
	for (int series = 0; series < NR_SERIES; series++)
		if (series_formats[series].is_counted &&
		    series_formats[series].home == HOME_MACHINE)
			EXPECT_FALSE(is_measured(&header, PATTERN(series)));
	stepper_free(&stepper);
}

static int64_t events(const struct rows *rows, const char *path, enum limit_event event)
{
	rows_for_each(row, rows)
		if (!strcmp(row->name, path))
			return SUM(&row->scope, SERIES_LIMIT_EVENTS, .kind = event).count;
	return 0;
}

TEST_F(tree, a_v1_limit_counts_from_when_it_was_first_seen)
{
	struct limits limits = { xstrdup("v1"), .is_v1 = true };
	struct rows rows = {};

	put("v1/db/memory.failcnt", "100\n");
	put("v1/db/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 4\n");
	put("v1/db/worker/memory.failcnt", "0\n");
	limits_watch(&limits, "5:cpu,cpuacct:/other\n4:memory:/db/worker\n0::/other\n");
	put("v1/db/memory.failcnt", "130\n");
	put("v1/db/memory.memsw.failcnt", "5\n");
	put("v1/db/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 5\n");
	EXPECT_EQ(1, limits_read(&limits, &rows));
	EXPECT_EQ(1, rows.count);
	EXPECT_EQ(35, events(&rows, "/db", LIMIT_HITS));
	rows_free(&rows);
	limits_close(&limits);
}

TEST_F(tree, a_v1_limit_answers_for_kills_below_it_unless_they_have_a_limit_of_their_own)
{
	struct limits limits = { xstrdup("v1"), .is_v1 = true };
	struct rows rows = {};

	put("v1/pod/a/memory.failcnt", "0\n");
	put("v1/pod/b/memory.failcnt", "0\n");
	limits_watch_tree(&limits, "v1/pod", false);
	put("v1/pod/memory.failcnt", "225\n");
	put("v1/pod/a/memory.oom_control", "oom_kill 1\n");
	put("v1/pod/b/memory.failcnt", "9\n");
	put("v1/pod/b/memory.oom_control", "oom_kill 2\n");
	EXPECT_EQ(3, limits_read(&limits, &rows));
	EXPECT_EQ(1, events(&rows, "/pod", LIMIT_KILLS));
	EXPECT_EQ(2, events(&rows, "/pod/b", LIMIT_KILLS));
	rows_free(&rows);
	limits_close(&limits);
}

TEST_F(tree, a_named_cgroup_is_watched_without_a_process_and_so_is_what_is_made_in_it)
{
	struct limits limits = { xstrdup("v2") };
	struct rows rows = {};

	put("v2/jobs/memory.events", "high 5\n");
	limits_watch_tree(&limits, "v2/jobs", false);
	put("v2/jobs/memory.events", "high 8\n");
	put("v2/jobs/new/memory.events", "max 4307\n");
	limits_watch_tree(&limits, "v2/jobs", true);
	limits_read(&limits, &rows);
	EXPECT_EQ(3, events(&rows, "/jobs", LIMIT_HITS));
	EXPECT_EQ(4307, events(&rows, "/jobs/new", LIMIT_HITS));
	rows_free(&rows);
	limits_close(&limits);
}

TEST_F(tree, a_v2_limit_is_not_blamed_for_its_children_or_for_the_machine)
{
	struct limits limits = { xstrdup("v2") };
	struct rows rows = {};

	put("v2/slice/db/memory.max", "33554432\n");
	put("v2/slice/db/memory.stat", "pgsteal 100\n");
	limits_watch(&limits, "0::/slice/db\n");
	put("v2/slice/db/memory.stat", "pgsteal_kswapd 1\npgsteal 4100\n");
	put("v2/slice/memory.events", "high 2\nmax 5\noom 0\noom_kill 1\n");
	put("v2/slice/memory.events.local", "high 0\nmax 0\noom 0\noom_kill 0\n");
	put("v2/slice/db/memory.events", "high 2\nmax 5\noom 0\noom_kill 1\n");
	EXPECT_EQ(0, limits_read(&limits, &rows));
	EXPECT_EQ(1, rows.count);
	EXPECT_EQ(7, events(&rows, "/slice/db", LIMIT_HITS));
	EXPECT_EQ(4000, events(&rows, "/slice/db", LIMIT_FREED_PAGES));
	must("rm -r v2/slice");
	limits_read(&limits, &rows);
	EXPECT_EQ(1, limits.count);
	rows_free(&rows);
	limits_close(&limits);
}

TEST_HARNESS_MAIN
