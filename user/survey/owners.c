// SPDX-License-Identifier: GPL-2.0-only
/* Keep each node's list of its largest owners, to which the steps of a search offer theirs. */
#include "survey/owners.h"

#include "util/text.h"

/* An owner has at least this share of the node. */
#define SMALLEST_DIVISOR 100
/* A deduction is kept if its lower bound is at least this share of its upper bound. */
#define SURE_PERCENT 75

#define wanted_nodes_for_each(node, search)      \
	host_for_each_node(node, (search)->host) \
		if (idset_has((search)->nodes, (node)->id) && (node)->contents.is_known)

static int64_t least_listed(const struct node *node)
{
	const struct contents *contents = &node->contents;

	if (contents->nr_owners == MAX_OWNERS)
		return contents->owners[MAX_OWNERS - 1].bytes + 1;
	return MAX(contents_total(contents) / SMALLEST_DIVISOR, MIB);
}

bool search_has_room_for(const struct search *search, int64_t bytes)
{
	wanted_nodes_for_each(node, search) {
		int64_t used = contents_total(&node->contents) - node->contents.bytes[HOLDS_FREE];

		if (MIN(bytes, used) >= least_listed(node))
			return true;
	}
	return false;
}

bool search_wants(const struct search *search, enum holding holding)
{
	wanted_nodes_for_each(node, search) {
		if (placement_on(&search->unowned[holding], node->id) >= least_listed(node))
			return true;
	}
	return false;
}

static void list_owner(struct contents *contents, const struct owner *owner)
{
	size_t at = MIN(contents->nr_owners, MAX_OWNERS - 1);

	contents->nr_owners = at + 1;
	for (; at && contents->owners[at - 1].bytes < owner->bytes; at--)
		contents->owners[at] = contents->owners[at - 1];
	contents->owners[at] = *owner;
}

static void take(struct placement *unowned, int node, int64_t bytes)
{
	for (size_t i = 0; i < unowned->count; i++) {
		if (unowned->shares[i].node != node)
			continue;
		bytes = MIN(bytes, unowned->shares[i].bytes);
		unowned->bytes -= bytes;
		unowned->shares[i].bytes -= bytes;
		if (!unowned->shares[i].bytes)
			unowned->shares[i] = unowned->shares[--unowned->count];
		return;
	}
}

/* Offer an owner whose memory is known by holding and by node. */
static void search_offer_parts(struct search *search, const char *name, int pid,
			       const struct placement parts[NR_HOLDINGS])
{
	host_for_each_node(node, search->host) {
		struct owner owner = { .pid = pid };
		int64_t most = 0;

		for (int holding = 0; holding < NR_HOLDINGS; holding++) {
			/* A sample can come out a little above all that there is. */
			int64_t bytes = MIN(placement_on(&parts[holding], node->id),
					    node->contents.bytes[holding]);

			take(&search->unowned[holding], node->id, bytes);
			owner.bytes += bytes;
			if (bytes > most)
				owner.holding = holding;
			most = MAX(most, bytes);
		}
		if (!idset_has(search->nodes, node->id) || owner.bytes < least_listed(node))
			continue;
		text_escape(owner.name, sizeof(owner.name), name);
		list_owner(&node->contents, &owner);
	}
}

void search_offer(struct search *search, const char *name, enum holding holding,
		  const struct placement *memory)
{
	struct placement parts[NR_HOLDINGS] = {};

	parts[holding] = *memory;
	search_offer_parts(search, name, 0, parts);
}

bool search_deduce(const struct search *search, enum holding holding, int64_t bytes,
		   struct placement *memory)
{
	const struct placement *all = &search->unowned[holding];
	int64_t placed = 0;

	host_for_each_node(node, search->host)
		if (node->total_bytes && !node->contents.is_known)
			return false;
	/* Then the figure is not of this holding alone, or it counts some pages twice. */
	if ((double)bytes * SURE_PERCENT > (double)all->bytes * 100)
		return false;
	bytes = MIN(bytes, all->bytes);
	array_for_each(here, all->shares, all->count) {
		int64_t least = bytes - (all->bytes - here->bytes), most = MIN(bytes, here->bytes);

		if ((double)least * 100 < (double)most * SURE_PERCENT)
			continue;
		placement_add(memory, here->node, (least + most) / 2);
		placed += (least + most) / 2;
	}
	return placed > bytes / 2;
}

