// SPDX-License-Identifier: GPL-2.0-only
/* The feed of a recording. */
#include "cmd/top/top.h"

#include <sys/stat.h>

#include "model/thresholds.h"
#include "record/folder.h"
#include "record/replay.h"

#define HISTORY_FRAMES 600
/* A large machine has large frames, so fewer of them are kept. A unit is about 100 bytes. */
#define MOST_WEIGHT 200000
#define NODE_WEIGHT 4
#define ENTRY_WEIGHT 10
#define FINDING_WEIGHT 20
#define TABLE_WEIGHT 20
/* A step back needs the frame before the present one, however large they are. */
#define FEWEST_FRAMES 2
/* In a folder, this much is judged before the first frame, so that its findings have begun. */
#define LEAD_IN_NS (3 * BALANCING_PERIOD_NS)
/* A pass also makes the frames of this long before its goal, for the steps back that follow. */
#define LOOK_BACK_NS (120 * NS_PER_S)

/* The latest frames that were read, without a gap, and in bounded memory. */
struct history {
	struct frame *frames[HISTORY_FRAMES]; /* the oldest first */
	size_t count, weight;
	int64_t from_ns; /* no frame from this position on has been left out */
};

static size_t weight_of(const struct frame *frame)
{
	size_t weight = frame->nr_nodes * NODE_WEIGHT + frame->findings.count * FINDING_WEIGHT;

	for (size_t i = 0; i < frame->nr_entries; i++) {
		const struct service *service = frame->entries[i].service;

		weight += ENTRY_WEIGHT + frame->entries[i].tables.count * TABLE_WEIGHT;
		if (service)
			weight += 3 * service->nr_mappings + service->nr_threads +
				  service->nr_pids / 25;
	}
	return weight;
}

static void drop_oldest(struct history *history)
{
	struct frame *oldest = history->frames[0];

	history->from_ns = oldest->position_ns + 1;
	history->weight -= weight_of(oldest);
	history->count--;
	memmove(history->frames, history->frames + 1, history->count * sizeof(struct frame *));
	frame_put(oldest);
}

/* Takes over the caller's reference. */
static void history_add(struct history *history, struct frame *frame)
{
	history->weight += weight_of(frame);
	while (history->count == HISTORY_FRAMES ||
	       (history->count >= FEWEST_FRAMES && history->weight > MOST_WEIGHT))
		drop_oldest(history);
	history->frames[history->count++] = frame;
}

static void history_reset(struct history *history, int64_t from_ns)
{
	for (size_t i = 0; i < history->count; i++)
		frame_put(history->frames[i]);
	*history = (struct history){ .from_ns = from_ns };
}

static struct frame *history_last(const struct history *history)
{
	return history->count ? history->frames[history->count - 1] : NULL;
}

static struct frame *history_first_from(const struct history *history, int64_t position_ns,
					bool with_new_finding)
{
	for (size_t i = 0; i < history->count; i++) {
		struct frame *frame = history->frames[i];

		if (frame->position_ns >= position_ns &&
		    (frame->has_new_finding || !with_new_finding))
			return frame;
	}
	return NULL;
}

static struct frame *history_last_until(const struct history *history, int64_t position_ns)
{
	for (size_t i = history->count; i--;)
		if (history->frames[i]->position_ns <= position_ns)
			return history->frames[i];
	return NULL;
}

struct goal {
	enum { FIRST_FROM, LAST_UNTIL, NEXT_FINDING } kind;
	int64_t position_ns;
	int passes; /* that were started for it */
	bool is_near; /* it is not worth a new pass to skip ahead to it */
};

struct playback {
	struct feed *feed;
	const char *path;
	bool is_folder;
	struct moment since, until;
	int64_t first_ns, until_ns; /* the span, as positions */
	struct goal goal;
	struct news news;
	json_t *told; /* the remarks that have been, as keys */

