// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/plan/output.h"

#include "judge/rule.h"
#include "model/words.h"
#include "sys/process.h"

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
		table_cell(table, "%s", BYTES(service_bytes(service)));
		table_cell(table, "%.1f", occupant->load);
		table_cell(table, "%s",
			   SHARE(is_known ? occupant->choices->remote_share : UNKNOWN));
		table_cell(table, "%s", occupant->chosen ? where : "stays");
		table_cell(table, "%s", SHARE(is_known ? choice->remote_share : UNKNOWN));
		table_cell(table, "%s", occupant->chosen ? BYTES(choice->moved_bytes) : "-");
	}
}

static void add_nodes(struct document *doc, const struct plan *plan,
		      const struct plan_survey *survey)
{
	struct table *table = doc_table(doc, "lr", "NODE\tCPUS\tIN USE\tTHEN\tMEMORY\tFREE\tTHEN");

	for (size_t site = 0; site < plan->nr_sites; site++) {
		table_row(table, NULL);
		table_cell(table, "%d%s", plan->sites[site].node->id,
			   plan->sites[site].is_slow ? " (slow)" : "");
		table_cell(table, "%.0f", plan->sites[site].capacity);
		table_cell(table, "%.1f", site_load(plan, site, false));
		table_cell(table, "%.1f", site_load(plan, site, true));
		table_cell(table, "%s", BYTES(plan->sites[site].node->total_bytes));
		table_cell(table, "%s", BYTES(site_free_bytes(plan, survey, site, false)));
		table_cell(table, "%s", BYTES(site_free_bytes(plan, survey, site, true)));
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
