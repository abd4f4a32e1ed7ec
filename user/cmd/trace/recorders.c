// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/trace/trace.h"

#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define QUEUE_BYTES (8 * MIB)

static char *line_text(json_t *line)
{
	struct text_buffer buffer;

	text_buffer_open(&buffer);
	json_print_line(buffer.out, json_incref(line));
	return text_buffer_close(&buffer);
}

static bool is_stdout(const char *path)
{
	struct stat file, out;

	return !stat(path, &file) && !fstat(STDOUT_FILENO, &out) && file.st_dev == out.st_dev &&
	       file.st_ino == out.st_ino;
}

int recorders_open(struct recorders *recorders, const struct output_options *options)
{
	*recorders = (struct recorders){};
	if (options->folder) {
		recorders->folder.sink = folder_sink_open(options->folder, options->keep);
		if (!recorders->folder.sink)
			return -EIO;
	}
	if (options->recording) {
		recorders->file.sink = file_sink_open(options->recording);
		if (!recorders->file.sink)
			return -EIO;
		recorders->file_is_stdout = is_stdout(options->recording);
	}
	return 0;
}

bool recorders_wanted(const struct recorders *recorders)
{
	return recorders->file.writer || recorders->folder.writer;
}

/* The header with which a new segment, or a file that someone has truncated, would start now. */
static void refresh_header(struct recorders *recorders)
{
	struct header now = *recorders->header;
	json_t *line;

	now.started_unix_s = now.started_unix_ns / NS_PER_S;
	now.host.settings = recorders->settings;
	line = record_header(&now);
	json_object_set_new(line, "segment", json_true());
	if (recorders->file.writer)
		writer_set_header(recorders->file.writer, line_text(line));
	if (recorders->folder.writer)
		writer_set_header(recorders->folder.writer, line_text(line));
	json_decref(line);
}

/* The first write is not left to the thread, so that a file that takes nothing stops the trace. */
static int replace_file(struct sink *sink, const struct header *header)
{
	json_t *line = record_header(header);
	char *text = line_text(line);
	int err = sink->write(sink, &(struct sink_line){ .text = "", .header = text });

	free(text);
	json_decref(line);
	return err;
}

static int start_writer(struct recorder *recorder)
{
	if (!recorder->sink)
		return 0;
	recorder->writer = writer_start(recorder->sink, QUEUE_BYTES);
	recorder->sink = NULL;
	return recorder->writer ? 0 : -EAGAIN;
}

int recorders_begin(struct recorders *recorders, const struct header *header)
{
	int err = recorders->file.sink ? replace_file(recorders->file.sink, header) : 0;

	recorders->header = header;
	recorders->origin_unix_ns = header->started_unix_ns;
	recorders->settings = header->host.settings;
	err = err ?: start_writer(&recorders->file) ?: start_writer(&recorders->folder);
	if (err || !recorders_wanted(recorders))
		return err;
	refresh_header(recorders);
	if (recorders->folder.writer)
		writer_add(recorders->folder.writer,
			   (struct writer_line){ xstrdup(""), header->started_unix_ns,
						 .origin_unix_ns = header->started_unix_ns });
	return 0;
}

enum line_kind { LINE_EVENT, LINE_STALL, LINE_INTERVAL };

static void add_to(struct recorders *recorders, struct writer *writer, json_t *line,
		   enum line_kind kind, int64_t time_ns)
{
	struct writer_line queued = {
		.unix_ns = recorders->origin_unix_ns + time_ns,
		.is_detail = kind == LINE_STALL,
		.origin_unix_ns = recorders->origin_unix_ns,
	};

	if (!writer)
		return;
	/* Each recording tells of its own gaps, and again if the line that told was lost too. */
	if (kind == LINE_INTERVAL) {
		queued.tells_of = writer_take_untold(writer);
		json_object_set_new(json_object_get(line, "lost"), LOST_RECORDING_LINES,
				    json_integer(queued.tells_of));
	}
	queued.text = line_text(line);
	writer_add(writer, queued);
}

static void add_line(struct recorders *recorders, json_t *line, enum line_kind kind)
{
	int64_t time_ns = json_integer_value(json_object_get(line, "time_ns"));

	add_to(recorders, recorders->file.writer, line, kind, time_ns);
	add_to(recorders, recorders->folder.writer, line, kind, time_ns);
	json_decref(line);
}

void recorders_add(struct recorders *recorders, json_t *line)
{
	add_line(recorders, line, LINE_EVENT);
}

void recorders_add_stall(struct recorders *recorders, const struct stall *stall)
{
	if (recorders_wanted(recorders))
		add_line(recorders, record_stall(stall), LINE_STALL);
}

void recorders_add_change(struct recorders *recorders, const struct setting_change *change)
{
	recorders_add(recorders, record_change(change));
	memcpy(recorders->settings.values[change->setting], change->to, SETTING_SIZE);
	refresh_header(recorders);
}

void recorders_follow_clock(struct recorders *recorders)
{
	const struct header *header = recorders->header;
	struct clock_step step = { header->clock_set_ns,
				   recorders->origin_unix_ns + header->clock_set_ns,
				   header->started_unix_ns + header->clock_set_ns };

	if (step.from_unix_ns == step.to_unix_ns || !recorders_wanted(recorders))
		return;
	recorders->origin_unix_ns = header->started_unix_ns;
	refresh_header(recorders);
	recorders_add(recorders, record_clock_step(&step));
}

void recorders_add_interval(struct recorders *recorders, const struct interval *interval)
{
	if (recorders_wanted(recorders))
		add_line(recorders, record_interval(recorders->header, interval), LINE_INTERVAL);
}

void recorders_count_lost(struct recorders *recorders, struct interval *interval)
{
	struct writer *file = recorders->file.writer, *folder = recorders->folder.writer;

	interval_lose(interval, LOST_RECORDING_LINES,
		      (file ? writer_take_lost(file) : 0) +
			      (folder ? writer_take_lost(folder) : 0));
}

void recorders_finish(struct recorders *recorders, json_t *summary)
{
	if (recorders->file.writer)
		writer_finish(recorders->file.writer, line_text(summary));
	if (recorders->folder.writer)
		writer_finish(recorders->folder.writer, NULL);
	json_decref(summary);
}

static int close_recorder(struct recorder *recorder)
{
	int err = 0;

	if (recorder->writer)
		err = writer_free(recorder->writer);
	if (recorder->sink)
		err = recorder->sink->close(recorder->sink);
	*recorder = (struct recorder){};
	return err;
}

int recorders_close(struct recorders *recorders)
{
	int err = close_recorder(&recorders->file);

	return close_recorder(&recorders->folder) ?: err;
}
