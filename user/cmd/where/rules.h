/* SPDX-License-Identifier: GPL-2.0-only */
/* Machine code that is cached away from the threads that run it. */
#pragma once

#include "cmd/where/snapshot.h"
#include "model/finding.h"

/* Adds a remote_executable for each such file, with all the processes that it slows alike. */
void find_remote_executables(const struct snapshot *snapshot, struct findings *findings);
