// SPDX-License-Identifier: GPL-2.0-only
/*
 * A warm server whose use of memory is known: it fills pools on given nodes, says "ready", and
 * then keeps touching the hot ones until its input ends. No policy is left behind.
 *
 *	pools 32M:1:hot 128M:0:cold
 *
 * A pool is SIZE:NODE:WORDS, and these words can be joined with commas:
 *	hot, cold	whether it is used
 *	huge		it has transparent huge pages
 *	hugetlb		it comes from the hugetlb pool
 *	shared		it is shared memory, and a child process uses it instead
 *	striped		only every fifth page is on NODE and hot; the others are cold, on node 0
 */
#include <numaif.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/units.h"

#define NODES 64
#define STRIDE 5
#define HUGE_ALIGNMENT (32 * MIB)

struct pool {
	volatile char *start;
	int64_t bytes, step;
	bool is_hot, is_shared;
};

static void check(bool ok, const char *what)
{
	if (!ok)
		exit(fail(1, "pools: %s: %m", what));
}

static void touch(const struct pool *pool, int64_t step)
{
	for (int64_t at = 0; at < pool->bytes; at += step)
		pool->start[at] = 1;
}

static void fill(const struct pool *pool, int64_t step, int64_t node)
{
	unsigned long mask = 1UL << node;

	check(!set_mempolicy(MPOL_BIND, &mask, NODES), "set_mempolicy");
	touch(pool, step);
	check(!set_mempolicy(MPOL_DEFAULT, NULL, 0), "set_mempolicy");
}

/* The reservation around it has no access, which keeps neighbours from merging into one mapping. */
static char *map(int64_t bytes, const char *words)
{
	char *start = mmap(NULL, bytes + 2 * HUGE_ALIGNMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	int flags = strstr(words, "shared") ? MAP_SHARED : MAP_PRIVATE;

	check(start != MAP_FAILED, "mmap");
	start += HUGE_ALIGNMENT - (uintptr_t)start % HUGE_ALIGNMENT;
	flags |= MAP_ANONYMOUS | MAP_FIXED | (strstr(words, "hugetlb") ? MAP_HUGETLB : 0);
	check(mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == start, "mmap");
	madvise(start, bytes, strstr(words, "huge") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return start;
}

static struct pool make_pool(char *words)
{
	const char *size = strsep(&words, ":"), *node_text = strsep(&words, ":");
	struct pool pool = { .step = getpagesize() };
	int64_t node = 0;

	check(words && !parse_size(size, &pool.bytes) &&
		      !parse_integer(node_text, 0, NODES - 1, &node),
	      size);
	pool.start = map(pool.bytes, words);
	pool.is_hot = !strstr(words, "cold");
	pool.is_shared = strstr(words, "shared");
	if (strstr(words, "striped"))
		pool.step *= STRIDE;
	fill(&pool, pool.step, node);
	fill(&pool, getpagesize(), 0);
	return pool;
}

static void use(const struct pool *pools, size_t count, bool is_child)
{
	for (size_t i = 0; i < count; i++)
		if (pools[i].is_hot && pools[i].is_shared == is_child)
			touch(&pools[i], pools[i].step);
}

int main(int argc, char **argv)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	struct pool *pools AUTO_FREE = NULL;
	bool has_shared = false, is_child;
	size_t count = 0;

	for (int i = 1; i < argc; i++) {
		*APPEND(pools, count) = make_pool(argv[i]);
		has_shared |= pools[count - 1].is_shared;
	}
	is_child = has_shared && !fork();
	use(pools, count, is_child);
	if (is_child == has_shared) {
		puts("ready");
		fflush(stdout);
	}
	while (!poll(&input, 1, 10))
		use(pools, count, is_child);
	return 0;
}
