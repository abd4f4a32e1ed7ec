// SPDX-License-Identifier: GPL-2.0-only
/* What is one service, what it is called, and the verdict on its placement. */
#include "lib/harness.h"
#include "lib/story.h"
#include "model/words.h"
#include "survey/survey.h"

static struct service *begin(const char *allowed, int load_on_0, int load_on_1)
{
	story_begin(2, 64 * GIB);
	return story_service(10, allowed, load_on_0, load_on_1);
}

static const char *verdict(void)
{
	story_pass(1);
	return story_end();
}

static const char *first_command(void)
{
	return story.judge.findings.items->commands.items[0];
}

TEST(remote_memory_is_moved_only_where_there_is_room)
{
	story_mapping(begin("0", 900, 0), "default", 2000, 8000);
	ASSERT_STREQ("resident_remote/", verdict());
	EXPECT_CONTAINS(first_command(), " move -p 10 --to 0");
	story_mapping(begin("0", 900, 0), "default", 2000, 60000);
	ASSERT_STREQ("resident_remote/", verdict());
	EXPECT_CONTAINS(first_command(), " move -p 10 --cpus 16-31,48-63 --to 1");
}

TEST(memory_in_the_same_socket_is_only_info)
{
	story_mapping(begin("0", 900, 0), "default", 0, 8000);
	story.header.host.nodes[0].distances = (int[]){ 10, 12 };
	ASSERT_STREQ("/resident_remote", verdict());
	EXPECT_CONTAINS(story.judge.findings.items->text, "within one socket");
}

TEST(a_file_on_one_node_is_not_interleaved_whatever_the_policy)
{
	struct service *service = begin("0", 900, 0);

	story_mapping(service, "interleave:0-1", 0, 8000);
	service->mappings->kind = MAPPING_FILE;
	EXPECT_CONTAINS(service_headline(service, &story.header.host),
			"although its policy is to interleave");
	EXPECT_STREQ("resident_remote/", verdict());
}

TEST(the_balancer_s_faults_settle_what_pinned_threads_leave_in_doubt)
{
	struct service *service = begin(NULL, 900, 900);
	struct fraction remote;

	story_mapping(service, "default", 4000, 4000);
	service->doubtful_bytes = service->mappings->remote_bytes;
	service->mappings->remote_bytes = 0;
	EXPECT_EQ(UNKNOWN, service_remote_accesses(service).part);
	service->local_faults = 900;
	service->remote_faults = 100;
	remote = service_remote_accesses(service);
	EXPECT_EQ(10, remote.part * 100 / remote.whole);
}

TEST(only_a_policy_that_took_effect_excuses_a_spread)
{
	story_mapping(begin("0", 900, 0), "interleave:0-1", 4000, 4000);
	EXPECT_STREQ("/", verdict());
	story_mapping(begin("0", 900, 0), "default", 4000, 4000);
	EXPECT_STREQ("resident_remote/", verdict());
	story_mapping(begin("0", 900, 0), "interleave:0-1", 100, 8000);
	EXPECT_STREQ("interleave_defeated/", verdict());
	EXPECT_CONTAINS(story.judge.findings.items->advice, "drop the cache");
	EXPECT_EQ(0, story.judge.findings.items->commands.count);
	story_mapping(begin("0", 900, 0), NULL, 4000, 4000);
	EXPECT_STREQ("/resident_remote", verdict());
}

static const char *verdict_with_balancer(int load, int64_t mib_on_each, int running_s)
{
	struct service *service = begin("0-1", load, load);

	story_mapping(service, "default", mib_on_each, mib_on_each);
	service->running_ns = running_s * NS_PER_S;
	story_set(SETTING_NUMA_BALANCING, "1");
	return verdict();
}

TEST(the_balancer_excuses_a_service_only_until_it_has_had_time)
{
	EXPECT_STREQ("/spread_over_nodes", verdict_with_balancer(900, 1000, 100));
	EXPECT_STREQ("spread_over_nodes/", verdict_with_balancer(900, 1000, 130));
	EXPECT_CONTAINS(story.judge.findings.items->text, "has not mended");
	EXPECT_STREQ("/spread_over_nodes", verdict_with_balancer(900, 16000, 130));
	EXPECT_STREQ("spread_over_nodes/", verdict_with_balancer(900, 16000, 160));
}

TEST(a_service_fits_a_node_only_with_cpus_to_spare_and_not_just_in_a_lull)
{
	struct service *service;

	story_mapping(begin("0-1", 12000, 12000), "default", 4000, 5000);
	EXPECT_STREQ("spread_over_nodes/", verdict());
	story_mapping(begin("0-1", 16000, 16000), "default", 4000, 5000);
	EXPECT_STREQ("/", verdict());
	service = begin("0-1", 900, 900);
	story_mapping(service, "default", 4000, 5000);
	service->peak_load = 40000;
	EXPECT_STREQ("/", verdict());
}

