// SPDX-License-Identifier: GPL-2.0-only
/* Where the pages of a file are, in the page cache or in hugetlbfs, without loading any. */
#include "sys/pages.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/userfaultfd.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"
#include "util/units.h"

/*
 * mincore() says which pages are cached, and move_pages() where a mapped page
 * is, so only the cached pages are mapped. MADV_RANDOM keeps those faults from
 * reading ahead, and the NUMA balancer leaves read-only file mappings alone.
 */

/*
 * Map less than a huge page at a time. In a mapping that could hold one, khugepaged would read
 * the missing pages in and move them all to one node (Linux 7.3 does so for any ext4 file).
 */
#define WINDOW_BYTES MIB

static sigjmp_buf file_shrank;

static void on_sigbus(int signal)
{
	siglongjmp(file_shrank, signal);
}

static int touch(void *const *pages, size_t count)
{
	struct sigaction action = { .sa_handler = on_sigbus }, before;

	sigaction(SIGBUS, &action, &before);
	if (sigsetjmp(file_shrank, 1)) {
		sigaction(SIGBUS, &before, NULL);
		return -ESTALE;
	}
	for (size_t i = 0; i < count; i++)
		(void)*(const volatile char *)pages[i];
	sigaction(SIGBUS, &before, NULL);
	return 0;
}

struct visit {
	cache_visitor *function;
	void *context;
	int64_t window_bytes;
};

static void count_pages(void *cached, int64_t offset, size_t count, void **pages, const int *nodes)
{
	(void)offset;
	(void)pages;
	for (size_t i = 0; i < count; i++)
		placement_add(cached, nodes[i], getpagesize());
}

static int visit_mapping(struct visit visit, int64_t offset, char *map, size_t length)
{
	size_t page_bytes = getpagesize(), most = howmany(length, page_bytes), count = 0;
	unsigned char *resident AUTO_FREE = xcalloc(most, sizeof(*resident));
	void **pages AUTO_FREE = xcalloc(most, sizeof(*pages));
	int *where AUTO_FREE = xcalloc(most, sizeof(*where)), err;

	/* This keeps khugepaged out of a larger window. It fails only if there is no khugepaged. */
	if (length > WINDOW_BYTES)
		madvise(map, length, MADV_NOHUGEPAGE);
	if (madvise(map, length, MADV_RANDOM) || mincore(map, length, resident))
		return -errno;
	for (size_t i = 0; i < most; i++)
		if (resident[i] & 1)
			pages[count++] = map + i * page_bytes;
	if (!count)
		return 0;
	err = touch(pages, count);
	if (err)
		return err;
	if (pages_query_nodes(0, count, pages, where))
		return -ENOSYS;
	visit.function(visit.context, offset + ((char *)pages[0] - map), count, pages, where);
	return 0;
}

static char *map_file(int fd, int64_t offset, size_t length)
{
	return mmap(NULL, length, PROT_READ, MAP_SHARED, fd, offset);
}

/*
 * To a caller who neither owns the file nor may write it, mincore() reports
 * every page as cached. Ask about one far past the end, which cannot be.
 */
int file_nodes_check(int fd, int64_t size)
{
	char *map = map_file(fd, (size / GIB + 2) * GIB, 1);
	unsigned char resident;
	int err;

	if (map == MAP_FAILED)
		return errno == ENODEV ? -EMEDIUMTYPE : -errno;
	if (mincore(map, 1, &resident))
		err = -errno;
	else
		err = resident & 1 ? -EKEYREJECTED : 0;
	munmap(map, 1);
	return err;
}

