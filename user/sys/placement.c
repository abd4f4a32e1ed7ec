// SPDX-License-Identifier: GPL-2.0-only
#include "sys/placement.h"

static struct share *find_share(const struct placement *placement, int node)
{
	for (size_t i = 0; i < placement->count; i++)
		if (placement->shares[i].node == node)
			return &placement->shares[i];
	return NULL;
}

void placement_add(struct placement *placement, int node, int64_t bytes)
{
	struct share *share;

	if (node < 0)
		placement->unplaced_bytes += bytes;
	if (node < 0 || !bytes)
		return;
	share = find_share(placement, node) ?: APPEND(placement->shares, placement->count);
	share->node = node;
	share->bytes += bytes;
	placement->bytes += bytes;
}

void placement_add_all(struct placement *placement, const struct placement *more)
{
	for (size_t i = 0; i < more->count; i++)
		placement_add(placement, more->shares[i].node, more->shares[i].bytes);
	placement->unplaced_bytes += more->unplaced_bytes;
}

int64_t placement_on(const struct placement *placement, int node)
{
	const struct share *share = find_share(placement, node);

	return share ? share->bytes : 0;
}

int64_t placement_outside(const struct placement *placement, const struct idset *nodes)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < placement->count; i++)
		if (!idset_has(nodes, placement->shares[i].node))
			bytes += placement->shares[i].bytes;
	return bytes;
}

struct idset placement_nodes(const struct placement *placement)
{
	struct idset nodes = {};

	for (size_t i = 0; i < placement->count; i++)
		idset_add(&nodes, placement->shares[i].node);
	return nodes;
}

struct idset placement_main_nodes(const struct placement *placement)
{
	struct idset nodes = {};

	for (size_t i = 0; i < placement->count; i++)
		if (placement->shares[i].bytes >= placement->bytes / 20)
			idset_add(&nodes, placement->shares[i].node);
	return nodes;
}

struct share placement_largest(const struct placement *placement)
{
	struct share largest = {};

	for (size_t i = 0; i < placement->count; i++) {
		const struct share *share = &placement->shares[i];

		if ((COMPARE(share->bytes, largest.bytes) ?: COMPARE(largest.node, share->node)) >
		    0)
			largest = *share;
	}
	return largest;
}

void placement_free(struct placement *placement)
{
	free(placement->shares);
	*placement = (struct placement){};
}
