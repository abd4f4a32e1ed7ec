/* SPDX-License-Identifier: GPL-2.0-only */
/* Additions to Jansson. */
#pragma once

#include <jansson.h>

#include "util/base.h"
#include "util/idset.h"

/* Call this first, or Jansson seeds itself from /dev/urandom, which stalls just after a boot. */
void json_seed(void);

/* Text from outside, escaped as text_escape() does; null for NULL. */
json_t *json_text(const char *raw);

json_t *json_texts(char *const *raw, size_t count);

/* Returns null for UNKNOWN. */
json_t *json_figure(int64_t value);
void json_put_figure(json_t *object, const char *key, int64_t value);

json_t *json_idset(const struct idset *set);

/* Print @value as one line, flush, and release it. Returns a negative errno on failure. */
int json_print_line(FILE *out, json_t *value);
