// SPDX-License-Identifier: GPL-2.0-only
/* The owners that are no services: files in memory, System V segments and slab caches. */
#include "survey/owners.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"

/* These bound a whole search, however many mounts and files there are. */
#define MOST_ENTRIES 8192
#define MOST_FILES 64
#define MOST_PROBES 4096

#define DEEPEST_FOLDER 8
#define PROBES_PER_MOUNT 512
#define BLOCK_BYTES 512

struct memory_file {
	char *path;
	int64_t bytes;
};

struct walk {
	struct search *search;
	int entries_left, probes_left;
	dev_t *devices; /* those that have been walked: one can have many mounts */
	size_t nr_devices;

	/* Of the mount that is being walked. */
	enum holding holding;
	dev_t device;
	int64_t bytes; /* of its files that were seen, and that no service maps */
	struct memory_file *files;
	size_t nr_files;
};

static int64_t counted_bytes(const struct search *search, dev_t device, const ino_t *inode)
{
	int64_t bytes = 0;

	array_for_each(pool, search->pools, search->nr_pools)
		if (pool->file.device == device && (!inode || pool->file.inode == *inode))
			bytes += pool->bytes;
	return bytes;
}

static void walk_folder(struct walk *walk, const char *folder, int depth)
{
	const char *name;

	folder_for_each(name, "%s", folder) {
		char *path AUTO_FREE = xasprintf("%s/%s", strcmp(folder, "/") ? folder : "", name);
		struct stat status;
		int64_t bytes;

		if (walk->entries_left-- <= 0)
			return;
		if (fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) ||
		    status.st_dev != walk->device)
			continue;
		if (S_ISDIR(status.st_mode) && depth < DEEPEST_FOLDER)
			walk_folder(walk, path, depth + 1);
		bytes = status.st_blocks * BLOCK_BYTES / (int64_t)MAX(status.st_nlink, 1);
		if (!S_ISREG(status.st_mode) || !bytes ||
		    counted_bytes(walk->search, walk->device, &status.st_ino) > bytes / 2)
			continue;
		*APPEND(walk->files, walk->nr_files) = (struct memory_file){ xstrdup(path), bytes };
		walk->bytes += bytes;
	}
}

/* Returns false if the file cannot be looked at, or is so sparse that few probes found a page. */
static bool sample_file(struct walk *walk, const struct memory_file *file, int probes,
			struct placement *memory)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
	struct placement hits CLEANUP(placement_free) = {};
	bool is_huge = walk->holding == HOLDS_USED_HUGETLB;
	unsigned short seed[3] = { 1, 2, 3 };
	int64_t page = getpagesize();
	struct stat status;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_dev != walk->device ||
	    (!is_huge && file_nodes_check(fd, status.st_size)))
		probes = 0;
	for (int i = 0; i < probes; i++) {
		int64_t at = (int64_t)((i + erand48(seed)) / probes * (double)status.st_size);
		int node;

		at -= at % page;
		node = is_huge ? huge_pool_node(fd, at) : file_nodes_of_page(fd, at);
		/* A page that is no hole, and is on no node, is in swap. */
		if (node >= 0 || (!is_huge && lseek(fd, at, SEEK_DATA) == at))
			placement_add(&hits, node, 1);
	}
	close(fd);
	walk->probes_left -= probes;
	if (hits.bytes + hits.unplaced_bytes <= probes / 8)
		return false;
	for (size_t i = 0; i < hits.count; i++)
		placement_add(memory, hits.shares[i].node,
			      file->bytes / (hits.bytes + hits.unplaced_bytes) *
				      hits.shares[i].bytes);
	return true;
}

/* The end of a long path is what tells it from others. */
static void offer_path(struct walk *walk, const char *lead, const char *path,
		       const struct placement *memory)
{
	size_t room = OWNER_NAME_SIZE - 1 - strlen(lead), length = strlen(path);
	bool fits = length <= room;

	search_offer(
		walk->search,
		PHRASE("%s%s%s", lead, fits ? "" : "...", fits ? path : path + length - room + 3),
		walk->holding, memory);
}

static int largest_first(const void *a, const void *b)
{
	const struct memory_file *first = a, *second = b;

	return COMPARE(second->bytes, first->bytes) ?: strcmp(first->path, second->path);
}

/* A file that holds much of its mount is an owner. Returns how many are, and takes their bytes. */
static size_t offer_large_files(struct walk *walk, int64_t *mount_bytes)
{
	int64_t least = *mount_bytes / (MAX_OWNERS + 1);
	size_t count = 0;

	for (; count < walk->nr_files && walk->files[count].bytes > least; count++) {
		const struct memory_file *file = &walk->files[count];
		struct placement memory CLEANUP(placement_free) = {};

		if (!search_has_room_for(walk->search, file->bytes))
			break;
		if (walk->probes_left <= 0 || !sample_file(walk, file, PROBES_PER_MOUNT, &memory))
			search_deduce(walk->search, walk->holding, file->bytes, &memory);
		offer_path(walk, "the file ", file->path, &memory);
		*mount_bytes -= file->bytes;
		walk->bytes -= file->bytes;
	}
	return count;
}

