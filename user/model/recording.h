/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace that has been read back from a recording. */
#pragma once

#include "model/finding.h"
#include "model/timeline.h"

struct recording {
	const char *name; /* of its file, for showing; it stays the caller's */
	struct header header;
	struct window window; /* the whole trace */
	struct findings findings;
	int exit_status; /* the traced command's, or UNKNOWN */
	struct timeline timeline;
	bool cut_short; /* it has no summary, so the window is the sum of its intervals */
	char *problem; /* why it could not be read, and the remedy; it follows the name */
};
