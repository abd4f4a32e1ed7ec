/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules about where a service's memory and threads are, for use outside a trace. */
#pragma once

#include "model/finding.h"
#include "sys/service.h"

/*
 * Add the findings about each of the services: cpuset_apart, threads_apart, spread_over_nodes,
 * resident_remote, cpus_span_nodes and remote_executable. A trace applies the same rules to the
 * rows of its table of services. @host gives the nodes' free memory and the balancer's setting.
 */
void service_findings(const struct host *host, const struct service *services, size_t count,
		      struct findings *findings);
