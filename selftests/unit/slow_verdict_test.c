// SPDX-License-Identifier: GPL-2.0-only
/* The findings about a service with memory on a slow tier. Node 2 is slow, and sizes are in MiB. */
#include "lib/harness.h"
#include "lib/story.h"
#include "model/assessment.h"
#include "model/words.h"
#include "render/prometheus.h"
#include "render/report.h"

#define BUSY 900
#define SLOW 2

static struct service *db;

static void begin(const char *balancing, const char *demotion, int load)
{
	story_begin(3, 64 * GIB);
	story.header.host.nodes[SLOW].cpus = (struct idset){};
	story.header.host.nodes[SLOW].tier = 22;
	story.header.has_table[TABLE_SERVICES] = true;
	story_set(SETTING_NUMA_BALANCING, balancing);
	story_set(SETTING_DEMOTION, demotion);
	program_invocation_name = "numatrace";
	db = story_service(10, "0", load, 0);
	db->slow_nodes = idset_of_list("2");
}

/* For a service that runs on node 0. */
static struct service_mapping *map(const char *policy, int64_t local, int64_t remote, int64_t slow)
{
	struct service_mapping *mapping;

	story_mapping(db, policy, local, remote);
	mapping = &db->mappings[db->nr_mappings - 1];
	mapping->start = 0xa000 * (int64_t)db->nr_mappings;
	mapping->remote_bytes += slow * MIB;
	placement_add(&mapping->memory, SLOW, slow * MIB);
	placement_add(&db->memory, SLOW, slow * MIB);
	return mapping;
}

static void use(struct service_mapping *mapping, int64_t local, int64_t remote, int64_t slow)
{
	db->use.state = USE_KNOWN;
	for (int i = 0; i < 2; i++) {
		struct mapping_use *part = i ? &db->use.all : &mapping->use;

		placement_add(&part->hot, 0, local * MIB);
		placement_add(&part->hot, 1, remote * MIB);
		placement_add(&part->hot, SLOW, slow * MIB);
		part->remote_bytes += (remote + slow) * MIB;
	}
}

static void fill_node_0(void)
{
	story.next.nodes[0].free_bytes = 100 * MIB;
}

/* "WARNINGS/INFOS", and then the commands of all findings. */
static const char *verdict(void)
{
	char *text;

	story_pass(1);
	text = xstrdup(story_end());
	for (size_t i = 0; i < story.judge.findings.count; i++)
		for (size_t c = 0; c < story.judge.findings.items[i].commands.count; c++)
			text_join(&text, "; ", "%s",
				  story.judge.findings.items[i].commands.items[c]);
	return text;
}

#define FINDING (story.judge.findings.items)

TEST(demoted_memory_is_no_fault_but_the_report_says_what_is_not_known)
{
	char *text = NULL;

	begin("0", "true", BUSY);
	db->demoted_bytes = 8 * GIB;
	map("default", 2000, 0, 8000);
	EXPECT_EQ(0, service_remote_accesses(db).part);
	EXPECT_CONTAINS(service_headline(db, &story.header.host),
			"leaves out its 7.8 GiB on slow node 2: only --hot can tell");
	EXPECT_STREQ("/", verdict());
	services_add_blind_spots(&story.whole, &text);
	EXPECT_CONTAINS(text, "how much of the slow memory of db (10) is in use");
}

TEST(slow_memory_that_nothing_accounts_for_is_a_warning)
{
	begin("0", "false", BUSY);
	map("default", 2000, 0, 8000);
	EXPECT_STREQ("resident_slow/; sysctl kernel.numa_balancing=2", verdict());

	/* Demotion is on, but has done next to nothing. */
	begin("0", "true", BUSY);
	db->demoted_bytes = 100 * MIB;
	map("default", 2000, 0, 8000);
	EXPECT_STREQ("resident_slow/; sysctl kernel.numa_balancing=2", verdict());

	/* Whatever put it there, it has nothing else to be busy with. */
	begin("0", "true", BUSY);
	db->demoted_bytes = 80 * GIB;
	map("default", 2, 0, 8000);
	EXPECT_EQ(UNKNOWN, service_remote_accesses(db).part);
	EXPECT_STREQ("resident_slow/; sysctl kernel.numa_balancing=2", verdict());
}

