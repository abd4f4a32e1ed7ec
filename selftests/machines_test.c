// SPDX-License-Identifier: GPL-2.0-only
/*
 * Trace on unusual topologies. The same tests run in each guest, and work out from its
 * topology what to expect.
 */
// guest: --cpus 1,1,0 --nodes 3 --memory 384M,0,256M --distance 0-2=40
// guest: --nodes 16 --cpus 1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0 --memory 256M
// guest: --nodes 1 --cpus 2
// guest: --append numa=off
// guest: --nodes 1 --cpus 2 --memory 1G --append numa=fake=4
#include "lib/central.h"
#include "sys/host.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

static char *nodes_with_memory(void)
{
	return file_read("/sys/devices/system/node/has_memory");
}

SCENARIO(placement_is_right_and_the_report_says_what_is_odd)
{
	struct child spread, second;
	struct traced traced;
	struct host host;
	const char *infos = "remote_by_policy";

	host_read(&host, "");
	traced = trace_start("-p %d", getpid());
	spread = run("exec load name=spread cpus=0 interleave=%s touch=128M where",
		     nodes_with_memory());
	second = run("exec load name=second cpus=1 touch=96M where");
	trace_stop(&traced);
	expect_witness_agrees(_metadata, process_named(&traced, "spread"), spread.out, 128 * MIB);
	expect_witness_agrees(_metadata, process_named(&traced, "second"), second.out, 96 * MIB);
	EXPECT_STREQ(host.numa_off ? "numa_hidden" : "", traced.warnings);
	if (host.nr_nodes == 1)
		infos = host.numa_off ? "" : "single_node";
	else if (!host_node(&host, host_node_of_cpu(&host, 1))->total_bytes)
		infos = "memoryless_node remote_by_policy";
	EXPECT_STREQ(infos, traced.infos);
	if (host_distance(&host, 0, 2) == 40)
		EXPECT_CONTAINS(traced.tracer.out, "remote at distance 40");
	if (host.nr_nodes == 16)
		EXPECT_CONTAINS(traced.tracer.out, "ON OTHERS");
}

SCENARIO(a_cpu_may_go_offline_and_online_during_a_trace)
{
	struct traced traced = trace_start("-p %d", getpid());

	must("exec load name=before cpus=1 touch=32M");
	set_file(CPU1_ONLINE, "0");
	must("exec load name=offline touch=32M");
	set_file(CPU1_ONLINE, "1");
	must("exec load name=after cpus=1 touch=32M");
	set_file(CPU1_ONLINE, "0");
	trace_stop(&traced);
	set_file(CPU1_ONLINE, "1");
	for (const char *const *name = (const char *[]){ "before", "offline", "after", NULL };
	     *name; name++)
		EXPECT_WITHIN(sum_where(process_named(&traced, *name), "allocations", "bytes",
					"kind=user"),
			      32 * MIB, 5);
}

TEST_HARNESS_MAIN
