// SPDX-License-Identifier: GPL-2.0-only
/* The lists of blocks that the module holds, and the limit on how much it may take. */
#include <linux/sizes.h>

#include "internal.h"

void lab_blocks_init(struct lab_blocks *blocks)
{
	int order;

	for (order = 0; order <= LAB_MAX_ORDER; order++)
		INIT_LIST_HEAD(&blocks->by_order[order]);
	blocks->pages = 0;
}

void lab_blocks_add(struct lab_blocks *blocks, struct page *page, unsigned int order)
{
	list_add(&page->lru, &blocks->by_order[order]);
	blocks->pages += 1UL << order;
}

/* Free one of the largest blocks. Returns false if there is none. */
bool lab_blocks_free_one(struct lab_blocks *blocks)
{
	int order;

	for (order = LAB_MAX_ORDER; order >= 0; order--) {
		struct list_head *list = &blocks->by_order[order];
		struct page *page = list_first_entry_or_null(list, struct page, lru);

		if (page) {
			list_del(&page->lru);
			__free_pages(page, order);
			blocks->pages -= 1UL << order;
			return true;
		}
	}
	return false;
}

void lab_blocks_free(struct lab_blocks *blocks)
{
	while (lab_blocks_free_one(blocks))
		cond_resched();
}

/*
 * Return how many more pages the module may take. Its memory cannot be reclaimed, and the OOM
 * killer cannot tell which process it belongs to. So the module always leaves a sixteenth of
 * the machine's memory available, and at least 32 MiB.
 */
unsigned long lab_spare_pages(void)
{
	long reserve = max_t(long, totalram_pages() / 16, SZ_32M >> PAGE_SHIFT);

	return max(si_mem_available() - reserve, 0L);
}
