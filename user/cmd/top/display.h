/* SPDX-License-Identifier: GPL-2.0-only */
/* The terminal. This is the only part of top that knows curses. */
#pragma once

#include "cmd/top/canvas.h"

/* These two complain and return an exit status on failure, and otherwise return 0. */

/* Find out whether there is a terminal that top can use, without changing it. */
int display_check(void);
/* Take it over. What is written to stderr meanwhile is held back until display_close(). */
int display_open(void);
/* Put the terminal back as it was. exit() does so too. */
void display_close(void);

/* Put the terminal back, stop as Ctrl-Z asks, and return when the program is continued. */
void display_suspend(void);
/* Find the terminal's size again, and draw all of it afresh the next time. */
void display_reset(void);

void display_size(int *width, int *height);
void display_draw(const struct canvas *canvas);
/* A character or an enum press, or -1 if no key is waiting. */
int display_key(void);
/* The first of what has been held back from stderr, or NULL. */
const char *display_messages(void);
