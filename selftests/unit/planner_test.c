// SPDX-License-Identifier: GPL-2.0-only
/* The plan, its commands and its lasting forms for machines that are built by hand. */
#include "cmd/plan/plan.h"
#include "judge/rule.h"
#include "lib/harness.h"
#include "lib/toy_machine.h"
#include "util/text.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct machine machine;
static struct plan plan;

static const char *node_cpus(int node)
{
	return idset_format(&machine.host.nodes[node].cpus);
}

static struct service *add(const char *cpus, int load, int node, int64_t gib)
{
	struct service *service = machine_add(&machine, cpus, load);

	machine_map(&machine, service, node, gib * GIB);
	return service;
}

/* All commands in order, or why the first service stays. */
static const char *outcome(void)
{
	char *text = NULL;

	program_invocation_name = "numatrace";
	plan = machine_plan(&machine);
	for (size_t step = 0; step < plan.nr_moves; step++) {
		struct commands commands = {};

		cure_by_plan(&commands, &plan, &plan.occupants[plan.order[step]]);
		for (size_t i = 0; i < commands.count; i++)
			text_join(&text, "; ", "%s", commands.items[i]);
	}
	return text ?: hold_words(plan.occupants->hold);
}

static const char *lasting(void)
{
	size_t count;
	struct lasting *forms = lasting_forms(&plan, plan.occupants, &count);
	char *text = xstrdup("");

	for (size_t i = 0; i < count; i++)
		for (size_t line = 0; line < forms[i].lines.count; line++)
			text_join(&text, "|", "%s", forms[i].lines.items[line]);
	return text;
}

TEST(a_list_of_alternating_cpus_is_whole)
{
	char *list = NULL;

	for (int cpu = 1; cpu < 512; cpu += 2)
		text_join(&list, ",", "%d", cpu);
	machine_begin(&machine, 2, 256, 64 * GIB);
	add(NULL, 4000, 1, 20);
	EXPECT_STREQ(xasprintf("numatrace move -p 1 --cpus %s --to 1", list), outcome());
}

TEST(what_is_well_placed_idle_or_pinned_on_purpose_stays)
{
	machine_begin(&machine, 2, 4, 64 * GIB);
	add("0,2", 1500, 0, 10);
	add("4,6", 1500, 0, 10);
	add(NULL, 0, 0, 10);
	EXPECT_STREQ("it is well placed", outcome());
	machine_begin(&machine, 2, 4, 64 * GIB);
	add(NULL, 3000, 0, 10)->pins_threads = true;
	EXPECT_CONTAINS(outcome(), "one by one");
}

TEST(new_cpus_are_neither_isolated_nor_a_neighbour_s)
{
	machine_begin(&machine, 2, 8, 64 * GIB);
	machine.host.isolated_cpus = idset_of_list("3");
	add("0-1", 1500, 1, 10)->neighbour_cpus = idset_of_list("5");
	EXPECT_STREQ("numatrace move -p 1 --cpus 1,7 --to 1", outcome());
}

TEST(no_thread_of_a_busy_core_is_handed_out)
{
	machine_begin(&machine, 2, 8, 64 * GIB);
	machine.host.cores = "1,9 3,11 5,13 7,15";
	machine.host.isolated_cpus = idset_of_list("11");
	add("0-1", 1500, 1, 10);
	add("9", 100, 1, 1);
	add("11", 100, 1, 1);
	EXPECT_STREQ("numatrace move -p 1 --cpus 5,7 --to 1", outcome());
	/* With too few left there, it goes to the other node instead of sharing. */
	machine.services->neighbour_cpus = idset_of_list("13,15");
	EXPECT_STREQ("numatrace move -p 1 --cpus 0,2 --to 0", outcome());
}

static const char *description(void)
{
	char *text = NULL;

	describe_move(&plan, plan.occupants, &text);
	return text;
}

