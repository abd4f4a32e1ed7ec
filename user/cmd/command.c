// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/command.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>

#include "util/text.h"
#include "util/units.h"

#define PID_SEPARATORS ", \t\n"
#define FIRST_LONG_CODE 0x100

#define for_each_option(option, table) \
	for (const struct command_option *option = (table); (option)->help; (option)++)

static int no_pids(void)
{
	return fail(
		-EINVAL,
		"-p got no PID: if pidof found none, the program is not running or has another name, such as mariadbd for mysqld");
}

static int add_pids(struct pids *list, const char *text)
{
	char *copy AUTO_FREE = xstrdup(text), *rest = copy, *word;

	while ((word = strtok_r(rest, PID_SEPARATORS, &rest))) {
		int64_t pid;

		if (parse_integer(word, 1, INT_MAX, &pid))
			return fail(-EINVAL, "'%s' is no PID: for a name, use -p $(pidof NAME)",
				    word);
		pids_add(list, (int)pid);
	}
	return 0;
}

/* So that -p $(pidof NAME) works, further arguments count too if they start with a digit. */
static int take_pids(struct pids *list, char **argv)
{
	int err;

	/* After an empty $(pidof ...), the next option stands where the PIDs should. */
	if (optarg[0] == '-' || !optarg[strspn(optarg, PID_SEPARATORS)])
		return no_pids();
	err = add_pids(list, optarg);
	while (!err && argv[optind] && isdigit((unsigned char)argv[optind][0]))
		err = add_pids(list, argv[optind++]);
	return err;
}

static int refuse(const struct command_option *option)
{
	if (option->refusal)
		return fail(-EINVAL, option->refusal, optarg);
	return fail(-EINVAL, "--%s cannot take '%s': see --help", option->name, optarg);
}

static int take_duration(const struct command_option *option)
{
	const char *dashes = option->letter ? "-" : "--";
	const char *name = option->letter ? (char[]){ option->letter, '\0' } : option->name;

	if (parse_duration(optarg, option->duration_ns))
		return fail(-EINVAL,
			    "%s%s: '%s' is no duration: write 30s, 500ms or 1h30m, "
			    "with a unit after each number and the largest first",
			    dashes, name, optarg);
	if (*option->duration_ns < option->least)
		return fail(-EINVAL, "%s%s %s is too short: give at least %s", dashes, name, optarg,
			    DURATION(option->least));
	return option->most && *option->duration_ns > option->most ? refuse(option) : 0;
}

static int take_size(const struct command_option *option, int64_t most)
{
	if (parse_size(optarg, option->size_bytes) || *option->size_bytes < option->least ||
	    *option->size_bytes > most)
		return refuse(option);
	return 0;
}

static int take_choice(const struct command_option *option)
{
	for (*option->choice = 0; option->choices[*option->choice]; ++*option->choice)
		if (!strcmp(option->choices[*option->choice], optarg))
			return 0;
	return refuse(option);
}

static int take_option(const struct command_option *option, char **argv)
{
	int64_t most = option->most ?: INT64_MAX;

	if (option->take)
		return option->take(optarg) ? -EINVAL : 0;
	if (option->pids)
		return take_pids(option->pids, argv);
	if (option->moment && parse_moment(optarg, option->moment))
		return fail(-EINVAL,
			    "--%s: '%s' is no time: write -1h, +15s, 02:10 or '2026-12-25 02:10'",
			    option->name, optarg);
	if (option->duration_ns)
		return take_duration(option);
	if (option->size_bytes)
		return take_size(option, most);
	if (option->choice)
		return take_choice(option);
	if (option->number && parse_integer(optarg, option->least, most, option->number))
		return refuse(option);
	if (option->text)
		*option->text = optarg;
	if (option->texts)
		*APPEND(option->texts->items, option->texts->count) = optarg;
	if (option->flag)
		*option->flag = true;
	return 0;
}

/* What getopt_long() returns for the option. */
static int code_of(const struct command_option *option, const struct command_option *options)
{
	return option->letter ?: FIRST_LONG_CODE + (int)(option - options);
}

/* Act on one result of getopt_long(). */
static int take_code(const struct command_option *options, int code, const char *letters,
		     char **argv)
{
	const char *word = argv[optind - 1];

	for_each_option(option, options)
		if (code == code_of(option, options))
			return take_option(option, argv);
	if (code == 'h')
		return OPTIONS_WANT_HELP;
	if (code == ':' && optopt == 'p')
		return no_pids();
	if (code == ':')
		return fail(-EINVAL, "%s needs a value: see --help", word);
	if (optopt > 0 && optopt < 0x80 && !strchr(letters, optopt))
		return fail(-EINVAL, "unknown option -%c: see --help", optopt);
	return fail(-EINVAL, "unknown option %s: see --help", word);
}

int options_parse(const struct command_option *options, bool stop_at_operand, int argc, char **argv)
{
	/* The colon makes getopt_long() leave the complaining to us. */
	char *letters AUTO_FREE = xstrdup(stop_at_operand ? "+:h" : ":h");
	struct option *names AUTO_FREE = NULL;
	int code, result = 0;
	size_t count = 0;

	for_each_option(option, options) {
		if (option->letter)
			text_append(&letters, "%c%s", option->letter, option->value ? ":" : "");
		if (option->name)
			*APPEND(names, count) = (struct option){ option->name, !!option->value,
								 NULL, code_of(option, options) };
	}
	*APPEND(names, count) = (struct option){ "help", no_argument, NULL, 'h' };
	*APPEND(names, count) = (struct option){};
	while (!result && (code = getopt_long(argc, argv, letters, names, NULL)) != -1)
		result = take_code(options, code, letters, argv);
	return result;
}

static void print_help_line(const struct command_option *option, int width)
{
	printf(option->letter ? "  -%c, " : "      ", option->letter);
	printf("--%s %-*s  %s\n", option->name, width - (int)strlen(option->name),
	       option->value ?: "", option->help);
}

void options_print_help(const struct command_option *options)
{
	static const struct command_option help = { "help", 'h', NULL, "print this help" };
	size_t width = strlen(help.name);

	for_each_option(option, options)
		width = MAX(width, strlen(option->name ?: "") + strlen(option->value ?: ""));
	for_each_option(option, options) {
		if (option->name)
			print_help_line(option, (int)width);
		else
			puts(option->help);
	}
	print_help_line(&help, (int)width);
}

void options_print_completions(const struct command_option *options)
{
	for_each_option(option, options) {
		char *value AUTO_FREE = xstrdup(option->value ?: "");

		for (size_t i = 0; option->choices && option->choices[i]; i++)
			text_append(&value, " %s", option->choices[i]);
		if (option->letter)
			printf("-%c %s\n", option->letter, value);
		if (option->name)
			printf("--%s %s\n", option->name, value);
	}
	puts("-h\n--help");
}

int finish_output(int status)
{
	if (fflush(stdout) || ferror(stdout))
		status = fail(STATUS_FAILED, "cannot write the output: %m");
	clearerr(stdout);
	return status;
}
