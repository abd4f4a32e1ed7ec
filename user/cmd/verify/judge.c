// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kernel that reclaims keeps nearly all of a request, and one that does not keeps
 * next to none. The lines are drawn at a quarter and at three quarters, so that the
 * per-CPU lists and the odd wake-up of kswapd cannot move a verdict.
 */

#include "cmd/verify/result.h"
#include "util/units.h"

const char *const verdict_names[NR_VERDICTS] = {
	"pass", "observed", "xfail", "fail", "skip", "error",
};

const char *lru_name(bool multigen)
{
	return multigen ? "multigen" : "classic";
}

void result_conclude(struct result *result, enum verdict verdict, const char *format, ...)
{
	va_list args;

	result->verdict = verdict;
	va_start(args, format);
	vsnprintf(result->note, sizeof(result->note), format, args);
	va_end(args);
}

static bool is_little(const struct observation *seen, int64_t bytes)
{
	return bytes * 4 <= seen->wanted_bytes;
}

static bool spilled(const struct observation *seen)
{
	return is_little(seen, seen->home_bytes);
}

static bool stayed(const struct observation *seen)
{
	return is_little(seen, seen->wanted_bytes - seen->home_bytes);
}

static bool fill_kept(const struct observation *seen)
{
	return is_little(seen, seen->evicted_bytes);
}

const char *outcome_of(const struct observation *seen)
{
	if (stayed(seen) && !fill_kept(seen))
		return "reclaims";
	if (spilled(seen) && fill_kept(seen))
		return seen->failed_passes ? "futile" : "spills";
	return "mixed";
}

/* How the promise was broken, or NULL if it was kept. */
static const char *breach(enum promise promise, const struct observation *seen)
{
	switch (promise) {
	case PROMISE_NO_PASS:
		if (seen->failed_passes || seen->good_passes > 0)
			return "node reclaim ran";
		/* fallthrough */
	case PROMISE_SPILL:
		return fill_kept(seen) ? NULL : "the fill was reclaimed";
	case PROMISE_RECLAIM:
		if (stayed(seen))
			return NULL;
		if (!fill_kept(seen))
			return "pages spilled although the fill was reclaimed";
		return seen->failed_passes ? "node reclaim ran and freed next to nothing" :
					     "pages spilled and the fill stayed";
	case PROMISE_CONFINED:
		return seen->away_bytes ? "pages landed on a forbidden node" : NULL;
	case PROMISE_WRITE:
		return is_little(seen, seen->file_written_bytes) ? "reclaim wrote next to nothing" :
								   NULL;
	case PROMISE_SHRINK:
		return seen->evicted_bytes * 4 < seen->fill_bytes ? "the slab stayed" : NULL;
	default:
		return NULL;
	}
}

/* Why the experiment says nothing about the promise, or NULL. */
static const char *disturbance(enum promise promise, const struct observation *seen)
{
	if (promise != PROMISE_SPILL && promise != PROMISE_NO_PASS && promise != PROMISE_RECLAIM)
		return NULL;
	if (fill_kept(seen) && (promise == PROMISE_RECLAIM ? stayed(seen) : !spilled(seen)))
		return "the node found room elsewhere than in the fill";
	if (!fill_kept(seen) && seen->kswapd_bytes * 2 > seen->evicted_bytes)
		return "kswapd did most of the reclaim";
	return NULL;
}

/* The trace may exceed the request a little: it also counts our stack, heap and page tables. */
static bool trace_covers(const struct observation *seen, int64_t traced, int64_t placed)
{
	return traced >= placed && is_little(seen, traced - placed);
}

/* How the trace contradicts the other witnesses, or NULL. */
static const char *contradiction(const struct verify_case *c, const struct observation *seen)
{
	const struct traced *traced = &seen->traced;

	if (!traced->valid)
		return NULL;
	if (!trace_covers(seen, traced->home_bytes, seen->home_bytes) ||
	    !trace_covers(seen, traced->away_bytes, seen->away_bytes))
		return "on where the pages landed";
	/* The counters are the whole machine's, so they are an upper bound. */
	if (seen->good_passes != UNKNOWN &&
	    traced->passes > seen->good_passes + seen->failed_passes)
		return "on the number of passes";
	if (c->promise == PROMISE_RECLAIM && stayed(seen) && !traced->passes)
		return "on whether node reclaim ran";
	return NULL;
}

void judge(struct result *result)
{
	const struct verify_case *c = result->c;
	const char *disturbed = disturbance(c->promise, &result->seen);
	const char *contradicted = contradiction(c, &result->seen);
	const char *broken = breach(c->promise, &result->seen);

	result->disturbed = disturbed;
	if (disturbed)
		result_conclude(result, VERDICT_ERROR, "%s: run this on an idle machine",
				disturbed);
	else if (contradicted)
		result_conclude(
			result, VERDICT_ERROR,
			"the trace contradicts the other witnesses %s: --no-trace leaves it out",
			contradicted);
	else if (broken && c->departure)
		result_conclude(result, VERDICT_XFAIL, "%s: %s", c->departure->name,
				c->departure->text);
	else if (broken)
		result_conclude(result, VERDICT_FAIL, "%s", broken);
	else
		result->verdict = c->promise == PROMISE_NOTHING ? VERDICT_OBSERVED : VERDICT_PASS;
}

int verdicts_status(const int counts[NR_VERDICTS])
{
	if (counts[VERDICT_FAIL])
		return STATUS_CHECK_FAILED;
	if (counts[VERDICT_ERROR])
		return STATUS_FAILED;
	if (counts[VERDICT_PASS] || counts[VERDICT_OBSERVED] || counts[VERDICT_XFAIL])
		return STATUS_DONE;
	return STATUS_CANNOT_VERIFY;
}
