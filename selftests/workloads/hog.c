// SPDX-License-Identifier: GPL-2.0-only
/*
 * Workloads that take the kernel's memory, or leave it in a poor state. Each prints "done", and
 * then holds on to what it has until its input ends.
 *
 *	hog names|pipes|comb|pinholes SIZE
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/units.h"

#define PAGE sysconf(_SC_PAGESIZE)
#define NAME_BYTES 704 /* of slab, for a dentry and a name of the greatest length */

static void check(bool ok, const char *what)
{
	if (!ok)
		exit(fail(1, "hog: %s: %m", what));
}

static char *map(int64_t size)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(start != MAP_FAILED && !madvise(start, size, MADV_NOHUGEPAGE), "mmap");
	return start;
}

/* The kernel remembers each name that was not found. */
static void look_for_names(int64_t size)
{
	check(!chdir("/scratch"), "/scratch");
	for (int64_t i = 0; i < size / NAME_BYTES; i++) {
		char name[256];

		snprintf(name, sizeof(name), "%-250llx%x", (long long)i, getpid() % 4096);
		check(access(name, F_OK), name);
	}
}

/* A pipe's pages cannot be moved. */
static void fill_pipes(int64_t size)
{
	char *data = map(MIB);

	for (int ends[2]; size > 0; size -= MIB)
		check(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, MIB) > 0 &&
			      write(ends[1], data, MIB) == MIB,
		      "pipe");
}

/* Take pages for the cache and for ourselves by turns, and then give ours back. */
static void comb_cache(int64_t size)
{
	int fd = open("/scratch/comb.data", O_RDWR | O_CREAT, 0600);
	char *own = map(size);

	check(fd >= 0 && !ftruncate(fd, size) && !posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM),
	      "comb");
	for (int64_t at = 0; at < size; at += PAGE)
		check(pread(fd, own + at, 1, at) == 1, "read");
	munmap(own, size);
}

/* Keep one locked page in sixteen, so that no huge page can be made where the rest was. */
static void leave_pinholes(int64_t size)
{
	char *start = map(size);

	check(!mlock(start, size), "mlock");
	/* Before 5.18 a locked page cannot be given back. Locking a hole must not fill it again. */
	for (char *hole = start; hole + 16 * PAGE <= start + size; hole += 16 * PAGE)
		check(!munlock(hole, 15 * PAGE) && !madvise(hole, 15 * PAGE, MADV_DONTNEED) &&
			      !mlock2(hole, 16 * PAGE, MLOCK_ONFAULT),
		      "hole");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int64_t size);
	} kinds[] = { { "names", look_for_names },
		      { "pipes", fill_pipes },
		      { "comb", comb_cache },
		      { "pinholes", leave_pinholes } };
	int64_t size;

	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0 || parse_size(argv[2], &size))
			continue;
		kinds[i].run(size);
		puts("done");
		fflush(stdout);
		while (getchar() != EOF)
			;
		return 0;
	}
	return fail(2, "usage: hog names|pipes|comb|pinholes SIZE");
}
