/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of a recording, which are also what -j prints. See docs/recording.md. */
#pragma once

#include "model/profile.h"
#include "util/json.h"

#define RECORDING_FORMAT 1

json_t *record_header(const struct profile *profile);
json_t *record_interval(const struct profile *profile, const struct interval *interval);
json_t *record_stall(const struct stall *stall);
json_t *record_change(const struct setting_change *change);
json_t *record_oom_kill(const struct oom_kill *kill);
json_t *record_summary(const struct profile *profile);
