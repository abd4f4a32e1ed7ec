// SPDX-License-Identifier: GPL-2.0-only
/* Print the made-up recording of lib/sample.h, and write its metrics if a file is named. */
#include <stdlib.h>

#include "judge/judge.h"
#include "lib/sample.h"
#include "record/replay.h"
#include "record/write.h"
#include "render/prometheus.h"

static int write_metrics(const char *path, struct window *window)
{
	struct sink *sink = metrics_sink_open(path);
	struct judge judge = { window };
	struct service_harm harm CLEANUP(service_harm_free) = {};
	char *text;
	int err;

	if (!sink)
		return -1;
	/* A live trace has this count from its start. */
	interval_lose(&window->sum, "recording_lines", 0);
	service_harm_note(&harm, &window->sum);
	service_harm_settle(&harm, window);
	text = prometheus_text(window, judge_states(&judge), &harm);
	judge_free(&judge);
	err = sink->write(sink, &(struct sink_line){ .text = text });
	sink->close(sink);
	free(text);
	return err;
}

int main(int argc, char **argv)
{
	struct recording trace;
	int err = 0;

	if (argc < 5 || name_index(grouping_names, argv[3]) < 0)
		return fail(STATUS_USAGE,
			    "usage: sample_recording NODES INTERVALS BY LACKS [PROM]");
	sample_record((struct sample){ atoi(argv[1]), atoi(argv[2]),
				       name_index(grouping_names, argv[3]), argv[4] },
		      &trace, stdout);
	if (argc > 5)
		err = write_metrics(argv[5], &trace.window);
	recording_free(&trace);
	return err ? STATUS_FAILED : STATUS_DONE;
}
