/* SPDX-License-Identifier: GPL-2.0-only */
/* The generated skeleton, after the types that it names. */
#pragma once

#include "bpf/records.h"

/* The analyzer cannot see that libbpf frees what the skeleton allocates. */
#ifdef __clang_analyzer__
#include <bpf/libbpf.h>
void analyzer_takes(void *memory);
#define bpf_object__destroy_skeleton(skeleton) analyzer_takes(skeleton)
#endif

#include <numatrace.skel.h>
