// SPDX-License-Identifier: GPL-2.0-only
/* The single lines of an experiment file: its steps, settings, departures and conditions. */
#include <ctype.h>

#include "lab/verify/experiment.h"
#include "sys/host.h"
#include "util/text.h"
#include "util/units.h"

int line_refuse(const struct line *line, const char *format, ...)
{
	char *cause AUTO_FREE = NULL;
	va_list args;

	va_start(args, format);
	cause = xvasprintf(format, args);
	va_end(args);
	return line->number ? fail(-EINVAL, "%s:%d: %s", line->file, line->number, cause) :
			      fail(-EINVAL, "%s: %s", line->file, cause);
}

char *line_word(struct line *line)
{
	char *word = line->rest + strspn(line->rest, " \t"), *end = word + strcspn(word, " \t");

	line->rest = end + strspn(end, " \t");
	*end = '\0';
	return *word ? word : NULL;
}

char *line_rest(struct line *line)
{
	char *text = line->rest;

	line->rest += strlen(text);
	return text;
}

int line_choose(const struct line *line, const char *what, const char *word,
		const char *const *choices)
{
	char *listed AUTO_FREE = NULL;

	for (int i = 0; choices[i]; i++) {
		if (word && !strcasecmp(word, choices[i]))
			return i;
		text_join(&listed, choices[i + 1] ? ", " : " or ", "%s", choices[i]);
	}
	return word ? line_refuse(line, "'%.60s' is no %s: write %s", word, what, listed) :
		      line_refuse(line, "%s needs a %s: write %s", line->keyword, what, listed);
}

/* Refuse a line that would add to a list of @count items, if that is full. */
static int line_check_room(const struct line *line, size_t count)
{
	return count < MOST_IN_CASE ?
		       0 :
		       line_refuse(line, "a case has at most %d lines of this kind", MOST_IN_CASE);
}

#define MOST_THREADS 256
#define LARGEST_ORDER 10

/* Take the next "name=value". Returns the name's index, or -ENOENT at the end of the line. */
static int next_option(struct line *line, const char *const *names, char **value)
{
	char *name = line_word(line);

	if (!name)
		return -ENOENT;
	*value = strchr(name, '=');
	if (!*value || !(*value)[1])
		return line_refuse(line, "'%.60s' is not of the form name=value, as in %s=...",
				   name, names[0]);
	*(*value)++ = '\0';
	return line_choose(line, "option here", name, names);
}

static int take_size(const struct line *line, const char *text, int64_t *bytes)
{
	if (parse_size(text, bytes) || *bytes < 64 * KIB || *bytes > 1024 * 1024 * GIB)
		return line_refuse(line, "'%.60s' is no size of 64K or more, such as 16M", text);
	return 0;
}

/* Read a node's number or role. */
static int line_node(const struct line *line, const char *text, int *node)
{
	static const char *const roles[] = { "home", "other", "near", "far", NULL };
	int64_t number;
	int role;

	if (!parse_integer(text, 0, MAX_NODES - 1, &number)) {
		*node = (int)number;
		return 0;
	}
	role = line_choose(line, "node's number or role", text, roles);
	*node = ROLE_HOME - role;
	return role < 0 ? role : 0;
}

static int take_command(struct line *line, const char **command)
{
	*command = line_rest(line);
	return **command ? 0 : line_refuse(line, "%s needs a command", line->keyword);
}

static int take_step_options(struct line *line, struct step *step)
{
	static const char *const sized[] = { "size", "node", NULL };
	static const char *const held[] = { "plus", "node", "at", NULL };
	static const char *const watermarks[] = { "low", "high", NULL };
	int option, result = 0;
	char *value;

	while (result >= 0 && (option = next_option(line, step->kind == STEP_HOLD ? held : sized,
						    &value)) != -ENOENT) {
		if (option < 0)
			return option;
		if (option == 0)
			result = take_size(line, value, &step->bytes);
		else if (option == 1)
			result = line_node(line, value, &step->node);
		else
			step->at_high =
				(result = line_choose(line, "watermark", value, watermarks)) > 0;
	}
	return result < 0 ? result : 0;
}

static int check_order(const struct line *line)
{
	if (!line->c->request.line)
		return 0;
	return line_refuse(line, "the request in line %d must be the case's last step",
			   line->c->request.line);
}

