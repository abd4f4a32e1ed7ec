/* SPDX-License-Identifier: GPL-2.0-only */
/* Fill node 0, and look up its owners in what doctor and a trace print. */
#pragma once

#include <numa.h>
#include <sys/stat.h>

#include "lib/scenario.h"

#define NODE0 "/sys/devices/system/node/node0/"
#define POOL NODE0 "hugepages/hugepages-2048kB/nr_hugepages"
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "
#define WITH_UNIT_RIGHTS                                                                \
	AS_NOBODY "--inh-caps +sys_ptrace,+dac_read_search --ambient-caps +sys_ptrace," \
		  "+dac_read_search "

static inline json_t *doctor_as(const char *user)
{
	set_sysctl("vm/stat_refresh", 1);
	return last_json_line(
		must("cp -u $(which numatrace) /scratch/ && %s/scratch/numatrace doctor -j", user));
}

static inline json_t *owner_named(json_t *report, int node, const char *name)
{
	json_t *owner;
	size_t i;

	json_array_foreach(json_at(report, xasprintf("nodes.%d.contents.owners", node)), i, owner)
		if (!strcmp(string_at(owner, "name"), name))
			return owner;
	die("node %d has no owner %s: %s", node, name, json_dumps(json_at(report, "nodes"), 0));
}

#define EXPECT_OWNER(report, node, name, holding, bytes)              \
	do {                                                          \
		json_t *owner_ = owner_named(report, node, name);     \
                                                                      \
		EXPECT_STREQ(holding, string_at(owner_, "holding"));  \
		EXPECT_WITHIN(number_at(owner_, "bytes"), bytes, 15); \
	} while (0)

static inline struct child start_load(const char *steps)
{
	struct child load = child_start("exec load %s where wait", steps);

	child_await(&load, "node0 ");
	return load;
}

/* A name that is not found leaves a dentry, and a long name a second object. */
static inline void fill_node0_with_slab(int64_t bytes)
{
	struct stat status;
	char path[256];

	numa_run_on_node(0);
	for (int i = 0; i % 1024 || file_read_field("SReclaimable", NODE0 "meminfo") < bytes; i++) {
		snprintf(path, sizeof(path), "/scratch/%0240d", i);
		stat(path, &status);
	}
	numa_run_on_node(-1);
}

/* The intervals of a recording that name owners for @node. */
static inline json_t *intervals_with_owners(const char *recording, int node)
{
	char *rest = file_read("%s", recording), *text;
	json_t *found = json_array();

	while ((text = strsep(&rest, "\n"))) {
		json_t *line = last_json_line(text);

		if (!strcmp(string_at(line, "type"), "interval") &&
		    json_object_get(json_at(line, xasprintf("nodes.%d.contents", node)), "owners"))
			json_array_append(found, line);
	}
	return found;
}
