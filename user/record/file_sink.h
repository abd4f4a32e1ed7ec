/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording in one file, FIFO or device, as -o makes it. */
#pragma once

#include "record/sink.h"

/*
 * Claim @path, which must outlive the sink. The first write replaces what the file held; if none
 * comes, all is left as it was. An error ends the recording. Complains and returns NULL on failure.
 */
struct sink *file_sink_open(const char *path);
