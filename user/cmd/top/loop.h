/* SPDX-License-Identifier: GPL-2.0-only */
/* The screen's thread: it waits for keys, signals and frames, and draws. */
#pragma once

#include "cmd/top/feed.h"

/* Block the signals that the loop reads from the returned descriptor. Call it before any thread. */
int loop_catch_signals(void);

/* Returns an exit status, with the terminal as it was. */
int loop_run(struct feed *feed, int signal_fd, bool is_recording);
