// SPDX-License-Identifier: GPL-2.0-only
/* How the lines of an experiment file make cases, and the files that are built into the program. */
#include "lab/verify/case.h"

#include <ctype.h>

#include "util/text.h"
#include "util/units.h"

const char *const fill_names[NR_FILLS + 1] = {
	"clean", "mapped", "dirty", "tmpfs", "anon", "slab"
};

enum fill_kind case_fill(const struct verify_case *c)
{
	array_for_each(step, c->steps, c->nr_steps)
		if (step->kind == STEP_FILL)
			return step->fill;
	return NR_FILLS;
}

/* Most names that start with "nr_" are levels, which can fall. */
bool vmstat_is_counter(const char *name)
{
	if (!strcmp(name, "workingset_nodes"))
		return false;
	return !starts_with(name, "nr_") || strstr(name, "nr_vmscan_") ||
	       !strcmp(name, "nr_dirtied") || !strcmp(name, "nr_written");
}

const struct condition *case_condition(const struct verify_case *c, size_t index)
{
	const struct conditions *list = &c->expected;

	for (size_t i = 0; index >= list->count; list = &c->departures[i++].signature) {
		if (i == c->nr_departures)
			return NULL;
		index -= list->count;
	}
	return &list->items[index];
}

bool case_compares(const struct verify_case *c, enum figure first, enum figure last)
{
	const struct condition *each;

	for (size_t i = 0; (each = case_condition(c, i)); i++)
		if (each->figure >= first && each->figure <= last)
			return true;
	return false;
}

char *case_expectation(const struct verify_case *c)
{
	char *text = c->promise ? xstrdup(c->promise->text) : NULL;

	array_for_each(each, c->expected.items, c->expected.count)
		text_join(&text, ", ", "%s", each->text);
	return text ?: xstrdup("nothing promised");
}

#define MOST_BYTES (64 * KIB)
#define MOST_CASES 256
#define LONGEST_NAME 40
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The first ones are those of enum step_kind. */
enum keyword {
	KEY_ALLOCATE = STEP_START + 1,
	KEY_MEASURE,
	KEY_SET,
	KEY_MODES,
	KEY_EXPECT,
	KEY_DEPARTURE,
	KEY_SIGNATURE,
	KEY_CASE,
	KEY_WHY,
	KEY_GUEST,
	KEY_QUIET,
	KEY_GRID,
	KEY_OPTIONAL,
	KEY_UNSTEADY,
};

static const char *const keywords[] = {
	"fill",	   "hold",  "fragment", "churn",  "run",       "start",	    "allocate",
	"measure", "set",   "modes",	"expect", "departure", "signature", "case",
	"why",	   "guest", "quiet",	"grid",	  "optional",  "unsteady",  NULL,
};

struct draft {
	struct verify_case c;
	unsigned int modes; /* a bit for each case that is to be made of it */
};

struct file_parser {
	struct case_list *cases;
	struct draft common; /* the lines before the first "case" */
	struct draft current;
	bool in_case;
};

static int set_name(const struct line *line, const char *name)
{
	size_t length = strlen(name ?: "");

	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)name[i]) && !strchr("-_.", name[i]))
			length = 0;
	if (!length || length > LONGEST_NAME)
		return line_refuse(line,
				   "a case's name has 1 to %d letters, digits, '-', '_' or '.'",
				   LONGEST_NAME);
	memcpy(line->c->name, name, length + 1);
	line->c->line = line->number;
	return 0;
}

/* A file without a "case" line has one case, which is named after it. */
static void name_after_file(struct verify_case *c)
{
	const char *base = basename(c->file), *suffix = strrchr(base, '.');

	for (size_t i = 0; base[i] && (!i || base + i != suffix) && i < LONGEST_NAME; i++)
		c->name[i] =
			isalnum((unsigned char)base[i]) || strchr("_.", base[i]) ? base[i] : '-';
}

