// SPDX-License-Identifier: GPL-2.0-only
/* Memory and CPUs that are apart with no shortage to blame, and the cost of bringing them together.
 */
#include <stdlib.h>

#include "rules/rule.h"

static bool allowed_cpus(const struct row *row, struct idset *cpus)
{
	return row && row->allowed_cpus && !idset_parse_list(cpus, row->allowed_cpus);
}

/* The nodes that the process ran on or, if it hardly ran, those that it may run on. */
static void home_nodes(const struct subject *subject, struct idset *homes)
{
	const struct host *host = &subject->window->header->host;
	int64_t samples = SUM(subject->scope, SERIES_CPU_TIME).count;
	struct idset cpus;
	bool pinned = allowed_cpus(subject->row, &cpus);

	*homes = (struct idset){};
	host_for_each_node(node, host) {
		int64_t here = SUM(subject->scope, SERIES_CPU_TIME, .node = node->id).count;

		if (samples >= CPU_SAMPLES ?
			    here && is_share(here, samples / (int64_t)host->nr_nodes,
					     RUNS_ON_PERCENT) :
			    !pinned || idset_count_common(&cpus, &node->cpus))
			idset_add(homes, node->id);
	}
}

/* The most of the memory that is on one node outside @homes, and all that is outside. */
static const struct tally *memory_away(const struct scope *scope, const struct idset *homes,
				       int64_t *bytes)
{
	const struct tally *most = NULL;
	struct figures sum = {};

	scope_for_each(tally, scope, PATTERN(SERIES_RESIDENT)) {
		if (tally->key.node == NO_NODE || idset_has(homes, tally->key.node))
			continue;
		figures_add(&sum, tally->figures);
		if (!most || tally->figures.bytes > most->figures.bytes)
			most = tally;
	}
	*bytes = sum.bytes;
	return most;
}

static bool looks_interleaved(const struct scope *scope)
{
	int64_t bytes = SUM(scope, SERIES_RESIDENT).bytes, least = bytes, nodes = 0;
	const struct tally *most = scope_largest(scope, PATTERN(SERIES_RESIDENT));

	/* Libraries leave a little on nodes outside the interleave. */
	scope_for_each(tally, scope, PATTERN(SERIES_RESIDENT)) {
		if (tally->key.node == NO_NODE ||
		    !is_share(tally->figures.bytes, most->figures.bytes, CAUSE_PERCENT))
			continue;
		nodes++;
		least = tally->figures.bytes < least ? tally->figures.bytes : least;
	}
	return nodes > 1 && is_share(least, bytes / nodes, INTERLEAVED_PERCENT);
}

static bool home_has_memory(const struct host *host, const struct idset *homes)
{
	host_for_each_node(node, host)
		if (idset_has(homes, node->id) && node->total_bytes)
			return true;
	return false;
}

static bool is_resident_remote(const struct subject *subject)
{
	struct figures resident = SUM(subject->scope, SERIES_RESIDENT);
	struct idset homes;
	int64_t away;

	if (resident.count < RESIDENT_SAMPLES || resident.bytes < RESIDENT_BYTES ||
	    is_share(scope_allocated_bytes(subject->scope), resident.bytes,
		     RESIDENT_ALLOCATED_PERCENT))
		return false;
	home_nodes(subject, &homes);
	return memory_away(subject->scope, &homes, &away) &&
	       is_share(away, resident.bytes, RESIDENT_REMOTE_PERCENT) &&
	       home_has_memory(&subject->window->header->host, &homes) &&
	       !looks_interleaved(subject->scope);
}

static void describe_resident(const struct subject *subject, struct finding *finding)
{
	struct figures resident = SUM(subject->scope, SERIES_RESIDENT);
	const struct tally *most;
	const struct node *there;
	struct idset homes;
	int64_t away;
	char *list, *cpus;

	home_nodes(subject, &homes);
	most = memory_away(subject->scope, &homes, &away);
	there = host_node(&subject->window->header->host, most->key.node);
	list = idset_format(&homes);
	cpus = idset_format(there ? &there->cpus : &(struct idset){});
	finding->text = xasprintf(
		"%s runs on node%s %s, but %s of its %s is already on %snode %d (an estimate "
		"from %lld pages).",
		subject->who, PLURAL(idset_count(&homes)), list, PERCENT(away, resident.bytes),
		BYTES(resident.bytes), away > most->figures.bytes ? "others, mostly " : "",
		most->key.node, (long long)resident.count);
	finding->advice = xasprintf(
		"%s the memory, which stalls it briefly and needs the room: migratepages %d %d %s",
		*cpus ? PHRASE("Move the threads: taskset -apc %.80s %d. Or move", cpus,
			       subject->row->pid) :
			"Move",
		subject->row->pid, most->key.node, list);
	free(cpus);
	free(list);
}

const struct rule resident_remote_rule = {
	"resident_remote",
	SEVERITY_WARNING,
	is_resident_remote,
	describe_resident,
};

/* The node that could hold as many CPUs as the process is pinned to, if it spans several. */
static const struct node *better_node(const struct subject *subject, struct idset *cpus)
{
	const struct node *best = NULL;
	int64_t best_bytes = -1;
	int spanned = 0;

	if (!allowed_cpus(subject->row, cpus))
		return NULL;
	host_for_each_node(node, &subject->window->header->host) {
		int common = idset_count_common(cpus, &node->cpus);
		int64_t bytes = SUM(subject->scope, SERIES_RESIDENT, .node = node->id).bytes;

		/* Broken firmware can give every node the same CPUs. */
		if (common == idset_count(cpus))
			return NULL;
		spanned += common > 0;
		if (common && idset_count(&node->cpus) >= idset_count(cpus) && bytes > best_bytes) {
			best = node;
			best_bytes = bytes;
		}
	}
	return spanned > 1 ? best : NULL;
}

