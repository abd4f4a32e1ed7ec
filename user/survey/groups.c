// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which processes are one service. Those of a cgroup that map the same pool always are. So are
 * those of a family, which is a unit, or else a process with its forks. But large processes of a
 * family that are pinned to different nodes stay apart: someone has placed them one by one, and
 * judging them together would hide one that is placed badly.
 */
#include "survey/table.h"

#define PID_BITS 22
#define DEEPEST_FAMILY 64

struct link {
	struct member *member;
	struct link *joined; /* following this leads to the one link that stands for the group */
	bool is_wanted;
	int ancestor; /* the first process of its line of forks */
};

static struct link *head_of(struct link *link)
{
	struct link *head = link;

	while (head->joined)
		head = head->joined;
	if (link != head)
		link->joined = head;
	return head;
}

static void join(struct link *link, struct link *other)
{
	if (head_of(link) != head_of(other))
		head_of(link)->joined = head_of(other);
}

#define LINK(pointer) (*(struct link *const *)(pointer))

static int by_pool(const void *a, const void *b)
{
	const struct member *first = LINK(a)->member, *second = LINK(b)->member;

	return memcmp(&first->mapped.pool, &second->mapped.pool, sizeof(first->mapped.pool)) ?:
		       strcmp(first->unit ?: first->cgroup, second->unit ?: second->cgroup);
}

static void join_pools(struct link **links, size_t count)
{
	sort(links, count, sizeof(struct link *), by_pool);
	for (size_t i = 1; i < count; i++)
		if (links[i]->member->mapped.pool.length && !by_pool(&links[i], &links[i - 1]))
			join(links[i], links[i - 1]);
}

static int compare_families(const struct link *a, const struct link *b)
{
	if (a->member->unit || b->member->unit)
		return strcmp(a->member->unit ?: "", b->member->unit ?: "");
	return COMPARE(a->ancestor, b->ancestor);
}

static int by_family_then_size(const void *a, const void *b)
{
	return compare_families(LINK(a), LINK(b)) ?:
		       COMPARE(member_bytes(LINK(b)->member), member_bytes(LINK(a)->member));
}

static bool is_pinned_alike(const struct link *a, const struct link *b)
{
	return idset_equal(&a->member->allowed_nodes, &b->member->allowed_nodes);
}

static int by_age(const void *a, const void *b)
{
	const struct member *first = *(const void *const *)a, *second = *(const void *const *)b;

	return COMPARE(first->start_ticks, second->start_ticks) ?: COMPARE(first->pid, second->pid);
}

/* @links are those of one family, the largest first. */
static void join_family(struct link **links, size_t count)
{
	struct link *oldest = links[0];

	/* Sizes change, and a service's id must not pass to its neighbour when they do. */
	for (size_t i = 1; i < count && member_is_large(links[i]->member); i++)
		if (by_age(&links[i]->member, &oldest->member) < 0)
			oldest = links[i];
	for (size_t i = 1; i < count; i++) {
		const struct member *member = links[i]->member;
		size_t like = 0;

		while (!is_pinned_alike(links[like], links[i]))
			like++;
		if (like < i)
			join(links[i], links[like]);
		else if (!member->mapped.pool.length && member_bytes(member) < LARGE_PROCESS_BYTES)
			join(links[i], oldest);
	}
}

static void join_families(struct link **all, size_t nr_all)
{
	struct link **links AUTO_FREE = NULL;
	size_t count = 0, first = 0;

	for (size_t i = 0; i < nr_all; i++)
		if (all[i]->is_wanted)
			*APPEND(links, count) = all[i];
	sort(links, count, sizeof(struct link *), by_family_then_size);
	for (size_t i = 1; i <= count; i++) {
		if (i < count && !compare_families(links[first], links[i]))
			continue;
		join_family(links + first, i - first);
		first = i;
	}
}

static int ancestor_of(const struct member *member)
{
	for (int depth = 0; depth < DEEPEST_FAMILY; depth++) {
		const struct member *parent = member->origin;

		if (!parent || strcmp(parent->cgroup, member->cgroup) != 0)
			break;
		member = parent;
	}
	return member->pid;
}

static int by_group_then_age(const void *a, const void *b)
{
	return COMPARE(head_of(LINK(a)), head_of(LINK(b))) ?:
		       by_age(&LINK(a)->member, &LINK(b)->member);
}

static void add_group(struct groups *groups, struct link **links, size_t count,
		      int64_t smallest_bytes)
{
	const struct member *oldest = links[0]->member;
	struct group group = { (uint64_t)oldest->start_ticks << PID_BITS | oldest->pid };
	int64_t common_bytes = 0;
	bool has_target = false, is_notable = false;

	group.largest = oldest;
	for (size_t i = 0; i < count; i++) {
		struct member *member = links[i]->member;

		*APPEND(group.members, group.count) = member;
		has_target |= links[i]->is_wanted;
		is_notable |= member->is_notable;
		group.bytes += member->anon_bytes + member->swap_bytes;
		/* A pool can be full of pages that no living process has touched. */
		common_bytes = MAX(common_bytes, (int64_t)member->mapped.pool.length);
		common_bytes = MAX(common_bytes, member_bytes(member) - member->anon_bytes);
		if (member_bytes(member) > member_bytes(group.largest))
			group.largest = member;
	}
	group.bytes += common_bytes;
	if (has_target && (group.bytes >= smallest_bytes || is_notable))
		*APPEND(groups->items, groups->count) = group;
	else
		free(group.members);
}

static int largest_first(const void *a, const void *b)
{
	const struct group *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: COMPARE(first->id, second->id);
}

struct groups groups_form(const struct process_table *table, int64_t smallest_bytes, bool of_all)
{
	struct groups groups = {};
	size_t count = table->nr_members, first = 0;
	struct link *room AUTO_FREE = xcalloc(count + 1, sizeof(*room));
	struct link **links AUTO_FREE = xcalloc(count + 1, sizeof(struct link *));

	for (size_t i = 0; i < count; i++) {
		room[i].member = &table->members[i];
		room[i].is_wanted = of_all || table->members[i].is_target;
		room[i].ancestor = ancestor_of(&table->members[i]);
		links[i] = &room[i];
	}
	join_pools(links, count);
	join_families(links, count);
	sort(links, count, sizeof(struct link *), by_group_then_age);
	for (size_t i = 1; i <= count; i++) {
		if (i < count && head_of(links[i]) == head_of(links[first]))
			continue;
		add_group(&groups, links + first, i - first, smallest_bytes);
		first = i;
	}
	sort(groups.items, groups.count, sizeof(struct group), largest_first);
	return groups;
}

void groups_free(struct groups *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		free(groups->items[i].members);
	free(groups->items);
	*groups = (struct groups){};
}

bool group_has(const struct group *group, const struct member *member)
{
	return bsearch(&member, group->members, group->count, sizeof(void *), by_age);
}

const struct member *group_namesake(const struct group *group)
{
	size_t i = 0;

	while (strcmp(group->members[i]->comm, group->largest->comm) != 0)
		i++;
	return group->members[i];
}
