/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of a recording, and the parts that several of them share. */
#pragma once

#include "record/read_scope.h"

/* Of features that are unavailable, and of kinds of loss. */
#define MAX_NOTES 256

void read_header(struct reader *reader, struct profile *profile, const json_t *line);
void read_unavailable(struct reader *reader, struct profile *profile, const json_t *line);
void read_change(struct reader *reader, struct profile *profile, const json_t *object);

/* Replaces all that the lines before it added up to. */
void read_summary(struct reader *reader, struct profile *profile, const json_t *line);
void read_oom_kill(struct reader *reader, struct profile *profile, const json_t *object);
void read_samples(struct reader *reader, const json_t *line, struct node_sample **samples,
		  size_t *count);
