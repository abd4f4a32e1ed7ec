/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The checks of "where --hot" that every way of watching pages must pass. The workload decides
 * what is hot and on which node, so the truth is known. The includer defines METHOD and
 * NEEDS_METHOD().
 */
#pragma once

#include "lib/scenario.h"
#include "lib/terminal.h"

static struct child serve(const char *pools)
{
	struct child child = child_start("exec taskset -c 0 pools %s", pools);

	child_await(&child, "ready");
	return child;
}

static json_t *look(const struct child *server)
{
	return last_json_line(must("numatrace where --hot -j -p %d", server->pid));
}

/* @owner is a service or one of its mappings. */
static int64_t hot_on(json_t *owner, int node)
{
	return sum_where(owner, "hot.memory", "bytes", "node=%d", node);
}

SCENARIO(a_hot_remote_fifth_is_a_warning)
{
	struct child server;
	json_t *report, *service;

	NEEDS_METHOD();
	server = serve("32M:1:hot 128M:0:cold");
	report = look(&server);
	service = json_at(report, "services.0");
	EXPECT_STREQ("remote_access", finding_ids(report, "warning"));
	EXPECT_STREQ(METHOD, string_at(service, "hot.method"));
	EXPECT_WITHIN(hot_on(service, 1), 32 * MIB, 15);
	EXPECT_LT(hot_on(service, 0), 2 * MIB);
	EXPECT_EQ(0, hot_on(json_at(service, "mappings.0"), 0));
	EXPECT_WITHIN(hot_on(json_at(service, "mappings.1"), 1), 32 * MIB, 15);
	report = last_json_line(must("numatrace where -j -p %d", server.pid));
	EXPECT_STREQ("", finding_ids(report, "warning"));
}

SCENARIO(a_cold_remote_four_fifths_is_none)
{
	struct child server;
	json_t *report;

	NEEDS_METHOD();
	server = serve("32M:0:hot 128M:1:cold");
	report = look(&server);
	EXPECT_STREQ("", finding_ids(report, "warning"));
	EXPECT_WITHIN(hot_on(json_at(report, "services.0"), 0), 32 * MIB, 15);
	EXPECT_LT(hot_on(json_at(report, "services.0"), 1), 2 * MIB);
	report = last_json_line(must("numatrace where -j -p %d", server.pid));
	EXPECT_STREQ("resident_remote", finding_ids(report, "warning"));
}

SCENARIO(hot_pages_between_cold_ones_of_another_node_are_told_apart)
{
	struct child server;
	json_t *service;

	NEEDS_METHOD();
	server = serve("160M:1:striped");
	service = json_at(look(&server), "services.0");
	EXPECT_WITHIN(hot_on(service, 1), 32 * MIB, 15);
	EXPECT_LT(hot_on(service, 0), 2 * MIB);
}

SCENARIO(shared_memory_is_hot_whichever_process_uses_it)
{
	struct child server;
	json_t *report;

	NEEDS_METHOD();
	server = serve("32M:1:hot,shared 128M:0:cold,shared");
	report = look(&server);
	EXPECT_STREQ("remote_access", finding_ids(report, "warning"));
	EXPECT_WITHIN(hot_on(json_at(report, "services.0"), 1), 32 * MIB, 15);
}

/* Neither kind may pass for cold, although hot small pages on the local node are seen. */
SCENARIO(hot_huge_pages_never_withdraw_a_warning)
{
	int64_t huge = field_number(file_read("/proc/meminfo"), "Hugepagesize");
	const char *pool =
		xasprintf("/sys/devices/system/node/node1/hugepages/hugepages-%lldkB/nr_hugepages",
			  huge / KIB);
	struct child server;
	json_t *report;

	NEEDS_METHOD();
	server = serve("16M:0:hot 128M:1:hot,huge");
	EXPECT_STRNE("", finding_ids(look(&server), "warning"));
	child_finish(&server);
	must("echo %lld >%s", (long long)(128 * MIB / huge), pool);
	server = serve("16M:0:hot 128M:1:hot,hugetlb");
	report = look(&server);
	EXPECT_STREQ("resident_remote", finding_ids(report, "warning"));
	EXPECT_CONTAINS(string_at(report, "services.0.hot.problem"), "hugetlb");
	child_finish(&server);
	set_file(pool, "0");
}

SCENARIO(an_idle_service_keeps_the_ordinary_verdict)
{
	struct child server;
	char *text;

	NEEDS_METHOD();
	server = serve("64M:1:cold");
	text = must("numatrace where --hot -p %d", server.pid);
	fputs(text, stderr);
	EXPECT_LE(widest_line(text), 80);
	EXPECT_CONTAINS(text, "resident_remote");
	EXPECT_CONTAINS(unwrapped(text), "sampled pages were touched in 8");
}
