/* Opens an Arm trace snapshot: its list of devices, and its buffers. */
#include "input/snapshot.h"

#include <unistd.h>

#include "aux/assemble.h"
#include "aux/port.h"
#include "base/read_log.h"
#include "input/sources.h"

#define MAIN_FILE "snapshot.ini"

static void snapshot_fini(struct hwt_snapshot *s)
{
	hwt_ini_fini(&s->main);
	hwt_ini_fini(&s->trace);
	hwt_vec_each(device, &s->devices)
		hwt_ini_fini(&device->ini);
	hwt_vec_fini(&s->devices);
	hwt_vec_fini(&s->buffers);
}

bool hwt_is_snapshot(const char *path)
{
	struct hwt_arena strings HWT_CLEANUP(hwt_arena_fini) = { 0 };
	const char *inside = hwt_is_folder(path)
				     ? hwt_snapshot_path(&strings, path, hwt_text_of(MAIN_FILE))
				     : NULL;

	return inside ? access(inside, F_OK) == 0 : hwt_same_name(basename(path), MAIN_FILE);
}

static enum hwt_status open_file(struct hwt_snapshot *s, struct hwt_cursor name,
				 struct hwt_file *file, struct hwt_error *err)
{
	const char *path = hwt_snapshot_locate(s, name, false);

	return path ? hwt_snapshot_open_file(s->recording, path, file, err) : hwt_no_memory(err);
}

static enum hwt_status read_ini(struct hwt_snapshot *s, const char *name, struct hwt_ini *ini,
				struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };

	HWT_TRY(open_file(s, hwt_text_of(name), &file, err));
	return hwt_ini_read(ini, &file, s->strings, err);
}

static enum hwt_status read_main_file(struct hwt_snapshot *s, struct hwt_error *err)
{
	HWT_TRY(read_ini(s, MAIN_FILE, &s->main, err));

	const char *version = hwt_ini_get(&s->main, "snapshot", "version");
	if (version && strtol(version, NULL, 10) != 1)
		hwt_note(&s->recording->notes, HWT_NOTE_WARNING,
			 "%s has the version '%s', but is read as 1.0, the only one known",
			 s->main.path, version);
	return HWT_OK;
}

/* ---- Devices ---- */

static enum hwt_status read_device(struct hwt_snapshot *s, const char *file,
				   struct hwt_snapshot_device *device, int *cores,
				   struct hwt_error *err)
{
	const char *class;

	HWT_TRY(read_ini(s, file, &device->ini, err));
	HWT_TRY(hwt_ini_need(&device->ini, "device", "name", &device->name, err));
	HWT_TRY(hwt_ini_need(&device->ini, "device", "class", &class, err));
	device->type = hwt_ini_get(&device->ini, "device", "type");
	device->type = device->type ? device->type : "";
	device->cpu = hwt_same_name(class, "core") ? (*cores)++ : HWT_NONE;
	for (const struct hwt_snapshot_device *other = s->devices.items; other < device; other++) {
		if (hwt_same_name(other->name, device->name))
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s and %s both describe a device named %s",
					other->ini.path, device->ini.path, device->name);
	}
	return HWT_OK;
}

static bool has_been_listed(const struct hwt_snapshot *s, const struct hwt_ini_entry *entry)
{
	hwt_ini_each(earlier, &s->main, entry->section) {
		if (earlier < entry && strcmp(earlier->value, entry->value) == 0)
			return true;
	}
	return false;
}

static enum hwt_status read_devices(struct hwt_snapshot *s, struct hwt_error *err)
{
	int cores = 0;

	hwt_ini_each(entry, &s->main, "device_list") {
		if (has_been_listed(s, entry))
			continue;
		HWT_TRY(hwt_vec_add(&s->devices, (struct hwt_snapshot_device){ 0 }, err));
		HWT_TRY(read_device(s, entry->value, &s->devices.items[s->devices.count - 1],
				    &cores, err));
	}
	return s->devices.count
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_CORRUPT, "%s has no [device_list]", s->main.path);
}

/* ---- Buffers ---- */

static enum hwt_status join_files(struct hwt_snapshot *s, const char *files, struct hwt_output *out,
				  struct hwt_error *err)
{
	for (struct hwt_cursor rest = hwt_text_of(files), name;
	     hwt_snapshot_next_item(&rest, &name);) {
		struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
		struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };

		HWT_TRY(open_file(s, name, &file, err));
		HWT_TRY(hwt_reader_seek(&in, &file, 0, file.size, err));
		HWT_TRY(hwt_output_copy(out, &in, file.size, err));
	}
	return HWT_OK;
}

/* A frame may begin in one of a buffer's files and end in the next. */
static enum hwt_status open_as_one(struct hwt_snapshot *s, const char *files, struct hwt_file *file,
				   struct hwt_error *err)
{
	struct hwt_output joined HWT_CLEANUP(hwt_spool_fini) = { 0 };

	if (!strchr(files, ','))
		return open_file(s, hwt_text_of(files), file, err);
	HWT_TRY(hwt_spool_start(&joined, err));
	HWT_TRY(join_files(s, files, &joined, err));
	return hwt_spool_finish(&joined, file, files, err);
}

static enum hwt_status copy_frames(struct hwt_snapshot *s, const char *files, const char *format,
				   struct hwt_output *spool, struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };
	bool is_plain = hwt_same_name(format, "coresight");

	if (!is_plain && !hwt_same_name(format, "dstream_coresight"))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s: the format '%s' is none of coresight, dstream_coresight and "
				"source_data",
				s->trace.path, format);
	HWT_TRY(open_as_one(s, files, &file, err));
	HWT_TRY(hwt_reader_seek(&in, &file, 0, file.size, err));
	return hwt_port_copy_frames(&in, is_plain ? HWT_PORT_PLAIN : HWT_PORT_DSTREAM, spool, err);
}

