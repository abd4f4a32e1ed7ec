// SPDX-License-Identifier: GPL-2.0-only
/* The advice of the findings about placement. It comes from one plan, so that the cures agree. */
#include "judge/rule.h"

#include "model/words.h"
#include "place/estimate.h"

/* Only those that a finding is about may move, since the user sees no command for the others. */
static bool may_move(const struct window *window, const struct row *row)
{
	return verdict_of_row(window, row)->placing > PLACED_UNJUDGED || is_crowded(window, row) ||
	       spans_nodes_needlessly(&window->header->host, row->service);
}

static void make_plan(struct plan *plan, const struct window *window)
{
	*plan = (struct plan){ &window->header->host, .in_any_order = true };
	plan_add_services(plan, window);
	occupants_for_each(occupant, plan)
		occupant->may_move = occupant->slow.to_lift || may_move(window, occupant->row);
	plan_make(plan, window);
}

static int64_t evicted_by(const struct plan *plan, const struct occupant *occupant)
{
	int64_t bytes = 0;

	for (size_t site = 0; site < plan->nr_sites; site++) {
		int64_t left = plan->sites[site].room.free_bytes;

		for (const size_t *i = plan->order;
		     !plan->in_any_order && &plan->occupants[*i] != occupant; i++)
			left = MAX(left - choice_of(&plan->occupants[*i])->growth[site], 0);
		bytes += MAX(choice_of(occupant)->growth[site] - left, 0);
	}
	return bytes;
}

static void add_duration(const struct plan *plan, const struct occupant *occupant, char **text)
{
	int64_t ns = cure_expected_ns(plan, occupant);
	char *duration AUTO_FREE = rough_duration(ns);
	double per_s = (double)choice_of(occupant)->moved_bytes * NS_PER_S / (double)MAX(ns, 1);

	text_append(text, " At an assumed %.1f GiB a second, that %s about %s%s.", per_s / GIB,
		    cure_blocks(plan, occupant) ? "blocks it for" : "takes", duration,
		    cure_blocks(plan, occupant) ? "" : ", during which it runs more slowly");
}

void describe_move(const struct plan *plan, const struct occupant *occupant, char **text)
{
	const struct choice *choice = choice_of(occupant);
	struct idset nodes = plan_nodes(plan, choice->sites);
	char *where AUTO_FREE = nodes_words(&nodes);
	const struct service_mapping *largest = occupant->service->mappings;
	int64_t evicted = evicted_by(plan, occupant);

	if (choice->moved_bytes < MIB && choice->pins) {
		text_join(text, " ", "The cure pins its %s to %s, where its memory is.",
			  occupant->guest ? "vCPUs" : "threads", where);
	} else {
		text_join(text, " ", "The cure %s %s %s %s.",
			  choice->pins ? "moves its threads and" : "moves",
			  BYTES(choice->moved_bytes),
			  idset_count(&nodes) > 1 ? "to even it out over" : "to", where);
		add_duration(plan, occupant, text);
	}
	if (cure_moves_cache(plan, occupant))
		text_append(
			text,
			" That includes the cache of the files that it has open, if no other service has them too.");
	if (occupant->lifted_bytes >= MIB)
		text_append(text, " Of that, %s comes up from a slow tier.",
			    BYTES(occupant->lifted_bytes));
	if (occupant->slow_bytes - occupant->lifted_bytes >= MIB)
		text_append(text, " It leaves %s on a slow tier.",
			    BYTES(occupant->slow_bytes - occupant->lifted_bytes));
	if (evicted >= MIB)
		text_append(text, " It evicts about %s of page cache there.", BYTES(evicted));
	if (occupant->device_bytes >= MIB)
		text_append(text, " It leaves %s in a device's memory.",
			    BYTES(occupant->device_bytes));
	if (choice->moved_huge_bytes)
		text_append(text,
			    " If the pool there has too few free huge pages, it gains surplus "
			    "ones until the service frees them.");
	describe_pins(plan, occupant, text);
	if (largest && has_own_policy(largest) && (!occupant->guest || choice->moved_bytes))
		text_append(text, " New pages still follow its policy, %s.", largest->policy);
}

static bool is_cured(const struct occupant *occupant)
{
	return occupant->chosen && !is_too_remote(occupant, choice_of(occupant));
}

static void name_who_must_leave(const struct plan *plan, const struct occupant *occupant,
				const struct finding *finding, char **text)
{
	int site = __builtin_ctzll(choice_of(occupant)->sites);

	occupants_for_each(other, plan)
		if (choice_of(occupant)->pins && other->chosen && other->is_busy && !other->roams &&
		    other->choices->cpu_shares[site] > 0 && !choice_of(other)->cpu_shares[site] &&
		    !pids_have(&finding->pids, other->service->pid))
			text_append(text, " Cure %s (%d) too, which runs there now.",
				    other->service->name, other->service->pid);
}

static void explain_staying(const struct plan *plan, const struct occupant *occupant,
			    struct finding *finding)
{
	if (!occupant) {
		cure_withheld(finding, plan->nr_sites ? "the service has not been sampled since" :
							"numatrace plans for at most 64 nodes");
		return;
	}
	cure_withheld(finding, hold_words(occupant->hold == HOLD_WELL_PLACED ? HOLD_NO_ROOM :
									       occupant->hold));
	describe_pins(plan, occupant, &finding->advice);
	if (occupant->hold == HOLD_PINNED)
		text_append(&finding->advice, " \"numatrace plan\" says how to start it so.");
	else if (occupant->is_large)
		text_append(&finding->advice,
			    " \"numatrace plan\" also weighs moving the others, and a restart.");
}

const struct occupant *planned_occupant(const struct subject *subject)
{
	if (!subject->plan->host)
		make_plan(subject->plan, subject->machine);
	return plan_find(subject->plan, subject->row->pid);
}

bool plan_lifts(const struct subject *subject)
{
	const struct occupant *occupant = planned_occupant(subject);

	return occupant && occupant->lifted && is_cured(occupant);
}

void advise_on_placing(const struct subject *subject, struct finding *finding)
{
	struct commands commands CLEANUP(commands_free) = {};
	char *moves AUTO_FREE = NULL;
	struct plan *plan = subject->plan;

	if (!plan->host)
		make_plan(plan, subject->machine);
	occupants_for_each(occupant, plan) {
		const struct service *service = occupant->service;

		if (!is_cured(occupant) || !pids_have(&finding->pids, service->pid))
			continue;
		if (finding->pids.count > service->nr_pids || is_guest_part(occupant))
			text_join(&moves, " ", "Move %s (%d).", service->name, service->pid);
		describe_move(plan, occupant, &moves);
		name_who_must_leave(plan, occupant, finding, &moves);
		cure_by_plan(&commands, plan, occupant);
	}
	if (!moves) {
		explain_staying(plan, plan_find(plan, subject->row->pid), finding);
		return;
	}
	text_join(&finding->advice, " ",
		  "%s It lasts until a restart; \"numatrace plan\" gives the lasting form.", moves);
	for (size_t i = 0; i < commands.count; i++)
		finding_add_command(finding, commands.items[i]);
}
