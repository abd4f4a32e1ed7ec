// SPDX-License-Identifier: GPL-2.0-only
/* numatrace doctor: what is wrong with a machine, or what a saved log tells of one. */
#include "cmd/doctor/doctor.h"

#include "cmd/command.h"
#include "model/words.h"
#include "record/replay.h"
#include "util/file.h"

static const char *sysroot, *saved_log;
static bool json, verbose;

static const struct command_option options[] = {
	{ "sysroot", 0, "DIR", "read the sys and proc saved under DIR instead", .text = &sysroot },
	{ "log", 0, "FILE", "explain the OOM kills and failures in a saved log",
	  .text = &saved_log },
	VERBOSE_OPTION(&verbose),
	JSON_OPTION(&json),
	{},
};

/* "doctor --log": the kills and failures in a saved log, and nothing about this machine. */

static json_t *report_to_json(const struct kernel_report *report)
{
	struct findings own CLEANUP(findings_free) = {};
	const struct finding *finding = explain_report(report, NULL, &own);
	json_t *nodes = json_array();

	array_for_each(node, report->memory.nodes, report->memory.nr_nodes) {
		json_t *object = json_pack("{s:o}", "node", json_figure(node->id));

		for (int holding = 0; holding < NR_HOLDINGS; holding++)
			json_put_figure(object, PHRASE("%s_bytes", holding_names[holding]),
					node->contents.bytes[holding]);
		json_array_append_new(nodes, object);
	}
	return json_pack("{s:o, s:b, s:o, s:o, s:o, s:o, s:s, s:o, s:o}", "time",
			 json_text(report->time), "is_kill", report->is_kill, "comm",
			 json_text(report->comm), "pid", json_figure(report->pid ?: UNKNOWN),
			 "victim_comm", json_text(report->victim), "victim_pid",
			 json_figure(report->victim_pid ?: UNKNOWN), "id", finding->id, "text",
			 json_text(finding->text), "nodes", nodes);
}

static void print_json(const struct kernel_log *log, const struct findings *findings)
{
	json_t *reports = json_array();

	for (size_t i = 0; i < log->count; i++)
		json_array_append_new(reports, report_to_json(&log->reports[i]));
	json_print_line(stdout, json_pack("{s:o, s:o}", "reports", reports, "findings",
					  findings_to_json(findings)));
}

static void add_report(struct document *doc, const struct kernel_report *report)
{
	struct findings own CLEANUP(findings_free) = {};
	const struct finding *finding = explain_report(report, NULL, &own);

	doc_paragraph(doc, TONE_PLAIN, "[%s] %s", finding->id, finding->text);
	array_for_each(node, report->memory.nodes, report->memory.nr_nodes) {
		char *parts AUTO_FREE = contents_full_phrase(&node->contents);

		doc_line(doc, 2, "%s: %s free, beside %s.",
			 node->id == UNKNOWN ? "Not listed" : PHRASE("Node %d", node->id),
			 BYTES(node->contents.bytes[HOLDS_FREE]), parts);
	}
}

static void print_text(const struct kernel_log *log, const struct findings *findings)
{
	struct document doc = { verbose };
	int64_t kills = 0, failures;

	for (size_t i = 0; i < log->count; i++)
		kills += log->reports[i].is_kill;
	failures = (int64_t)log->count - kills;
	doc_line(&doc, 0,
		 "%s warning%s. In %zu line%s, the log has %s OOM kill%s and %s failed request%s.",
		 findings->count ? FIGURE((int64_t)findings->count) : "No",
		 findings->count > 1 ? "s" : "", log->nr_lines, PLURAL(log->nr_lines),
		 kills ? FIGURE(kills) : "no", kills > 1 ? "s" : "",
		 failures ? FIGURE(failures) : "no", failures > 1 ? "s" : "");
	doc_findings(&doc, findings);
	if (log->count)
		doc_paragraph(&doc, verbose ? TONE_HEADING : TONE_NOTE,
			      verbose ? "Every report" :
					"-v adds every report, with what each node held.");
	for (size_t i = 0; verbose && i < log->count; i++)
		add_report(&doc, &log->reports[i]);
	doc_print(&doc, stdout);
}

/* Returns the exit status. */
static int explain_saved_log(const char *path)
{
	FILE *file = input_open(path);
	struct findings findings CLEANUP(findings_free) = {};
	struct kernel_log log CLEANUP(kernel_log_free) = {};

	if (!file)
		return STATUS_FAILED;
	kernel_log_read(&log, file);
	fclose(file);
	if (log.error == EILSEQ)
		return fail(
			STATUS_FAILED,
			"'%s' is not plain text: pass it through iconv or journalctl -k --file, to --log -",
			path);
	if (log.error == EDOM)
		return fail(
			STATUS_FAILED,
			"'%s' has its newest line first: run journalctl without -r, or pass it through tac",
			path);
	if (log.error)
		return fail(STATUS_FAILED, "cannot read '%s': %s", path, input_strerror(log.error));
	if (!log.nr_lines)
		return fail(STATUS_FAILED, "'%s' is empty: dmesg and journalctl -k may need root",
			    path);
	find_in_log(&log, NULL, &findings);
	if (json)
		print_json(&log, &findings);
	else
		print_text(&log, &findings);
	return STATUS_DONE;
}

/* Folders named sys and proc are not enough: an unmounted root file system has those too. */

static bool is_sysroot(const char *root)
{
	struct idset nodes, cpus;

	file_list_ids(&nodes, "node", "%s/sys/devices/system/node", root);
	file_list_ids(&cpus, "cpu", "%s/sys/devices/system/cpu", root);
	return *root && (idset_count(&nodes) || idset_count(&cpus) ||
			 file_read_field("MemTotal", "%s/proc/meminfo", root) > 0 ||
			 file_read_number("%s/proc/sys/vm/zone_reclaim_mode", root) >= 0);
}

static int run_doctor(int count, char **operands)
{
	struct document doc = { verbose };
	struct findings findings = {};
	struct checkup checkup;

	if (count)
		return fail(STATUS_USAGE, "doctor takes no '%s': for a folder, use --sysroot",
			    *operands);
	if (saved_log && sysroot)
		return fail(STATUS_USAGE, "--log reads only the log: run --sysroot by itself");
	if (saved_log)
		return explain_saved_log(saved_log);
	if (sysroot && !is_sysroot(sysroot))
		return fail(
			STATUS_FAILED,
			"'%s' holds no readable sys or proc of a machine: unpack the archive, and name its top",
			sysroot);
	checkup_read(&checkup, sysroot ?: "");
	find_in_checkup(&checkup, &findings);
	if (json)
		json_print_line(stdout, checkup_to_json(&checkup, &findings));
	else
		checkup_report(&doc, &checkup, &findings);
	doc_print(&doc, stdout);
	findings_free(&findings);
	checkup_free(&checkup);
	return STATUS_DONE;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "topology, settings and what is wrong with them",
	.usage = "Usage: numatrace doctor [OPTIONS]\n"
		 "\n"
		 "Show the machine's nodes and the settings that bear on placement, say what is\n"
		 "wrong with them, and list what numatrace can trace here. Needs no root.\n",
	.examples = "Examples:\n"
		    "  numatrace doctor\n"
		    "  numatrace doctor --sysroot sosreport-db1\n"
		    "  journalctl -k -b -1 | numatrace doctor --log -\n"
		    "  numatrace doctor -j | jq -r '.findings[].id'\n",
	.options = options,
	.run = run_doctor,
};