TEST(growth_does_not_hide_what_was_remote_before)
{
	struct service *service = begin("0", 900, 0);

	story_mapping(service, "default", 100, 8000);
	service->fresh_bytes = 6000 * MIB;
	EXPECT_STREQ("resident_remote/", verdict());
}

TEST(a_spread_service_must_be_busy_and_fit)
{
	story_mapping(begin("0-1", 900, 900), "default", 4000, 5000);
	ASSERT_STREQ("spread_over_nodes/", verdict());
	EXPECT_CONTAINS(first_command(), " move -p 10 --cpus 16-31,48-63 --to 1");
	story_mapping(begin("0-1", 5, 5), "default", 4000, 5000);
	EXPECT_STREQ("/", verdict());
	story_mapping(begin("0-1", 25000, 25000), "default", 4000, 5000);
	EXPECT_STREQ("/", verdict());
	story_mapping(begin("0-1", 900, 900), "default", 50000, 50000);
	EXPECT_STREQ("/", verdict());
}

TEST(pinned_workers_are_apart_only_without_memory_of_their_own)
{
	story_mapping(begin(NULL, 900, 900), "default", 8000, 100);
	EXPECT_STREQ("threads_apart/", verdict());
	story_mapping(begin(NULL, 900, 900), "default", 4000, 4000);
	EXPECT_STREQ("/", verdict());
}

TEST(memory_that_was_not_found_or_has_only_just_been_placed_is_not_judged)
{
	struct service *service = begin("0", 900, 0);

	story_mapping(service, "default", 0, 8000);
	service->memory.unplaced_bytes = 2 * GIB;
	EXPECT_EQ(UNKNOWN, service_remote_bytes(service));
	EXPECT_STREQ("/", verdict());
	service = begin("0", 900, 0);
	story_mapping(service, "default", 1000, 7100);
	service->fresh_bytes = 7000 * MIB;
	EXPECT_STREQ("/", verdict());
}

TEST(a_sample_that_found_too_little_does_not_end_a_warning)
{
	struct service *service;

	story_mapping(begin("0", 900, 0), "default", 0, 8000);
	story_pass(1);
	service = story_service(10, "0", 900, 0);
	story_mapping(service, "default", 0, 6000);
	service->memory.unplaced_bytes = 2 * GIB;
	EXPECT_STREQ("resident_remote/", verdict());
}

TEST(the_cure_for_a_cpuset_is_quoted_and_whole)
{
	struct service *service = begin("0", 900, 0);

	story_mapping(service, "default", 0, 8000);
	story_cpuset(service, "/cg/it's here");
	ASSERT_STREQ("cpuset_apart/", verdict());
	EXPECT_STREQ("echo 0-1 > '/cg/it'\\''s here/cpuset.mems'", first_command());
}

static const char *crowd(int64_t running_s, int load, int load_on_1)
{
	story_begin(2, 64 * GIB);
	for (int pid = 10; pid < 12; pid++) {
		struct service *service = story_service(pid, "0", load, 0);

		story_mapping(service, "default", 1000LL * pid, 0);
		service->running_ns = running_s * NS_PER_S;
	}
	story_mapping(story_service(12, "1", 0, load_on_1), "default", 0, 1000);
	return verdict();
}

TEST(a_crowd_is_one_finding_if_it_fills_its_cpus_while_a_node_is_idle)
{
	ASSERT_STREQ("node_crowded/", crowd(600, 15000, 10));
	EXPECT_EQ(2, story.judge.findings.items->pids.count);
	EXPECT_CONTAINS(first_command(), " move -p 10 --cpus 16-31,48-63 --to 1");
	EXPECT_STREQ("/node_crowded", crowd(10, 15000, 10));
	EXPECT_STREQ("/", crowd(600, 9000, 10));
	EXPECT_STREQ("/", crowd(600, 15000, 9000));
}

TEST(the_cures_of_several_services_do_not_choose_the_same_node)
{
	story_begin(2, 64 * GIB);
	for (int pid = 10; pid < 12; pid++)
		story_mapping(story_service(pid, "0-1", 4000, 4000), "default", 5000, 4000);
	ASSERT_STREQ("spread_over_nodes/", verdict());
	ASSERT_EQ(2, story.judge.findings.count);
	EXPECT_STRNE(strstr(first_command(), "--to"),
		     strstr(story.judge.findings.items[1].commands.items[0], "--to"));
}