int parse_step(struct line *line, enum step_kind kind)
{
	struct verify_case *c = line->c;
	struct step step = { kind, line->number, ROLE_HOME };
	int err = check_order(line) ?: line_check_room(line, c->nr_steps);

	if (err)
		return err;
	if (kind == STEP_FILL) {
		int fill = line_choose(line, "kind of memory", line_word(line), fill_names);

		if (fill < 0)
			return fill;
		step.fill = fill;
	}
	err = kind == STEP_RUN || kind == STEP_START ? take_command(line, &step.command) :
						       take_step_options(line, &step);
	c->steps[c->nr_steps++] = step;
	return err;
}

int parse_allocate(struct line *line)
{
	static const char *const names[] = { "size", "kind", "route", "threads", "order", NULL };
	static const char *const kinds[] = { "pages",	"huge",	  "read",   "write",
					     "movable", "kernel", "nowait", NULL };
	static const char *const routes[] = {
		"local",  "preferred",	"preferred-many",
		"bind",	  "interleave", "weighted-interleave",
		"cpuset", "remote-cpu", "near",
		"far",	  NULL,
	};
	struct request *request = &line->c->request;
	int option, result = check_order(line);
	int64_t threads = 1, order = 0;
	char *value;

	while (result >= 0 && (option = next_option(line, names, &value)) != -ENOENT) {
		if (option < 0)
			return option;
		if (option == 0)
			result = take_size(line, value, &request->bytes);
		else if (option == 1)
			request->kind = result = line_choose(line, "kind of request", value, kinds);
		else if (option == 2)
			request->route = result = line_choose(line, "route", value, routes);
		else if (option == 4 && parse_integer(value, 0, LARGEST_ORDER, &order))
			result = line_refuse(line, "order takes a number from 0 to %d",
					     LARGEST_ORDER);
		else if (option == 3 && parse_integer(value, 1, MOST_THREADS, &threads))
			result = line_refuse(line, "threads takes a number from 1 to %d",
					     MOST_THREADS);
	}
	if (result < 0)
		return result;
	request->line = line->number;
	request->threads = (int)threads;
	request->order = (int)order;
	if (order && !case_needs_module(line->c))
		return line_refuse(line, "an order needs kind=movable, kernel or nowait");
	if (threads > 1 && case_requests_cache(line->c))
		return line_refuse(line, "requests for the page cache take no threads");
	if (case_needs_module(line->c) && (threads > 1 || request->route != ROUTE_LOCAL))
		return line_refuse(line, "the module's requests take neither threads nor a route");
	return 0;
}

int parse_measure(struct line *line)
{
	int err = check_order(line);

	line->c->request = (struct request){ line->number, REQUEST_COMMAND };
	return err ?: take_command(line, &line->c->request.command);
}

static int find_path(const struct line *line, const char *name, struct assignment *setting)
{
	bool is_path = *name == '/';
	size_t prefix = is_path ? 0 : strlen("/proc/sys/");

	if (prefix + strlen(name) >= sizeof(setting->path))
		return line_refuse(line, "the name '%.60s...' is too long", name);
	if (is_path ? strstr(name, "..") ||
			      !(starts_with(name, "/sys/") || starts_with(name, "/proc/sys/")) :
		      !strpbrk(name, "./"))
		return line_refuse(line,
				   "'%.60s' is no setting: write a sysctl such as vm.swappiness, "
				   "or a file under /sys",
				   name);
	snprintf(setting->path, sizeof(setting->path), "%s%s", is_path ? "" : "/proc/sys/", name);
	for (char *at = setting->path + prefix; !is_path && *at; at++)
		*at = *at == '.' ? '/' : tolower(*at);
	return 0;
}

static int set_mode(const struct line *line, const char *value)
{
	int64_t mode;

	if (parse_integer(value, 0, NR_MODES - 1, &mode))
		return line_refuse(line, "vm.zone_reclaim_mode takes a number from 0 to %d",
				   NR_MODES - 1);
	line->c->mode = (int)mode;
	return 0;
}

static int set_unmapped_ratio(const struct line *line, const char *value)
{
	static const char *const words[] = { "below-fill", "above-fill", NULL };
	int64_t ratio;
	int word;

	if (!parse_integer(value, 0, 100, &ratio)) {
		line->c->unmapped_ratio = (int)ratio;
		return 0;
	}
	word = line_choose(line, "percentage", value, words);
	line->c->unmapped_ratio = UNMAPPED_BELOW_FILL - word;
	return word < 0 ? word : 0;
}

