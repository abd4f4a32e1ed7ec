// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded property tests of the parsers: make up the facts, write them as the
 * kernel would, and expect the facts back. Then damage the text.
 */
#include "lib/harness.h"
#include "sys/host.h"
#include "sys/mappings.h"
#include "util/file.h"

#define ROUNDS 2000
#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

/* The harness gives each test a process of its own, and with it this seed afresh. */
static unsigned short seed[3] = { 6, 1, 2 };

static int below(int limit)
{
	return (int)(nrand48(seed) % limit);
}

static void damage(char *text)
{
	static const char bytes[] = "0123456789 \n\t=,-:N(\\f\xff";
	size_t length = strlen(text);

	for (int hits = 1 + below(4); length && hits; hits--)
		text[below(length)] = PICK(bytes);
}

struct made_up {
	const char *policy;
	char path[24];
	int64_t page_kib, anon_pages, pages[MAX_NODES];
};

static void write_path(FILE *out, char *path, size_t size)
{
	static const char letters[] = "ab/N1= \t\n(\xc3";

	fputs(" file=", out);
	for (size_t i = 0; i + 1 < size; i++) {
		path[i] = letters[below(sizeof(letters) - 1)];
		fprintf(out, strchr("= \t\n", path[i]) ? "\\%03o" : "%c", path[i]);
	}
}

static void write_mapping(FILE *out, struct made_up *facts, int number)
{
	static const char *const policies[] = {
		"default",	     "bind=static|balancing:0-3,8", "prefer:1",
		"prefer (many):0-1", "weighted interleave:0,250",   "prefer (many)=relative:2",
	};
	static const int64_t page_sizes[] = { 4, 16, 64, 2048, 1048576 };
	int64_t total = 0;

	*facts = (struct made_up){ .policy = PICK(policies), .page_kib = PICK(page_sizes) };
	for (int nodes = 1 + below(5); nodes; nodes--) {
		int pages = 1 + below(100000);

		facts->pages[below(MAX_NODES)] += pages;
		total += pages;
	}
	facts->anon_pages = below(2) ? below(total + 1) : 0;
	fprintf(out, "%08x default file=/nothing/resident\n", number << 16);
	fprintf(out, "%08x %s", (number << 16) + 0x1000, facts->policy);
	if (below(2))
		write_path(out, facts->path, 2 + below(sizeof(facts->path) - 1));
	fputs(facts->page_kib >= 2048 ? " huge" : "", out);
	if (facts->anon_pages)
		fprintf(out, " anon=%ld dirty=%ld", facts->anon_pages, facts->anon_pages);
	fputs(below(2) ? " active=0 yet_to_come=7" : "", out);
	for (int node = 0; node < MAX_NODES; node++)
		if (facts->pages[node])
			fprintf(out, " N%d=%ld", node, facts->pages[node]);
	fprintf(out, " kernelpagesize_kB=%ld\n", facts->page_kib);
}

static char *make_up_numa_maps(struct made_up *facts, int count)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (int i = 0; i < count; i++)
		write_mapping(out, &facts[i], i);
	fclose(out);
	return text;
}

TEST(numa_maps_gives_back_what_was_written)
{
	struct made_up facts[4];
	struct mappings parsed;

	for (int round = 0; round < ROUNDS / 4; round++) {
		char *text = make_up_numa_maps(facts, ARRAY_SIZE(facts));

		ASSERT_EQ(0, mappings_parse_numa_maps(&parsed, text))
		TH_LOG("%s", text);
		ASSERT_EQ(ARRAY_SIZE(facts), parsed.count);
		for (size_t i = 0; i < parsed.count; i++) {
			const struct mapping *mapping = &parsed.items[i];
			int64_t page_bytes = facts[i].page_kib * KIB;

			ASSERT_STREQ(facts[i].policy, mapping->policy);
			ASSERT_STREQ(*facts[i].path ? facts[i].path : "[anon]", mapping->name);
			ASSERT_EQ(page_bytes >= 2 * MIB, mapping->is_hugetlb);
			ASSERT_EQ(facts[i].anon_pages * page_bytes, mapping->anon_bytes);
			for (int node = 0; node < MAX_NODES; node++)
				ASSERT_EQ(facts[i].pages[node] * page_bytes,
					  placement_on(&mapping->resident, node));
		}
		mappings_free(&parsed);
		free(text);
	}
}

TEST(damaged_numa_maps_is_refused_or_consistent)
{
	struct made_up facts[2];
	struct mappings parsed;
	int refused = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char *text = make_up_numa_maps(facts, ARRAY_SIZE(facts));

		damage(text);
		if (mappings_parse_numa_maps(&parsed, text)) {
			ASSERT_EQ(0, parsed.count);
			refused++;
		}
		mappings_add_maps(&parsed, text);
		for (size_t i = 0; i < parsed.count; i++) {
			ASSERT_GT(parsed.items[i].page_bytes, 0);
			ASSERT_LE(parsed.items[i].anon_bytes, parsed.items[i].resident.bytes);
		}
		mappings_free(&parsed);
		free(text);
	}
	EXPECT_GT(refused, ROUNDS / 10);
	EXPECT_EQ(-EBADMSG,
		  mappings_parse_numa_maps(
			  &parsed, "1000 default N0=5 kernelpagesize_kB=4\n9000 default N0=5"));
	EXPECT_EQ(-EBADMSG,
		  mappings_parse_numa_maps(
			  &parsed, "1000 default N0=99999999999999 kernelpagesize_kB=2048"));
}

