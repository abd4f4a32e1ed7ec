/* SPDX-License-Identifier: GPL-2.0-only */
/* What report -j prints. See docs/formats.md. */
#pragma once

#include "model/recording.h"

json_t *replay_to_json(const struct recording *recording);
json_t *comparison_to_json(const struct comparison *comparison);
