// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/names.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/interval.h"
#include "util/file.h"

/* A stall is counted a while after its task was named. */
#define NAME_LIFETIME_NS (5 * NS_PER_S)

void names_open(struct names *names, const struct target *target)
{
	*names = (struct names){};
	for (size_t i = 0; i < target->nr_pids; i++)
		APPEND(names->roots, names->nr_roots)->pid = target->pids[i];
}

void names_close(struct names *names)
{
	free(names->tasks);
	free(names->roots);
	free(names->mountinfo);
	*names = (struct names){};
}

/* Known tasks and raw files both begin with their row. */
static int by_row(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_row_then_newest(const void *a, const void *b)
{
	const struct known_task *first = a, *second = b;

	return by_row(a, b) ?: COMPARE(second->seen_ns, first->seen_ns);
}

static void recognise_root(struct names *names, struct task_name *name)
{
	for (struct root *root = names->roots; root && root < names->roots + names->nr_roots;
	     root++) {
		if (root->pid != (int)name->pid ||
		    (root->process && root->process != name->process))
			continue;
		root->process = name->process;
		name->process = OWN_ROW(root->pid);
		return;
	}
}

static void learn_tasks(struct names *names, const struct batch *batch)
{
	int64_t now = now_ns();
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_tasks; i++) {
		struct known_task *known = APPEND(names->tasks, names->nr_tasks);

		known->task = batch->tasks[i];
		known->seen_ns = now;
		recognise_root(names, &known->task.name);
	}
	sort(names->tasks, names->nr_tasks, sizeof(*names->tasks), by_row_then_newest);
	for (size_t i = 0; i < names->nr_tasks; i++) {
		struct known_task known = names->tasks[i];

		if ((!kept || by_row(&names->tasks[kept - 1], &known)) &&
		    known.seen_ns > names->last_batch_ns - NAME_LIFETIME_NS)
			names->tasks[kept++] = known;
	}
	names->nr_tasks = kept;
	names->last_batch_ns = now;
}

const struct task_name *name_of_task(const struct names *names, uint64_t row)
{
	struct known_task *known = NULL;

	if (names->nr_tasks)
		known = bsearch(&row, names->tasks, names->nr_tasks, sizeof(*known), by_row);
	if (!known)
		return NULL;
	known->seen_ns = names->last_batch_ns;
	return &known->task.name;
}

void names_learn(struct names *names, const struct batch *batch)
{
	learn_tasks(names, batch);
	/* Using a name keeps it, and kswapd may work for these tasks long after they have run. */
	for (size_t i = 0; i < batch->nr_drivers; i++)
		name_of_task(names, batch->drivers[i]);
	sort(batch->files, batch->nr_files, sizeof(*batch->files), by_row);
	names->batch = batch;
	free(names->mountinfo);
	names->mountinfo = batch->nr_files ? file_read("/proc/self/mountinfo") : NULL;
}

const struct file_name *name_of_file(const struct names *names, uint64_t id)
{
	const struct batch *batch = names->batch;
	const struct raw_file *file = NULL;

	if (batch->nr_files)
		file = bsearch(&id, batch->files, batch->nr_files, sizeof(*file), by_row);
	return file ? &file->name : NULL;
}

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
