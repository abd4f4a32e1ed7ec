// SPDX-License-Identifier: GPL-2.0-only
/* The victims of an account in words, each with what it lost. */

#include "judge/account.h"

#define NAMED_VICTIMS 4

void naming_free(struct naming *naming)
{
	free(naming->pids.items);
	free(naming->phrase);
}

struct naming name_them(const struct programs *programs, int cause, enum severity severity)
{
	struct naming naming = { heaviest_program(programs, cause, severity) };
	int64_t count = 0;
	bool is_exact = true;
	double most = 0;

	if (!naming.program)
		return (struct naming){ .phrase = xstrdup(ALL_TARGETS) };
	array_for_each(instance, naming.program->instances, naming.program->nr_instances)
		if ((instance->pid || !naming.pid) &&
		    (!naming.pid || instance->weight[severity] > most)) {
			most = instance->weight[severity];
			naming.pid = instance->pid;
		}
	if (naming.pid)
		pids_add(&naming.pids, naming.pid);
	array_for_each(program, programs->items, programs->count)
		array_for_each(instance, program->instances, program->nr_instances) {
			if ((cause != ANY && (int)program->cause != cause) ||
			    instance->weight[severity] <= 0 ||
			    instance->weight[severity] * 100 < most * CAUSE_PERCENT)
				continue;
			if (instance->pid)
				pids_add(&naming.pids, instance->pid);
			count += instance->pid ? 0 : instance->count;
			is_exact &= instance->pid || !instance->count;
		}
	count += (int64_t)naming.pids.count - 1;
	naming.phrase = xstrdup(PROCESS_PHRASE(naming.program->name, naming.pid));
	if (count > 0)
		text_append(&naming.phrase, " and %s%lld other process%s",
			    is_exact ? "" : "at least ", (long long)count, count > 1 ? "es" : "");
	return naming;
}

enum reclaimer longest_wait(const struct program *program)
{
	int most = 0;

	for (int kind = 0; kind < NR_STALLS; kind++)
		most = program->waits[kind].ns > program->waits[most].ns ? kind : most;
	return most;
}

static char *waits_of(const struct program *program, bool is_inferred)
{
	static const char *const words[NR_STALLS] = {
		[STALL_NODE_RECLAIM] = "node reclaim",
		[STALL_DIRECT_RECLAIM] = "reclaim",
		[STALL_MEMCG_RECLAIM] = "reclaim",
		[STALL_COMPACTION] = "compaction",
		[STALL_SWAP_IN] = "memory to come back from swap",
		[STALL_MEMCG_SLEEP] = "its cgroup to fall below memory.high",
	};
	enum reclaimer kind = longest_wait(program);
	struct figures all = {};

	for (int each = 0; each < NR_STALLS; each++)
		figures_add(&all, program->waits[each]);
	return xasprintf("waited %s%s for %s (%s%s)", DURATION(all.ns),
			 is_share(program->waits[kind].ns, all.ns, 95) ? "" : ", mostly",
			 words[kind], COUNT_PHRASE(all.count, "stall"),
			 is_inferred ? "" : PHRASE(", the longest %s", DURATION(all.max_ns)));
}

static char *reading_of(const struct program *program)
{
	int64_t bytes = program->harm.read_again_bytes;

	if (!program->file || *program->file == '(')
		return xasprintf("read %s of evicted cache again", BYTES(bytes));
	if (is_share(program->file_bytes, bytes, 95))
		return xasprintf("read %s of %s again", BYTES(bytes), program->file);
	return xasprintf("read %s of %s and other files again", BYTES(bytes), program->file);
}

/* Every program that runs beside reclaim loses a few pages of its code. */
static bool is_worth_telling(int64_t bytes)
{
	return bytes >= SOME.least_bytes;
}

static bool has_losses(const struct program *program)
{
	return is_worth_telling(program->harm.swapped_bytes) ||
	       is_worth_telling(program->harm.read_again_bytes) || program->harm.waited_ns;
}

static void add_victim(const struct account *account, const struct program *program, char **text)
{
	bool is_inferred = account->window.header->no_bpf;
	struct naming naming CLEANUP(naming_free) = name_them(
		&(struct programs){ (struct program *)program, 1 }, ANY, SEVERITY_WARNING);
	char *losses[3];
	int count = 0;

	if (is_worth_telling(program->harm.swapped_bytes))
		losses[count++] =
			xasprintf("had %s swapped out", BYTES(program->harm.swapped_bytes));
	if (is_worth_telling(program->harm.read_again_bytes))
		losses[count++] = reading_of(program);
	if (program->harm.waited_ns)
		losses[count++] = waits_of(program, is_inferred);
	if (!is_inferred)
		text_append(text, " %s",
			    naming.program ? naming.phrase :
			    program->name  ?:
					     ALL_TARGETS);
	/* The counters show for each process only how long it waited and what it has in swap. */
	else if (naming.pid && !is_worth_telling(program->harm.read_again_bytes))
		text_append(text, " Tasks, among them %s,",
			    PROCESS_PHRASE(program->name, naming.pid));
	else
		text_append(text, " Tasks");
	for (int i = 0; i < count; i++) {
		text_append(text, "%s %s", !i ? "" : i + 1 < count ? "," : " and", losses[i]);
		free(losses[i]);
	}
	text_append(text, ".");
}

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE(((const struct program *)b)->weight[SEVERITY_WARNING],
		       ((const struct program *)a)->weight[SEVERITY_WARNING]);
}

