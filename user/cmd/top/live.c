// SPDX-License-Identifier: GPL-2.0-only
/* The feed of a live trace. */
#include "cmd/top/feed.h"
#include "collect/trace.h"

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
