// SPDX-License-Identifier: GPL-2.0-only
/* The mover picks the pages that go and their nodes, and moves them in batches. */
#include "place/mover.h"

#include <numaif.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "place/estimate.h"
#include "survey/space.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"

/*
 * Each call to move pages drains lists on every CPU and waits for a grace period, so the calls are
 * large. This is a whole number of transparent huge pages, whatever the size of a page.
 */
#define BATCH_PAGES 8192
#define MOST_BATCH_BYTES (256 * MIB)
/* A page that is locked or under I/O seldom stays so. The pauses double from one to the next. */
#define PAUSES 7
#define PAUSES_WITH_PINS 2
#define FIRST_PAUSE_US 5000
/* Where cache must make way, a step is this part of the node: about one round of kswapd's. */
#define STEPS_PER_NODE 1000

/* Pages on their way to other nodes. This moves them only for as long as that harms nobody. */
struct batch {
	/* The caller sets these, and zeroes the rest. */
	const struct host *host;
	const struct move_order *order;
	struct move_result *result;
	bool hides_marked_pages, has_pinned_pages;

	int pid; /* whose addresses these are; 0 for our own */
	int64_t page_bytes;
	size_t count;
	void *addresses[BATCH_PAGES];
	int destinations[BATCH_PAGES];

	int64_t moved_at_last_pause;
	bool has_waited_in_vain;
	/* The kernel's counts of pages that reclaim has written out, when they were last read. */
	struct idset watched_nodes;
	int64_t written[MAX_NODES], swapped;
};

/* Some of a batch's pages, all for one node. */
struct step {
	const struct node *to;
	void **addresses;
	size_t count;
};

static bool is_hugetlb(const struct batch *batch)
{
	return batch->page_bytes > getpagesize();
}

/* Some kernels move no page that the balancer has marked. Reading it takes the mark off. */
static bool unmark(int pid, void *address)
{
	char byte;

	return process_vm_readv(pid, &(struct iovec){ &byte, 1 }, 1, &(struct iovec){ address, 1 },
				1, 0) == 1;
}

/* Move the step's pages, and keep in it those that are still on another node. */
static void attempt(struct batch *batch, struct step *step)
{
	int statuses[BATCH_PAGES] = {}, nodes[BATCH_PAGES], err = -EBUSY;
	size_t left = 0;

	for (size_t i = 0; i < step->count; i++)
		nodes[i] = step->to->id;
	if (move_pages(batch->pid, step->count, step->addresses, nodes, statuses,
		       MPOL_MF_MOVE_ALL) < 0)
		err = -errno;
	/* The statuses are not all set after a failure, so ask where the pages are now. */
	if (pages_query_nodes(batch->pid, step->count, step->addresses, nodes))
		step->count = 0;
	for (size_t i = 0; i < step->count; i++) {
		bool is_marked = nodes[i] == -ENOENT && batch->hides_marked_pages &&
				 unmark(batch->pid, step->addresses[i]);

		if (nodes[i] == step->to->id) {
			batch->result->moved_bytes += batch->page_bytes;
		} else if (nodes[i] >= 0 || is_marked) {
			batch->result->err = statuses[i] == -ENOMEM ? -ENOMEM : err;
			step->addresses[left++] = step->addresses[i];
		}
	}
	step->count = left;
}

/* Pinned pages never move, so after one vain wait there is none until some pages do. */
static bool wait_to_retry(struct batch *batch, int *pauses)
{
	if (batch->result->moved_bytes != batch->moved_at_last_pause) {
		batch->moved_at_last_pause = batch->result->moved_bytes;
		batch->has_waited_in_vain = false;
		*pauses = 0;
	}
	batch->has_waited_in_vain |=
		*pauses == (batch->has_pinned_pages ? PAUSES_WITH_PINS : PAUSES);
	if (!batch->has_waited_in_vain)
		usleep(FIRST_PAUSE_US << (*pauses)++);
	return !batch->has_waited_in_vain;
}

static void move_step(struct batch *batch, struct step step)
{
	int pauses = 0;

	while (step.count) {
		attempt(batch, &step);
		if (step.count && !wait_to_retry(batch, &pauses))
			break;
	}
	batch->result->failed_bytes += (int64_t)step.count * batch->page_bytes;
}

