// SPDX-License-Identifier: GPL-2.0-only
/* A plan as a report, as a shell script and as JSON. */
#include "cmd/plan/plan.h"

#include <math.h>

#include "judge/rule.h"
#include "model/assessment.h"
#include "model/words.h"
#include "sys/process.h"

/* The large services together, each weighted by its load. */
struct outlook {
	double remote_before, remote_after; /* negative if no service's is known */
	int64_t moved_bytes;
};

/* A service that stays almost wholly on a slow tier has none, as the share leaves that out. */
static bool has_remote_share(const struct occupant *occupant)
{
	return service_is_known(occupant->service) &&
	       (occupant->lifted_bytes || !service_is_all_slow(occupant->service));
}

static struct outlook outlook_of(const struct plan *plan)
{
	struct outlook outlook = {};
	double weights = 0;

	occupants_for_each(occupant, plan) {
		double weight = MAX(occupant->load, (double)IDLE_LOAD / FULL_LOAD);

		outlook.moved_bytes =
			figure_sum(outlook.moved_bytes, choice_of(occupant)->moved_bytes);
		if (!(occupant->is_large || occupant->chosen) || !has_remote_share(occupant))
			continue;
		weights += weight;
		outlook.remote_before += weight * occupant->choices->remote_share;
		outlook.remote_after += weight * choice_of(occupant)->remote_share;
	}
	outlook.remote_before = weights > 0 ? outlook.remote_before / weights : UNKNOWN;
	outlook.remote_after = weights > 0 ? outlook.remote_after / weights : UNKNOWN;
	return outlook;
}

/* A node's load in CPUs, before the plan or after it. */
static double site_load(const struct plan *plan, size_t site, bool after)
{
	double load = plan->sites[site].neighbour_load;

	occupants_for_each(occupant, plan)
		load += occupant->load *
			occupant->choices[after ? occupant->chosen : 0].cpu_shares[site];
	return load;
}

static int64_t site_free_bytes(const struct plan *plan, const struct plan_survey *survey,
			       size_t site, bool after)
{
	const struct node_sample *end =
		interval_node(&survey->recording.window.sum, plan->sites[site].node->id);
	int64_t bytes = end ? end->free_bytes : UNKNOWN;

	if (!after || bytes < 0)
		return bytes;
	occupants_for_each(occupant, plan)
		bytes -= choice_of(occupant)->growth[site];
	return MAX(bytes, 0);
}

/* Why it moves or stays, as a clause on the heap. */
static char *reason_of(const struct plan *plan, const struct occupant *occupant)
{
	const struct choice *now = occupant->choices;

	if (!occupant->chosen)
		return xstrdup(hold_words(occupant->hold));
	if (is_cpuset_apart(plan->host, occupant->service))
		return xstrdup("its cpuset keeps its memory away from its CPUs");
	if (occupant->lifted_bytes)
		return xstrdup(occupant->service->use.state == USE_KNOWN ?
				       "it uses memory on a slow tier" :
				       "much of its memory is on a slow tier for no reason");
	if (occupant->spread)
		return xstrdup("it fits no single node");
	if (occupant->spans)
		return xstrdup("it is pinned to CPUs of several nodes");
	if (occupant->is_misplaced)
		return xasprintf("about %.0f%% of its accesses are remote",
				 100 * now->remote_share);
	if (choice_of(occupant)->sites == occupant->wanted)
		return xstrdup("it makes heavy use of a device there");
	if (choice_of(occupant)->sites == SITE_BIT(occupant->home))
		return xstrdup("it could otherwise wander onto the others' nodes");
	return xasprintf("another service needs the CPUs or the room of node %d",
			 plan->sites[occupant->home].node->id);
}

/* The occupants that move, in their order, and then the rest. The list is on the heap. */
static const struct occupant **in_order(const struct plan *plan)
{
	const struct occupant **list = xcalloc(plan->count + 1, sizeof(struct occupant *));
	size_t count = 0;

	for (; count < plan->nr_moves; count++)
		list[count] = &plan->occupants[plan->order[count]];
	occupants_for_each(occupant, plan)
		if (!occupant->chosen)
			list[count++] = occupant;
	return list;
}

/* The report. */

#define NOTABLE_PERCENT 5
#define SHARE(share) ((share) < 0 ? "unknown" : PHRASE("%.0f%%", 100 * (share)))

static bool is_listed(const struct occupant *occupant)
{
	return occupant->hold != HOLD_SMALL;
}

static void add_what_remains(const struct plan *plan, char **text)
{
	int stuck = 0, unknown = 0;
	int64_t slow = 0, devices = 0;

	occupants_for_each(occupant, plan) {
		unknown += occupant->hold == HOLD_UNKNOWN;
		stuck += occupant->hold >= HOLD_NOT_ASKED;
		slow = figure_sum(slow, occupant->slow_bytes - occupant->lifted_bytes);
		devices = figure_sum(devices, occupant->device_bytes);
	}
	if (devices >= MIB)
		text_append(text, " That leaves out %s, which stays in the memory of devices.",
			    BYTES(devices));
	if (slow >= MIB)
		text_append(text, " That leaves out %s, which stays on a slow tier.", BYTES(slow));
	if (stuck)
		text_append(text, " %d cannot be placed well now, for the reason%s below.", stuck,
			    PLURAL(stuck));
	if (unknown)
		text_append(text, " %d could not be looked at.", unknown);
}

