/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording as text. */
#pragma once

#include "model/recording.h"

/* What the live run printed. A recording that was cut short says so first. */
void replay_print(const struct recording *recording, FILE *out);

/* Why its figures may be incomplete, on the heap; NULL if they are not. */
char *recording_caveat(const struct recording *recording);
