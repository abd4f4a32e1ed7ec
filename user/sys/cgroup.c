// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cgroup.h"

#include <fnmatch.h>
#include <linux/magic.h>
#include <mntent.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "sys/managers.h"
#include "util/file.h"
#include "util/text.h"

/* A relative path is looked for in this order, and then in the other hierarchies. */
static const char *const preferred[] = { "", "name=systemd", "memory", "cpuset" };

struct hierarchies {
	struct hierarchy *items;
	size_t count;
};

static bool is_cgroup(const char *folder)
{
	struct statfs filesystem;
	struct stat status;

	return !statfs(folder, &filesystem) &&
	       (filesystem.f_type == CGROUP2_SUPER_MAGIC ||
		filesystem.f_type == CGROUP_SUPER_MAGIC) &&
	       !stat(folder, &status) && S_ISDIR(status.st_mode);
}

/* A mount that another has covered is still listed, so each must be looked at. */
static char *find_mount(const char *controller)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *folder = NULL;

	if (!mounts)
		return NULL;
	while (!folder && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, *controller ? "cgroup" : "cgroup2") &&
		    (!*controller || hasmntopt(mount, controller)) && is_cgroup(mount->mnt_dir))
			folder = xstrdup(mount->mnt_dir);
	endmntent(mounts);
	return folder;
}

static size_t rank_of(const char *controller)
{
	size_t rank = 0;

	while (rank < ARRAY_SIZE(preferred) && strcmp(preferred[rank], controller) != 0)
		rank++;
	return rank;
}

static int by_preference(const void *a, const void *b)
{
	const struct hierarchy *first = a, *second = b;

	return COMPARE(rank_of(first->controller), rank_of(second->controller)) ?:
		       COMPARE(first->id, second->id);
}

/* Controllers that share a hierarchy get an entry each. With @only, the others get none. */
static struct hierarchies list_hierarchies(const char *only)
{
	char *text AUTO_FREE = file_read("/proc/self/cgroup"), *rest = text, *line;
	struct hierarchies all = {};

	/* A line reads "NUMBER:CONTROLLERS:PATH". */
	while ((line = strsep(&rest, "\n"))) {
		int id = (int)strtol(strsep(&line, ":"), NULL, 10);
		char *controllers = strsep(&line, ":"), *controller;

		while ((controller = strsep(&controllers, ","))) {
			bool is_wanted = !only || !strcmp(only, controller);
			char *mount = is_wanted ? find_mount(controller) : NULL;

			if (mount)
				*APPEND(all.items, all.count) =
					(struct hierarchy){ id, xstrdup(controller), mount };
		}
	}
	sort(all.items, all.count, sizeof(*all.items), by_preference);
	return all;
}

/* The most preferred hierarchy that passes the test. */
static struct hierarchy pick(bool (*test)(const struct hierarchy *, const char *),
			     const char *argument)
{
	struct hierarchies all = list_hierarchies(NULL);
	struct hierarchy found = {};

	for (size_t i = 0; i < all.count; i++) {
		if (!found.mount && test(&all.items[i], argument))
			found = all.items[i];
		else
			hierarchy_free(&all.items[i]);
	}
	free(all.items);
	return found;
}

static bool has_folder(const struct hierarchy *hierarchy, const char *folder)
{
	struct stat root, status;

	return !stat(hierarchy->mount, &root) && !stat(folder, &status) &&
	       root.st_dev == status.st_dev;
}

static bool has_path(const struct hierarchy *hierarchy, const char *path)
{
	char *folder AUTO_FREE = xasprintf("%s/%s", hierarchy->mount, path);

	return is_cgroup(folder);
}

/* A folder has two links, and one more for each folder in it. */
static bool is_in_use(const struct hierarchy *hierarchy, const char *unused)
{
	struct stat root;

	(void)unused;
	return !stat(hierarchy->mount, &root) && root.st_nlink > 2;
}

struct hierarchy hierarchy_with(const char *controller)
{
	struct hierarchies all = list_hierarchies(controller);
	struct hierarchy found = all.count ? all.items[0] : (struct hierarchy){};

	free(all.items);
	return found;
}

struct hierarchy hierarchy_of(const char *folder)
{
	return pick(has_folder, folder);
}

struct hierarchy hierarchy_of_memory(void)
{
	struct hierarchy v1 = hierarchy_with("memory");

	if (v1.mount)
		return v1;
	hierarchy_free(&v1);
	return hierarchy_with("");
}

struct hierarchy hierarchy_of_services(void)
{
	struct hierarchy found = hierarchy_with("name=systemd");

