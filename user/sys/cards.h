/* SPDX-License-Identifier: GPL-2.0-only */
/* Network cards: the node each is attached to, and where its interrupts run. */
#pragma once

#include "sys/host.h"

struct card {
	char *name;
	int node; /* UNKNOWN where the firmware does not say */
	struct idset cpus; /* of all its interrupts */
	int nr_interrupts; /* those whose CPUs are known */
	int nr_remote; /* of those, the ones with no CPU on the card's node */
};

/* By name. Interfaces without a device, such as bridges, are left out. */
struct cards {
	struct card *items;
	size_t count;
};

void cards_read(struct cards *cards, const struct host *host, const char *root);
void cards_free(struct cards *cards);
