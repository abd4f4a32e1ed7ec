// SPDX-License-Identifier: GPL-2.0-only
/* What an account comes to: its main cause, the room that there was, and the finding's id. */
#include <math.h>

#include "judge/account.h"

/* The harms that can name a finding, besides waiting and evicting. */
enum { KILLED = 1, SWAPPED = 2, READ_AGAIN_MUCH = 4, HARMED_OTHERS = 8 };

const char *const reclaim_ids[] = { "bound_oom",
				    "swapped_with_room",
				    "evicted_by_neighbour",
				    "node_starved",
				    "reclaim_instead_of_remote",
				    "bound_reclaim",
				    "thp_reclaim",
				    "watermark_boost",
				    "memcg_limit",
				    "machine_full",
				    "memory_stalls",
				    "reclaim_requested",
				    NULL };

/* A node was short. That is a NUMA problem only if another had room. */
static const char *id_of_short_node(enum cause cause, enum room_kind room, int harms)
{
	bool is_held = cause != CAUSE_SHORTAGE, is_elsewhere = room <= CACHE_ELSEWHERE;

	if (harms & KILLED)
		return cause == CAUSE_BINDING && is_elsewhere ? "bound_oom" : "machine_full";
	if (harms & SWAPPED && (is_held ? is_elsewhere : room == FREE_ELSEWHERE))
		return "swapped_with_room";
	if (cause == CAUSE_MODE)
		return room == NO_ROOM ? "machine_full" : "reclaim_instead_of_remote";
	if (!is_held && is_elsewhere && harms & (SWAPPED | READ_AGAIN_MUCH))
		return "node_starved";
	if (harms & HARMED_OTHERS)
		return "evicted_by_neighbour";
	if (is_held && is_elsewhere)
		return "bound_reclaim";
	return room == NO_ROOM ? "machine_full" : "memory_stalls";
}

static const char *id_of(enum cause cause, enum room_kind room, int harms)
{
	switch (cause) {
	case CAUSE_SHORTAGE:
	case CAUSE_MODE:
	case CAUSE_BINDING:
		return id_of_short_node(cause, room, harms);
	case CAUSE_LIMIT:
		return "memcg_limit";
	case CAUSE_REQUEST:
		return harms & HARMED_OTHERS ? "evicted_by_neighbour" : "reclaim_requested";
	case CAUSE_HUGE_PAGES:
		return "thp_reclaim";
	case CAUSE_BOOST:
		return "watermark_boost";
	case CAUSE_TIERING:
		return "tiering";
	default:
		return "memory_stalls";
	}
}

static const char *id_of_turnover(enum cause cause)
{
	return id_of(cause == CAUSE_LIMIT || cause == CAUSE_REQUEST ? cause : CAUSE_SHORTAGE,
		     NO_ROOM, 0);
}

static double harm_weight(const struct part *part)
{
	double weight = 0;

	for (int room = 0; room < NR_ROOM_KINDS; room++)
		weight += part->by_room[room];
	return weight;
}

bool has_crossed_a_harm(const struct part *part)
{
	for (int gauge = 0; gauge < NR_HARM_GAUGES; gauge++)
		if (part->sizes[gauge] >= 1)
			return true;
	return false;
}

static int harms_of(const struct part *part)
{
	return (part->sizes[GAUGE_KILLS] > 0 ? KILLED : 0) | (part->of_swap >= 1 ? SWAPPED : 0) |
	       (part->sizes[GAUGE_READ_AGAIN] >= 1 ? READ_AGAIN_MUCH : 0) |
	       (part->done_to_others * 100 >= ONSET_PERCENT ? HARMED_OTHERS : 0);
}

/* The parts of one cause, or of ANY, as one. */
static struct part sum_of(const struct account *account, int cause)
{
	struct part sum = {};

	array_for_each(part, account->parts, account->nr_parts)
		if (cause == ANY || (int)part->cause == cause)
			part_add(&sum, part);
	return sum;
}