static int visit_file(struct visit visit, int fd, int64_t size, int64_t offset, int64_t length)
{
	struct statfs filesystem;
	int64_t end;
	int err;

	if (fstatfs(fd, &filesystem))
		return -errno;
	/*
	 * On hugetlbfs, mincore() sees only the caller's own page tables. In sysfs and procfs,
	 * mapping a file can map a device's registers.
	 */
	if (filesystem.f_type == HUGETLBFS_MAGIC || filesystem.f_type == SYSFS_MAGIC ||
	    filesystem.f_type == PROC_SUPER_MAGIC)
		return -EMEDIUMTYPE;
	if (offset >= size)
		return 0;
	end = offset + MIN(length, size - offset);
	for (err = file_nodes_check(fd, size); !err && offset < end;) {
		int64_t mapped =
			MIN(visit.window_bytes - offset % visit.window_bytes, end - offset);
		char *map = map_file(fd, offset, mapped);

		if (map == MAP_FAILED)
			return -errno;
		err = visit_mapping(visit, offset, map, mapped);
		munmap(map, mapped);
		offset += mapped;
	}
	return err;
}

int file_nodes_visit(const char *path, int64_t offset, int64_t length, int64_t window_bytes,
		     cache_visitor *visit, void *context)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	struct stat status;
	int fd, err;

	/* Check the type before opening, because opening a device can have side effects. */
	if (stat(path, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EMEDIUMTYPE;
	fd = open(path, flags | O_NOATIME);
	if (fd < 0 && errno == EPERM)
		fd = open(path, flags);
	if (fd < 0)
		return -errno;
	err = visit_file((struct visit){ visit, context, window_bytes }, fd, status.st_size, offset,
			 length);
	close(fd);
	return err;
}

int file_nodes_read(struct placement *cached, const char *path, int64_t offset, int64_t length)
{
	struct placement found CLEANUP(placement_free) = {};
	int err = file_nodes_visit(path, offset, length, WINDOW_BYTES, count_pages, &found);

	if (!err)
		placement_add_all(cached, &found);
	return err;
}

int file_nodes_of_page(int fd, int64_t offset)
{
	struct placement cached CLEANUP(placement_free) = {};
	char *map = map_file(fd, offset, 1);
	int err;

	if (map == MAP_FAILED)
		return -errno;
	err = visit_mapping((struct visit){ count_pages, &cached }, offset, map, 1);
	munmap(map, 1);
	return err ?: cached.count ? cached.shares[0].node : -ENOENT;
}

const char *file_nodes_error(int err)
{
	switch (-err) {
	case EKEYREJECTED:
		return "the kernel shows a file's cache only to its owner and writers: use sudo";
	case EMEDIUMTYPE:
		return "not a regular file in the page cache";
	case ESTALE:
		return "it shrank while it was looked at: try again";
	case ENOSYS:
		return "move_pages() is refused: it needs a NUMA kernel, and no seccomp filter on it";
	default:
		return strerror(-err);
	}
}

/*
 * Neither mincore() nor SEEK_DATA tells a hole in hugetlbfs from a page, and touching a hole would
 * take a huge page from the machine's pool. Under userfaultfd, that touch fails instead.
 */

#define POOL "hugepages/hugepages-%lldkB/"

static int node_of_mapping(int guard, void *map, size_t length)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_SIGBUS };
	struct uffdio_register holes = { { (uintptr_t)map, length }, UFFDIO_REGISTER_MODE_MISSING };
	int node;

	if (ioctl(guard, UFFDIO_API, &api) || ioctl(guard, UFFDIO_REGISTER, &holes))
		return -errno;
	/* This call touches the page from within the kernel, so a hole raises no signal. */
	if (syscall(SYS_get_mempolicy, &node, NULL, 0, map, MPOL_F_NODE | MPOL_F_ADDR))
		return errno == EFAULT ? -ENOENT : -errno;
	return node;
}

/* Returns as huge_pool_node() does. If that is a node, *@map is a mapping of the page. */
static int map_page(int fd, int64_t offset, int64_t page_bytes, void **map)
{
	int guard, node;

	/* Only a private mapping of a read-only file can be guarded. It still shows its pages. */
	*map = mmap(NULL, page_bytes, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, fd,
		    offset - offset % page_bytes);
	if (*map == MAP_FAILED)
		return -errno;
	guard = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	node = guard < 0 ? -errno : node_of_mapping(guard, *map, page_bytes);
	if (guard >= 0)
		close(guard);
	if (node < 0)
		munmap(*map, page_bytes);
	return node;
}

