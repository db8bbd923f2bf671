/*
 * Reads an Arm trace snapshot, as Arm DS and CSAL write it. snapshot.ini lists an .ini file for
 * each device, and one that says which trace source serves which core and writes to which buffer.
 */
#include <dirent.h>
#include <unistd.h>

#include "aux/assemble.h"
#include "aux/port.h"
#include "base/read_log.h"
#include "input/ini.h"
#include "input/sources.h"
#include "input/units.h"

#define MAIN_FILE "snapshot.ini"

struct device {
	struct hwt_ini ini;
	const char *name, *type;
	int cpu; /* a core's index among the cores; HWT_NONE for any other device */
};

struct snapshot {
	struct hwt_recording *recording;
	struct hwt_arena *strings;
	const char *folder;
	struct hwt_ini main, trace;
	HWT_VEC(struct device) devices;
	struct hwt_output spool; /* all the buffers, one after another */
};

static void snapshot_fini(struct snapshot *s)
{
	hwt_ini_fini(&s->main);
	hwt_ini_fini(&s->trace);
	hwt_vec_each(device, &s->devices)
		hwt_ini_fini(&device->ini);
	hwt_vec_fini(&s->devices);
	hwt_spool_fini(&s->spool);
}

/* Snapshots written on Windows may spell a file's name in the wrong letter case. */
static void match_case(char *path)
{
	char *name = basename(path);
	char first = *name;

	*name = '\0';

	DIR *folder = opendir(path);
	*name = first;
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (hwt_same_name(entry->d_name, name))
			memcpy(name, entry->d_name, strlen(name));
	}
	closedir(folder);
}

/* NULL if memory ran out. */
static const char *path_of(struct hwt_arena *strings, const char *folder, const char *name)
{
	char *path = *name == '/' ? hwt_arena_string(strings, name)
				  : hwt_arena_printf(strings, "%s%s%s", folder,
						     *folder && *basename(folder) ? "/" : "", name);

	if (!path || access(path, F_OK) == 0)
		return path;
	for (char *c = path; (c = strchr(c, '\\'));)
		*c = '/';
	if (access(path, F_OK) != 0)
		match_case(path);
	return path;
}

bool hwt_is_snapshot(const char *path)
{
	struct hwt_arena strings HWT_CLEANUP(hwt_arena_fini) = { 0 };
	const char *inside = hwt_is_folder(path) ? path_of(&strings, path, MAIN_FILE) : NULL;

	return inside ? access(inside, F_OK) == 0 : hwt_same_name(basename(path), MAIN_FILE);
}

static enum hwt_status find_file(struct snapshot *s, const char *name, const char **path,
				 struct hwt_error *err)
{
	*path = path_of(s->strings, s->folder, name);
	return *path ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status read_ini(struct snapshot *s, const char *name, struct hwt_ini *ini,
				struct hwt_error *err)
{
	const char *path;

	HWT_TRY(find_file(s, name, &path, err));
	return hwt_ini_read(ini, path, s->strings, err);
}

/* ---- Devices ---- */

static enum hwt_status number_if_given(const struct hwt_ini *ini, const char *section,
				       const char *key, uint64_t *number, struct hwt_error *err)
{
	const char *value = hwt_ini_get(ini, section, key);

	return value ? hwt_ini_number(ini, key, value, number, err) : HWT_OK;
}

/* A missing dump is only a warning: just its code is lost. */
static enum hwt_status add_dump(struct snapshot *s, const struct device *core,
				const struct hwt_ini *dump, struct hwt_error *err)
{
	struct hwt_history *history = &s->recording->history;
	const char *section = dump->entries.items->section, *name, *address, *path;
	struct hwt_mapping mapping = { .offset = 0 };
	uint64_t length = 0;

	HWT_TRY(hwt_ini_need(dump, section, "file", &name, err));
	HWT_TRY(hwt_ini_need(dump, section, "address", &address, err));
	HWT_TRY(hwt_ini_number(dump, "address", address, &mapping.start, err));
	HWT_TRY(number_if_given(dump, section, "offset", &mapping.offset, err));
	HWT_TRY(number_if_given(dump, section, "length", &length, err));
	HWT_TRY(find_file(s, name, &path, err));
	if (hwt_images_add_given(&history->images, path, &mapping.image, err) != HWT_OK) {
		hwt_note_error(&s->recording->notes, err);
		if (!mapping.image)
			return hwt_no_memory(err);
	} else {
		uint64_t size = mapping.image->found.elf.size,
			 held = size - hwt_min(mapping.offset, size);

		length = length ? hwt_min(length, held) : held;
	}
	mapping.end = mapping.start + hwt_min(length, ~mapping.start);
	return hwt_history_add_fixed_mapping(history, core->cpu, mapping, err);
}

/* Several sections may be called just [dump], so a repeated key also starts a new one. */
static enum hwt_status add_dumps(struct snapshot *s, const struct device *core,
				 struct hwt_error *err)
{
	struct hwt_ini dump HWT_CLEANUP(hwt_ini_fini) = { .path = core->ini.path };

