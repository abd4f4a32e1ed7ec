// SPDX-License-Identifier: GPL-2.0-only
/* A service that uses memory on a slow tier, or that is there for no reason. */
#include "judge/rule.h"
#include "model/words.h"

static struct slow_verdict verdict_on(const struct subject *subject)
{
	return judge_slow_memory(subject->window, subject->row->service);
}

static double harm_if(const struct subject *subject, enum slow_fault fault)
{
	struct slow_verdict verdict = verdict_on(subject);

	return verdict.fault == fault ? harm_of_bytes(verdict.bytes) : 0;
}

static void add_promotion(const struct slow_verdict *verdict, char **text)
{
	const struct service_mapping *worst = verdict->worst;

	if (verdict->promotion == PROMOTION_ON)
		text_append(text, verdict->excuse == EXCUSE_MAY_RISE ?
					  " Promotion is on, and may yet move it." :
					  " Promotion is on, but has not moved it so far.");
	else if (verdict->promotion == PROMOTION_OFF)
		text_append(text, " Promotion is off, so it stays there.");
	else if (verdict->promotion == PROMOTION_LACKING)
		text_append(text, " This kernel does not promote from there.");
	else if (worst->kind == MAPPING_HUGETLB || worst->kind == MAPPING_FILE)
		text_append(text, " Promotion passes over %s.",
			    worst->kind == MAPPING_FILE ? "files that are mapped read-only" :
							  "hugetlb pages");
	else
		text_append(text, " Promotion passes over memory with a policy, and its own is %s.",
			    worst->policy);
}

static void qualify(const struct service *service, const struct slow_verdict *verdict,
		    struct finding *finding)
{
	const struct service_mapping *worst = verdict->worst;
	char *words AUTO_FREE =
		mapping_part_words(worst, slow_part(service, judged_memory(service, worst)));

	name_service(finding, service);
	text_append(&finding->text, " That includes %s.", words);
	if (verdict->excuse != EXCUSE_ASKED)
		add_promotion(verdict, &finding->text);
	else if (has_own_policy(worst))
		text_append(&finding->text, " Its memory policy, %s, asks for that.",
			    worst->policy);
	else
		text_append(&finding->text, " Its cpuset asks for that.");
	if (verdict->excuse == EXCUSE_LITTLE)
		text_append(&finding->text, " That is too little to slow it much.");
	if (!verdict->excuse && !worst->policy)
		text_append(&finding->text,
			    " Its memory policy could not be read, and may ask for that node.");
	if (verdict->excuse)
		finding->severity = SEVERITY_INFO;
}

static const char *why_no_move(const struct service *service, const struct slow_verdict *verdict)
{
	const struct service_mapping *worst = verdict->worst;

	if (!verdict->has_room)
		return "the nodes that it runs on have no room for that memory";
	if (verdict->to_lift)
		return "no single node is both near its threads and able to take that memory";
	if (worst->common_bytes > worst->memory.bytes / 2)
		return hold_words(HOLD_COMMON);
	if (verdict->fault == SLOW_UNEXPLAINED && verdict->may_be_demoted)
		return "that memory may be cold, which --hot would tell";
	if (policy_holds_memory(worst->policy) &&
	    (service->use.state != USE_KNOWN ||
	     is_share(slow_part(service, &worst->use.hot), slow_part(service, &worst->memory),
		      LIFTED_PERCENT)))
		return hold_words(HOLD_POLICY);
	return "a move would bring the cold memory between those pages along";
}

static void advise_on_promotion(const struct window *window, const struct slow_verdict *verdict,
				struct finding *finding)
{
	int64_t mode = setting_number(&window->settings, SETTING_NUMA_BALANCING);
	/* Without demotion, the kernel would evict or swap to make room for what it promotes. */
	bool needs_demotion = !verdict->has_room && demotion_state(&window->settings) == 0;

	if (verdict->promotion == PROMOTION_OFF)
		cure_by_promotion(finding, mode, needs_demotion);
	else if (needs_demotion)
		cure_by_setting(finding, CURE_DEMOTE);
}

static void advise(const struct subject *subject, struct finding *finding)
{
	const struct service *service = subject->row->service;
	struct slow_verdict verdict = verdict_on(subject);

	if (!is_stranded(&verdict))
		return;
	if (is_slow_part_pinned(service, &verdict)) {
		struct idset homes = home_nodes_of(&subject->window->header->host, service);
		char *words AUTO_FREE = pins_words(service, &homes);

		cure_withheld(finding, hold_words(HOLD_PINNED));
		text_append(&finding->advice, " %s", words);
		return;
	}
	if (verdict.to_lift && plan_lifts(subject)) {
		if (verdict.promotion == PROMOTION_OFF)
			text_join(&finding->advice, " ",
				  "With promotion on, the kernel would do this by itself.");
		advise_on_placing(subject, finding);
		return;
	}
	if (verdict.promotion <= PROMOTION_OFF)
		advise_on_promotion(subject->window, &verdict, finding);
	if (!finding->commands.count)
		cure_withheld(finding, why_no_move(service, &verdict));
}

static double resident_harm(const struct subject *subject)
{
	return harm_if(subject, SLOW_UNEXPLAINED);
}

static void describe_resident(const struct subject *subject, struct finding *finding)
{
	const struct service *service = subject->row->service;
	struct slow_verdict verdict = verdict_on(subject);
	struct idset homes = home_nodes_of(&subject->window->header->host, service);
	struct idset used = slow_nodes_of(service, &service->memory);
	char *near AUTO_FREE = nodes_words(&homes), *slow AUTO_FREE = nodes_words(&used);

	finding->text = xasprintf(
		"%s is busy on %s, %s, but %s of its %s is on slow %s (an "
		"estimate from %lld pages). %s",
		subject->who, near,
		verdict.has_room ? "where there is room" : "where there is too little room",
		PERCENT(service_slow_bytes(service), service->memory.bytes),
		BYTES(service->memory.bytes), slow, (long long)service->samples,
		verdict.may_be_demoted ?
			"Demotion may have put it there, but has left it almost nothing else." :
			"Demotion does not account for that.");
	qualify(service, &verdict, finding);
	if (service->use.state == USE_NOT_ASKED)
		finding->advice = xstrdup(
			"Slow memory that is not in use costs nothing; --hot measures that.");
}

const struct rule resident_slow_rule = { "resident_slow", describe_resident, advise,
					 .harm = resident_harm };

static double access_harm(const struct subject *subject)
{
	return harm_if(subject, SLOW_IN_USE);
}

static void describe_access(const struct subject *subject, struct finding *finding)
{
	const struct service *service = subject->row->service;
	struct slow_verdict verdict = verdict_on(subject);
	struct idset used = slow_nodes_of(service, &service->use.all.hot);
	char *slow AUTO_FREE = nodes_words(&used);
	int64_t bytes = service_hot_slow_bytes(service);

	finding->text = xasprintf("%s uses %s of its %s, and %s of what it uses, %s, is on slow %s "
				  "(an estimate from %lld pages).",
				  subject->who, BYTES(verdict.whole_bytes),
				  BYTES(service->memory.bytes), PERCENT(bytes, verdict.whole_bytes),
				  BYTES(bytes), slow, (long long)service->use.samples);
	qualify(service, &verdict, finding);
}

const struct rule slow_access_rule = { "slow_access", describe_access, advise,
				       .harm = access_harm };
