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

#define INTERVALS_PER_HEADING 20

static int cannot_write(const char *path, int err)
{
	return fail(-err, "cannot write %s: %s; choose another file", path,
		    err == EINVAL ? "not a regular file" : strerror(err));
}

int outputs_open(struct outputs *outputs, const struct trace_options *options,
		 struct profile *profile)
{
	int fd;

	*outputs = (struct outputs){ .options = options, .profile = profile };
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
	int err = path ? prometheus_write(path, outputs->profile, &outputs->settings) : 0;

	/* A full disk may pass: keep trying, and say so once. */
	if (err && !outputs->metrics_failing)
		cannot_write(path, -err);
	outputs->metrics_failing = err;
	outputs->failed |= err != 0;
	return err;
}

int outputs_begin(struct outputs *outputs)
{
	struct stat status;

	outputs->settings = outputs->profile->host.settings;
	profile_lose(outputs->profile, "interval_lines", 0);
	if (write_metrics(outputs))
		return -EIO;
	outputs->begun = true;
	if (outputs->recording && !fstat(fileno(outputs->recording), &status) &&
	    S_ISREG(status.st_mode) && ftruncate(fileno(outputs->recording), 0))
		return cannot_write(outputs->options->recording, errno);
	record(outputs, record_header(outputs->profile));
	return outputs->failed ? -EIO : 0;
}

/* A line for the screen is put together first, so that it is shown or dropped whole. */
struct draft {
	FILE *out;
	char *text;
	size_t size;
};

static FILE *draft_open(struct draft *draft)
{
	draft->out = open_memstream(&draft->text, &draft->size);
	if (!draft->out)
		exit(fail(STATUS_FAILED, "out of memory"));
	return draft->out;
}

static void draft_show(struct outputs *outputs, struct draft *draft, const char *loss)
{
	fclose(draft->out);
	if (!screen_offer(&outputs->screen, draft->text))
		profile_lose(outputs->profile, loss, 1);
}

void outputs_interval(struct outputs *outputs, const struct interval *interval)
{
	const struct trace_options *options = outputs->options;
	struct draft draft;

	if (outputs->recording)
		record(outputs, record_interval(outputs->profile, interval));
	write_metrics(outputs);
	if (!options->print_intervals)
		return;
	draft_open(&draft);
	if (options->json) {
		json_print_line(draft.out, record_interval(outputs->profile, interval));
	} else {
		/* Among stall lines, each interval needs its own heading. */
		if (outputs->nr_intervals++ % INTERVALS_PER_HEADING == 0 || outputs->nr_stalls)
			live_interval_heading(outputs->profile, draft.out);
		live_interval(outputs->profile, interval, draft.out);
		outputs->nr_stalls = 0;
	}
	draft_show(outputs, &draft, "interval_lines");
}

void outputs_stall(void *context, const struct stall *stall)
{
	struct outputs *outputs = context;
	struct draft draft;

	if (outputs->recording)
		record(outputs, record_stall(stall));
	draft_open(&draft);
	if (outputs->options->json) {
		json_print_line(draft.out, record_stall(stall));
	} else {
		if (!outputs->nr_stalls++)
			live_stall_heading(draft.out);
		live_stall(stall, draft.out);
	}
	draft_show(outputs, &draft, "stall_lines");
}

void outputs_oom_kill(void *context, const struct oom_kill *kill)
{
	record(context, record_oom_kill(kill));
}

void outputs_change(void *context, const struct setting_change *change)
{
	struct outputs *outputs = context;

	memcpy(outputs->settings.values[change->setting], change->to, SETTING_SIZE);
	record(outputs, record_change(change));
}

void outputs_finish_files(struct outputs *outputs)
{
	if (outputs->recording)
		record(outputs, record_summary(outputs->profile));
	write_metrics(outputs);
}

void outputs_report(struct outputs *outputs)
{
	const struct trace_options *options = outputs->options;
	int err;

	screen_close(&outputs->screen);
	err = outputs->screen.error;
	if (!err && options->json) {
		err = -json_print_line(stdout, record_summary(outputs->profile));
	} else if (!err) {
		if (outputs->nr_intervals || outputs->nr_stalls)
			putchar('\n');
		report_print(outputs->profile, stdout);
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
	outputs->recording = NULL;
}
