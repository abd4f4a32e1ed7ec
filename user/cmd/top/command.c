// SPDX-License-Identifier: GPL-2.0-only
/* The options of top, and the screen's thread, which waits for keys, signals and frames. */
#include "cmd/top/top.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/command.h"
#include "sys/watch.h"

/* A feed can have news far more often than anyone can read. */
#define NEWS_GAP_MS 40
#define SHORTEST_STEP_NS (100 * NS_PER_MS)
/* A thread's load takes two readings, so the second comes soon. */
#define SECOND_READING_NS (300 * NS_PER_MS)
#define NEVER INT64_MAX

struct loop {
	struct feed *feed;
	int signal_fd;
	struct view view;
	struct news news;
	int64_t moves_sent;
	int64_t shown_ns; /* when the present frame came */
	bool must_quit, must_print, must_reset;
};

static int catch_signals(void)
{
	sigset_t signals = watch_fatal_signals();

	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGCONT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void take_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signal_fd, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGTSTP)
			display_suspend();
		else if (info.ssi_signo != SIGWINCH && info.ssi_signo != SIGCONT)
			loop->must_quit = true;
		loop->must_reset = true;
	}
}

static void take_news(struct loop *loop)
{
	frame_put(loop->news.frame);
	loop->news = feed_take(loop->feed);
	loop->must_quit |= !loop->news.frame;
}

static void move_by(struct loop *loop, struct move move)
{
	loop->moves_sent += feed_move(loop->feed, move);
}

/* A paused live view keeps its frame. A paused recording only stops asking for the next. */
static void update_view(struct loop *loop)
{
	struct view *view = &loop->view;

	if (view->is_recording || !view->is_paused) {
		if (view->frame != loop->news.frame) {
			view_show(view, loop->news.frame);
			loop->shown_ns = now_ns();
		}
		view->is_at_end = loop->news.is_at_end;
	}
	view->is_paused |= view->is_recording && view->is_at_end;
	view->is_waiting = view->is_paused && loop->moves_sent > loop->news.moves_done;
	view->problem = loop->news.problem;
	view->messages = display_messages();
}

static void take_keys(struct loop *loop)
{
	int key;

	while (!loop->must_quit && (key = display_key()) >= 0) {
		struct wish wish = view_press(&loop->view, key);

		if (wish.kind == WISH_MOVE)
			move_by(loop, wish.move);
		loop->must_print = wish.kind == WISH_PRINT;
		loop->must_quit = wish.kind == WISH_QUIT || wish.kind == WISH_PRINT;
	}
}

/* A recording plays at its own pace, but at no less than an interval a second. */
static int64_t next_step_ns(const struct loop *loop)
{
	const struct view *view = &loop->view;

	if (!view->is_recording || view->is_paused || loop->moves_sent > loop->news.moves_done)
		return NEVER;
	return loop->shown_ns + MIN(MAX(view->frame->duration_ns, SHORTEST_STEP_NS), NS_PER_S);
}

static int64_t next_reading_ns(const struct view *view)
{
	const struct threads *threads = &view->threads;

	if (view->is_recording || !view->entry || !view->entry->service)
		return NEVER;
	if (threads->readings < 2)
		return threads->read_ns + SECOND_READING_NS;
	return view->is_paused ? NEVER : threads->read_ns + NS_PER_S;
}

static void draw(struct loop *loop)
{
	struct canvas canvas;
	int width, height;

	display_size(&width, &height);
	canvas = layout(&loop->view, width, height);
	display_draw(&canvas);
	canvas_free(&canvas);
}

static void wait_for_change(struct loop *loop)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN },
				{ loop->signal_fd, POLLIN },
				{ loop->feed->news_fd, POLLIN } };
	int64_t due_ns = MIN(next_step_ns(loop), next_reading_ns(&loop->view));
	int64_t left_ms = MAX(due_ns - now_ns(), 0) / NS_PER_MS + 1;

	if (!poll(fds, 2, NEWS_GAP_MS))
		poll(fds, ARRAY_SIZE(fds),
		     due_ns == NEVER ? -1 : (int)MAX(left_ms - NEWS_GAP_MS, 0));
	loop->must_quit |= fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
}

static void follow(struct loop *loop)
{
	struct view *view = &loop->view;

	while (!loop->must_quit) {
		update_view(loop);
		if (now_ns() >= next_step_ns(loop))
			move_by(loop, (struct move){ MOVE_BY, 1 });
		if (now_ns() >= next_reading_ns(view))
			threads_read(&view->threads, view->entry->service);
		draw(loop);
		wait_for_change(loop);
		take_signals(loop);
		/* A job that is killed in the background must not touch the terminal again. */
		if (loop->must_reset && !loop->must_quit)
			display_reset();
		loop->must_reset = false;
		take_keys(loop);
		take_news(loop);
	}
}

