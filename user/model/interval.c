// SPDX-License-Identifier: GPL-2.0-only
#include "model/interval.h"

#include "model/thresholds.h"
#include "util/units.h"

/* A sum that has an unknown part is unknown. */
static void add_known(int64_t *sum, int64_t more)
{
	if (*sum < 0 || more < 0 || __builtin_add_overflow(*sum, more, sum))
		*sum = UNKNOWN;
}

struct node_sample *interval_node(const struct interval *interval, int node)
{
	/* Most machines number their nodes from 0, without gaps. */
	if (node >= 0 && (size_t)node < interval->nr_nodes && interval->nodes[node].node == node)
		return &interval->nodes[node];
	nodes_for_each(each, interval)
		if (each->node == node)
			return each;
	return NULL;
}

static struct loss_count *find_loss(const struct interval *interval, const char *what)
{
	array_for_each(loss, interval->lost, interval->nr_lost)
		if (!strcmp(loss->what, what))
			return loss;
	return NULL;
}

void interval_lose(struct interval *interval, const char *what, int64_t count)
{
	struct loss_count *loss = find_loss(interval, what);

	if (loss)
		add_known(&loss->count, count);
	else
		*APPEND(interval->lost, interval->nr_lost) =
			(struct loss_count){ xstrdup(what), count };
}

int64_t interval_lost(const struct interval *interval, const char *what)
{
	const struct loss_count *loss = find_loss(interval, what);

	return loss ? loss->count : 0;
}

void interval_mark_named(struct interval *interval, int pid)
{
	rows_for_each(row, &interval->tables[TABLE_PROCESSES])
		row->is_named |= pid > 0 && row->pid == pid;
}

void interval_drop_events(struct interval *interval)
{
	array_for_each(kill, interval->oom_kills, interval->nr_oom_kills)
		fields_free(oom_kill_fields, kill);
	interval->nr_oom_kills = interval->nr_changes = 0;
}

void interval_free(struct interval *interval)
{
	interval_drop_events(interval);
	array_for_each(loss, interval->lost, interval->nr_lost)
		free(loss->what);
	for (int table = 0; table < NR_TABLES; table++)
		rows_free(&interval->tables[table]);
	scope_free(&interval->totals);
	scope_free(&interval->machine);
	free(interval->nodes);
	free(interval->oom_kills);
	free(interval->changes);
	free(interval->lost);
	*interval = (struct interval){};
}

struct window window_open(const struct header *header)
{
	return (struct window){ .header = header, .settings = header->host.settings };
}

static void add_nodes(struct interval *sum, const struct interval *next)
{
	nodes_for_each(more, next) {
		struct node_sample *node =
			interval_node(sum, more->node) ?: APPEND(sum->nodes, sum->nr_nodes);

		node->node = more->node;
		node->free_bytes = more->free_bytes;
		node->cache_bytes = more->cache_bytes;
		node->idle_cache_bytes = more->idle_cache_bytes;
		node->unwritten_bytes = more->unwritten_bytes;
		add_known(&node->evicted_bytes, more->evicted_bytes);
		add_known(&node->read_again_bytes, more->read_again_bytes);
		contents_keep_fuller(&node->contents, &more->contents);
		add_known(&node->hits, more->hits);
		add_known(&node->misses, more->misses);
		add_known(&node->foreign, more->foreign);
		add_known(&node->local, more->local);
		add_known(&node->other, more->other);
	}
}

static void add_oom_kill(struct window *window, struct oom_kill kill)
{
	struct interval *sum = &window->sum;

	window->oom_kills[kill.constraint]++;
	if (sum->nr_oom_kills == MAX_OOM_KILLS) {
		interval_lose(sum, "oom_kills", 1);
		return;
	}
	kill.comm = xstrdup(kill.comm);
	kill.victim_comm = xstrdup(kill.victim_comm);
	*APPEND(sum->oom_kills, sum->nr_oom_kills) = kill;
}

static void add_change(struct window *window, const struct setting_change *change)
{
	memcpy(window->settings.values[change->setting], change->to, SETTING_SIZE);
	if (window->sum.nr_changes == MAX_SETTING_CHANGES)
		interval_lose(&window->sum, "setting_changes", 1);
	else
		*APPEND(window->sum.changes, window->sum.nr_changes) = *change;
}

void window_add(struct window *window, const struct interval *next)
{
	struct interval *sum = &window->sum;
	int64_t coarsened;

	sum->time_ns = next->time_ns;
	add_known(&sum->duration_ns, next->duration_ns);
	scope_advance(&sum->totals, &next->totals);
	scope_advance(&sum->machine, &next->machine);
	add_nodes(sum, next);
	coarsened = scope_coarsen(&sum->totals, MAX_SUM_TALLIES) +
		    scope_coarsen(&sum->machine, MAX_SUM_TALLIES);
	for (int table = 0; table < NR_TABLES; table++)
		coarsened += rows_advance(&sum->tables[table], &next->tables[table], next->time_ns);
	if (coarsened)
		interval_lose(sum, LOST_NODE_DETAILS, coarsened);
	array_for_each(loss, next->lost, next->nr_lost)
		interval_lose(sum, loss->what, loss->count);
	for (size_t i = 0; i < next->nr_oom_kills; i++)
		add_oom_kill(window, next->oom_kills[i]);
	array_for_each(change, next->changes, next->nr_changes)
		add_change(window, change);
}

void window_rank(struct window *window)
{
	rows_for_each(row, &window->sum.tables[TABLE_SERVICES])
		if (row->sampled_ns)
			row->age_ns = MAX(window->sum.time_ns - row->seen_ns, 0);
	for (int table = 0; table < NR_TABLES; table++)
		rows_rank(&window->sum.tables[table]);
}

const struct scope *window_scope_of(const struct window *window, int series)
{
	return series_formats[series].home == HOME_MACHINE ? &window->sum.machine :
							     &window->sum.totals;
}

bool window_has_pool(const struct window *window)
{
	nodes_for_each(node, &window->sum)
		if (node->contents.bytes[HOLDS_USED_HUGETLB] > 0 ||
		    node->contents.bytes[HOLDS_UNUSED_HUGETLB] > 0)
			return true;
	return false;
}

int64_t node_size(const struct host *host, int node)
{
	const struct node *own = host_node(host, node);
	int64_t largest = 0;

	if (own && own->total_bytes > 0)
		return own->total_bytes;
	host_for_each_node(each, host)
		largest = MAX(largest, each->total_bytes);
	return largest;
}

/*
 * Pages that are evicted before their second use look idle, but they keep coming back. The few
 * that any program's start brings back have that pace too, for a moment.
 */
bool comes_back(const struct host *host, const struct node_sample *node, int64_t duration_ns)
{
	return (double)node->read_again_bytes * BYTES_PERIOD_NS >=
		       allowed_bytes(READ_AGAIN, node_size(host, node->node)) *
			       (double)MAX(duration_ns, WAIT_PERIOD_NS) &&
	       is_share(node->read_again_bytes, node->evicted_bytes, RETURNING_PERCENT);
}

int64_t unused_cache_bytes(const struct host *host, const struct node_sample *node,
			   int64_t duration_ns)
{
	if (comes_back(host, node, duration_ns))
		return 0;
	return MAX(node->idle_cache_bytes >= 0 ? node->idle_cache_bytes : node->cache_bytes, 0);
}

int64_t room_on(const struct window *window, int node)
{
	const struct node_sample *now = interval_node(&window->sum, node);

	if (!now)
		return 0;
	return MAX(now->free_bytes, 0) +
	       unused_cache_bytes(&window->header->host, now, window->sum.duration_ns);
}
