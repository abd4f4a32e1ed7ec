/* SPDX-License-Identifier: GPL-2.0-only */
/* A subcommand. From its table of options, parsing, --help and completion all follow. */
#pragma once

#include "model/finding.h"
#include "util/clock.h"

/* The values of an option that may be repeated. */
struct text_list {
	const char **items;
	size_t count;
};

/*
 * A row gives the first four members in order, and then names where the value goes:
 *
 *	{ "keep", 0, "TIME", "delete what is older", .duration_ns = &options.keep_ns },
 *
 * A row with nothing but @help is a line of text in --help. An empty row ends the table.
 */
struct command_option {
	const char *name;
	char letter; /* 0 if there is no short form */
	const char *value; /* its name in --help, or NULL. FILE, OUT and DIR complete as paths. */
	const char *help;

	/* Set exactly one of these. It decides how the value is parsed. */
	bool *flag;
	const char **text;
	struct text_list *texts;
	int64_t *number, *size_bytes, *duration_ns;
	unsigned int *choice; /* gets the value's index in @choices, so it can point to an enum */
	struct pids *pids;
	struct moment *moment;
	int (*take)(char *value); /* for anything else; complains and returns nonzero to refuse */

	int64_t least, most; /* the range of a number, size or duration; a @most of 0 is no limit */
	/* This ends with NULL. Completion offers its words for any kind of value. */
	const char *const *choices;
	const char *refusal; /* what to say of a bad number, size or choice; %s is the value */
};

// clang-format off
#define JSON_OPTION(json) { "json", 'j', NULL, "print JSON", .flag = (json) }
#define VERBOSE_OPTION(verbose)							\
	{ "verbose", 'v', NULL, "print every table, not only the verdict's", .flag = (verbose) }
#define SPAN_OPTIONS(since, until)						\
	{ "since", 0, "TIME", "start at 02:10, -1h (ago) or +15s (from the start)",	\
	  .moment = (since) },								\
	{ "until", 0, "TIME", "end there; a date may come first: '2026-12-25 02:20'",	\
	  .moment = (until) }
// clang-format on

/*
 * Store the options of @argv, and leave optind at the first operand. Options may follow
 * operands, unless @stop_at_operand. Returns 0, OPTIONS_WANT_HELP, or -EINVAL after complaining.
 */
#define OPTIONS_WANT_HELP 1
int options_parse(const struct command_option *options, bool stop_at_operand, int argc,
		  char **argv);

void options_print_help(const struct command_option *options);

/* Print a line for each spelling of each option: the spelling, the value's name, the choices. */
void options_print_completions(const struct command_option *options);

/* What may follow the options. */
enum operands { OPERANDS_NONE, OPERANDS_FILES, OPERANDS_COMMAND };

/* Each subcommand defines one of these in its own folder, and main.c lists them. */
struct command {
	const char *name;
	const char *summary; /* for the list in "numatrace --help" */
	const char *usage, *examples; /* what --help prints above and below the options */
	const struct command_option *options;
	enum operands operands;
	/*
	 * Called once the options are stored. @operands ends with NULL, and it is for this
	 * function to refuse those that it has no use for. Returns an exit status.
	 */
	int (*run)(int count, char **operands);
};

/* Flush stdout and return @status, or complain and fail. main() does so after every command. */
int finish_output(int status);
