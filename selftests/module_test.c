// SPDX-License-Identifier: GPL-2.0-only
/* Check numatrace_lab.ko against the kernel's own files, and check that it survives misuse. */
// guest: --memory 320M
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/lab_module.h"
#include "sys/host.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"

#define PAGES(bytes) ((bytes) / getpagesize())
#define SCRATCH "/scratch"
#define NOBODY 65534

FIXTURE(lab)
{
	int fd;
};

FIXTURE_SETUP(lab)
{
	NEEDS_GUEST();
	if (!lab_module_load())
		SKIP(return, NO_LAB_MODULE);
	self->fd = lab_open();
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(lab)
{
	close(self->fd);
}

static int error_of(int fd, unsigned long command, void *argument)
{
	return ioctl(fd, command, argument) ? errno : 0;
}

static struct lab_info info_of(int fd)
{
	struct lab_info info = {};

	if (ioctl(fd, LAB_INFO, &info))
		die("LAB_INFO: %m");
	return info;
}

static int64_t vmstat(const char *name)
{
	free(file_read("/proc/sys/vm/stat_refresh"));
	return field_number(file_read("/proc/vmstat"), name);
}

/* Drop the caches, and return the free memory including the pages on the per-CPU lists. */
static int64_t unused_bytes(void)
{
	int64_t pages;

	file_write("3", "/proc/sys/vm/drop_caches");
	pages = vmstat("nr_free_pages");
	for (char *at = file_read("/proc/zoneinfo"); (at = strstr(at, "count:")); at++)
		pages += strtoll(at + strlen("count:"), NULL, 10);
	return pages * getpagesize();
}

/*
 * Return how far unused memory has fallen. The kernel frees an unloaded module's memory only
 * after a grace period, so wait a while for the figure to settle.
 */
static int64_t lost_bytes(int64_t unused_before)
{
	int64_t lost = unused_before - unused_bytes();

	for (int i = 0; i < 40 && lost > MIB; i++) {
		usleep(250000);
		lost = unused_before - unused_bytes();
	}
	return lost;
}

/* Work out a node's headroom as the module defines it, but from /proc/zoneinfo. */
static int64_t headroom_pages(int node)
{
	struct zones zones;
	int64_t pages = 0;

	free(file_read("/proc/sys/vm/stat_refresh"));
	zones_read(&zones, "");
	for (struct zone *zone = zones.items; zone < zones.items + zones.count; zone++) {
		int64_t protection = 0;

		for (size_t i = 0; i < zone->nr_protections; i++)
			protection = MAX(protection, zone->protection[i]);
		if (zone->node == node && zone->managed)
			pages += MAX(zone->free - zone->low - protection, 0);
	}
	zones_free(&zones);
	return pages;
}

static int64_t per_cpu_pages(int fd, int node)
{
	struct lab_zone zones[16] = {};
	struct lab_zones request = { .zones = (uintptr_t)zones, .capacity = ARRAY_SIZE(zones) };
	int64_t pages = 0;

	if (ioctl(fd, LAB_ZONES, &request))
		die("LAB_ZONES: %m");
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++)
		pages += zones[i].node == node ? zones[i].per_cpu : 0;
	return pages;
}

TEST_F(lab, blocks_land_on_the_wanted_node_and_take_its_memory)
{
	for (int kind = 0; kind < LAB_NR_KINDS; kind++) {
		int node = kind % 2;
		struct lab_alloc request = { .cpu = 0, .node = node, .order = 5, .kind = kind };
		int64_t free_before = node_bytes(node, "MemFree");
		struct placement landed = {};

		request.count = PAGES(32 * MIB) >> request.order;
		ASSERT_EQ(0, lab_allocate(self->fd, &request, &landed));
		EXPECT_EQ(32 * MIB, placement_on(&landed, node));
		EXPECT_LT(0, request.elapsed_ns);
		EXPECT_EQ(PAGES(32 * MIB), info_of(self->fd).held_pages);
		EXPECT_WITHIN(free_before - node_bytes(node, "MemFree"), 32 * MIB, 25);
		ASSERT_EQ(0, lab_release_all(self->fd));
		EXPECT_EQ(0, info_of(self->fd).held_pages);
	}
}