	hwt_vec_each(entry, &core->ini.entries) {
		if (strncasecmp(entry->section, "dump", strlen("dump")) != 0)
			continue;
		if (dump.entries.count &&
		    (!hwt_same_name(dump.entries.items->section, entry->section) ||
		     hwt_ini_get(&dump, entry->section, entry->key))) {
			HWT_TRY(add_dump(s, core, &dump, err));
			dump.entries.count = 0;
		}
		HWT_TRY(hwt_vec_add(&dump.entries, *entry, err));
	}
	return dump.entries.count ? add_dump(s, core, &dump, err) : HWT_OK;
}

static enum hwt_status read_devices(struct snapshot *s, struct hwt_error *err)
{
	int cores = 0;

	hwt_ini_each(entry, &s->main, "device_list") {
		const char *class;

		HWT_TRY(hwt_vec_add(&s->devices, (struct device){ .cpu = HWT_NONE }, err));

		struct device *device = &s->devices.items[s->devices.count - 1];
		HWT_TRY(read_ini(s, entry->value, &device->ini, err));
		HWT_TRY(hwt_ini_need(&device->ini, "device", "name", &device->name, err));
		HWT_TRY(hwt_ini_need(&device->ini, "device", "class", &class, err));
		device->type = hwt_ini_get(&device->ini, "device", "type");
		device->type = device->type ? device->type : "";
		if (hwt_same_name(class, "core"))
			device->cpu = cores++;
		HWT_TRY(add_dumps(s, device, err));
	}
	return s->devices.count
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_CORRUPT, "%s has no [device_list]", s->main.path);
}

static const struct device *find_device(const struct snapshot *s, const char *name)
{
	hwt_vec_each(device, &s->devices) {
		if (hwt_same_name(device->name, name))
			return device;
	}
	return NULL;
}

/* ---- Trace sources ---- */

static const struct device *core_of(const struct snapshot *s, const struct device *source)
{
	hwt_ini_each(entry, &s->trace, "core_trace_sources") {
		if (hwt_same_name(entry->value, source->name))
			return find_device(s, entry->key);
	}
	return NULL;
}

/* A key is the register's name, and perhaps its number or size in parentheses. */
static struct hwt_cursor register_name(const char *key)
{
	struct hwt_cursor text = hwt_text_of(key);

	return hwt_text_trim(hwt_text_until(&text, '('));
}

static bool has_type(const struct device *source, const char *start)
{
	return strncasecmp(source->type, start, strlen(start)) == 0;
}

static enum hwt_status add_other_source(struct snapshot *s, const struct device *source,
					const char *buffer, struct hwt_error *err)
{
	struct hwt_other_source other = { source->name, source->type, buffer, HWT_NONE };

	hwt_ini_each(entry, &source->ini, "regs") {
		uint64_t value;

		if ((hwt_text_is_like(register_name(entry->key), "STMTCSR") ||
		     hwt_text_is_like(register_name(entry->key), "ITMTCR")) &&
		    hwt_text_is_number(hwt_text_of(entry->value), 0, &value))
			other.trace_id = (int)hwt_field(value, 16, 7);
	}
	hwt_note(&s->recording->notes, HWT_NOTE_NOTICE,
		 "%s (%s) is no instruction trace, and is passed over", source->name, source->type);
	return hwt_vec_add(&s->recording->other_sources, other, err);
}

