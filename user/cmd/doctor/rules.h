/* SPDX-License-Identifier: GPL-2.0-only */
/* What is wrong with a machine's topology and settings. */
#pragma once

#include "cmd/doctor/checkup.h"
#include "model/finding.h"

void find_in_checkup(const struct checkup *checkup, struct findings *findings);
