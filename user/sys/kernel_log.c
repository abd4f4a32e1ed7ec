// SPDX-License-Identifier: GPL-2.0-only
/*
 * Mailers and terminals wrap a log's lines anywhere. So lines are joined into the kernel's
 * messages again, and those are searched in a squeezed form, which has a space only between two
 * digits. Only names and times come from the text as it was.
 */
#include "sys/kernel_log.h"

#include <ctype.h>
#include <sys/klog.h>

#include "util/clock.h"
#include "util/text.h"

#define SYSLOG_READ_ALL 3
#define SYSLOG_BUFFER_SIZE 10
#define MAX_MESSAGE 8192
#define MAX_REPORT (4 * MIB)
#define MAX_PREFIX 100
#define MAX_HOST_NAME 255
#define NO_BREAK_SPACE "\xc2\xa0"

/* The first two have had these values in every kernel, and the last while flags had no names. */
#define GFP_DMA 0x1
#define GFP_DMA32 0x4
#define OLD_GFP_THISNODE 0x40000

struct message {
	char time[MAX_PREFIX];
	bool is_stamped;
	char text[MAX_MESSAGE], squeezed[MAX_MESSAGE];
};

/* A report that is being read. */
struct draft {
	struct kernel_report report;
	struct text_buffer buffer; /* its squeezed messages; open while the report is */
	bool has_all_figures;
};

struct reader {
	struct kernel_log *log;
	int64_t boot_unix_ns; /* or UNKNOWN */
	bool names_programs; /* each line says whether it is from the kernel */
	/* An interrupt's request can fail in the middle of a kill's report. */
	struct draft kill, failure;
	bool kills_group;
	bool is_coloured;
	char minute[MAX_PREFIX]; /* the last time that was not relative, as those of dmesg -H are */
	unsigned int last_marks; /* those of note_order() in the message before */
	int64_t forwardness; /* pairs of messages in the kernel's order, less those in reverse */
	struct message message;
};

static const char *after(const char *text, const char *words)
{
	const char *at = strstr(text, words);

	return at ? at + strlen(words) : NULL;
}

static long long number_after(const char *text, const char *words, int base)
{
	return MIN(MAX(strtoll(after(text, words) ?: "", NULL, base), -1), 1LL << 40);
}

static char *copy_of(const char *start, size_t length)
{
	char *raw AUTO_FREE = xasprintf("%.*s", (int)MIN(length, 256), start);

	return *raw ? text_escaped(raw) : NULL;
}

static char *list_after(const char *text, const char *words)
{
	const char *list = after(text, words) ?: "";
	size_t length = strspn(list, "0123456789,-");

	while (length && !isdigit(list[length - 1]))
		length--;
	return copy_of(list, length);
}

/* What lies between two marks of one message, without a comma at its end. */
static char *between(const char *text, const char *first, const char *second)
{
	const char *start = after(text, first), *end = start ? strstr(start, second) : NULL;

	if (!end || end == start || memchr(start, ';', end - start))
		return NULL;
	return copy_of(start, end - start - (end[-1] == ','));
}

static void read_request(struct kernel_report *report, const char *text)
{
	const char *mask = report->is_kill ? "gfp_mask=" : "mode:";
	long long gfp = number_after(text, mask, 16);

	report->has_request = strstr(text, mask);
	report->order = (int)MIN(number_after(text, report->is_kill ? "order=" : "order:", 10), 30);
	report->is_movable = gfp & GFP_MOVABLE || strstr(text, "_MOVABLE");
	if (!report->is_movable && gfp & (GFP_DMA | GFP_DMA32))
		report->low_zone = gfp & GFP_DMA ? LOW_ZONE_DMA : LOW_ZONE_DMA32;
	report->is_for_one_node =
		strstr(text, "GFP_") ? !!strstr(text, "GFP_THISNODE") : gfp & OLD_GFP_THISNODE;
	report->is_from_fault = report->has_request && !gfp;
	report->in_interrupt = !report->is_kill && strstr(text, "<IRQ>");
	if (!report->in_interrupt)
		report->pid = (int)MIN(MAX(number_after(text, "PID:", 10), 0), INT_MAX);
}

