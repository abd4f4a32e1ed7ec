/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs that start services, and all that differs between them. */
#pragma once

#include "util/idset.h"

/* How a placement is written down for a manager. */
enum manager_form {
	FORM_NONE,
	FORM_SYSTEMD,
	FORM_CONTAINER,
	FORM_KUBERNETES,
	FORM_SLURM,
	FORM_LIBVIRT,
	FORM_PROXMOX,
};

struct manager {
	/* What one service's cgroup is called, with its parent: patterns for fnmatch(). */
	const char *cgroups[3];
	bool has_container_id; /* that cgroup's name has one */
	const char *noun; /* what goes before a name, such as "pod " */
	/* The owner's name for the @cgroup that holds process @pid, on the heap; or NULL. */
	char *(*read_name)(const char *cgroup, int pid);

	/* The terms of its cures. Any of the words may be NULL. */
	enum manager_form form;
	const char *starter; /* the command that takes its options */
	const char *unbind; /* the change that lifts a memory policy, as an order */
	const char *nodes_setting, *limit_setting; /* what sets its cpuset.mems and memory.max */
};

static inline bool runs_guests(const struct manager *manager)
{
	return manager->form == FORM_LIBVIRT || manager->form == FORM_PROXMOX;
}

/* The manager for which the cgroup at @path is exactly one service, or NULL. */
const struct manager *manager_at(const char *path);

/*
 * What the owner calls the service whose cgroup is @unit_path and which holds process @pid:
 * "db.service", "pod shop/orders-7d9f/postgres", or else the path itself. It is on the heap.
 */
char *unit_label(const char *unit_path, int pid);
/* What the path alone tells of a container, job or guest, such as "VM db", on the heap; or NULL. */
char *label_from_path(const char *unit_path);

/* The manager of a service with this @cgroup, which may be NULL. Its words can all be NULL. */
const struct manager *manager_of(const char *cgroup);
/* The name by which root's commands to that manager know the service with this @label, or NULL. */
const char *name_for_commands(const char *cgroup, const char *label);

/* The tests name another folder than /. */
extern const char *managers_root;

/* qemu.c: what QEMU's command line says of its guest. @words are those of process_arguments(). */

struct qemu_layout {
	struct qemu_node {
		int id;
		struct idset vcpus; /* empty if the command line leaves them to QEMU */
	} * nodes; /* at least one */
	size_t nr_nodes;
	struct qemu_backend {
		char *id;
		int64_t bytes;
		int node; /* UNKNOWN if it is not the RAM of any */
	} * backends; /* in the order in which QEMU maps them */
	size_t nr_backends;
	int most_vcpus; /* with those that can be plugged in; 0 if none can */
};

struct qemu_layout qemu_layout_of(const char *words);
void qemu_layout_free(struct qemu_layout *layout);

/* On the heap, or NULL. */
char *qemu_guest_name(const char *words);

/* The number of the vCPU whose thread has this name, or UNKNOWN. */
int qemu_vcpu_of_thread(const char *comm);
