// SPDX-License-Identifier: GPL-2.0-only
/* From watched pages and hint faults to a service's hot memory. */
#include "lib/harness.h"
#include "survey/use.h"

#define WATCH_NS (2 * NS_PER_S)
#define POOL_PAGES 500

/* Two pools of 500 MiB. The threads run on node 0, and pool N is on node N. */
static struct service two_pools(void)
{
	struct service service = {};

	*APPEND(service.pids, service.nr_pids) = 7;
	for (int node = 0; node < 2; node++) {
		struct service_mapping *mapping = APPEND(service.mappings, service.nr_mappings);

		*mapping = (struct service_mapping){
			.count = 1, .pid = 7, .start = (node + 1) * GIB, .length = POOL_PAGES * MIB
		};
		placement_add(&mapping->memory, node, POOL_PAGES * MIB);
		placement_add(&service.memory, node, POOL_PAGES * MIB);
		for (int i = 0; i < POOL_PAGES; i++)
			*APPEND(mapping->pages, mapping->nr_pages) =
				(struct sampled_page){ 7, node, 0, MIB, node * MIB };
	}
	return service;
}

/* Add a watch in which so many pages of each pool were touched. UNKNOWN leaves a pool out. */
static void watch(struct use_record *record, int local, int remote, bool remote_is_huge)
{
	struct service service CLEANUP(service_free) = two_pools();
	struct watched_page pages[2 * POOL_PAGES];
	size_t count = 0;

	for (int node = 0; node < 2; node++)
		for (int i = 0, touched = node ? remote : local; touched >= 0 && i < POOL_PAGES;
		     i++)
			pages[count++] = (struct watched_page){
				stratum_of(&service.mappings[node], node),
				.is_huge = node && remote_is_huge,
				.was_touched = i < touched,
			};
	use_record_add(record, pages, count, WATCH_NS);
}

static struct service judged(const struct use_record *record)
{
	struct service service = two_pools();

	use_record_apply(record, &service);
	return service;
}

TEST(hot_bytes_follow_the_touched_share_of_each_pool)
{
	struct use_record record CLEANUP(use_record_free) = {};
	struct service service CLEANUP(service_free) = {};

	watch(&record, 125, 250, false);
	service = judged(&record);
	EXPECT_EQ(USE_KNOWN, service.use.state);
	EXPECT_EQ(125 * MIB, placement_on(&service.use.all.hot, 0));
	EXPECT_EQ(250 * MIB, service.mappings[1].use.hot.bytes);
	EXPECT_EQ(250 * MIB, service.use.all.remote_bytes);
}

TEST(touched_code_does_not_make_an_idle_services_use_known)
{
	struct use_record record CLEANUP(use_record_free) = {};
	struct watched_page pages[POOL_PAGES];

	for (int i = 0; i < POOL_PAGES; i++)
		pages[i] = (struct watched_page){ { i < 100 ? MAPPING_CODE : MAPPING_ANONYMOUS },
						  .was_touched = i < 110 };
	use_record_add(&record, pages, POOL_PAGES, WATCH_NS);
	EXPECT_TRUE(use_record_is_thin(&record));
}

TEST(a_pool_that_has_cooled_fades)
{
	struct use_record record CLEANUP(use_record_free) = {};
	struct service service CLEANUP(service_free) = {};

	watch(&record, 100, POOL_PAGES, false);
	for (int i = 0; i < 5; i++)
		watch(&record, 100, 0, false);
	service = judged(&record);
	EXPECT_LT(service.use.all.remote_bytes, 10 * MIB);
}

TEST(thin_or_partial_evidence_is_no_result)
{
	const struct {
		int local, remote;
		bool is_huge;
		const char *problem;
	} cases[] = {
		{ 10, 0, false, "only 10 of 1000" },
		{ POOL_PAGES, UNKNOWN, false, "500 MiB was not watched" },
		{ POOL_PAGES, 0, true, "TLB" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct use_record record CLEANUP(use_record_free) = {};
		struct service service CLEANUP(service_free) = {};

		watch(&record, cases[i].local, cases[i].remote, cases[i].is_huge);
		service = judged(&record);
		ASSERT_EQ(USE_UNKNOWN, service.use.state);
		EXPECT_CONTAINS(service.use.problem, cases[i].problem);
	}
}

TEST(idle_huge_pages_are_believed_beside_one_in_use)
{
	struct use_record record CLEANUP(use_record_free) = {};
	struct service service CLEANUP(service_free) = {};

	watch(&record, POOL_PAGES, 5, true);
	service = judged(&record);
	EXPECT_EQ(USE_KNOWN, service.use.state);
	EXPECT_WITHIN(service.use.all.remote_bytes, 5 * MIB, 1);
}

TEST(hint_faults_add_up_in_their_own_service_and_mapping)
{
	struct fault_counts own CLEANUP(fault_counts_free) = {};
	struct fault_counts unclaimed CLEANUP(fault_counts_free) = {};

	for (int sample = 1; sample <= 2; sample++) {
		struct service service CLEANUP(service_free) = two_pools();

		*APPEND(unclaimed.items, unclaimed.count) =
			(struct fault_count){ 7, 2 * GIB, 1, 10 };
		*APPEND(unclaimed.items, unclaimed.count) =
			(struct fault_count){ 7, 9 * GIB, 0, 5 };
		*APPEND(unclaimed.items, unclaimed.count) =
			(struct fault_count){ 8, 2 * GIB, 0, 99 };
		fault_counts_claim(&own, &unclaimed, &service);
		EXPECT_EQ(0, service.mappings[0].use.remote_faults);
		EXPECT_EQ(10 * sample, service.mappings[1].use.remote_faults);
		EXPECT_EQ(15 * sample, service.use.all.remote_faults);
		EXPECT_EQ(sample, unclaimed.count);
	}
}

TEST_HARNESS_MAIN
