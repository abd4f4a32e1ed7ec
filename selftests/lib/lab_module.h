/* SPDX-License-Identifier: GPL-2.0-only */
/* Loading the numatrace_lab.ko that was installed beside the tests. */
#pragma once

#include <stdbool.h>

/* The reason to give to SKIP() when lab_module_path() returns NULL. */
#define NO_LAB_MODULE "no numatrace_lab.ko could be built for this kernel"

/* Return the path of the module for the running kernel, or NULL if there is none. */
const char *lab_module_path(void);
/*
 * Load the module unless it is already loaded. Returns false if there is no module for this
 * kernel. If the kernel refuses to load it, the test fails.
 */
bool lab_module_load(void);
void lab_module_unload(void);