TEST(each_good_reason_withdraws_that_warning)
{
	static const char *const asking[] = { "bind:2", "prefer:2", "prefer (many):2",
					      "interleave:0,2", "weighted interleave:0,2" };

	for (size_t i = 0; i < ARRAY_SIZE(asking); i++) {
		begin("0", "false", BUSY);
		map(asking[i], 100, 0, 8000);
		EXPECT_STREQ("/", verdict());
	}
	for (int mode = 1; mode <= 3; mode++) {
		begin(PHRASE("%d", mode), "false", BUSY);
		map("default", 2000, 0, 8000);
		EXPECT_STREQ("/", verdict());
	}
	begin("0", "false", 5);
	map("default", 2000, 0, 8000);
	EXPECT_STREQ("/", verdict());
}

TEST(a_full_node_is_no_reason_while_nothing_sorts_hot_from_cold)
{
	begin("0", "false", BUSY);
	map("default", 2000, 0, 8000);
	fill_node_0();
	EXPECT_EQ(UNKNOWN, service_remote_accesses(db).part);
	EXPECT_STREQ("resident_slow/; echo 1 > /sys/kernel/mm/numa/demotion_enabled; "
		     "sysctl kernel.numa_balancing=2",
		     verdict());
}

TEST(a_cpuset_of_slow_nodes_asks_for_them_but_one_with_a_remote_node_is_apart)
{
	begin("0", "false", BUSY);
	story_cpuset(db, "/cgroup");
	db->cpuset_nodes = idset_of_list("2");
	map("default", 0, 0, 8000);
	EXPECT_STREQ("/", verdict());

	begin("0", "false", BUSY);
	story_cpuset(db, "/cgroup");
	db->cpuset_nodes = idset_of_list("1-2");
	db->limits->nodes = idset_of_list("1-2");
	map("default", 0, 2000, 8000);
	EXPECT_STREQ("cpuset_apart/; echo 0-2 > /cgroup/cpuset.mems; numatrace move -p 10 --to 0",
		     verdict());
}

TEST(what_promotion_passes_over_is_moved_unless_it_was_demoted)
{
	begin("2", "true", BUSY);
	db->demoted_bytes = 80 * GIB;
	map("default", 100, 0, 8000)->kind = MAPPING_HUGETLB;
	EXPECT_STREQ("resident_slow/; numatrace move -p 10 --to 0 --slow all", verdict());

	begin("2", "false", BUSY);
	map("prefer:0", 100, 0, 8000);
	EXPECT_STREQ("resident_slow/; numatrace move -p 10 --to 0 --slow all", verdict());

	begin("2", "true", BUSY);
	db->demoted_bytes = 80 * GIB;
	map("prefer:0", 1, 0, 8000);
	EXPECT_STREQ("resident_slow/", verdict());
	EXPECT_CONTAINS(FINDING->advice, "may be cold");
}

TEST(the_other_ordinary_node_is_still_remote_and_its_cure_leaves_the_slow_tier)
{
	begin("2", "true", BUSY);
	map("default", 500, 2000, 40000);
	EXPECT_STREQ("resident_remote/; numatrace move -p 10 --to 0", verdict());
	EXPECT_CONTAINS(FINDING->text, "80% of its 2.4 GiB on ordinary nodes is on node 1");
	EXPECT_CONTAINS(FINDING->advice, "moves 2.0 GiB to node 0");

	begin("2", "true", BUSY);
	map("default", 2000, 500, 40000);
	EXPECT_STREQ("/", verdict());
}

