// SPDX-License-Identifier: GPL-2.0-only
/* A trace's results on their way to the screen, the recordings and the metrics file. */
#include "cmd/trace/trace.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "render/report.h"
#include "util/clock.h"

/* The lines that a trace prints as it goes. Their columns are fixed, since rows come one by one. */

#define COMM_COLUMNS 12
/* How long a slow reader may take before it counts as stopped. */
#define PATIENCE_MS 200

#define INTERVAL_COLUMNS " %9s %7s %7s %8s %9s %9s  %s\n"
#define STALL_COLUMNS " %-14s %4s %5s %7s %8s %8s\n"

static void live_interval_heading(const struct header *header, FILE *out)
{
	bool blind = header->lacks[FEATURE_ALLOCATIONS];

	if (header->no_bpf)
		fputs("Without BPF, these figures are the whole machine's.\n", out);
	fprintf(out, "%7s" INTERVAL_COLUMNS, "TIME", blind ? "NUMA_MISS" : "ALLOCATED", "LOCAL",
		"STALLS", header->no_bpf ? "PSI" : "STALLED", "RECLAIMED", "MOVED", "LEAST FREE");
}

static void live_interval(const struct header *header, const struct interval *interval, FILE *out)
{
	struct amounts all = amounts_of_interval(header, interval);
	int64_t misses = 0, machine_local = 0, machine_other = 0;
	bool blind = header->lacks[FEATURE_ALLOCATIONS];
	const struct node_sample *least = NULL;

	nodes_for_each(node, interval) {
		misses += node->misses;
		machine_local += node->local;
		machine_other += node->other;
		if (node->free_bytes > 0 && (!least || node->free_bytes < least->free_bytes))
			least = node;
	}
	fprintf(out, "%7.1f" INTERVAL_COLUMNS, (double)interval->time_ns / NS_PER_S,
		blind ? FIGURE(misses) : BYTES(all.allocated_bytes),
		blind ? PERCENT(machine_local, machine_local + machine_other) :
			PERCENT(all.local_bytes, all.allocated_bytes),
		FIGURE(all.stalls), DURATION(all.stalled_ns), BYTES(all.reclaimed_bytes),
		BYTES(all.moved_bytes),
		least ? PHRASE("%s on %d", BYTES(least->free_bytes), least->node) : "");
}

static void live_stall_heading(FILE *out)
{
	fputs("OTHERS is the memory that the other nodes had free.\n", out);
	fprintf(out, "%7s %-*s %7s" STALL_COLUMNS, "TIME", COMM_COLUMNS, "TASK", "TID", "STALL",
		"NODE", "ORDER", "TOOK", "FREED", "OTHERS");
}

static void live_stall(const struct stall *stall, FILE *out)
{
	char comm[4 * COMM_SIZE + 1];

	text_escape(comm, sizeof(comm), stall->comm);
	comm[text_fit(comm, COMM_COLUMNS)] = '\0';
	fprintf(out, "%7.3f %s%*s %7d" STALL_COLUMNS, (double)stall->time_ns / NS_PER_S, comm,
		COMM_COLUMNS - (int)text_width(comm), "", stall->tid, reclaimer_names[stall->kind],
		FIGURE(stall->node), FIGURE(stall->order), DURATION(stall->ns),
		BYTES(stall->freed_bytes), BYTES(stall->others_free_bytes));
}

/* A warning, whose one episode has just started or ended. */
static void live_finding(const struct header *header, const struct finding *finding, bool starts,
			 FILE *out)
{
	const struct episode *episode = finding->episodes;
	char *heading AUTO_FREE =
		starts ? xasprintf("%s started at %s:", finding->id,
				   TIME_OF_DAY(header->started_unix_ns + episode->start_ns)) :
			 xasprintf("%s ended at %s, after %s:", finding->id,
				   TIME_OF_DAY(header->started_unix_ns + episode->end_ns),
				   DURATION(episode->end_ns - episode->start_ns));
	char *text AUTO_FREE = text_escaped(finding->text);

	/* The journal makes an entry of each line. */
	if (is_journal(STDOUT_FILENO)) {
		fprintf(out, "%s%s %s\n", starts ? JOURNAL_WARNING : JOURNAL_NOTICE, heading, text);
		return;
	}
	text_wrap(out, 0, "%s", heading);
	text_wrap(out, 2, "%s", text);
}