/*
 * Given a node without free huge pages, the kernel would move the pool along with the pages, for
 * good. So that node's pool gets the pages first, and those that leave go back to their own.
 */
static void move_huge_step(struct batch *batch, struct step step, int64_t spare)
{
	int64_t before = huge_pool_surplus(step.to->id, batch->page_bytes);
	int64_t count = (int64_t)step.count, lent, gained;
	struct huge_loan loan = { step.to->id, batch->page_bytes };
	sigset_t all, usual;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	lent = huge_pool_lend(&loan, count - spare);
	step.count = MIN(count, spare + lent);
	if ((int64_t)step.count < count) {
		batch->result->failed_bytes += (count - (int64_t)step.count) * batch->page_bytes;
		batch->result->err = -ENOMEM;
	}
	move_step(batch, step);
	batch->result->pool_err = huge_pool_settle(&loan) ?: batch->result->pool_err;
	sigprocmask(SIG_SETMASK, &usual, NULL);
	gained = huge_pool_surplus(step.to->id, batch->page_bytes) - before;
	placement_add(&batch->result->surplus, step.to->id, MAX(gained, 0) * batch->page_bytes);
}

static int64_t pages_swapped(void)
{
	static const char *const names[] = { "pswpout", "zswpout", "swpout_zero" };
	char *text AUTO_FREE = file_read("/proc/vmstat");
	int64_t pages = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		pages += MAX(field_number(text, names[i]), 0);
	return pages;
}

/* A node counts what reclaim writes out of it, and only the machine counts what went to swap. */
static bool has_swapped(struct batch *batch, int node)
{
	int64_t written =
		file_read_field("nr_vmscan_write", "/sys/devices/system/node/node%d/vmstat", node);
	int64_t swapped = batch->swapped;
	bool is_watched = idset_has(&batch->watched_nodes, node);

	if (is_watched && written == batch->written[node])
		return false;
	idset_add(&batch->watched_nodes, node);
	batch->written[node] = written;
	batch->swapped = pages_swapped();
	return is_watched && batch->swapped > swapped;
}

/* How many of @wanted new pages the node may take next. If none, this stops the move. */
static int64_t pages_allowed(struct batch *batch, const struct node *node, int64_t wanted)
{
	struct node_room room = room_now(batch->host, node);
	bool swaps = has_swapped(batch, node->id);

	if (wanted * batch->page_bytes <= room.free_bytes)
		return wanted;
	wanted = MIN(wanted, MAX(MAX(room.free_bytes, node->total_bytes / STEPS_PER_NODE) /
					 batch->page_bytes,
				 1));
	wanted = swaps ? 0 : MIN(wanted, room.most_bytes / batch->page_bytes);
	if (!wanted) {
		batch->result->stopped = swaps ? STOPPED_BY_SWAPPING : STOPPED_BY_ROOM;
		batch->result->full_node = node->id;
	}
	return wanted;
}

static void move_to(struct batch *batch, const struct node *node)
{
	void *addresses[BATCH_PAGES];
	size_t count = 0, done = 0;

	for (size_t i = 0; i < batch->count; i++)
		if (batch->destinations[i] == node->id)
			addresses[count++] = batch->addresses[i];
	while (done < count && !batch->result->stopped) {
		int64_t left = (int64_t)(count - done), spare = 0;
		struct step step = { node, addresses + done };

		if (is_hugetlb(batch))
			spare = huge_pool_spare(node->id, batch->page_bytes);
		spare = MIN(spare, left);
		step.count = spare + pages_allowed(batch, node, left - spare);
		if (is_hugetlb(batch))
			move_huge_step(batch, step, spare);
		else
			move_step(batch, step);
		done += step.count;
		batch->order->on_step(batch->result);
	}
}

/* Move what has been added. Once result->stopped is set, nothing moves any more. */
static void batch_flush(struct batch *batch)
{
	idset_for_each(id, &batch->order->nodes)
		move_to(batch, host_node(batch->host, id));
	for (size_t i = 0; !batch->pid && is_hugetlb(batch) && i < batch->count; i++)
		munmap(batch->addresses[i], batch->page_bytes);
	batch->count = 0;
}

/*
 * A page larger than the usual is a hugetlb page. If that is our own, it must be a mapping by
 * itself, which the batch then unmaps.
 */
