// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/output.h"
#include "util/json.h"

extern const struct command trace_command;
extern const struct command report_command;
extern const struct command where_command;
extern const struct command doctor_command;
extern const struct command latency_command;
extern const struct command fill_command;
extern const struct command alloc_command;
extern const struct command verify_command;

static const struct command *const commands[] = {
	&report_command, &where_command, &doctor_command, &latency_command,
	&fill_command,	 &alloc_command, &verify_command, NULL,
};

static int print_overview(int argc, char **argv)
{
	int status = trace_command.run(argc, argv);

	puts("\nSubcommands, each with a --help of its own:");
	for (size_t i = 0; commands[i]; i++)
		printf("  %-9s%s\n", commands[i]->name, commands[i]->summary);
	return status ?: finish_output(STATUS_DONE);
}

int main(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "";

	json_seed();
	for (size_t i = 0; commands[i]; i++)
		if (!strcmp(first, commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1);
	if (!strcmp(first, "--help") || !strcmp(first, "-h"))
		return print_overview(argc, argv);
	return trace_command.run(argc, argv);
}
