// SPDX-License-Identifier: GPL-2.0-only
/* Two recordings side by side. */
#include <ctype.h>
#include <math.h>

#include "render/report.h"

#define COMPARED(figure, run) format_compared((char[2 *UNIT_TEXT_SIZE]){ 0 }, figure, run)
#define CHANGE(figure) format_change((char[UNIT_TEXT_SIZE]){ 0 }, figure)

/* Only what is exactly 0 becomes 0. */
static int64_t whole(double value)
{
	return value <= 0 ? (int64_t)value : (int64_t)fmin(fmax(round(value), 1), 0x1p62);
}

static const char *format_compared(char *out, const struct compared_figure *figure, int run)
{
	const char *rate = figure->per_second && figure->values[run] > 0 ? "/s" : "";
	double value = figure->values[run];
	size_t size = 2 * UNIT_TEXT_SIZE;

	if (value < 0)
		return "unknown";
	if (figure->unit == COMPARED_SHARE)
		return format_percent(out, value < 1 ? whole(value * 0x1p52) : 1LL << 52,
				      1LL << 52);
	if (figure->unit == COMPARED_COUNT)
		snprintf(out, size, value < 10 ? "%.2g%s" : "%.0f%s", value, rate);
	else
		snprintf(out, size, "%s%s",
			 figure->unit == COMPARED_NS ? DURATION(whole(value)) : BYTES(whole(value)),
			 rate);
	return out;
}

static const char *format_change(char *out, const struct compared_figure *figure)
{
	double a = figure->values[0], b = figure->values[1];

	if (a < 0 || b < 0)
		return "";
	if (fabs(b - a) <= 0.005 * (figure->unit == COMPARED_SHARE ? 1 : a))
		return a == b ? "same" : "about the same";
	if (figure->unit == COMPARED_SHARE)
		snprintf(out, UNIT_TEXT_SIZE, "%+.0f point%s", 100 * (b - a),
			 PLURAL(labs(lround(100 * (b - a)))));
	else if (a == 0 || b == 0)
		return a == 0 ? "only in B" : "only in A";
	else if (b >= 10 * a || a >= 10 * b)
		snprintf(out, UNIT_TEXT_SIZE, b > a ? "%.0f times" : "1/%.0f", fmax(b / a, a / b));
	else
		snprintf(out, UNIT_TEXT_SIZE, "%+.0f%%", 100 * (b - a) / a);
	return out;
}

static const char *finding_verdict(const struct compared_finding *finding, int run)
{
	return finding->made[run] ? severity_names[finding->made[run]->severity] : "-";
}

static void add_sentence(char **text, const struct comparison *comparison, const char *id,
			 const char *subject)
{
	array_for_each(figure, comparison->figures, comparison->nr_figures) {
		if (!strcmp(figure->id, id) && figure->values[0] >= 0 && figure->values[1] >= 0)
			text_append(text, " %s was %s in A and %s in B.", subject,
				    COMPARED(figure, 0), COMPARED(figure, 1));
	}
}

/* This is the harm of evictions, so it is also said when it is not known. */
static void add_refaults(char **text, const struct comparison *comparison)
{
	array_for_each(figure, comparison->figures, comparison->nr_figures) {
		if (!strcmp(figure->id, "refaulted_bytes") &&
		    (figure->values[0] != 0 || figure->values[1] != 0))
			text_append(text, " Cache read again was %s in A and %s in B.",
				    COMPARED(figure, 0), COMPARED(figure, 1));
	}
}