static bool spans_nodes(const struct subject *subject)
{
	struct idset cpus;

	return better_node(subject, &cpus);
}

static void describe_span(const struct subject *subject, struct finding *finding)
{
	struct idset cpus, chosen = {};
	const struct node *node = better_node(subject, &cpus);
	int wanted = idset_count(&cpus), left = wanted;
	char *list;

	idset_for_each(cpu, &node->cpus)
		if (left-- > 0)
			idset_add(&chosen, cpu);
	list = idset_format(&chosen);
	finding->text = xasprintf("%s is pinned to CPUs %s, which lie on several nodes, though %d "
				  "CPUs would fit in node %d.",
				  subject->who, subject->row->allowed_cpus, wanted, node->id);
	finding->advice = xasprintf("To keep its threads near one memory and cache, if that node's "
				    "bandwidth is enough: taskset -apc %s %d",
				    list, subject->row->pid);
	free(list);
}

const struct rule cpus_span_nodes_rule = {
	"cpus_span_nodes",
	SEVERITY_WARNING,
	spans_nodes,
	describe_span,
};

static int64_t balancing_ns(const struct scope *scope)
{
	return SUM(scope, SERIES_STALLS, .kind = STALL_NUMA_SCAN).ns +
	       SUM(scope, SERIES_MIGRATION_CALLS, .kind = MOVED_MISPLACED).ns;
}

static bool balancing_costs(const struct subject *subject)
{
	const struct scope *scope = subject->scope;
	int64_t returned = SUM(scope, SERIES_RETURNS, .kind = MOVED_MISPLACED).bytes;
	int64_t busy_ns = SUM(scope, SERIES_CPU_TIME).ns ?: subject->window->sum.duration_ns;

	if (balancing_ns(scope) >= BALANCING_NS &&
	    is_share(balancing_ns(scope), busy_ns, BALANCING_CPU_PERCENT))
		return true;
	return returned >= BALANCING_RETURNED_BYTES &&
	       is_share(returned, SUM(scope, SERIES_MIGRATIONS, .kind = MOVED_MISPLACED).bytes,
			BALANCING_RETURNED_PERCENT);
}

static void describe_balancing(const struct subject *subject, struct finding *finding)
{
	const struct scope *scope = subject->scope;
	int64_t returned = SUM(scope, SERIES_RETURNS, .kind = MOVED_MISPLACED).bytes;
	int64_t moved = SUM(scope, SERIES_MIGRATIONS, .kind = MOVED_MISPLACED).bytes;
	int64_t faults = SUM(scope, SERIES_HINT_FAULTS).count;

	finding->text = xasprintf(
		"Automatic NUMA balancing cost %s %s of scanning and moving%s.%s%s", subject->who,
		DURATION(balancing_ns(scope)),
		faults ? PHRASE(", besides %lld hint faults", (long long)faults) : "",
		moved ? PHRASE(" It moved %s.", BYTES(moved)) : "",
		returned ? PHRASE(" At least %s went back to where it had been.", BYTES(returned)) :
			   "");
	finding->advice =
		xstrdup("If that does not settle, place the memory yourself (numactl "
			"--interleave or --cpunodebind) and sysctl kernel.numa_balancing=0. "
			"Misplaced memory then stays misplaced.");
}

const struct rule balancing_cost_rule = {
	"balancing_cost", SEVERITY_WARNING, balancing_costs, describe_balancing, balancing_ns,
};

static int64_t remote_for(const struct scope *scope, enum remote_reason reason)
{
	return SUM(scope, SERIES_REMOTE_REASONS, .cause = reason).bytes;
}

static int64_t asked_remote(const struct scope *scope)
{
	return remote_for(scope, REASON_POLICY) + remote_for(scope, REASON_CPUSET);
}

static bool asks_for_remote(const struct subject *subject)
{
	return asked_remote(subject->scope) >= NOTABLE_BYTES;
}

static void describe_policy(const struct subject *subject, struct finding *finding)
{
	const struct scope *scope = subject->scope;
	bool by_cpuset = remote_for(scope, REASON_CPUSET) > remote_for(scope, REASON_POLICY);

	finding->text = xasprintf("%s got %s (%s of all allocated) from other nodes because a %s "
				  "asked for that.",
				  subject->who, BYTES(asked_remote(scope)),
				  PERCENT(asked_remote(scope), scope_allocated_bytes(scope)),
				  by_cpuset ? "cpuset" : "memory policy");
	finding->advice =
		xstrdup(by_cpuset ? "If that is not meant, make cpuset.cpus and cpuset.mems "
				    "name the same nodes." :
				    "Nothing to change if that is meant: interleaving trades "
				    "some latency for even use of the nodes.");
}

const struct rule remote_by_policy_rule = {
	"remote_by_policy", SEVERITY_INFO, asks_for_remote, describe_policy, asked_remote,
};

static int64_t memoryless_bytes(const struct scope *scope)
{
	return remote_for(scope, REASON_MEMORYLESS);
}

static bool runs_without_memory(const struct subject *subject)
{
	return memoryless_bytes(subject->scope) >= NOTABLE_BYTES;
}

static void describe_memoryless(const struct subject *subject, struct finding *finding)
{
	finding->text = xasprintf("%s ran on a node that has no memory, so %s had to be remote.",
				  subject->who, BYTES(memoryless_bytes(subject->scope)));
	finding->advice =
		xstrdup("Run it on a node with memory (numactl --cpunodebind), which leaves "
			"it fewer CPUs, or spread the machine's memory over all nodes.");
}

const struct rule memoryless_node_rule = {
	"memoryless_node",   SEVERITY_INFO,    runs_without_memory,
	describe_memoryless, memoryless_bytes,
};
