// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/move/report.h"

#include "model/words.h"
#include "util/text.h"
#include "util/units.h"

/* Some pages are always under I/O, and so few do not make the move a failure. */
#define TOLERATED_PERCENT 5

static void print_what_was_done(const struct service *service, const struct move_order *order,
				const struct move_result *result)
{
	char *where AUTO_FREE = nodes_words(&order->nodes);
	char *text AUTO_FREE =
		xasprintf("Moved %s of %s (%d) to %s.",
			  result->moved_bytes ? BYTES(result->moved_bytes) : "nothing",
			  service->name, service->pid, where);

	if (result->common_bytes)
		text_append(&text, " Left %s that other services use too.",
			    BYTES(result->common_bytes));
	if (result->held_bytes)
		text_append(&text, " Left %s that its memory policy holds.",
			    BYTES(result->held_bytes));
	if (result->device_bytes)
		text_append(&text, " Left %s in a device's memory.", BYTES(result->device_bytes));
	if (result->slow_bytes)
		text_append(&text, " Left %s on a slow tier%s.", BYTES(result->slow_bytes),
			    order->lifts_all ? ", as its memory policy asks" :
			    order->nr_lifted ? "" :
					       "; --slow moves that too");
	for (size_t i = 0; i < result->surplus.count; i++)
		text_append(
			&text,
			" The hugetlb pool of node %d has grown by %s of surplus pages, which it "
			"gives back when the service frees them.",
			result->surplus.shares[i].node, BYTES(result->surplus.shares[i].bytes));
	if (result->surplus.count)
		text_append(&text, " The pools that the pages left keep their size.");
	text_wrap(stdout, 0, "%s", text);
	fflush(stdout);
}

static void complain_of_pages(const struct service *service, const struct move_order *order,
			      const struct move_result *result)
{
	char *pins AUTO_FREE = pins_words(service, &order->nodes);

	if (result->err != -ENOMEM && service->pinned_bytes >= result->failed_bytes / 2)
		complain("%s could not be moved. %s", BYTES(result->failed_bytes), pins);
	else
		complain("%s could not be moved: %s", BYTES(result->failed_bytes),
			 result->err == -ENOMEM ? "the node has no room, or no huge pages" :
			 result->err == -EBUSY ? "the pages are under I/O, or a driver holds them" :
						 strerror(-result->err));
}

int move_report(const struct service *service, const struct move_order *order,
		const struct move_result *result)
{
	print_what_was_done(service, order, result);
	if (result->failed_bytes)
		complain_of_pages(service, order, result);
	if (result->pool_err)
		return fail(result->pool_err, "cannot give a hugetlb pool its old size again: %s",
			    strerror(-result->pool_err));
	if (result->stopped == STOPPED_BY_SWAPPING)
		return fail(
			-ENOMEM,
			"stopped, because the kernel began to swap on node %d instead of evicting "
			"cache: free some memory there or lower vm.swappiness, and run this again",
			result->full_node);
	if (result->stopped)
		return fail(-ENOMEM, "stopped, because node %d has no more room",
			    result->full_node);
	return result->failed_bytes > service_bytes(service) / 100 * TOLERATED_PERCENT ?
		       result->err :
		       0;
}