	/* The rest belongs to the present pass. */
	struct recording recording;
	struct replay replay;
	struct framer framer;
	struct history history;
	int64_t judged_from_ns;
	bool is_stopped, is_read_out;
};

static bool must_stop(void *context)
{
	const struct playback *self = context;

	return self->is_stopped || self->feed->must_stop;
}

static void end_episodes(void *context, bool is_new_machine)
{
	struct playback *self = context;

	(void)is_new_machine;
	framer_close(&self->framer);
	framer_open(&self->framer, &self->recording.window, false);
}

/* Each frame goes by its own segment's header, so what the sums lack does not matter here. */
static void tell_remarks(struct playback *self)
{
	array_for_each(remark, self->recording.remarks, self->recording.nr_remarks) {
		if (remark->kind > REMARK_MACHINE || json_object_get(self->told, remark->text))
			continue;
		json_object_set_new(self->told, remark->text, json_true());
		complain("%s", remark->text);
	}
}

static int read_recording(struct playback *self, struct moment since, struct moment until,
			  void (*on_interval)(void *context, const struct interval *interval))
{
	self->replay = (struct replay){ &self->recording, since,       until, on_interval, self,
					must_stop,	  end_episodes };
	self->recording = (struct recording){};
	self->is_stopped = false;
	return replay_path(&self->replay, self->path);
}

/* A folder's times count from its oldest segment, which the recorder may delete at any time. */
static int64_t position_of(const struct playback *self, int64_t time_ns)
{
	return MAX(self->replay.origin_unix_ns, 0) + time_ns;
}

static void note_span(void *context, const struct interval *interval)
{
	struct playback *self = context;
	bool has_end = self->replay.until_ns <= INT64_MAX / 2;

	self->first_ns = MIN(self->first_ns, position_of(self, interval->time_ns));
	self->until_ns = has_end ? position_of(self, span_end_ns(&self->replay)) : INT64_MAX;
	/* Only the end of a file shows whether a time of day comes twice, or the clock is set. */
	self->is_stopped = self->is_folder || (self->since.kind != MOMENT_TIME_OF_DAY &&
					       self->until.kind <= MOMENT_OFFSET);
}

/* Find the span as report does, and refuse what report would. Returns an exit status. */
static int find_span(struct playback *self)
{
	int err;

	self->first_ns = INT64_MAX;
	err = read_recording(self, self->since, self->until, note_span);
	if (self->feed->must_stop)
		err = 0;
	else if (self->recording.problem)
		complain("%s %s", self->path, self->recording.problem);
	else if (err == -ERANGE)
		complain(
			"--until must come after --since; +TIME counts from the start of the recording");
	else if (!err && self->first_ns == INT64_MAX)
		err = fail(-ENODATA, "%s holds no interval to step through", self->path);
	framer_close(&self->framer);
	recording_free(&self->recording);
	if (err == -ERANGE)
		return STATUS_USAGE;
	return err ? STATUS_FAILED : STATUS_DONE;
}

/* Where a pass for the goal should arrive. The end of a folder is in its newest segment. */
static int64_t destination(const struct playback *self)
{
	int64_t position_ns = MIN(self->goal.position_ns, self->until_ns);
	struct folder folder;

	if (!folder_list(&folder, self->path) && folder.count)
		position_ns = MIN(position_ns, folder.segments[folder.count - 1].start_unix_ns);
	folder_free(&folder);
	return position_ns;
}

static struct frame *frame_for_goal(const struct playback *self)
{
	const struct history *history = &self->history;
	const struct goal *goal = &self->goal;
	struct frame *last = history_last(history), *frame = NULL;

	if (!last)
		return NULL;
	if (goal->kind != LAST_UNTIL && goal->position_ns >= history->from_ns)
		frame = history_first_from(history, goal->position_ns, goal->kind == NEXT_FINDING);
	if (goal->kind == LAST_UNTIL &&
	    (self->is_read_out || last->position_ns >= goal->position_ns))
		frame = history_last_until(history, goal->position_ns);
	if (frame)
		return frame;
	if (goal->position_ns < history->frames[0]->position_ns && goal->kind == LAST_UNTIL)
		return history->from_ns == INT64_MIN ? history->frames[0] : NULL;
	return self->is_read_out && goal->position_ns >= history->from_ns ? last : NULL;
}

