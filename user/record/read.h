/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording, read back. The input is not trusted. See docs/recording.md. */
#pragma once

#include "model/recording.h"

/* Prints nothing. Returns -EINVAL on failure; either way the recording is to be freed. */
int recording_read(struct recording *recording, FILE *in, const char *name);
void recording_free(struct recording *recording);
