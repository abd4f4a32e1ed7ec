// SPDX-License-Identifier: GPL-2.0-only
/*
 * Neither mincore() nor SEEK_DATA tells a hole in hugetlbfs from a page, and touching a hole would
 * take a huge page from the machine's pool. Under userfaultfd, that touch fails instead.
 */
#include "sys/huge_pool.h"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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

int huge_pool_node(int fd, int64_t offset)
{
	return huge_pool_move(fd, offset, UNKNOWN);
}

int huge_pool_move(int fd, int64_t offset, int to)
{
	struct stat status;
	int guard, node;
	void *map;

	if (fstat(fd, &status))
		return -errno;
	/* Only a private mapping of a read-only file can be guarded. It still shows its pages. */
	map = mmap(NULL, status.st_blksize, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, fd,
		   offset - offset % status.st_blksize);
	if (map == MAP_FAILED)
		return -errno;
	guard = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	node = guard < 0 ? -errno : node_of_mapping(guard, map, status.st_blksize);
	if (node >= 0 && to >= 0) {
		syscall(SYS_move_pages, 0, 1, &map, &to, &node, MPOL_MF_MOVE_ALL);
		syscall(SYS_get_mempolicy, &node, NULL, 0, map, MPOL_F_NODE | MPOL_F_ADDR);
	}
	munmap(map, status.st_blksize);
	if (guard >= 0)
		close(guard);
	return node;
}
