// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ledger. Each interval's postings go to accounts by their cause and a process's name. An
 * account becomes an episode when a gauge reaches its threshold. Until then it must keep that
 * threshold's pace, or it is pooled with the other small ones, then becomes info, and then goes.
 * Accounts that turn out to be one incident are merged.
 */
#include "judge/ledger.h"

#include <math.h>

#include "judge/account.h"

#define accounts_for_each(account, judge)                                \
	array_for_each(account, (judge)->accounts, (judge)->nr_accounts) \
		if (!(account)->is_gone)

static bool is_open(const struct account *account)
{
	return account->has_crossed[account->severity];
}

static bool is_open_warning(const struct account *account)
{
	return account->severity == SEVERITY_WARNING && is_open(account);
}

static bool keeps_pace(const struct account *account, enum severity severity, int64_t duration_ns)
{
	return meters_reach(&account->meters, severity, duration_ns) > 0;
}

static void announce(struct judge *judge, struct account *account, bool starts)
{
	struct finding finding = account_describe(account);

	if (starts)
		judge_note_crossed(judge, finding.id, finding.severity);
	judge_announce(judge, &account->told, &finding, starts);
	finding_free(&finding);
}

static void merge(struct judge *judge, struct account *into, struct account *from)
{
	if (from->told.id && !into->told.id)
		SWAP(from->told, into->told);
	if (from->told.id)
		announce(judge, from, false);
	account_merge(into, from);
}

/* As info, all reclaim that no limit and no request caused is the turnover of a full cache. */
static enum cause cause_as_info(enum cause cause)
{
	return cause < CAUSE_LIMIT ? CAUSE_SHORTAGE : cause;
}

static bool shares_a_part(const struct account *account, const struct part *part,
			  enum severity severity)
{
	if (severity == SEVERITY_INFO && is_common_cause(cause_as_info(part->cause)))
		return cause_as_info(account->parts->cause) == cause_as_info(part->cause);
	return account_part(account, part);
}

/* Merge an account of one part into another of the same severity that has that part. */
static void merge_with_its_like(struct judge *judge, struct account *account)
{
	accounts_for_each(other, judge)
		if (other != account && other->severity == account->severity &&
		    shares_a_part(other, account->parts, account->severity)) {
			merge(judge, other, account);
			return;
		}
}

static bool is_unexplained(const struct verdict *verdict)
{
	return verdict->part->cause <= CAUSE_SHORTAGE;
}

static bool have_one_name(const struct program *first, const struct program *second)
{
	return first && second && !strcmp(first->name ?: "", second->name ?: "");
}

static bool share_a_victim(const struct account *one, const struct account *other)
{
	return have_one_name(heaviest_program(&one->victims, ANY, SEVERITY_WARNING),
			     heaviest_program(&other->victims, ANY, SEVERITY_WARNING));
}

static int worst_off(const struct program *program)
{
	const struct instance *worst = &(struct instance){};

	array_for_each(instance, program->instances, program->nr_instances)
		if (instance->weight[SEVERITY_WARNING] > worst->weight[SEVERITY_WARNING])
			worst = instance;
	return worst->pid;
}

static bool share_a_process(const struct programs *some, const struct programs *others)
{
	const struct program *first = heaviest_program(some, ANY, SEVERITY_WARNING),
			     *second = heaviest_program(others, ANY, SEVERITY_WARNING);

	return have_one_name(first, second) && worst_off(first) == worst_off(second);
}

/* A bound task that is not known, as once it has been killed, may be any on the same node. */
static bool may_share_a_culprit(const struct account *one, const struct verdict *ours,
				const struct account *other, const struct verdict *theirs)
{
	int first = ours->shortage.node, second = theirs->shortage.node;

	if (ours->part->cause != CAUSE_BINDING || (one->culprits.count && other->culprits.count))
		return share_a_process(&one->culprits, &other->culprits);
	return first == second || first == NO_NODE || second == NO_NODE;
}

/* An incident often begins with harmless reclaim, or goes on beside some of the same kind. */
static bool is_prelude(const struct account *open, const struct verdict *ours,
		       const struct account *info)
{
	const struct program *culprit = heaviest_program(&info->culprits, ANY, SEVERITY_INFO);
	enum cause cause = cause_as_info(info->parts->cause);

	if (account_part(open, info->parts))
		return true;
	if (cause != cause_as_info(ours->part->cause) || !is_common_cause(cause))
		return false;
	return cause != CAUSE_SHORTAGE || ours->part->cause == CAUSE_SHORTAGE || !culprit ||
	       have_one_name(culprit, heaviest_program(&open->culprits, ANY, SEVERITY_WARNING));
}

