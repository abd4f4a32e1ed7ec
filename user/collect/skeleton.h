/* SPDX-License-Identifier: GPL-2.0-only */
/* The generated skeleton, after the types that it names. */
#pragma once

#include "bpf/records.h"

#include <numatrace.skel.h>