/* O_NONBLOCK would affect every other user of the pipe, so ask poll() before each piece. */
static bool write_pending(struct screen *screen, int timeout_ms)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };

	while (screen->written < screen->length && !screen->error) {
		ssize_t done;

		if (poll(&out, 1, timeout_ms) <= 0)
			return false;
		done = write(STDOUT_FILENO, screen->pending + screen->written,
			     MIN(screen->length - screen->written, PIPE_BUF));
		if (done >= 0)
			screen->written += done;
		else if (errno != EAGAIN && errno != EINTR)
			screen->error = errno;
	}
	return !screen->error;
}

/* Takes over @line, which is on the heap. Returns false if it had to drop it. */
static bool screen_offer(struct screen *screen, char *line)
{
	if (!write_pending(screen, 0)) {
		free(line);
		return false;
	}
	free(screen->pending);
	*screen = (struct screen){ .pending = line, .length = strlen(line) };
	write_pending(screen, PATIENCE_MS);
	return true;
}

/* Finish the pending line, however long that takes. */
static void screen_close(struct screen *screen)
{
	write_pending(screen, -1);
	free(screen->pending);
	screen->pending = NULL;
	screen->written = screen->length = 0;
}

#define INTERVALS_PER_HEADING 20

int outputs_open(struct outputs *outputs, const struct output_options *options)
{
	*outputs = (struct outputs){ .options = options };
	if (folded_open(&outputs->folded, options->folded))
		return -EIO;
	if (options->prometheus) {
		outputs->metrics_sink = metrics_sink_open(options->prometheus);
		if (!outputs->metrics_sink)
			return -EIO;
	}
	return recorders_open(&outputs->recorders, options);
}

static char *metrics_text(struct outputs *outputs)
{
	return prometheus_text(&outputs->whole, judge_states(&outputs->judge), &outputs->harm);
}

/* The first write is not left to the thread, so that the file is there once tracing has begun. */
static int begin_metrics(struct outputs *outputs)
{
	struct sink *sink = outputs->metrics_sink;
	char *text = metrics_text(outputs);
	int err = sink->write(sink, &(struct sink_line){ .text = text });

	free(text);
	if (err)
		return err;
	outputs->metrics = writer_start(sink, 0);
	outputs->metrics_sink = NULL;
	return outputs->metrics ? 0 : -EAGAIN;
}

static void write_metrics(struct outputs *outputs)
{
	if (outputs->metrics)
		writer_add(outputs->metrics, (struct writer_line){ metrics_text(outputs) });
}

/* A line for the screen is put together in @draft first, so that it is shown or dropped whole. */
static void show(struct outputs *outputs, struct text_buffer *draft, const char *loss)
{
	if (screen_offer(&outputs->screen, text_buffer_close(draft)))
		return;
	interval_lose(&outputs->whole.sum, loss, 1);
	interval_lose(&outputs->period.sum, loss, 1);
}

static void tell_of_episode(void *context, const struct finding *finding, bool starts,
			    int64_t time_ns)
{
	struct outputs *outputs = context;
	const struct output_options *options = outputs->options;
	struct text_buffer draft;

	recorders_add(&outputs->recorders, record_finding(finding, starts, time_ns));
	/* With -j alone, stdout is one object, and programs read it as such. */
	if (options->json ? !options->print_intervals && !options->print_stalls :
			    finding->severity != SEVERITY_WARNING || outputs->is_finishing)
		return;
	text_buffer_open(&draft);
	if (options->json)
		json_print_line(draft.out, record_finding(finding, starts, time_ns));
	else
		live_finding(outputs->whole.header, finding, starts, draft.out);
	outputs->nr_findings++;
	show(outputs, &draft, "interval_lines");
}

int outputs_begin(struct outputs *outputs, const struct header *header)
{
	outputs->whole = outputs->period = window_open(header);
	interval_lose(&outputs->whole.sum, LOST_RECORDING_LINES, 0);
	outputs->judge.whole = &outputs->whole;
	outputs->judge.on_episode = tell_of_episode;
	outputs->judge.context = outputs;
	if (outputs->metrics_sink && begin_metrics(outputs))
		return -EIO;
	return recorders_begin(&outputs->recorders, header);
}

