// SPDX-License-Identifier: GPL-2.0-only
/* The command lines of processes, and what may be shown of them. */
#include "sys/process.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text.h"

#define COMMAND_LINE_SIZE 4096
#define MOST_ARGUMENTS 64
#define OPTION_LETTERS "abcdefghijklmnopqrstuvwxyz_.-"
#define PATIENCE_S 1
#define MOST_READINGS 8

/* A command line that a thread is looking at. */
struct reading {
	int pid; /* 0 if there is none */
	char *comm;
	pthread_t thread;
};

char *process_arguments(const char *root, int pid)
{
	char *path AUTO_FREE = xasprintf("%s/proc/%d/cmdline", root, pid), *word AUTO_FREE = NULL;
	FILE *file = fopen(path, "re");
	struct text_buffer words;
	size_t size = 0;

	if (!file)
		return NULL;
	text_buffer_open(&words);
	while (getdelim(&word, &size, '\0', file) > 0)
		fprintf(words.out, "%s%c", *word ? word : " ", '\0');
	fclose(file);
	return text_buffer_close(&words);
}

const char *argument_after(const char *words, const char *option)
{
	while (words && *words) {
		bool is_it = !strcmp(words, option);

		words += strlen(words) + 1;
		if (is_it && *words)
			return words;
	}
	return NULL;
}

static bool is_port(const char *text)
{
	return *text && !text[strspn(text, "0123456789")] && strlen(text) <= 5 &&
	       strtol(text, NULL, 10) <= UINT16_MAX;
}

/* A number alone could be a PIN, and many programs take their password after -p. */
static bool is_port_option(const char *option)
{
	size_t length = strlen(option);

	return length > 4 && !option[strspn(option, OPTION_LETTERS)] &&
	       !strcmp(option + length - 4, "port") && strchr("-_.", option[length - 5]);
}

/* A host's name is not let through, because "user:1234" looks the same. */
static bool is_address_and_port(const char *text)
{
	const char *colon = strrchr(text, ':');
	struct in6_addr address;
	int length;

	if (!colon || !is_port(colon + 1))
		return false;
	length = (int)(colon - text);
	if (*text == '[' && colon[-1] == ']')
		return inet_pton(AF_INET6, PHRASE("%.*s", length - 2, text + 1), &address) > 0;
	return !strncmp(text, "*:", length + 1) || !strncmp(text, "localhost:", length + 1) ||
	       inet_pton(AF_INET, PHRASE("%.*s", length, text), &address) > 0;
}

/* A plain word does not count: a password such as "root" or "data" may well name a folder too. */
static bool is_path(int pid, const char *text)
{
	char *path AUTO_FREE =
		xasprintf("/proc/%d/%s/%s", pid, *text == '/' ? "root" : "cwd", text);
	struct stat status;

	return strpbrk(text, "/.") && text[strspn(text, "/.")] && !lstat(path, &status);
}

char *argument_if_harmless(int pid, const char *before, const char *word)
{
	const char *equals = strchr(word, '='), *value = equals ? equals + 1 : word;
	char *option AUTO_FREE = xasprintf("%.*s", equals ? (int)(equals - word) : 0, word);
	/* After a single dash, an option's value can follow without a break. */
	bool is_plain = !option[strspn(option, OPTION_LETTERS)] && strspn(option, "-") != 1;

	if (is_port(word) && *before == '-' && is_port_option(before))
		return xasprintf("%s %s", before, word);
	if ((is_port(value) && is_port_option(option)) || is_path(pid, word))
		return xstrdup(word);
	if (is_address_and_port(value) || (equals && is_path(pid, value)))
		return xstrdup(is_plain ? word : value);
	return NULL;
}

static void add_line(char **lines, const char *raw)
{
	char *escaped AUTO_FREE = text_escaped(raw);

	text_append(lines, "%s\n", escaped);
}

/* Whoever starts a process can put anything into its first word. */
static const char *program_of(int pid, const char *first_word, const char *comm)
{
	const char *name = basename(first_word);
	char *file AUTO_FREE = *name ? file_read_link("/proc/%d/exe", pid) : NULL;

	return file && starts_with(basename(file), name) ? name : comm;
}

static void *read_command_line(void *context)
{
	const struct reading *reading = context;
	int pid = reading->pid, fd = open(PHRASE("/proc/%d/cmdline", pid), O_RDONLY | O_CLOEXEC);
	char text[COMMAND_LINE_SIZE] = "", *lines = NULL;
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
	const char *word = text;

	if (fd >= 0)
		close(fd);
	/* A process that has rewritten its title has it all in the first word. */
	for (char *space = text; (space = strchr(space, ' '));)
		*space++ = '\0';
	add_line(&lines, program_of(pid, text, reading->comm));
	for (int count = 0; count < MOST_ARGUMENTS; count++) {
		const char *before = word;
		char *harmless AUTO_FREE = NULL;

		word += strlen(word) + 1;
		if (word - text >= length)
			break;
		harmless = argument_if_harmless(pid, before, word);
		if (harmless)
			add_line(&lines, harmless);
	}
	return lines;
}

/* The reading's result, or NULL if its thread is still at it after @seconds. */
static char *collect(struct reading *reading, int seconds)
{
	struct timespec deadline;
	void *lines;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += seconds;
	if (pthread_timedjoin_np(reading->thread, &lines, &deadline))
		return NULL;
	free(reading->comm);
	*reading = (struct reading){};
	return lines;
}

/* NULL if an earlier reading of this process is still stuck, or too many others are. */
static struct reading *start_reading(int pid, const char *comm)
{
	static struct reading readings[MOST_READINGS];
	struct reading *vacant = NULL;

	for (struct reading *each = readings; each < readings + MOST_READINGS; each++) {
		if (each->pid)
			free(collect(each, 0));
		if (each->pid == pid)
			return NULL;
		if (!each->pid)
			vacant = each;
	}
	if (!vacant)
		return NULL;
	*vacant = (struct reading){ pid, xstrdup(comm) };
	if (!pthread_create(&vacant->thread, NULL, read_command_line, vacant))
		return vacant;
	free(vacant->comm);
	*vacant = (struct reading){};
	return NULL;
}

/* Looking up a path can take for ever, as on a file server that is down, so a thread does it. */
char *harmless_command_line(int pid, const char *comm)
{
	struct reading *reading = start_reading(pid, comm);
	char *lines = reading ? collect(reading, PATIENCE_S) : NULL;

	if (!lines)
		add_line(&lines, comm);
	return lines;
}
