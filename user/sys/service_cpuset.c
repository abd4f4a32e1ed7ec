// SPDX-License-Identifier: GPL-2.0-only
/* What a service's cpuset allows, and the folders in which that is set. */
#include "sys/service_parts.h"

#include "sys/cgroup.h"
#include "sys/unit.h"
#include "util/file.h"

/* Keep the text of the file in *@list, if there is such a file. */
static void read_list(char **list, const char *folder, const char *name)
{
	char *text = file_read("%s/%s", folder, name);

	if (!text)
		return;
	free(*list);
	*list = text;
}

void service_read_cpuset_level(struct service *service, const char *folder)
{
	char *nodes = file_read("%s/cpuset.mems", folder);
	bool is_v1 = service->cpuset_is_v1;

	/* Before 3.17 there are no effective lists, and a cpuset has just what it was given. */
	if (is_v1) {
		read_list(&service->cpuset_cpus, folder, "cpuset.cpus");
		read_list(&service->cpuset_nodes, folder, "cpuset.mems");
	}
	read_list(&service->cpuset_cpus, folder,
		  is_v1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective");
	read_list(&service->cpuset_nodes, folder,
		  is_v1 ? "cpuset.effective_mems" : "cpuset.mems.effective");
	if (!nodes)
		return;
	/* A cpuset that names no nodes is listed only if it is the service's own. */
	if (service->nr_limits && !*service->limits[service->nr_limits - 1].nodes) {
		service->nr_limits--;
		free(service->limits[service->nr_limits].folder);
		free(service->limits[service->nr_limits].nodes);
	}
	*APPEND(service->limits, service->nr_limits) =
		(struct cpuset_limit){ xstrdup(folder), nodes };
}

void service_read_cpuset(struct service *service, int pid)
{
	char *text AUTO_FREE = file_read("/proc/%d/cgroup", pid);
	char *path AUTO_FREE = cgroup_path_in(text, "cpuset");
	struct hierarchy home CLEANUP(hierarchy_free) = {};

	service->cpuset_is_v1 = path;
	path = path ?: cgroup_path_in(text, "");
	/* The root allows everything, and a cgroup outside our namespace has no folder here. */
	if (!path || !strcmp(path, "/") || !strncmp(path, "/..", 3))
		return;
	home = hierarchy_with(service->cpuset_is_v1 ? "cpuset" : "");
	for (const char *end = path; home.mount && *end;) {
		char *folder AUTO_FREE = NULL;

		end = strchrnul(end + 1, '/');
		folder = xasprintf("%s%.*s", home.mount, (int)(end - path), path);
		service_read_cpuset_level(service, folder);
	}
}
