// SPDX-License-Identifier: GPL-2.0-only
#include "survey/use_round.h"

#include <unistd.h>

static int by_process(const void *a, const void *b)
{
	return COMPARE(((const struct round_page *)a)->pid, ((const struct round_page *)b)->pid);
}

static int find_frames(struct use_round *round)
{
	struct pagemap pagemap CLEANUP(pagemap_close) = {};
	int flags_fd = frames_open_flags();

	if (flags_fd < 0)
		return flags_fd;
	sort(round->pages, round->count, sizeof(*round->pages), by_process);
	for (size_t i = 0; i < round->count; i++) {
		struct round_page *page = &round->pages[i];

		page->frame = frame_at(&pagemap, page->pid, page->address);
		page->tracked_frame =
			frame_tracked_as(flags_fd, page->frame, &page->result.is_huge);
	}
	close(flags_fd);
	return 0;
}

/* Several samples can fall into one huge page. Returns how many frames there are. */
static size_t list_frames(const struct use_round *round, uint64_t *frames)
{
	size_t count = 0;

	for (size_t i = 0; i < round->count; i++)
		frames[i] = round->pages[i].tracked_frame;
	sort(frames, round->count, sizeof(*frames), by_u64);
	for (size_t i = 0; i < round->count; i++)
		if (frames[i] != NO_FRAME && (!count || frames[i] != frames[count - 1]))
			frames[count++] = frames[i];
	return count;
}

/* A frame that was freed or migrated meanwhile tells of its next owner, so it is left out. */
static void take_results(struct use_round *round, const struct watch *watch)
{
	struct pagemap pagemap CLEANUP(pagemap_close) = {};

	for (size_t i = 0; i < round->count; i++) {
		struct round_page *page = &round->pages[i];
		const uint64_t *found = bsearch(&page->tracked_frame, watch->frames, watch->count,
						sizeof(*found), by_u64);

		page->has_result =
			found && frame_at(&pagemap, page->pid, page->address) == page->frame;
		page->result.was_touched = found && watch->touched[found - watch->frames];
	}
}

void use_round_run(struct use_round *round)
{
	uint64_t *frames AUTO_FREE = xcalloc(round->count + 1, sizeof(*frames));
	bool *touched AUTO_FREE = xcalloc(round->count + 1, sizeof(*touched));
	struct watch watch = { frames, 0, round->duration_ns, round->cancel_fd, touched };
	int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	round->err = find_frames(round);
	watch.count = list_frames(round, frames);
	if (watch.count)
		round->err = round->watcher->watch(&watch);
	if (!round->err)
		take_results(round, &watch);
	round->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + watch.kernel_cpu_ns;
}
