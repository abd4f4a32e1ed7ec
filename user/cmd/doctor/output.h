/* SPDX-License-Identifier: GPL-2.0-only */
/* A checkup, as text and as JSON. */
#pragma once

#include "cmd/doctor/effects.h"
#include "model/finding.h"

void checkup_print(const struct checkup *checkup, const struct effects *effects,
		   const struct findings *findings, FILE *out);
json_t *checkup_to_json(const struct checkup *checkup, const struct effects *effects,
			const struct findings *findings);