TEST(one_file_gets_one_cure_and_each_of_its_users_a_finding)
{
	story_begin(3, 64 * GIB);
	for (int node = 0; node < 2; node++) {
		struct service *service =
			story_service(10 + node, node ? "1" : "0", node ? 0 : 500, node ? 900 : 0);

		story_mapping(service, "default", node ? 0 : 1000, node ? 1000 : 0);
		*APPEND(service->code, service->nr_code) =
			(struct service_code){ xstrdup("/bin/db"), true, xstrdup("8:1"), true };
		placement_add(&service->code->memory, 2, 20 * MIB);
	}
	ASSERT_STREQ("remote_executable/", verdict());
	ASSERT_EQ(2, story.judge.findings.count);
	EXPECT_CONTAINS(story.judge.findings.items[0].advice, "a file is cached in only one place");
	EXPECT_CONTAINS(story.judge.findings.items[1].advice, " move -p 11 --code --to 1");
}

TEST(a_service_that_has_ended_keeps_its_warning_and_gets_no_command)
{
	story_mapping(begin("0", 900, 0), "default", 0, 8000);
	story_pass(1);
	story_service(10, "0", 900, 0);
	story_service_row(10)->is_gone = true;
	ASSERT_STREQ("resident_remote/", verdict());
	EXPECT_EQ(0, story.judge.findings.items->commands.count);
}

TEST(the_code_of_a_brief_job_is_no_finding)
{
	for (int seconds = 2; seconds <= 80; seconds += 78) {
		story_begin(2, 64 * GIB);
		for (int second = 0; second <= seconds; second++) {
			struct service *service = story_service(10, "0", 900, 0);

			story_mapping(service, "default", 1000, 0);
			*APPEND(service->code, service->nr_code) =
				(struct service_code){ xstrdup("/bin/job"), true, xstrdup("8:1") };
			placement_add(&service->code->memory, 1, 20 * MIB);
			story_service_row(10)->is_gone = second == seconds;
			story_pass(1);
		}
		EXPECT_STREQ(seconds == 2 ? "/" : "remote_executable/", story_end());
	}
}

TEST(remote_code_is_listed_below_an_incident)
{
	struct service *service = begin("0", 900, 0);

	story_mapping(service, "default", 1000, 0);
	*APPEND(service->code, service->nr_code) =
		(struct service_code){ xstrdup("/bin/db"), true, xstrdup("8:1") };
	placement_add(&service->code->memory, 1, MIB);
	story_displace((struct story_loss){ 10, 11, NULL, ROOM_ALLOWED, 4000 });
	ASSERT_STREQ("remote_executable swapped_with_room/", verdict());
	EXPECT_STREQ("swapped_with_room", story.judge.findings.items->id);
}

TEST(remote_code_is_not_called_over_because_its_service_spills)
{
	for (int ends = 0; ends < 2; ends++) {
		story_begin(2, 64 * GIB);
		for (int second = 0; second <= 10; second++) {
			struct service *service = story_service(10, "0", 900, 0);
			int spilled = second < 3 ? 0 : 2000;

			story_mapping(service, "default", 1000, spilled);
			*APPEND(service->code, service->nr_code) =
				(struct service_code){ xstrdup("/bin/job"), true, xstrdup("8:1") };
			placement_add(&service->code->memory, 1, 20 * MIB);
			service->fresh_bytes = spilled * MIB;
			story_service_row(10)->is_gone = ends && second == 10;
			story_pass(1);
		}
		EXPECT_STREQ(ends ? "/" : "remote_executable/", story_end());
	}
}

TEST(a_name_has_the_arguments_that_differ_and_no_secret)
{
	char *others[] = { "db\n/etc/db\n--port=2\n", "db\n/etc/db\n--port=1\n/srv\n" };
	char *deep = xasprintf("db\n/a/%060d\n", 0), *alike = xasprintf("db\n/b/%060d\n", 0);

	EXPECT_STREQ("db /etc/db", telling_words("db\n/etc/db\n", 7, NULL, 0));
	EXPECT_STREQ("db --port=1", telling_words("db\n/etc/db\n--port=1\n", 7, others, 1));
	EXPECT_STREQ("db --port=1 #7", telling_words("db\n/etc/db\n--port=1\n", 7, others, 2));
	EXPECT_STREQ("db #7", telling_words(others[0], 7, others, 1));
	EXPECT_STREQ("db #7", telling_words(deep, 7, &alike, 1));
}

static size_t count_groups(struct member *members, size_t count)
{
	struct process_table table = { members, count };

	table.groups = groups_form(&table, LARGE_PROCESS_BYTES, false);
	return table.groups.count;
}