TEST_F(lab, allocates_from_the_given_cpu_and_gives_the_caller_its_own_back)
{
	struct lab_alloc request = { .cpu = 1, .node = 0, .count = 2000 };
	struct placement landed = {};
	struct host before, after;
	cpu_set_t cpus;

	ASSERT_EQ(0, run_on_cpu(0));
	vmstat("numa_other");
	host_read(&before, "");
	ASSERT_EQ(0, lab_allocate(self->fd, &request, &landed));
	vmstat("numa_other");
	host_read(&after, "");
	EXPECT_WITHIN(after.nodes[0].other - before.nodes[0].other, 2000, 10);
	ASSERT_EQ(0, sched_getaffinity(0, sizeof(cpus), &cpus));
	EXPECT_EQ(1, CPU_COUNT(&cpus));
	EXPECT_TRUE(CPU_ISSET(0, &cpus));
}

TEST_F(lab, keeps_the_caller_on_the_cpus_of_its_cpuset)
{
	int16_t node;
	struct lab_alloc inside = { .cpu = 0, .count = 1, .nodes = (uintptr_t)&node };
	struct lab_alloc outside = { .cpu = 1, .count = 1, .nodes = (uintptr_t)&node };

	must("cd /sys/fs/cgroup && echo +cpuset >cgroup.subtree_control && mkdir -p lab && "
	     "echo 0 >lab/cpuset.cpus && echo %d >lab/cgroup.procs",
	     getpid());
	EXPECT_EQ(ENXIO, error_of(self->fd, LAB_ALLOC, &outside));
	EXPECT_EQ(0, info_of(self->fd).held_pages);
	EXPECT_EQ(0, error_of(self->fd, LAB_ALLOC, &inside));
	ASSERT_EQ(0, file_write("0", "/sys/fs/cgroup/cgroup.procs"));
	EXPECT_EQ(0, error_of(self->fd, LAB_ALLOC, &outside));
	rmdir("/sys/fs/cgroup/lab");
}

TEST_F(lab, holds_a_node_at_a_distance_from_its_watermark_without_reclaim)
{
	static const int64_t targets[] = { 64 * MIB, 8 * MIB, 40 * MIB, 0 };
	int64_t stolen = vmstat("pgsteal_kswapd") + vmstat("pgsteal_direct");

	/* Run on node 0, so that the test's own allocations do not disturb node 1. */
	ASSERT_EQ(0, run_on_cpu(0));
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		struct lab_hold hold = { .node = 1, .target_pages = PAGES(targets[i]) };
		/* At any time the kernel may hand back what its per-CPU lists hold. */
		int64_t slack = per_cpu_pages(self->fd, 1) + PAGES(2 * MIB);

		ASSERT_EQ(0, error_of(self->fd, LAB_HOLD, &hold));
		EXPECT_LE(llabs((int64_t)(hold.headroom_pages - hold.target_pages)),
			  hold.tolerance_pages);
		EXPECT_LE(hold.tolerance_pages, 32);
		EXPECT_LE(llabs(headroom_pages(1) - PAGES(targets[i])), slack);
	}
	EXPECT_EQ(stolen, vmstat("pgsteal_kswapd") + vmstat("pgsteal_direct"));
}

TEST_F(lab, at_the_watermark_requests_spill_unless_they_must_stay)
{
	struct lab_alloc request = { .cpu = 1, .node = 1, .order = 4, .kind = LAB_MOVABLE };
	struct placement movable = {}, staying = {};

	request.count = PAGES(48 * MIB) >> request.order;
	ASSERT_EQ(0, lab_hold_at(self->fd, 1, 0));
	ASSERT_EQ(0, lab_allocate(self->fd, &request, &movable));
	EXPECT_LT(32 * MIB, placement_on(&movable, 0));
	request.kind = LAB_THIS_NODE;
	ASSERT_EQ(0, lab_allocate(self->fd, &request, &staying));
	EXPECT_EQ(0, placement_on(&staying, 0));
	EXPECT_LT(0, staying.unplaced_bytes);
	EXPECT_EQ(0, vmstat("oom_kill"));
}

TEST_F(lab, zones_agree_with_zoneinfo)
{
	struct lab_zone seen[16] = {};
	struct lab_zones request = { .zones = (uintptr_t)seen, .capacity = 1 };
	struct zones zones;
	size_t count = 0;

	ASSERT_EQ(0, error_of(self->fd, LAB_ZONES, &request));
	EXPECT_EQ(0, seen[1].managed);
	request.capacity = ARRAY_SIZE(seen);
	vmstat("nr_free_pages");
	ASSERT_EQ(0, error_of(self->fd, LAB_ZONES, &request));
	ASSERT_EQ(0, zones_read(&zones, ""));
	for (struct zone *zone = zones.items; zone < zones.items + zones.count; zone++) {
		const struct lab_zone *ours = &seen[count];

		if (!zone->managed)
			continue;
		EXPECT_STREQ(zone->name, ours->name);
		EXPECT_EQ(zone->node, ours->node);
		EXPECT_EQ(zone->managed, ours->managed);
		EXPECT_EQ(zone->min, ours->min);
		EXPECT_EQ(zone->low, ours->low);
		EXPECT_EQ(zone->high, ours->high);
		EXPECT_LE(llabs(zone->free - (int64_t)ours->free), PAGES(16 * MIB));
		count++;
	}
	EXPECT_EQ(count, request.count);
}