static int check_whole(const struct draft *draft)
{
	const struct verify_case *c = &draft->c;
	const struct line line = { c->file, c->line };
	bool judges_fill = (c->promise && c->promise->needs_fill) ||
			   case_compares(c, FIGURE_EVICTED, FIGURE_KEPT);
	bool at_boot = c->promise && c->promise->at_boot;

	for (size_t i = 0; i < c->nr_departures; i++)
		if (!c->departures[i].signature.count || !(c->promise || c->expected.count))
			return line_refuse(
				&line, "the departure of %s needs an expectation and a signature",
				c->name);
	if (draft->modes && c->mode != UNKNOWN)
		return line_refuse(&line, "%s has modes, and also sets vm.zone_reclaim_mode",
				   c->name);
	if (at_boot && c->expected.count)
		return line_refuse(&line, "%s has off-at-boot, which measures nothing to compare",
				   c->name);
	if (at_boot)
		return 0;
	if (!c->request.line)
		return line_refuse(&line, "%s measures nothing: end it with allocate or measure",
				   c->name);
	if (case_fill(c) == NR_FILLS && (judges_fill || c->unmapped_ratio < UNKNOWN))
		return line_refuse(&line, "%s speaks of the fill, but has no fill step", c->name);
	return 0;
}

static int add_case(struct case_list *cases, const struct verify_case *c)
{
	const struct line line = { c->file, c->line };

	array_for_each(each, cases->items, cases->count)
		if (!strcmp(each->name, c->name))
			return line_refuse(&line, "there is a case named %s already", c->name);
	if (cases->count == MOST_CASES)
		return line_refuse(&line, "a run has at most %d cases", MOST_CASES);
	*APPEND(cases->items, cases->count) = *c;
	return 0;
}

static int finish(struct case_list *cases, const struct draft *draft)
{
	int err = check_whole(draft);

	if (err || !draft->modes)
		return err ?: add_case(cases, &draft->c);
	for (int mode = 0; !err && mode < NR_MODES; mode++) {
		struct verify_case c = draft->c;

		c.mode = mode;
		snprintf(c.name, sizeof(c.name), "%.*s-%d", LONGEST_NAME, draft->c.name, mode);
		err = draft->modes & 1 << mode ? add_case(cases, &c) : 0;
	}
	return err;
}

static int begin_case(struct file_parser *parser, struct line *line)
{
	int err = parser->in_case ? finish(parser->cases, &parser->current) : 0;

	if (!parser->in_case)
		parser->common = parser->current;
	parser->in_case = true;
	parser->current = parser->common;
	return err ?: set_name(line, line_word(line));
}

static int parse_modes(struct draft *draft, struct line *line)
{
	int64_t mode;
	char *word;

	for (char *comma; (comma = strchr(line->rest, ','));)
		*comma = ' ';
	draft->modes = 0;
	while ((word = line_word(line)) || !draft->modes) {
		if (!word || parse_integer(word, 0, NR_MODES - 1, &mode))
			return line_refuse(line, "modes takes numbers from 0 to %d", NR_MODES - 1);
		draft->modes |= 1 << mode;
	}
	return 0;
}

static int parse_keyword(struct file_parser *parser, struct line *line, int keyword)
{
	struct verify_case *c = line->c;
	bool *const flags[] = { &c->quiet, &c->in_grid, &c->only_with_all, &c->unsteady };

	switch (keyword) {
	case STEP_FILL ... STEP_START:
		return parse_step(line, keyword);
	case KEY_ALLOCATE:
		return parse_allocate(line);
	case KEY_MEASURE:
		return parse_measure(line);
	case KEY_SET:
		return parse_setting(line);
	case KEY_MODES:
		return parse_modes(&parser->current, line);
	case KEY_EXPECT:
		return parse_expectation(line);
	case KEY_DEPARTURE:
		return parse_departure(line);
	case KEY_SIGNATURE:
		return parse_signature(line);
	case KEY_CASE:
		return begin_case(parser, line);
	case KEY_WHY:
		c->why = line_rest(line);
		break;
	case KEY_GUEST:
		if (parser->in_case)
			return line_refuse(line, "all cases share one guest: move this line up");
		c->guest = line_rest(line);
		c->guest_line = line->number;
		break;
	default:
		*flags[keyword - KEY_QUIET] = true;
	}
	return 0;
}

