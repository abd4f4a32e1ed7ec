// SPDX-License-Identifier: GPL-2.0-only
/* numatrace latency: its options, and what it prints. */
#include "cmd/latency/latency.h"

#include "cmd/command.h"

/* The measurements as a report, and as JSON. */

#define NODES_PER_BLOCK 4

static double spread_percent(const struct spread *spread)
{
	return 100 * (spread->max - spread->min) / spread->median;
}

static void add_answer(struct document *doc, const struct sweep *sweep)
{
	struct tier all = tier_summary(sweep, ALL_TIERS);

	if (sweep->nr_paths == 1)
		doc_line(doc, 0, "A load from memory takes %.0f ns.", all.fastest_ns);
	else
		doc_line(doc, 0,
			 "A load from memory takes %.0f ns at the nearest and %.0f ns at the "
			 "farthest (%.2f times as long), in %d tier%s.",
			 all.fastest_ns, all.slowest_ns, all.slowest_ns / all.fastest_ns,
			 sweep->nr_tiers, PLURAL(sweep->nr_tiers));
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

static void add_matrix(struct document *doc, const struct sweep *sweep, const struct host *host,
		       const char *title, bool bandwidth)
{
	struct tier all = tier_summary(sweep, ALL_TIERS);
	size_t rows = idset_count(&all.cpus), columns = sweep->nr_paths / rows;

	for (size_t first = 0; first < columns; first += NODES_PER_BLOCK) {
		size_t end = MIN(first + NODES_PER_BLOCK, columns);
		struct table *table = doc_table(doc, "lr", "FROM");

		for (size_t column = first; column < end; column++)
			table_cell(table, "TO NODE %d", sweep->paths[column * rows].node);
		for (size_t row = 0; row < rows; row++) {
			table_row(table, NULL);
			table_cell(table, "node %d", sweep->paths[row].cpu_node);
			for (size_t column = first; column < end; column++)
				add_cell(table, host, &sweep->paths[column * rows + row],
					 bandwidth);
		}
		if (!first)
			doc_caption(doc, title);
	}
}

static void add_tiers(struct document *doc, const struct sweep *sweep)
{
	struct table *table;

	for (int number = 0; number < sweep->nr_tiers; number++) {
		struct tier tier = tier_summary(sweep, number);
		char *cpus AUTO_FREE = idset_format(&tier.cpus);

		doc_paragraph(doc, TONE_PLAIN, "Tier %d, %.0f to %.0f ns from node %d: CPU%s %s",
			      number, tier.fastest_ns, tier.slowest_ns, sweep->paths[0].node,
			      PLURAL(idset_count(&tier.cpus)), cpus);
	}
	table = doc_table(doc, "r", "CPU\tNODE\tSOCKET\tLATENCY\tSPREAD\tTIER");
	for (size_t i = 0; doc->is_verbose && i < sweep->nr_paths; i++) {
		const struct path *path = &sweep->paths[i];

		TABLE_ROW(table, FIGURE(path->cpu), FIGURE(path->cpu_node), FIGURE(path->socket),
			  PHRASE("%.1f ns", path->latency_ns.median),
			  PHRASE("%.0f%%", spread_percent(&path->latency_ns)), FIGURE(path->tier));
	}
}

static void sweep_report(struct document *doc, const struct sweep *sweep, const struct host *host,
			 const struct findings *findings)
{
	add_answer(doc, sweep);
	for (size_t i = 0; i < sweep->nr_skipped; i++)
		doc_line(doc, 0, "Node %d was not measured: %s.", sweep->skipped[i].node,
			 sweep->skipped[i].reason);
	doc_findings(doc, findings);
	if (sweep->per_cpu) {
		add_tiers(doc, sweep);
	} else {
		add_matrix(doc, sweep, host, "Load latency in ns (spread) [firmware's distance]",
			   false);
		add_matrix(doc, sweep, host, "Read bandwidth of one thread in GiB/s (spread)",
			   true);
	}
	doc_paragraph(doc, TONE_PLAIN,
		      "Medians of %d repeat%s over a buffer of %s (in huge pages: %s; largest CPU "
		      "cache: %s). The spread is the repeats' range over their median.",
		      sweep->repeats, PLURAL(sweep->repeats), BYTES(sweep->buffer_bytes),
		      PERCENT(sweep->huge_bytes, sweep->buffer_bytes), BYTES(sweep->cache_bytes));
}

static json_t *spread_to_json(const struct spread *spread)
{
	if (spread->median <= 0)
		return json_null();
	return json_pack("{s:f, s:f, s:f}", "min", spread->min, "median", spread->median, "max",
			 spread->max);
}

static json_t *path_to_json(const struct path *path, const struct host *host)
{
	json_t *object = json_pack("{s:i, s:i, s:i}", "cpu", path->cpu, "node", path->node, "tier",
				   path->tier);

	json_put_figure(object, "cpu_node", path->cpu_node);
	json_put_figure(object, "socket", path->socket);
	json_put_figure(object, "distance", host_distance(host, path->cpu_node, path->node));
	json_object_set_new(object, "latency_ns", spread_to_json(&path->latency_ns));
	json_object_set_new(object, "read_bytes_per_s", spread_to_json(&path->bytes_per_s));
	return object;
}

static json_t *sweep_to_json(const struct sweep *sweep, const struct host *host,
			     const struct findings *findings)
{
	json_t *paths = json_array(), *tiers = json_array(), *skipped = json_array();
	json_t *object = json_pack("{s:o, s:o, s:o, s:i}", "paths", paths, "tiers", tiers,
				   "skipped", skipped, "repeats", sweep->repeats);

	for (size_t i = 0; i < sweep->nr_paths; i++)
		json_array_append_new(paths, path_to_json(&sweep->paths[i], host));
	for (int number = 0; number < sweep->nr_tiers; number++) {
		struct tier tier = tier_summary(sweep, number);

		json_array_append_new(tiers,
				      json_pack("{s:o, s:f, s:f}", "cpus", json_idset(&tier.cpus),
						"fastest_ns", tier.fastest_ns, "slowest_ns",
						tier.slowest_ns));
	}
	for (size_t i = 0; i < sweep->nr_skipped; i++)
		json_array_append_new(skipped,
				      json_pack("{s:i, s:s}", "node", sweep->skipped[i].node,
						"reason", sweep->skipped[i].reason));
	json_put_figure(object, "buffer_bytes", sweep->buffer_bytes);
	json_put_figure(object, "huge_page_bytes", sweep->huge_bytes);
	json_put_figure(object, "cpu_cache_bytes", sweep->cache_bytes);
	json_object_set_new(object, "findings", findings_to_json(findings));
	return object;
}

/* The command. */

static struct {
	bool per_cpu, small_pages, json, verbose;
	int64_t node, size_bytes, repeats;
} request = { .node = UNKNOWN, .repeats = 5 };

static const struct command_option options[] = {
	{ "per-cpu", 0, NULL, "measure one buffer from every CPU, and group the CPUs",
	  .flag = &request.per_cpu },
	{ "node", 0, "N", "measure only the memory of this node", .number = &request.node,
	  .most = MAX_NODES - 1, .refusal = "--node takes a node's number, not '%s'" },
	{ "size", 0, "SIZE", "the buffer (8 times the largest CPU cache, at least 128M)",
	  .size_bytes = &request.size_bytes, .least = MIB, .most = 1024 * GIB,
	  .refusal = "--size takes 1M to 1024G, not '%s'" },
	{ "small-pages", 0, NULL, "use no huge pages, so that TLB misses count too",
	  .flag = &request.small_pages },
	{ "repeats", 0, "N", "samples behind each figure (5)", .number = &request.repeats,
	  .least = 2, .most = 100, .refusal = "--repeats takes 2 to 100, not '%s'" },
	VERBOSE_OPTION(&request.verbose),
	JSON_OPTION(&request.json),
	{},
};

static int run_latency(int count, char **operands)
{
	struct document doc = { request.verbose };
	struct sweep sweep = { .per_cpu = request.per_cpu,
			       .node = (int)request.node,
			       .buffer_bytes = request.size_bytes,
			       .huge_pages = !request.small_pages,
			       .repeats = (int)request.repeats };
	struct findings findings = {};
	struct host host;
	int err;

	if (count)
		return fail(STATUS_USAGE, "latency takes no '%s': see --help", *operands);
	host_read(&host, "");
	err = sweep_run(&sweep, &host);
	if (!err) {
		find_in_sweep(&sweep, &host, &findings);
		if (request.json)
			json_print_line(stdout, sweep_to_json(&sweep, &host, &findings));
		else
			sweep_report(&doc, &sweep, &host, &findings);
		doc_print(&doc, stdout);
	}
	findings_free(&findings);
	sweep_free(&sweep);
	host_free(&host);
	return err ? STATUS_FAILED : STATUS_DONE;
}

const struct command latency_command = {
	.name = "latency",
	.summary = "measured latency and bandwidth between nodes",
	.usage = "Usage: numatrace latency [OPTIONS]\n"
		 "\n"
		 "Measure load latency and read bandwidth from each node's CPUs to each node's\n"
		 "memory. Needs no root. The buffer can evict as much page cache as its size.\n",
	.examples =
		"Examples:\n"
		"  numatrace latency             what does remote memory cost here?\n"
		"  numatrace latency --per-cpu   are there distances that the kernel cannot see?\n",
	.options = options,
	.run = run_latency,
};
