// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cgroup.h"

#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/base.h"

static bool is_cgroup(const char *folder)
{
	struct statfs filesystem;
	struct stat status;

	return !statfs(folder, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC &&
	       !stat(folder, &status) && S_ISDIR(status.st_mode);
}

char *cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *folder = NULL;

	if (!mounts)
		return NULL;
	while (!folder && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			folder = xstrdup(mount->mnt_dir);
	endmntent(mounts);
	return folder;
}

static char *under_mount(const char *path)
{
	char *mount AUTO_FREE = cgroup_mount();

	return mount ? xasprintf("%s/%s", mount, path + strspn(path, "/")) : NULL;
}

char *cgroup_folder(const char *path)
{
	char *folder = path[0] == '/' && is_cgroup(path) ? xstrdup(path) : under_mount(path);

	if (!folder)
		return fail(NULL, "--cgroup needs cgroup v2, which is not mounted: use -p");
	if (*path && is_cgroup(folder))
		return folder;
	free(folder);
	return fail(NULL, "there is no cgroup '%s': /proc/PID/cgroup names a process's", path);
}

bool cgroup_is_within(const char *folder, uint64_t id)
{
	char *path AUTO_FREE = xstrdup(folder), *slash;
	struct stat status;

	for (; (slash = strrchr(path, '/')); *slash = '\0')
		if (!stat(path, &status) && status.st_ino == id && is_cgroup(path))
			return true;
	return false;
}