static enum hwt_status add_buffer(struct hwt_snapshot *s, const char *section, const char *name,
				  struct hwt_output *spool, struct hwt_error *err)
{
	struct hwt_section bytes = { hwt_output_position(spool), 0 };
	size_t units = s->recording->metadata.etm.cpus.count;
	const char *files, *format;

	HWT_TRY(hwt_ini_need(&s->trace, section, "file", &files, err));
	HWT_TRY(hwt_ini_need(&s->trace, section, "format", &format, err));

	bool is_formatted = !hwt_same_name(format, "source_data");
	HWT_TRY(hwt_snapshot_add_sources(s, name, is_formatted, err));
	if (s->recording->metadata.etm.cpus.count == units)
		return HWT_OK;
	HWT_TRY(is_formatted ? copy_frames(s, files, format, spool, err)
			     : join_files(s, files, spool, err));
	bytes.size = hwt_output_position(spool) - bytes.offset;
	return hwt_fragments_add_bare(&s->recording->fragments, bytes, name, is_formatted, err);
}

/* Even if a buffer is not wanted, an archive takes its files, and no output may replace them. */
static void list_files_of_buffer(struct hwt_snapshot *s, const char *section)
{
	const char *files = hwt_ini_get(&s->trace, section, "file");

	for (struct hwt_cursor rest = hwt_text_of(files ? files : ""), name;
	     hwt_snapshot_next_item(&rest, &name);) {
		const char *path = hwt_snapshot_locate(s, name, false);

		if (path)
			hwt_log_read_of(path);
	}
}

static enum hwt_status list_buffer(struct hwt_snapshot *s, struct hwt_cursor id,
				   struct hwt_error *err)
{
	struct hwt_snapshot_buffer buffer = {
		hwt_arena_printf(s->strings, "%.*s", HWT_TEXT_ARGUMENTS(id)), NULL
	};

	if (!buffer.section)
		return hwt_no_memory(err);
	HWT_TRY(hwt_ini_need(&s->trace, buffer.section, "name", &buffer.name, err));
	hwt_vec_each(other, &s->buffers) {
		if (hwt_same_name(other->name, buffer.name))
			return hwt_fail(err, HWT_ERR_CORRUPT, "%s lists two buffers named %s",
					s->trace.path, buffer.name);
	}
	list_files_of_buffer(s, buffer.section);
	return hwt_vec_add(&s->buffers, buffer, err);
}

static enum hwt_status add_buffers(struct hwt_snapshot *s, struct hwt_output *spool,
				   struct hwt_error *err)
{
	struct hwt_buffer names HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool is_found = !s->only_buffer;
	const char *list;

	HWT_TRY(hwt_ini_need(&s->trace, "trace_buffers", "buffers", &list, err));
	for (struct hwt_cursor rest = hwt_text_of(list), id; hwt_snapshot_next_item(&rest, &id);)
		HWT_TRY(list_buffer(s, id, err));
	hwt_vec_each(buffer, &s->buffers) {
		hwt_buffer_item(&names, buffer->name);
		if (s->only_buffer && !hwt_same_name(s->only_buffer, buffer->name))
			continue;
		is_found = true;
		HWT_TRY(add_buffer(s, buffer->section, buffer->name, spool, err));
	}
	if (!is_found)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no buffer %s, only %s", s->folder,
				s->only_buffer, hwt_buffer_string(&names));
	return s->recording->metadata.etm.cpus.count ? HWT_OK
						     : hwt_snapshot_fail_for_no_source(s, err);
}

/* ---- The whole ---- */

/* The specification has no word on it, but Arm DS gives the timestamps' rate, in hertz. */
static enum hwt_status read_frequency(struct hwt_snapshot *s, struct hwt_error *err)
{
	const uint64_t shift = 32, second = 1000000000;
	const char *text = hwt_ini_get(&s->trace, "timestamp", "frequency");
	struct hwt_timebase *timebase = &s->recording->metadata.timebase;
	uint64_t hertz = 0;

	if (text && timebase->trace_has_ticks)
		HWT_TRY(hwt_ini_number(&s->trace, "frequency", text, &hertz, err));
	if (hertz && hertz <= second << shift)
		timebase->conv =
			(struct hwt_time_conv){ true, shift, .mult = (second << shift) / hertz };
	return HWT_OK;
}

enum hwt_status hwt_snapshot_read(struct hwt_recording *recording, struct hwt_error *err)
{
	struct hwt_snapshot s HWT_CLEANUP(snapshot_fini) = {
		.recording = recording,
		.strings = &recording->features.strings,
		.folder = recording->snapshot_folder,
		.only_buffer = recording->input.buffer,
	};
	struct hwt_output spool HWT_CLEANUP(hwt_spool_fini) = { 0 }; /* all the buffers in a row */
	const char *metadata;

	recording->metadata.protocol = HWT_PROTOCOL_CS_ETM;
	HWT_TRY(read_main_file(&s, err));
	if (!hwt_ini_get(&s.main, "trace", "metadata"))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s has no metadata= under [trace], so the snapshot holds no trace",
				s.main.path);
	HWT_TRY(hwt_ini_need(&s.main, "trace", "metadata", &metadata, err));
	HWT_TRY(read_ini(&s, metadata, &s.trace, err));
	HWT_TRY(read_devices(&s, err));
	HWT_TRY(hwt_snapshot_add_memory(&s, err));
	HWT_TRY(hwt_spool_start(&spool, err));
	HWT_TRY(add_buffers(&s, &spool, err));
	HWT_TRY(read_frequency(&s, err));
	return hwt_spool_finish(&spool, &recording->perf.file, recording->input.path, err);
}
