/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How much the machine's devices, processes and TCP connections carry. The kernel counts each of
 * these, and not who sends how much to which device. service_devices.c joins them.
 */
#pragma once

#include "survey/table.h"
#include "sys/devices.h"

/* It starts zeroed, but for @root. */
struct traffic_watch {
	const char *root; /* of sysfs; NULL for this machine's */
	struct devices devices;
	struct rate *rates; /* one for each device */
	int64_t listed_ns; /* when the devices were read */
	int64_t table_ns; /* that of the table for which the rates were last read */
	/* Among the devices that have a node, there are these: */
	bool has_disks, has_cards, has_direct_devices;

	struct connection *connections;
	struct rate *connection_rates;
	size_t nr_connections;
	int64_t connections_ns; /* when they were read; 0 if they are not being followed */
	int64_t next_connections_ns; /* they are not read again before this, ... */
	bool lacks_second_list; /* ... unless the list so far would give no rate at all */
};

/* Read the counters that bear on a group. Two calls some time apart give the rates. */
void traffic_look(struct traffic_watch *traffic, const struct host *host,
		  struct process_table *table, const struct group *group);
void traffic_free(struct traffic_watch *traffic);

/* 0 until it has been read twice. */
double rate_per_s(const struct rate *rate);
/* Whether a process drives it without the kernel's help, and so has it to itself. */
bool device_is_handed_over(const struct device *device);
