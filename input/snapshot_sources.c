/* A snapshot's trace sources: their registers, the cores that they serve and their buffers. */
#include <fnmatch.h>

#include "input/snapshot.h"
#include "input/units.h"

/* A key may have more in parentheses: a register's number and size, or a source's stream. */
static struct hwt_cursor without_parentheses(const char *key)
{
	struct hwt_cursor text = hwt_text_of(key);

	return hwt_text_trim(hwt_text_until(&text, '('));
}

static bool is_like(const char *text, const char *pattern)
{
	return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A device is named by its name, or by '@' and its location. */
static bool names(const char *reference, const struct hwt_snapshot_device *device)
{
	const char *location = hwt_ini_get(&device->ini, "device", "location");

	return hwt_same_name(reference, device->name) ||
	       (*reference == '@' && location && hwt_same_name(reference + 1, location));
}

/* ---- Cores ---- */

/* `*core` is NULL if there is none. */
static enum hwt_status find_core(const struct hwt_snapshot *s,
				 const struct hwt_snapshot_device *source,
				 const struct hwt_snapshot_device **core, struct hwt_error *err)
{
	*core = NULL;
	hwt_ini_each(entry, &s->trace, "core_trace_sources") {
		if (!names(entry->value, source))
			continue;
		hwt_vec_each(device, &s->devices) {
			if (!names(entry->key, device))
				continue;
			if (*core && *core != device)
				return hwt_fail(err, HWT_ERR_CORRUPT,
						"%s, line %d: %s traces both %s and %s; remove one",
						s->trace.path, entry->line, source->name,
						(*core)->name, device->name);
			*core = device;
		}
	}
	return HWT_OK;
}

/* ---- Buffers ---- */

/* Whether a key of [source_buffers] is the source's name and then `suffix`, a pattern. */
static bool is_key_of(const char *key, const struct hwt_snapshot_device *source, const char *suffix)
{
	size_t length = strlen(source->name);

	return strncasecmp(key, source->name, length) == 0 && is_like(key + length, suffix);
}

/* The buffers that its stream of instructions is in. Stream 1 would be of data. NULL if none. */
static const char *buffers_of(const struct hwt_snapshot *s,
			      const struct hwt_snapshot_device *source)
{
	hwt_ini_each(entry, &s->trace, "source_buffers") {
		if (is_key_of(entry->key, source, "*( )[(]*( )stream*( ):*( )?(0x)+(0)*( )[)]"))
			return entry->value;
	}
	return hwt_ini_get(&s->trace, "source_buffers", source->name);
}

static bool is_listed(const char *list, const char *name)
{
	for (struct hwt_cursor rest = hwt_text_of(list), item;
	     hwt_snapshot_next_item(&rest, &item);) {
		if (hwt_text_is_like(item, name))
			return true;
	}
	return false;
}

/* A replicator sends the same trace to several buffers, and it must be counted only once. */
static const char *chosen_buffer(const struct hwt_snapshot *s, const char *list)
{
	if (s->only_buffer)
		return s->only_buffer;
	for (struct hwt_cursor rest = hwt_text_of(list), item;
	     hwt_snapshot_next_item(&rest, &item);) {
		hwt_vec_each(buffer, &s->buffers) {
			if (hwt_text_is_like(item, buffer->name))
				return buffer->name;
		}
	}
	return "";
}

/* ---- Sources ---- */

static bool traces_instructions(const struct hwt_snapshot_device *source)
{
	return is_like(source->type, "@(ETM|ETE|PTM|PFT)*");
}

static enum hwt_status pass_over(struct hwt_snapshot *s, const struct hwt_snapshot_device *source,
				 const char *buffer, int trace_id, struct hwt_error *err)
{
	struct hwt_other_source other = { source->name, source->type, buffer, trace_id };

	return hwt_vec_add(&s->recording->other_sources, other, err);
}

static enum hwt_status add_other_source(struct hwt_snapshot *s,
					const struct hwt_snapshot_device *source,
					const char *buffer, struct hwt_error *err)
{
	int trace_id = HWT_NONE;

	hwt_ini_each(entry, &source->ini, "regs") {
		struct hwt_cursor name = without_parentheses(entry->key);
		uint64_t value;

		if ((hwt_text_is_like(name, "STMTCSR") || hwt_text_is_like(name, "ITMTCR") ||
		     hwt_text_is_like(name, "CONTROL_REGISTER")) &&
		    hwt_text_is_number(hwt_text_of(entry->value), 0, &value))
			trace_id = (int)hwt_field(value, 16, 7);
	}
	hwt_note(&s->recording->notes, HWT_NOTE_NOTICE,
		 "%s (%s) is no instruction trace, and is passed over", source->name, source->type);
	return pass_over(s, source, buffer, trace_id, err);
}

static enum hwt_status read_registers(const struct hwt_ini *ini, struct hwt_unit *unit,
				      struct hwt_error *err)
{
	hwt_ini_each(entry, ini, "regs") {
		struct hwt_cursor name = without_parentheses(entry->key);
		struct hwt_unit scratch = *unit;
		uint64_t value;

		if (!hwt_unit_set(&scratch, name, 0))
			continue;
		HWT_TRY(hwt_ini_number(ini, entry->key, entry->value, &value, err));
		if (hwt_unit_contradicts(unit, name, value))
			return hwt_fail(
				err, HWT_ERR_CORRUPT,
				"%s, line %d: %.*s was given another value before; remove one",
				ini->path, entry->line, HWT_TEXT_ARGUMENTS(name));
		hwt_unit_set(unit, name, value);
	}
	return HWT_OK;
}

static enum hwt_status describe_unit(const struct hwt_snapshot_device *source, bool needs_id,
				     struct hwt_unit *unit, struct hwt_error *err)
{
	unit->etm.kind = is_like(source->type, "@(ETM?([ _-])?(v)3|PTM|PFT)*") ? HWT_ETM_V3
			 : is_like(source->type, "ETE*")		       ? HWT_ETM_ETE
									       : HWT_ETM_V4;
	unit->etm.timestamp_source = HWT_NONE;
	HWT_TRY(read_registers(&source->ini, unit, err));

	const char *missing = needs_id && !hwt_unit_has_trace_id(unit) ? "trace ID register"
								       : hwt_unit_missing(unit);
	if (missing)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s has no %s under [regs]", source->ini.path,
				missing);
	return HWT_OK;
}