	/* systemd keeps this one like cgroup v2, and a container runtime may know of no other. */
	if (found.mount && has_path(&found, "system.slice"))
		return found;
	hierarchy_free(&found);
	found = pick(is_in_use, NULL);
	/* No cgroup has been made yet. Those that matter here will be the memory controller's. */
	if (!found.mount)
		found = hierarchy_with("memory");
	return found.mount ? found : pick(has_path, "/");
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	free(hierarchy->controller);
	free(hierarchy->mount);
	*hierarchy = (struct hierarchy){};
}

bool controller_is_v1(const char *controller)
{
	char *text AUTO_FREE = file_read("/proc/self/cgroup");
	char *path AUTO_FREE = cgroup_path_in(text, controller);

	return path;
}

char *cgroup_folder(const char *path)
{
	struct hierarchy home CLEANUP(hierarchy_free) = {};

	if (path[0] == '/' && is_cgroup(path))
		return xstrdup(path);
	/* Every hierarchy has a root. */
	home = path[strspn(path, "/")] ? pick(has_path, path) : hierarchy_of_services();
	if (*path && home.mount)
		return xasprintf("%s/%s", home.mount, path + strspn(path, "/"));
	hierarchy_free(&home);
	home = pick(has_path, "/");
	if (!home.mount)
		return fail(NULL, "--cgroup needs cgroups, which are not mounted: use -p");
	return fail(NULL, "there is no cgroup '%s': /proc/PID/cgroup names a process's", path);
}

/* systemd and the container runtimes give a cgroup the same path in each hierarchy. */
char *cgroup_memory_folder(const char *folder)
{
	struct hierarchy own CLEANUP(hierarchy_free) = hierarchy_of(folder);
	struct hierarchy memory CLEANUP(hierarchy_free) = hierarchy_with("memory");
	char *real AUTO_FREE = realpath(folder, NULL);

	if (!own.mount || !memory.mount || !real || !starts_with(real, own.mount))
		return xstrdup(folder);
	return xasprintf("%s%s", memory.mount, real + strlen(own.mount));
}

static void add_by_node(struct placement *placement, char *words, int64_t unit_bytes)
{
	const char *word;
	long long amount;
	int node;

	while ((word = strsep(&words, " ")))
		if (sscanf(word, "N%d=%lld", &node, &amount) == 2)
			placement_add(placement, node, amount * unit_bytes);
}

/*
 * The lines of memory.numa_stat read "anon N0=4096 N1=0", in bytes. In cgroup v1 they are in
 * pages, and those that include the cgroups below read "hierarchical_anon=1 N0=1 N1=0". Returns
 * true if those cgroups are still to be added, as in RHEL 7, which has no such lines.
 */
static bool add_numa_stat(const char *folder, struct placement *anon, struct placement *cache)
{
	char *text AUTO_FREE = file_read("%s/memory.numa_stat", folder), *rest = text, *line;
	bool is_v1 = text && starts_with(text, "total=");
	bool has_sums = is_v1 && strstr(text, "hierarchical_");

	while ((line = strsep(&rest, "\n"))) {
		const char *name = strsep(&line, " =");

		if (!strcmp(name, has_sums ? "hierarchical_anon" : "anon"))
			add_by_node(anon, line, is_v1 ? getpagesize() : 1);
		if (!strcmp(name, has_sums ? "hierarchical_file" : "file"))
			add_by_node(cache, line, is_v1 ? getpagesize() : 1);
	}
	return is_v1 && !has_sums;
}

struct placement cgroup_refaults(const char *folder)
{
	char *text AUTO_FREE = file_read("%s/memory.numa_stat", folder);
	char *line = strstr(text ?: "", "workingset_refault_file ");
	struct placement refaults = {};

	add_by_node(&refaults, strsep(&line, "\n"), getpagesize());
	return refaults;
}

void cgroup_add_charges(const char *folder, struct placement *anon, struct placement *cache)
{
	FTS *tree CLEANUP(subfolders_close) =
		add_numa_stat(folder, anon, cache) ? subfolders_open(folder) : NULL;
	const FTSENT *entry;

	while ((entry = subfolders_next(tree)))
		if (entry->fts_level)
			add_numa_stat(entry->fts_path, anon, cache);
}

