// SPDX-License-Identifier: GPL-2.0-only
#include "model/endings.h"

#include <sys/wait.h>

const char *ending_phrase(char *out, struct key key)
{
	if (!key.cpu_node)
		return phrase(out, "exited with status %d", key.peer);
	if (!sigabbrev_np(key.cpu_node))
		return phrase(out, "was killed by signal %d", key.cpu_node);
	return phrase(out, "was killed by SIG%s", sigabbrev_np(key.cpu_node));
}

struct key ending_of_status(int status)
{
	return KEY(SERIES_ENDINGS, .flag = true, .cpu_node = WTERMSIG(status),
		   .peer = WEXITSTATUS(status));
}

const struct tally *bad_ending(const struct scope *scope)
{
	scope_for_each(tally, scope, PATTERN(SERIES_ENDINGS))
		if (tally->key.cpu_node || tally->key.peer)
			return tally;
	return NULL;
}
