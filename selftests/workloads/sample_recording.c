// SPDX-License-Identifier: GPL-2.0-only
/* Print the made-up recording of lib/sample.h, and write its metrics if a file is named. */
#include <stdlib.h>
#include <string.h>

#include "lib/sample.h"
#include "record/read.h"
#include "render/prometheus.h"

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
		err = prometheus_write(argv[5], &trace.window);
	recording_free(&trace);
	return err ? fail(STATUS_FAILED, "%s: %s", argv[5], strerror(-err)) : STATUS_DONE;
}
