// SPDX-License-Identifier: GPL-2.0-only
/* Targets, rows, services and cures under cgroup v1, alone and beside cgroup v2. */
// kernels: 6.1
#include <sys/param.h>

#include "lib/scenario.h"
#include "lib/services.h"

#define UNIT "system.slice/db.service"

/* As systemd mounts them. The first test's mounts stay for the others. */
static void use_cgroup_v1(bool is_hybrid)
{
	if (access(CGROUPS "systemd", F_OK))
		must("umount " CGROUPS "; mount -t tmpfs cgroups " CGROUPS " && cd " CGROUPS " && "
		     "mkdir memory cpuset systemd unified && "
		     "mount -t cgroup -o memory cgroup memory && "
		     "mount -t cgroup -o cpuset cgroup cpuset && "
		     "mount -t cgroup -o none,name=systemd cgroup systemd && "
		     "echo 1 >cpuset/cgroup.clone_children");
	run("find " CGROUPS " -depth -mindepth 2 -type d -delete; umount " CGROUPS "unified");
	if (is_hybrid)
		must("mount -t cgroup2 cgroup " CGROUPS "unified");
}

/* Make the cgroup in each of these hierarchies; returns a shell prefix that enters it. */
static char *make_in(const char *hierarchies, const char *path)
{
	must("for h in %s; do mkdir -p " CGROUPS "$h/%s; done", hierarchies, path);
	return xasprintf("for h in %s; do echo $$ >" CGROUPS "$h/%s/cgroup.procs; done && exec",
			 hierarchies, path);
}

static int64_t bytes_of_cgroup(const struct traced *traced, const char *path)
{
	json_t *row = first_where(traced->summary, "cgroups", "path=%s", path);

	if (!row)
		die("no row for the cgroup %s: %s", path, traced->tracer.out);
	return user_bytes_on(row, 0) + user_bytes_on(row, 1);
}

static const char *advice_of(const struct traced *traced, const char *id)
{
	return string_at(finding_of(traced, id), "advice");
}

SCENARIO(a_target_covers_what_is_below_it_and_what_moves_in)
{
	struct child mover = child_start("exec load name=mover cpus=1 wait touch=16M");
	struct traced traced;
	char *enter;

	use_cgroup_v1(false);
	enter = make_in("memory", "db/worker");
	traced = trace_start("--cgroup db --by cgroup");
	must("%s load cpus=0 name=inside touch=24M", enter);
	/* A namesake in another hierarchy is another cgroup. */
	must("%s load cpus=0 name=outside touch=32M", make_in("cpuset", "db"));
	set_file(CGROUPS "memory/db/cgroup.procs", xasprintf("%d", mover.pid));
	child_finish(&mover);
	trace_stop(&traced);
	EXPECT_CONTAINS(traced.tracer.out, "cgroup db (v1, memory)");
	EXPECT_FALSE(first_where(traced.summary, "processes", "comm=outside"));
	EXPECT_WITHIN(bytes_of_cgroup(&traced, "/db/worker"), 24 * MIB, 5);
	EXPECT_WITHIN(bytes_of_cgroup(&traced, "/db"), 16 * MIB, 2);
}

static void expect_a_row_each(struct __test_metadata *_metadata, const char *hierarchies)
{
	char *db = make_in(hierarchies, UNIT);
	char *web = make_in(hierarchies, "system.slice/web.service");
	struct traced traced;

	/* Whoever runs it first is charged for reading the program. */
	must("load touch=1M");
	traced = trace_start("--by cgroup");
	must("%s load touch=24M", db);
	must("%s load touch=40M", web);
	trace_stop(&traced);
	EXPECT_WITHIN(bytes_of_cgroup(&traced, "/" UNIT), 24 * MIB, 5);
	EXPECT_WITHIN(bytes_of_cgroup(&traced, "/system.slice/web.service"), 40 * MIB, 5);
}

SCENARIO(rows_are_systemds_units_though_they_have_no_controller)
{
	use_cgroup_v1(false);
	expect_a_row_each(_metadata, "systemd");
}

SCENARIO(a_cgroup_v2_that_nobody_uses_gives_no_rows)
{
	use_cgroup_v1(true);
	expect_a_row_each(_metadata, "memory");
}

