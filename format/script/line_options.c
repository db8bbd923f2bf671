#include "format/script/line_options.h"
#include "base/causes.h"

static const char *const field_names[] = { "comm",    "pid",	    "tid",     "cpu",	"time",
					   "period",  "event",	    "flags",   "ip",	"sym",
					   "symoff",  "dso",	    "addr",    "uregs", "synth",
					   "brstack", "brstacksym", "srcline", "ipc" };

static enum hwt_status find_field(const char *name, size_t length, unsigned *field,
				  struct hwt_error *err)
{
	struct hwt_buffer known HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (size_t i = 0; i < HWT_COUNT(field_names); i++) {
		*field = 1u << i;
		if (strlen(field_names[i]) == length && strncmp(field_names[i], name, length) == 0)
			return HWT_OK;
		hwt_buffer_printf(&known, "%s%s", i ? ", " : "", field_names[i]);
	}
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_FIELD,
			    "there is no field '%.*s'; the fields are %s", (int)length, name,
			    hwt_buffer_string(&known));
}

static bool is_sign(char c)
{
	return c == '+' || c == '-';
}

enum hwt_status hwt_parse_fields(const char *list, unsigned *fields, struct hwt_error *err)
{
	bool changes = is_sign(*list);

	if (!changes)
		*fields = 0;
	for (const char *item = list;; item++) {
		const char *name = item + changes;
		unsigned field;

		if (is_sign(*item) != changes)
			return hwt_fail_for(
				err, HWT_ERR_USAGE, HWT_CAUSE_MIXED_FIELDS,
				"a list of fields has plain fields or +/- changes, not both: %s",
				list);
		HWT_TRY(find_field(name, strcspn(name, ","), &field, err));
		*fields = *item == '-' ? *fields & ~field : *fields | field;
		item = strchrnul(name, ',');
		if (!*item)
			return HWT_OK;
	}
}

void hwt_default_fields(const struct hwt_flow *flow, struct hwt_line_options *options)
{
	const struct hwt_timebase *timebase = &flow->recording->metadata.timebase;
	unsigned common = HWT_FIELD_COMM | HWT_FIELD_TID | HWT_FIELD_IP | HWT_FIELD_SYM |
			  HWT_FIELD_SYMOFF | HWT_FIELD_DSO;

	options->fields = common | HWT_FIELD_FLAGS | HWT_FIELD_ADDR |
			  (hwt_time_unit(timebase) ? HWT_FIELD_TIME : 0);
	if (options->instructions || options->calls)
		options->fields &= ~(unsigned)HWT_FIELD_DSO;
	hwt_vec_each(stream, &flow->plan.streams.list)
		options->fields |= (*stream)->cpu != HWT_NONE ? HWT_FIELD_CPU : 0;

	options->sample_fields = common | HWT_FIELD_PERIOD | HWT_FIELD_EVENT | HWT_FIELD_UREGS |
				 HWT_FIELD_SYNTH |
				 (options->itrace.branch_count || options->itrace.added_branch_count
					  ? HWT_FIELD_BRSTACK
					  : 0);
	if (hwt_itrace_needs_order(&options->itrace))
		options->sample_fields |= options->fields & (HWT_FIELD_CPU | HWT_FIELD_TIME);
	hwt_vec_each(sideband_event, &flow->recording->sideband_events) {
		if (sideband_event->kind == HWT_SIDEBAND_SAMPLE)
			options->sample_fields |=
				(sideband_event->cpu != HWT_NONE ? HWT_FIELD_CPU : 0) |
				(sideband_event->time ? HWT_FIELD_TIME : 0);
	}
}
