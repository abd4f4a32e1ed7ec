// SPDX-License-Identifier: GPL-2.0-only
/* The calls that move pages, and the checks that stop them before they harm anybody. */
#include "place/mover.h"

#include <numaif.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "place/estimate.h"
#include "sys/pages.h"
#include "util/file.h"

#define MOST_BATCH_BYTES (256 * MIB)
/* A page that is locked or under I/O seldom stays so. The pauses double from one to the next. */
#define PAUSES 7
#define PAUSES_WITH_PINS 2
#define FIRST_PAUSE_US 5000
/* Where cache must make way, a step is this part of the node: about one round of kswapd's. */
#define STEPS_PER_NODE 1000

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

void batch_flush(struct batch *batch)
{
	idset_for_each(id, &batch->order->nodes)
		move_to(batch, host_node(batch->host, id));
	for (size_t i = 0; !batch->pid && is_hugetlb(batch) && i < batch->count; i++)
		munmap(batch->addresses[i], batch->page_bytes);
	batch->count = 0;
}

void batch_add(struct batch *batch, int pid, void *address, int64_t page_bytes, int destination)
{
	if (batch->count == BATCH_PAGES || (int64_t)batch->count * page_bytes >= MOST_BATCH_BYTES ||
	    pid != batch->pid || page_bytes != batch->page_bytes)
		batch_flush(batch);
	batch->pid = pid;
	batch->page_bytes = page_bytes;
	batch->addresses[batch->count] = address;
	batch->destinations[batch->count++] = destination;
}
