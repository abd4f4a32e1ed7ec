/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's delay accounting: how long each process has waited for memory. */
#pragma once

#include "model/interval.h"

struct delays {
	struct figures kinds[NR_DELAYS]; /* since the process began */
};

struct delay_reader {
	int fd; /* -1 if the kernel does not tell */
	uint16_t family;
};

/* It needs CAP_NET_ADMIN, and must be switched on. Marks in @header what cannot be known. */
void delay_reader_open(struct delay_reader *reader, struct header *header);
/* Returns false, and leaves @delays as they were, if there is no answer. */
bool delay_reader_read(const struct delay_reader *reader, int pid, struct delays *delays);
void delay_reader_close(struct delay_reader *reader);
