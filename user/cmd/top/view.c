// SPDX-License-Identifier: GPL-2.0-only
/* The selection, the open page, and what each key does to them. */
#include "cmd/top/top.h"

#include <unistd.h>
#include <zlib.h>

#include "sys/process.h"

/* The single threads of a live service are read here, since a trace keeps only groups of them. */
static void add_threads(struct threads *threads, int pid)
{
	size_t count;
	int *tids AUTO_FREE = thread_ids(pid, &count);

	for (size_t i = 0; i < count; i++) {
		struct thread_stat stat;
		struct idset cpus;

		if (thread_stat_read(&stat, pid, tids[i]) || thread_affinity(tids[i], &cpus))
			continue;
		*APPEND(threads->items, threads->count) = (struct thread){
			.pid = pid,
			.tid = tids[i],
			.name = xstrdup(stat.comm),
			.allowed_cpus = idset_format(&cpus),
			.cpu = stat.last_cpu,
			.node = host_node_of_cpu(&threads->host, stat.last_cpu),
			.start_ticks = stat.start_ticks,
			.used_ticks = stat.used_ticks,
			.load = UNKNOWN,
		};
	}
}

static int by_tid(const void *a, const void *b)
{
	return COMPARE(((const struct thread *)a)->tid, ((const struct thread *)b)->tid);
}

static int busiest_first(const void *a, const void *b)
{
	return COMPARE(((const struct thread *)b)->load, ((const struct thread *)a)->load) ?:
		       by_tid(a, b);
}

static void set_loads(struct threads *now, struct threads *before)
{
	double ticks =
		(double)(now->read_ns - before->read_ns) / NS_PER_S * (double)sysconf(_SC_CLK_TCK);

	sort(before->items, before->count, sizeof(struct thread), by_tid);
	array_for_each(thread, now->items, now->count) {
		const struct thread *then =
			sorted_find(thread, before->items, before->count, sizeof(*thread), by_tid);
		double share;

		if (!then || then->start_ticks != thread->start_ticks)
			continue;
		/* Time comes in whole ticks, so it can seem to be a little more than has passed. */
		share = (double)(thread->used_ticks - then->used_ticks) / ticks;
		thread->load = share < 1 ? (int64_t)(share * FULL_LOAD) : FULL_LOAD;
	}
}

static void threads_free(struct threads *threads)
{
	for (size_t i = 0; i < threads->count; i++) {
		free(threads->items[i].name);
		free(threads->items[i].allowed_cpus);
	}
	free(threads->items);
	host_free(&threads->host);
	*threads = (struct threads){};
}

void threads_read(struct threads *threads, const struct service *service)
{
	struct threads now = { .readings = threads->readings + 1,
			       .read_ns = now_ns(),
			       .read_unix_ns = unix_now_ns() };

	if (threads->readings)
		SWAP(now.host, threads->host);
	else
		host_read(&now.host, "");
	for (size_t i = 0; i < service->nr_pids; i++)
		add_threads(&now, service->pids[i]);
	set_loads(&now, threads);
	sort(now.items, now.count, sizeof(struct thread), busiest_first);
	threads_free(threads);
	*threads = now;
}

static double weight_of(const struct frame_entry *entry, enum order order)
{
	if (order == ORDER_CPU)
		return (double)entry->load;
	if (order == ORDER_STALLS)
		return (double)entry->stall_rate;
	if (order == ORDER_PID)
		return -entry->pid;
	if (order == ORDER_MEMORY)
		return (double)entry->bytes;
	if (entry->remote.part < 0 || entry->remote.whole <= 0)
		return UNKNOWN;
	return (double)entry->remote.part / (double)entry->remote.whole;
}

static int compare_entries(const void *a, const void *b, void *context)
{
	const struct frame_entry *first = *(const struct frame_entry *const *)a;
	const struct frame_entry *second = *(const struct frame_entry *const *)b;
	const struct view *view = context;
	int result = COMPARE(weight_of(second, view->order), weight_of(first, view->order));

	if (view->order == ORDER_NAME)
		result = strverscmp(first->name, second->name);
	if (!result)
		result = COMPARE(second->bytes, first->bytes) ?: COMPARE(first->key, second->key);
	return view->is_reversed ? -result : result;
}

static int count_items(const struct view *view)
{
	return (int)(view->frame->nr_entries + view->frame->findings.count);
}

static uint64_t key_of_finding(const struct finding *finding)
{
	const char *cause = finding->cause ?: finding->text;
	uLong sum = crc32_z(0, (const Bytef *)finding->id, strlen(finding->id));

	return crc32_z(sum, (const Bytef *)cause, strlen(cause)) + 1ULL;
}

static uint64_t key_of(const struct view *view, int item)
{
	const struct frame *frame = view->frame;

	if (item < (int)frame->nr_entries)
		return view->sorted[item]->key;
	return key_of_finding(&frame->findings.items[item - frame->nr_entries]);
}

/* The selection stays with its item, wherever that has gone. Returns whether it is still there. */
static bool find_selected(struct view *view)
{
	for (int item = 0; item < count_items(view); item++) {
		if (key_of(view, item) == view->selected_key) {
			view->selected = item;
			return true;
		}
	}
	view->selected = MAX(MIN(view->selected, count_items(view) - 1), 0);
	return false;
}