static const char *roaming_verdict(const char *balancing, int64_t remote, int64_t slow)
{
	begin(balancing, "true", BUSY);
	db->threads->allowed_nodes = idset_of_list("0-1");
	db->allowed_cpus = idset_of_list("0-31,48-79");
	db->demoted_bytes = 80 * GIB;
	map("default", 2000, remote, slow);
	story_pass(1);
	return story_end();
}

TEST(promotion_alone_is_not_expected_to_mend_a_spread)
{
	EXPECT_STREQ("spread_over_nodes/", roaming_verdict("2", 2000, 60000));
	EXPECT_STREQ("/spread_over_nodes", roaming_verdict("3", 2000, 60000));
	EXPECT_STREQ("/", roaming_verdict("0", 0, 60000));
}

TEST(hot_slow_memory_is_moved_where_there_is_room_and_cold_stays)
{
	begin("0", "true", BUSY);
	use(map("default", 0, 0, 2000), 0, 0, 2000);
	EXPECT_STREQ("slow_access/; numatrace move -p 10 --to 0 --slow all", verdict());

	begin("0", "true", BUSY);
	map("default", 0, 0, 40000);
	use(map("bind:0", 1000, 0, 2000), 1000, 0, 1900);
	EXPECT_STREQ("slow_access/; numatrace move -p 10 --to 0 --slow 14000", verdict());
	EXPECT_CONTAINS(FINDING->advice, "moves 2.0 GiB to node 0");

	begin("0", "false", BUSY);
	use(map("default", 2000, 0, 40000), 2000, 0, 0);
	EXPECT_STREQ("/", verdict());
}

TEST(hot_pages_among_cold_ones_or_without_room_are_left_to_promotion)
{
	begin("0", "false", BUSY);
	use(map("default", 0, 0, 20000), 0, 0, 2000);
	EXPECT_STREQ("slow_access/; sysctl kernel.numa_balancing=2", verdict());

	begin("1", "false", BUSY);
	use(map("default", 0, 0, 2000), 0, 0, 2000);
	fill_node_0();
	EXPECT_STREQ("slow_access/; echo 1 > /sys/kernel/mm/numa/demotion_enabled; "
		     "sysctl kernel.numa_balancing=3",
		     verdict());

	begin("2", "false", BUSY);
	db->running_ns = 3600 * NS_PER_S;
	use(map("default", 0, 0, 2000), 0, 0, 2000);
	fill_node_0();
	EXPECT_STREQ("slow_access/; echo 1 > /sys/kernel/mm/numa/demotion_enabled", verdict());

	/* The firmware calls the node slow, but the kernel has it in the CPUs' own tier. */
	begin("0", "false", BUSY);
	story.header.host.nodes[0].latency_ns = 100;
	story.header.host.nodes[SLOW].latency_ns = 400;
	story.header.host.nodes[SLOW].tier = 0;
	use(map("default", 0, 0, 20000), 0, 0, 2000);
	EXPECT_STREQ("slow_access/", verdict());
	EXPECT_CONTAINS(FINDING->advice,
			"No command is given, because a move would bring the cold");
}

TEST(hot_slow_memory_is_info_while_promotion_has_time_or_if_it_is_little_or_asked_for)
{
	begin("2", "true", BUSY);
	use(map("default", 0, 0, 2000), 0, 0, 2000);
	EXPECT_STREQ("/slow_access", verdict());

	begin("2", "true", BUSY);
	db->running_ns = 3600 * NS_PER_S;
	use(map("default", 0, 0, 2000), 0, 0, 2000);
	EXPECT_STREQ("slow_access/; numatrace move -p 10 --to 0 --slow all", verdict());

	begin("0", "true", BUSY);
	use(map("default", 9000, 0, 1000), 9000, 0, 1000);
	EXPECT_STREQ("/slow_access", verdict());

	begin("0", "true", BUSY);
	use(map("bind:2", 0, 0, 2000), 0, 0, 2000);
	EXPECT_STREQ("/slow_access", verdict());

	begin("0", "true", BUSY);
	use(map("weighted interleave:0,2", 1000, 0, 2000), 1000, 0, 2000);
	EXPECT_STREQ("/", verdict());
}

