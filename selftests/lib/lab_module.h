/* SPDX-License-Identifier: GPL-2.0-only */
/* Loading the numatrace_lab.ko that was installed beside the tests. */
#pragma once

#include <stdbool.h>

/* For SKIP(), where lab_module_path() is NULL. */
#define NO_LAB_MODULE "no numatrace_lab.ko could be built for this kernel"

/* The module for the running kernel, or NULL. */
const char *lab_module_path(void);
/* Load it, if it is not loaded. False if there is none; a refusal ends the test as failed. */
bool lab_module_load(void);
void lab_module_unload(void);