TEST(only_a_short_move_that_needs_no_reclaim_blocks_the_service)
{
	machine_begin(&machine, 2, 1, 512 * GIB);
	add("0", 900, 1, 300)->pins_threads = true;
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
	/* 150 s to copy, and 4 us for each of 79 million pages. */
	EXPECT_CONTAINS(description(), "0.6 GiB a second, that takes about 8 min");
	machine.services->mappings->kind = MAPPING_HUGETLB;
	outcome();
	EXPECT_CONTAINS(description(), "2.0 GiB a second, that takes about 2 min");

	machine_begin(&machine, 2, 1, GIB);
	machine_map(&machine, machine_add(&machine, "0", 900), 1, 100 * MIB);
	EXPECT_STREQ("migratepages 1 1 0", outcome());
	EXPECT_CONTAINS(description(), "blocks it for about 160 ms");
	machine.now[0] =
		(struct node_sample){ 0, 60 * MIB, 800 * MIB, .idle_cache_bytes = 800 * MIB };
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
}

TEST(what_may_be_pinned_is_not_moved)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 1, 10);
	machine_map(&machine, service, 0, 5 * GIB);
	service->pinned_bytes = 10 * GIB;
	EXPECT_STREQ("pinned pages cannot move", outcome());
	EXPECT_STREQ("numactl --physcpubind=0 --preferred=0", lasting());
	service->pinned_bytes = GIB;
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
	EXPECT_EQ(9 * GIB, choice_of(plan.occupants)->moved_bytes);
	EXPECT_CONTAINS(description(), "allocated on node 0 from the start");

	machine_begin(&machine, 2, 1, 64 * GIB);
	add(NULL, 900, 1, 10)->pinned_bytes = 10 * GIB;
	EXPECT_STREQ("numatrace move -p 1 --cpus 1 --to 1", outcome());
	EXPECT_EQ(0, choice_of(plan.occupants)->moved_bytes);
}

TEST(a_gpu_s_memory_is_not_emptied)
{
	struct service *service;

	machine_begin(&machine, 3, 1, 16 * GIB);
	machine.host.nodes[2].cpus = (struct idset){};
	service = add("0", 900, 2, 12);
	EXPECT_STREQ("it is well placed", outcome());
	machine_map(&machine, service, 1, 100 * MIB);
	EXPECT_STREQ("migratepages 1 1 0", outcome());
	EXPECT_EQ(100 * MIB, choice_of(plan.occupants)->moved_bytes);
}

TEST(the_kubelet_is_given_only_settings_that_it_starts_with)
{
	for (int nodes = 8; nodes <= 9; nodes++) {
		struct service *service;
		size_t count;

		machine_begin(&machine, nodes, 2, 64 * GIB);
		service = add(node_cpus(0), 900, 1, 10);
		service->unit = "container 0123456789ab";
		service->cgroup = "/kubepods/pod7d9f0c1e41aa4b2c9d3e0123456789ab/" ID;
		outcome();
		EXPECT_STREQ(xasprintf("cpuManagerPolicy: static|kubeReserved:|  cpu: 500m%s",
				       nodes > 8 ? "" : "|topologyManagerPolicy: best-effort"),
			     lasting());
		EXPECT_CONTAINS(lasting_forms(&plan, plan.occupants, &count)->text,
				"stop the kubelet, and delete /var/lib/kubelet/cpu_manager_state");
	}
}

TEST(a_move_waits_for_the_room_that_another_frees)
{
	machine_begin(&machine, 2, 4, 64 * GIB);
	add(node_cpus(0), 3000, 1, 30)->pins_threads = true;
	add(node_cpus(1), 3000, 0, 20)->pins_threads = true;
	machine.now[0].free_bytes = 20 * GIB;
	EXPECT_STREQ("numatrace move -p 2 --to 1; numatrace move -p 1 --to 0", outcome());
	machine.now[1].free_bytes = 10 * GIB;
	EXPECT_CONTAINS(outcome(), "no node has both the room");
}

TEST(threads_go_to_memory_that_is_shared_or_bound)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 1, 10);
	service->mappings->common_bytes = 10 * GIB;
	EXPECT_STREQ("numatrace move -p 1 --cpus 1 --to 1", outcome());
	service->mappings->common_bytes = 0;
	service->mappings->policy = "bind:1";
	add("1", 900, 1, 10)->pins_threads = true;
	EXPECT_CONTAINS(outcome(), "its memory policy");
	EXPECT_STREQ("numactl --physcpubind=0 --preferred=0", lasting());
}