/* In a command, it is for the shell to say what is a comment. */
static void trim(char *text, bool is_command)
{
	char *end = text;

	while (*end && (is_command || *end != '#' || (end > text && !isblank(end[-1]))))
		end++;
	while (end > text && isblank(end[-1]))
		end--;
	*end = '\0';
}

static int parse_line(struct file_parser *parser, struct line *line)
{
	int keyword, err;

	line->keyword = line_word(line);
	if (!line->keyword || *line->keyword == '#')
		return 0;
	keyword = line_choose(line, "keyword", line->keyword, keywords);
	if (keyword < 0)
		return keyword;
	trim(line->rest, keyword == STEP_RUN || keyword == STEP_START || keyword == KEY_MEASURE);
	err = parse_keyword(parser, line, keyword);
	if (!err && *line->rest)
		return line_refuse(line, "'%.60s' is more than %s takes", line->rest,
				   line->keyword);
	return err;
}

int cases_parse(struct case_list *cases, const char *path, char *text)
{
	struct file_parser parser = {
		cases,
		.current.c = { .file = path, .mode = UNKNOWN, .unmapped_ratio = UNKNOWN },
	};
	int err = 0;

	*APPEND(cases->texts, cases->nr_texts) = text;
	name_after_file(&parser.current.c);
	if (starts_with(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	for (int number = 1; !err && *text; number++) {
		struct line line = { path, number, .rest = text, .c = &parser.current.c };
		char *end = text + strcspn(text, "\r\n");

		text = end + (*end != '\0') + starts_with(end, "\r\n");
		*end = '\0';
		err = parse_line(&parser, &line);
	}
	return err ?: finish(cases, &parser.current);
}

int cases_read(struct case_list *cases, const char *path)
{
	FILE *file = fopen(path, "re");
	char *text AUTO_FREE = xcalloc(MOST_BYTES + 2, 1);
	size_t size = file ? fread(text, 1, MOST_BYTES + 1, file) : 0;
	int err = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (err)
		return fail(-EINVAL, "cannot read %s: %s", path, strerror(err));
	if (size > MOST_BYTES)
		return fail(-EINVAL, "%s is over %s, the limit for an experiment", path,
			    BYTES(MOST_BYTES));
	if (strlen(text) != size)
		return fail(-EINVAL, "%s is not plain text: if it is UTF-16, save it as UTF-8",
			    path);
	return cases_parse(cases, path, xstrdup(text));
}

#define FILES(X) X(clean) X(mapped) X(dirty) X(tmpfs) X(anon) X(limits) X(routes) X(requests)
#define PATH(name) "experiments/catalogue/" #name ".experiment"

#define EMBED(name)                                                 \
	__asm__(".pushsection .rodata\ncatalogue_" #name            \
		":\n.incbin \"" PATH(name) "\"\n"                   \
					   ".byte 0\n.popsection"); \
	extern const char catalogue_##name[] __attribute__((visibility("hidden")));
FILES(EMBED)

static int by_mode(const void *a, const void *b)
{
	return COMPARE(((const struct verify_case *)a)->mode,
		       ((const struct verify_case *)b)->mode);
}

static void read_one(struct case_list *cases, const char *path, const char *text)
{
	size_t first = cases->count;

	if (cases_parse(cases, path, xstrdup(text)))
		abort();
	if (cases->items[first].in_grid)
		sort(cases->items + first, cases->count - first, sizeof(*cases->items), by_mode);
}

void catalogue_read(struct case_list *cases)
{
#define READ(name) read_one(cases, PATH(name), catalogue_##name);
	FILES(READ)
}