static void read_limits(struct kernel_report *report, const char *text)
{
	static const char *const constraints[] = { [OOM_NONE] = "NONE",
						   [OOM_CPUSET] = "CPUSET",
						   [OOM_POLICY] = "MEMORY_POLICY",
						   [OOM_MEMCG] = "MEMCG" };

	report->constraint = UNKNOWN;
	for (int i = 0; i < (int)ARRAY_SIZE(constraints); i++)
		if (strstr(text, PHRASE("constraint=CONSTRAINT_%s", constraints[i])))
			report->constraint = i;
	report->has_cgroup_v1 = report->is_kill && (report->constraint == UNKNOWN ||
						    strstr(text, "memory+swap:usage"));
	if (strstr(text, "Memorycgroupoutofmemory") || strstr(text, "memory:usage"))
		report->constraint = OOM_MEMCG;
	report->logs_policy = strstr(text, "nodemask=");
	report->policy_nodes = list_after(text, "nodemask=");
	report->cpuset_nodes = list_after(text, "mems_allowed=");
	report->cpuset = between(text, "cpuset=", "mems_allowed=");
	report->limited_cgroup = between(text, "oom_memcg=", "task_memcg=") ?:
					 between(text, "Memorycgroupstatsfor", ":");
	report->victim_cgroup = between(text, "task_memcg=", ",task=");
	report->limit_bytes = number_after(after(text, "memory:usage") ?: "", "limit", 10) * KIB;
}

static void report_free(struct kernel_report *report)
{
	free(report->time);
	free(report->comm);
	free(report->policy_nodes);
	free(report->cpuset_nodes);
	free(report->cpuset);
	free(report->limited_cgroup);
	free(report->victim);
	free(report->victim_cgroup);
	free(report->largest);
	free(report->memory.nodes);
}

static void draft_close(struct reader *reader, struct draft *draft)
{
	struct kernel_report *report = &draft->report;
	char *text AUTO_FREE = NULL;

	if (!draft->buffer.out)
		return;
	text = text_buffer_close(&draft->buffer);
	read_request(report, text);
	read_limits(report, text);
	report->memory = mem_info_parse(report->constraint != OOM_MEMCG ? text : "");
	/* Figures without a first line are a kill's only if the end of one follows them. */
	if (report->has_request || report->victim || strstr(text, "oom-kill:"))
		*APPEND(reader->log->reports, reader->log->count) = *report;
	else
		report_free(report);
	*draft = (struct draft){};
}

static char *time_of(const struct reader *reader)
{
	const char *time = reader->message.time;
	char *end;
	double seconds = strtod(time, &end);

	if (!isdigit(*time) || *end || seconds > 1e9)
		return copy_of(time, strlen(time));
	if (reader->boot_unix_ns == UNKNOWN)
		return xasprintf("%.1f s after boot", seconds);
	return xstrdup(CLOCK(reader->boot_unix_ns + (int64_t)(seconds * NS_PER_S)));
}

/* The name of the task is all that comes before @mark. */
static void draft_open(struct reader *reader, struct draft *draft, const char *mark)
{
	const char *text = reader->message.text, *end = mark ? strstr(text, mark) : NULL;

	draft_close(reader, draft);
	draft->report = (struct kernel_report){ draft == &reader->kill, time_of(reader),
						end ? copy_of(text, end - text) : NULL };
	text_buffer_open(&draft->buffer);
}

static void draft_add(struct draft *draft, const struct message *message)
{
	const char *text = message->squeezed;

	if (ftell(draft->buffer.out) < MAX_REPORT &&
	    !(draft->has_all_figures && (strstr(text, "free:") || !strncmp(text, "Node", 4))))
		fprintf(draft->buffer.out, "%s%s", message->is_stamped ? ";" : "", text);
	draft->has_all_figures |= !!strstr(text, "pagesreserved");
}

