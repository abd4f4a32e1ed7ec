// SPDX-License-Identifier: GPL-2.0-only
#include "render/html_page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

static void print_escaped(FILE *out, const char *format, va_list args)
{
	char *raw = xvasprintf(format, args), *text = text_escaped(raw);

	for (const char *c = text; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc(*c, out);
	}
	free(text);
	free(raw);
}

#define PRINT_ESCAPED(out, format)                \
	do {                                      \
		va_list args;                     \
		va_start(args, format);           \
		print_escaped(out, format, args); \
		va_end(args);                     \
	} while (0)

void html_text(FILE *out, const char *format, ...)
{
	PRINT_ESCAPED(out, format);
}

void html_element(FILE *out, const char *tag, const char *format, ...)
{
	fprintf(out, "<%s>", tag);
	PRINT_ESCAPED(out, format);
	fprintf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void svg_open(FILE *out, const char *class, const char *label, double width, double height)
{
	fprintf(out,
		"<svg class='%s' role='img' aria-label='%s' width='%.0f' viewBox='0 0 %.0f %.0f'>\n",
		class, label, width, width, height);
}

void svg_text(FILE *out, double x, double y, const char *class, const char *format, ...)
{
	fprintf(out, "<text x='%.1f' y='%.1f' class='%s'>", x, y, class);
	PRINT_ESCAPED(out, format);
	fputs("</text>\n", out);
}

void svg_box(FILE *out, double x, double y, double width, double height, const char *class,
	     const char *format, ...)
{
	fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' class='%s'><title>", x, y,
		width, height, class);
	PRINT_ESCAPED(out, format);
	fputs("</title></rect>\n", out);
}

double svg_key(FILE *out, double x, double y, const char *class, const char *name)
{
	svg_box(out, x, y - 10, 11, 11, class, "%s", name);
	svg_text(out, x + 15, y, "", "%s", name);
	return x + 28 + 6.8 * (double)strlen(name);
}
