/* SPDX-License-Identifier: GPL-2.0-only */
/* Paste the commands of a finding, and expect the whole machine to be free of warnings. */
#pragma once

#include "lib/scenario.h"
#include "lib/services.h"

#define TRACE "--stalls-only -d 2s"

/* Returns the finding. Its commands are taken from the text of the report, as a user takes them. */
static inline json_t *cure(struct __test_metadata *_metadata, const char *id, const char *options)
{
	struct traced before = trace_run("%s", options), after;
	json_t *finding = finding_of(&before, id), *command;
	size_t i;

	json_array_foreach(json_at(finding, "commands"), i, command)
		EXPECT_CONTAINS(before.tracer.out,
				xasprintf("\n      %s\n", json_string_value(command)));
	paste_commands(finding);
	after = trace_run("%s", strstr(options, "--hot") ? options : TRACE);
	EXPECT_STREQ("", after.warnings);
	EXPECT_FALSE(strstr(after.infos, id));
	return finding;
}

#define CURE(id, options) cure(_metadata, id, options)