static bool is_same_incident(const struct account *open, const struct verdict *ours,
			     const struct account *other)
{
	struct verdict theirs;
	enum cause cause;
	bool are_near;

	/* The harmless reclaim of a victim may explain what it lost before the trace. */
	if (account_weight(other, SEVERITY_WARNING) <= 0)
		return ours->part->cause == CAUSE_OTHER && other->parts->harm.evicted_bytes &&
		       !strcmp(ours->part->key, other->parts->key);
	theirs = verdict_of(other);
	cause = theirs.part->cause;
	are_near =
		(ours->shortage.node == theirs.shortage.node && theirs.shortage.node != NO_NODE) ||
		!strcmp(ours->part->key, theirs.part->key);
	if (ours->part->cause == cause && is_common_cause(cause) && !is_unexplained(ours))
		return true;
	if (!is_reclaim(ours->part->cause) || !is_reclaim(cause))
		return false;
	if (is_id(ours, "machine_full") && is_id(&theirs, "machine_full"))
		return true;
	/* Two instances of one program can each have a cause of their own. */
	if (!is_unexplained(ours) && !is_unexplained(&theirs))
		return share_a_process(&open->victims, &other->victims) ||
		       (ours->part->cause == cause &&
			may_share_a_culprit(open, ours, other, &theirs));
	if (share_a_victim(open, other))
		return true;
	/* A limit makes no node short. */
	return are_near && ours->part->cause != CAUSE_LIMIT && cause != CAUSE_LIMIT;
}

static double pace_of(const struct account *account, int64_t time_ns)
{
	return account_weight(account, SEVERITY_WARNING) /
	       (double)MAX(time_ns - account->start_ns, 1);
}

static bool is_spike_in(const struct account *lasting, const struct account *newcomer,
			int64_t time_ns)
{
	return newcomer->start_ns - lasting->start_ns > SAME_INCIDENT_NS &&
	       pace_of(newcomer, time_ns) > SPIKE_FACTOR * pace_of(lasting, time_ns);
}

/* Merge into an open warning all that belongs to its incident. */
static void gather(struct judge *judge, struct account *open, int64_t time_ns)
{
	struct verdict verdict = verdict_of(open);

	accounts_for_each(other, judge) {
		bool belongs;

		if (other == open || other->stands_apart != open->stands_apart)
			continue;
		if (other->severity == SEVERITY_INFO)
			belongs = time_ns - other->start_ns <= SAME_INCIDENT_NS &&
				  is_prelude(open, &verdict, other);
		else
			belongs = (!is_open(other) || other->start_ns >= open->start_ns) &&
				  is_same_incident(open, &verdict, other);
		if (belongs && is_spike_in(open, other, time_ns)) {
			other->stands_apart = true;
		} else if (belongs) {
			merge(judge, open, other);
			verdict = verdict_of(open);
		}
	}
}

static void gather_all(struct judge *judge, int64_t time_ns)
{
	accounts_for_each(account, judge)
		if (is_open_warning(account))
			gather(judge, account, time_ns);
}

static void make_info(struct judge *judge, struct account *account)
{
	account->severity = SEVERITY_INFO;
	account->stands_apart = false;
	merge_with_its_like(judge, account);
}

static bool is_told_by_name(const struct judge *judge, const struct account *account,
			    int64_t duration_ns)
{
	const struct part *part = account->parts;

	if (is_common_cause(cause_as_info(part->cause)))
		return false;
	accounts_for_each(other, judge)
		if (other->severity == SEVERITY_INFO && account_part(other, part))
			return true;
	return account->has_crossed[SEVERITY_INFO] ||
	       keeps_pace(account, SEVERITY_INFO, duration_ns);
}

static bool is_behind(const struct account *account, int64_t duration_ns)
{
	return account->severity == SEVERITY_WARNING && !is_open(account) &&
	       !keeps_pace(account, SEVERITY_WARNING, duration_ns);
}

/* Many small processes, as in a build, can together cross a threshold that none crosses alone. */
static void pool_the_small(struct judge *judge, int64_t duration_ns)
{
	accounts_for_each(account, judge) {
		if (!is_behind(account, duration_ns) || !*account->parts->key)
			continue;
		meters_restart(&account->meters);
		if (is_told_by_name(judge, account, duration_ns)) {
			make_info(judge, account);
		} else {
			/* The crowd's key is empty. */
			*account->parts->key = '\0';
			merge_with_its_like(judge, account);
		}
	}
}