/* What was evicted before the trace is explained by a cause that still evicts half as much. */
static enum cause present_cause(const struct account *account)
{
	int64_t most = account_harm(account).read_again_bytes;
	enum cause found = CAUSE_OTHER;

	array_for_each(program, account->victims.items, account->victims.count)
		most = figure_sum(most, MIN(program->waits[STALL_SWAP_IN].count, INT_MAX) *
						account->window.header->host.page_bytes);
	most = most ? most / 2 : INT64_MAX;
	for (int cause = CAUSE_SHORTAGE; cause < NR_CAUSES; cause++)
		if (sum_of(account, cause).harm.evicted_bytes > most) {
			most = sum_of(account, cause).harm.evicted_bytes;
			found = cause;
		}
	return found;
}

/*
 * What a victim reads again evicts more of its own memory, and that looks like any shortage. So a
 * cause with a name needs only a part of the harm, if the shortage did not come before it.
 */
static enum cause main_cause(const struct account *account)
{
	struct part shortage = sum_of(account, CAUSE_SHORTAGE), all = sum_of(account, ANY);
	struct part other = sum_of(account, CAUSE_OTHER), named = {};

	for (int cause = CAUSE_SHORTAGE + 1; cause < NR_CAUSES; cause++) {
		struct part sum = sum_of(account, cause);

		sum.cause = cause;
		if ((sum.crossed_ns || !all.crossed_ns) && harm_weight(&sum) > harm_weight(&named))
			named = sum;
	}
	if (harm_weight(&named) * 2 >= harm_weight(&all) ||
	    (named.crossed_ns && named.crossed_ns <= (shortage.crossed_ns ?: INT64_MAX) &&
	     harm_weight(&named) * 100 >= harm_weight(&all) * CAUSE_PERCENT))
		return named.cause;
	if ((shortage.crossed_ns || !all.crossed_ns) &&
	    harm_weight(&shortage) * 100 >= harm_weight(&other) * CAUSE_PERCENT)
		return CAUSE_SHORTAGE;
	return harm_weight(&named) > harm_weight(&other) ? named.cause : present_cause(account);
}

/* Whether another node had room is decided first, so that its two kinds do not split the vote. */
static enum room_kind main_room(const struct part *part)
{
	const double *weight = part->by_room;

	if (weight[FREE_ELSEWHERE] + weight[CACHE_ELSEWHERE] > weight[CACHE_HERE] + weight[NO_ROOM])
		return weight[FREE_ELSEWHERE] > weight[CACHE_ELSEWHERE] ? FREE_ELSEWHERE :
									  CACHE_ELSEWHERE;
	return weight[CACHE_HERE] > weight[NO_ROOM] ? CACHE_HERE : NO_ROOM;
}

static struct shortage main_shortage(const struct account *account, int cause, int room)
{
	struct shortage shortage = { room == ANY ? NO_ROOM : room, NO_NODE, NO_NODE };
	double most = 0;

	array_for_each(scene, account->scenes, account->nr_scenes) {
		if ((cause != ANY && (int)scene->cause != cause) ||
		    (room != ANY && (int)scene->shortage.room != room) ||
		    scene->weight[account->severity] <= most)
			continue;
		most = scene->weight[account->severity];
		shortage = scene->shortage;
	}
	/* A kill, or a wait for swap, does not say which node was short. */
	most = 0;
	for (size_t i = 0, is_unknown = shortage.node == NO_NODE;
	     is_unknown && i < account->nr_scenes; i++) {
		const struct scene *scene = &account->scenes[i];

		if (scene->shortage.node != NO_NODE &&
		    scene->shortage.node != shortage.other_node &&
		    (double)scene->evicted_bytes > most) {
			most = (double)scene->evicted_bytes;
			shortage.node = scene->shortage.node;
		}
	}
	return shortage;
}

