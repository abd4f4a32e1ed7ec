// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/trace/screen.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* How long a slow reader may take before it counts as stopped. */
#define PATIENCE_MS 200

/* O_NONBLOCK would affect every other user of the pipe, so ask poll() before each piece. */
static bool write_pending(struct screen *screen, int timeout_ms)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };

	while (screen->written < screen->length && !screen->error) {
		ssize_t done;

		if (poll(&out, 1, timeout_ms) <= 0)
			return false;
		done = write(STDOUT_FILENO, screen->pending + screen->written,
			     MIN(screen->length - screen->written, PIPE_BUF));
		if (done >= 0)
			screen->written += done;
		else if (errno != EAGAIN && errno != EINTR)
			screen->error = errno;
	}
	return !screen->error;
}

bool screen_offer(struct screen *screen, char *line)
{
	if (!write_pending(screen, 0)) {
		free(line);
		return false;
	}
	free(screen->pending);
	*screen = (struct screen){ .pending = line, .length = strlen(line) };
	write_pending(screen, PATIENCE_MS);
	return true;
}

void screen_close(struct screen *screen)
{
	write_pending(screen, -1);
	free(screen->pending);
	screen->pending = NULL;
	screen->written = screen->length = 0;
}