static void add_answer(struct document *doc, const struct plan *plan, bool is_blind, int listed)
{
	struct outlook outlook = outlook_of(plan);
	char *text AUTO_FREE = NULL;

	if (plan->nr_sites < 2)
		text = xstrdup("Nothing to move: only one node is visible.");
	else if (!listed)
		text = xstrdup(is_blind ? "Nothing to move here." :
					  "Nothing to move: no large service is running.");
	else if (!plan->nr_moves)
		text = xasprintf("Move no service. Expected remote accesses: %s.",
				 SHARE(outlook.remote_before));
	else
		text = xasprintf(
			"Move %zu service%s of %d, and %s memory. Expected remote accesses: %s "
			"now, and %s afterwards.",
			plan->nr_moves, PLURAL(plan->nr_moves), listed,
			outlook.moved_bytes ? PHRASE("%s of", BYTES(outlook.moved_bytes)) : "no",
			SHARE(outlook.remote_before), SHARE(outlook.remote_after));
	if (is_blind)
		text_append(&text, " " HOST_IS_UNSEEN);
	add_what_remains(plan, &text);
	doc_line(doc, 0, "%s", text);
	if (plan->nr_moves)
		doc_line(doc, 0,
			 "Nothing has been changed. --script prints the commands as a script.");
}

static void add_source(struct document *doc, const struct plan_survey *survey)
{
	const struct recording *recording = &survey->recording;
	const struct header *header = &recording->header;

	if (!survey->is_recorded)
		return;
	doc_line(doc, 0, "This is the machine as it was at %s, so the PIDs may be out of date.",
		 header->started_unix_ns < 0 ?
			 "the end of the recording" :
			 CLOCK(figure_sum(header->started_unix_ns, recording->window.sum.time_ns)));
	if (header->target != TARGET_MACHINE)
		doc_line(doc, 0, "It traced only %s. Of other services it has just the CPU time.",
			 header->title);
}

static void add_services(struct document *doc, const struct plan *plan,
			 const struct occupant **list)
{
	struct table *table =
		doc_table(doc, "lrrrlr", "SERVICE\tMEMORY\tCPUS\tREMOTE\tPLAN\tTHEN\tTO MOVE");

	for (; *list; list++) {
		const struct occupant *occupant = *list;
		const struct service *service = occupant->service;
		const struct choice *choice = choice_of(occupant);
		struct idset nodes = plan_nodes(plan, choice->sites);
		char *where AUTO_FREE = nodes_words(&nodes);
		bool is_known = has_remote_share(occupant);

		if (!is_listed(occupant))
			continue;
		table_row(table, NULL);
		table_cell(table, "%d %s", service->pid, service->name);
		TABLE_CELLS(table, BYTES(service_bytes(service)), PHRASE("%.1f", occupant->load),
			    SHARE(is_known ? occupant->choices->remote_share : UNKNOWN),
			    occupant->chosen ? where : "stays",
			    SHARE(is_known ? choice->remote_share : UNKNOWN),
			    occupant->chosen ? BYTES(choice->moved_bytes) : "-");
	}
}

static void add_nodes(struct document *doc, const struct plan *plan,
		      const struct plan_survey *survey)
{
	struct table *table = doc_table(doc, "lr", "NODE\tCPUS\tIN USE\tTHEN\tMEMORY\tFREE\tTHEN");

	for (size_t site = 0; site < plan->nr_sites; site++) {
		const struct site *here = &plan->sites[site];

		TABLE_ROW(table, PHRASE("%d%s", here->node->id, here->is_slow ? " (slow)" : ""),
			  PHRASE("%.0f", here->capacity),
			  PHRASE("%.1f", site_load(plan, site, false)),
			  PHRASE("%.1f", site_load(plan, site, true)),
			  BYTES(here->node->total_bytes),
			  BYTES(site_free_bytes(plan, survey, site, false)),
			  BYTES(site_free_bytes(plan, survey, site, true)));
	}
}