static void batch_add(struct batch *batch, int pid, void *address, int64_t page_bytes,
		      int destination)
{
	if (batch->count == BATCH_PAGES || (int64_t)batch->count * page_bytes >= MOST_BATCH_BYTES ||
	    pid != batch->pid || page_bytes != batch->page_bytes)
		batch_flush(batch);
	batch->pid = pid;
	batch->page_bytes = page_bytes;
	batch->addresses[batch->count] = address;
	batch->destinations[batch->count++] = destination;
}

void quotas_set(struct quotas *quotas, const struct placement *memory, const struct idset *nodes,
		int64_t run_bytes)
{
	int64_t even = memory->bytes / idset_count(nodes);

	quotas->nodes = *nodes;
	quotas->run_bytes = run_bytes;
	for (int node = 0; node < MAX_NODES; node++) {
		int64_t here = placement_on(memory, node);
		struct quota *quota = &quotas->of[node];

		*quota = (struct quota){ .share_to_give = 1, .run = UINT64_MAX };
		if (!idset_has(nodes, node))
			continue;
		quota->wanted_bytes = even - here;
		quota->share_to_give = here > even ? (double)(here - even) / (double)here : 0;
	}
}

static int neediest_node(const struct quotas *quotas)
{
	int best = idset_next(&quotas->nodes, -1);

	idset_for_each(node, &quotas->nodes)
		if (quotas->of[node].wanted_bytes > quotas->of[best].wanted_bytes)
			best = node;
	return best;
}

int quotas_place(struct quotas *quotas, int node, uint64_t position, int64_t page_bytes)
{
	struct quota *quota = &quotas->of[node];

	quota->owed_bytes += quota->share_to_give * (double)page_bytes;
	if (quota->run != position / quotas->run_bytes) {
		quota->run = position / quotas->run_bytes;
		quota->destination = quota->owed_bytes > 0 ? neediest_node(quotas) : node;
	}
	if (quota->destination != node) {
		quota->owed_bytes -= (double)page_bytes;
		quotas->of[quota->destination].wanted_bytes -= page_bytes;
	}
	return quota->destination;
}

struct mover {
	const struct move_order *order;
	struct move_result *result;
	struct space space;
	struct quotas quotas;
	struct batch batch;
	struct idset slow_nodes, device_nodes; /* without those that the memory is to go to */

	/* For the area at hand. */
	int64_t page_bytes;
	struct idset kept_nodes; /* whose pages stay, ... */
	int64_t *kept_bytes; /* ... and the count that those add to */
	bool keeps_slow;
};

static bool lifts(const struct move_order *order, uint64_t start, uint64_t length)
{
	for (size_t i = 0; i < order->nr_lifted; i++)
		if (order->lifted[i] - start < length)
			return true;
	return order->lifts_all;
}

static struct idset device_sources(const struct host *host, const struct move_order *order)
{
	struct idset devices = host_device_nodes(host);

	return idset_without(&devices, &order->nodes);
}

/* Bound memory can be outside its nodes, as after KSM, and bringing it back defies no policy. */
static bool obeys_binding(const struct move_order *order, const char *policy)
{
	struct idset named = policy_nodes(policy);

	return policy && strstr(policy, "bind") && idset_is_within(&order->nodes, &named);
}

struct placement service_movable_memory(const struct host *host, const struct service *service,
					const struct move_order *order, bool only_hugetlb)
{
	struct idset slow = idset_without(&service->slow_nodes, &order->nodes);
	struct idset devices = device_sources(host, order);
	struct placement movable = {};

	mappings_for_each(mapping, service) {
		struct idset named = policy_nodes(mapping->policy);
		bool rises = lifts(order, mapping->start, mapping->length) &&
			     mapping_may_rise(service, mapping, &order->nodes);

		array_for_each(share, mapping->memory.shares, mapping->memory.count) {
			if (idset_has(&devices, share->node) ||
			    (only_hugetlb && mapping->kind != MAPPING_HUGETLB))
				continue;
			if (idset_has(&slow, share->node) ?
				    rises :
				    mapping_is_movable(mapping) ||
					    (obeys_binding(order, mapping->policy) &&
					     !idset_has(&named, share->node)))
				placement_add(&movable, share->node, share->bytes);
		}
	}
	return movable;
}