static int assign(const struct line *line, const char *text)
{
	const char *name = strndupa(text, strcspn(text, " \t="));
	struct assignment setting = { line->number, text + strlen(name) };
	struct verify_case *c = line->c;
	size_t at = 0;
	int err;

	setting.value += strspn(setting.value, " \t=");
	if (!*name || !*setting.value)
		return line_refuse(line, "give a name and a value, as in vm.swappiness=10");
	err = find_path(line, name, &setting);
	if (err)
		return err;
	if (!strcmp(setting.path, knob_path(KNOB_MODE)))
		return set_mode(line, setting.value);
	if (!strcmp(setting.path, knob_path(KNOB_UNMAPPED_RATIO)))
		return set_unmapped_ratio(line, setting.value);
	if (!strcmp(setting.path, knob_path(KNOB_LRU_GEN)))
		return line_refuse(line, "choose the LRU with --lru, so that the results name it");
	while (at < c->nr_settings && strcmp(c->settings[at].path, setting.path) != 0)
		at++;
	err = line_check_room(line, at);
	if (err)
		return err;
	c->settings[at] = setting;
	c->nr_settings += at == c->nr_settings;
	return 0;
}

int parse_setting(struct line *line)
{
	return assign(line, line_rest(line));
}

int case_override(struct verify_case *c, const char *assignment)
{
	return assign(&(struct line){ "--set", .c = c }, assignment);
}

int parse_departure(struct line *line)
{
	struct departure *departure;

	if (line->c->nr_departures == MOST_DEPARTURES)
		return line_refuse(line, "a case has at most %d departures", MOST_DEPARTURES);
	departure = &line->c->departures[line->c->nr_departures++];
	departure->name = line_word(line);
	departure->text = line_rest(line);
	return *departure->text ? 0 :
				  line_refuse(line, "departure needs a name and an explanation");
}

#define SIGNS "<>=!"

static const char *const figure_names[] = {
	"local",	 "remote",     "placed", "failed",  "evicted", "kept",
	"swapped",	 "written",    "kswapd", "stalled", "stalls",  "passes",
	"failed-passes", "huge-pages", "vmstat", NULL,
};

static int take_counter(const struct line *line, const char *name, struct condition *condition)
{
	snprintf(condition->counter, sizeof(condition->counter), "%s", name ?: "");
	for (char *at = condition->counter; *at; at++)
		*at = (char)tolower(*at);
	if (!*condition->counter)
		return line_refuse(line, "name a counter of /proc/vmstat, as in vmstat.numa_miss");
	if (!vmstat_is_counter(condition->counter))
		return line_refuse(
			line,
			"%s is a level that can fall, and only a counter's growth is compared",
			condition->counter);
	return 0;
}

static int take_figure(const struct line *line, char *name, struct condition *condition)
{
	int figure = line_choose(line, "figure", strsep(&name, "."), figure_names);

	if (figure < 0)
		return figure;
	condition->figure = figure;
	condition->node = UNKNOWN;
	if (figure == FIGURE_VMSTAT)
		return take_counter(line, name, condition);
	if (name && figure != FIGURE_PLACED && figure != FIGURE_EVICTED && figure != FIGURE_KEPT)
		return line_refuse(line, "only placed, evicted and kept are known by node");
	return name ? line_node(line, name, &condition->node) : 0;
}

static int take_sign(const struct line *line, const char *sign, struct condition *condition)
{
	/* The index, plus one, is the sum of the IF_* for which the sign holds. */
	static const char *const signs[] = { "<", "=", "<=", ">", "!=", ">=", NULL };
	const char *given = !strcmp(sign, "==") ? "=" : *sign ? sign : NULL;
	int index = line_choose(line, "comparison", given, signs);

	condition->holds = index + 1;
	return index < 0 ? index : 0;
}

/*
 * A number without a unit is a fraction up to 1.0, a percentage up to 100, and bytes beyond that.
 * Only a plain 1 is a byte too, as in "evicted >= 1".
 */
