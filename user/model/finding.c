// SPDX-License-Identifier: GPL-2.0-only
#include "model/finding.h"

#include "model/series.h"
#include "util/text.h"

#define MAX_PIDS 1024

const char *const severity_names[] = { "info", "warning", NULL };

static void add_figure(int64_t *sum, int64_t more)
{
	*sum = *sum < 0 || more < 0 ? UNKNOWN : figure_sum(*sum, more);
}

void harm_add(struct harm *sum, const struct harm *more)
{
	add_figure(&sum->waited_ns, more->waited_ns);
	add_figure(&sum->evicted_bytes, more->evicted_bytes);
	add_figure(&sum->read_again_bytes, more->read_again_bytes);
	add_figure(&sum->swapped_bytes, more->swapped_bytes);
	add_figure(&sum->kills, more->kills);
}

void pids_add_all(struct pids *pids, const struct pids *more)
{
	for (size_t i = 0; i < more->count && pids->count < MAX_PIDS; i++)
		pids_add(pids, more->items[i]);
}

bool pids_have(const struct pids *pids, int pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->items[i] == pid)
			return true;
	return false;
}

void pids_add(struct pids *pids, int pid)
{
	if (!pids_have(pids, pid))
		*APPEND(pids->items, pids->count) = pid;
}

struct finding *findings_add(struct findings *findings, const char *id, enum severity severity,
			     char *text, char *advice)
{
	struct finding *finding = APPEND(findings->items, findings->count);

	finding->id = xstrdup(id);
	finding->severity = severity;
	finding->text = text;
	finding->advice = advice;
	return finding;
}

void finding_add_command(struct finding *finding, const char *command)
{
	text_append(&finding->advice, "%s%s", finding->commands.count ? "; " : " ", command);
	*APPEND(finding->commands.items, finding->commands.count) = xstrdup(command);
}

void commands_add(struct commands *commands, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	*APPEND(commands->items, commands->count) = xvasprintf(format, args);
	va_end(args);
}

void commands_free(struct commands *commands)
{
	for (size_t i = 0; i < commands->count; i++)
		free(commands->items[i]);
	free(commands->items);
	*commands = (struct commands){};
}

const struct finding *findings_find(const struct findings *findings, const char *id)
{
	array_for_each(each, findings->items, findings->count)
		if (!strcmp(each->id, id))
			return each;
	return NULL;
}

bool findings_warn_of(const struct findings *findings, int pid)
{
	array_for_each(each, findings->items, findings->count)
		if (each->severity == SEVERITY_WARNING && pids_have(&each->pids, pid))
			return true;
	return false;
}

static int worst_first(const void *a, const void *b)
{
	const struct episode *first = a, *second = b;

	return COMPARE(second->harm, first->harm) ?: COMPARE(first->start_ns, second->start_ns);
}

const struct episode *finding_worst_episode(const struct finding *finding)
{
	const struct episode *worst = NULL;

	array_for_each(episode, finding->episodes, finding->nr_episodes)
		if (!worst || worst_first(episode, worst) < 0)
			worst = episode;
	return worst;
}

void finding_free(struct finding *finding)
{
	fields_free(finding_fields, finding);
	free(finding->cause);
	*finding = (struct finding){};
}

void findings_free(struct findings *findings)
{
	array_for_each(each, findings->items, findings->count)
		finding_free(each);
	free(findings->items);
	*findings = (struct findings){};
}

int finding_prose_length(const struct finding *finding)
{
	const struct commands *commands = &finding->commands;
	char *tail AUTO_FREE = xstrdup("");
	size_t length = strlen(finding->advice);

	for (size_t i = 0; i < commands->count; i++)
		text_append(&tail, "%s%s", i ? "; " : " ", commands->items[i]);
	if (length >= strlen(tail) && !strcmp(finding->advice + length - strlen(tail), tail))
		length -= strlen(tail);
	return (int)length;
}

json_t *pids_to_json(const struct pids *pids)
{
	json_t *array = json_array();

	for (size_t i = 0; i < pids->count; i++)
		json_array_append_new(array, json_integer(pids->items[i]));
	return array;
}

json_t *findings_to_json(const struct findings *findings)
{
	return RECORDS_TO_JSON(finding_fields, findings->items, findings->count);
}
