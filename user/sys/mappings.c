// SPDX-License-Identifier: GPL-2.0-only
#include "sys/mappings.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sys/host.h"
#include "util/file.h"
#include "util/units.h"

/* This is more than any machine maps, and little enough that no sum overflows. */
#define MOST_BYTES (1LL << 52)

/* The page size comes last in a line, so counts wait here until it is known. */
struct counts {
	struct placement pages;
	int64_t anon_pages, page_kib, most_users;
};

/* The kernel writes these four as octal escapes, and a backslash as itself. */
static char *unescaped(const char *path)
{
	static const char *const escapes[] = { "\\011", "\\012", "\\040", "\\075" };
	char *plain = xstrdup(path), *out = plain;

	for (; *path; path++, out++) {
		*out = *path;
		for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
			if (!strncmp(path, escapes[i], 4)) {
				*out = "\t\n ="[i];
				path += 3;
				break;
			}
		}
	}
	*out = '\0';
	return plain;
}

/* Two policies have a space in their names: "prefer (many)" and "weighted interleave". */
static char *take_policy(char **rest)
{
	const char *first = strsep(rest, " ");

	if (*rest && (**rest == '(' || !strcmp(first, "weighted")))
		return xasprintf("%s %s", first, strsep(rest, " "));
	return xstrdup(first);
}

static void set_name(struct mapping *mapping, char *name)
{
	free(mapping->name);
	mapping->name = name;
}

static int take_node_count(struct counts *counts, const char *node_text, const char *value)
{
	int64_t node, pages;

	if (parse_integer(node_text, 0, MAX_NODES - 1, &node) ||
	    parse_integer(value, 0, MOST_BYTES - counts->pages.bytes, &pages))
		return -EBADMSG;
	placement_add(&counts->pages, (int)node, pages);
	return 0;
}

/* Unknown words are ignored, because newer kernels add their own. */
static int take_word(struct mapping *mapping, struct counts *counts, char *value)
{
	const char *key = strsep(&value, "=");

	if (!value) {
		mapping->is_hugetlb |= !strcmp(key, "huge");
		if (!strcmp(key, "heap") || !strcmp(key, "stack"))
			set_name(mapping, xasprintf("[%s]", key));
	} else if (!strcmp(key, "file")) {
		mapping->is_file = true;
		set_name(mapping, unescaped(value));
	} else if (key[0] == 'N' && isdigit((unsigned char)key[1])) {
		return take_node_count(counts, key + 1, value);
	} else if (!strcmp(key, "anon")) {
		return parse_integer(value, 0, MOST_BYTES, &counts->anon_pages);
	} else if (!strcmp(key, "mapmax")) {
		return parse_integer(value, 0, INT64_MAX, &counts->most_users);
	} else if (!strcmp(key, "kernelpagesize_kB")) {
		return parse_integer(value, 1, MOST_BYTES / KIB, &counts->page_kib);
	}
	return 0;
}

static int apply_counts(struct mapping *mapping, const struct counts *counts)
{
	const struct placement *pages = &counts->pages;

	if (!pages->count)
		return 0;
	mapping->page_bytes = counts->page_kib * KIB;
	if (!mapping->page_bytes || pages->bytes > MOST_BYTES / mapping->page_bytes ||
	    counts->anon_pages > pages->bytes)
		return -EBADMSG;
	mapping->anon_bytes = counts->anon_pages * mapping->page_bytes;
	mapping->has_other_users = counts->most_users > 1;
	for (size_t i = 0; i < pages->count; i++)
		placement_add(&mapping->resident, pages->shares[i].node,
			      pages->shares[i].bytes * mapping->page_bytes);
	return 0;
}

static int parse_line(struct mapping *mapping, char *line, bool has_page_sizes)
{
	struct counts counts = {};
	char *rest;
	int err = 0;

	mapping->start = strtoull(line, &rest, 16);
	if (rest == line || *rest++ != ' ')
		return -EBADMSG;
	mapping->policy = take_policy(&rest);
	mapping->name = xstrdup("[anon]");
	while (!err && rest)
		err = take_word(mapping, &counts, strsep(&rest, " "));
	/* Before 4.0 no line has the size of its pages, and hugetlb has several sizes. */
	if (!has_page_sizes && !mapping->is_hugetlb)
		counts.page_kib = getpagesize() / KIB;
	err = err ? -EBADMSG : apply_counts(mapping, &counts);
	placement_free(&counts.pages);
	return err;
}

static void mapping_free(struct mapping *mapping)
{
	free(mapping->policy);
	free(mapping->name);
	placement_free(&mapping->resident);
}