int huge_pool_node(int fd, int64_t offset)
{
	struct stat status;
	void *map;
	int node;

	if (fstat(fd, &status))
		return -errno;
	node = map_page(fd, offset, status.st_blksize, &map);
	if (node >= 0)
		munmap(map, status.st_blksize);
	return node;
}

void *huge_pool_map(int fd, int64_t offset, int64_t page_bytes)
{
	void *map;

	return map_page(fd, offset, page_bytes, &map) < 0 ? NULL : map;
}

static int64_t machine_figure(int64_t page_bytes, const char *name)
{
	return file_read_number("/sys/kernel/mm/" POOL "%s", page_bytes / KIB, name);
}

static int64_t node_figure(int node, int64_t page_bytes, const char *name)
{
	return file_read_number("/sys/devices/system/node/node%d/" POOL "%s", node,
				page_bytes / KIB, name);
}

/* A reservation is not tied to a node. */
int64_t huge_pool_spare(int node, int64_t page_bytes)
{
	int64_t unreserved = machine_figure(page_bytes, "free_hugepages") -
			     machine_figure(page_bytes, "resv_hugepages");
	int64_t here = node_figure(node, page_bytes, "free_hugepages");

	return MAX(MIN(here, unreserved), 0);
}

int64_t huge_pool_surplus(int node, int64_t page_bytes)
{
	return node_figure(node, page_bytes, "surplus_hugepages");
}

static int64_t lasting_pages(int64_t page_bytes)
{
	return machine_figure(page_bytes, "nr_hugepages") -
	       machine_figure(page_bytes, "surplus_hugepages");
}

/* This goes by a binding, because a node's own file can miscount the surplus pages of others. */
static int resize(const struct huge_loan *loan, int64_t change)
{
	int err = policy_apply_node(MPOL_BIND, loan->node);

	if (!err)
		err = file_write(FIGURE(lasting_pages(loan->page_bytes) + change),
				 "/sys/kernel/mm/" POOL "nr_hugepages_mempolicy",
				 loan->page_bytes / KIB);
	policy_apply_node(MPOL_DEFAULT, 0);
	return err;
}

/* If we are killed, a second process shrinks the pool to the lasting pages it had @before. */
static bool start_guard(struct huge_loan *loan, int64_t before)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;
	loan->guard_pid = fork();
	if (!loan->guard_pid) {
		close(ends[1]);
		/* This spares it when we are killed by name, or with our process group. */
		setsid();
		prctl(PR_SET_NAME, "pool-guard");
		/* Nothing is ever written, so this returns when we have died. */
		if (!TEMP_FAILURE_RETRY(read(ends[0], &(char){ 0 }, 1)))
			resize(loan, MIN(before - lasting_pages(loan->page_bytes), 0));
		_exit(0);
	}
	close(ends[0]);
	loan->guard_fd = ends[1];
	if (loan->guard_pid < 0)
		close(ends[1]);
	return loan->guard_pid > 0;
}

int64_t huge_pool_lend(struct huge_loan *loan, int64_t count)
{
	int64_t before = lasting_pages(loan->page_bytes);
	/* A pool that is to grow first makes its surplus pages lasting ones. */
	int64_t surplus = huge_pool_surplus(loan->node, loan->page_bytes);

	if (count <= 0 || surplus < 0 || !start_guard(loan, before) ||
	    resize(loan, surplus + count))
		return 0;
	loan->pages = lasting_pages(loan->page_bytes) - before;
	return MAX(loan->pages - surplus, 0);
}

int huge_pool_settle(const struct huge_loan *loan)
{
	int err = loan->pages > 0 ? resize(loan, -loan->pages) : 0;

	if (loan->guard_pid > 0) {
		kill(loan->guard_pid, SIGKILL);
		waitpid(loan->guard_pid, NULL, 0);
		close(loan->guard_fd);
	}
	return err;
}
