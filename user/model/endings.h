/* SPDX-License-Identifier: GPL-2.0-only */
/* How a process ended, from SERIES_ENDINGS. */
#pragma once

#include "model/scope.h"
#include "util/text.h"

/* "was killed by SIGBUS" or "exited with status 1", valid until the end of the block. */
#define ENDING_PHRASE(key) ending_phrase((char[PHRASE_SIZE]){ 0 }, key)
const char *ending_phrase(char *out, struct key key);

/* The key for a status as waitpid() gives it, of a process that the user named. */
struct key ending_of_status(int status);

/* One that was not an exit with status 0, or NULL. */
const struct tally *bad_ending(const struct scope *scope);