static const struct part *heaviest_part(const struct account *account, int cause)
{
	const struct part *most = NULL;

	array_for_each(part, account->parts, account->nr_parts)
		if ((cause == ANY || (int)part->cause == cause) &&
		    (!most ||
		     part_weight(part, account->severity) > part_weight(most, account->severity)))
			most = part;
	return most ?: account->parts;
}

/* The first flow that has crossed its threshold, or else the largest, if that is no harm. */
static const struct flow_rule *main_flow(const struct part *all, enum severity severity)
{
	const struct flow_rule *most = NULL;
	double size = severity == SEVERITY_WARNING ? harm_weight(all) : all->sizes[GAUGE_TURNOVER];

	if (severity == SEVERITY_WARNING && has_crossed_a_harm(all))
		return NULL;
	for (int i = 0; i < NR_FLOW_RULES; i++) {
		double own = all->sizes[FIRST_FLOW_GAUGE + i];

		if (flows[i]->severity != severity || (own < 1 && own <= size))
			continue;
		most = flows[i];
		size = own;
		if (own >= 1)
			break;
	}
	return most;
}

double share_of_neighbour(const struct account *account)
{
	const struct program *culprit =
		heaviest_program(&account->culprits, CAUSE_SHORTAGE, SEVERITY_WARNING);
	double most = 0;

	for (size_t i = 0; culprit && i < account->culprits.count; i++)
		if (account->culprits.items[i].cause == CAUSE_SHORTAGE)
			most = fmax(most, account->culprits.items[i].done_to_others);
	return culprit ? most / account_weight(account, SEVERITY_WARNING) : 0;
}

static bool is_largest_owner(const struct program *program, const struct node_sample *node)
{
	array_for_each(instance, program->instances, program->nr_instances)
		if (node && node->contents.nr_owners && instance->pid == node->contents.owners->pid)
			return true;
	return false;
}

static bool has_suffered(const struct account *account, const char *name)
{
	array_for_each(victim, account->victims.items, account->victims.count)
		if (victim->name && !strcmp(victim->name, name))
			return figure_sum(victim->harm.read_again_bytes,
					  victim->harm.swapped_bytes) >= READ_AGAIN.least_bytes;
	return false;
}

/* Its victims go on evicting their own cache for as long as such a neighbour keeps what it took. */
static bool neighbour_holds_a_node(const struct account *account)
{
	double weight = account_weight(account, SEVERITY_WARNING);

	array_for_each(program, account->culprits.items, account->culprits.count) {
		if (program->cause != CAUSE_SHORTAGE ||
		    program->done_to_others * 100 <= weight * CAUSE_PERCENT ||
		    has_suffered(account, program->name))
			continue;
		nodes_for_each(node, &account->window.sum)
			if (is_largest_owner(program, node))
				return true;
	}
	return false;
}

/* The main cause answers for all of the harm, so its own part only shows who bore that. */
static bool harms_others(const struct account *account, const struct part *sum,
			 const struct part *all, enum cause cause)
{
	double share = sum->done_to_others > 0 ? sum->done_to_others / harm_weight(sum) : 0;

	if (cause != CAUSE_SHORTAGE)
		return share * harm_weight(all) >= 1 && share * 100 >= CAUSE_PERCENT;
	return neighbour_holds_a_node(account) ||
	       share_of_neighbour(account) * 100 >=
		       (account->began_with_neighbour ? CAUSE_PERCENT : NEIGHBOUR_PERCENT);
}

/*
 * A neighbour that takes a warm node evicts mostly old cache, and its victims then evict their own.
 * So a node is starved by a binding if that holds the node's largest owner there.
 */
static const struct part *binding_that_fills(const struct account *account,
					     struct shortage shortage)
{
	const struct node_sample *node = interval_node(&account->window.sum, shortage.node);

