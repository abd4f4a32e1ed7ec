// SPDX-License-Identifier: GPL-2.0-only
/* Names come from the managers' files and command lines, so that none of them has to answer. */
#include "sys/managers.h"

#include <fnmatch.h>
#include <jansson.h>

#include "sys/cgroup.h"
#include "sys/process.h"
#include "util/file.h"
#include "util/text.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define DEEPEST_FAMILY 64

/* A pod's UID is a UUID, in which systemd has underscores, or a static pod's 32 digits. */
#define EIGHT(x) x x x x x x x x
#define POD_UID EIGHT("[0-9a-f]") EIGHT("[-_0-9a-f][-_0-9a-f][-_0-9a-f]")

const char *managers_root = "";

static const char *container_id(const char *name)
{
	for (; *name; name++)
		if (strspn(name, "0123456789abcdef") >= ID_LENGTH)
			return name;
	return NULL;
}

/* In a container that sees the host's processes, the host's files are under the root of PID 1. */
#define roots_for_each(each)                                                                    \
	for (const char *const *each = (const char *[]){ managers_root, "/proc/1/root", NULL }; \
	     *(each); (each)++)

/* The kubelet makes a link POD_NAMESPACE_CONTAINER-ID.log. None of the names has an underscore. */
static char *pod_name(const char *cgroup, int pid)
{
	const char *ending = PHRASE("-%.*s.log", ID_LENGTH, container_id(cgroup)), *file;

	(void)pid;
	roots_for_each(root) {
		folder_for_each(file, "%s/var/log/containers", *root) {
			const char *end = strstr(file, ending);
			char *copy AUTO_FREE =
				end ? xasprintf("%.*s", (int)(end - file), file) : NULL;
			char *rest = copy, *pod = strsep(&rest, "_"), *space = strsep(&rest, "_");

			if (rest)
				return xasprintf("%s/%s/%s", space, pod, rest);
		}
	}
	return NULL;
}

/* A string of the JSON object in a file, on the heap; or NULL. */
static char *read_json_string(const char *root, const char *path, const char *key)
{
	char *text AUTO_FREE = file_read("%s%s", root, path);
	json_auto_t *object = json_loads(text ?: "", 0, NULL);
	const char *value = json_string_value(json_object_get(object, key));

	return value ? xstrdup(value) : NULL;
}

static char *docker_name(const char *cgroup, int pid)
{
	(void)pid;
	roots_for_each(root) {
		char *data AUTO_FREE =
			read_json_string(*root, "/etc/docker/daemon.json", "data-root");
		char *path AUTO_FREE =
			xasprintf("%s/containers/%.*s/config.v2.json", data ?: "/var/lib/docker",
				  ID_LENGTH, container_id(cgroup));
		char *name AUTO_FREE = read_json_string(*root, path, "Name");

		if (name)
			return xstrdup(name + (*name == '/'));
	}
	return NULL;
}

/* Podman's storage can be anywhere, but each container descends from a conmon that has its name. */
static char *podman_name(const char *cgroup, int pid)
{
	for (int depth = 0; pid > 1 && depth < DEEPEST_FAMILY; depth++) {
		char *comm AUTO_FREE = file_read("%s/proc/%d/comm", managers_root, pid);
		char *stat AUTO_FREE = file_read("%s/proc/%d/stat", managers_root, pid);
		char *words AUTO_FREE =
			strcmp(comm ?: "", "conmon") ? NULL : process_arguments(managers_root, pid);
		const char *id = argument_after(words, "-c"), *name = argument_after(words, "-n");

		if (id && name && !strncmp(id, container_id(cgroup), ID_LENGTH))
			return xstrdup(name);
		pid = (int)stat_field(stat, STAT_PARENT);
	}
	return NULL;
}

/* The name of libvirt's cgroup changes at each start, and lacks some of the guest's letters. */
static char *libvirt_name(const char *cgroup, int pid)
{
	char *words AUTO_FREE = process_arguments(managers_root, pid);

	(void)cgroup;
	return qemu_guest_name(words);
}

static char *first_number(const char *cgroup, int pid)
{
	const char *number = cgroup + strcspn(cgroup, "0123456789");

	(void)pid;
	return xasprintf("%.*s", (int)strspn(number, "0123456789"), number);
}

static char *own_name(const char *cgroup, int pid)
{
	(void)pid;
	return xstrdup(cgroup);
}

