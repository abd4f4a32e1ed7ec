// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/top/top.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "collect/trace.h"

int feed_open(struct feed *feed)
{
	*feed = (struct feed){
		.news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.move_fds = { -1, -1 },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (feed->news_fd < 0 || feed->stop_fd < 0 || pipe2(feed->move_fds, O_CLOEXEC | O_NONBLOCK))
		return fail(STATUS_FAILED, "cannot open a pipe: %m");
	return 0;
}

int feed_start(struct feed *feed, void *(*run)(void *context), void *context)
{
	int err = pthread_create(&feed->thread, NULL, run, context);

	feed->has_thread = !err;
	return err ? fail(STATUS_FAILED, "cannot start a thread: %s", strerror(err)) : 0;
}

void feed_publish(struct feed *feed, const struct news *news)
{
	pthread_mutex_lock(&feed->lock);
	frame_get(news->frame);
	frame_put(feed->news.frame);
	feed->news = *news;
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->news_fd, 1);
}

struct news feed_take(struct feed *feed)
{
	struct news news;
	eventfd_t count;

	eventfd_read(feed->news_fd, &count);
	pthread_mutex_lock(&feed->lock);
	news = feed->news;
	frame_get(news.frame);
	pthread_mutex_unlock(&feed->lock);
	return news;
}

bool feed_move(struct feed *feed, struct move move)
{
	return write(feed->move_fds[1], &move, sizeof(move)) == sizeof(move);
}

bool feed_next_move(struct feed *feed, struct move *move, bool waits)
{
	struct pollfd fds[] = { { feed->move_fds[0], POLLIN }, { feed->stop_fd, POLLIN } };

	while (!feed->must_stop) {
		if (read(feed->move_fds[0], move, sizeof(*move)) == sizeof(*move))
			return true;
		if (!waits)
			break;
		poll(fds, ARRAY_SIZE(fds), -1);
	}
	return false;
}

int feed_close(struct feed *feed)
{
	feed->must_stop = true;
	eventfd_write(feed->stop_fd, 1);
	if (feed->has_thread)
		pthread_join(feed->thread, NULL);
	frame_put(feed->news.frame);
	close(feed->news_fd);
	close(feed->stop_fd);
	close(feed->move_fds[0]);
	close(feed->move_fds[1]);
	return feed->status;
}

struct live {
	struct feed *feed;
	struct trace trace;
};

static void publish(struct live *live, struct framer *framer)
{
	struct news news = { framer_frame(framer, &live->trace.header),
			     .is_at_end = live->trace.is_over };

	feed_publish(live->feed, &news);
	frame_put(news.frame);
}

static void *follow(void *context)
{
	struct live *live = context;
	struct trace *trace = &live->trace;
	struct window whole = window_open(&trace->header);
	bool is_first_period = true;
	struct framer framer;

	framer_open(&framer, &whole, true);
	publish(live, &framer);
	while (!trace->is_over) {
		struct interval interval;
		bool ends_period = trace_next(trace, &interval);

		window_add(&whole, &interval);
		framer_add(&framer, &interval);
		interval_free(&interval);
		if (trace->failed)
			live->feed->status = STATUS_FAILED;
		/* With a long -i, the screen would otherwise stay empty for that long. */
		if (ends_period || is_first_period)
			publish(live, &framer);
		if (ends_period) {
			framer_next_period(&framer);
			is_first_period = false;
		}
	}
	framer_close(&framer);
	interval_free(&whole.sum);
	trace_free(trace);
	free(live);
	return NULL;
}

int feed_start_trace(struct feed *feed, const struct trace_request *request)
{
	struct live *live = xcalloc(1, sizeof(*live));
	int status = trace_prepare(&live->trace, request);

	live->feed = feed;
	live->trace.stop_fd = feed->stop_fd;
	status = status ?: trace_start(&live->trace);
	status = status ?: feed_start(feed, follow, live);
	if (status) {
		trace_free(&live->trace);
		free(live);
	}
	return status;
}
