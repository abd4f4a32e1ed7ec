// SPDX-License-Identifier: GPL-2.0-only
/* The pages that are only text: a finding, the notes and the help. */
#include "cmd/top/layout.h"

#define KEY_WIDTH 16

void print_open_finding(const struct view *view, FILE *out)
{
	struct findings one = { (struct finding *)view->finding, 1,
				view->held->findings.origin_unix_ns };

	findings_print(&one, out);
}

static void add_paragraph(struct canvas *canvas, enum style style, const char *text)
{
	canvas_line(canvas, STYLE_PLAIN);
	canvas_wrap(canvas, style, 0, ALL_LINES, text);
}

static void add_commands(struct canvas *canvas, const struct commands *commands)
{
	bool is_broken = false;

	for (size_t i = 0; i < commands->count; i++) {
		int before = canvas->count;

		canvas_wrap(canvas, STYLE_GOOD, 4, ALL_LINES, commands->items[i]);
		is_broken |= canvas->count > before + 1;
	}
	if (is_broken)
		add_paragraph(
			canvas, STYLE_NOTICE,
			"Do not copy a command that takes several lines here: p prints it whole.");
}

void layout_finding_page(struct canvas *canvas, const struct view *view)
{
	const struct finding *finding = view->finding;
	const struct episode *episode = finding_worst_episode(finding);
	char *advice AUTO_FREE = xasprintf("%.*s", finding_prose_length(finding), finding->advice);

	canvas_line(canvas, STYLE_PLAIN);
	canvas_line(canvas, STYLE_PLAIN);
	canvas_text(canvas, finding->severity == SEVERITY_WARNING ? STYLE_WARNING : STYLE_CACHE,
		    severity_names[finding->severity]);
	canvas_text(canvas, STYLE_STRONG, PHRASE(" %s", finding->id));
	if (episode)
		canvas_wrap(canvas, STYLE_FAINT, 0, ALL_LINES,
			    PHRASE("From %s%s",
				   CLOCK_SPAN(view->held->origin_unix_ns, episode->start_ns,
					      episode->end_ns),
				   episode->start_ns <= view->held->judged_from_ns ?
					   "; earlier times were not read" :
					   ""));
	if (view->held != view->frame)
		canvas_wrap(canvas, STYLE_NOTICE, 0, ALL_LINES,
			    "It does not hold at this time. This is how it was last seen.");
	add_paragraph(canvas, STYLE_PLAIN, finding->text);
	add_paragraph(canvas, STYLE_PLAIN, advice);
	canvas_line(canvas, STYLE_PLAIN);
	add_commands(canvas, &finding->commands);
}

void layout_notes_page(struct canvas *canvas, const struct view *view)
{
	const struct frame *frame = view->frame;
	char *messages AUTO_FREE = xstrdup(view->messages ?: ""), *rest = messages, *line;
	char *problem AUTO_FREE = xasprintf("The recording %s", view->problem);

	canvas_line(canvas, STYLE_HEADING);
	canvas_text(canvas, STYLE_PLAIN, "NOTES AND MESSAGES");
	if (*view->problem)
		add_paragraph(canvas, STYLE_WARNING, problem);
	while ((line = strsep(&rest, "\n")))
		if (*line)
			add_paragraph(canvas, STYLE_WARNING, line);
	for (size_t i = 0; i < frame->nr_notes; i++)
		add_paragraph(canvas, STYLE_PLAIN, frame->notes[i]);
	if (frame->blind_spots)
		add_paragraph(canvas, STYLE_PLAIN, frame->blind_spots + 1);
	if (canvas->count == 1)
		add_paragraph(canvas, STYLE_PLAIN, "There are none.");
}

/* A line without a term is a heading. The list ends with an empty line. */
struct help_line {
	const char *term, *meaning;
};

static const struct help_line keys[] = {
	{ NULL, "KEYS" },
	{ "Up Down, k j", "Select a service or a finding, or scroll. Also PgUp and PgDn." },
	{ "Tab", "Go between the services and the findings." },
	{ "Enter, Esc", "Open what is selected, and go back." },
	{ "s, r", "Sort by the next column, and reverse the order." },
	{ "n, m", "Show what holds each node, and all notes and messages." },
	{ "Space", "Pause, and go on. A live trace keeps running meanwhile." },
	{ "p", "Quit, and print the open finding with its commands whole." },
	{ "q", "Quit." },
	{},
};

static const struct help_line recording_keys[] = {
	{ NULL, "KEYS FOR A RECORDING" },
	{ "Left Right, , .", "Go back or on by one interval." },
	{ "< >, [ ]", "Go back or on by a minute, and by an hour." },
	{ "Home End, g G", "Go to the start, and to the end." },
	{ "f", "Go on to where the next finding starts." },
	{},
};

static const struct help_line columns[] = {
	{ NULL, "COLUMNS" },
	{ "RECLAIM/s", "Memory that was evicted or swapped out from the node." },
	{ "SPILL/s", "Memory that wanted the node, found it short, and went elsewhere." },
	{ "FOREIGN/s", "Allocations of the whole machine that wanted the node and went elsewhere. "
		       "It stands in where the spill is not traced." },
	{ "ALLOC/s", "Memory that was allocated on the node." },
	{ "slow, *2", "A node of slow memory, such as CXL." },
	{ "CPUS, SIZE", "A service's CPU time and memory, each followed by its shares by node. "
			"They are sampled every 10 to 45 s, and the heading has their age." },
	{ "3:60% +2", "Node 3 has 60%, and two more nodes have some. Enter shows them." },
	{ "REMOTE", "The expected share of its memory accesses that go to another node." },
	{ "STALL/s", "Time that its threads waited for memory management, per second. "
		     "A process that is in no service is listed while it stalls." },
	{ "?  ~", "Not known, and cut to fit." },
	{},
};

static void add_help(struct canvas *canvas, const struct help_line *line)
{
	for (; line->meaning; line++) {
		struct line *first;
		int at = canvas->count;

		if (!line->term) {
			canvas_line(canvas, STYLE_HEADING);
			canvas_text(canvas, STYLE_PLAIN, line->meaning);
			continue;
		}
		canvas_wrap(canvas, STYLE_PLAIN, KEY_WIDTH, ALL_LINES, line->meaning);
		first = &canvas->lines[at];
		*APPEND(first->pieces, first->count) =
			(struct piece){ 0, STYLE_STRONG, xstrdup(line->term) };
	}
}

void layout_help_page(struct canvas *canvas, const struct view *view)
{
	add_help(canvas, keys);
	if (view->is_recording)
		add_help(canvas, recording_keys);
	add_help(canvas, columns);
}
