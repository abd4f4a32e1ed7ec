// SPDX-License-Identifier: GPL-2.0-only
#include "record/write_node.h"

#include "util/units.h"

json_t *host_node_to_json(const struct host *host, const struct node *node)
{
	json_t *object = json_pack("{s:i}", "node", node->id), *distances = json_object();

	for (size_t to = 0; to < host->nr_nodes; to++)
		json_object_set_new(distances, FIGURE(host->nodes[to].id),
				    json_figure(node->distances[to]));
	json_object_set_new(object, "cpus",
			    node->cpus_unknown ? json_null() : json_idset(&node->cpus));
	json_object_set_new(object, "total_bytes", json_figure(node->total_bytes));
	json_object_set_new(object, "free_bytes", json_figure(node->free_bytes));
	json_object_set_new(object, "cache_bytes", json_figure(node->cache_bytes));
	json_object_set_new(object, "distances", distances);
	return object;
}