TEST(of_a_crowd_the_least_moves_whatever_libraries_it_leaves_behind)
{
	machine_begin(&machine, 2, 1, 64 * GIB);
	for (int i = 0; i < 2; i++) {
		struct service_mapping *libraries =
			machine_map(&machine, add("0", i ? 510 : 490, 0, 2 - i), 0, 20 * MIB);

		libraries->kind = MAPPING_FILE;
		libraries->common_bytes = 20 * MIB;
	}
	EXPECT_STREQ("numatrace move -p 2 --cpus 1 --to 1", outcome());
}

TEST(a_family_moves_with_one_command)
{
	struct service *service;

	machine_begin(&machine, 2, 2, 64 * GIB);
	service = add(NULL, 900, 1, 10);
	*APPEND(service->pids, service->nr_pids) = 2;
	EXPECT_STREQ("numatrace move -p 1 --cpus 1,3 --to 1", outcome());
}

TEST(of_many_nodes_the_nearest_that_suffice_are_interleaved)
{
	struct service *service;

	machine_begin(&machine, 4, 2, 64 * GIB);
	service = add(NULL, 1600, 2, 60);
	machine_map(&machine, service, 0, 30 * GIB);
	service->unit = "mysql.service";
	service->cgroup = "/system.slice/mysql.service";
	*APPEND(service->code, service->nr_code) =
		(struct service_code){ "/usr/sbin/mysqld", true };
	EXPECT_STREQ("numatrace move -p 1 --cpus 2-3,6-7 --to 2-3", outcome());
	EXPECT_STREQ("[Service]|CPUAffinity=|CPUAffinity=2-3,6-7|NUMAPolicy=interleave|NUMAMask=|"
		     "NUMAMask=2-3|[mysqld]|loose_innodb_numa_interleave=ON",
		     lasting());
}

TEST(a_container_s_cpuset_is_widened_unless_its_folder_cannot_be_typed)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 1, 10);
	service->unit = "container web";
	service->cgroup = "/docker/" ID;
	service->cpuset_cpus = idset_of_list("0");
	service->cpuset_nodes = idset_of_list("1");
	*APPEND(service->limits, service->nr_limits) =
		(struct cpuset_limit){ "/cg/$(a) b", idset_of_list("1") };
	EXPECT_STREQ("echo 0-1 > '/cg/$(a) b/cpuset.mems'; numatrace move -p 1 --to 0", outcome());
	EXPECT_STREQ("--cpuset-cpus=0|--cpuset-mems=0-1", lasting());
	service->limits->folder = "/cg/a\nb";
	EXPECT_CONTAINS(outcome(), "its cpuset");
}

static const char *widening(const char *folder, bool is_v1)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 1, 1);
	service->cpuset_cpus = idset_of_list("0");
	service->cpuset_nodes = idset_of_list("1");
	service->cpuset_is_v1 = is_v1;
	*APPEND(service->limits, service->nr_limits) =
		(struct cpuset_limit){ xasprintf("/sys/fs/cgroup/%s", folder), idset_of_list("1") };
	return strtok(xstrdup(outcome()), ";");
}