static void cross(struct judge *judge, struct account *account, enum severity severity,
		  int64_t time_ns)
{
	account->has_crossed[severity] = true;
	account->end_ns[severity] = time_ns;
	if (severity == SEVERITY_WARNING) {
		account->began_with_neighbour = share_of_neighbour(account) * 100 >= ONSET_PERCENT;
		judge->spells[account->parts->cause].has_warned = true;
	}
}

static void find_crossings(struct judge *judge, const struct interval *interval)
{
	accounts_for_each(account, judge) {
		for (int severity = 0; severity <= (int)account->severity; severity++)
			if (!account->has_crossed[severity] &&
			    meters_reach(&account->meters, severity, interval->duration_ns) >= 1)
				cross(judge, account, severity, interval->time_ns);
		array_for_each(part, account->parts, account->nr_parts)
			if (!part->crossed_ns && judge->spells[part->cause].reach >= 1 &&
			    has_crossed_a_harm(part))
				part->crossed_ns = interval->time_ns;
	}
}

static bool has_cause(const struct account *account, enum cause cause)
{
	array_for_each(part, account->parts, account->nr_parts)
		if (part->cause == cause)
			return true;
	return false;
}

/* If a cause has crossed a threshold in all, but in none of its accounts, the worst one warns. */
static void end_spell_interval(struct judge *judge, enum cause cause,
			       const struct interval *interval)
{
	struct spell *spell = &judge->spells[cause];
	double reach = spell->reach;
	struct account *worst = NULL;

	if (reach >= 1 && !spell->has_warned) {
		accounts_for_each(account, judge) {
			if (account->severity != SEVERITY_WARNING || !has_cause(account, cause))
				continue;
			if (!worst || account_weight(account, SEVERITY_WARNING) >
					      account_weight(worst, SEVERITY_WARNING))
				worst = account;
		}
	}
	if (worst && !is_open(worst))
		cross(judge, worst, SEVERITY_WARNING, interval->time_ns);
	spell->is_on =
		reach > 0 || meters_reach(&spell->meters, SEVERITY_INFO, interval->duration_ns) > 0;
	meters_advance(&spell->meters, interval->duration_ns);
	spell->sum.cause = cause;
	note_crossed_ids(judge, spell);
	if (reach <= 0) {
		spell->sum = (struct part){};
		spell->has_warned = false;
	}
}

static void advance(struct account *account, const struct interval *interval)
{
	struct interval own = { interval->time_ns,
				interval->duration_ns,
				.nodes = interval->nodes,
				.nr_nodes = interval->nr_nodes,
				.changes = interval->changes,
				.nr_changes = interval->nr_changes };

	for (int severity = 0; severity < NR_SEVERITIES; severity++) {
		/* After a pause, a blip of background must not pass for the incident going on. */
		int64_t span_ns = account->has_crossed[severity] ?
					  interval->time_ns - account->end_ns[severity] :
					  interval->duration_ns;

		if (meters_cover(&account->meters, severity, span_ns))
			account->end_ns[severity] = interval->time_ns;
	}
	meters_advance(&account->meters, interval->duration_ns);
	rows_for_each(row, &account->lent)
		scope_merge(&own.totals, &row->scope);
	/* The counters name nobody, but who grew meanwhile is a hint. */
	rows_for_each(row, &interval->tables[TABLE_PROCESSES])
		if (account->window.header->no_bpf && SUM(&row->scope, SERIES_GROWTH).bytes)
			*APPEND(account->lent.items, account->lent.count) = *row;
	own.tables[TABLE_PROCESSES] = account->lent;
	window_add(&account->window, &own);
	scope_free(&own.totals);
	free(account->lent.items);
	account->lent = (struct rows){};
}

/* Owners are looked for once a minute, so an episode may have to make do with earlier ones. */
static void lend_owners(struct account *account, const struct judge *judge)
{
	array_for_each(owned, judge->owned, judge->nr_owned) {
		struct node_sample *node = interval_node(&account->window.sum, owned->node);

		if (node)
			contents_keep_fuller(&node->contents, &owned->contents);
	}
}

static void close_account(struct judge *judge, struct account *account)
{
	if (account->told.id)
		announce(judge, account, false);
	if (!is_open(account) && account->severity == SEVERITY_WARNING)
		make_info(judge, account);
	if (!account->is_gone && is_open(account))
		judge_file(judge, account_describe(account), false);
	account_free(account);
}

