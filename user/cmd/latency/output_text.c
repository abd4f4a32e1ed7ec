// SPDX-License-Identifier: GPL-2.0-only
#include <sys/param.h>

#include "cmd/latency/survey.h"
#include "util/table.h"
#include "util/text.h"
#include "util/units.h"

#define NODES_PER_BLOCK 4

static double spread_percent(const struct spread *spread)
{
	return 100 * (spread->max - spread->min) / spread->median;
}

static void print_answer(const struct survey *survey, FILE *out)
{
	struct tier all = tier_summary(survey, ALL_TIERS);

	if (survey->nr_paths == 1)
		text_wrap(out, 0, "A load from memory takes %.0f ns.", all.fastest_ns);
	else
		text_wrap(out, 0,
			  "A load from memory takes %.0f ns at the nearest and %.0f ns at the "
			  "farthest (%.2f times as long), in %d tier%s.",
			  all.fastest_ns, all.slowest_ns, all.slowest_ns / all.fastest_ns,
			  survey->nr_tiers, PLURAL(survey->nr_tiers));
}

static void add_cell(struct table *table, const struct host *host, const struct path *path,
		     bool bandwidth)
{
	int distance = host_distance(host, path->cpu_node, path->node);

	if (bandwidth)
		table_cell(table, "%.1f (%.0f%%)", path->bytes_per_s.median / GIB,
			   spread_percent(&path->bytes_per_s));
	else
		table_cell(table, "%.0f (%.0f%%) [%s]", path->latency_ns.median,
			   spread_percent(&path->latency_ns),
			   distance == UNKNOWN ? "?" : FIGURE(distance));
}

static void print_matrix(const struct survey *survey, const struct host *host, const char *title,
			 bool bandwidth, FILE *out)
{
	struct tier all = tier_summary(survey, ALL_TIERS);
	size_t rows = idset_count(&all.cpus), columns = survey->nr_paths / rows;

	fprintf(out, "\n%s\n", title);
	for (size_t first = 0; first < columns; first += NODES_PER_BLOCK) {
		size_t end = MIN(first + NODES_PER_BLOCK, columns);
		struct table table = TABLE("lr");

		table_row(&table, "FROM");
		for (size_t column = first; column < end; column++)
			table_cell(&table, "TO NODE %d", survey->paths[column * rows].node);
		for (size_t row = 0; row < rows; row++) {
			table_row(&table, NULL);
			table_cell(&table, "node %d", survey->paths[row].cpu_node);
			for (size_t column = first; column < end; column++)
				add_cell(&table, host, &survey->paths[column * rows + row],
					 bandwidth);
		}
		fputs(first ? "\n" : "", out);
		table_print(&table, out);
	}
}

static void print_tiers(const struct survey *survey, FILE *out)
{
	struct table table = TABLE("r");

	fputc('\n', out);
	for (int number = 0; number < survey->nr_tiers; number++) {
		struct tier tier = tier_summary(survey, number);
		char *cpus AUTO_FREE = idset_format(&tier.cpus);

		text_wrap(out, 0, "Tier %d, %.0f to %.0f ns from node %d: CPU%s %s", number,
			  tier.fastest_ns, tier.slowest_ns, survey->paths[0].node,
			  PLURAL(idset_count(&tier.cpus)), cpus);
	}
	table_row(&table, "CPU\tNODE\tSOCKET\tLATENCY\tSPREAD\tTIER");
	for (size_t i = 0; i < survey->nr_paths; i++) {
		const struct path *path = &survey->paths[i];

		TABLE_ROW(&table, FIGURE(path->cpu), FIGURE(path->cpu_node), FIGURE(path->socket));
		table_cell(&table, "%.1f ns", path->latency_ns.median);
		table_cell(&table, "%.0f%%", spread_percent(&path->latency_ns));
		table_cell(&table, "%d", path->tier);
	}
	fputc('\n', out);
	table_print(&table, out);
}

void survey_print(const struct survey *survey, const struct host *host,
		  const struct findings *findings, FILE *out)
{
	print_answer(survey, out);
	for (size_t i = 0; i < survey->nr_skipped; i++)
		text_wrap(out, 0, "Node %d was not measured: %s.", survey->skipped[i].node,
			  survey->skipped[i].reason);
	findings_print(findings, out);
	if (survey->per_cpu) {
		print_tiers(survey, out);
	} else {
		print_matrix(survey, host, "Load latency in ns (spread) [firmware's distance]",
			     false, out);
		print_matrix(survey, host, "Read bandwidth of one thread in GiB/s (spread)", true,
			     out);
	}
	fputc('\n', out);
	text_wrap(out, 0,
		  "Medians of %d repeat%s over a buffer of %s (in huge pages: %s; largest CPU "
		  "cache: %s). The spread is the repeats' range over their median.",
		  survey->repeats, PLURAL(survey->repeats), BYTES(survey->buffer_bytes),
		  PERCENT(survey->huge_bytes, survey->buffer_bytes), BYTES(survey->cache_bytes));
}
