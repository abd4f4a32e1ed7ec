// SPDX-License-Identifier: GPL-2.0-only
/* Where the machine had room, and what held the memory of a node that had none. */
#include <math.h>

#include "judge/judge.h"
#include "judge/rule.h"
#include "model/interval.h"
#include "model/words.h"
#include "util/units.h"

#define HALF_LIFE_NS (10 * NS_PER_S)

static void fade(int64_t *figure, double factor, int64_t more)
{
	*figure =
		more < 0 ? UNKNOWN : figure_sum((int64_t)((double)MAX(*figure, 0) * factor), more);
}

void rooms_advance(struct rooms *rooms, const struct host *host, const struct interval *interval)
{
	struct interval *recent = &rooms->recent;
	double factor = exp2((double)MIN(recent->time_ns - interval->time_ns, 0) / HALF_LIFE_NS);

	rooms->host = host;
	recent->time_ns = interval->time_ns;
	fade(&recent->duration_ns, factor, interval->duration_ns);
	nodes_for_each(now, interval) {
		struct node_sample *node =
			interval_node(recent, now->node) ?: APPEND(recent->nodes, recent->nr_nodes);
		int64_t evicted = node->evicted_bytes, read_again = node->read_again_bytes;

		/* Where the node's own count is unknown, what the targets read again stands in. */
		fade(&read_again, factor,
		     now->read_again_bytes >= 0 ?
			     now->read_again_bytes :
			     SUM(&interval->totals, SERIES_REFAULTS, .node = now->node).bytes);
		fade(&evicted, factor, now->evicted_bytes);
		*node = *now;
		node->evicted_bytes = evicted;
		node->read_again_bytes = read_again;
	}
}

void rooms_free(struct rooms *rooms)
{
	interval_free(&rooms->recent);
}

/* The kernel falls back to a node without CPUs, but its free memory may be meant for a device. */
static int64_t free_on(const struct rooms *rooms, const struct node_sample *sample)
{
	const struct node *node = host_node(rooms->host, sample->node);

	return node && idset_next(&node->cpus, -1) >= 0 ? sample->free_bytes : 0;
}

static int64_t unused_on(const struct rooms *rooms, const struct node_sample *node)
{
	return unused_cache_bytes(rooms->host, node, rooms->recent.duration_ns);
}

static int64_t cache_on(const struct rooms *rooms, const struct node_sample *node)
{
	(void)rooms;
	return node->cache_bytes - MAX(node->unwritten_bytes, 0);
}

static bool is_room(const struct rooms *rooms, const struct node_sample *sample, int64_t bytes)
{
	const struct node *node = host_node(rooms->host, sample->node);

	return node && bytes > 0 && is_share(bytes, node->total_bytes, SPARE_CACHE_PERCENT);
}

/* Point the shortage at the other node that has most by this measure, if any has room. */
static bool find_other(const struct rooms *rooms, struct shortage *shortage, enum room_kind kind,
		       int64_t (*measure)(const struct rooms *, const struct node_sample *))
{
	nodes_for_each(node, &rooms->recent) {
		int64_t bytes = measure(rooms, node);

		if (node->node == shortage->node || bytes <= shortage->other_bytes ||
		    !is_room(rooms, node, bytes))
			continue;
		shortage->room = kind;
		shortage->other_node = node->node;
		shortage->other_bytes = bytes;
	}
	return shortage->other_bytes;
}

struct shortage shortage_on(const struct rooms *rooms, int node, enum room seen, bool is_held)
{
	const struct node_sample *own = interval_node(&rooms->recent, node);
	struct shortage shortage = { own && is_room(rooms, own, unused_on(rooms, own)) ?
					     CACHE_HERE :
					     NO_ROOM,
				     node, NO_NODE, 0, own ? own->unwritten_bytes : 0 };

	if ((is_held || shortage.room == NO_ROOM) &&
	    (seen == ROOM_NONE || !find_other(rooms, &shortage, FREE_ELSEWHERE, free_on)))
		find_other(rooms, &shortage, CACHE_ELSEWHERE, unused_on);
	return shortage;
}

struct shortage shortage_of_kill(const struct rooms *rooms, const struct oom_kill *kill)
{
	struct shortage shortage = { NO_ROOM, NO_NODE, NO_NODE };