TEST_F(lab, finds_a_files_cache_and_loads_none)
{
	struct placement cached = {};
	struct placement expected = {};
	const char *path = SCRATCH "/lab-cache";
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	char *data = xcalloc(1, 6 * MIB);

	ASSERT_EQ(0, ftruncate(fd, 32 * MIB));
	ASSERT_EQ(0, policy_apply_node(MPOL_BIND, 0));
	ASSERT_EQ(2 * MIB, pwrite(fd, data, 2 * MIB, 0));
	ASSERT_EQ(0, policy_apply_node(MPOL_BIND, 1));
	ASSERT_EQ(6 * MIB, pwrite(fd, data, 6 * MIB, 16 * MIB));
	ASSERT_EQ(0, lab_locate_cache(self->fd, fd, 64 * MIB, &cached));
	EXPECT_EQ(2 * MIB, placement_on(&cached, 0));
	EXPECT_EQ(6 * MIB, placement_on(&cached, 1));
	ASSERT_EQ(0, file_nodes_read(&expected, path, 0, WHOLE_FILE));
	EXPECT_EQ(expected.bytes, cached.bytes);
	EXPECT_EQ(placement_on(&expected, 1), placement_on(&cached, 1));
	unlink(path);
}

TEST_F(lab, refuses_bad_allocations)
{
	int16_t nodes[4];
	const struct lab_alloc good = { .count = 1, .nodes = (uintptr_t)nodes };
	uint32_t max_order = info_of(self->fd).max_order;
	struct lab_alloc bad;

#define REFUSED(error, ...) \
	EXPECT_EQ(error, (bad = good, __VA_ARGS__, error_of(self->fd, LAB_ALLOC, &bad)))
	REFUSED(ENODEV, bad.node = 2);
	REFUSED(ENODEV, bad.node = -1);
	REFUSED(ENXIO, bad.cpu = 2);
	REFUSED(ENXIO, bad.cpu = -1);
	REFUSED(EINVAL, bad.order = max_order + 1);
	REFUSED(EINVAL, bad.order = 64);
	REFUSED(EINVAL, bad.kind = LAB_NR_KINDS);
	REFUSED(EINVAL, bad.count = 0);
	REFUSED(EINVAL, bad.count = -1);
	REFUSED(ENOSPC, bad.count = LAB_MAX_COUNT, bad.order = max_order);
	REFUSED(ENOSPC, bad.count = PAGES(640 * MIB));
	EXPECT_EQ(0, info_of(self->fd).held_pages);
	REFUSED(EFAULT, bad.nodes = 0);
	bad = good;
	bad.order = max_order;
	EXPECT_EQ(0, error_of(self->fd, LAB_ALLOC, &bad));
}

TEST_F(lab, refuses_other_bad_calls)
{
	int16_t nodes[1];
	struct lab_cache cache = { .fd = -1, .count = 1, .nodes = (uintptr_t)nodes };
	struct lab_hold all = { .target_pages = node_bytes(0, "MemTotal") / getpagesize() };

	EXPECT_EQ(ENOTTY, error_of(self->fd, TCGETS, NULL));
	EXPECT_EQ(ENOTTY, error_of(self->fd, _IO(LAB_IOCTL_TYPE, 0xEF), NULL));
	EXPECT_EQ(ENOTTY, error_of(self->fd, _IOWR(LAB_IOCTL_TYPE, 0xE1, char[4096]), NULL));
	EXPECT_EQ(EFAULT, error_of(self->fd, LAB_INFO, NULL));
	EXPECT_EQ(EFAULT, error_of(self->fd, LAB_HOLD, NULL));
	EXPECT_EQ(EFAULT, error_of(self->fd, LAB_ZONES, &(struct lab_zones){ .capacity = 1 }));
	EXPECT_EQ(ENODEV, error_of(self->fd, LAB_HOLD, &(struct lab_hold){ .node = -1 }));
	EXPECT_EQ(EINVAL, error_of(self->fd, LAB_HOLD, &(struct lab_hold){ .reserved = 1 }));
	EXPECT_EQ(EINVAL, error_of(self->fd, LAB_HOLD, &(struct lab_hold){ .target_pages = -1 }));
	EXPECT_EQ(ERANGE, error_of(self->fd, LAB_HOLD, &all));

	EXPECT_EQ(EBADF, error_of(self->fd, LAB_CACHE, &cache));
	cache.fd = self->fd;
	EXPECT_EQ(EINVAL, error_of(self->fd, LAB_CACHE, &cache));
	cache.fd = open(SCRATCH, O_TMPFILE | O_WRONLY, 0600);
	EXPECT_EQ(EBADF, error_of(self->fd, LAB_CACHE, &cache));
	cache.fd = open(SCRATCH, O_TMPFILE | O_RDWR, 0600);
	EXPECT_EQ(0, error_of(self->fd, LAB_CACHE, &cache));
	cache.first_page = -1;
	EXPECT_EQ(EINVAL, error_of(self->fd, LAB_CACHE, &cache));
	EXPECT_EQ(0, info_of(self->fd).held_pages);
}

