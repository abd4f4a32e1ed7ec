/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording, read back. The input is not trusted. See docs/recording.md. */
#pragma once

#include "model/timeline.h"

struct recording {
	const char *name; /* the caller's, for views to show */
	struct profile profile;
	struct timeline timeline;
	/* No summary: the profile is the sum of the other lines, without rows or findings. */
	bool cut_short;
	char *problem; /* after a failure: the cause and the remedy, to follow the name */
};

/* Prints nothing. Returns -EINVAL on failure; either way the recording is to be freed. */
int recording_read(struct recording *recording, FILE *in, const char *name);
void recording_free(struct recording *recording);