/* The screen stays as it is until there is a frame, so that a refusal is one plain line. */
static void await_first_frame(struct loop *loop)
{
	struct pollfd fds[] = { { loop->signal_fd, POLLIN }, { loop->feed->news_fd, POLLIN } };

	while (!loop->must_quit && !loop->news.frame) {
		poll(fds, ARRAY_SIZE(fds), -1);
		take_signals(loop);
		if (fds[1].revents)
			take_news(loop);
	}
}

static int loop_run(struct feed *feed, int signal_fd, bool is_recording)
{
	struct loop loop = { feed, signal_fd,
			     .view = { .is_recording = is_recording, .is_paused = is_recording } };
	int status = 0;

	await_first_frame(&loop);
	if (!loop.must_quit)
		status = display_open();
	if (!status)
		follow(&loop);
	display_close();
	if (loop.must_print) {
		struct document doc = { .is_verbose = true };

		doc_finding(&doc, loop.view.finding, loop.view.held->findings.origin_unix_ns);
		doc_print(&doc, stdout);
	}
	view_free(&loop.view);
	frame_put(loop.news.frame);
	return status;
}

static struct trace_request request;
static struct pids pids;
static struct moment since, until;

static const struct command_option options[] = {
	{ .help = "Live (without a target, the whole machine):" },
	{ "pid", 'p', "PID...", "these processes, their threads and their descendants",
	  .pids = &pids },
	{ "cgroup", 0, "PATH", "a cgroup and everything below it", .text = &request.cgroup },
	{ "interval", 'i', "TIME", "show new figures this often (1s)",
	  .duration_ns = &request.period_ns, .least = 100 * NS_PER_MS },
	{ "hot", 0, NULL, "measure which memory is in use", .flag = &request.hot },
	{ "stalls-only", 0, NULL, "no hook on the allocator's fast path",
	  .flag = &request.stalls_only },
	{ "no-bpf", 0, NULL, "use only the kernel's counters; needs no privilege",
	  .flag = &request.no_bpf },
	{ .help = "\nFor a recording:" },
	SPAN_OPTIONS(&since, &until),
	{},
};

static int check_usage(int count)
{
	if (count > 1)
		return fail(STATUS_USAGE, "top takes one recording at most: see --help");
	if (count && (pids.count || request.cgroup || request.period_ns || request.hot ||
		      request.stalls_only || request.no_bpf))
		return fail(STATUS_USAGE,
			    "a recording has its targets and options already: only --since and "
			    "--until apply");
	if (!count && (since.kind || until.kind))
		return fail(STATUS_USAGE, "--since and --until need a recording: name one");
	if (request.cgroup && !*request.cgroup)
		return fail(STATUS_USAGE, "--cgroup got no path: give one, or / for all");
	if (request.cgroup && pids.count)
		return fail(STATUS_USAGE, "give one target: -p or --cgroup");
	return 0;
}

static int run_top(int count, char **paths)
{
	int status = check_usage(count) ?: display_check(), signal_fd, feed_status;
	struct feed feed;

	if (status)
		return status;
	request.pids = pids.items;
	request.nr_pids = pids.count;
	request.period_ns = request.period_ns ?: NS_PER_S;
	signal_fd = catch_signals();
	if (signal_fd < 0)
		return fail(STATUS_FAILED, "cannot catch signals: %m");
	status = feed_open(&feed);
	if (!status && count)
		status = feed_start_playback(&feed, paths[0], since, until);
	else if (!status)
		status = feed_start_trace(&feed, &request);
	status = status ?: loop_run(&feed, signal_fd, count);
	feed_status = feed_close(&feed);
	close(signal_fd);
	return status ?: feed_status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch nodes, services and findings, live or in a recording",
	.usage = "Usage: numatrace top [TARGET] [OPTIONS]\n"
		 "       numatrace top [--since TIME] [--until TIME] FILE|DIR\n"
		 "\n"
		 "Show the nodes, the services and the findings that hold now, on the whole\n"
		 "terminal. With a recording, step through that instead, which needs no root.\n"
		 "Press ? for the keys, and q to quit.\n",
	.examples = "Examples:\n"
		    "  sudo numatrace top\n"
		    "  sudo numatrace top --stalls-only -p $(pidof mysqld)\n"
		    "  sudo numatrace top /var/lib/numatrace --since 02:10\n",
	.options = options,
	.operands = OPERANDS_FILES,
	.run = run_top,
};
