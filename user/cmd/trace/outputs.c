// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/trace/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/trace/live.h"
#include "record/write.h"
#include "render/prometheus.h"
#include "render/report.h"
#include "util/text.h"

#define INTERVALS_PER_HEADING 20

static int cannot_write(const char *path, int err)
{
	return fail(-err, "cannot write %s: %s; choose another file", path,
		    err == EINVAL ? "not a regular file" : strerror(err));
}

int outputs_open(struct outputs *outputs, const struct trace_options *options)
{
	int fd;

	*outputs = (struct outputs){ .options = options };
	if (options->prometheus && access(dirname(strdupa(options->prometheus)), W_OK))
		return cannot_write(options->prometheus, errno);
	if (!options->recording)
		return 0;
	fd = open(options->recording, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
	outputs->created_recording = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(options->recording, O_WRONLY | O_CLOEXEC);
	outputs->recording = fd < 0 ? NULL : fdopen(fd, "w");
	return outputs->recording ? 0 : cannot_write(options->recording, errno);
}

/* Takes over @line. */
static void record(struct outputs *outputs, json_t *line)
{
	int err;

	if (!outputs->recording) {
		json_decref(line);
		return;
	}
	err = json_print_line(outputs->recording, line);
	if (!err)
		return;
	complain("cannot write %s: %s; the recording ends here", outputs->options->recording,
		 strerror(-err));
	fclose(outputs->recording);
	outputs->recording = NULL;
	outputs->failed = true;
}

static int write_metrics(struct outputs *outputs)
{
	const char *path = outputs->options->prometheus;
	int err = path ? prometheus_write(path, &outputs->whole) : 0;

	/* A full disk may pass: keep trying, and say so once. */
	if (err && !outputs->metrics_failing)
		cannot_write(path, -err);
	outputs->metrics_failing = err;
	outputs->failed |= err != 0;
	return err;
}

int outputs_begin(struct outputs *outputs, const struct header *header)
{
	struct stat status;

	outputs->whole = outputs->period = window_open(header);
	if (write_metrics(outputs))
		return -EIO;
	outputs->begun = true;
	if (outputs->recording && !fstat(fileno(outputs->recording), &status) &&
	    S_ISREG(status.st_mode) && ftruncate(fileno(outputs->recording), 0))
		return cannot_write(outputs->options->recording, errno);
	record(outputs, record_header(header));
	return outputs->failed ? -EIO : 0;
}

/* A line for the screen is put together in @draft first, so that it is shown or dropped whole. */
static void show(struct outputs *outputs, struct text_buffer *draft, const char *loss)
{
	if (screen_offer(&outputs->screen, text_buffer_close(draft)))
		return;
	interval_lose(&outputs->whole.sum, loss, 1);
	interval_lose(&outputs->period.sum, loss, 1);
}

static void put_out(struct outputs *outputs, const struct window *period)
{
	const struct trace_options *options = outputs->options;
	struct text_buffer draft;

	if (outputs->recording)
		record(outputs, record_interval(period->header, &period->sum));
	write_metrics(outputs);
	if (!options->print_intervals)
		return;
	text_buffer_open(&draft);
	if (options->json) {
		json_print_line(draft.out, record_interval(period->header, &period->sum));
	} else {
		/* Among stall lines, each interval needs its own heading. */
		if (outputs->nr_intervals++ % INTERVALS_PER_HEADING == 0 || outputs->nr_stalls)
			live_interval_heading(period->header, draft.out);
		live_interval(period->header, &period->sum, draft.out);
		outputs->nr_stalls = 0;
	}
	show(outputs, &draft, "interval_lines");
}

void outputs_interval(struct outputs *outputs, struct interval *interval, bool ends_period)
{
	struct window period;

	interval_lose(interval, "interval_lines", 0);
	window_add(&outputs->whole, interval);
	/* Events have lines of their own, which do not wait for the end of the period. */
	for (size_t i = 0; i < interval->nr_oom_kills; i++)
		record(outputs, record_oom_kill(&interval->oom_kills[i]));
	for (size_t i = 0; i < interval->nr_changes; i++)
		record(outputs, record_change(&interval->changes[i]));
	interval_drop_events(interval);
	window_add(&outputs->period, interval);
	interval_free(interval);
	if (!ends_period)
		return;
	period = outputs->period;
	outputs->period = window_open(period.header);
	put_out(outputs, &period);
	interval_free(&period.sum);
}

void outputs_stall(void *context, const struct stall *stall)
{
	struct outputs *outputs = context;
	struct text_buffer draft;

	if (outputs->recording)
		record(outputs, record_stall(stall));
	text_buffer_open(&draft);
	if (outputs->options->json) {
		json_print_line(draft.out, record_stall(stall));
	} else {
		if (!outputs->nr_stalls++)
			live_stall_heading(draft.out);
		live_stall(stall, draft.out);
	}
	show(outputs, &draft, "stall_lines");
}

void outputs_finish_files(struct outputs *outputs, const struct findings *findings, int exit_status)
{
	if (outputs->recording)
		record(outputs, record_summary(&outputs->whole, findings, exit_status));
	write_metrics(outputs);
}

void outputs_report(struct outputs *outputs, const struct findings *findings, int exit_status)
{
	const struct trace_options *options = outputs->options;
	int err;

	screen_close(&outputs->screen);
	err = outputs->screen.error;
	if (!err && options->json) {
		err = -json_print_line(stdout,
				       record_summary(&outputs->whole, findings, exit_status));
	} else if (!err) {
		if (outputs->nr_intervals || outputs->nr_stalls)
			putchar('\n');
		report_print(&outputs->whole, findings, stdout);
		err = fflush(stdout) || ferror(stdout) ? errno : 0;
	}
	if (err)
		complain("cannot write the report: %s", strerror(err));
	outputs->failed |= err != 0;
}

void outputs_close(struct outputs *outputs)
{
	if (outputs->recording && fclose(outputs->recording))
		outputs->failed = cannot_write(outputs->options->recording, errno);
	if (outputs->created_recording && !outputs->begun)
		unlink(outputs->options->recording);
	interval_free(&outputs->whole.sum);
	interval_free(&outputs->period.sum);
}
