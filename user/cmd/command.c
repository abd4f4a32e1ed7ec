// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/command.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/units.h"

static int no_pids(void)
{
	return fail(-EINVAL, "-p got no PID: if it came from pidof, that program is not running");
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int option;

	opterr = 0;
	option = getopt_long(argc, argv, letters, options, NULL);
	if (option == ':' && optopt == 'p' && !strcmp(argv[optind - 1], "-p"))
		no_pids();
	else if (option == ':')
		complain("%s needs a value: see --help", argv[optind - 1]);
	else if (option == '?' && optopt > 0 && optopt < 0x80 && !strchr(letters, optopt))
		complain("unknown option -%c: see --help", optopt);
	else if (option == '?')
		complain("unknown option %s: see --help", argv[optind - 1]);
	return option == ':' ? '?' : option;
}

static int add_pids(struct pid_list *list, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	int err = 0;

	while (!err && (word = strsep(&rest, ", \t\n"))) {
		bool listed = false;
		int64_t pid;

		if (!*word)
			continue;
		if (parse_integer(word, 1, INT_MAX, &pid)) {
			err = fail(-EINVAL, "'%s' is no PID: for a name, use -p $(pidof NAME)",
				   word);
			break;
		}
		for (size_t i = 0; i < list->count; i++)
			listed |= list->pids[i] == pid;
		if (!listed)
			*APPEND(list->pids, list->count) = (int)pid;
	}
	free(copy);
	return err;
}

int take_pids(int argc, char **argv, struct pid_list *list)
{
	int err;

	/* After an empty $(pidof ...), the next option stands where the PIDs should. */
	if (optarg[0] == '-' || !optarg[strspn(optarg, ", \t\n")])
		return no_pids();
	err = add_pids(list, optarg);
	while (!err && optind < argc && isdigit((unsigned char)argv[optind][0]))
		err = add_pids(list, argv[optind++]);
	return err;
}