TEST(a_cpuset_that_systemd_writes_is_widened_through_systemd)
{
	static const char *const units[][2] = {
		{ "db.slice", "set-property --runtime db.slice" },
		{ "db.slice/db-a.slice/db.service", "set-property --runtime db.service" },
		{ "system.slice/_memory.service", "set-property --runtime memory.service" },
		{ "machine.slice/a\\x2db.scope", "set-property --runtime 'a\\x2db.scope'" },
		{ "user.slice/user@7.service", "set-property --runtime 'user@7.service'" },
		{ "user.slice/user@7.service/app.slice/db.service",
		  "--user -M 7@ set-property --runtime db.service" },
	};
	static const char *const others[] = { "db", "system.slice/db.service/workers",
					      "machine.slice/a.scope/system.slice/db.service" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		EXPECT_STREQ(xasprintf("systemctl %s AllowedMemoryNodes=0-1", units[i][1]),
			     widening(units[i][0], false));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_STREQ(xasprintf("echo 0-1 > /sys/fs/cgroup/%s/cpuset.mems", others[i]),
			     widening(others[i], false));
	EXPECT_CONTAINS(widening("db.slice/db.service", true), "echo 0-1 >");
}

TEST(two_cpusets_below_one_parent_do_not_undo_each_other)
{
	machine_begin(&machine, 3, 1, 64 * GIB);
	for (int i = 0; i < 2; i++) {
		struct service *service = add(node_cpus(i), 900, 2, 10);

		service->unit = "multi.service";
		service->cpuset_cpus = service->allowed_cpus;
		service->cpuset_nodes = idset_of_list("2");
		*APPEND(service->limits, service->nr_limits) =
			(struct cpuset_limit){ "/p", idset_of_list("2") };
	}
	EXPECT_STREQ("echo 0-2 > /p/cpuset.mems; numatrace move -p 1 --to 0; "
		     "echo 0-2 > /p/cpuset.mems; numatrace move -p 2 --to 1",
		     outcome());
	EXPECT_STREQ("numactl --physcpubind=0 --preferred=0", lasting());
}

TEST(a_crowd_that_cannot_part_is_not_called_well_placed)
{
	machine_begin(&machine, 2, 1, 64 * GIB);
	for (int i = 0; i < 2; i++)
		add("0", 450, 0, 10)->mappings->policy = "bind:0";
	EXPECT_CONTAINS(outcome(), "shares its node");
}

static void weigh_restarts(void)
{
	struct header header = { machine.host };
	struct window window = { &header,
				 { .nodes = machine.now, .nr_nodes = machine.host.nr_nodes } };

	plan_weigh_restarts(&plan, &window);
}

static const char *after_restart(int index)
{
	size_t count;

	weigh_restarts();
	return lasting_forms(&plan, &plan.occupants[index], &count)->lines.items[0];
}

TEST(containers_that_their_cpusets_crowd_are_told_where_to_start)
{
	machine_begin(&machine, 2, 1, 64 * GIB);
	for (int i = 0; i < 2; i++) {
		struct service *service = add("0", 450, 0, 20 - 10 * i);

		service->unit = xasprintf("container %d", i);
		service->cgroup = "/docker/" ID;
		service->cpuset_cpus = idset_of_list("0");
		service->cpuset_nodes = idset_of_list("0-1");
	}
	EXPECT_CONTAINS(outcome(), "shares its node");
	EXPECT_STREQ("--cpuset-cpus=1", after_restart(1));
}

TEST(what_swaps_for_its_binding_is_interleaved_if_another_node_has_room)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 0, 58);
	service->mappings->policy = "bind:0";
	service->swap_bytes = 20 * GIB;
	outcome();
	EXPECT_STREQ("numactl --physcpubind=0-1 --interleave=0-1", after_restart(0));
	EXPECT_CONTAINS(hold_words(plan.occupants->hold), "outgrown its node");
	add("1", 900, 1, 50);
	outcome();
	weigh_restarts();
	EXPECT_EQ(HOLD_WELL_PLACED, plan.occupants->hold);
}

TEST(what_starves_its_node_of_cache_is_interleaved)
{
	machine_begin(&machine, 2, 1, 64 * GIB);
	add("0", 900, 0, 55);
	machine.now[0].evicted_bytes = machine.now[0].read_again_bytes = GIB;
	EXPECT_STREQ("it is well placed", outcome());
	EXPECT_STREQ("numactl --physcpubind=0-1 --interleave=0-1", after_restart(0));
}

TEST(threads_go_to_the_node_that_a_policy_prefers)
{
	machine_begin(&machine, 2, 1, 64 * GIB);
	add("0", 900, 1, 10)->mappings->policy = "prefer:1";
	EXPECT_STREQ("taskset -apc 1 1; migratepages 1 0 1", outcome());
}

TEST(free_huge_pages_are_room_for_a_pool_of_them)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 64 * GIB);
	service = add("0", 900, 1, 20);
	service->mappings->kind = MAPPING_HUGETLB;
	service->pins_threads = true;
	machine.now[0].free_bytes = 5 * GIB;
	EXPECT_CONTAINS(outcome(), "no node has both the room");
	placement_add(&service->free_huge, 0, 20 * GIB);
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
}

