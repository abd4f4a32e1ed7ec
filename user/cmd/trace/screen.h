/* SPDX-License-Identifier: GPL-2.0-only */
/* Lines for stdout while tracing. A reader that has stopped must not stop the trace. */
#pragma once

#include "util/base.h"

struct screen {
	char *pending; /* a line that is partly written */
	size_t written, length;
	int error; /* an errno, once stdout has failed */
};

/* Takes over @line, which is on the heap. Returns false if it had to drop it. */
bool screen_offer(struct screen *screen, char *line);

/* Finish the pending line, however long that takes. */
void screen_close(struct screen *screen);
