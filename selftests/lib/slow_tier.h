/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of services share in a guest whose node 2 is slow. */
#pragma once

#include "lib/scenario.h"
#include "lib/services.h"
#include "lib/terminal.h"

#define DEMOTION "/sys/kernel/mm/numa/demotion_enabled"

/* A scenario that starts with demotion off too. */
#define TIER_SCENARIO(name)                                           \
	static void name##_tiered(struct __test_metadata *_metadata); \
	SCENARIO(name)                                                \
	{                                                             \
		set_file(DEMOTION, "0");                              \
		name##_tiered(_metadata);                             \
	}                                                             \
	static void name##_tiered(struct __test_metadata *_metadata)

static inline struct child serve(const char *pools)
{
	struct child child = child_start("exec taskset -c 0 pools %s", pools);

	child_await(&child, "ready");
	return child;
}

static inline json_t *look(const char *options, const struct child *server)
{
	return last_json_line(must("numatrace where %s -j -p %d", options, server->pid));
}

/* Its anonymous memory on a node, by numa_maps. */
static inline int64_t bytes_on(const struct child *server, int node)
{
	return getpagesize() *
	       atoll(must("grep -v file= /proc/%d/numa_maps | grep -o ' N%d=[0-9]*' | "
			  "awk -F= '{ pages += $2 } END { print pages + 0 }'",
			  server->pid, node));
}
