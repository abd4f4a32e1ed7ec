// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/experiment.h"

#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"
#include "util/units.h"

#define CGROUPS "/sys/fs/cgroup"

static bool lists_cpuset(const char *file)
{
	char *text AUTO_FREE = file_read(CGROUPS "/%s", file);

	return text && strstr(text, "cpuset");
}

bool cpuset_available(void)
{
	return lists_cpuset("cgroup.controllers");
}

static char *own_cgroup(void)
{
	char *text AUTO_FREE = file_read("/proc/self/cgroup");
	/* The line of cgroup v2 comes last, and has no controller between its colons. */
	const char *entry = text ? strstr(text, "0::/") : NULL;

	return entry ? xasprintf(CGROUPS "%s", entry + strlen("0::")) : NULL;
}

int cpuset_enter(struct cpuset *cpuset, int node)
{
	int err;

	cpuset->origin = own_cgroup();
	if (!cpuset->origin)
		return -ENOENT;
	if (!lists_cpuset("cgroup.subtree_control")) {
		err = file_write("+cpuset", CGROUPS "/cgroup.subtree_control");
		if (err)
			return err;
		cpuset->enabled_controller = true;
	}
	cpuset->path = xasprintf(CGROUPS "/numatrace-verify.%d", getpid());
	if (mkdir(cpuset->path, 0755))
		return -errno;
	return file_write(FIGURE(node), "%s/cpuset.mems", cpuset->path) ?:
		       file_write("0", "%s/cgroup.procs", cpuset->path);
}

void cpuset_leave(struct cpuset *cpuset)
{
	if (cpuset->path) {
		file_write("0", "%s/cgroup.procs", cpuset->origin);
		if (rmdir(cpuset->path) && errno != ENOENT)
			complain("cannot remove %s: %m", cpuset->path);
	}
	if (cpuset->enabled_controller && file_write("-cpuset", CGROUPS "/cgroup.subtree_control"))
		complain("cannot take cpuset out of " CGROUPS "/cgroup.subtree_control again");
	free(cpuset->path);
	free(cpuset->origin);
	*cpuset = (struct cpuset){};
}
