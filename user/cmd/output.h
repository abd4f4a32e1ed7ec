/* SPDX-License-Identifier: GPL-2.0-only */
/* Ending a subcommand's output. Both return an exit status. */
#pragma once

/* @status, unless stdout could not be written: then complain and fail. */
int finish_output(int status);

int print_help(const char *help);
