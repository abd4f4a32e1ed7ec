// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "commands/command.h"

extern const struct command where_command;
extern const struct command doctor_command;
extern const struct command latency_command;

static const struct command *const commands[] = {
	&where_command,
	&doctor_command,
	&latency_command,
	NULL,
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && commands[i]; i++)
		if (!strcmp(argv[1], commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1);
	return fail(STATUS_USAGE, "unknown command");
}