static void sweep(struct judge *judge)
{
	size_t kept = 0;

	accounts_for_each(account, judge)
		judge->accounts[kept++] = *account;
	judge->nr_accounts = kept;
}

static void open_accounts(struct judge *judge, const struct interval *interval)
{
	struct postings postings = post_interval(judge->whole, &judge->rooms, interval);
	size_t nr_standing = judge->nr_accounts;

	for (size_t first = 0, next = 0; first < postings.count; first = next) {
		const struct posting *posting = &postings.items[first];
		struct spell *spell = &judge->spells[posting->cause];
		struct account fresh;

		while (next < postings.count && !by_account(&postings.items[next], posting))
			next++;
		fresh = account_of(judge->whole, interval, posting, next - first);
		spell->is_on = true;
		part_add(&spell->sum, fresh.parts);
		meters_add(&spell->meters, &fresh.meters);
		array_for_each(account, judge->accounts, nr_standing)
			if (!fresh.is_gone && account->severity == SEVERITY_WARNING &&
			    account_part(account, fresh.parts))
				account_merge(account, &fresh);
		if (!fresh.is_gone)
			*APPEND(judge->accounts, judge->nr_accounts) = fresh;
	}
	free(postings.items);
	array_for_each(spell, judge->spells, NR_CAUSES)
		if (spell->is_on)
			spell->reach = meters_reach(&spell->meters, SEVERITY_WARNING,
						    interval->duration_ns);
}

static void retell(struct judge *judge, struct account *account)
{
	const struct told *told = &account->told;

	if (told->id &&
	    (told->severity != account->severity || strcmp(told->id, verdict_of(account).id) != 0))
		announce(judge, account, false);
	if (!told->id)
		announce(judge, account, true);
}

static void enter(struct judge *judge, const struct interval *interval)
{
	int64_t time_ns = interval->time_ns, duration_ns = interval->duration_ns;

	/* Time may have passed between two intervals, as when the recorder was restarted. */
	accounts_for_each(account, judge)
		if (time_ns - duration_ns -
			    (is_open(account) ? account->end_ns[account->severity] :
						account->window.sum.time_ns) >=
		    QUIET_NS)
			close_account(judge, account);
	sweep(judge);
	open_accounts(judge, interval);
	find_crossings(judge, interval);
	gather_all(judge, time_ns);
	pool_the_small(judge, duration_ns);
	for (int cause = 0; cause < NR_CAUSES; cause++)
		if (judge->spells[cause].is_on)
			end_spell_interval(judge, cause, interval);
	accounts_for_each(account, judge)
		if (is_behind(account, duration_ns))
			make_info(judge, account);
	find_crossings(judge, interval);
	gather_all(judge, time_ns);
	accounts_for_each(account, judge) {
		if (!is_open(account) && !keeps_pace(account, account->severity, duration_ns)) {
			account_free(account);
			continue;
		}
		advance(account, interval);
		lend_owners(account, judge);
	}
	accounts_for_each(account, judge)
		if (is_open(account))
			retell(judge, account);
	sweep(judge);
}

void ledger_add(struct judge *judge, const struct interval *interval)
{
	judge->spells = judge->spells ?: xcalloc(NR_CAUSES, sizeof(*judge->spells));
	rooms_advance(&judge->rooms, &judge->whole->header->host, interval);
	if (judge->whole->header->no_bpf) {
		struct interval seen = infer_interval(judge->whole, interval);

		enter(judge, &seen);
		inferred_free(&seen);
	} else {
		enter(judge, interval);
	}
}

void ledger_active(const struct judge *judge, struct findings *findings)
{
	accounts_for_each(account, judge)
		if (account->told.id)
			*APPEND(findings->items, findings->count) = account_describe(account);
}

void ledger_finish(struct judge *judge)
{
	/* Those that are not open go first, since they may become part of an info. */
	accounts_for_each(account, judge)
		if (account->severity == SEVERITY_WARNING)
			close_account(judge, account);
	accounts_for_each(account, judge)
		close_account(judge, account);
	judge->nr_accounts = 0;
	free(judge->spells);
	judge->spells = NULL;
}

void ledger_free(struct judge *judge)
{
	accounts_for_each(account, judge)
		account_free(account);
	free(judge->accounts);
	free(judge->spells);
	rooms_free(&judge->rooms);
}
