// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILEID_KERNFS 0xfe

/* mountinfo writes a space, a tab, a newline and a backslash in octal. */
static char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

/* The kernel side wrote the components from the file upwards. */
static void join_components(char *out, const struct file_name *name)
{
	for (size_t end = name->length; end;) {
		size_t start = end - 1;

		while (start && name->path[start - 1])
			start--;
		*out++ = '/';
		out = mempcpy(out, name->path + start, end - 1 - start);
		end = start;
	}
	*out = '\0';
}

/* The rest of @path below the folder @root, or NULL if it is not there. */
static const char *below(const char *path, const char *root)
{
	size_t length = strcmp(root, "/") ? strlen(root) : 0;

	if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

char *path_of_file(const struct file_name *name, const char *mountinfo)
{
	char inside[FILE_PATH_SIZE + 1], device[32], *path = NULL;

	if (!name->length || name->length > FILE_PATH_SIZE || !mountinfo)
		return NULL;
	join_components(inside, name);
	snprintf(device, sizeof(device), " %u:%u /", DEVICE_MAJOR(name->device),
		 DEVICE_MINOR(name->device));
	for (const char *at = mountinfo; !path && (at = strstr(at, device)); at++) {
		char root[PATH_MAX], mount[PATH_MAX];
		const char *rest;

		if (sscanf(at, "%*s %4095s %4095s", root, mount) != 2)
			continue;
		rest = below(inside, unescape(root));
		if (rest)
			path = xasprintf("%s%s", strcmp(mount, "/") ? unescape(mount) : "", rest);
	}
	return path;
}

char *path_of_cgroup(const char *mount, uint64_t id)
{
	struct file_handle *handle = xcalloc(1, sizeof(*handle) + sizeof(id));
	char link[32], target[PATH_MAX] = "";
	int mount_fd = mount ? open(mount, O_RDONLY | O_CLOEXEC) : -1, fd;
	const char *rest = NULL;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = mount_fd < 0 ? -1 : open_by_handle_at(mount_fd, handle, O_PATH | O_CLOEXEC);
	if (fd >= 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (readlink(link, target, sizeof(target) - 1) > 0)
			rest = below(target, mount);
		close(fd);
	}
	if (mount_fd >= 0)
		close(mount_fd);
	free(handle);
	return rest ? xstrdup(*rest ? rest : "/") : NULL;
}