/* All cgroups below the one at its limit are marked too, so the outermost is that one. */
char *cgroup_stopped_at_limit(int pid)
{
	char *text AUTO_FREE = file_read("/proc/%d/cgroup", pid);
	char *path AUTO_FREE = cgroup_path_in(text, "memory"), *found = NULL;
	struct hierarchy memory CLEANUP(hierarchy_free) = {};

	if (path)
		memory = hierarchy_with("memory");
	for (const char *end = path; memory.mount && *end && !found;) {
		char *control AUTO_FREE = NULL;

		end = strchrnul(end + 1, '/');
		control = file_read("%s%.*s/memory.oom_control", memory.mount, (int)(end - path),
				    path);
		if (field_number(control, "under_oom") > 0 &&
		    field_number(control, "oom_kill_disable") > 0)
			found = xasprintf("%.*s", (int)(end - path), path);
	}
	return found;
}

/* cgroup v2 writes "max" for no limit, and cgroup v1 a number near the largest. */
static int64_t limit_in(const char *folder, const char *file)
{
	int64_t bytes = file_read_number("%s/memory.%s", folder, file);

	return bytes < 0 || bytes > INT64_MAX / 2 ? INT64_MAX : bytes;
}

char *cgroup_tightest_limit(const struct hierarchy *memory, int pid, int64_t *bytes)
{
	char *text AUTO_FREE = memory->mount ? file_read("/proc/%d/cgroup", pid) : NULL;
	char *path AUTO_FREE = cgroup_path_in(text, memory->controller ?: ""), *found = NULL;
	int64_t least_room = INT64_MAX;

	for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
		char *folder AUTO_FREE = NULL;
		int64_t limit, room;

		*end = '\0';
		folder = xasprintf("%s%s", memory->mount, path);
		limit = memory->id ? limit_in(folder, "limit_in_bytes") :
				     MIN(limit_in(folder, "max"), limit_in(folder, "high"));
		if (limit == INT64_MAX)
			continue;
		room = limit - file_read_number("%s/memory.%s", folder,
						memory->id ? "usage_in_bytes" : "current");
		if (room >= least_room)
			continue;
		least_room = room;
		*bytes = limit;
		free(found);
		found = xstrdup(*path ? path : "/");
	}
	return found;
}

const char *cpuset_prefix(const char *folder)
{
	char *nodes AUTO_FREE = file_read("%s/mems", folder);

	return nodes ? "" : "cpuset.";
}

bool cgroup_holds(const struct hierarchy *hierarchy, uint64_t id, const char *text)
{
	char *inside AUTO_FREE = cgroup_path_in(text, hierarchy->controller ?: "");
	char *path AUTO_FREE = NULL, *slash;
	struct stat status;

	if (!inside || !hierarchy->mount)
		return false;
	path = xasprintf("%s%s", hierarchy->mount, inside);
	for (; (slash = strrchr(path, '/')); *slash = '\0')
		if (!stat(path, &status) && status.st_ino == id && is_cgroup(path))
			return true;
	return false;
}

/*
 * In a cgroup namespace, /proc gives every path from the namespace's root, as in
 * "/../../system.slice/db.service". A pod cannot choose the host's namespace without having all
 * privileges, but it can mount the host's hierarchy, and we can find that root in there.
 */

#define FIRST_CGROUP_NAMESPACE_INODE 0xeffffffbU

/* The namespace's root as a path below the mount, or NULL if they are the same. */
static char *own_root;

static bool holds_us(const char *folder)
{
	char *pids AUTO_FREE = file_read("%s/cgroup.procs", folder);

	return text_has_word(pids, "\n", PHRASE("%d", getpid()));
}

static void find_own_root(void)
{
	struct hierarchy v2 CLEANUP(hierarchy_free) = {};
	FTS *tree CLEANUP(subfolders_close) = NULL;
	char *text AUTO_FREE = NULL;
	const char *line, *path = NULL;
	struct stat status;
	ssize_t length;

	if (stat("/proc/self/ns/cgroup", &status) || status.st_ino == FIRST_CGROUP_NAMESPACE_INODE)
		return;
	text = file_read("/proc/self/cgroup");
	line = text ? strstr(text, "0::/") : NULL;
	v2 = hierarchy_with("");
	if (!line || !v2.mount)
		return;
	tree = subfolders_open(v2.mount);
	for (FTSENT *folder; !path && (folder = subfolders_next(tree));)
		path = holds_us(folder->fts_path) ? folder->fts_path + strlen(v2.mount) : NULL;
	/* The line of cgroup v2 is the last. What it shows of our path lies below the root. */
	line += strlen(line[4] ? "0::" : "0::/");
	length = path ? (ssize_t)strlen(path) - (ssize_t)strlen(line) : 0;
	if (length > 0 && !strcmp(path + length, line))
		own_root = xasprintf("%.*s", (int)length, path);
}

