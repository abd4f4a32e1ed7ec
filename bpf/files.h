/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "kernel.h"

/* The row of the file that a page of cache belongs to. */
__u64 file_row(__u64 page);