/* Whether reading on cannot reach the goal, or would take much longer than a new pass. */
static bool needs_new_pass(struct playback *self)
{
	const struct history *history = &self->history;
	struct goal *goal = &self->goal;
	const struct frame *last = history_last(history);

	if (self->is_read_out || goal->position_ns < history->from_ns)
		return true;
	if (goal->kind == LAST_UNTIL && last && goal->position_ns < history->frames[0]->position_ns)
		return true;
	if (!self->is_folder || goal->passes || goal->is_near || !last)
		return false;
	goal->is_near = destination(self) <= last->position_ns + 2 * LEAD_IN_NS;
	return !goal->is_near;
}

static struct goal goal_of(const struct playback *self, struct move move)
{
	int64_t here_ns = self->news.frame->position_ns;

	if (move.kind == MOVE_TO_START)
		return (struct goal){ FIRST_FROM, self->first_ns };
	if (move.kind == MOVE_TO_END)
		return (struct goal){ LAST_UNTIL, INT64_MAX };
	if (move.kind == MOVE_TO_FINDING)
		return (struct goal){ NEXT_FINDING, here_ns + 1 };
	/* Intervals are never quite a second long, and a minute should still be sixty of them. */
	if (llabs(move.ns) > NS_PER_S)
		move.ns += move.ns > 0 ? -NS_PER_S / 2 : NS_PER_S / 2;
	return (struct goal){ move.ns > 0 ? FIRST_FROM : LAST_UNTIL, here_ns + move.ns };
}

static void show(struct playback *self, struct frame *frame)
{
	frame_get(frame);
	frame_put(self->news.frame);
	self->news.frame = frame;
	self->news.is_at_end = self->is_read_out && frame == history_last(&self->history);
	feed_publish(self->feed, &self->news);
}

static void take_move(struct playback *self, struct move move)
{
	self->goal = goal_of(self, move);
	self->news.moves_done++;
	/* A folder may have grown since its end was read. */
	if (move.kind == MOVE_TO_END && self->is_folder && self->is_read_out)
		self->is_stopped = true;
}

/* Answer moves for as long as the history can. */
static void serve(struct playback *self)
{
	struct frame *frame;
	struct move move;

	while (!must_stop(self) && (frame = frame_for_goal(self))) {
		show(self, frame);
		if (feed_next_move(self->feed, &move, true))
			take_move(self, move);
	}
	if (must_stop(self) || needs_new_pass(self)) {
		self->is_stopped = true;
		return;
	}
	if (self->goal.kind != NEXT_FINDING || !self->history.count)
		return;
	/* A search can be long. It shows how far it has got, and any move ends it there. */
	frame = history_last(&self->history);
	if (frame->position_ns < self->goal.position_ns)
		return;
	self->goal.position_ns = frame->position_ns + 1;
	self->news.moves_done--;
	show(self, frame);
	self->news.moves_done++;
	if (feed_next_move(self->feed, &move, false)) {
		take_move(self, move);
		self->is_stopped = self->goal.position_ns < self->history.from_ns;
	}
}

static void keep(struct playback *self, struct frame *frame)
{
	const struct frame *last = history_last(&self->history);

	/* A summary, and events after the last interval, take no time. They still are a step. */
	frame->position_ns = position_of(self, frame->time_ns);
	if (last)
		frame->position_ns = MAX(frame->position_ns, last->position_ns + 1);
	frame->judged_from_ns = self->judged_from_ns;
	history_add(&self->history, frame);
}

