/* SPDX-License-Identifier: GPL-2.0-only */
/* Machine code that is cached away from the threads that run it. */
#pragma once

#include "findings/finding.h"
#include "inspect/snapshot.h"

/* Adds a remote_executable for each such file, with all the processes that it slows alike. */
void find_remote_executables(const struct snapshot *snapshot, struct findings *findings);