static void add_occupant(struct document *doc, const struct plan *plan,
			 const struct occupant *occupant)
{
	struct commands commands CLEANUP(commands_free) = {};
	struct idset nodes = plan_nodes_of(plan, occupant);
	char *where AUTO_FREE = nodes_words(&nodes), *move AUTO_FREE = NULL;
	char *reason AUTO_FREE = reason_of(plan, occupant);
	size_t count;
	struct lasting *forms = lasting_forms(plan, occupant, &count);

	doc_paragraph(doc, TONE_PLAIN, "%s (%d) %s%s, because %s.", occupant->service->name,
		      occupant->service->pid,
		      !occupant->chosen	      ? "stays" :
		      idset_count(&nodes) > 1 ? "is interleaved over " :
						"goes to ",
		      occupant->chosen ? where : "", reason);
	if (occupant->chosen) {
		describe_move(plan, occupant, &move);
		if (is_share(occupant->uncounted_bytes, occupant->service->memory.bytes,
			     NOTABLE_PERCENT))
			text_append(
				&move,
				" Its program and libraries, %s, are not counted. They stay if others run them too.",
				BYTES(occupant->uncounted_bytes));
		doc_line(doc, 2, "%s", move);
		cure_by_plan(&commands, plan, occupant);
		doc_commands(doc, &commands);
	} else if (occupant->hold == HOLD_PINNED) {
		describe_pins(plan, occupant, &move);
		doc_line(doc, 2, "%s", move ?: "");
	}
	for (size_t i = 0; i < count; i++) {
		bool is_other_way = !strcmp(forms[i].kind, "innodb");

		doc_line(doc, 2, "%s %s:",
			 i ? (is_other_way ? "Or" : "Also") :
			 occupant->chosen ?
			     "To keep it so after a restart," :
			     PHRASE("To %s %s at its next start,",
				    idset_count(&nodes) > 1 ? "interleave it over" : "keep it on",
				    where),
			 forms[i].text);
		doc_commands(doc, &forms[i].lines);
	}
	lasting_free(forms, count);
}

void plan_report(struct document *doc, const struct plan *plan, const struct plan_survey *survey)
{
	const struct occupant **list AUTO_FREE = in_order(plan);
	int listed = 0, small;

	occupants_for_each(occupant, plan)
		listed += is_listed(occupant);
	small = (int)plan->count - listed;
	add_answer(doc, plan, plan_survey_is_blind(survey), listed);
	add_source(doc, survey);
	if (!listed)
		return;
	add_services(doc, plan, list);
	if (doc->is_verbose || plan->nr_moves)
		add_nodes(doc, plan, survey);
	for (size_t i = 0; list[i]; i++)
		if (is_listed(list[i]) && list[i]->hold != HOLD_WELL_PLACED)
			add_occupant(doc, plan, list[i]);
	if (small)
		doc_paragraph(doc, TONE_NOTE, "%d small service%s left alone; -j lists all.", small,
			      small == 1 ? " is" : "s are");
}

/* The script. */

#define GUARD                                                                                   \
	"\n"                                                                                    \
	"# This plan comes from a recording. A PID may since have gone to another process,\n"   \
	"# which then has another start time.\n"                                                \
	"still_runs() {\n"                                                                      \
	"\t[ \"$(sed 's/.*) //' \"/proc/$1/stat\" | cut -d ' ' -f 20)\" = \"$2\" ] && return\n" \
	"\techo \"process $1 is not the one that was recorded: make a new plan\" >&2\n"         \
	"\texit 1\n"                                                                            \
	"}\n"

static void print_guards(const struct service *service, FILE *out)
{
	fprintf(out, "still_runs %d %lld\n", service->pid, (long long)service->start_ticks);
	for (size_t i = 0; i < service->nr_leaders; i++)
		if (service->leaders[i].pid != service->pid)
			fprintf(out, "still_runs %d %lld\n", service->leaders[i].pid,
				(long long)service->leaders[i].start_ticks);
}

void plan_print_script(const struct plan *plan, const struct plan_survey *survey, FILE *out)
{
	const struct occupant **list AUTO_FREE = in_order(plan);

	fputs("#!/bin/sh\n", out);
	if (plan_survey_is_blind(survey))
		fputs("# " HOST_IS_UNSEEN "\n", out);
	if (!plan->nr_moves) {
		fputs("# numatrace plan has nothing to move. Without --script it says why.\n", out);
		return;
	}
	fputs("# Made by numatrace plan, to be run as root. It lasts until a service is restarted.\n"
	      "# It stops at a failure, because a move can need the room that an earlier one frees.\n"
	      "set -e\n",
	      out);
	if (survey->is_recorded)
		fputs(GUARD, out);
	for (size_t i = 0; survey->is_recorded && i < plan->nr_moves; i++)
		print_guards(list[i]->service, out);
	for (size_t i = 0; i < plan->nr_moves; i++) {
		struct commands commands CLEANUP(commands_free) = {};
		char *reason AUTO_FREE = reason_of(plan, list[i]);
		/* Escaping leaves no line end in a name, so all of it stays a comment. */
		char *name AUTO_FREE = text_escaped(list[i]->service->name);

		fprintf(out, "\n# %s (%d): %s.\n", name, list[i]->service->pid, reason);
		cure_by_plan(&commands, plan, list[i]);
		for (size_t line = 0; line < commands.count; line++) {
			char *command AUTO_FREE = text_escaped(commands.items[line]);

			fprintf(out, "%s\n", command);
		}
	}
}

/* JSON. */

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
