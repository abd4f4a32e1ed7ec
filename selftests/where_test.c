// SPDX-License-Identifier: GPL-2.0-only
/* Check "where" against numastat, mincore, and memory that the test has placed itself. */
// guest: --memory 384M
#include <fcntl.h>
#include <numa.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/child.h"
#include "lib/guest_only.h"
#include "lib/services.h"
#include "lib/terminal.h"
#include "util/file.h"

#define FROM_OUTSIDE "echo $$ >/sys/fs/cgroup/cgroup.procs; exec numatrace where "
#define KHUGEPAGED_SLEEP "/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs"
#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

static int64_t on_node(json_t *entry, int node, const char *field)
{
	return sum_where(entry, "nodes", field, "node=%d", node);
}

static void hold(int64_t bytes, int flags, int fd, int node)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (memory == MAP_FAILED)
		die("mmap: %m");
	numa_tonode_memory(memory, bytes, node);
	memset(memory, 1, bytes);
}

static int64_t numastat_bytes(const char *report, const char *row, int node)
{
	const char *line = strstr(report, xasprintf("\n%s ", row));
	double mib[2];

	if (!line || sscanf(line, "%*s %lf %lf", &mib[0], &mib[1]) != 2)
		die("no row %s in: %s", row, report);
	return (int64_t)(mib[node] * MIB);
}

/*
 * Cache parts of a file, the first half on node 0 and the second on node 1. The file is
 * sparse, because its holes are cached like data and need not be written first.
 */
static void cache_halves(const char *path, int mib)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
	char *chunk = xcalloc(MIB, 1);

	if (fd < 0 || ftruncate(fd, 2 * mib * MIB) || posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM))
		die("%s: %m", path);
	/* Read only every second MiB. If "where" caused read-ahead, it would fill the gaps. */
	for (int i = 0; i < mib; i++) {
		numa_set_preferred(i >= mib / 2);
		if (pread(fd, chunk, MIB, 2 * i * MIB) != MIB)
			die("%s: %m", path);
	}
	numa_set_localalloc();
	close(fd);
	free(chunk);
}

/*
 * Map 1 MiB at a time. If a mapping were as large as a huge page, khugepaged would load its
 * missing pages.
 */
static char *mincore_map(const char *path)
{
	int fd = open(path, O_RDONLY);
	size_t size = lseek(fd, 0, SEEK_END), pages = size / getpagesize();
	unsigned char *map = xcalloc(pages + 1, 1);

	for (size_t at = 0; at < size; at += MIB) {
		void *mapping = mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, at);

		if (mincore(mapping, MIB, map + at / getpagesize()))
			die("mincore: %m");
		munmap(mapping, MIB);
	}
	for (size_t i = 0; i < pages; i++)
		map[i] = '0' + (map[i] & 1);
	close(fd);
	return (char *)map;
}

