// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/output.h"

#include <stdio.h>

#include "util/base.h"

int finish_output(int status)
{
	if (fflush(stdout) || ferror(stdout))
		return fail(STATUS_FAILED, "cannot write the output: %m");
	return status;
}

int print_help(const char *help)
{
	fputs(help, stdout);
	return finish_output(STATUS_DONE);
}