/* Services as owners. Each is sampled as one space, so a pool that it shares counts once. */

/* This many services are always sampled, and further ones while there is time. */
#define FEWEST_SAMPLED 8
#define LONGEST_NS (200 * NS_PER_MS)
#define SMALLEST_BYTES MIB

static const enum holding holding_of_kind[NR_MAPPING_KINDS] = {
	[MAPPING_ANONYMOUS] = HOLDS_ANONYMOUS, [MAPPING_HEAP] = HOLDS_ANONYMOUS,
	[MAPPING_SHARED] = HOLDS_SHARED,       [MAPPING_HUGETLB] = HOLDS_USED_HUGETLB,
	[MAPPING_FILE] = HOLDS_CACHE,	       [MAPPING_CODE] = HOLDS_CACHE,
};

static enum holding holding_of(const struct area *area)
{
	enum holding holding = holding_of_kind[area->kind];

	/* What a process maps privately to write to it is mostly its own copy. */
	return area->is_common || holding == HOLDS_USED_HUGETLB ? holding : HOLDS_ANONYMOUS;
}

struct held_list held_in_space(const struct space *space, const struct group *group)
{
	struct held_list list = { .group_bytes = group->bytes };

	if (!space->nr_mappers || space->refused_bytes > space->expected_bytes)
		return list;
	for (int holding = 0; holding < NR_HOLDINGS; holding++)
		APPEND(list.items, list.count)->holding = holding;
	areas_for_each(area, space) {
		struct held *held = &list.items[holding_of(area)];

		if (area->is_common && held->holding != HOLDS_CACHE &&
		    area->found.bytes >= SMALLEST_BYTES) {
			held = APPEND(list.items, list.count);
			*held = (struct held){ holding_of(area), area->file, area->offset };
		}
		placement_add_all(&held->memory, &area->found);
	}
	return list;
}

void held_list_free(struct held_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		placement_free(&list->items[i].memory);
	free(list->items);
	*list = (struct held_list){};
}

/* Returns false if another service maps the same, and it has been counted there. */
static bool count_pool(struct search *search, const struct held *held)
{
	struct counted_pool pool = { held->pool, held->offset, held->memory.bytes };

	array_for_each(known, search->pools, search->nr_pools)
		if (!by_file(&known->file, &pool.file) && known->offset == pool.offset &&
		    known->bytes > pool.bytes / 2)
			return false;
	*APPEND(search->pools, search->nr_pools) = pool;
	return true;
}

/* Returns false if nothing is known. */
static bool add_held(struct search *search, const struct held_list *list, struct placement *parts)
{
	array_for_each(held, list->items, list->count)
		if (!held->pool.device || count_pool(search, held))
			placement_add_all(&parts[held->holding], &held->memory);
	return list->count;
}

static bool sample_group(struct search *search, const struct group *group, struct placement *parts)
{
	struct held_list list CLEANUP(held_list_free) = {};
	struct space space;

	space_open(&space, group, false);
	sample_space(&space);
	list = held_in_space(&space, group);
	space_close(&space);
	return add_held(search, &list, parts);
}

/* Anyone may read a process's sizes. Forks may still share theirs, so they are not added up. */
static bool deduce_group(const struct search *search, const struct group *group,
			 struct placement *parts)
{
	int64_t sizes[NR_HOLDINGS] = {}, own_bytes = 0, all = 0, placed = 0;

	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = group->members[i];

