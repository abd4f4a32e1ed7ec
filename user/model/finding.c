// SPDX-License-Identifier: GPL-2.0-only
#include "model/finding.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

const char *const severity_names[] = { "info", "warning", NULL };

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

void finding_add_pid(struct finding *finding, int pid)
{
	for (size_t i = 0; i < finding->nr_pids; i++)
		if (finding->pids[i] == pid)
			return;
	*APPEND(finding->pids, finding->nr_pids) = pid;
}

const struct finding *findings_find(const struct findings *findings, const char *id)
{
	for (size_t i = 0; i < findings->count; i++)
		if (!strcmp(findings->items[i].id, id))
			return &findings->items[i];
	return NULL;
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->items[i].id);
		free(findings->items[i].pids);
		free(findings->items[i].text);
		free(findings->items[i].advice);
	}
	free(findings->items);
	*findings = (struct findings){};
}

void findings_print(const struct findings *findings, FILE *out)
{
	for (int severity = SEVERITY_WARNING; severity >= SEVERITY_INFO; severity--) {
		for (size_t i = 0; i < findings->count; i++) {
			const struct finding *finding = &findings->items[i];

			if ((int)finding->severity != severity)
				continue;
			fputc('\n', out);
			text_wrap(out, 0, "%s [%s: %s]", finding->text, severity_names[severity],
				  finding->id);
			text_wrap(out, 2, "%s", finding->advice);
		}
	}
}

json_t *findings_to_json(const struct findings *findings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		json_t *pids = json_array();

		for (size_t p = 0; p < finding->nr_pids; p++)
			json_array_append_new(pids, json_integer(finding->pids[p]));
		json_array_append_new(array, json_pack("{s:o, s:s, s:o, s:o, s:o}", "id",
						       json_text(finding->id), "severity",
						       severity_names[finding->severity], "pids",
						       pids, "text", json_text(finding->text),
						       "advice", json_text(finding->advice)));
	}
	return array;
}