/* A path of cgroup v2 as /proc shows it, seen from the mount instead; on the heap. */
static char *cgroup_path_from_mount(const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *slash;
	size_t kept;

	pthread_once(&once, find_own_root);
	if (!own_root)
		return xstrdup(path);
	kept = strlen(own_root);
	while (path_is_within(path, "/..") && (slash = memrchr(own_root, '/', kept))) {
		kept = slash - own_root;
		path += 3;
	}
	if (!kept)
		return xstrdup(*path ? path : "/");
	return xasprintf("%.*s%s", (int)kept, own_root, strcmp(path, "/") ? path : "");
}

char *cgroup_path_in(const char *text, const char *controller)
{
	char *copy AUTO_FREE = xstrdup(text ?: ""), *rest = copy, *line;

	/* A line reads "NUMBER:CONTROLLERS:PATH". */
	while ((line = strsep(&rest, "\n"))) {
		const char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && text_has_word(controllers, ",", controller))
			return *controller ? xstrdup(line) : cgroup_path_from_mount(line);
	}
	return NULL;
}

/* What a cgroup's path says about the unit or container that a process belongs to. */

#define SYSTEMD_MOUNT "/sys/fs/cgroup/"

/* What runs in these is whatever somebody started from them. */
static const char *const meeting_places[] = {
	"*.slice",	   "init.scope",     "session-*.scope",	 "app-*.scope",
	"*-spawn-*.scope", "user@*.service", "*getty@*.service", "*terminal*.service",
	"ssh.service",	   "sshd.service",   "sshd@*.service",	 "cron.service",
	"crond.service",   "atd.service",    "rc-local.service",
};

static bool is_unit(const char *name)
{
	return !fnmatch("*.service", name, 0) || !fnmatch("*.scope", name, 0);
}

static bool is_meeting_place(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(meeting_places); i++)
		if (!fnmatch(meeting_places[i], name, 0))
			return true;
	return false;
}

char *unit_of_cgroup(const char *path)
{
	char *unit AUTO_FREE = xstrdup(path), *slash;
	const char *last = strrchr(path, '/');

	if (!last || !last[1] || !strcmp(last, "/..") || is_meeting_place(last + 1))
		return NULL;
	/* A unit or container may have made cgroups of its own, which are parts of it. */
	while ((slash = strrchr(unit, '/')) && !is_meeting_place(slash + 1)) {
		if (manager_at(unit))
			return xstrdup(unit);
		*slash = '\0';
	}
	return xstrdup(path);
}

/* Slurm leaves its jobs in slurmd.service in systemd's own hierarchy, so a unit is not the best. */
static int service_rank(const char *path)
{
	char *unit AUTO_FREE = path ? unit_of_cgroup(path) : NULL;
	const struct manager *manager = unit ? manager_at(unit) : NULL;

	if (unit)
		return manager && *manager->noun ? 4 : 3;
	return !path ? 0 : strcmp(path, "/") ? 2 : 1;
}

char *cgroup_of_service(const char *text)
{
	/* In a hybrid set-up, a container runtime may know of cgroup v1 only. */
	static const char *const controllers[] = { "name=systemd", "", "memory", "cpuset" };
	char *best = NULL;
	int best_rank = 0;

	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		char *path AUTO_FREE = cgroup_path_in(text, controllers[i]);
		int rank = service_rank(path);

		if (rank > best_rank) {
			best_rank = rank;
			SWAP(best, path);
		}
	}
	return best ?: xstrdup("");
}

char *unit_of_folder(const char *folder, int64_t *uid)
{
	const char *mount = strstr(folder, SYSTEMD_MOUNT);
	char *path AUTO_FREE = xstrdup(mount ? mount + strlen(SYSTEMD_MOUNT) : ""), *rest = path;
	const char *name = strsep(&rest, "/");

	/* Units lie in slices. What is below any other unit was delegated, and is not systemd's. */
	for (*uid = UNKNOWN; rest; name = strsep(&rest, "/")) {
		if (*uid == UNKNOWN && !fnmatch("user@[0-9]*.service", name, 0))
			*uid = strtoll(name + strlen("user@"), NULL, 10);
		else if (fnmatch("*.slice", name, 0))
			return NULL;
	}
	/* systemd puts an underscore before a name that could clash with a controller's file. */
	name += *name == '_';
	return *name != '-' && (is_unit(name) || !fnmatch("*.slice", name, 0)) ? xstrdup(name) :
										 NULL;
}