SCENARIO(a_limit_is_seen_in_a_hybrid_set_up)
{
	struct traced traced;
	struct child reader;
	int64_t paged_out;
	char *enter;

	use_cgroup_v1(true);
	enter = make_in("unified systemd memory", UNIT);
	set_file(CGROUPS "memory/" UNIT "/memory.limit_in_bytes", "32M");
	must("truncate -s 128M /scratch/read.data");
	traced = trace_start("--cgroup " UNIT);
	/* Only the third pass shows that it goes back for pages that it has read again. */
	reader = child_start("%s load cpus=0 read=/scratch/read.data read=/scratch/read.data "
			     "read=/scratch/read.data wait",
			     enter);
	child_await(&reader, "step 1");
	trace_stop(&traced);
	child_finish(&reader);
	paged_out = file_read_field("pgpgout", CGROUPS "memory/" UNIT "/memory.stat");
	EXPECT_STREQ("memcg_limit", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "memcg_limit"), "is 32 MiB, on the cgroup /" UNIT ".");
	EXPECT_CONTAINS(advice_of(&traced, "memcg_limit"), "memory.limit_in_bytes");
	EXPECT_FALSE(strstr(advice_of(&traced, "memcg_limit"), "memory.max"));
	EXPECT_WITHIN(number_at(traced.summary, "totals.stalls.memcg_reclaim.freed_bytes"),
		      paged_out * getpagesize(), 3);
}

/* This is how RHEL 7 is traced. */
SCENARIO(a_target_and_its_limit_are_seen_without_bpf)
{
	struct child reader;
	struct traced traced;

	use_cgroup_v1(false);
	must("truncate -s 96M /scratch/read.data");
	reader = child_start(
		"%s load cpus=0 wait read=/scratch/read.data read=/scratch/read.data wait",
		make_in("systemd memory", UNIT));
	child_await(&reader, "step 1");
	set_file(CGROUPS "memory/" UNIT "/memory.limit_in_bytes", "32M");
	traced = trace_start("--no-bpf --by cgroup --cgroup " UNIT);
	child_nudge(&reader);
	child_await(&reader, "step 2");
	trace_stop(&traced);
	EXPECT_STREQ("memcg_limit", traced.warnings);
	EXPECT_CONTAINS(advice_of(&traced, "memcg_limit"), "memory.limit_in_bytes");
	EXPECT_EQ(file_read_number(CGROUPS "memory/" UNIT "/memory.failcnt") +
			  MAX(file_read_number(CGROUPS "memory/" UNIT "/memory.memsw.failcnt"), 0),
		  number_at(traced.summary, "cgroup_limits.0.events.hits"));
	EXPECT_EQ(1, json_array_size(json_at(traced.summary, "processes")));
	EXPECT_STREQ("/" UNIT, string_at(traced.summary, "cgroups.0.path"));
	child_finish(&reader);
}

SCENARIO(a_cpuset_is_named_as_the_cause_of_reclaim)
{
	struct traced traced;
	char *enter;

	use_cgroup_v1(false);
	enter = make_in("cpuset", "confined");
	set_file(CGROUPS "cpuset/confined/cpuset.mems", "0");
	fill_node0_with_cache("/scratch/cache.data");
	traced = trace_start("--cgroup confined");
	must("%s load cpus=0 touch=128M", enter);
	trace_stop(&traced);
	EXPECT_STREQ("bound_reclaim", traced.warnings);
	EXPECT_CONTAINS(advice_of(&traced, "bound_reclaim"), "cpuset.mems");
	EXPECT_FALSE(strstr(advice_of(&traced, "bound_reclaim"), "AllowedMemoryNodes"));
}

SCENARIO(a_cpuset_apart_is_named_and_its_cure_works)
{
	struct child server;
	struct traced traced;
	char *enter;

	use_cgroup_v1(false);
	enter = make_in("systemd cpuset", UNIT);
	set_file(CGROUPS "cpuset/" UNIT "/cpuset.cpus", "0");
	set_file(CGROUPS "cpuset/" UNIT "/cpuset.mems", "1");
	set_file(CGROUPS "cpuset/system.slice/cpuset.mems", "1");
	server = child_start("%s load touch=64M wait", enter);
	child_await(&server, "step 1");
	traced = trace_run("--cgroup " CGROUPS "cpuset/system.slice -d 1s");
	EXPECT_STREQ("cpuset_apart", traced.warnings);
	EXPECT_STREQ("load in db.service", string_at(traced.summary, "services.0.name"));
	paste_commands(finding_of(&traced, "cpuset_apart"));
	traced = trace_run("--cgroup " UNIT " -d 1s");
	EXPECT_STREQ("", traced.warnings);
	EXPECT_LE(number_at(service_with(&traced, server.pid), "remote_percent"), 10);
	child_finish(&server);
}