static enum hwt_status add_source(struct snapshot *s, const struct device *source,
				  const char *buffer, bool needs_id, struct hwt_error *err)
{
	const struct device *core = core_of(s, source);
	bool is_v3 = has_type(source, "ETM3") || has_type(source, "PTM") || has_type(source, "PFT");
	struct hwt_unit unit = { .etm = { .cpu = core ? core->cpu : HWT_NONE,
					  .kind = is_v3			    ? HWT_ETM_V3
						  : has_type(source, "ETE") ? HWT_ETM_ETE
									    : HWT_ETM_V4,
					  .timestamp_source = HWT_NONE,
					  .profile = hwt_arm_profile_of(core ? core->type : ""),
					  .buffer = buffer } };

	if (!is_v3 && !has_type(source, "ETE") && !has_type(source, "ETM4"))
		return add_other_source(s, source, buffer, err);
	if (!core)
		hwt_note(&s->recording->notes, HWT_NOTE_WARNING,
			 "[core_trace_sources] in %s ties %s to no core of the snapshot, so it has "
			 "no memory",
			 s->trace.path, source->name);
	hwt_ini_each(entry, &source->ini, "regs") {
		struct hwt_unit scratch = unit;
		uint64_t value;

		if (!hwt_unit_set(&scratch, register_name(entry->key), 0))
			continue;
		HWT_TRY(hwt_ini_number(&source->ini, entry->key, entry->value, &value, err));
		hwt_unit_set(&unit, register_name(entry->key), value);
	}

	const char *missing = needs_id && !hwt_unit_has_trace_id(&unit) ? "trace ID register"
									: hwt_unit_missing(&unit);
	if (missing)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s has no %s under [regs]", source->ini.path,
				missing);
	s->recording->metadata.timebase.trace_has_ticks |= hwt_etm_has_timestamps(&unit.etm);
	return hwt_vec_add(&s->recording->metadata.etm.cpus, unit.etm, err);
}

static bool is_listed(const char *list, const char *name)
{
	for (struct hwt_cursor rest = hwt_text_of(list); hwt_cursor_left(&rest);) {
		if (hwt_text_is_like(hwt_text_trim(hwt_text_until(&rest, ',')), name))
			return true;
	}
	return false;
}

/* With no [source_buffers], every source that serves a core writes to the buffer. */
static enum hwt_status add_sources(struct snapshot *s, const char *buffer, bool formatted,
				   struct hwt_error *err)
{
	size_t count = 0, listed = 0;

	hwt_ini_each(entry, &s->trace, "source_buffers") {
		const struct device *source = find_device(s, entry->key);

		listed++;
		if (!is_listed(entry->value, buffer))
			continue;
		if (!source)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s names the source %s, which is no device in %s",
					s->trace.path, entry->key, s->main.path);
		HWT_TRY(add_source(s, source, buffer, formatted, err));
		count++;
	}
	hwt_vec_each(source, &s->devices) {
		if (!listed && core_of(s, source)) {
			HWT_TRY(add_source(s, source, buffer, formatted, err));
			count++;
		}
	}
	if (!count || (!formatted && count > 1))
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s gives the buffer %s %s", s->trace.path,
				buffer,
				count ? "several sources, though it has no formatter frames"
				      : "no source under [source_buffers]");
	return HWT_OK;
}

/* ---- Buffers ---- */

static enum hwt_status copy_file(struct snapshot *s, struct hwt_cursor name, const char *format,
				 struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };
	const char *path = hwt_arena_printf(s->strings, "%.*s", HWT_TEXT_ARGUMENTS(name));

	HWT_TRY(path ? find_file(s, path, &path, err) : hwt_no_memory(err));
	HWT_TRY(hwt_file_open(&file, path, err));
	HWT_TRY(hwt_reader_seek(&in, &file, 0, file.size, err));
	if (hwt_same_name(format, "source_data"))
		return hwt_output_copy(&s->spool, &in, file.size, err);
	if (hwt_same_name(format, "coresight") || hwt_same_name(format, "dstream_coresight"))
		return hwt_port_copy_frames(
			&in, hwt_same_name(format, "coresight") ? HWT_PORT_PLAIN : HWT_PORT_DSTREAM,
			&s->spool, err);
	return hwt_fail(
		err, HWT_ERR_UNSUPPORTED,
		"%s: the format '%s' is none of coresight, dstream_coresight and source_data",
		s->trace.path, format);
}

