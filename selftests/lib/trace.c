// SPDX-License-Identifier: GPL-2.0-only
#include "lib/trace.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/account.h"
#include "lib/terminal.h"
#include "util/file.h"
#include "util/text.h"

static struct traced start(const char *format, va_list args)
{
	static int number;
	struct traced traced = { .recording = xasprintf("/tmp/trace-%d-%d", getpid(), ++number) };
	char arguments[2048];

	vsnprintf(arguments, sizeof(arguments), format, args);
	traced.vmstat_before = account_snapshot();
	traced.tracer = child_start("exec numatrace -v -o %s %s", traced.recording, arguments);
	child_await(&traced.tracer, "Tracing");
	return traced;
}

struct traced trace_start(const char *format, ...)
{
	struct traced traced;
	va_list args;

	va_start(args, format);
	traced = start(format, args);
	va_end(args);
	return traced;
}

static void check_report(struct traced *traced)
{
	const char *live = traced->tracer.out, *keep = getenv("NUMATRACE_RECORDINGS");
	char *replay = must("numatrace report -v %s", traced->recording);
	size_t length = strlen(replay);

	/* With -j, the live run printed JSON, so there is no text report to compare with. */
	if (!strstr(live, "{\"type\":\"summary\"") &&
	    (length > strlen(live) || strcmp(live + strlen(live) - length, replay) != 0))
		die("the replay differs from the live report:\n%s\n%s", live, replay);
	fputs(replay, stderr);
	if (widest_line(replay) > TEXT_COLUMNS)
		die("the report is too wide");
	traced->brief = must("numatrace report %s", traced->recording);
	/* A test that takes features away gets a report which says what it did not look at. */
	if (!strstr(replay, "switched off by") && !strstr(replay, "failed the check"))
		account_check(traced->vmstat_before, traced->vmstat_after, traced->brief);
	if (keep)
		must("cp %s %s", traced->recording, keep);
}

void trace_finish(struct traced *traced)
{
	json_t *entry;
	size_t i;

	child_finish(&traced->tracer);
	traced->vmstat_after = account_snapshot();
	traced->summary = last_json_line(must("tail -n 1 %s", traced->recording));
	if (strcmp(string_at(traced->summary, "type"), "summary") != 0)
		die("the recording has no summary: %s", traced->tracer.err);
	json_array_foreach(json_at(traced->summary, "unavailable"), i, entry)
		if (strstr(string_at(entry, "reason"), "refused") ||
		    strstr(string_at(entry, "reason"), "cannot run") ||
		    strstr(string_at(entry, "reason"), "would not"))
			die("%s: %s: %s", string_at(entry, "feature"), string_at(entry, "reason"),
			    traced->tracer.err);
	check_report(traced);
	traced->warnings = finding_ids(traced->summary, "warning");
	traced->infos = finding_ids(traced->summary, "info");
}

void trace_stop(struct traced *traced)
{
	kill(traced->tracer.pid, SIGINT);
	trace_finish(traced);
}

struct traced trace_run(const char *format, ...)
{
	struct traced traced;
	va_list args;

	va_start(args, format);
	traced = start(format, args);
	va_end(args);
	trace_finish(&traced);
	return traced;
}

json_t *process_named(const struct traced *traced, const char *comm)
{
	json_t *process = first_where(traced->summary, "processes", "comm=%s", comm);

	if (!process)
		die("no process is named %s", comm);
	return process;
}

json_t *finding_of(const struct traced *traced, const char *id)
{
	json_t *finding = first_where(traced->summary, "findings", "id=%s", id);

	if (!finding)
		die("there is no finding %s", id);
	return finding;
}

int64_t grown_bytes(const struct traced *traced, const char *counter)
{
	return (field_number(traced->vmstat_after, counter) -
		field_number(traced->vmstat_before, counter)) *
	       sysconf(_SC_PAGESIZE);
}

int64_t user_bytes_on(json_t *scope, int node)
{
	return sum_where(scope, "allocations", "bytes", "kind=user node=%d", node);
}