/* Returns whether this is the last message of a report, as in "Killed process 214 (load)". */
static bool read_victim(struct reader *reader)
{
	const struct message *message = &reader->message;
	const char *squeezed = after(message->squeezed, "Killedprocess"), *name, *end;
	struct kernel_report *report = &reader->kill.report;
	struct kernel_log *log = reader->log;
	int pid;

	if (!squeezed || sscanf(squeezed, "%9d", &pid) != 1 || pid <= 0 || !strchr(squeezed, '('))
		return false;
	if (reader->kills_group && !reader->kill.buffer.out && log->count) {
		report = &log->reports[log->count - 1];
		report->more_victims += pid != report->victim_pid;
		return true;
	}
	if (!reader->kill.buffer.out)
		draft_open(reader, &reader->kill, NULL);
	name = after(strstr(message->text, "Killed") ?: message->text, "(") ?: "";
	end = memrchr(name, ')', (strstr(name, "total") ?: strchrnul(name, ',')) - name) ?:
		      strchrnul(name, ')');
	report->victim = copy_of(name, end - name) ?: xstrdup("?");
	report->victim_pid = pid;
	report->victim_bytes = (number_after(squeezed, "anon-rss:", 10) +
				number_after(squeezed, "shmem-rss:", 10)) *
			       KIB;
	draft_add(&reader->kill, message);
	draft_close(reader, &reader->kill);
	return true;
}

/* A row is "[ PID] UID TGID TOTAL_VM RSS", more numbers, and a name. Returns whether it is one. */
static bool read_task(struct kernel_report *report, const char *text)
{
	int pid, length = 0;
	long long pages;

	if (sscanf(text, "[%9d] %*s %*s %*s %12lld %n", &pid, &pages, &length) != 2 || !length)
		return false;
	if (pages <= report->largest_pages)
		return true;
	for (text += length; text[length = (int)strspn(text, "-0123456789")] == ' ';)
		text += length + 1;
	for (length = (int)strnlen(text, COMM_SIZE - 1); length && isspace(text[length - 1]);)
		length--;
	free(report->largest);
	report->largest = copy_of(text, length);
	report->largest_pid = pid;
	report->largest_pages = pages;
	return true;
}