/* Where the page at @position should go; its own @node if it stays. */
static int destination_of(struct mover *mover, int node, uint64_t position)
{
	if (idset_has(&mover->device_nodes, node))
		mover->result->device_bytes += mover->page_bytes;
	else if (mover->keeps_slow && idset_has(&mover->slow_nodes, node))
		mover->result->slow_bytes += mover->page_bytes;
	else if (!idset_has(&mover->kept_nodes, node))
		return quotas_place(&mover->quotas, node, position, mover->page_bytes);
	else if (!idset_has(&mover->order->nodes, node))
		*mover->kept_bytes += mover->page_bytes;
	return node;
}

static void move_cached(void *context, int64_t offset, size_t count, void **pages, const int *nodes)
{
	struct mover *mover = context;

	for (size_t i = 0; i < count; i++) {
		int64_t position = offset + ((char *)pages[i] - (char *)pages[0]);
		int to = nodes[i] < 0 ? nodes[i] : destination_of(mover, nodes[i], position);

		if (to != nodes[i])
			batch_add(&mover->batch, 0, pages[i], mover->page_bytes, to);
	}
	/* They are about to be unmapped. */
	batch_flush(&mover->batch);
}

static void move_probed(struct mover *mover, const struct probe *probe)
{
	const struct area *area = probe->area;
	uint64_t offset = probe->page * mover->space.page_bytes;
	int to = destination_of(mover, probe->node, area->views->start + offset);
	void *own = NULL;

	if (to == probe->node)
		return;
	/* This goes through the pool itself, since the worker that had the page mapped may end. */
	if (area->kind == MAPPING_HUGETLB && area->fd >= 0)
		own = huge_pool_map(area->fd, (int64_t)(area->offset + offset), mover->page_bytes);
	if (own)
		batch_add(&mover->batch, 0, own, mover->page_bytes, to);
	else if (probe->pid)
		batch_add(&mover->batch, probe->pid, (void *)probe->address, mover->page_bytes, to);
}

static void move_mapped(struct mover *mover, struct area *area)
{
	struct probe *probes AUTO_FREE = xcalloc(MIN(area->pages, BATCH_PAGES), sizeof(*probes));
	const struct space *space = &mover->space;
	uint64_t step = mover->page_bytes / space->page_bytes, page = 0;
	uint64_t first = area->views->start / space->page_bytes;

	while (page < area->pages && !mover->result->stopped) {
		size_t count = 0;
		uint64_t end;

		if (space->can_scan && step == 1)
			page = space_next_page(space, area, page, area->pages);
		/* A huge page moves whole, so a round must not end in the middle of one. */
		end = MIN(roundup(first + page + 1, BATCH_PAGES * step) - first, area->pages);
		for (; page < end; page += step)
			probes[count++] = (struct probe){ area, page };
		space_locate(space, probes, count);
		for (size_t i = 0; i < count; i++)
			if (probes[i].node >= 0 && !probes[i].is_repeated)
				move_probed(mover, &probes[i]);
	}
}

/* Returns false if the file cannot be looked at. */
static bool move_range(struct mover *mover, const char *path, int64_t at, int64_t length)
{
	int64_t window = BATCH_PAGES * mover->page_bytes, end = at + length;

	for (int64_t next; at < end && !mover->result->stopped; at = next) {
		next = MIN(roundup(at + 1, window), end);
		if (file_nodes_visit(path, at, next - at, window, move_cached, mover))
			return false;
	}
	return true;
}

static bool move_file(struct mover *mover, const struct area *area)
{
	char *path AUTO_FREE = space_file_of(&mover->space, area);

	return move_range(mover, path, (int64_t)area->offset,
			  (int64_t)area->pages * mover->page_bytes);
}

static void move_area(struct mover *mover, struct area *area)
{
	bool has_unmapped_pages =
		area->kind == MAPPING_CODE || (area->kind == MAPPING_SHARED && area->fd >= 0);

	mover->page_bytes = space_page_bytes(&mover->space, area);
	if (!has_unmapped_pages || !move_file(mover, area))
		move_mapped(mover, area);
}

