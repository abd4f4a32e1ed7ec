// SPDX-License-Identifier: GPL-2.0-only
/* A QEMU without a manager, and services whose pages KSM merges. */
// tier: extended
// kernels: 6.12
#include <signal.h>

#include "lib/lasting.h"
#include "sys/host.h"

#define BACKEND(id, node)                                                       \
	" -object memory-backend-ram,size=64M,prealloc=on,policy=bind,id=m" #id \
	",host-nodes=" #node " -numa node,cpus=" #id ",memdev=m" #id

static void pin_vcpu(int pid, int vcpu, int cpu)
{
	must("taskset -pc %d $(grep -l '^CPU %d/' /proc/%d/task/*/comm | cut -d/ -f5)", cpu, vcpu,
	     pid);
}

SCENARIO(each_node_of_a_guest_is_judged_against_its_own_vcpus)
{
	struct child qemu = child_start(
		"exec qemu-system-x86_64 -accel tcg,thread=multi,tb-size=64 -S -nodefaults "
		"-display none -monitor stdio -name debug-threads=on -smp 2,sockets=2 -m 128" BACKEND(
			0, 1) BACKEND(1, 0));
	json_t *finding;

	child_await(&qemu, "(qemu)");
	must("timeout 60 sh -c 'until grep -q \"^CPU 1/\" /proc/%d/task/*/comm; do sleep 0.2; done'",
	     qemu.pid);
	pin_vcpu(qemu.pid, 0, 1);
	pin_vcpu(qemu.pid, 1, 1);
	finding = CURE("vm_misaligned", TRACE);
	EXPECT_CONTAINS(string_at(finding, "text"), "guest node 1 of ");
	EXPECT_FALSE(strstr(string_at(finding, "text"), "guest node 0 of "));
	EXPECT_WELL(qemu.pid);
	child_stop(&qemu, SIGKILL);
}

static void await_merging(void)
{
	must("cd " KSM_DIR " && scans=$(cat full_scans) && echo 5000 >pages_to_scan && "
	     "timeout 120 sh -c \"until [ \\$(cat full_scans) -gt $((scans + 2)) ]; do sleep 0.2; done\" && "
	     "echo 100 >pages_to_scan");
}

SCENARIO(pages_that_ksm_has_merged_across_nodes_come_home_and_stay)
{
	struct child first = warm("cpus=0 bind=0 touch=48M mergeable wait");
	struct child second = warm("cpus=1 bind=1 touch=48M mergeable wait");

	set_file(KSM_DIR "/run", "1");
	await_merging();
	ASSERT_LE(percent_on(first.pid, 0) + percent_on(second.pid, 1), 110);
	EXPECT_CONTAINS(must("numatrace doctor"), "KSM merges equal pages across nodes");
	CURE("ksm_across_nodes", TRACE);
	await_merging();
	EXPECT_GE(percent_on(first.pid, 0), 99);
	EXPECT_GE(percent_on(second.pid, 1), 99);
	EXPECT_FALSE(strstr(must("numatrace doctor"), "KSM"));
	must("cd " KSM_DIR " && echo 2 >run && echo 1 >merge_across_nodes && echo 0 >run");
}

TEST_HARNESS_MAIN
