// SPDX-License-Identifier: GPL-2.0-only
/* Memory policies from numa_maps, which walks the page tables under the process's lock. */
#include "survey/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

/* The page tables of 4 GiB, which stay when a process gives its memory back. */
#define LARGEST_WALK_BYTES (8 * MIB)
#define KEPT_NS (600 * NS_PER_S)

struct known_policies {
	int pid;
	int64_t read_ns, resident_bytes;
	struct mappings mappings;
	bool is_understood;
};

/* A file that cannot be read has no mappings. Returns -EBADMSG if it is not understood. */
static int read_numa_maps(struct mappings *mappings, int pid)
{
	char *text AUTO_FREE = file_read("/proc/%d/numa_maps", pid);

	return mappings_parse_numa_maps(mappings, text ?: "");
}

void policies_from_numa_maps(void *context, const struct member *member, size_t count,
			     const uint64_t *addresses, char **policies)
{
	struct mappings mappings CLEANUP(mappings_free) = {};

	(void)context;
	if (!read_numa_maps(&mappings, member->live_tid))
		mappings_find_policies(&mappings, count, addresses, policies);
}

/*
 * The first mapping is the program's own, which is small and shows the policy of the whole task.
 * Reading single bytes keeps the kernel from going on to the next mapping. Returns the policy on
 * the heap, or NULL if the task has none.
 */
static char *task_policy(int pid)
{
	int fd = open(PHRASE("/proc/%d/numa_maps", pid), O_RDONLY | O_CLOEXEC);
	char line[256] = "", *policy, *end;
	size_t used = 0;

	if (fd < 0)
		return NULL;
	while (used + 1 < sizeof(line) && read(fd, line + used, 1) == 1 && line[used] != '\n')
		used++;
	close(fd);
	policy = strchr(line, ' ');
	end = strstr(line, " file=");
	if (!policy || !end)
		return NULL;
	*end = '\0';
	return strchr(policy, ':') ? xstrdup(policy + 1) : NULL;
}

/* What was read holds until it is old, or the process has grown by a quarter. */
static const struct known_policies *recall(struct policy_cache *cache, int pid, int64_t bytes)
{
	const struct known_policies *found = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < cache->count; i++) {
		struct known_policies known = cache->items[i];

		if (now_ns() - known.read_ns > KEPT_NS ||
		    (known.pid == pid && bytes > known.resident_bytes / 4 * 5)) {
			mappings_free(&known.mappings);
			continue;
		}
		if (known.pid == pid)
			found = &cache->items[kept];
		cache->items[kept++] = known;
	}
	cache->count = kept;
	return found;
}

static const struct known_policies *walk(struct policy_cache *cache, int pid, int64_t bytes)
{
	struct known_policies *known = APPEND(cache->items, cache->count);

	*known = (struct known_policies){ pid, now_ns(), bytes };
	known->is_understood = !read_numa_maps(&known->mappings, pid);
	return known;
}

void policy_cache_read(struct policy_cache *cache, const struct member *member, size_t count,
		       const uint64_t *addresses, char **policies)
{
	const struct known_policies *known;
	char *of_task AUTO_FREE = NULL;
	int pid = member->live_tid;

	if (member->page_table_bytes <= LARGEST_WALK_BYTES) {
		known = recall(cache, pid, member_bytes(member)) ?:
				walk(cache, pid, member_bytes(member));
		mappings_find_policies(&known->mappings, count, addresses, policies);
		if (known->is_understood)
			return;
	}
	of_task = task_policy(pid);
	cache->skipped += !of_task;
	for (size_t i = 0; of_task && i < count; i++)
		policies[i] = xstrdup(of_task);
}

void policy_cache_free(struct policy_cache *cache)
{
	for (size_t i = 0; i < cache->count; i++)
		mappings_free(&cache->items[i].mappings);
	free(cache->items);
}

/*
 * The policies of a whole space, for a move. A pool that 500 workers map would be walked 500 times,
 * if each one's file were read to its end.
 */

/* The files that are read whole may together map the service's memory this many times. */
#define MOST_WALKS 2
/* The kernel walks as many mappings as it takes to fill a read. */
#define SMALL_READ_BYTES 128

/* The first mapping is the program's, which shows the policy of the process as a whole. */
static void read_first_mapping(struct mappings *mappings, int pid)
{
	FILE *file = fopen(PHRASE("/proc/%d/numa_maps", pid), "re");
	char buffer[SMALL_READ_BYTES], *line AUTO_FREE = NULL;
	size_t size = 0;

	if (!file)
		return;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (!mappings->count && getline(&line, &size, file) > 0)
		mappings_parse_numa_maps(mappings, line);
	fclose(file);
}

/* The policy of the mapping at @start, if it has one of its own. */
static const char *own_policy_at(const struct mappings *mappings, uint64_t start)
{
	const char *policy = mappings_policy_at(mappings, start);

	return policy && strcmp(policy, mappings->items->policy) != 0 ? policy : NULL;
}

char **space_read_policies(const struct space *space, int64_t service_bytes)
{
	struct mappings *seen AUTO_FREE = xcalloc(space->nr_mappers + 1, sizeof(*seen));
	size_t *sources AUTO_FREE = xcalloc(space->nr_mappers + 1, sizeof(*sources));
	char **policies = xcalloc(space->nr_areas + 1, sizeof(*policies));
	int64_t budget = MOST_WALKS * service_bytes;

	for (size_t i = 0; i < space->nr_mappers; i++) {
		const struct member *member = space->mappers[i].member;
		bool is_whole = !i || member_bytes(member) <= budget;

		budget -= is_whole ? member_bytes(member) : 0;
		if (is_whole)
			read_numa_maps(&seen[i], member->live_tid);
		else
			read_first_mapping(&seen[i], member->live_tid);
		/* Forks of one program inherit the policies of its mappings. */
		while (sources[i] < i &&
		       (is_whole ||
			space->mappers[sources[i]].member->stack_address != member->stack_address))
			sources[i]++;
	}
	for (size_t i = 0; i < space->nr_areas; i++) {
		const struct view *view = space->areas[i].views;
		const char *policy = own_policy_at(&seen[sources[view->mapper]], view->start);

		if (policy || seen[view->mapper].count)
			policies[i] = xstrdup(policy ?: seen[view->mapper].items->policy);
	}
	for (size_t i = 0; i < space->nr_mappers; i++)
		mappings_free(&seen[i]);
	return policies;
}
