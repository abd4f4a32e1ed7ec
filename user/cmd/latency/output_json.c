// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/survey.h"

static json_t *spread_to_json(const struct spread *spread)
{
	if (spread->median <= 0)
		return json_null();
	return json_pack("{s:f, s:f, s:f}", "min", spread->min, "median", spread->median, "max",
			 spread->max);
}

static json_t *path_to_json(const struct path *path, const struct host *host)
{
	json_t *object = json_pack("{s:i, s:i, s:i}", "cpu", path->cpu, "node", path->node, "tier",
				   path->tier);

	json_put_figure(object, "cpu_node", path->cpu_node);
	json_put_figure(object, "socket", path->socket);
	json_put_figure(object, "distance", host_distance(host, path->cpu_node, path->node));
	json_object_set_new(object, "latency_ns", spread_to_json(&path->latency_ns));
	json_object_set_new(object, "read_bytes_per_s", spread_to_json(&path->bytes_per_s));
	return object;
}

json_t *survey_to_json(const struct survey *survey, const struct host *host,
		       const struct findings *findings)
{
	json_t *paths = json_array(), *tiers = json_array(), *skipped = json_array();
	json_t *object = json_pack("{s:o, s:o, s:o, s:i}", "paths", paths, "tiers", tiers,
				   "skipped", skipped, "repeats", survey->repeats);

	for (size_t i = 0; i < survey->nr_paths; i++)
		json_array_append_new(paths, path_to_json(&survey->paths[i], host));
	for (int number = 0; number < survey->nr_tiers; number++) {
		struct tier tier = tier_summary(survey, number);

		json_array_append_new(tiers,
				      json_pack("{s:o, s:f, s:f}", "cpus", json_idset(&tier.cpus),
						"fastest_ns", tier.fastest_ns, "slowest_ns",
						tier.slowest_ns));
	}
	for (size_t i = 0; i < survey->nr_skipped; i++)
		json_array_append_new(skipped,
				      json_pack("{s:i, s:s}", "node", survey->skipped[i].node,
						"reason", survey->skipped[i].reason));
	json_put_figure(object, "buffer_bytes", survey->buffer_bytes);
	json_put_figure(object, "huge_page_bytes", survey->huge_bytes);
	json_put_figure(object, "cpu_cache_bytes", survey->cache_bytes);
	json_object_set_new(object, "findings", findings_to_json(findings));
	return object;
}