TEST_F(lab, is_for_root_whatever_the_devices_mode)
{
	struct stat status;

	ASSERT_EQ(0, stat(LAB_DEVICE, &status));
	EXPECT_EQ(0600, status.st_mode & 0777);
	ASSERT_EQ(0, chmod(LAB_DEVICE, 0666));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EPERM, lab_open());
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, chmod(LAB_DEVICE, 0600));
}

/*
 * Take all the memory that the module allows, report that on @ready, and then keep calling the
 * module, so that a kill is likely to arrive in the middle of an ioctl.
 */
static void be_greedy(int cpu, int ready)
{
	struct lab_alloc request = { .cpu = cpu, .node = cpu, .order = 4, .count = 16 };
	int hoard = lab_open(), churn = lab_open(), err;
	struct placement landed = {};

	lab_allocate(churn, &request, &landed);
	do
		err = lab_allocate(hoard, &request, &landed);
	while (!err);
	if (err != -ENOSPC || write(ready, "", 1) != 1)
		_exit(1);
	close(ready);
	for (;;) {
		lab_release_all(churn);
		lab_allocate(churn, &request, &landed);
	}
}

TEST_F(lab, two_greedy_users_cause_no_oom_and_lose_nothing_when_killed)
{
	int64_t unused = unused_bytes();
	int ready[2], status;
	pid_t users[2];
	char byte;

	ASSERT_EQ(0, pipe(ready));
	for (int i = 0; i < 2; i++) {
		users[i] = fork();
		ASSERT_LE(0, users[i]);
		if (!users[i])
			be_greedy(i, ready[1]);
	}
	close(ready[1]);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(1, read(ready[0], &byte, 1));
	EXPECT_LT(unused_bytes(), unused / 4);
	EXPECT_LT(16 * MIB, field_number(file_read("/proc/meminfo"), "MemAvailable"));
	EXPECT_EQ(0, info_of(self->fd).held_pages);
	for (int i = 0; i < 2; i++) {
		kill(users[i], SIGKILL);
		ASSERT_EQ(users[i], waitpid(users[i], &status, 0));
		EXPECT_EQ(SIGKILL, WTERMSIG(status));
	}
	EXPECT_EQ(0, vmstat("oom_kill"));
	EXPECT_LT(lost_bytes(unused), 4 * MIB);
}

TEST(a_hundred_loads_lose_no_memory)
{
	struct lab_alloc request = { .order = 4, .count = 16 };
	struct placement landed = {};
	int64_t unused = 0, lost;

	NEEDS_GUEST();
	if (!lab_module_path())
		SKIP(return, NO_LAB_MODULE);
	/*
	 * The first hundred rounds are not measured. They fill the kernel's caches, and give
	 * the test runner's own processes time to settle.
	 */
	for (int round = -100; round <= 100; round++) {
		int fd;

		lab_module_load();
		fd = lab_open();
		ASSERT_EQ(0, lab_allocate(fd, &request, &landed));
		close(fd);
		lab_module_unload();
		if (!round)
			unused = unused_bytes();
	}
	EXPECT_EQ(-ENOENT, lab_open());
	EXPECT_FALSE(strstr(file_read("/proc/misc"), LAB_NAME));
	/* Each round held at least 1 MiB, so leaking that would lose 100 MiB or more. */
	lost = lost_bytes(unused);
	TH_LOG("unused memory fell by %lld KiB", lost / KIB);
	EXPECT_LT(lost, 4 * MIB);
}

TEST_HARNESS_MAIN
