/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of top. A feed makes frames, a view chooses what to show of one, the layout puts that
 * on a canvas, and the display draws the canvas.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "collect/target.h"
#include "judge/judge.h"
#include "model/service.h"
#include "render/report.h"
#include "util/clock.h"

/* A frame is all that the screen can show of one moment. Once it is made, it never changes. */

/* Any figure in a frame can be UNKNOWN. A rate is per second. */
struct frame_node {
	int id;
	int64_t cpus, total_bytes, free_bytes, cache_bytes;
	int64_t allocation_rate, reclaim_rate, spill_rate;
	bool is_slow, is_nearly_full;
	struct contents contents;
	int64_t owners_age_ns;
};

/* A line of the table of services. A process that is in no service can have one too. */
struct frame_entry {
	uint64_t key; /* the same in every frame, and never 0 */
	char *name;
	int pid; /* 0 if it stands for several processes */
	struct service *service; /* NULL for a process */
	char *headline; /* of the service */
	struct document tables; /* those that need the host, which a frame does not keep */
	int64_t age_ns; /* of the service's sample */
	int64_t load, bytes;
	struct placement time; /* its CPU time by node, in any unit; empty if it is idle */
	struct placement memory;
	struct fraction remote;
	int64_t stall_rate; /* in ns */
	struct figures stalls[NR_STALLS];
};

struct frame {
	atomic_int users;
	int64_t position_ns; /* orders the frames of a recording; a Unix time if it has a clock */
	int64_t origin_unix_ns, time_ns;
	int64_t duration_ns; /* over which the rates were taken */
	/* Earlier times were not read, so a finding that starts by then may be older. */
	int64_t judged_from_ns;
	char *title;
	struct settings settings;
	bool is_summary; /* it stands for a whole recording */
	bool has_services;
	bool counts_foreign; /* the spill is the kernel's count of allocations, and not bytes */
	bool has_new_finding;
	struct amounts amounts;

	struct frame_node *nodes;
	size_t nr_nodes;
	struct frame_entry *entries;
	size_t nr_entries;
	struct findings findings;
	char *blind_spots; /* sentences that each start with a space, or NULL */
	char **notes; /* what a reader must know about the figures */
	size_t nr_notes;
};

/* Both take NULL. */
struct frame *frame_get(struct frame *frame);
void frame_put(struct frame *frame);

/* What held a node in the latest interval, with the owners that were last found. */
struct node_memory {
	int id;
	struct contents contents;
	int64_t owners_ns;
};

/* Makes frames out of the intervals of a live trace or of a recording. */
struct framer {
	struct judge judge;
	struct window period; /* the intervals since the last frame */
	struct node_memory *memories;
	size_t nr_memories;
	bool is_live;
	bool has_new_finding;
};

/* The caller adds each interval to @whole, and then calls framer_add(). */
void framer_open(struct framer *framer, const struct window *whole, bool is_live);
void framer_add(struct framer *framer, const struct interval *interval);
/* @header is that of the latest interval. In a folder, it can differ from the first. */
struct frame *framer_frame(struct framer *framer, const struct header *header);
void framer_next_period(struct framer *framer);
void framer_close(struct framer *framer);

/* The frame of a recording's summary. It takes over @findings. */
struct frame *frame_of_summary(const struct window *whole, struct findings *findings);

/* An amount per second. */
int64_t rate_of(int64_t amount, int64_t duration_ns);

/*
 * A feed makes frames on a thread of its own, so that keys never wait for a trace or a disk, and
 * a slow terminal never holds up a trace.
 */

/* A way to go in a recording. */
struct move {
	enum { MOVE_BY, MOVE_TO_START, MOVE_TO_END, MOVE_TO_FINDING } kind;
	int64_t ns; /* for MOVE_BY; 1 and -1 are single steps */
};

struct news {
	struct frame *frame; /* NULL until there is a first */
	int64_t moves_done;
	bool is_at_end; /* the trace is over, or the frame is the recording's last */
	char problem[256]; /* why the recording goes no further; usually empty */
};

struct feed {
	int news_fd; /* can be read when there is news */
	int stop_fd; /* can be read once the thread is to end */
	int move_fds[2];
	atomic_bool must_stop;
	atomic_int status; /* the exit status */
	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock; /* of the news */
	struct news news;
};

/* These complain and return an exit status on failure, and otherwise return 0. */
int feed_open(struct feed *feed);
int feed_start(struct feed *feed, void *(*run)(void *context), void *context);
/* If these fail only after they have returned, there is news without a frame. */
int feed_start_trace(struct feed *feed, const struct trace_request *request);
int feed_start_playback(struct feed *feed, const char *path, struct moment since,
			struct moment until);

/* For the feed's thread. The feed takes a reference of its own to the frame. */
void feed_publish(struct feed *feed, const struct news *news);
/* Returns false if the thread is to end or, unless it @waits, if no move has come. */
bool feed_next_move(struct feed *feed, struct move *move, bool waits);

/* For the screen's thread. The caller gets a reference to the frame. */
struct news feed_take(struct feed *feed);
/* Returns false if too many moves are waiting already. */
bool feed_move(struct feed *feed, struct move move);
/* End the thread, and return the exit status. */
int feed_close(struct feed *feed);

/* What the user is looking at, and how keys change that. It knows no terminal and no source. */

/* The single threads of a live service. A trace keeps only groups of them. */

struct thread {
	int pid, tid;
	char *name, *allowed_cpus;
	int cpu, node; /* where it last ran */
	int64_t start_ticks, used_ticks;
	int64_t load; /* since the reading before; UNKNOWN if that did not have it */
};

