// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/command.h"

int finish_output(int status)
{
	if (fflush(stdout) || ferror(stdout))
		status = fail(STATUS_FAILED, "cannot write the output: %m");
	clearerr(stdout);
	return status;
}
