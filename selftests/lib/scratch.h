/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "lib/child.h"

/* Declare a fixture whose tests each run in an empty folder of their own. */
#define FIXTURE_IN_SCRATCH_FOLDER(name)                        \
	FIXTURE(name)                                          \
	{                                                      \
		char path[32];                                 \
	};                                                     \
	FIXTURE_SETUP(name)                                    \
	{                                                      \
		strcpy(self->path, "/tmp/numatrace-XXXXXX");   \
		if (!mkdtemp(self->path) || chdir(self->path)) \
			die("cannot make a folder: %m");       \
	}                                                      \
	FIXTURE_TEARDOWN(name)                                 \
	{                                                      \
		must("rm -r %s", self->path);                  \
	}
