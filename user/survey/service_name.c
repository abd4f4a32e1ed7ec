// SPDX-License-Identifier: GPL-2.0-only
/* Name a service so that a person can tell it from the others. */
#include "survey/service_parts.h"

#include "sys/managers.h"
#include "sys/process.h"
#include "util/text.h"

#define NAME_COLUMNS 48
#define MOST_NAMESAKES 16

char *telling_words(const char *command_line, int pid, char *const *others, size_t nr_others)
{
	char *copy AUTO_FREE = xstrdup(command_line), *rest = copy;
	char *name = xstrdup(strsep(&rest, "\n"));
	unsigned int told_from = 0; /* a bit for each of the others */
	const char *word;

	while ((word = strsep(&rest, "\n")) && *word && text_width(name) < NAME_COLUMNS) {
		char *line AUTO_FREE = xasprintf("\n%s\n", word);
		/* The end of a long argument, such as a path, is what tells it from its like. */
		bool is_long = strlen(word) > NAME_COLUMNS, tells = !nr_others;
		const char *shown = is_long ? line + strlen(word) + 1 - NAME_COLUMNS / 2 : line;

		for (size_t i = 0; i < nr_others; i++) {
			tells |= !strstr(others[i], shown);
			told_from |= !strstr(others[i], shown) << i;
		}
		if (tells)
			text_append(&name, " %s%s", is_long ? "..." : "",
				    is_long ? word + strlen(word) - NAME_COLUMNS / 2 : word);
	}
	if (told_from != (1U << nr_others) - 1 || nr_others == MOST_NAMESAKES)
		text_append(&name, " #%d", pid);
	return name;
}

/* Such a process is a service, even if it is no target and so in none of the table's groups. */
static bool stands_alone(const struct member *member)
{
	return !member->origin && member_is_large(member);
}

static bool names_a_group(const struct process_table *table, const struct member *member)
{
	for (size_t i = 0; i < table->groups.count; i++)
		if (group_namesake(&table->groups.items[i]) == member)
			return true;
	return false;
}

/* Other services of the same name, in the same unit or like it in none. */
static char **read_rivals(const struct process_table *table, const struct group *group,
			  const struct member *named, size_t *count)
{
	char **lines = NULL;

	for (size_t i = 0; i < table->nr_members && *count < MOST_NAMESAKES; i++) {
		const struct member *other = &table->members[i];

		if (!strcmp(other->comm, named->comm) &&
		    !strcmp(other->unit ?: "", named->unit ?: "") && !group_has(group, other) &&
		    (stands_alone(other) || names_a_group(table, other)))
			*APPEND(lines, *count) =
				harmless_command_line(other->live_tid, other->comm);
	}
	return lines;
}

void service_read_name(struct service *service, const struct process_table *table,
		       const struct group *group)
{
	const struct member *named = group_namesake(group);
	size_t nr_rivals = 0;
	char **rivals AUTO_FREE = read_rivals(table, group, named, &nr_rivals);
	char *line AUTO_FREE = named->unit && !nr_rivals ?
				       NULL :
				       harmless_command_line(named->live_tid, named->comm);

	service->pid = named->pid;
	service->start_ticks = named->start_ticks;
	service->cgroup = xstrdup(named->cgroup);
	service->unit = named->unit ? unit_label(named->unit, named->live_tid) :
				      xstrdup(*named->cgroup ? named->cgroup : "/");
	if (!nr_rivals && runs_guests(manager_of(named->cgroup))) {
		service->name = xstrdup(service->unit);
	} else {
		service->name = line ? telling_words(line, named->pid, rivals, nr_rivals) :
				       xstrdup(named->comm);
		if (named->unit)
			text_append(&service->name, " in %s", service->unit);
	}
	for (size_t i = 0; i < nr_rivals; i++)
		free(rivals[i]);
}