/* The first that matches counts. */
/* clang-format off */
static const struct manager managers[] = {
	{
		/* A container's monitor has the container's id too, and is no part of it. */
		{ "*/*-conmon-*" }, true, "container ",
	}, {
		{ "*pod" POD_UID "*/*", "*/kubepods*:*" }, true, "pod ", pod_name,
		FORM_KUBERNETES,
		.nodes_setting = "the kubelet's memoryManagerPolicy",
		.limit_setting = "resources.limits.memory in the pod",
	}, {
		{ "*/docker-*.scope", "docker/*" }, true, "container ", docker_name,
		FORM_CONTAINER, "\"docker run\"",
		.nodes_setting = "--cpuset-mems of \"docker run\"",
		.limit_setting = "--memory of \"docker run\"",
	}, {
		{ "*/libpod-*" }, true, "container ", podman_name,
		FORM_CONTAINER, "\"podman run\"",
		.nodes_setting = "--cpuset-mems of \"podman run\"",
		.limit_setting = "--memory of \"podman run\"",
	}, {
		{ "*/*" }, true, "container ", NULL,
		FORM_CONTAINER, "\"docker run\" or \"podman run\"",
		.nodes_setting = "the container's --cpuset-mems",
		.limit_setting = "the container's --memory",
	}, {
		{ "*slurmstepd.scope/job_[0-9]*", "uid_[0-9]*/job_[0-9]*" }, false, "Slurm job ",
		first_number, FORM_SLURM, "srun",
		.unbind = "Start it with srun --mem-bind=prefer,local or --mem-bind=none, and without numactl --membind",
		.limit_setting = "--mem of sbatch or srun",
	}, {
		{ "*/machine-qemu*.scope", "*/*.libvirt-qemu" }, false, "VM ", libvirt_name,
		FORM_LIBVIRT,
		.unbind = "With \"virsh edit\", give its <numatune> mode='preferred' or more nodes",
		.nodes_setting = "the nodeset of <numatune> in \"virsh edit\"",
		.limit_setting = "the hard_limit of <memtune> in \"virsh edit\"",
	}, {
		{ "qemu.slice/[0-9]*.scope" }, false, "VM ", first_number,
		FORM_PROXMOX,
		.unbind = "With \"qm set\", give its numa0 and any further nodes policy=preferred or more hostnodes",
	}, {
		{ "*/*.service" }, false, "", own_name,
		FORM_SYSTEMD,
		.unbind = "With \"systemctl edit\", give its unit NUMAPolicy=preferred, or NUMAPolicy=interleave and NUMAMask=all, in place of NUMAPolicy=bind or a --membind in its ExecStart=",
	}, {
		/* A scope's processes were started by somebody else. */
		{ "*/*.scope" }, false, "", own_name,
	},
};
/* clang-format on */

const struct manager *manager_at(const char *path)
{
	const char *slash = strrchr(path, '/'), *parent = slash;
	bool has_id = slash && container_id(slash);

	while (slash && parent > path && parent[-1] != '/')
		parent--;
	for (const struct manager *each = managers; slash && each < managers + ARRAY_SIZE(managers);
	     each++)
		for (int i = 0; each->has_container_id == has_id && each->cgroups[i]; i++)
			if (!fnmatch(each->cgroups[i], parent, FNM_PATHNAME))
				return each;
	return NULL;
}

static char *short_container_label(const char *cgroup)
{
	return xasprintf("container %.*s", SHORT_ID_LENGTH, container_id(cgroup));
}

char *unit_label(const char *unit_path, int pid)
{
	const struct manager *manager = manager_at(unit_path);
	const char *cgroup = basename(unit_path);
	char *name AUTO_FREE =
		manager && manager->read_name ? manager->read_name(cgroup, pid) : NULL;

	if (name && *name)
		return xasprintf("%s%s", manager->noun, name);
	if (manager && manager->has_container_id)
		return short_container_label(cgroup);
	return xstrdup(manager ? cgroup : unit_path);
}

/* From "machine-qemu\x2d1\x2dNAME.scope" or "qemu-1-NAME.libvirt-qemu", on the heap. */
static char *libvirt_name_in(const char *cgroup)
{
	char *name AUTO_FREE = xstrdup(cgroup);
	int start = 0;

	*strrchr(name, '.') = '\0';
	for (char *at = name; (at = strstr(at, "\\x2d"));) {
		*at++ = '-';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
	sscanf(name, "machine-qemu-%n%*[0-9]-%n", &start, &start);
	sscanf(name, "qemu-%*[0-9]-%n", &start);
	return xstrdup(name + start);
}

char *label_from_path(const char *unit_path)
{
	const struct manager *manager = manager_at(unit_path);
	const char *cgroup = basename(unit_path);
	char *name AUTO_FREE = NULL;

	if (!manager || !*manager->noun)
		return NULL;
	if (manager->has_container_id)
		return short_container_label(cgroup);
	name = manager->form == FORM_LIBVIRT ? libvirt_name_in(cgroup) : first_number(cgroup, 0);
	return xasprintf("%s%s", manager->noun, name);
}

const struct manager *manager_of(const char *cgroup)
{
	static const struct manager nobody = { .noun = "" };
	char *unit AUTO_FREE = unit_of_cgroup(cgroup ?: "");

	return manager_at(unit ?: "") ?: &nobody;
}

/* A user can give his own cgroups any name, and must not get root to change another's guest. */
const char *name_for_commands(const char *cgroup, const char *label)
{
	const char *noun = manager_of(cgroup)->noun;

	if (strstr(cgroup ?: "", "/user@") || !starts_with(label, noun))
		return NULL;
	return label + strlen(noun);
}