/* The files from @first on are one owner. Some of them, chosen by size, stand for all. */
static void offer_other_files(struct walk *walk, const char *mount, size_t first, int64_t bytes)
{
	struct placement memory CLEANUP(placement_free) = {};
	int64_t step = walk->bytes / MOST_FILES + 1, before = 0, sampled = 0;

	for (size_t i = first; i < walk->nr_files && walk->probes_left > 0; i++) {
		int64_t after = before + walk->files[i].bytes;
		int steps = (int)((after + step / 2) / step - (before + step / 2) / step);
		struct memory_file stand_in = { walk->files[i].path, steps * step };

		before = after;
		if (steps &&
		    sample_file(walk, &stand_in, steps * PROBES_PER_MOUNT / MOST_FILES, &memory))
			sampled += stand_in.bytes;
	}
	/* Most of it is then in files that were not seen: deleted ones, for example. */
	if ((double)sampled < (double)bytes * 0.9) {
		struct placement deduced = {};

		if (search_deduce(walk->search, walk->holding, bytes, &deduced))
			SWAP(memory, deduced);
		placement_free(&deduced);
	}
	offer_path(walk, first ? "other files in " : "files in ", mount, &memory);
}

static bool is_first_mount(struct walk *walk, dev_t device)
{
	for (size_t i = 0; i < walk->nr_devices; i++)
		if (walk->devices[i] == device)
			return false;
	*APPEND(walk->devices, walk->nr_devices) = device;
	return true;
}

static void walk_mount(struct walk *walk, const char *mount)
{
	struct statfs filesystem;
	struct stat status;
	int64_t bytes;
	size_t named;

	if (!search_wants(walk->search, walk->holding) || stat(mount, &status) ||
	    statfs(mount, &filesystem) ||
	    filesystem.f_type != (walk->holding == HOLDS_SHARED ? TMPFS_MAGIC : HUGETLBFS_MAGIC) ||
	    !is_first_mount(walk, status.st_dev))
		return;
	/* A mount without a limit has no blocks, and so does not say how many are used. */
	bytes = (int64_t)(filesystem.f_blocks - filesystem.f_bfree) * filesystem.f_bsize -
		counted_bytes(walk->search, status.st_dev, NULL);
	if (filesystem.f_blocks && !search_has_room_for(walk->search, bytes))
		return;
	walk->device = status.st_dev;
	walk->bytes = 0;
	walk_folder(walk, mount, 0);
	sort(walk->files, walk->nr_files, sizeof(*walk->files), largest_first);
	bytes = MAX(bytes, walk->bytes);
	named = offer_large_files(walk, &bytes);
	if (search_has_room_for(walk->search, bytes))
		offer_other_files(walk, mount, named, bytes);
	while (walk->nr_files)
		free(walk->files[--walk->nr_files].path);
	free(walk->files);
	walk->files = NULL;
}

static void search_mounts(struct search *search)
{
	struct walk walk = { search, MOST_ENTRIES, MOST_PROBES };
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	if (!mounts)
		return;
	while ((mount = getmntent(mounts))) {
		bool is_huge = !strcmp(mount->mnt_type, "hugetlbfs");

		walk.holding = is_huge ? HOLDS_USED_HUGETLB : HOLDS_SHARED;
		if (is_huge || !strcmp(mount->mnt_type, "tmpfs"))
			walk_mount(&walk, mount->mnt_dir);
	}
	endmntent(mounts);
	free(walk.devices);
}

/* To attach a segment would change its times, and could keep its owner from starting again. */
static void search_segments(struct search *search)
{
	char *text AUTO_FREE = file_read("/proc/sysvipc/shm"), *rest = text, *line;
	int64_t all_bytes = 0, id = UNKNOWN;
	long long this_id, users, bytes;
	int count = 0;

	while ((line = strsep(&rest, "\n"))) {
		/* key shmid perms size cpid lpid nattch, four ids, three times, rss */
		if (sscanf(line, "%*s %lld %*s %*s %*s %*s %lld %*s %*s %*s %*s %*s %*s %*s %lld",
			   &this_id, &users, &bytes) != 3 ||
		    users || bytes <= 0)
			continue;
		all_bytes += bytes;
		id = this_id;
		count++;
	}
	/* The file does not say which segments are in hugetlb pages. */
	for (int is_huge = 0; is_huge < 2 && search_has_room_for(search, all_bytes); is_huge++) {
		enum holding holding = is_huge ? HOLDS_USED_HUGETLB : HOLDS_SHARED;
		struct placement memory CLEANUP(placement_free) = {};

		if (!search_deduce(search, holding, all_bytes, &memory))
			continue;
		search_offer(search,
			     count == 1 ? PHRASE("the unattached System V segment %d", (int)id) :
					  PHRASE("%d unattached System V segments", count),
			     holding, &memory);
		return;
	}
}