/* Without BPF, all losses are the whole machine's, whichever process was worst off at the time. */
static size_t sum_into_first(struct program *programs, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		harm_add(&programs->harm, &programs[i].harm);
		for (int kind = 0; kind < NR_STALLS; kind++)
			figures_add(&programs->waits[kind], programs[i].waits[kind]);
	}
	return MIN(count, 1);
}

void add_victims(const struct account *account, struct finding *finding)
{
	struct program *ranked AUTO_FREE = NULL;
	size_t count = 0, named = 0;

	array_for_each(program, account->victims.items, account->victims.count)
		if (has_losses(program))
			*APPEND(ranked, count) = *program;
	if (!ranked)
		return;
	sort(ranked, count, sizeof(*ranked), heaviest_first);
	if (account->window.header->no_bpf)
		count = sum_into_first(ranked, count);
	for (; named < count && named < NAMED_VICTIMS; named++) {
		const struct program *program = &ranked[named];
		double weight = program->weight[SEVERITY_WARNING];

		if (named && weight < 1 && weight * 2 < ranked->weight[SEVERITY_WARNING])
			break;
		add_victim(account, program, &finding->text);
		array_for_each(instance, program->instances, program->nr_instances)
			if (instance->pid && weight >= 1 && instance->weight[SEVERITY_WARNING] >= 1)
				pids_add(&finding->pids, instance->pid);
	}
	if (count > named)
		text_append(&finding->text, " %s lost less.",
			    COUNT_PHRASE(count - named, "other program"));
}

static void add_kills(const struct account *account, struct finding *finding)
{
	int64_t kills = account_harm(account).kills;
	const struct program *victim = heaviest_program(&account->victims, ANY, SEVERITY_WARNING);
	const struct instance *first = NULL;

	if (!kills)
		return;
	for (size_t i = 0; victim && victim->harm.kills && i < victim->nr_instances; i++)
		if (!first && victim->instances[i].pid &&
		    victim->instances[i].weight[SEVERITY_WARNING] >= HARM_OF_KILL)
			first = &victim->instances[i];
	if (first)
		text_append(&finding->text, " The OOM killer ended %s%s.",
			    PROCESS_PHRASE(victim->name, first->pid),
			    kills > 1 ? PHRASE(" and %lld more", (long long)kills - 1) : "");
	else if (!account->window.header->is_from_log)
		text_append(&finding->text,
			    " The OOM killer ended %lld process%s; dmesg has the details.",
			    (long long)kills, kills == 1 ? "" : "es");
}

/* Returns whether slab and demotions were nearly all that was freed. */
static bool add_what_was_no_cache(const struct scope *scope, bool tells_demotions, char **text)
{
	int64_t slab = SUM(scope, SERIES_RECLAIMED, .flag = ACTION_SLAB).bytes;
	int64_t demoted = SUM(scope, SERIES_RECLAIMED, .flag = ACTION_DEMOTED).bytes;
	int64_t all = SUM(scope, SERIES_RECLAIMED).bytes;

	if (slab && is_share(slab, all, CAUSE_PERCENT))
		text_append(text, " %s of what was freed was slab.", PERCENT(slab, all));
	if (tells_demotions && demoted && is_share(demoted, all, CAUSE_PERCENT))
		text_append(text, " Another %s was only demoted to a slower tier.", BYTES(demoted));
	return all && is_share(slab + demoted, all, 100 - CAUSE_PERCENT);
}

void add_losses(const struct account *account, const struct verdict *verdict,
		struct finding *finding)
{
	const struct header *header = account->window.header;
	const struct scope *facts = &account->window.sum.totals;
	struct harm harm = account_harm(account);
	int64_t unowned = harm.swapped_bytes;
	int64_t remote = SUM(facts, SERIES_PASSED_OVER, .cause = PASSED_FRAGMENTED).bytes;

	add_kills(account, finding);
	add_victims(account, finding);
	array_for_each(program, account->victims.items, account->victims.count)
		unowned -= program->harm.swapped_bytes;
	if (is_worth_telling(unowned))
		text_append(&finding->text, " %s of other processes' memory was swapped out.",
			    BYTES(unowned));
	if (!add_what_was_no_cache(facts, verdict->part->cause != CAUSE_TIERING, &finding->text) &&
	    harm.evicted_bytes > harm.swapped_bytes && !harm.read_again_bytes && !harm.kills)
		text_append(
			&finding->text,
			header->no_bpf ?
				" No evicted cache was read again at the time." :
			header->lacks[FEATURE_REFAULTS] ?
				" How much was read again is unknown." :
				" No traced task that had been using that cache missed it at the time.");
	if (remote && verdict->part->cause == CAUSE_HUGE_PAGES)
		text_append(&finding->text, " For lack of large blocks, %s came from other nodes.",
			    BYTES(remote));
}
