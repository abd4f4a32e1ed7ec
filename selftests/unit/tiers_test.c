// SPDX-License-Identifier: GPL-2.0-only
/*
 * Grouping and findings on real machines' latencies. The tables are plantegg's
 * measurements, from that author's articles on NUMA and databases.
 */
#include "cmd/latency/latency.h"

#include <ctype.h>

#include "lib/harness.h"

#define NOISE 0.03
#define ROUNDS 1000

struct measurements {
	/* A letter for each CPU: its tier, or a capital if it may also be one of its own. */
	const char *tiers, *sockets;
	double ns[16];
};

static const struct measurements two_sockets = { "abab", "0101", { 67.1, 100.2, 67.6, 101.1 } };
static const struct measurements numa_off = { "baba", "0101", { 100.7, 68.5, 101.1, 68.5 } };
static const struct measurements interleaved = { "aaaa", "0101", { 85.7, 85.7, 86.0, 86.7 } };
static const struct measurements interleaved_again = { "aaaa", "0101", { 89.1, 87.1, 87.2, 87.3 } };
static const struct measurements xeon = { "ab", "01", { 69.8, 93.1 } };
static const struct measurements kunpeng = { "aabb", "0011", { 117.3, 135.3, 197.8, 219.4 } };
static const struct measurements hygon = {
	"abbbccCc", "00001111", { 106.8, 168.6, 163.9, 163.7, 289.6, 288.6, 236.6, 291.9 }
};
static const struct measurements hygon_dies_interleaved = { "aabb",
							    "0011",
							    { 153.0, 152.5, 272.1, 269.4 } };
static const struct measurements phytium = {
	"aaaaaaaabbbbbbbb",
	"0000000011111111",
	{ 150, 169, 191, 178, 171, 186, 212, 202, 426, 444, 466, 452, 448, 461, 486, 490 },
};

static unsigned short seed[3] = { 6, 1, 2 };
static struct path paths[16];

/* With @nodes_shown each socket is a node; without, the kernel sees one. */
static struct sweep sweep_of(const struct measurements *table, double noise, bool nodes_shown)
{
	struct sweep sweep = { .per_cpu = true, .paths = paths, .nr_paths = strlen(table->tiers) };

	sweep.buffer_bytes = GIB;
	sweep.cache_bytes = 32 * MIB;
	for (size_t cpu = 0; cpu < sweep.nr_paths; cpu++) {
		double ns = table->ns[cpu] * (1 + noise * (2 * erand48(seed) - 1));
		int socket = table->sockets[cpu] - '0';

		paths[cpu] =
			(struct path){ .cpu = cpu, .socket = socket, .latency_ns = { ns, ns, ns } };
		paths[cpu].cpu_node = nodes_shown ? socket : 0;
	}
	sweep.nr_tiers = tiers_assign(paths, sweep.nr_paths);
	return sweep;
}

/* "id severity text advice" of the first finding, or "". */
static const char *verdict(struct sweep sweep, struct host host)
{
	struct findings findings = {};
	static char text[1024];

	*text = '\0';
	find_in_sweep(&sweep, &host, &findings);
	if (findings.count)
		snprintf(text, sizeof(text), "%s %s %s %s", findings.items->id,
			 findings.items->severity == SEVERITY_WARNING ? "warning" : "info",
			 findings.items->text, findings.items->advice);
	findings_free(&findings);
	return text;
}

TEST(real_tables_group_as_their_machines_are_built)
{
	const struct measurements *tables[] = {
		&two_sockets, &numa_off, &interleaved, &interleaved_again,
		&xeon,	      &kunpeng,	 &hygon,       &hygon_dies_interleaved,
		&phytium,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables) * ROUNDS; i++) {
		const struct measurements *table = tables[i / ROUNDS];
		struct sweep sweep = sweep_of(table, i % ROUNDS ? NOISE : 0, true);
		/* Noise can make the Hygon's one shorter link a tier before the other socket's. */
		bool split = table == &hygon && i % ROUNDS && sweep.nr_tiers == 4;

		for (size_t cpu = 0; cpu < sweep.nr_paths; cpu++) {
			char letter = table->tiers[cpu];

			ASSERT_EQ(tolower(letter) - 'a' + (split && letter == 'c'), paths[cpu].tier)
			TH_LOG("CPU %zu of table %zu", cpu, i / ROUNDS);
		}
	}
}

TEST(findings_tell_hidden_sockets_from_interleaving_and_from_health)
{
	const struct host metal = {}, off = { .numa_off = true }, guest = { .is_virtual = true };

	for (int round = 0; round < ROUNDS; round++) {
		const char *text = verdict(sweep_of(&numa_off, NOISE, false), off);

		ASSERT_TRUE(strstr(text, "latency_tiers_hidden warning") &&
			    strstr(text, "near CPUs are 1,3.") && strstr(text, "Remove numa=off"));
		text = verdict(sweep_of(&interleaved_again, NOISE, false), metal);
		ASSERT_TRUE(strstr(text, "latency_flat warning") && strstr(text, "interleaves"));
		text = verdict(sweep_of(&interleaved, NOISE, true), guest);
		ASSERT_TRUE(strstr(text, "latency_flat info") && strstr(text, "virtual machine"));
		ASSERT_STREQ("", verdict(sweep_of(&two_sockets, NOISE, true), metal));
		ASSERT_STREQ("", verdict(sweep_of(&kunpeng, NOISE, true), metal));
		ASSERT_STREQ("", verdict(sweep_of(&phytium, NOISE, true), metal));
	}
}

TEST(bad_measurements_are_not_diagnosed)
{
	struct sweep sweep = sweep_of(&xeon, 0, false);

	paths[1].latency_ns.min = paths[0].latency_ns.min;
	EXPECT_CONTAINS(verdict(sweep, (struct host){}), "latency_unsteady info");
	sweep = sweep_of(&interleaved, 0, false);
	sweep.buffer_bytes = sweep.cache_bytes;
	EXPECT_CONTAINS(verdict(sweep, (struct host){}), "buffer_in_cache warning");
}

TEST(the_chase_visits_every_line_and_has_no_stride)
{
	size_t steps = 0, predictable = 0;
	struct buffer buffer;
	ptrdiff_t stride = 0;
	char *at;

	ASSERT_EQ(0, buffer_create(&buffer, 4 * MIB, UNKNOWN, false));
	at = buffer.region.start;
	do {
		char *next = *(char **)at;

		ASSERT_TRUE(next >= buffer.region.start &&
			    next < buffer.region.start + buffer.region.bytes);
		predictable += next - at == stride || labs(next - at) < 4 * KIB;
		stride = next - at;
		at = next;
	} while (++steps <= buffer.region.bytes && at != buffer.region.start);
	EXPECT_EQ(buffer.region.bytes / LINE_BYTES, steps);
	EXPECT_LT(predictable, steps / 100);
	region_unmap(&buffer.region);
}

TEST_HARNESS_MAIN
