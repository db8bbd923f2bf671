/*
 * Turns an event's name and terms, such as intel_pt/cyc=1/, into an attr's type and config, using
 * the PMU's format files in sysfs.
 */
#pragma once

#include "record/event.h"
#include "record/kernel/host.h"

#define HWT_CONFIG_WORDS 4 /* config, and config1 to config3 */

/* One event on one PMU, being configured. */
struct hwt_config {
	const struct hwt_host *host;
	char pmu[256]; /* empty for one of the kernel's generic events */
	uint32_t type;
	uint64_t words[HWT_CONFIG_WORDS];
	uint64_t given[HWT_CONFIG_WORDS]; /* the bits that the user has set or cleared */

	/* Terms that every event has; 0 if not given. */
	uint64_t period, frequency, aux_sample_size;

	bool is_probe;
	uint64_t offset; /* of a probe: from its function, or else in its file */
};

/* Finds the event by its name, and applies the user's terms. */
enum hwt_status hwt_config_init(struct hwt_config *config, const struct hwt_host *host,
				const struct hwt_event_spec *spec, struct hwt_error *err);

/* A term's value; 0 if the PMU has no such term. */
uint64_t hwt_config_get(const struct hwt_config *config, const char *term);

/* Sets a term, unless the user has set it or the PMU lacks it. */
void hwt_config_default(struct hwt_config *config, const char *term, uint64_t value);

/* Sets a term whatever the user said. Fails if the PMU lacks it, or the value does not fit. */
enum hwt_status hwt_config_set(struct hwt_config *config, const char *term, uint64_t value,
			       struct hwt_error *err);

/* A hexadecimal file under the PMU's folder; 0 if it is missing. */
uint64_t hwt_config_hex(const struct hwt_config *config, const char *folder, const char *file);