static void select_item(struct view *view, int item)
{
	if (!count_items(view))
		return;
	view->selected = MAX(MIN(item, count_items(view) - 1), 0);
	view->selected_key = key_of(view, view->selected);
}

static void hold_selected(struct view *view)
{
	struct frame *frame = view->frame;
	int finding = view->selected - (int)frame->nr_entries;

	frame_put(view->held);
	view->held = frame_get(frame);
	view->entry = finding < 0 ? view->sorted[view->selected] : NULL;
	view->finding = finding < 0 ? NULL : &frame->findings.items[finding];
}

static void sort_entries(struct view *view)
{
	qsort_r(view->sorted, view->frame->nr_entries, sizeof(struct frame_entry *),
		compare_entries, view);
	if (find_selected(view) && view->held)
		hold_selected(view);
}

void view_show(struct view *view, struct frame *frame)
{
	frame_get(frame);
	frame_put(view->frame);
	view->frame = frame;
	view->sorted = xreallocarray(view->sorted, frame->nr_entries, sizeof(struct frame_entry *));
	for (size_t i = 0; i < frame->nr_entries; i++)
		view->sorted[i] = &frame->entries[i];
	sort_entries(view);
}

static void open_page(struct view *view, enum page page)
{
	view->page = view->page == page ? PAGE_OVERVIEW : page;
	view->scroll = 0;
	frame_put(view->held);
	view->held = NULL;
	view->entry = NULL;
	view->finding = NULL;
	threads_free(&view->threads);
}

static void open_selected(struct view *view)
{
	if (!count_items(view))
		return;
	select_item(view, view->selected);
	open_page(view, view->selected < (int)view->frame->nr_entries ? PAGE_ENTRY : PAGE_FINDING);
	hold_selected(view);
}

static void go_down(struct view *view, int lines)
{
	if (view->page == PAGE_OVERVIEW)
		select_item(view, view->selected + lines);
	else
		view->scroll = MAX(view->scroll + lines, 0);
}

static void press_in_overview(struct view *view, int key)
{
	int entries = (int)view->frame->nr_entries;

	if (key == PRESS_ENTER)
		open_selected(view);
	if (key == '\t')
		select_item(view,
			    view->selected < entries && view->frame->findings.count ? entries : 0);
	if (key == 's')
		view->order = (view->order + 1) % NR_ORDERS;
	if (key == 'r')
		view->is_reversed = !view->is_reversed;
	if (key == 's' || key == 'r')
		sort_entries(view);
}

static struct wish press_in_recording(struct view *view, int key)
{
	static const struct {
		int keys[2];
		struct move move;
	} moves[] = {
		{ { PRESS_RIGHT, '.' }, { MOVE_BY, 1 } },
		{ { PRESS_LEFT, ',' }, { MOVE_BY, -1 } },
		{ { '>' }, { MOVE_BY, MINUTE_NS } },
		{ { '<' }, { MOVE_BY, -MINUTE_NS } },
		{ { ']' }, { MOVE_BY, HOUR_NS } },
		{ { '[' }, { MOVE_BY, -HOUR_NS } },
		{ { PRESS_HOME, 'g' }, { MOVE_TO_START } },
		{ { PRESS_END, 'G' }, { MOVE_TO_END } },
		{ { 'f' }, { MOVE_TO_FINDING } },
	};

	for (size_t i = 0; key && i < ARRAY_SIZE(moves); i++) {
		if (key == moves[i].keys[0] || key == moves[i].keys[1]) {
			view->is_paused = true;
			return (struct wish){ WISH_MOVE, moves[i].move };
		}
	}
	return (struct wish){};
}

struct wish view_press(struct view *view, int key)
{
	int page_lines = view->page == PAGE_OVERVIEW ? view->list_lines : view->page_lines;

	switch (key) {
	case 'q':
		return (struct wish){ WISH_QUIT };
	case 'p':
		return (struct wish){ view->finding ? WISH_PRINT : WISH_NOTHING };
	case ' ':
		view->is_paused = !view->is_paused;
		break;
	case PRESS_UP:
	case 'k':
		go_down(view, -1);
		break;
	case PRESS_DOWN:
	case 'j':
		go_down(view, 1);
		break;
	case PRESS_PAGE_UP:
		go_down(view, -page_lines);
		break;
	case PRESS_PAGE_DOWN:
		go_down(view, page_lines);
		break;
	case PRESS_BACK:
		open_page(view, PAGE_OVERVIEW);
		break;
	case '?':
	case 'h':
		open_page(view, PAGE_HELP);
		break;
	case 'n':
		open_page(view, PAGE_NODES);
		break;
	case 'm':
		open_page(view, PAGE_NOTES);
		break;
	default:
		if (view->page == PAGE_OVERVIEW)
			press_in_overview(view, key);
		else if (key == PRESS_ENTER)
			open_page(view, PAGE_OVERVIEW);
	}
	return view->is_recording ? press_in_recording(view, key) : (struct wish){};
}

void view_free(struct view *view)
{
	open_page(view, PAGE_OVERVIEW);
	frame_put(view->frame);
	free(view->sorted);
}
