// SPDX-License-Identifier: GPL-2.0-only
/* This has a file of its own, because term.h makes macros of words such as "lines". */
#include "cmd/top/display.h"

#include <curses.h>
#include <locale.h>
#include <term.h>
#include <unistd.h>

int display_check(void)
{
	const char *name = getenv("TERM");
	bool moves_cursor;
	int result;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(STATUS_FAILED, "top needs a terminal: without one, use numatrace -i 1s "
					   "or numatrace report");
	if (!name || !*name)
		return fail(STATUS_FAILED, "TERM is not set: try TERM=xterm");
	if (setupterm(name, STDOUT_FILENO, &result) == ERR)
		return fail(STATUS_FAILED, "terminfo does not know TERM=%s: try TERM=xterm", name);
	moves_cursor = tigetstr("cup");
	del_curterm(cur_term);
	if (!moves_cursor)
		return fail(STATUS_FAILED, "TERM=%s cannot move the cursor: try TERM=xterm", name);
	/* Set this before there is a second thread. */
	setlocale(LC_CTYPE, "");
	return 0;
}