TEST(an_interleaved_mapping_excuses_only_itself)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 128 * GIB);
	service = add("0", 900, 0, 15);
	placement_add(&service->mappings->memory, 1, 15 * GIB);
	service->memory.bytes += 15 * GIB;
	service->mappings->policy = "interleave:0-1";
	EXPECT_CONTAINS(outcome(), "on purpose");
	machine_map(&machine, service, 1, 25 * GIB);
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
}

TEST(what_is_pinned_to_a_node_that_it_overflows_gets_the_cpus_of_both)
{
	struct service *service;

	machine_begin(&machine, 2, 1, 128 * GIB);
	service = add("0", 900, 1, 120);
	machine_map(&machine, service, 0, 40 * GIB);
	EXPECT_STREQ("numatrace move -p 1 --cpus 0-1 --to 0-1", outcome());
}

/* Nodes 0 to 2 have four CPUs each, and node 3 is slow. Its memory is taken to be demoted. */
static void begin_with_tiers(void)
{
	machine_begin(&machine, 4, 4, 64 * GIB);
	machine_make_slow(&machine, 3);
	strcpy(machine.host.settings.values[SETTING_NUMA_BALANCING], "2");
}

TEST(slow_memory_is_neither_moved_nor_counted_and_the_lasting_form_allows_promotion)
{
	struct service *service;

	begin_with_tiers();
	service = add(node_cpus(0), 2000, 1, 20);
	machine_map(&machine, service, 3, 60 * GIB);
	EXPECT_STREQ("numatrace move -p 1 --to 0", outcome());
	EXPECT_EQ(20 * GIB, choice_of(plan.occupants)->moved_bytes);
	EXPECT_STREQ("numactl --physcpubind=0,4,8,12", lasting());
	service->unit = "db.service";
	service->cgroup = "/system.slice/db.service";
	EXPECT_STREQ("[Service]|CPUAffinity=|CPUAffinity=0,4,8,12|NUMAPolicy=default|NUMAMask=",
		     lasting());
	service->mappings[1].policy = "prefer:3";
	EXPECT_STREQ("[Service]|CPUAffinity=|CPUAffinity=0,4,8,12", lasting());

	begin_with_tiers();
	machine_map(&machine, add(node_cpus(0), 2000, 0, 20), 3, 60 * GIB);
	EXPECT_STREQ("it is well placed", outcome());
}

TEST(a_large_server_is_not_interleaved_over_a_slow_node)
{
	struct service *service;

	begin_with_tiers();
	service = add(NULL, 10000, 0, 60);
	machine_map(&machine, service, 1, 10 * GIB);
	*APPEND(service->code, service->nr_code) =
		(struct service_code){ "/usr/sbin/mysqld", true };
	EXPECT_STREQ("numatrace move -p 1 --to 0-2", outcome());
	EXPECT_STREQ("numactl --physcpubind=0-2,4-6,8-10,12-14 --interleave=0-2", lasting());
}

TEST(a_service_that_is_stranded_is_not_called_well_placed)
{
	begin_with_tiers();
	strcpy(machine.host.settings.values[SETTING_NUMA_BALANCING], "0");
	machine_map(&machine, add(node_cpus(0), 2000, 0, 1), 3, 20 * GIB);
	EXPECT_STREQ(hold_words(HOLD_SLOW), outcome());
}

TEST(latency_chooses_between_nodes_that_the_distances_call_equal)
{
	for (int slower = 1; slower <= 2; slower++) {
		machine_begin(&machine, 3, 4, 64 * GIB);
		for (int from = 0; from < 3; from++) {
			machine.host.nodes[from].latency_ns = from == slower ? 140 : 100;
			for (int to = 0; to < 3; to++)
				machine.host.nodes[from].distances[to] = from == to ? 10 : 20;
		}
		add(NULL, 5000, 0, 62);
		outcome();
		EXPECT_EQ(SITE_BIT(0) | SITE_BIT(3 - slower), choice_of(plan.occupants)->sites);
	}
}

TEST_HARNESS_MAIN