		own_bytes += member->is_fork ? 0 : member->anon_bytes;
		sizes[HOLDS_ANONYMOUS] =
			MAX(sizes[HOLDS_ANONYMOUS], MAX(own_bytes, member->anon_bytes));
		sizes[HOLDS_CACHE] = MAX(sizes[HOLDS_CACHE], member->file_bytes);
		sizes[HOLDS_SHARED] = MAX(sizes[HOLDS_SHARED], member->shared_bytes);
		sizes[HOLDS_USED_HUGETLB] = MAX(sizes[HOLDS_USED_HUGETLB], member->hugetlb_bytes);
	}
	for (int holding = 0; holding < NR_HOLDINGS; holding++) {
		if (sizes[holding] &&
		    search_deduce(search, holding, sizes[holding], &parts[holding]))
			placed += sizes[holding];
		all += sizes[holding];
	}
	return placed > all / 2 || !search_has_room_for(search, all);
}

static void offer_group(struct search *search, const struct group *group, struct placement *parts)
{
	const struct member *named = group_namesake(group);

	search_offer_parts(search, named->comm, named->pid, parts);
	for (int holding = 0; holding < NR_HOLDINGS; holding++)
		placement_free(&parts[holding]);
}

/* No file says on which nodes a process's page tables are. */
static void offer_page_tables(struct search *search, const struct group *group)
{
	struct placement parts[NR_HOLDINGS] = {};
	int64_t bytes = 0;

	for (size_t i = 0; i < group->count; i++)
		bytes += group->members[i]->page_table_bytes;
	if (!search_has_room_for(search, bytes))
		return;
	search_deduce(search, HOLDS_PAGE_TABLES, bytes, &parts[HOLDS_PAGE_TABLES]);
	offer_group(search, group, parts);
}

/* A group that may not run on a wanted node is less likely to be large there. */
static int64_t likely_bytes(const struct group *group, const struct idset *nodes)
{
	return idset_meets(&group->largest->allowed_nodes, nodes) ? group->bytes : group->bytes / 4;
}

static int likeliest_first(const void *a, const void *b, void *nodes)
{
	const struct group *first = a, *second = b;

	return COMPARE(likely_bytes(second, nodes), likely_bytes(first, nodes)) ?:
		       COMPARE(first->id, second->id);
}

static void search_services(struct search *search, const struct owner_sources *sources)
{
	const struct group **unseen AUTO_FREE = NULL;
	size_t nr_sampled = 0, nr_unseen = 0;
	struct groups groups CLEANUP(groups_free) =
		groups_form(sources->table, SMALLEST_BYTES, true);
	int64_t end_ns;

	if (groups.count)
		qsort_r(groups.items, groups.count, sizeof(struct group), likeliest_first,
			(void *)search->nodes);
	end_ns = now_ns() + LONGEST_NS;
	array_for_each(group, groups.items, groups.count) {
		struct placement parts[NR_HOLDINGS] = {};
		const struct held_list *known;

		offer_page_tables(search, group);
		if (!search_has_room_for(search, group->bytes))
			continue;
		known = sources->known ? sources->known(sources->context, group) : NULL;
		if (known ? add_held(search, known, parts) :
			    (nr_sampled++ < FEWEST_SAMPLED || now_ns() < end_ns) &&
				    sample_group(search, group, parts))
			offer_group(search, group, parts);
		else
			*APPEND(unseen, nr_unseen) = group;
	}
	/* These come last, because each owner that is known narrows down where they can be. */
	for (size_t i = 0; i < nr_unseen; i++) {
		struct placement parts[NR_HOLDINGS] = {};

		if (!search_has_room_for(search, unseen[i]->bytes))
			continue;
		search->gaps.services += !deduce_group(search, unseen[i], parts);
		offer_group(search, unseen[i], parts);
	}
}

struct owner_gaps owners_find(struct host *host, const struct idset *nodes,
			      const struct owner_sources *sources)
{
	struct search search = { host, nodes };

	host_for_each_node(node, host) {
		node->contents.nr_owners = 0;
		for (int holding = 0; holding < NR_HOLDINGS; holding++)
			placement_add(&search.unowned[holding], node->id,
				      node->contents.bytes[holding]);
	}
	if (sources->table) {
		search_services(&search, sources);
		search_shared_memory(&search);
	}
	search_slab(&search, sources->root);
	for (int holding = 0; holding < NR_HOLDINGS; holding++)
		placement_free(&search.unowned[holding]);
	free(search.pools);
	return search.gaps;
}
