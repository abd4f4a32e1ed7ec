/* SPDX-License-Identifier: GPL-2.0-only */
/* The services, slab caches and files that have most of a node, found at a bounded cost. */
#pragma once

#include "survey/space.h"

/* What a service holds: each pool that others may map too, and the rest by kind. */
struct held_list {
	struct held {
		enum holding holding;
		struct file_id pool; /* zero if it is none */
		uint64_t offset;
		struct placement memory;
	} * items;
	size_t count;
	int64_t group_bytes;
};

/* From a space that has been sampled. It is empty if too little could be looked at. */
struct held_list held_in_space(const struct space *space, const struct group *group);
void held_list_free(struct held_list *list);

struct owner_sources {
	const char *root; /* of a saved machine, or "" */
	const struct process_table *table; /* NULL if its processes cannot be seen */
	/* What a group is known to hold without a new sample, or NULL. This may be NULL itself. */
	const struct held_list *(*known)(void *context, const struct group *group);
	void *context;
};

/* What a search may have missed. */
struct owner_gaps {
	int services; /* large ones that could not be placed, for lack of rights or of time */
	bool slab; /* there is much of it, but its caches could not be read */
};

/*
 * Set the owners in the contents of those of @host's nodes that are among @nodes. The contents
 * must be fresh. Of a saved machine, only the slab caches can be known.
 */
struct owner_gaps owners_find(struct host *host, const struct idset *nodes,
			      const struct owner_sources *sources);

/* What owners.c and owners_unmapped.c share. */

/* Shared memory that has been counted for a service. */
struct counted_pool {
	struct file_id file;
	uint64_t offset;
	int64_t bytes;
};

struct search {
	struct host *host;
	const struct idset *nodes;
	struct placement unowned[NR_HOLDINGS]; /* of all nodes: what no owner is known for yet */
	struct counted_pool *pools;
	size_t nr_pools;
	struct owner_gaps gaps;
};

/* Whether an owner of this size, and of this kind, could still get onto any node's list. */
bool search_has_room_for(const struct search *search, int64_t bytes);
bool search_wants(const struct search *search, enum holding holding);

/* Offer an owner that is no process, and whose memory is of one holding. @name may be raw. */
void search_offer(struct search *search, const char *name, enum holding holding,
		  const struct placement *memory);

/*
 * Place @bytes of a holding without a look at them: what does not fit into the other nodes' share
 * of it must be on this one. Adds to @memory only where that leaves little doubt, and returns
 * whether it did so for most of the bytes.
 */
bool search_deduce(const struct search *search, enum holding holding, int64_t bytes,
		   struct placement *memory);

/* After the services, so that what they map is not counted again. */
void search_shared_memory(struct search *search);
void search_slab(struct search *search, const char *root);
