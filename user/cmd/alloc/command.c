// SPDX-License-Identifier: GPL-2.0-only
/* numatrace alloc: touch anonymous memory, and show where it landed. */
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/output.h"
#include "cmd/workload.h"
#include "util/units.h"

static const char help[] =
	"Usage: numatrace alloc --size SIZE [OPTIONS]\n"
	"\n"
	"Touch anonymous memory. Print the time taken, where the pages landed, and each\n"
	"node's free and cached memory before and after.\n"
	"\n"
	"  -s, --size SIZE      how much, such as 256M\n" WORKLOAD_HELP
	"      --huge           ask for transparent huge pages; otherwise none are used\n"
	"      --hold           keep the memory until standard input ends\n"
	"\n"
	"Examples:\n"
	"  numatrace alloc --cpu 0 --size 256M\n"
	"  numatrace -- numatrace alloc --cpu 0 --policy bind:0 --size 1G\n";

static int allocate(struct workload *workload, bool huge, bool hold)
{
	struct region region = {};
	int err, status;

	if (huge && huge_page_bytes() == UNKNOWN)
		return fail(STATUS_FAILED, "transparent huge pages are off: see %s",
			    setting_sources[SETTING_THP_ENABLED].path);
	err = region_map(&region, workload->size_bytes, huge);
	if (err)
		return fail(STATUS_FAILED, "cannot map %s: %s: give a smaller --size",
			    BYTES(workload->size_bytes), strerror(-err));
	workload_start(workload);
	pages_write(region.start, region.bytes);
	workload_stop(workload);
	err = pages_locate(region.start, region.bytes, &workload->landed);
	if (err)
		status = fail(STATUS_FAILED, "cannot ask where the pages are: move_pages: %s",
			      strerror(-err));
	else
		status = workload_report(workload, "Touched");
	while (!status && hold && getchar() != EOF)
		;
	region_unmap(&region);
	return status;
}

static int run_alloc(int argc, char **argv)
{
	enum { HUGE = 256, HOLD };
	static const struct option options[] = {
		WORKLOAD_OPTIONS,
		{ "huge", no_argument, NULL, HUGE },
		{ "hold", no_argument, NULL, HOLD },
		{},
	};
	struct workload workload = { .cpu = UNKNOWN };
	bool huge = false, hold = false;
	int option, status;

	while ((option = next_option(argc, argv, WORKLOAD_LETTERS, options)) != -1) {
		if (option == 'h')
			return print_help(help);
		if (option == HUGE)
			huge = true;
		else if (option == HOLD)
			hold = true;
		else if (workload_option(&workload, option))
			return STATUS_USAGE;
	}
	if (optind < argc || !workload.size_bytes)
		return fail(STATUS_USAGE, "alloc takes --size SIZE and no argument: see --help");
	status = workload_place(&workload) ?: allocate(&workload, huge, hold);
	workload_free(&workload);
	return status;
}

const struct command alloc_command = {
	.name = "alloc",
	.summary = "a workload: touch anonymous memory",
	.run = run_alloc,
};