/* Code may leave a node on which none of its other users runs. Common data stays altogether. */
static void choose_what_stays(struct mover *mover, const struct area *area, const char *policy,
			      const struct idset *others)
{
	bool is_held = area->kind != MAPPING_CODE && policy_holds_memory(policy);

	mover->kept_nodes = *others;
	mover->kept_bytes = is_held ? &mover->result->held_bytes : &mover->result->common_bytes;
	if (is_held || (area->kind != MAPPING_CODE && !idset_is_empty(others)))
		memset(&mover->kept_nodes, 0xff, sizeof(mover->kept_nodes));
	if (is_held && idset_is_empty(others) && obeys_binding(mover->order, policy))
		mover->kept_nodes = policy_nodes(policy);
}

/* Demotion takes no notice of a binding, so bringing such pages back is what the policy wants. */
static void choose_what_rises(struct mover *mover, const struct area *area, const char *policy,
			      const struct idset *others)
{
	const struct move_order *order = mover->order;
	bool is_named = false;

	array_for_each(view, area->views, area->nr_views)
		is_named |= lifts(order, view->start, area->pages * mover->space.page_bytes);
	mover->keeps_slow =
		!order->only_code &&
		!(is_named && policy_lets_rise(policy, &mover->slow_nodes, &order->nodes));
	if (!mover->keeps_slow && idset_is_empty(others))
		mover->kept_nodes = idset_without(&mover->kept_nodes, &mover->slow_nodes);
}

static bool is_held_by_policy(const struct space *space, struct file_id file, char *const *policies)
{
	for (size_t i = 0; i < space->nr_areas; i++)
		if (!memcmp(&space->areas[i].file, &file, sizeof(file)) &&
		    space->areas[i].kind != MAPPING_CODE && policy_holds_memory(policies[i]))
			return true;
	return false;
}

/* The files that another large process has open stay, as do those that one maps. */
static void move_cache(struct mover *mover, struct survey *survey, const struct group *group,
		       char *const *policies)
{
	struct open_files own = {}, others = {};

	members_for_each(member, &survey->table)
		if (group_has(group, member))
			open_files_add(&own, member);
		else if (member_is_large(member) &&
			 !idset_equal(&member->allowed_nodes, &mover->order->nodes))
			open_files_add(&others, member);
	mover->page_bytes = mover->space.page_bytes;
	mover->keeps_slow = true;
	array_for_each(file, own.items, own.count) {
		struct idset users = file_users_outside(&survey->table, group, file->id);

		if (is_held_by_policy(&mover->space, file->id, policies))
			continue;
		if (open_files_have(&others, file))
			idset_add(&users, 0);
		choose_what_stays(mover, &(struct area){ MAPPING_FILE }, NULL, &users);
		move_range(mover, PHRASE("/proc/%d/fd/%d", file->pid, file->fd), 0, file->bytes);
	}
	free(own.items);
	free(others.items);
}

int move_memory(struct survey *survey, const struct group *group, const struct service *service,
		const struct move_order *order, struct move_result *result)
{
	struct mover *mover AUTO_FREE = xcalloc(1, sizeof(*mover));
	struct placement movable CLEANUP(placement_free) =
		service_movable_memory(survey->host, service, order, false);
	char **policies AUTO_FREE = NULL;
	int err;

	mover->order = order;
	mover->result = result;
	mover->slow_nodes = idset_without(&service->slow_nodes, &order->nodes);
	mover->device_nodes = device_sources(survey->host, order);
	quotas_set(&mover->quotas, &movable, &order->nodes, huge_page_span());
	space_open(&mover->space, group, true);
	mover->space.asks_every_view = false;
	mover->batch = (struct batch){ survey->host, order, result, mover->space.hides_marked_pages,
				       service->pinned_bytes > 0 };
	policies = space_read_policies(&mover->space, service_bytes(service));
	for (size_t i = 0; i < mover->space.nr_areas; i++) {
		struct area *area = &mover->space.areas[i];
		struct idset others = file_users_outside(&survey->table, group, area->file);

		choose_what_stays(mover, area, policies[i], &others);
		choose_what_rises(mover, area, policies[i], &others);
		if (!order->only_code || area->kind == MAPPING_CODE)
			move_area(mover, area);
	}
	if (order->with_cache)
		move_cache(mover, survey, group, policies);
	for (size_t i = 0; i < mover->space.nr_areas; i++)
		free(policies[i]);
	batch_flush(&mover->batch);
	err = mover->space.err;
	space_close(&mover->space);
	return err;
}