	if (shortage.room > CACHE_ELSEWHERE)
		return NULL;
	array_for_each(program, account->culprits.items, account->culprits.count) {
		if (program->cause != CAUSE_BINDING || program->done_to_others <= 0 ||
		    !is_largest_owner(program, node))
			continue;
		array_for_each(part, account->parts, account->nr_parts)
			if (part->cause == CAUSE_BINDING && !strcmp(part->key, program->name))
				return part;
	}
	return NULL;
}

struct verdict verdict_of(const struct account *account)
{
	struct part all = sum_of(account, ANY), own, sum;
	struct verdict verdict = { .flow = main_flow(&all, account->severity) };
	const struct part *filler;
	enum cause cause;

	if (verdict.flow || account->severity == SEVERITY_INFO) {
		verdict.part =
			heaviest_part(account, verdict.flow ? (int)verdict.flow->cause : ANY);
		verdict.shortage = main_shortage(account, ANY, ANY);
		verdict.id = verdict.flow ? verdict.flow->id : id_of_turnover(verdict.part->cause);
		return verdict;
	}
	verdict.part =
		heaviest_part(account, harm_weight(&all) > 0 ? (int)main_cause(account) : ANY);
	cause = verdict.part->cause;
	sum = own = sum_of(account, cause);
	/* A cause that has done little harm yet was chosen as what explains the earlier losses. */
	if (!has_crossed_a_harm(&sum))
		sum = all;
	verdict.shortage = main_shortage(account, has_crossed_a_harm(&own) ? (int)cause : ANY,
					 main_room(&sum));
	filler = cause == CAUSE_SHORTAGE ? binding_that_fills(account, verdict.shortage) : NULL;
	verdict.part = filler ?: verdict.part;
	verdict.is_by_neighbour = filler || harms_others(account, &own, &all, cause);
	verdict.id = id_of(verdict.part->cause, verdict.shortage.room,
			   (harms_of(&sum) & ~HARMED_OTHERS) |
				   (verdict.is_by_neighbour ? HARMED_OTHERS : 0));
	if (is_id(&verdict, "reclaim_instead_of_remote") &&
	    are_passes_futile(&(struct subject){ &account->window, &account->window.sum.totals })) {
		verdict.flow = &futile_passes_flow;
		verdict.id = verdict.flow->id;
	}
	return verdict;
}

static void note_harms(struct judge *judge, const struct part *sum, enum room_kind room)
{
	int harms = harms_of(sum);

	/* A graver harm renames the finding, but the lesser ones have happened too. */
	for (int some = harms; some; some = (some - 1) & harms)
		judge_note_crossed(judge, id_of(sum->cause, room, some), SEVERITY_WARNING);
	judge_note_crossed(judge, id_of(sum->cause, room, 0), SEVERITY_WARNING);
	if (sum->of_futile_passes >= 1)
		judge_note_crossed(judge, futile_passes_flow.id, SEVERITY_WARNING);
	if (harms & HARMED_OTHERS && !(harms & KILLED))
		judge_note_crossed(judge, "evicted_by_neighbour", SEVERITY_WARNING);
}

void note_crossed_ids(struct judge *judge, const struct spell *spell)
{
	const struct meter *meters = spell->meters.of;
	bool is_harm = false;

	for (int i = 0; i < NR_FLOW_RULES; i++)
		if (meters[FIRST_FLOW_GAUGE + i].size >= 1)
			judge_note_crossed(judge, flows[i]->id, flows[i]->severity);
	if (meters[GAUGE_TURNOVER].size >= 1)
		judge_note_crossed(judge, id_of_turnover(spell->sum.cause), SEVERITY_INFO);
	for (int gauge = 0; gauge < NR_HARM_GAUGES; gauge++)
		is_harm |= meters[gauge].size >= 1;
	/* Some kind of room has at least an even part of what crossed. */
	for (int room = 0; is_harm && room < NR_ROOM_KINDS; room++)
		if (spell->sum.by_room[room] * NR_ROOM_KINDS >= 1)
			note_harms(judge, &spell->sum, room);
}