TEST(weighted_interleave_is_meant_however_uneven)
{
	begin("0", "false", BUSY);
	map("weighted interleave:0-2", 400, 8000, 400);
	EXPECT_CONTAINS(service_headline(db, &story.header.host), "weighted interleave");
	EXPECT_STREQ("/", verdict());

	begin("0", "false", BUSY);
	map("interleave:0-2", 400, 8000, 400);
	EXPECT_CONTAINS(service_headline(db, &story.header.host), "although its policy is to");
	EXPECT_STREQ("interleave_defeated/", verdict());

	/* It leaves out the node that the service runs on. */
	begin("0", "false", BUSY);
	map("weighted interleave:1-2", 0, 8000, 400);
	EXPECT_STREQ("resident_remote/; numatrace move -p 10 --cpus 16-31,64-79 --to 1", verdict());

	/* Demotion does not make an even interleave look like one that came too late. */
	begin("0", "true", BUSY);
	db->demoted_bytes = 80 * GIB;
	map("interleave:0-1", 500, 500, 9000);
	EXPECT_STREQ("/", verdict());
}

static const char *code_verdict(const char *demotion)
{
	begin("0", demotion, BUSY);
	db->demoted_bytes = GIB;
	map("default", 2000, 0, 0);
	*APPEND(db->code, db->nr_code) =
		(struct service_code){ xstrdup("/bin/db"), true, xstrdup("8:1") };
	placement_add(&db->code->memory, SLOW, 20 * MIB);
	return verdict();
}

TEST(demoted_code_is_not_remote)
{
	EXPECT_STREQ("/", code_verdict("true"));
	EXPECT_STREQ("remote_executable/; numatrace move -p 10 --code --to 0",
		     code_verdict("false"));
}

TEST(two_services_are_not_both_given_the_room_for_one)
{
	begin("0", "true", BUSY);
	use(map("default", 0, 0, 20000), 0, 0, 20000);
	db = story_service(11, "0", BUSY, 0);
	db->slow_nodes = idset_of_list("2");
	use(map("default", 0, 0, 20000), 0, 0, 20000);
	story.next.nodes[1].free_bytes = 0;
	EXPECT_STREQ("slow_access/; numatrace move -p 10 --to 0 --slow all; "
		     "sysctl kernel.numa_balancing=2",
		     verdict());
}

TEST(the_gauges_keep_slow_memory_apart)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	begin("2", "true", BUSY);
	db->demoted_bytes = 2 * GIB;
	map("default", 768, 256, 2048);
	story_pass(1);
	metrics_of_services(out, &story.whole);
	fclose(out);
	EXPECT_CONTAINS(text, "service_remote_ratio{service=\"/\"} 0.25");
	EXPECT_CONTAINS(text, "service_slow_bytes{service=\"/\"} 2147483648\n");
	EXPECT_FALSE(strstr(text, "service_slow_hot_bytes{"));
}

TEST(a_small_remote_helper_does_not_make_its_whole_unit_remote)
{
	struct text_buffer text;

	begin("0", "true", BUSY);
	map("default", 20000, 0, 0);
	db = story_service(11, "0", BUSY, 0);
	map("default", 0, 20, 0);
	story_pass(1);
	metrics_of_services(text_buffer_open(&text), &story.whole);
	text_buffer_close(&text);
	EXPECT_CONTAINS(text.text, "service_remote_ratio{service=\"/\"} 1");
	EXPECT_CONTAINS(text.text, "service_remote_bytes{service=\"/\"} 20971520\n");
}

TEST_HARNESS_MAIN