SCENARIO(no_command_asks_for_a_node_that_is_exclusive_to_another_cpuset)
{
	struct child server;
	struct traced traced;
	char *enter;

	use_cgroup_v1(false);
	enter = make_in("cpuset", "a");
	make_in("cpuset", "b");
	set_file(CGROUPS "cpuset/a/cpuset.cpus", "0");
	set_file(CGROUPS "cpuset/a/cpuset.mems", "1");
	set_file(CGROUPS "cpuset/b/cpuset.mems", "0");
	set_file(CGROUPS "cpuset/b/cpuset.mem_exclusive", "1");
	server = child_start("%s load touch=64M wait", enter);
	child_await(&server, "step 1");
	traced = trace_run("--cgroup a -d 1s");
	child_finish(&server);
	EXPECT_STREQ("cpuset_apart", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "cpuset_apart"), "mem_exclusive keeps node 0");
	EXPECT_EQ(0, json_array_size(json_at(finding_of(&traced, "cpuset_apart"), "commands")));
}

SCENARIO(a_service_that_sleeps_at_its_limit_is_named)
{
	struct child server;
	struct traced traced;
	char *enter;

	use_cgroup_v1(false);
	enter = make_in("memory", "pod/db");
	set_file(CGROUPS "memory/pod/memory.limit_in_bytes", "32M");
	must("cd " CGROUPS "memory/pod && echo 1 | tee memory.oom_control db/memory.oom_control");
	server = child_start("%s load touch=64M wait", enter);
	must("until grep -q 'under_oom 1' " CGROUPS
	     "memory/pod/memory.oom_control; do sleep 0.1; done");
	traced = trace_run("--cgroup pod -d 1s");
	EXPECT_STREQ("memcg_limit", traced.warnings);
	EXPECT_CONTAINS(TEXT_OF(&traced, "memcg_limit"),
			"stopped at the memory limit of the cgroup /pod.");
	set_file(CGROUPS "memory/pod/memory.limit_in_bytes", "128M");
	child_await(&server, "step 1");
	traced = trace_run("--no-bpf --cgroup pod -d 1s");
	EXPECT_STREQ("", traced.warnings);
	child_finish(&server);
}

SCENARIO(containers_that_only_cgroup_v1_knows_get_a_row_each)
{
	use_cgroup_v1(true);
	make_in("unified", "system.slice/docker.service");
	expect_a_row_each(_metadata, "systemd memory");
}

SCENARIO(where_finds_the_members_and_their_charges)
{
	struct child server;
	json_t *report;

	for (int is_hybrid = 0; is_hybrid < 2; is_hybrid++) {
		use_cgroup_v1(is_hybrid);
		server = child_start(
			"%s load bind=1 touch=32M wait",
			make_in(is_hybrid ? "unified memory" : "systemd memory", UNIT "/inner"));
		child_await(&server, "step 1");
		report = last_json_line(must("numatrace where -j --cgroup " UNIT));
		child_finish(&server);
		EXPECT_EQ(server.pid, number_at(report, "processes.0.pid"));
		EXPECT_WITHIN(sum_where(report, "cgroup.anon", "bytes", "node=1"), 32 * MIB, 5);
	}
}

SCENARIO(verify_confines_itself_and_leaves_no_cpuset_behind)
{
	json_t *report;

	use_cgroup_v1(true);
	set_file(CGROUPS "cpuset/cgroup.clone_children", "0");
	report = last_json_line(must("numatrace verify --yes --dir /scratch -j --case cpuset-0"));
	set_file(CGROUPS "cpuset/cgroup.clone_children", "1");
	EXPECT_STREQ("pass", string_at(first_where(report, "cases", "name=cpuset-0"), "verdict"));
	EXPECT_STREQ("", must("find " CGROUPS " -name 'numatrace*'"));
}

TEST_HARNESS_MAIN