static void warn_of_shared_id(struct hwt_snapshot *s, const char *name,
			      const struct hwt_etm_cpu *unit)
{
	hwt_vec_each(earlier, &s->recording->metadata.etm.cpus) {
		if (unit->trace_id && earlier->trace_id == unit->trace_id &&
		    earlier->buffer == unit->buffer)
			hwt_note(&s->recording->notes, HWT_NOTE_WARNING,
				 "%s has the trace ID %#x, as an earlier source of %s has; all of "
				 "that trace is taken for the earlier one's",
				 name, unit->trace_id, unit->buffer);
	}
}

static enum hwt_status add_unit(struct hwt_snapshot *s, const struct hwt_snapshot_device *source,
				struct hwt_etm_cpu unit, struct hwt_error *err)
{
	struct hwt_metadata *metadata = &s->recording->metadata;
	const struct hwt_snapshot_device *core;

	HWT_TRY(find_core(s, source, &core, err));
	if (!core)
		hwt_note(&s->recording->notes, HWT_NOTE_WARNING,
			 "[core_trace_sources] in %s ties %s to no core of the snapshot, so it has "
			 "no memory",
			 s->trace.path, source->name);
	unit.cpu = core ? core->cpu : HWT_NONE;
	unit.profile = hwt_arm_profile_of(core ? core->type : "");
	warn_of_shared_id(s, source->name, &unit);
	metadata->timebase.trace_has_ticks |= hwt_etm_has_timestamps(&unit);
	return hwt_vec_add(&metadata->etm.cpus, unit, err);
}

