/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace that has been read back from a recording. */
#pragma once

#include "model/finding.h"
#include "model/timeline.h"

struct recording {
	const char *name; /* of its file, for showing; it stays the caller's */
	struct header header;
	struct window window; /* the whole trace, or the chosen span of it */
	int64_t start_ns; /* of the window */
	struct findings findings;
	int exit_status; /* the traced command's, or UNKNOWN */
	struct timeline timeline;
	bool has_summary; /* the window and the findings are the stored ones, not made afresh */
	bool cut_short; /* the trace was killed, or is still running */
	bool goes_back; /* the clock was set back between two of its segments */
	bool is_excerpt; /* a chosen span, or segments, rather than one trace from its start */
	char *problem; /* why it could not be read, and the remedy; it follows the name */
};

static inline bool recording_lacks_rows(const struct recording *recording)
{
	return recording->header.rows_only_at_end && !recording->has_summary;
}