int mappings_parse_numa_maps(struct mappings *mappings, const char *text)
{
	char *copy AUTO_FREE = xstrdup(text), *rest = copy, *line;
	bool has_page_sizes = strstr(text, " kernelpagesize_kB=");
	int err = 0;

	*mappings = (struct mappings){};
	while (!err && (line = strsep(&rest, "\n"))) {
		struct mapping mapping = {};

		err = *line ? parse_line(&mapping, line, has_page_sizes) : 0;
		if (mapping.resident.count)
			*APPEND(mappings->items, mappings->count) = mapping;
		else
			mapping_free(&mapping);
	}
	if (err)
		mappings_free(mappings);
	return err;
}

/* Returns the number at *@text, and moves past it and the one separator that follows. */
static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += !!**text;
	return number;
}

bool maps_next_line(char **text, struct maps_line *line)
{
	char *raw;

	while ((raw = strsep(text, "\n"))) {
		unsigned int major;

		*line = (struct maps_line){ take_number(&raw, 16) };
		line->end = take_number(&raw, 16);
		if (line->end <= line->start || strcspn(raw, " ") != 4 || !raw[4])
			continue;
		memcpy(line->access, raw, 4);
		raw += 5;
		line->offset = take_number(&raw, 16);
		major = take_number(&raw, 16);
		line->device = makedev(major, take_number(&raw, 16));
		line->inode = take_number(&raw, 10);
		line->name = raw + strspn(raw, " ");
		return true;
	}
	return false;
}

/* memfd_create() would be shorter, but came only with 3.17. */
dev_t internal_shmem_device(void)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *text AUTO_FREE = NULL, *rest;
	struct maps_line line;

	if (page == MAP_FAILED)
		return 0;
	text = file_read("/proc/self/maps");
	rest = text;
	munmap(page, 1);
	while (maps_next_line(&rest, &line))
		if (line.start == (uintptr_t)page)
			return line.device;
	return 0;
}

struct memory_mounts memory_mounts_read(const char *task_folder)
{
	char *text AUTO_FREE = file_read("%s/mountinfo", task_folder), *rest = text, *line;
	struct memory_mounts mounts = { internal_shmem_device() };
	unsigned int major, minor;

	*APPEND(mounts.items, mounts.count) = (struct memory_mount){ mounts.internal };
	while ((line = strsep(&rest, "\n"))) {
		bool is_hugetlb = strstr(line, " - hugetlbfs ");

		if ((is_hugetlb || strstr(line, " - tmpfs ")) &&
		    sscanf(line, "%*d %*d %u:%u", &major, &minor) == 2)
			*APPEND(mounts.items, mounts.count) =
				(struct memory_mount){ makedev(major, minor), is_hugetlb };
	}
	return mounts;
}

void mappings_add_maps(struct mappings *mappings, const char *text)
{
	char *copy AUTO_FREE = xstrdup(text), *rest = copy;
	struct maps_line line;
	size_t next = 0;

	while (maps_next_line(&rest, &line)) {
		struct mapping *mapping;

		while (next < mappings->count && mappings->items[next].start < line.start)
			next++;
		if (next == mappings->count || mappings->items[next].start != line.start)
			continue;
		mapping = &mappings->items[next];
		mapping->length = (int64_t)(line.end - line.start);
		mapping->offset = (int64_t)line.offset;
		mapping->device = line.device;
		mapping->is_executable = line.access[2] == 'x';
		mapping->is_shared = line.access[3] == 's';
	}
}

const char *mappings_policy_at(const struct mappings *mappings, uint64_t start)
{
	const struct mapping *found =
		sorted_find(&start, mappings->items, mappings->count, sizeof(*found), by_u64);

	return found ? found->policy : NULL;
}

void mappings_find_policies(const struct mappings *mappings, size_t count,
			    const uint64_t *addresses, char **policies)
{
	for (size_t i = 0; i < count; i++) {
		const char *policy = mappings_policy_at(mappings, addresses[i]);

		policies[i] = policy ? xstrdup(policy) : NULL;
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct mapping *first = a, *second = b;

	return COMPARE(second->resident.bytes, first->resident.bytes) ?:
		       COMPARE(first->start, second->start);
}

void mappings_keep_largest(struct mappings *mappings, size_t count)
{
	sort(mappings->items, mappings->count, sizeof(*mappings->items), largest_first);
	while (mappings->count > count)
		mapping_free(&mappings->items[--mappings->count]);
}

void mappings_free(struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		mapping_free(&mappings->items[i]);
	free(mappings->items);
	*mappings = (struct mappings){};
}