static void take_interval(void *context, const struct interval *interval)
{
	struct playback *self = context;
	int64_t position_ns = position_of(self, interval->time_ns);

	if (must_stop(self))
		return;
	if (position_ns - interval->duration_ns / 2 > self->until_ns) {
		self->is_read_out = self->is_stopped = true;
		return;
	}
	/* A lasting state shows only at its next sample, which may be this much later. */
	if (self->judged_from_ns == UNKNOWN && self->replay.since_ns > 0)
		self->judged_from_ns = self->replay.since_ns + STALE_NS;
	framer_add(&self->framer, interval);
	tell_remarks(self);
	if (position_ns >= MAX(self->first_ns, self->history.from_ns)) {
		keep(self, framer_frame(&self->framer, self->replay.header));
		serve(self);
	}
	framer_next_period(&self->framer);
}

/* Each further pass for a goal looks further back, to get across a time without recording. */
static int64_t start_of_pass(const struct playback *self)
{
	int64_t from_ns = self->is_folder ? destination(self) : INT64_MIN;

	if (from_ns <= self->first_ns ||
	    (from_ns - self->first_ns) >> MIN(2 * self->goal.passes, 62) <= LOOK_BACK_NS)
		return INT64_MIN;
	return from_ns - (LOOK_BACK_NS << 2 * self->goal.passes);
}

/* Returns false if even a pass over the whole span had no frame, because it has been deleted. */
static bool run_pass(struct playback *self)
{
	struct recording *recording = &self->recording;
	int64_t from_ns = start_of_pass(self);
	struct moment since = {};

	if (self->is_folder)
		since = (struct moment){ MOMENT_DATE, MAX(from_ns, self->first_ns) - LEAD_IN_NS,
					 .is_exact = true };
	self->goal.passes++;
	self->is_read_out = false;
	self->judged_from_ns = UNKNOWN;
	history_reset(&self->history, from_ns);
	framer_open(&self->framer, &recording->window, false);
	read_recording(self, since, (struct moment){}, take_interval);
	framer_close(&self->framer);
	if (!must_stop(self)) {
		self->is_read_out = true;
		tell_remarks(self);
		/* A pass that found no frame is tried again from further back. */
		if (recording->problem && (self->history.count || from_ns == INT64_MIN))
			snprintf(self->news.problem, sizeof(self->news.problem), "%s",
				 recording->problem);
		else if (!recording->header.has_table[TABLE_SERVICES] && recording->has_summary &&
			 !self->since.kind && !self->until.kind)
			keep(self, frame_of_summary(&recording->window, &recording->findings));
	}
	recording_free(recording);
	if (!self->is_read_out)
		return true;
	self->is_stopped = false;
	serve(self);
	return self->history.count || from_ns != INT64_MIN;
}

static void *play(void *context)
{
	struct playback *self = context;
	struct feed *feed = self->feed;
	bool has_frames = true;

	self->told = json_object();
	feed->status = find_span(self);
	self->goal = (struct goal){ FIRST_FROM, self->first_ns };
	while (!feed->status && !feed->must_stop && has_frames)
		has_frames = run_pass(self);
	if (*self->news.problem || !has_frames)
		feed->status = fail(STATUS_FAILED, "%s %s", self->path,
				    *self->news.problem ? self->news.problem :
							  "no longer holds that span");
	feed_publish(feed, &(struct news){});
	frame_put(self->news.frame);
	history_reset(&self->history, 0);
	json_decref(self->told);
	free(self);
	return NULL;
}

int feed_start_playback(struct feed *feed, const char *path, struct moment since,
			struct moment until)
{
	struct playback *self;
	struct stat status = {};

	if (strcmp(path, "-") != 0 && stat(path, &status))
		return fail(STATUS_FAILED, "cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return fail(STATUS_USAGE,
			    "top cannot step back in %s: save the recording as a file first", path);
	self = xcalloc(1, sizeof(*self));
	*self = (struct playback){ feed, path, S_ISDIR(status.st_mode), since, until };
	if (!feed_start(feed, play, self))
		return 0;
	free(self);
	return STATUS_FAILED;
}