/* `chosen` is the buffer that its trace is read from. */
static enum hwt_status add_source(struct hwt_snapshot *s, const struct hwt_snapshot_device *source,
				  const char *buffer, const char *chosen, bool is_formatted,
				  struct hwt_error *err)
{
	struct hwt_unit unit = { .etm.buffer = buffer };

	if (!traces_instructions(source))
		return add_other_source(s, source, buffer, err);
	HWT_TRY(describe_unit(source, is_formatted, &unit, err));
	if (hwt_same_name(chosen, buffer))
		return add_unit(s, source, unit.etm, err);
	hwt_note(&s->recording->notes, HWT_NOTE_NOTICE,
		 "the trace of %s is read from the buffer %s; its copy in %s is passed over",
		 source->name, chosen, buffer);
	return pass_over(s, source, buffer, unit.etm.trace_id, err);
}

static bool has_device(const struct hwt_snapshot *s, const char *key)
{
	hwt_vec_each(device, &s->devices) {
		if (is_key_of(key, device, "?(*( )[(]*)"))
			return true;
	}
	return false;
}

/* Any trace that such a source has in the buffer becomes a gap. Returns how many there are. */
static size_t note_sources_without_device(struct hwt_snapshot *s, const char *buffer)
{
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0;

	hwt_ini_each(entry, &s->trace, "source_buffers") {
		if (is_listed(entry->value, buffer) && !has_device(s, entry->key)) {
			hwt_buffer_item(&list, entry->key);
			count++;
		}
	}
	if (count)
		hwt_note(&s->recording->notes, HWT_NOTE_NOTICE,
			 "%s names sources that have no device in %s, and so cannot be decoded: %s",
			 s->trace.path, s->main.path, hwt_buffer_string(&list));
	return count;
}

static bool lists_buffers(const struct hwt_snapshot *s)
{
	hwt_ini_each(entry, &s->trace, "source_buffers")
		return true;
	return false;
}

/* With no [source_buffers], every source writes to the buffer, as far as its format allows. */
static enum hwt_status writes_unlisted(const struct hwt_snapshot *s,
				       const struct hwt_snapshot_device *device, bool is_formatted,
				       bool *writes, struct hwt_error *err)
{
	const struct hwt_snapshot_device *core;

	HWT_TRY(find_core(s, device, &core, err));
	*writes = core || (is_formatted && is_like(device->type, "@(ITM|STM)*"));
	return HWT_OK;
}

enum hwt_status hwt_snapshot_add_sources(struct hwt_snapshot *s, const char *buffer,
					 bool is_formatted, struct hwt_error *err)
{
	size_t count = note_sources_without_device(s, buffer);
	bool has_lists = lists_buffers(s);

	hwt_vec_each(device, &s->devices) {
		const char *list = buffers_of(s, device);
		bool writes = list && is_listed(list, buffer);

		if (!has_lists)
			HWT_TRY(writes_unlisted(s, device, is_formatted, &writes, err));
		if (!writes)
			continue;
		HWT_TRY(add_source(s, device, buffer, list ? chosen_buffer(s, list) : buffer,
				   is_formatted, err));
		count++;
	}
	if (!count)
		hwt_note(&s->recording->notes, HWT_NOTE_NOTICE,
			 "%s gives the buffer %s no source of instruction trace, so it is passed "
			 "over",
			 s->trace.path, buffer);
	if (count > 1 && !is_formatted)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"%s gives the buffer %s several sources, though it has no formatter frames",
			s->trace.path, buffer);
	return HWT_OK;
}

enum hwt_status hwt_snapshot_fail_for_no_source(const struct hwt_snapshot *s, struct hwt_error *err)
{
	hwt_vec_each(device, &s->devices) {
		if (traces_instructions(device) && !s->only_buffer)
			return hwt_fail(
				err, HWT_ERR_CORRUPT,
				"[source_buffers] in %s ties %s to none of the snapshot's buffers",
				s->trace.path, device->name);
	}
	return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s has no trace of an ETM, ETE or PTM%s%s",
			s->folder, s->only_buffer ? " in " : "",
			s->only_buffer ? s->only_buffer : "");
}
