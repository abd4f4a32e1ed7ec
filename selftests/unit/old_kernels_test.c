// SPDX-License-Identifier: GPL-2.0-only
/* Files of /proc and of cgroup v1 in the forms that kernels such as 3.10 give them. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/harness.h"
#include "lib/scratch.h"
#include "survey/survey.h"
#include "sys/cgroup.h"
#include "sys/mappings.h"

FIXTURE_IN_SCRATCH_FOLDER(tree);

static void put(const char *path, const char *text)
{
	must("mkdir -p $(dirname %s) && printf '%s' >%s", path, text, path);
}

static void expect_charged(struct __test_metadata *_metadata, int64_t anon_pages,
			   int64_t cache_pages)
{
	struct placement anon = {}, cache = {};

	cgroup_add_charges("db", &anon, &cache);
	EXPECT_EQ(anon_pages * getpagesize(), anon.bytes);
	EXPECT_EQ(cache_pages * getpagesize(), cache.bytes);
	placement_free(&anon);
	placement_free(&cache);
}

TEST_F(tree, charges_are_pages_and_include_the_cgroups_below_once)
{
	put("db/memory.numa_stat", "total=30 N0=3 N1=27\nfile=20 N0=2 N1=18\nanon=10 N0=1 N1=9\n");
	put("db/a/b/memory.numa_stat", "total=700 N0=700\nfile=400 N0=400\nanon=300 N0=300\n");
	expect_charged(_metadata, 310, 420);
	put("db/memory.numa_stat", "total=30 N0=30\nfile=20 N0=20\nanon=10 N0=10\n"
				   "hierarchical_file=420 N0=420\nhierarchical_anon=310 N0=310\n");
	expect_charged(_metadata, 310, 420);
}

TEST_F(tree, a_cpuset_without_effective_lists_still_confines)
{
	struct service service = { .cpuset_is_v1 = true };

	put("db/cpuset.cpus", "0-3\n");
	put("db/cpuset.mems", "1\n");
	service_read_cpuset_level(&service, "db");
	EXPECT_STREQ("0-3", IDS(&service.cpuset_cpus));
	EXPECT_STREQ("1", IDS(&service.cpuset_nodes));
	put("db/cpuset.effective_cpus", "0-1\n");
	service_read_cpuset_level(&service, "db");
	EXPECT_STREQ("0-1", IDS(&service.cpuset_cpus));
	service_free(&service);
}

TEST_F(tree, a_cpuset_is_read_from_the_classic_mount)
{
	struct service service = { .cpuset_is_v1 = true };

	put("cpuset/db/cpus", "0\n");
	put("cpuset/db/mems", "1\n");
	service_read_cpuset_level(&service, "cpuset/db");
	EXPECT_STREQ("1", IDS(&service.cpuset_nodes));
	ASSERT_EQ(1, service.nr_limits);
	EXPECT_TRUE(service.limits->has_bare_names);
	service_free(&service);
}

TEST(numa_maps_without_page_sizes_has_small_pages_unless_they_are_huge)
{
	struct mappings parsed;

	ASSERT_EQ(0, mappings_parse_numa_maps(&parsed, "1000 interleave:0-1 anon=5 N0=2 N1=3\n"));
	EXPECT_STREQ("interleave:0-1", parsed.items->policy);
	EXPECT_EQ(5LL * getpagesize(), parsed.items->resident.bytes);
	mappings_free(&parsed);
	EXPECT_EQ(-EBADMSG, mappings_parse_numa_maps(&parsed, "1000 default huge N0=2\n"));
}

TEST(the_device_of_shared_memory_is_found_without_memfd)
{
	int fd = memfd_create("witness", MFD_CLOEXEC);
	struct stat status;

	ASSERT_EQ(0, fstat(fd, &status));
	EXPECT_EQ(status.st_dev, internal_shmem_device());
	close(fd);
}

TEST_HARNESS_MAIN
