// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/doctor/output.h"

#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/doctor/rules.h"
#include "cmd/output.h"

static const char help[] =
	"Usage: numatrace doctor [OPTIONS]\n"
	"\n"
	"Show the machine's nodes and the settings that bear on placement, say what is\n"
	"wrong with them, and list what numatrace can trace here. Needs no root.\n"
	"\n"
	"      --sysroot DIR   read the sys and proc saved under DIR instead\n"
	"  -j, --json          print JSON\n"
	"  -h, --help          print this help\n"
	"\n"
	"Examples:\n"
	"  numatrace doctor\n"
	"  numatrace doctor --sysroot sosreport-db1\n"
	"  numatrace doctor -j | jq -r '.findings[].id'\n";

enum { OPT_SYSROOT = 0x100 };

static const struct option options[] = {
	{ "sysroot", required_argument, NULL, OPT_SYSROOT },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static bool is_sysroot(const char *root)
{
	char *sys = xasprintf("%s/sys", root), *proc = xasprintf("%s/proc", root);
	bool found = *root && (!access(sys, X_OK) || !access(proc, X_OK));

	free(proc);
	free(sys);
	return found;
}

static int examine(const char *root, bool json)
{
	struct findings findings = {};
	struct checkup checkup;
	struct effects effects;

	checkup_read(&checkup, root);
	find_in_checkup(&checkup, &findings);
	effects_explain(&effects, &checkup);
	if (json)
		json_print_line(stdout, checkup_to_json(&checkup, &effects, &findings));
	else
		checkup_print(&checkup, &effects, &findings, stdout);
	effects_free(&effects);
	findings_free(&findings);
	checkup_free(&checkup);
	return finish_output(STATUS_DONE);
}

static int run_doctor(int argc, char **argv)
{
	const char *root = NULL;
	bool json = false;
	int option;

	while ((option = next_option(argc, argv, ":jh", options)) != -1) {
		if (option == 'h')
			return print_help(help);
		if (option == 'j')
			json = true;
		else if (option == OPT_SYSROOT)
			root = optarg;
		else
			return STATUS_USAGE;
	}
	if (optind < argc)
		return fail(STATUS_USAGE, "doctor takes no '%s': for a folder, use --sysroot",
			    argv[optind]);
	if (root && !is_sysroot(root))
		return fail(
			STATUS_FAILED,
			"'%s' holds no readable sys or proc: unpack the archive, and name its top",
			root);
	return examine(root ?: "", json);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "topology, settings and what is wrong with them",
	.run = run_doctor,
};