static int take_value(const struct line *line, const char *text, struct condition *condition)
{
	size_t digits = strspn(text, "0123456789.");
	const char *unit = text + digits + strspn(text + digits, " \t");
	char *end;
	double number = strtod(text, &end);
	bool is_number = digits && end == text + digits, is_bare = is_number && !*unit;

	if (condition->figure > FIGURE_STALLED)
		return parse_integer(text, 0, INT64_MAX, &condition->value) ?
			       line_refuse(line, "'%.60s' is no count: write a whole number",
					   text) :
			       0;
	if (is_bare && !number)
		return 0;
	if (condition->figure == FIGURE_STALLED)
		return *unit && !parse_duration(text, &condition->value) ?
			       0 :
			       line_refuse(line, "'%.60s' is no time: write 0, or one such as 5ms",
					   text);
	if (is_number && !strcmp(unit, "%") && number <= 10000)
		condition->share = number / 100;
	else if (is_bare && number <= 100 && (number != 1 || strchr(text, '.')))
		condition->share = number <= 1 ? number : number / 100;
	else if ((!is_number && !*unit) || parse_size(text, &condition->value))
		return line_refuse(line,
				   "'%.60s' is no amount: write 0, a size such as 4M, or a share "
				   "such as 95%% or 0.95",
				   text);
	/* Wherever the condition is quoted, it then says how it was read. */
	if (is_bare && number >= 1 && condition->share != number)
		strncat(condition->text, condition->share ? "%" : "B",
			sizeof(condition->text) - strlen(condition->text) - 1);
	return 0;
}

int parse_condition(const struct line *line, const char *text, struct condition *condition)
{
	char *name = strndupa(text, strcspn(text, SIGNS " \t"));
	const char *sign = text + strlen(name), *value;

	*condition = (struct condition){ line->number };
	snprintf(condition->text, sizeof(condition->text), "%s", text);
	sign += strspn(sign, " \t");
	value = sign + strspn(sign, SIGNS);
	sign = strndupa(sign, value - sign);
	value += strspn(value, " \t");
	if (take_figure(line, name, condition) || take_sign(line, sign, condition))
		return -EINVAL;
	return take_value(line, value, condition);
}

static int take_condition(struct line *line, struct conditions *conditions)
{
	int err = line_check_room(line, conditions->count);

	return err   ?:
		       parse_condition(line, line_rest(line),
				       &conditions->items[conditions->count++]);
}

/*
 * A kernel that reclaims keeps nearly all of a request, and one that does not keeps next to none.
 * The lines are drawn at a quarter and at three quarters, so that the per-CPU lists and the odd
 * wake-up of kswapd cannot move a verdict.
 */
static const struct promise promises[] = {
	{ "spill", "the fill stays and new pages spill", { "evicted <= 25%", "local <= 25%" } },
	{ "no-pass", "no reclaim pass starts", { "passes = 0", "evicted <= 25%" } },
	{ "reclaim",
	  "the fill is reclaimed and new pages stay",
	  { "local >= 75%", "evicted > 25%" },
	  .needs_fill = true },
	{ "confined", "every new page stays on the node", { "remote = 0" }, .any_reclaim = true },
	{ "write", "reclaim writes the fill out", { "written > 25%" }, .needs_fill = true },
	{ "shrink", "the slab shrinks", { "kept <= 75%" }, .needs_fill = true },
	{ "off-at-boot", "the kernel boots in mode 0", .at_boot = true },
};

int parse_expectation(struct line *line)
{
	const char *names[ARRAY_SIZE(promises) + 2] = { "nothing" };
	bool is_condition = strpbrk(line->rest, SIGNS " \t.");
	int index;

	for (const char *const *figure = figure_names; *figure; figure++)
		is_condition |= !strcasecmp(line->rest, *figure);
	if (is_condition)
		return take_condition(line, &line->c->expected);
	for (size_t i = 0; i < ARRAY_SIZE(promises); i++)
		names[i + 1] = promises[i].name;
	index = line_choose(line, "promise", line_word(line), names);
	if (index >= 0 && line->c->promise)
		return line_refuse(line, "the case has a promise already");
	line->c->promise = index > 0 ? &promises[index - 1] : NULL;
	return MIN(index, 0);
}

int parse_signature(struct line *line)
{
	if (!line->c->nr_departures)
		return line_refuse(line, "a signature belongs after a departure line");
	return take_condition(line, &line->c->departures[line->c->nr_departures - 1].signature);
}