static void put_out(struct outputs *outputs, const struct window *period)
{
	const struct output_options *options = outputs->options;
	struct text_buffer draft;

	recorders_add_interval(&outputs->recorders, &period->sum);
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

	recorders_follow_clock(&outputs->recorders);
	interval_lose(interval, "interval_lines", 0);
	recorders_count_lost(&outputs->recorders, interval);
	if (outputs->metrics)
		service_harm_note(&outputs->harm, interval);
	/* This comes first, so that the live report and that of the recording agree. */
	if (recorders_wanted(&outputs->recorders))
		sieve_interval(&outputs->sieve, interval);
	window_add(&outputs->whole, interval);
	if (outputs->metrics)
		service_harm_settle(&outputs->harm, &outputs->whole);
	/* Events have lines of their own, which do not wait for the end of the period. */
	for (size_t i = 0; i < interval->nr_oom_kills; i++)
		recorders_add(&outputs->recorders, record_oom_kill(&interval->oom_kills[i]));
	for (size_t i = 0; i < interval->nr_changes; i++)
		recorders_add_change(&outputs->recorders, &interval->changes[i]);
	judge_add(&outputs->judge, interval);
	write_metrics(outputs);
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

	folded_add(&outputs->folded, stall->comm, stall->stack, reclaimer_names[stall->kind],
		   stall->ns);
	if (!outputs->options->print_stalls)
		return;
	recorders_add_stall(&outputs->recorders, stall);
	text_buffer_open(&draft);
	if (outputs->options->json) {
		json_print_line(draft.out, record_stall(stall));
	} else {
		if (!outputs->nr_stalls++)
			live_stall_heading(draft.out);
		live_stall(stall, draft.out);
		if (outputs->options->stacks)
			stack_print(stall->stack, draft.out);
	}
	show(outputs, &draft, "stall_lines");
}

void outputs_finish_files(struct outputs *outputs, int exit_status)
{
	struct recorders *recorders = &outputs->recorders;

	outputs->is_finishing = true;
	judge_finish(&outputs->judge, &outputs->whole);
	recorders_count_lost(recorders, &outputs->whole.sum);
	if (recorders_wanted(recorders))
		recorders_finish(recorders, record_summary(&outputs->whole,
							   &outputs->judge.findings, exit_status));
	write_metrics(outputs);
}

void outputs_report(struct outputs *outputs, int exit_status)
{
	const struct output_options *options = outputs->options;
	int err;

	screen_close(&outputs->screen);
	/* With -o /dev/stdout, the report must follow the recording, and not overwrite it. */
	if (outputs->recorders.file_is_stdout) {
		outputs->failed |= recorders_close(&outputs->recorders) != 0;
		lseek(STDOUT_FILENO, 0, SEEK_END);
	}
	err = outputs->screen.error;
	if (!err && options->json) {
		err = -json_print_line(
			stdout,
			record_summary(&outputs->whole, &outputs->judge.findings, exit_status));
	} else if (!err) {
		struct document doc = { options->verbose };

		if (outputs->nr_intervals || outputs->nr_stalls || outputs->nr_findings)
			putchar('\n');
		report_trace(&doc, &outputs->whole, &outputs->judge.findings);
		doc_print(&doc, stdout);
		err = fflush(stdout) || ferror(stdout) ? errno : 0;
	}
	if (err)
		complain("cannot write the report: %s", strerror(err));
	outputs->failed |= err != 0;
}

void outputs_close(struct outputs *outputs)
{
	outputs->failed |= recorders_close(&outputs->recorders) != 0;
	if (outputs->metrics)
		outputs->failed |= writer_free(outputs->metrics) != 0;
	if (outputs->metrics_sink)
		outputs->metrics_sink->close(outputs->metrics_sink);
	outputs->failed |= folded_close(&outputs->folded) != 0;
	service_harm_free(&outputs->harm);
	sieve_free(&outputs->sieve);
	judge_free(&outputs->judge);
	interval_free(&outputs->whole.sum);
	interval_free(&outputs->period.sum);
}