TEST(process_agrees_with_numastat_in_all_kinds_of_memory)
{
	int64_t huge = field_number(file_read("/proc/meminfo"), "Hugepagesize");
	json_t *process;
	char *numastat;

	NEEDS_GUEST();
	must("echo 2 >/sys/devices/system/node/node1/hugepages/hugepages-%lldkB/nr_hugepages",
	     huge / KIB);
	must("truncate -s 4M /dev/shm/held");
	hold(2 * huge, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 1);
	hold(24 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	hold(16 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1, 1);
	hold(8 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1, 1);
	hold(4 * MIB, MAP_SHARED, open("/dev/shm/held", O_RDWR), 0);
	/*
	 * Take both readings in one command, with huge pages off, so that neither this process
	 * nor khugepaged changes our pages in between.
	 */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	numastat = must("numastat -p %1$d && numatrace where -j -p %1$d", getpid());
	process = json_at(last_json_line(numastat), "processes.0");
	for (int node = 0; node < 2; node++) {
		EXPECT_WITHIN(on_node(process, node, "bytes"),
			      numastat_bytes(numastat, "Total", node), 1);
		EXPECT_EQ(numastat_bytes(numastat, "Huge", node),
			  on_node(process, node, "huge_bytes"));
		EXPECT_EQ(on_node(process, node, "bytes"),
			  on_node(process, node, "anon_bytes") +
				  on_node(process, node, "file_bytes") +
				  on_node(process, node, "shared_bytes") +
				  on_node(process, node, "huge_bytes"));
	}
	EXPECT_EQ(2 * huge, on_node(process, 1, "huge_bytes"));
	EXPECT_EQ(4 * MIB, on_node(process, 0, "shared_bytes"));
	EXPECT_EQ(8 * MIB, on_node(process, 1, "shared_bytes"));
	EXPECT_WITHIN(sum_where(process, "nodes", "anon_bytes", " "),
		      field_number(file_read("/proc/self/smaps_rollup"), "Anonymous"), 1);
	EXPECT_EQ(24 * MIB, sum_where(process, "mappings", "bytes", "policy=bind:0 name=[anon]"));
	EXPECT_EQ(2 * huge,
		  sum_where(process, "mappings", "bytes", "page_bytes=%lld", (long long)huge));
	EXPECT_LE(widest_line(must("numatrace where -p %d", getpid())), 80);
}

static void *sleep_on_node_1(void *barrier)
{
	numa_run_on_node(1);
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

TEST(threads_are_counted_where_they_run)
{
	pthread_barrier_t moved;
	pthread_t thread;
	json_t *report;

	NEEDS_GUEST();
	numa_run_on_node(0);
	report = last_json_line(must("numatrace where -j -p %d", getpid()));
	EXPECT_STREQ("[0]", json_dumps(json_at(report, "processes.0.allowed_cpu_nodes"), 0));
	pthread_barrier_init(&moved, NULL, 3);
	pthread_create(&thread, NULL, sleep_on_node_1, &moved);
	pthread_create(&thread, NULL, sleep_on_node_1, &moved);
	pthread_barrier_wait(&moved);
	report = last_json_line(must("numatrace where -j -p $(ls /proc/%d/task)", getpid()));
	ASSERT_EQ(1, json_array_size(json_at(report, "processes")));
	EXPECT_EQ(1, on_node(json_at(report, "processes.0"), 0, "threads"));
	EXPECT_EQ(2, on_node(json_at(report, "processes.0"), 1, "threads"));
	EXPECT_STREQ("[0, 1]", json_dumps(json_at(report, "processes.0.allowed_cpu_nodes"), 0));
}

TEST(cgroup_counts_what_a_fork_shares_once)
{
	json_t *report;
	pid_t twin;

	NEEDS_GUEST();
	must("cd /sys/fs/cgroup && echo +memory >cgroup.subtree_control && mkdir -p db/inner && "
	     "echo %d >db/cgroup.procs",
	     getpid());
	hold(16 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1, 1);
	twin = fork();
	if (!twin)
		_exit(pause());
	must("echo %d >/sys/fs/cgroup/db/inner/cgroup.procs", twin);
	report = last_json_line(must(FROM_OUTSIDE "-j --cgroup /db"));
	EXPECT_EQ(2, json_array_size(json_at(report, "processes")));
	EXPECT_NE(NULL, first_where(report, "processes", "pid=%d", twin));
	EXPECT_GE(on_node(json_at(report, "process_sum"), 1, "anon_bytes"), 32 * MIB);
	EXPECT_GE(number_at(report, "process_sum.repeated_bytes_at_most"), 16 * MIB);
	EXPECT_WITHIN(sum_where(report, "cgroup.anon", "bytes", "node=1"), 16 * MIB, 25);
	EXPECT_LT(sum_where(report, "services.0.memory", "bytes", "node=1"), 24 * MIB);
	EXPECT_CONTAINS(unwrapped(must(FROM_OUTSIDE "--cgroup /sys/fs/cgroup/db")), "counts once");
	kill(twin, SIGKILL);
}

TEST(file_read_half_from_each_node_shows_so_and_stays_so)
{
	char *before;

	NEEDS_GUEST();
	cache_halves("/scratch/halves", 16);
	before = mincore_map("/scratch/halves");
	/* Keep khugepaged awake, so that it would load and move pages if "where" let it. */
	file_write("0", KHUGEPAGED_SLEEP);
	/* Look from each node in turn. If one look moved pages, the next would show it. */
	for (int node = 0; node < 2; node++) {
		json_t *file =
			json_at(last_json_line(must(
					"numactl -N %d -m %d numatrace where -j /scratch/halves",
					node, node)),
				"files.0");

		EXPECT_EQ(32 * MIB, number_at(file, "size_bytes"));
		EXPECT_EQ(8 * MIB, on_node(file, 0, "bytes"));
		EXPECT_EQ(8 * MIB, on_node(file, 1, "bytes"));
	}
	file_write("10000", KHUGEPAGED_SLEEP);
	EXPECT_EQ(0, strcmp(before, mincore_map("/scratch/halves")));
}

TEST(folder_counts_a_file_once_and_passes_over_what_is_none)
{
	json_t *report;
	char *text;

	NEEDS_GUEST();
	must("mkdir -p /scratch/tree/deep");
	cache_halves("/scratch/tree/deep/\033[2J\n", 4);
	must("cd /scratch/tree && ln deep/* hard && ln -s / soft && mkfifo pipe && : >empty");
	report = last_json_line(must("numatrace where -j /scratch/tree"));
	EXPECT_EQ(3, json_array_size(json_at(report, "files")));
	EXPECT_EQ(2 * MIB, on_node(json_at(report, "file_sum"), 1, "bytes"));
	text = must("numatrace where /scratch/tree");
	EXPECT_CONTAINS(text, "deep/\\x1b[2J\\x0a ");
	EXPECT_CONTAINS(text, "50% on node 0, 50% on node 1");
}

TEST(without_root_own_files_work_and_others_are_refused_unread)
{
	struct child refused;
	json_t *report;
	char *before;

	NEEDS_GUEST();
	cache_halves("/scratch/roots", 4);
	cache_halves("/scratch/own", 4);
	must("chown 65534 /scratch/own; install $(command -v numatrace) /scratch/numatrace");
	before = mincore_map("/scratch/roots");
	refused = run(AS_NOBODY
		      "/scratch/numatrace where -j -p 1 --cgroup / /scratch/roots /scratch/own");
	EXPECT_EQ(STATUS_FAILED, refused.status);
	EXPECT_CONTAINS(refused.err, "/scratch/roots: the kernel shows a file's cache only to");
	EXPECT_CONTAINS(refused.err, "process 1: use sudo");
	EXPECT_EQ(NULL, strstr((strstr(refused.err, "process 1:") ?: " ") + 1, "process 1:"));
	report = last_json_line(refused.out);
	EXPECT_STREQ("/scratch/roots", string_at(report, "refused_files.0.path"));
	EXPECT_EQ(2 * MIB, on_node(json_at(report, "files.0"), 1, "bytes"));
	EXPECT_EQ(0, strcmp(before, mincore_map("/scratch/roots")));
}

static json_t *look_at_bound(const char *user, const char *program, int node)
{
	struct child child =
		child_start("exec %s numactl -N %d -m %d \"%s\"", user, node, node, program);
	json_t *report;

	child_await(&child, "ready");
	report = last_json_line(must("%s /scratch/numatrace where -j -p %d", user, child.pid));
	child_finish(&child);
	return report;
}

TEST(program_cached_on_another_node_is_called_out_and_the_cure_works)
{
	const char *program = "/scratch/it's large";
	struct child idle;
	json_t *report;

	NEEDS_GUEST();
	must("numactl -m 1 cp $(command -v large_program) \"%s\"", program);
	must("install $(command -v numatrace) /scratch/numatrace");
	/*
	 * One of these two runs also has the C library on the wrong node. That must not make a
	 * finding.
	 */
	EXPECT_EQ(0, json_array_size(json_at(look_at_bound("", program, 1), "findings")));
	report = look_at_bound("", program, 0);
	ASSERT_STREQ("remote_executable", finding_ids(report, "warning"));
	EXPECT_EQ(1, json_array_size(json_at(report, "findings")));
	EXPECT_EQ(number_at(report, "processes.0.pid"), number_at(report, "findings.0.pids.0"));
	EXPECT_CONTAINS(string_at(report, "findings.0.text"), "cached on node 1");
	/*
	 * mincore() does not tell this user what is cached of root's file, so the finding must
	 * come from the pages that the process has mapped.
	 */
	EXPECT_NE(NULL, first_where(look_at_bound(AS_NOBODY, program, 0), "findings",
				    "id=remote_executable"));
	idle = child_start("exec numactl -N 0 \"%s\"", program);
	child_await(&idle, "ready");
	paste_commands(
		json_at(last_json_line(must("numatrace where -j -p %d", idle.pid)), "findings.0"));
	child_finish(&idle);
	EXPECT_EQ(0, json_array_size(json_at(look_at_bound("", program, 0), "findings")));
}

TEST_HARNESS_MAIN