struct threads {
	struct thread *items; /* the busiest first */
	size_t count;
	struct host host; /* for the nodes of the CPUs */
	int readings;
	int64_t read_ns, read_unix_ns;
};

/* Replace the list with a new reading. */
void threads_read(struct threads *threads, const struct service *service);

/* Any other key is its character. */
enum press {
	PRESS_UP = 0x100,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_BACK,
	PRESS_OTHER,
};

enum page { PAGE_OVERVIEW, PAGE_ENTRY, PAGE_FINDING, PAGE_NODES, PAGE_NOTES, PAGE_HELP };
enum order {
	ORDER_MEMORY,
	ORDER_REMOTE,
	ORDER_STALLS,
	ORDER_PID,
	ORDER_NAME,
	ORDER_CPU,
	NR_ORDERS
};

/* The overview lists the entries and then the findings. Each of those is an item. */
struct view {
	bool is_recording;
	bool is_paused, is_at_end, is_waiting;
	const char *problem; /* why a recording goes no further, or "" */
	const char *messages; /* the lines that went to stderr, or NULL */
	struct frame *frame;
	const struct frame_entry **sorted;
	enum order order;
	bool is_reversed;
	int selected; /* the item's place */
	uint64_t selected_key; /* 0 until the user has chosen one */

	enum page page;
	int scroll; /* the page's first line; the layout keeps it in range */
	int list_lines, page_lines; /* how far Page Down goes; the layout sets these */
	/* What an open page is about, and the last frame that had it. */
	const struct frame_entry *entry;
	const struct finding *finding;
	struct frame *held;
	struct threads threads;
};

/* What a key asks of the caller. */
struct wish {
	enum { WISH_NOTHING, WISH_QUIT, WISH_PRINT, WISH_MOVE } kind;
	struct move move;
};

void view_show(struct view *view, struct frame *frame);
struct wish view_press(struct view *view, int key);
void view_free(struct view *view);

/* Lines of styled text, as the layout makes them and the screen draws them. */

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_NOTICE,
	STYLE_WARNING,
	STYLE_CACHE,
	STYLE_HEADING,
	STYLE_SORTED,
	STYLE_SELECTED,
	NR_STYLES,
};

struct piece {
	int column;
	enum style style;
	char *text; /* escaped, and never wider than the canvas has room for */
};

struct line {
	enum style band; /* unless it is plain, the whole width has this style */
	struct piece *pieces;
	size_t count;
};

struct canvas {
	int width;
	struct line *lines;
	int count;
	int column; /* where the next piece of the last line goes */
};

void canvas_line(struct canvas *canvas, enum style band);
void canvas_free(struct canvas *canvas);

/* These add to the last line. Any text is safe to give them, and ends in ~ if it is cut. */
void canvas_text(struct canvas *canvas, enum style style, const char *text);
/* A cell, and a space after it. A name that is too long loses its middle. */
void canvas_left(struct canvas *canvas, enum style style, int width, const char *text);
void canvas_right(struct canvas *canvas, enum style style, int width, const char *text);
void canvas_name(struct canvas *canvas, enum style style, int width, const char *text);

/* Add a paragraph as at most @most_lines new lines. */
#define ALL_LINES INT32_MAX
void canvas_wrap(struct canvas *canvas, enum style style, int indent, int most_lines,
		 const char *text);

/* Add the lines of a document, and free it. */
void canvas_document(struct canvas *canvas, struct document *doc);

/* Figures of at most five columns, such as 1023K and 1.5G. What is unknown is "?". */
#define SHORT_BYTES(n) format_short((char[UNIT_TEXT_SIZE]){ 0 }, n, 1024)
#define SHORT_COUNT(n) format_short((char[UNIT_TEXT_SIZE]){ 0 }, n, 1000)
const char *format_short(char *out, int64_t figure, int base);
/* "?" in place of "unknown". */
const char *or_mark(const char *text);

/* From a view to the lines of a screen. Nothing here reads a clock, a file or a terminal. */

/* Of the view, this changes only what is about scrolling. */
struct canvas layout(struct view *view, int width, int height);

/* The rest is for the layout's own files. */

/* The table of nodes, in at most @height lines, and never fewer than 2. */
void layout_nodes(struct canvas *canvas, const struct frame *frame, int height);

/* A slow node's number has a star. */
void layout_node_id(struct canvas *canvas, const struct frame_node *node);

/* These are as long as they need to be. */
void layout_entry_page(struct canvas *canvas, const struct view *view);
void layout_nodes_page(struct canvas *canvas, const struct frame *frame);
void layout_finding_page(struct canvas *canvas, const struct view *view);
void layout_notes_page(struct canvas *canvas, const struct view *view);
void layout_help_page(struct canvas *canvas, const struct view *view);

/* The terminal. */

/* These two complain and return an exit status on failure, and otherwise return 0. */

/* Find out whether there is a terminal that top can use, without changing it. */
int display_check(void);
/* Take it over. What is written to stderr meanwhile is held back until display_close(). */
int display_open(void);
/* Put the terminal back as it was. exit() does so too. */
void display_close(void);

/* Put the terminal back, stop as Ctrl-Z asks, and return when the program is continued. */
void display_suspend(void);
/* Find the terminal's size again, and draw all of it afresh the next time. */
void display_reset(void);

void display_size(int *width, int *height);
void display_draw(const struct canvas *canvas);
/* A character or an enum press, or -1 if no key is waiting. */
int display_key(void);
/* The first of what has been held back from stderr, or NULL. */
const char *display_messages(void);