/* Writes the same random CPUs as the kernel's %*pbl and %*pb do. */
static void make_up_cpus(bool *has, int count, char *list, char *mask)
{
	int flip = 1 + below(20);
	unsigned int word = 0;
	char *start = list;

	*list = '\0';
	for (int cpu = 0; cpu < count; cpu++)
		has[cpu] = (cpu && has[cpu - 1]) != !below(flip);
	for (int first = 0, last; first < count; first = last + 1) {
		for (last = first; has[first] && last + 1 < count && has[last + 1];)
			last++;
		if (has[first])
			list += sprintf(list, "%s%d", list == start ? "" : ",", first);
		if (last > first)
			list += sprintf(list, "-%d", last);
	}
	for (int cpu = count - 1; cpu >= 0; cpu--) {
		word = word << 1 | has[cpu];
		if (cpu % 32)
			continue;
		mask += sprintf(mask, "%0*x%c", count - cpu < 32 ? (count - cpu + 3) / 4 : 8, word,
				cpu ? ',' : '\n');
		word = 0;
	}
}

TEST(cpu_lists_and_masks_give_back_what_was_written)
{
	static char list[6 * IDSET_SIZE], mask[IDSET_SIZE];
	static bool has[IDSET_SIZE];
	struct idset listed, masked;

	for (int round = 0; round < ROUNDS / 4; round++) {
		int count = round % 10 ? 1 + below(300) : IDSET_SIZE;
		char *printed;

		make_up_cpus(has, count, list, mask);
		ASSERT_EQ(0, idset_parse_list(&listed, list));
		ASSERT_EQ(0, idset_parse_mask(&masked, mask));
		ASSERT_EQ(0, memcmp(&listed, &masked, sizeof(listed)));
		for (int cpu = 0; cpu < IDSET_SIZE; cpu++)
			ASSERT_EQ(cpu < count && has[cpu], idset_has(&listed, cpu));
		printed = idset_format(&listed);
		ASSERT_STREQ(list, printed);
		free(printed);
		damage(list);
		damage(mask);
		if (idset_parse_list(&listed, list))
			ASSERT_EQ(0, idset_count(&listed));
		if (idset_parse_mask(&masked, mask))
			ASSERT_EQ(0, idset_count(&masked));
	}
}

TEST(meminfo_gives_back_each_field_and_never_a_namesake)
{
	/* Each name here is the start or the end of another. */
	static const char *const names[] = {
		"Active", "Active(anon)",  "Cached",	     "SwapCached",     "Shmem",
		"Mapped", "FilePmdMapped", "ShmemHugePages", "HugePages_Free", "HugePages_FreeSurp",
	};
	const int count = ARRAY_SIZE(names);

	for (int round = 0; round < ROUNDS; round++) {
		int first = below(count), node = below(2) ? below(MAX_NODES) : UNKNOWN;
		int64_t values[ARRAY_SIZE(names)];
		char text[1024] = "", *end = text;

		for (int line = 0; line < count; line++) {
			int i = (first + line) % count;
			bool in_kib = strncmp(names[i], "HugePages", 9) != 0;
			int64_t value = (int64_t)nrand48(seed) << 8 >> below(40);

			values[i] = below(4) ? value * (in_kib ? KIB : 1) : UNKNOWN;
			if (values[i] == UNKNOWN)
				continue;
			if (node != UNKNOWN)
				end += sprintf(end, "Node %d ", node);
			end += sprintf(end, "%s:%*ld%s\n", names[i], below(16), value,
				       in_kib ? " kB" : "");
		}
		for (int i = 0; i < count; i++) {
			ASSERT_EQ(values[i], field_number(text, names[i]))
			TH_LOG("%s in: %s", names[i], text);
		}
		damage(text);
		ASSERT_GE(field_number(text, PICK(names)), UNKNOWN);
	}
	EXPECT_EQ(UNKNOWN, field_number("MemFree: 9223372036854775807 kB", "MemFree"));
}

TEST(zoneinfo_keeps_zones_apart_from_their_cpu_lists)
{
	struct zones zones;

	zones_parse(&zones, "Node 0, zone    DMA32\n  per-node stats\n      nr_free_cma 9\n"
			    "  pages free     40\n        min      10\n        low      20\n"
			    "        managed  900\n        protection: (0, 0, 77)\n"
			    "  pagesets\n    cpu: 0\n              high:  378\n"
			    "Node 12, zone  Movable\n  pages free     0\n        high     32\n");
	ASSERT_EQ(2, zones.count);
	EXPECT_STREQ("DMA32", zones.items[0].name);
	EXPECT_EQ(40, zones.items[0].free);
	EXPECT_EQ(20, zones.items[0].low);
	EXPECT_EQ(UNKNOWN, zones.items[0].high);
	EXPECT_EQ(3, zones.items[0].nr_protections);
	EXPECT_EQ(77, zones.items[0].protection[2]);
	EXPECT_EQ(12, zones.items[1].node);
	EXPECT_EQ(32, zones.items[1].high);
	zones_free(&zones);
}

TEST_HARNESS_MAIN
