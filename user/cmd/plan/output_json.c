// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/plan/output.h"

#include <math.h>

static json_t *percent(double share)
{
	return share < 0 ? json_null() : json_integer(lround(100 * share));
}

static json_t *millicpus(double load)
{
	return json_integer(llround(load * FULL_LOAD));
}

static json_t *lasting_to_json(const struct plan *plan, const struct occupant *occupant)
{
	json_t *list = json_array();
	size_t count;
	struct lasting *forms = lasting_forms(plan, occupant, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			list, json_pack("{s:s, s:o, s:o}", "kind", forms[i].kind, "text",
					json_text(forms[i].text), "lines",
					json_texts(forms[i].lines.items, forms[i].lines.count)));
	lasting_free(forms, count);
	return list;
}

static json_t *placement_to_json(const struct plan *plan, const struct occupant *occupant)
{
	const struct service *service = occupant->service;
	struct idset nodes = plan_nodes_of(plan, occupant), cpus = plan_cpus_of(plan, occupant);
	struct commands commands CLEANUP(commands_free) = {};
	char *reason AUTO_FREE = reason_of(plan, occupant);
	bool is_known = service_is_known(service);
	int64_t slow = service_slow_bytes(service);

	cure_by_plan(&commands, plan, occupant);
	/* clang-format off */
	return json_pack("{so so so so so so so so so so so so so so so so so}",
		"name", json_text(service->name),
		"unit", json_text(service->unit),
		"pids", pids_to_json(&(struct pids){ service->pids, service->nr_pids }),
		"bytes", json_figure(service_bytes(service)),
		"millicpus", millicpus(occupant->load),
		"nodes", json_idset(&nodes),
		"cpus", json_idset(&cpus),
		"reason", json_text(reason),
		"remote_percent_before", percent(is_known ? occupant->choices->remote_share : UNKNOWN),
		"remote_percent_after", percent(is_known ? choice_of(occupant)->remote_share : UNKNOWN),
		"move_bytes", json_figure(choice_of(occupant)->moved_bytes),
		"move_ns", json_figure(cure_expected_ns(plan, occupant)),
		"pinned_bytes", json_figure(service->pinned_bytes),
		"slow_bytes_before", json_figure(slow),
		"slow_bytes_after", json_figure(slow - (occupant->chosen ? occupant->lifted_bytes : 0)),
		"commands", json_texts(commands.items, commands.count),
		"after_restart", lasting_to_json(plan, occupant));
	/* clang-format on */
}

static json_t *node_to_json(const struct plan *plan, const struct plan_survey *survey, size_t site)
{
	/* clang-format off */
	return json_pack("{si sb so so so so}",
		"node", plan->sites[site].node->id,
		"slow", plan->sites[site].is_slow,
		"millicpus_before", millicpus(site_load(plan, site, false)),
		"millicpus_after", millicpus(site_load(plan, site, true)),
		"free_bytes_before", json_figure(site_free_bytes(plan, survey, site, false)),
		"free_bytes_after", json_figure(site_free_bytes(plan, survey, site, true)));
	/* clang-format on */
}

json_t *plan_to_json(const struct plan *plan, const struct plan_survey *survey)
{
	const struct occupant **list AUTO_FREE = in_order(plan);
	json_t *placements = json_array(), *nodes = json_array();
	struct outlook outlook = outlook_of(plan);

	for (size_t i = 0; list[i]; i++)
		json_array_append_new(placements, placement_to_json(plan, list[i]));
	for (size_t site = 0; site < plan->nr_sites; site++)
		json_array_append_new(nodes, node_to_json(plan, survey, site));
	/* clang-format off */
	return json_pack("{ss sb so so so so so}",
		"type", "plan",
		"host_processes_unseen", plan_survey_is_blind(survey),
		"remote_percent_before", percent(outlook.remote_before),
		"remote_percent_after", percent(outlook.remote_after),
		"move_bytes", json_figure(outlook.moved_bytes),
		"placements", placements,
		"nodes", nodes);
	/* clang-format on */
}
