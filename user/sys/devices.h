/* SPDX-License-Identifier: GPL-2.0-only */
/* Accelerators, network cards and disks: the node of each, and where its interrupts run. */
#pragma once

#include <net/if.h>
#include <sys/types.h>

#include "sys/host.h"

/* Processes drive the first three directly, and reach the last two as disks. */
enum device_kind {
	DEVICE_GPU,
	DEVICE_ACCELERATOR,
	DEVICE_RDMA,
	DEVICE_NETWORK,
	DEVICE_NVME,
	DEVICE_STORAGE, /* any other controller that has disks */
};
extern const char *const device_kind_names[];
/* The same for a sentence, such as "network card". */
extern const char *const device_kind_words[];

/* What the kernel calls a device, or a part of it: "eth0", "mlx5_0" or "nvme0n1". */
struct device_name {
	char *text;
	bool is_interface, is_disk;
};

struct device {
	char *folder; /* in sysfs, without symbolic links */
	const char *address; /* on the PCI bus, within @folder; NULL for a card on another bus */
	enum device_kind kind;
	int node; /* UNKNOWN where the firmware does not say */
	char *driver; /* may be NULL */
	bool is_virtual_function;
	int nvidia_minor; /* the N of its /dev/nvidiaN, or UNKNOWN */
	struct device_name *names;
	size_t nr_names;
};

/* By node, kind and address. Those without a node come last. */
struct devices {
	struct device *items;
	size_t count;
};

#define devices_for_each(each, devices) array_for_each(each, (devices)->items, (devices)->count)

/* @root is "" for this machine. */
void devices_read(struct devices *devices, const struct host *host, const char *root);
void devices_free(struct devices *devices);

/* "eth0 mlx5_0", or else its address; on the heap. */
char *device_label(const struct device *device);

/* The CPUs of each of its interrupts that has any, on the heap. */
struct idset *device_interrupts(const struct device *device, const char *root, size_t *count);
/* What its interfaces and disks have carried since they appeared. */
int64_t device_traffic_bytes(const struct device *device, const char *root);

/*
 * The positions in @devices of those behind a character or a block device, or an interface. That
 * follows partitions, volumes, RAID, multipath, VFIO groups, bonds, VLANs and bridges.
 */
struct idset devices_of_number(const struct devices *devices, const char *root, dev_t number,
			       bool is_block);
struct idset devices_of_interface(const struct devices *devices, const char *root,
				  const char *name);

/* A TCP connection of our own network namespace. */
struct connection {
	uint64_t inode; /* as its owners' descriptors show it */
	int64_t bytes; /* sent and received so far */
	char interface[IF_NAMESIZE]; /* the one that has its local address */
};

/* Those that are established and lead off their own address, by inode, on the heap. */
struct connection *connections_read(size_t *count);
