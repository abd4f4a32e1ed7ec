// SPDX-License-Identifier: GPL-2.0-only
/* The terminal. This is the only part of top that knows curses. */
#include "cmd/top/top.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

#include "util/file.h"

/* term.h makes a macro of this word. */
#undef lines

#define ESCAPE_DELAY_MS 50
#define CONTROL(letter) ((letter)&0x1f)

static SCREEN *screen;
static attr_t attributes[NR_STYLES];
static bool is_utf8;
static int real_stderr = -1, held_stderr = -1;

static void choose_attributes(void)
{
	static const struct {
		attr_t plain, coloured;
		short foreground, background;
	} looks[NR_STYLES] = {
		[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, -1, -1 },
		[STYLE_STRONG] = { A_BOLD, A_BOLD, -1, -1 },
		[STYLE_FAINT] = { A_NORMAL, A_DIM, -1, -1 },
		[STYLE_GOOD] = { A_NORMAL, A_NORMAL, COLOR_GREEN, -1 },
		[STYLE_NOTICE] = { A_BOLD, A_BOLD, COLOR_YELLOW, -1 },
		[STYLE_WARNING] = { A_BOLD, A_BOLD, COLOR_RED, -1 },
		[STYLE_CACHE] = { A_NORMAL, A_NORMAL, COLOR_CYAN, -1 },
		[STYLE_HEADING] = { A_UNDERLINE, A_NORMAL, COLOR_WHITE, COLOR_BLUE },
		[STYLE_SORTED] = { A_UNDERLINE | A_BOLD, A_NORMAL, COLOR_BLACK, COLOR_CYAN },
		[STYLE_SELECTED] = { A_REVERSE, A_REVERSE, -1, -1 },
	};
	const char *no_colour = getenv("NO_COLOR");
	bool has_colours = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
			   use_default_colors() == OK;

	for (int style = 0; style < NR_STYLES; style++) {
		short pair = (short)(style + 1);

		attributes[style] = looks[style].plain;
		if (has_colours &&
		    init_pair(pair, looks[style].foreground, looks[style].background) == OK)
			attributes[style] = looks[style].coloured | COLOR_PAIR(pair);
	}
}

static int hold_stderr(void)
{
	if (!isatty(STDERR_FILENO))
		return 0;
	held_stderr = memfd_create("stderr", MFD_CLOEXEC);
	/* That call came with 3.17. */
	if (held_stderr < 0) {
		char path[] = "/tmp/numatrace-XXXXXX";

		held_stderr = mkostemp(path, O_CLOEXEC);
		if (held_stderr >= 0)
			unlink(path);
	}
	real_stderr = dup(STDERR_FILENO);
	if (held_stderr < 0 || real_stderr < 0 || dup2(held_stderr, STDERR_FILENO) < 0)
		return fail(STATUS_FAILED, "cannot hold back messages: %m");
	return 0;
}

static void release_stderr(void)
{
	char text[4096];
	ssize_t got;

	if (real_stderr < 0)
		return;
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	for (off_t at = 0; (got = pread(held_stderr, text, sizeof(text), at)) > 0; at += got)
		write_whole(STDERR_FILENO, text, got);
	close(held_stderr);
	real_stderr = held_stderr = -1;
}

const char *display_messages(void)
{
	static char text[16 * KIB];
	ssize_t got = held_stderr < 0 ? 0 : pread(held_stderr, text, sizeof(text) - 1, 0);

	if (got <= 0)
		return NULL;
	text[got] = '\0';
	return text;
}

/*
 * The caller reads SIGTSTP from a descriptor. Unless the signal has a handler, curses sets it to
 * be ignored while it draws, and that would throw away one that is waiting.
 */
static void keep_signal(int number)
{
	(void)number;
}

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

int display_open(void)
{
	is_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	signal(SIGTSTP, keep_signal);
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return fail(STATUS_FAILED, "cannot set up the terminal");
	atexit(display_close);
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	typeahead(-1);
	curs_set(0);
	choose_attributes();
	display_reset();
	return hold_stderr();
}

void display_close(void)
{
	if (screen && !isendwin())
		endwin();
	screen = NULL;
	release_stderr();
}

void display_suspend(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	if (screen && !isendwin())
		endwin();
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	signal(SIGTSTP, keep_signal);
}

void display_reset(void)
{
	struct winsize size;

	/* A shell has set its own modes if the program was stopped by a signal it cannot catch. */
	reset_prog_mode();
	/* A serial line has no size, and curses then goes by terminfo. */
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

void display_size(int *width, int *height)
{
	getmaxyx(stdscr, *height, *width);
}

/*
 * Each character goes to the column that the layout gave it. One that this terminal cannot show,
 * or would show in another width, becomes question marks.
 */
static void draw_text(int row, int column, const char *text)
{
	while (*text) {
		char bytes[5] = { *text++ };
		wchar_t character = (unsigned char)bytes[0];
		bool is_known = character < 0x80;
		int width;

		for (int i = 1; i < 4 && (*text & 0xc0) == 0x80; i++)
			bytes[i] = *text++;
		width = (int)text_width(bytes);
		if (!is_known && is_utf8)
			is_known = mbtowc(&character, bytes, strlen(bytes)) > 0 &&
				   wcwidth(character) == width;
		if (is_known)
			mvaddnwstr(row, column, &character, 1);
		else if (width)
			mvaddnstr(row, column, "??", width);
		column += width;
	}
}

static attr_t attributes_of(enum style band, enum style style)
{
	/* Selecting a line must not hide what is wrong in it. */
	if (band == STYLE_SELECTED && (style == STYLE_WARNING || style == STYLE_NOTICE))
		return attributes[style] | A_REVERSE;
	return attributes[band && style != STYLE_SORTED ? band : style];
}

void display_draw(const struct canvas *canvas)
{
	erase();
	for (int row = 0; row < canvas->count; row++) {
		const struct line *line = &canvas->lines[row];

		attrset(attributes[line->band]);
		if (line->band)
			mvprintw(row, 0, "%*s", canvas->width, "");
		array_for_each(piece, line->pieces, line->count) {
			attrset(attributes_of(line->band, piece->style));
			draw_text(row, piece->column, piece->text);
		}
	}
	refresh();
}

int display_key(void)
{
	static const int presses[][2] = {
		{ KEY_UP, PRESS_UP },	       { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },      { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP },  { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },      { KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },    { '\n', PRESS_ENTER },
		{ KEY_BACKSPACE, PRESS_BACK }, { KEY_F(1), '?' },
	};
	int key = getch();

	if (key == ERR)
		return -1;
	if (key == CONTROL('L'))
		display_reset();
	if (key == CONTROL('[')) {
		int next = getch();

		if (next != '[' && next != 'O') {
			if (next != ERR)
				ungetch(next);
			return PRESS_BACK;
		}
		/* The bytes of a key that terminfo does not list must not count as keys. */
		do {
			next = getch();
		} while (next != ERR && next < '@');
		return PRESS_OTHER;
	}
	for (size_t i = 0; i < ARRAY_SIZE(presses); i++)
		if (key == presses[i][0])
			return presses[i][1];
	return key < PRESS_UP ? key : PRESS_OTHER;
}