char *comparison_headline(const struct comparison *comparison)
{
	int64_t a = comparison->runs[0]->window.sum.duration_ns;
	int64_t b = comparison->runs[1]->window.sum.duration_ns;
	char *text = NULL;

	if (comparison->basis == BASIS_COMMANDS)
		text_append(&text, "Each command ran to its end, so amounts are totals.");
	else if (comparison->basis == BASIS_RATES)
		text_append(&text, "The windows differ in length, so amounts are per second.");
	else
		text_append(&text, "The windows are of the same length, so amounts are totals.");
	add_sentence(&text, comparison, "local_share", "The local share of allocations");
	add_refaults(&text, comparison);
	add_sentence(&text, comparison, "stall_ns", "Time stalled");
	if (comparison->basis == BASIS_COMMANDS)
		text_append(
			&text,
			" The command took %s in A and %s in B, but one run of each cannot show which is faster.",
			DURATION(a), DURATION(b));
	return text;
}

static void add_differences(struct document *doc, const struct comparison *comparison)
{
	struct table *table = doc_table(doc, "l", "SETTINGS THAT DIFFER\tA\tB");

	for (size_t i = 0; i < comparison->nr_differences; i++)
		TABLE_ROW(table, comparison->differences[i].name,
			  comparison->differences[i].values[0],
			  comparison->differences[i].values[1]);
	if (!comparison->nr_differences)
		doc_paragraph(doc, TONE_PLAIN, "No kernel setting differs.");
}

/* In brief, only the figures that either run has. */
static void add_figures(struct document *doc, const struct comparison *comparison)
{
	struct table *table = NULL;

	for (size_t i = 0; i < comparison->nr_figures; i++) {
		const struct compared_figure *figure = &comparison->figures[i];
		bool has_any = figure->values[0] > 0 || figure->values[1] > 0;

		if (!i || strcmp(figure->section, figure[-1].section) != 0) {
			char *heading AUTO_FREE =
				xasprintf("%s\tA\tB\tFROM A TO B", figure->section);

			for (char *at = heading; *at; at++)
				*at = (char)toupper(*at);
			table = doc_table(doc, "lr", heading);
		}
		if (doc->is_verbose ? has_any || !figure->is_detail : has_any && !figure->is_detail)
			TABLE_ROW(table, figure->label, COMPARED(figure, 0), COMPARED(figure, 1),
				  CHANGE(figure));
	}
}

void comparison_tables(struct document *doc, const struct comparison *comparison)
{
	struct table *table;

	add_differences(doc, comparison);
	add_figures(doc, comparison);
	table = doc_table(doc, "lr", "FINDINGS\tA\tB");
	for (size_t i = 0; i < comparison->nr_findings; i++)
		TABLE_ROW(table, comparison->findings[i].id,
			  finding_verdict(&comparison->findings[i], 0),
			  finding_verdict(&comparison->findings[i], 1));
	if (!comparison->nr_findings)
		doc_paragraph(doc, TONE_PLAIN, "Neither run has a finding.");
}

void comparison_report(struct document *doc, const struct comparison *comparison)
{
	char *headline AUTO_FREE = comparison_headline(comparison);

	for (int run = 0; run < 2; run++) {
		const struct recording *recording = comparison->runs[run];
		char *caveat AUTO_FREE = recording_caveat(recording);

		report_add_lost_events(&recording->window.sum, &caveat);
		doc_line(doc, 0, "%s: %s, %s for %s", RUN_LETTER(run), recording->name,
			 recording->header.title, DURATION(recording->window.sum.duration_ns));
		doc_line(doc, 3, "%s", caveat ?: "");
	}
	doc_paragraph(doc, TONE_PLAIN, "%s", headline);
	/* The findings that only one run made are what explains the difference. */
	for (size_t i = 0; i < comparison->nr_findings; i++) {
		const struct finding *const *made = comparison->findings[i].made;
		int run = !made[0];

		if (made[!run])
			continue;
		doc_paragraph(doc, TONE_PLAIN, "Only in %s: [%s: %s] %s", RUN_LETTER(run),
			      severity_names[made[run]->severity], made[run]->id, made[run]->text);
		doc_line(doc, 2, "%.*s", finding_prose_length(made[run]), made[run]->advice);
		doc_commands(doc, &made[run]->commands);
	}
	comparison_tables(doc, comparison);
}
