// SPDX-License-Identifier: GPL-2.0-only
/* What every page has: the title with the clock, a body, and the keys. */
#include "cmd/top/layout.h"

#include <sys/param.h>

#define LEAST_WIDTH 66
#define LEAST_HEIGHT 12

static const char *state_of(const struct view *view)
{
	if (view->is_waiting)
		return "READING";
	if (view->frame->is_summary)
		return "SUMMARY";
	if (view->is_at_end)
		return view->is_recording ? "END" : "ENDED";
	if (view->is_paused)
		return "PAUSED";
	return view->is_recording ? "PLAYING" : "LIVE";
}

static void add_title(struct canvas *canvas, const struct view *view)
{
	const struct frame *frame = view->frame;
	const char *state = state_of(view);
	const char *clock =
		frame->origin_unix_ns < 0 ?
			PHRASE("%.1f s from the start", (double)frame->time_ns / NS_PER_S) :
			CLOCK(frame->origin_unix_ns + frame->time_ns);
	bool is_moving = !view->is_paused && !view->is_at_end;

	canvas_line(canvas, STYLE_PLAIN);
	canvas_text(canvas, STYLE_STRONG,
		    view->is_recording ? "numatrace replay  " : "numatrace top  ");
	canvas_left(canvas, STYLE_PLAIN,
		    canvas->width - canvas->column - (int)(strlen(state) + text_width(clock)) - 3,
		    frame->title);
	canvas_text(canvas, is_moving ? STYLE_GOOD : STYLE_NOTICE, state);
	canvas_text(canvas, STYLE_STRONG, PHRASE("  %s", clock));
}

/* The keys that do not fit are left off. The first says where all of them are listed. */
static void add_keys(struct canvas *canvas, const struct view *view, const char *place)
{
	bool is_overview = view->page == PAGE_OVERVIEW;
	const struct {
		const char *key, *meaning;
		bool applies;
	} keys[] = {
		{ "?", "help", true },
		{ "q", "quit", true },
		{ "Esc", "back", !is_overview },
		{ "p", "print and quit", view->finding },
		{ "Enter", "open", is_overview },
		{ "Space",
		  !view->is_paused   ? "pause" :
		  view->is_recording ? "play" :
				       "resume",
		  true },
		{ "Left/Right", "step", view->is_recording },
		{ "f", "next finding", view->is_recording },
		{ "s", "sort", is_overview },
		{ "Tab", "findings", is_overview },
		{ "n", "nodes", is_overview },
		{ "m", "notes", is_overview },
	};
	int room = canvas->width - (int)strlen(place);

	canvas_line(canvas, STYLE_PLAIN);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i].applies ||
		    canvas->column + (int)(strlen(keys[i].key) + strlen(keys[i].meaning)) + 2 >
			    room)
			continue;
		canvas_text(canvas, STYLE_HEADING, keys[i].key);
		canvas_text(canvas, STYLE_PLAIN, PHRASE(" %s", keys[i].meaning));
		canvas->column += 2;
	}
	canvas->column = room;
	canvas_text(canvas, STYLE_NOTICE, place);
}

static void add_page(struct canvas *canvas, struct view *view, int height)
{
	struct canvas page = { canvas->width };
	int last;

	if (view->page == PAGE_ENTRY)
		layout_entry_page(&page, view);
	else if (view->page == PAGE_FINDING)
		layout_finding_page(&page, view);
	else if (view->page == PAGE_NODES)
		layout_nodes_page(&page, view->frame);
	else if (view->page == PAGE_NOTES)
		layout_notes_page(&page, view);
	else
		layout_help_page(&page, view);
	view->scroll = MAX(MIN(view->scroll, page.count - height), 0);
	last = MIN(view->scroll + height, page.count);
	for (int i = view->scroll; i < view->scroll + height; i++) {
		canvas_line(canvas, STYLE_PLAIN);
		if (i < last)
			SWAP(canvas->lines[canvas->count - 1], page.lines[i]);
	}
	add_keys(canvas, view,
		 page.count > height ?
			 PHRASE("lines %d-%d of %d", view->scroll + 1, last, page.count) :
			 "");
	canvas_free(&page);
}

struct canvas layout(struct view *view, int width, int height)
{
	struct canvas canvas = { width };

	if (width < LEAST_WIDTH || height < LEAST_HEIGHT) {
		canvas_wrap(
			&canvas, STYLE_NOTICE, 0, height,
			PHRASE("Too small: top needs %dx%d. q quits.", LEAST_WIDTH, LEAST_HEIGHT));
		return canvas;
	}
	view->page_lines = height - 2;
	add_title(&canvas, view);
	if (view->page == PAGE_OVERVIEW) {
		view->list_lines = layout_overview(&canvas, view, height - 2);
		add_keys(&canvas, view, "");
	} else {
		add_page(&canvas, view, height - 2);
	}
	return canvas;
}