/* The kernel logs the same figures on these occasions, which are no part of a report. */
static bool starts_something_else(const char *text)
{
	static const char *const marks[] = {
		"allocationstalls", "allocationstall:", "vmalloc:",
		"vmallocerror",	    "ShowMemory",	"Linuxversion"
	};

	/* These have a task's name, which can be anything. */
	if (strstr(text, "Comm:") || strstr(text, "oom-kill:constraint") ||
	    strstr(text, "Killprocess") || strstr(text, "Killedprocess"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(text, marks[i]))
			return true;
	return false;
}

/* Clocks get set and machines restart, so the order shows better in messages that come in pairs. */
static void note_order(struct reader *reader, const char *text)
{
	static const char *const pairs[][2] = { { "Comm:", "Hardwarename:" },
						{ "invokedoom-killer:", "oom-kill:constraint" },
						{ "oom-kill:constraint", "Killedprocess" },
						{ "Killprocess", "Killedprocess" } };
	unsigned int marks = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		for (size_t side = 0; side < 2; side++) {
			if (!strstr(text, pairs[i][side]))
				continue;
			marks |= 1U << (2 * i + side);
			if (reader->last_marks >> (2 * i + !side) & 1)
				reader->forwardness += side ? 1 : -1;
		}
	reader->last_marks = marks;
}

static void read_message(struct reader *reader)
{
	const char *text = reader->message.squeezed;
	struct draft *kill = &reader->kill, *failure = &reader->failure, *draft;

	if (kill->buffer.out && read_task(&kill->report, reader->message.text))
		return;
	note_order(reader, text);
	if (strstr(text, "invokedoom-killer:")) {
		reader->kills_group = false;
		draft_close(reader, failure);
		draft_open(reader, kill, " invoked");
	} else if (strstr(text, "pageallocationfailure:order")) {
		reader->kills_group = false;
		draft_open(reader, failure, ": page");
	} else if (starts_something_else(text)) {
		draft_close(reader, failure);
		if (!kill->report.comm || strstr(text, "Linuxversion"))
			draft_close(reader, kill);
	} else if (strstr(text, "duetomemory.oom.group")) {
		reader->kills_group = true;
	} else if (strstr(text, "oom-kill:constraint") || strstr(text, "emory:Killprocess")) {
		reader->kills_group = false;
		draft_close(reader, failure);
		if (!kill->buffer.out)
			draft_open(reader, kill, NULL);
	} else if (read_victim(reader)) {
		return;
	} else if (!kill->buffer.out && !failure->buffer.out &&
		   (strstr(text, "active_anon:") || strstr(text, "memory:usage"))) {
		draft_open(reader, kill, NULL);
	}
	draft = failure->buffer.out ? failure : kill;
	if (draft->buffer.out)
		draft_add(draft, &reader->message);
	if (failure->has_all_figures)
		draft_close(reader, failure);
}

static bool starts_with_date(const char *line)
{
	int last;

	return sscanf(line, "%*3[A-Za-z] %*2d %*2d:%*2d:%2d", &last) == 1 ||
	       sscanf(line, "%*4d-%*2d-%*2dT%2d", &last) == 1;
}

/* Whether a line reads "DATE HOST PROGRAM: ", with another program than the kernel. */
static bool is_from_a_program(const char *line)
{
	char tag[MAX_PREFIX];
	int host_end = 0;

	/* The ISO dates of dmesg, which have a comma, are followed by no host. */
	if (!starts_with_date(line) || (isdigit(*line) && line[strcspn(line, ", ")] == ','))
		return false;
	if (sscanf(line, isdigit(*line) ? "%*s %*s%n %99s" : "%*s %*s %*s %*s%n %99s", &host_end,
		   tag) != 1)
		return false;
	return !strchr(":]", line[host_end - 1]) && tag[strlen(tag) - 1] == ':' &&
	       strcmp(tag, "kernel:") != 0;
}

/*
 * A stamp is "[   8.907976]", "[Sat Jan  2 05:50:00 2027]" or the thread's "[ T214]". dmesg -d
 * ends it with "<    0.000012>".
 */
static size_t stamp_length(const char *at)
{
	size_t length = *at == '[' ? strcspn(at + 1, "[]<") + 1 : 0;
	int delta = 0;

	if (length && length <= 40)
		sscanf(at + length, "<%*9d.%*6d>]%n", &delta);
	if (delta)
		return length + delta;
	if (length < 3 || length > 40 || at[length] != ']' || !isdigit(at[length - 1]))
		return 0;
	return strcspn(at, ".:TC") < length ? length + 1 : 0;
}

static void time_from_stamp(struct reader *reader, const char *stamp, char *time)
{
	const char *start = stamp + 1 + strspn(stamp + 1, " ");
	int length = (int)strcspn(start, "<]");

	while (length && start[length - 1] == ' ')
		length--;
	if (*start != '+' && *start != '-')
		snprintf(reader->minute, MAX_PREFIX, "%.*s", length, start);
	memcpy(time, reader->minute, MAX_PREFIX);
}

/* Take the time from the start of a line. Returns the kernel's own words, or NULL if none. */
static const char *skip_prefix(struct reader *reader, const char *line, char *time)
{
	size_t reach = MAX_PREFIX + (starts_with_date(line) ? MAX_HOST_NAME : 0);
	const char *tag = memmem(line, strnlen(line, reach), "kernel:", strlen("kernel:"));
	const char *stamp = memchr(line, '[', strnlen(line, MAX_PREFIX));
	long long us;
	int header = 0;

	if (is_from_a_program(line))
		return NULL;
	/* A record of /dev/kmsg starts with "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;". */
	if (sscanf(line, "%*4d,%*18d,%18lld,%*64[^; ];%n", &us, &header) == 1 && header) {
		snprintf(time, MAX_PREFIX, "%.6f", (double)us / 1e6);
		return line + header;
	}
	if (tag) {
		const char *end = MAX(tag - 1, line),
			   *word = memrchr(line, ' ', end - line) ?: line;

		/* The last word before the tag is the host's name, unless it is a time of day. */
		snprintf(time, MAX_PREFIX, "%.*s",
			 (int)((memchr(word, ':', end - word) ? end : word) - line), line);
		reader->names_programs = true;
		line = tag + strlen("kernel:");
	} else if (starts_with_date(line) && reader->names_programs) {
		return NULL;
	} else if (stamp && stamp_length(stamp)) {
		line = stamp;
	} else if (isdigit(*line) && starts_with_date(line)) {
		snprintf(time, MAX_PREFIX, "%.*s", (int)strcspn(line, " "), line);
		line += strlen(time);
	}
	for (size_t length; (length = stamp_length(line += strspn(line, " "))); line += length)
		if (!*time)
			time_from_stamp(reader, line, time);
	return line;
}

static void message_add(struct message *message, const char *words)
{
	size_t length = strlen(message->text), count = strlen(message->squeezed);

	snprintf(message->text + length, MAX_MESSAGE - length, "%s%s", length ? " " : "", words);
	for (const char *at = words; *at && count + 1 < MAX_MESSAGE; at++)
		if (!isspace(*at) || (at > words && isdigit(at[-1]) && isdigit(at[1])))
			message->squeezed[count++] = *at;
	message->squeezed[count] = '\0';
}

static void read_line(struct reader *reader, const char *line)
{
	struct message *message = &reader->message;
	char time[MAX_PREFIX] = "";
	const char *words;

	/* Quotes of mail, and the mark with which some editors start a file. */
	line += strspn(line, "> \t\xef\xbb\xbf");
	/* The kernel starts each line with its priority, as in "<4>". */
	if (*line == '<' && isdigit(line[1]) && line[2] == '>')
		line += 3;
	words = skip_prefix(reader, line, time);
	if (words != line || !message->is_stamped || strstr(line, "invoked oom-killer:") ||
	    strlen(message->text) > MAX_MESSAGE / 2) {
		read_message(reader);
		memcpy(message->time, time, sizeof(time));
		message->is_stamped = words && words != line;
		*message->text = *message->squeezed = '\0';
	}
	message_add(message, words ?: "");
}

/*
 * Remove dmesg's colours, and the "\x0a" that /dev/kmsg has for a break within a message. Mailers
 * and web pages turn runs of spaces into no-break spaces.
 */
static void make_plain(struct reader *reader, char *line)
{
	bool is_record = isdigit(*line) && line[strspn(line, "0123456789")] == ',';
	char *end = line;

	reader->is_coloured |= *line == '\033';
	while (*line) {
		size_t length = strncmp(line, "\033[", 2) ? 0 : 2 + strspn(line + 2, "0123456789;");

		if (!strncmp(line, NO_BREAK_SPACE, 2))
			*++line = ' ';
		else if (reader->is_coloured && length && line[length] == 'm')
			line += length + 1;
		else if (is_record && !strncmp(line, "\\x0a", 4))
			line += 4;
		else
			*end++ = *line++;
	}
	*end = '\0';
}

/* Returns whether the log seems to have its newest line first. */
static bool read_all(struct kernel_log *log, FILE *file, int64_t boot_unix_ns)
{
	struct reader *reader AUTO_FREE = xcalloc(1, sizeof(*reader));
	char *line AUTO_FREE = NULL;
	size_t size = 0;

	*log = (struct kernel_log){};
	reader->log = log;
	reader->boot_unix_ns = boot_unix_ns;
	for (ssize_t length; (length = getline(&line, &size, file)) > 0; log->nr_lines++) {
		/* A crash leaves zeros in a log, but not in its first line. */
		if (!log->nr_lines && memchr(line, '\0', length)) {
			log->error = EILSEQ;
			return false;
		}
		/* A serial console also puts carriage returns before a line, or in its place. */
		for (char *at = line, *end; at < line + length; at = end + 1) {
			end = at + strcspn(at, "\r\n");
			*end = '\0';
			make_plain(reader, at);
			if (*at)
				read_line(reader, at);
		}
	}
	log->error = ferror(file) ? errno : 0;
	read_message(reader);
	draft_close(reader, &reader->kill);
	draft_close(reader, &reader->failure);
	return reader->forwardness < 0;
}

void kernel_log_read(struct kernel_log *log, FILE *file)
{
	if (read_all(log, file, UNKNOWN) && !log->error)
		log->error = EDOM;
}

void kernel_log_read_live(struct kernel_log *log)
{
	/* With a time before each line, the text is longer than the kernel's buffer. */
	int size = MIN(klogctl(SYSLOG_BUFFER_SIZE, NULL, 0), INT_MAX / 4) * 4;
	char *text AUTO_FREE = size > 0 ? xcalloc(size, 1) : NULL;
	int length = text ? klogctl(SYSLOG_READ_ALL, text, size) : -1;
	FILE *file = length > 0 ? fmemopen(text, length, "r") : NULL;

	*log = (struct kernel_log){ .error = length && !file ? errno : 0 };
	if (!file)
		return;
	read_all(log, file, unix_boot_ns());
	fclose(file);
}

void kernel_log_free(struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		report_free(&log->reports[i]);
	free(log->reports);
}