TEST(forks_that_are_pinned_apart_have_names_of_their_own)
{
	struct member all[3];
	struct process_table table = { all, 3 };
	struct service first = {}, second = {};

	for (int i = 0; i < 3; i++)
		all[i] = (struct member){ 10 + i,
					  i ? 10 : 1,
					  .comm = "db",
					  .origin = i ? all : NULL,
					  .is_target = true,
					  .anon_bytes = i ? GIB : MIB,
					  .stack_address = 100,
					  .cgroup = "/",
					  .allowed_nodes = idset_of_list(i == 2 ? "1" : "0") };
	table.groups = groups_form(&table, LARGE_PROCESS_BYTES, false);
	ASSERT_EQ(2, table.groups.count);
	service_read_name(&first, &table, &table.groups.items[0]);
	service_read_name(&second, &table, &table.groups.items[1]);
	EXPECT_STREQ(xasprintf("db #%d", first.pid), first.name);
	EXPECT_STREQ("db #12", second.name);
}

TEST(a_supervisor_stays_with_one_worker_when_their_sizes_change)
{
	struct member all[3];
	struct process_table table = { all, 3 };

	for (int i = 0; i < 3; i++)
		all[i] = (struct member){ 10 + i,
					  .is_target = true,
					  .unit = "/db.service",
					  .cgroup = "/",
					  .anon_bytes = i ? GIB : MIB,
					  .allowed_nodes = idset_of_list(i == 2 ? "1" :
									 i	? "0" :
										  "0-1") };
	for (int larger = 1; larger < 3; larger++) {
		struct groups groups;

		all[larger].anon_bytes += larger * 10 * MIB;
		groups = groups_form(&table, LARGE_PROCESS_BYTES, false);
		ASSERT_EQ(2, groups.count);
		EXPECT_TRUE(group_has(&groups.items[larger - 1], &all[0]));
		EXPECT_TRUE(group_has(&groups.items[larger - 1], &all[1]));
	}
}

TEST(remote_cache_warns_only_once_it_is_read_again)
{
	for (int rereads = 0; rereads < 2; rereads++) {
		struct service *service = begin("0", 900, 0);

		story_mapping(service, "default", 100, 0);
		placement_add(&service->cache.memory, 1, GIB);
		service->cache.remote_bytes = service->cache.length = service->cache_bytes_per_s =
			GIB;
		service->rereads_cache = rereads;
		EXPECT_STREQ(rereads ? "remote_cache/" : "/remote_cache", verdict());
	}
}

/* Interleaving is the cure for a server that outgrows its node, and must not earn a warning. */
TEST(cache_that_a_services_own_policy_has_spread_is_remote_on_purpose)
{
	static const struct {
		const char *of_pool, *of_task;
		int remote_percent;
		const char *verdict;
	} cases[] = {
		{ "interleave:0-1", "interleave:0-1", 70, "/" },
		{ "interleave:0-1", "interleave:0-1", 100, "remote_cache/" },
		{ "interleave:0-1", "default", 70, "remote_cache/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct service *service = begin("0", 900, 0);
		int64_t remote = GIB / 100 * cases[i].remote_percent;

		story_mapping(service, cases[i].of_pool, 50, 50);
		story_mapping(service, cases[i].of_task, 1, 0);
		placement_add(&service->cache.memory, 0, GIB - remote);
		placement_add(&service->cache.memory, 1, remote);
		service->cache.length = service->cache_bytes_per_s = GIB;
		service->cache.remote_bytes = remote;
		service->rereads_cache = true;
		EXPECT_STREQ(cases[i].verdict, verdict());
	}
}

TEST(processes_join_by_unit_pool_or_fork_unless_they_are_pinned_apart)
{
	struct member all[3];

	for (int i = 0; i < 3; i++)
		all[i] = (struct member){ 10 + i,
					  1,
					  .is_target = true,
					  .anon_bytes = GIB,
					  .stack_address = 100,
					  .cgroup = "/",
					  .allowed_nodes = idset_of_list("0") };
	EXPECT_EQ(3, count_groups(all, 3));
	all[1].origin = all;
	EXPECT_EQ(2, count_groups(all, 3));
	all[0].unit = all[1].unit = all[2].unit = "/db.service";
	EXPECT_EQ(1, count_groups(all, 3));
	all[2].allowed_nodes = idset_of_list("1");
	EXPECT_EQ(2, count_groups(all, 3));
	all[0].mapped.pool = all[2].mapped.pool = (struct pool_id){ { 1, 2 }, GIB };
	EXPECT_EQ(1, count_groups(all, 3));
}

TEST_HARNESS_MAIN
