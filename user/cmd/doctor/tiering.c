// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/tiering.h"

#include "util/file.h"
#include "util/units.h"

const char *nodes_text(char *out, const struct idset *nodes)
{
	char *list AUTO_FREE = idset_format(nodes);

	return phrase(out, "node%s %s", PLURAL(idset_count(nodes)), list);
}

/* A GPU that is described as an initiator of accesses has its memory in that same node. */
static void sort_nodes(struct tiering *tiering, const struct host *host, const char *root)
{
	char *list AUTO_FREE = file_read("%s/sys/devices/system/node/has_generic_initiator", root);
	struct idset initiators = idset_of_list(list), tiers = {};
	bool any_lacks_cpus = false, any_lacks_tier = false;

	host_for_each_node(node, host) {
		if (!node->total_bytes)
			continue;
		idset_add(&tiers, node->tier);
		any_lacks_tier |= node->tier == UNKNOWN;
		if (idset_count(&node->cpus))
			continue;
		any_lacks_cpus = true;
		if (idset_has(&initiators, node->id))
			idset_add(&tiering->devices, node->id);
		else if (host_is_in_lower_tier(host, node->id))
			idset_add(&tiering->lower, node->id);
		else if (host_is_slow(host, node->id) && node->tier != UNKNOWN)
			idset_add(&tiering->misplaced, node->id);
	}
	tiering->is_flat = host->nr_nodes &&
			   (!any_lacks_cpus || (!any_lacks_tier && idset_count(&tiers) == 1));
}

static void read_weights(struct tiering *tiering, const struct host *host, const char *root)
{
	/* The first kernels with that file gave it the second name by mistake. */
	char *mode AUTO_FREE = file_read("%s" WEIGHT_DIR "/auto", root) ?:
				       file_read("%s" WEIGHT_DIR "/__auto_type", root);

	tiering->weights_are_automatic = mode && !strcmp(mode, "true");
	tiering->weights = xcalloc(host->nr_nodes, sizeof(*tiering->weights));
	host_for_each_node(node, host) {
		int64_t weight = file_read_number("%s" WEIGHT_DIR "/node%d", root, node->id);

		tiering->weights[node - host->nodes] =
			node->total_bytes && weight > 0 && weight <= MOST_WEIGHT ? weight : UNKNOWN;
	}
}

void tiering_read(struct tiering *tiering, const struct host *host, const char *root)
{
	const char *demotion = host->settings.values[SETTING_DEMOTION];
	int64_t balancing = setting_number(&host->settings, SETTING_NUMA_BALANCING);

	*tiering = (struct tiering){
		.demotes = !strcmp(demotion, "true"),
		.promotes = balancing > 0 && balancing & BALANCING_TIERING,
		.demotion_is_known = !strcmp(demotion, "true") || !strcmp(demotion, "false"),
		.promotion_is_known = balancing != UNKNOWN,
	};
	sort_nodes(tiering, host, root);
	read_weights(tiering, host, root);
}

void tiering_free(struct tiering *tiering)
{
	free(tiering->weights);
}
