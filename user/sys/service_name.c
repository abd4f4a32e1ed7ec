// SPDX-License-Identifier: GPL-2.0-only
/* Name a service so that a person can tell it from the others. */
#include "sys/service_parts.h"

#include <fcntl.h>
#include <unistd.h>

#include "sys/unit.h"
#include "util/text.h"

#define NAME_COLUMNS 48
#define COMMAND_LINE_SIZE 2048
#define MOST_NAMESAKES 16

static char *read_command_line(const struct member *member)
{
	int fd = open(PHRASE("/proc/%d/cmdline", member->live_tid), O_RDONLY | O_CLOEXEC);
	char *text = xcalloc(COMMAND_LINE_SIZE, 1);
	ssize_t length = fd < 0 ? 0 : read(fd, text, COMMAND_LINE_SIZE - 1);

	for (ssize_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = '\n';
	if (fd >= 0)
		close(fd);
	if (length <= 0 || *text == '\n')
		snprintf(text, COMMAND_LINE_SIZE, "%s\n", member->comm);
	return text;
}

/* Names end up in recordings and reports, which travel further than /proc does. */
static bool may_be_secret(const char *word)
{
	static const char *const signs[] = { "pass", "pwd", "secret", "token", "key", "auth", "@" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strcasestr(word, signs[i]))
			return true;
	return false;
}

static bool all_have(const char *word, char *const *others, size_t nr_others)
{
	char *line AUTO_FREE = xasprintf("\n%s\n", word);

	for (size_t i = 0; i < nr_others; i++)
		if (!strstr(others[i], line))
			return false;
	return nr_others;
}

char *telling_words(const char *command_line, char *const *others, size_t nr_others)
{
	char *copy AUTO_FREE = xstrdup(command_line), *rest = copy, *name;
	const char *program = strsep(&rest, "\n"), *slash = strrchr(program, '/'), *word;
	bool follows_secret = false;

	/* A process that has rewritten its title has it all in the first word. */
	if (strchr(program, ' ') && may_be_secret(program))
		*strchr(copy, ' ') = '\0';
	name = xstrdup(slash && !strchr(program, ' ') && slash < program + strlen(program) ?
			       slash + 1 :
			       program);
	while ((word = strsep(&rest, "\n")) && text_width(name) < NAME_COLUMNS) {
		bool is_secret = follows_secret || may_be_secret(word) || !strncmp(word, "-p", 2);

		follows_secret = *word == '-' && !strchr(word, '=') &&
				 (may_be_secret(word) || !strcmp(word, "-p"));
		if (!*word || is_secret || all_have(word, others, nr_others))
			continue;
		/* The end of a long argument, such as a path, is what tells it from its like. */
		if (strlen(word) > NAME_COLUMNS)
			text_append(&name, " ...%s", word + strlen(word) - NAME_COLUMNS / 2);
		else
			text_append(&name, " %s", word);
	}
	name[text_fit(name, (size_t)2 * NAME_COLUMNS)] = '\0';
	return name;
}

/* Other large processes of the same name, in the same unit or like it in none. */
static char **read_rivals(const struct roster *roster, const struct team *team,
			  const struct member *named, size_t *count)
{
	char **lines = NULL;

	for (size_t i = 0; i < roster->nr_members && *count < MOST_NAMESAKES; i++) {
		const struct member *other = &roster->members[i];

		if (!strcmp(other->comm, named->comm) &&
		    !strcmp(other->unit ?: "", named->unit ?: "") &&
		    !roster_forked_from(roster, other) &&
		    (member_bytes(other) >= LARGE_PROCESS_BYTES || other->pool.length) &&
		    !team_has(team, other))
			*APPEND(lines, *count) = read_command_line(other);
	}
	return lines;
}

void service_read_name(struct service *service, const struct roster *roster,
		       const struct team *team)
{
	const struct member *named = team_namesake(team);
	char *line AUTO_FREE = read_command_line(named);
	size_t nr_rivals = 0;
	char **rivals AUTO_FREE = read_rivals(roster, team, named, &nr_rivals);

	service->pid = named->pid;
	service->start_ticks = named->start_ticks;
	service->cgroup = xstrdup(named->cgroup);
	service->unit = named->unit ? unit_label(named->unit) :
				      xstrdup(*named->cgroup ? named->cgroup : "/");
	service->name = named->unit && !nr_rivals ? xstrdup(named->comm) :
						    telling_words(line, rivals, nr_rivals);
	if (named->unit)
		text_append(&service->name, " in %s", service->unit);
	for (size_t i = 0; i < nr_rivals; i++)
		free(rivals[i]);
}