	if (kill->other_node != NO_NODE)
		return (struct shortage){ kill->other_free_bytes ? FREE_ELSEWHERE : CACHE_ELSEWHERE,
					  NO_NODE, kill->other_node,
					  MAX(kill->other_free_bytes, 0) };
	if (kill->constraint != OOM_NONE)
		find_other(rooms, &shortage, CACHE_ELSEWHERE, cache_on);
	return shortage;
}

/* With more of it free than this, the node was not looked at while it was short. */
#define SHORT_FREE_PERCENT 15
#define OWNER_PERCENT 3

static const struct node_sample *fullest_node(const struct interval *sum)
{
	const struct node_sample *fullest = NULL;

	nodes_for_each(node, sum)
		if (contents_total(&node->contents) &&
		    (!fullest ||
		     contents_slack(&node->contents) < contents_slack(&fullest->contents)))
			fullest = node;
	return fullest;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct owner *)b)->bytes, ((const struct owner *)a)->bytes);
}

static struct contents contents_of_machine(const struct interval *sum)
{
	struct owner *owners AUTO_FREE = NULL;
	struct contents all = {};
	size_t count = 0;

	for (size_t i = 0; i < sum->nr_nodes; i++) {
		const struct contents *more = &sum->nodes[i].contents;

		for (int holding = 0; holding < NR_HOLDINGS; holding++)
			all.bytes[holding] += more->bytes[holding];
		for (const struct owner *owner = more->owners;
		     owner < more->owners + more->nr_owners; owner++) {
			size_t at = 0;

			while (at < count && (owners[at].pid != owner->pid ||
					      strcmp(owners[at].name, owner->name) != 0))
				at++;
			if (at < count)
				owners[at].bytes += owner->bytes;
			else
				*APPEND(owners, count) = *owner;
		}
	}
	sort(owners, count, sizeof(*owners), largest_first);
	for (; all.nr_owners < count && all.nr_owners < MAX_OWNERS; all.nr_owners++)
		all.owners[all.nr_owners] = owners[all.nr_owners];
	return all;
}

static void tell(const char *what, const struct contents *contents, bool always_advises,
		 struct finding *finding)
{
	char *parts AUTO_FREE = contents_phrase(contents),
		    *owners AUTO_FREE = owners_phrase(contents);
	int64_t free_bytes = contents->bytes[HOLDS_FREE];
	enum holding culprit = contents_culprit(contents);
	char *advice AUTO_FREE = NULL;

	finding->tells_contents = true;
	if (is_share(free_bytes, contents_total(contents), SHORT_FREE_PERCENT))
		text_append(&finding->text, " %s was last seen with %s free, beside %s.", what,
			    BYTES(free_bytes), parts);
	else
		text_append(&finding->text, " %s held %s.", what, parts);
	/* Cache that nobody has mapped has no owner, and a small one would be blamed for it. */
	if (owners && is_share(contents->owners->bytes, contents_total(contents), OWNER_PERCENT))
		text_append(&finding->text, " The largest owner%s %s.",
			    contents->nr_owners > 1 ? "s were" : " was", owners);
	/* The largest holding of a node that has been emptied did not fill it. */
	if (contents->bytes[culprit] < free_bytes && !contents_is_suspect(contents, culprit))
		return;
	/* Where cache fills what is short, the cause has the cure, and less cache is none. */
	if (culprit == HOLDS_CACHE || (!always_advises && culprit == HOLDS_ANONYMOUS))
		return;
	SWAP(advice, finding->advice);
	finding->advice = xasprintf("%s %s", holding_advice(culprit), advice ?: "");
}

void add_what_filled_node(const struct window *window, int node, struct finding *finding)
{
	const struct node_sample *sample =
		node == NO_NODE ? fullest_node(&window->sum) : interval_node(&window->sum, node);

	if (sample && contents_total(&sample->contents))
		tell(PHRASE("Node %d", sample->node), &sample->contents, false, finding);
}

void add_what_filled_machine(const struct window *window, struct finding *finding)
{
	struct contents all = contents_of_machine(&window->sum);

	if (contents_total(&all))
		tell("The machine", &all, finding->severity == SEVERITY_WARNING, finding);
}