static enum hwt_status add_buffer(struct snapshot *s, const char *section, const char *name,
				  struct hwt_error *err)
{
	struct hwt_section bytes = { hwt_output_position(&s->spool), 0 };
	size_t units = s->recording->metadata.etm.cpus.count;
	const char *files, *format;

	HWT_TRY(hwt_ini_need(&s->trace, section, "file", &files, err));
	HWT_TRY(hwt_ini_need(&s->trace, section, "format", &format, err));

	bool formatted = !hwt_same_name(format, "source_data");
	HWT_TRY(add_sources(s, name, formatted, err));
	if (s->recording->metadata.etm.cpus.count == units)
		return HWT_OK;
	for (struct hwt_cursor rest = hwt_text_of(files); hwt_cursor_left(&rest);)
		HWT_TRY(copy_file(s, hwt_text_trim(hwt_text_until(&rest, ',')), format, err));
	bytes.size = hwt_output_position(&s->spool) - bytes.offset;
	return hwt_fragments_add_bare(&s->recording->fragments, bytes, name, formatted, err);
}

/* No output may replace a buffer's file, even if that buffer is not wanted. */
static void log_files_of_buffer(struct snapshot *s, const char *section)
{
	const char *files = hwt_ini_get(&s->trace, section, "file");

	for (struct hwt_cursor rest = hwt_text_of(files ? files : ""); hwt_cursor_left(&rest);) {
		struct hwt_cursor item = hwt_text_trim(hwt_text_until(&rest, ','));
		const char *name = hwt_arena_printf(s->strings, "%.*s", HWT_TEXT_ARGUMENTS(item));
		const char *path = name ? path_of(s->strings, s->folder, name) : NULL;

		if (path)
			hwt_log_read_of(path);
	}
}

static enum hwt_status add_buffers(struct snapshot *s, const char *only, struct hwt_error *err)
{
	struct hwt_buffer names HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *list, *name;
	bool found = false;

	HWT_TRY(hwt_ini_need(&s->trace, "trace_buffers", "buffers", &list, err));
	for (struct hwt_cursor rest = hwt_text_of(list); hwt_cursor_left(&rest);) {
		struct hwt_cursor item = hwt_text_trim(hwt_text_until(&rest, ','));
		const char *section =
			hwt_arena_printf(s->strings, "%.*s", HWT_TEXT_ARGUMENTS(item));

		HWT_TRY(section ? hwt_ini_need(&s->trace, section, "name", &name, err)
				: hwt_no_memory(err));
		hwt_buffer_item(&names, name);
		log_files_of_buffer(s, section);
		if (only && !hwt_same_name(only, name))
			continue;
		found = true;
		HWT_TRY(add_buffer(s, section, name, err));
	}
	if (!found)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no buffer %s, only %s", s->folder, only,
				hwt_buffer_string(&names));
	if (!s->recording->metadata.etm.cpus.count)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s has no trace of an ETM, ETE or PTM",
				s->folder);
	return HWT_OK;
}

enum hwt_status hwt_snapshot_read(struct hwt_recording *recording, const struct hwt_input *input,
				  struct hwt_error *err)
{
	struct snapshot s HWT_CLEANUP(
		snapshot_fini) = { .recording = recording,
				   .strings = &recording->features.strings,
				   .folder = recording->history.images.search.options.beside };
	const char *metadata;

	if (!s.folder)
		return hwt_no_memory(err);
	recording->metadata.protocol = HWT_PROTOCOL_CS_ETM;
	HWT_TRY(read_ini(&s, MAIN_FILE, &s.main, err));
	HWT_TRY(read_devices(&s, err));
	HWT_TRY(hwt_ini_need(&s.main, "trace", "metadata", &metadata, err));
	HWT_TRY(read_ini(&s, metadata, &s.trace, err));
	HWT_TRY(hwt_spool_start(&s.spool, err));
	HWT_TRY(add_buffers(&s, input->buffer, err));
	return hwt_spool_finish(&s.spool, &recording->perf.file, input->path, err);
}