void search_shared_memory(struct search *search)
{
	if (!search_wants(search, HOLDS_SHARED) && !search_wants(search, HOLDS_USED_HUGETLB))
		return;
	search_mounts(search);
	search_segments(search);
}

/*
 * Slab caches as owners. SLUB keeps a counter of each cache's objects on each node. Its other
 * figures, and /proc/slabinfo, walk lists of slabs with interrupts off, so they are not read live.
 */

#define SLAB_DIR "%s/sys/kernel/slab"
#define LARGEST_OBJECT GIB
#define MOST_OBJECTS (1LL << 32)

/* Caches of the same size are merged into one, to which their names are links. */
static char *name_of(const char *root, const char *cache)
{
	char *first AUTO_FREE = NULL;
	const char *name;
	int count = 0;

	if (*cache != ':')
		return xstrdup(cache);
	folder_for_each(name, SLAB_DIR, root) {
		char *target AUTO_FREE = file_read_link(SLAB_DIR "/%s", root, name);

		if (!target || strcmp(target, cache) != 0)
			continue;
		if (!count++ || strcmp(name, first) < 0) {
			free(first);
			first = xstrdup(name);
		}
	}
	if (count > 1)
		return xasprintf("%s (merged with %d more)", first, count - 1);
	return xstrdup(first ?: cache);
}

/* @objects reads "1200 N0=1000 N1=200". */
static void offer_cache(struct search *search, const char *root, const char *cache,
			const char *objects)
{
	int64_t size = file_read_number(SLAB_DIR "/%s/slab_size", root, cache);
	struct placement memory CLEANUP(placement_free) = {};
	char *name AUTO_FREE = NULL;
	long long count;
	int node;

	if (size <= 0 || size > LARGEST_OBJECT)
		return;
	for (const char *at = objects; (at = strstr(at, " N")); at++)
		if (sscanf(at, " N%4d=%18lld", &node, &count) == 2 && count > 0 &&
		    count < MOST_OBJECTS && host_node(search->host, node))
			placement_add(&memory, node, MIN(count * size, INT64_MAX / KIB / KIB));
	if (!search_has_room_for(search, placement_largest(&memory).bytes))
		return;
	name = name_of(root, cache);
	search_offer(search, name,
		     file_read_number(SLAB_DIR "/%s/reclaim_account", root, cache) > 0 ?
			     HOLDS_RECLAIMABLE_SLAB :
			     HOLDS_UNRECLAIMABLE_SLAB,
		     &memory);
}

/* Returns whether any cache could be read. */
static bool search_sysfs(struct search *search, const char *root)
{
	DIR *caches CLEANUP(folder_close) = folder_open(SLAB_DIR, root);
	const struct dirent *entry;
	bool is_read = false;

	while (caches && (entry = readdir(caches))) {
		char *objects AUTO_FREE = NULL;

		if (entry->d_type == DT_LNK || *entry->d_name == '.')
			continue;
		objects = file_read(SLAB_DIR "/%s/total_objects", root, entry->d_name);
		if (!objects && errno == EACCES)
			break;
		is_read |= !!objects;
		if (objects && strchr(objects, 'N'))
			offer_cache(search, root, entry->d_name, objects);
	}
	return is_read;
}

/* slabinfo has no nodes, and does not say which caches can be reclaimed. Their names mostly do. */
static enum holding holding_by_name(const char *name)
{
	static const char *const signs[] = { "dentry",	"inode",      "buffer_head",
					     "-rcl-",	"radix_tree", "xfs_buf",
					     "xfs_ili", "dquot",      "extent_status" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (strstr(name, signs[i]))
			return HOLDS_RECLAIMABLE_SLAB;
	return HOLDS_UNRECLAIMABLE_SLAB;
}

static bool search_slabinfo(struct search *search, const char *root)
{
	char *text AUTO_FREE = file_read("%s/proc/slabinfo", root), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		struct placement memory CLEANUP(placement_free) = {};
		char name[OWNER_NAME_SIZE];
		long long count, size;

		if (sscanf(line, "%63s %*s %18lld %18lld", name, &count, &size) != 3 ||
		    count <= 0 || count >= MOST_OBJECTS || size <= 0 || size > LARGEST_OBJECT ||
		    !search_has_room_for(search, count * size))
			continue;
		search_deduce(search, holding_by_name(name), count * size, &memory);
		search_offer(search, name, holding_by_name(name), &memory);
	}
	return text;
}

void search_slab(struct search *search, const char *root)
{
	if (search_wants(search, HOLDS_RECLAIMABLE_SLAB) ||
	    search_wants(search, HOLDS_UNRECLAIMABLE_SLAB))
		search->gaps.slab =
			!search_sysfs(search, root) && !(*root && search_slabinfo(search, root));
}
