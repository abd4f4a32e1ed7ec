// SPDX-License-Identifier: GPL-2.0-only
/* Verdicts on services whose memory the kernel itself demotes and promotes. */
// kernels: 6.12
// tier: slow
// guest: --slow-node 2 --memory 384M
#include "lib/slow_tier.h"

/* Fill node 0 until the kernel has demoted @bytes of the server. */
static struct child squeeze(const struct child *server, int64_t bytes)
{
	struct child hog = warm("cpus=0 bind=0 touch=%lld wait", (long long)node_free(0) + bytes);

	if (bytes_on(server, 2) < bytes / 4)
		die("only %lld bytes were demoted", (long long)bytes_on(server, 2));
	return hog;
}

TIER_SCENARIO(demoted_memory_is_no_warning_and_no_plan_fetches_it)
{
	struct child server = warm("cpus=0 touch=160M touch=16M busy"), hog;
	struct traced traced;

	set_file(DEMOTION, "1");
	hog = squeeze(&server, 100 * MIB);
	child_finish(&hog);
	traced = trace_run("--stalls-only -d 2s -p %d", server.pid);
	EXPECT_STREQ("", traced.warnings);
	EXPECT_WITHIN(number_at(service_with(&traced, server.pid), "slow.bytes"),
		      bytes_on(&server, 2), 15);
	EXPECT_CONTAINS(unwrapped(traced.tracer.out), "only --hot can tell");
	EXPECT_STREQ("", must("numatrace plan -d 2 --script | sed '/^#/d'"));
	child_finish(&server);
}

TIER_SCENARIO(without_room_the_cure_is_demotion_and_promotion)
{
	struct child server = warm("cpus=0 bind=2 touch=48M default busy");
	struct child hog =
		warm("cpus=0 bind=0 touch=%lld wait", (long long)(node_free(0) - 40 * MIB));
	struct traced traced = trace_run("--stalls-only --hot -d 8s -p %d", server.pid);

	EXPECT_STREQ("slow_access", traced.warnings);
	paste_commands(finding_of(&traced, "slow_access"));
	EXPECT_STREQ("true", file_read(DEMOTION));
	while (bytes_on(&server, 0) < 40 * MIB)
		usleep(500000);
	EXPECT_STREQ("", finding_ids(look("--hot", &server), "warning"));
	child_finish(&hog);
	child_finish(&server);
}

TIER_SCENARIO(a_plan_brings_up_what_promotion_passes_over)
{
	struct child server = warm("cpus=0 bind=2 touch=64M bind=0 busy");

	set_sysctl("kernel/numa_balancing", 2);
	EXPECT_STREQ("resident_slow", finding_ids(look("", &server), "warning"));
	must("numatrace plan -d 2 --script | sh");
	EXPECT_EQ(100, percent_on(server.pid, 0));
	EXPECT_STREQ("", finding_ids(look("", &server), "warning"));
	child_finish(&server);
}

TEST_HARNESS_MAIN
