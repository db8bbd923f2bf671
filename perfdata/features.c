#include "perfdata/features.h"

#include "perfdata/swap.h"

#define STRING_ALIGNMENT 64
#define BUILD_ID_ENTRY_SIZE 36 /* before the path */

/* Features keep the recorder's byte order. */
struct section {
	struct hwt_cursor bytes;
	bool is_big_endian;
};

static uint64_t take_number(struct section *s, size_t size)
{
	return hwt_take_ordered(&s->bytes, size, s->is_big_endian);
}

static const char *take_string(struct section *s)
{
	struct hwt_cursor padded = hwt_cursor_split(&s->bytes, take_number(s, 4));

	return hwt_cursor_string(&padded);
}

enum hwt_status hwt_features_add_build_id(struct hwt_features *features, uint16_t misc,
					  struct hwt_cursor entry, struct hwt_error *err)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct hwt_file_build_id file = { 0 };

	hwt_cursor_skip(&entry, 4); /* the pid of the machine, for guests */
	hwt_cursor_read(&entry, file.id.bytes, sizeof(file.id.bytes));

	uint8_t id_size = (uint8_t)hwt_cursor_u32(&entry);
	bool sized = (misc & HWT_MISC_BUILD_ID_SIZE) && id_size < HWT_BUILD_ID_MAX;

	file.id.size = sized ? id_size : HWT_BUILD_ID_MAX;
	file.is_kernel = mode == PERF_RECORD_MISC_KERNEL;
	file.path = hwt_arena_string(&features->strings, hwt_cursor_string(&entry));

	/* Without its build IDs, a recording could be decoded against the wrong code. */
	if (entry.overrun)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the recording's table of build IDs is damaged");
	if (!file.path)
		return hwt_no_memory(err);
	if (strcmp(file.path, HWT_GUEST_KERNEL_NAME) == 0)
		features->guest_kernel_id = file.id;
	return hwt_misc_is_of_guest(misc) ? HWT_OK : hwt_vec_add(&features->build_ids, file, err);
}

static enum hwt_status parse_build_ids(struct hwt_features *features, struct section s,
				       struct hwt_error *err)
{
	while (hwt_cursor_left(&s.bytes)) {
		hwt_cursor_skip(&s.bytes, 4);

		uint16_t misc = (uint16_t)take_number(&s, 2);
		uint64_t size = take_number(&s, 2) - HWT_RECORD_HEADER_SIZE;

		HWT_TRY(hwt_features_add_build_id(features, misc, hwt_cursor_split(&s.bytes, size),
						  err));
	}
	return HWT_OK;
}

static enum hwt_status parse_command_line(struct hwt_features *features, struct section s,
					  struct hwt_error *err)
{
	for (uint64_t left = take_number(&s, 4); left && !s.bytes.overrun; left--)
		HWT_TRY(hwt_vec_add(&features->command_line, take_string(&s), err));
	return HWT_OK;
}

static void parse_event_names(struct hwt_perf_file *perf, struct section s)
{
	uint64_t count = take_number(&s, 4), attr_size = take_number(&s, 4);

	for (size_t i = 0; i < hwt_min(count, perf->events.count); i++) {
		hwt_cursor_skip(&s.bytes, attr_size);

		uint64_t id_count = take_number(&s, 4);
		const char *name = take_string(&s);

		if (hwt_cursor_skip(&s.bytes, 8 * id_count) && *name)
			perf->events.items[i].name = name;
	}
}

/*
 * `features` owns the section's bytes. A damaged section is read as far as it goes, except for the
 * build IDs, on which decoding depends.
 */
static enum hwt_status parse(struct hwt_features *features, struct hwt_perf_file *perf,
			     enum hwt_feature feature, struct section s, struct hwt_error *err)
{
	const char **const strings[] = {
		[HWT_FEATURE_HOSTNAME] = &features->hostname,
		[HWT_FEATURE_OSRELEASE] = &features->os_release,
		[HWT_FEATURE_VERSION] = &features->version,
		[HWT_FEATURE_ARCH] = &features->arch,
		[HWT_FEATURE_CPUDESC] = &features->cpu_description,
		[HWT_FEATURE_CPUID] = &features->cpuid,
	};

	if (feature == HWT_FEATURE_BUILD_ID)
		return parse_build_ids(features, s, err);
	if (feature == HWT_FEATURE_CMDLINE)
		return parse_command_line(features, s, err);
	if (feature == HWT_FEATURE_EVENT_DESC)
		parse_event_names(perf, s);
	else if (feature == HWT_FEATURE_NRCPUS)
		features->cpu_count = (uint32_t)take_number(&s, 4);
	else if (feature < HWT_COUNT(strings) && strings[feature])
		*strings[feature] = take_string(&s);
	else if (!s.is_big_endian)
		features->opaque[feature] = s.bytes;
	return HWT_OK;
}

/* For files that do not name their events. */
static const char *usual_name(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = { "cycles",	"instructions", "cache-references",
						"cache-misses", "branches",	"branch-misses" };
	static const char *const software[] = { "cpu-clock",	    "task-clock",
						"page-faults",	    "context-switches",
						"cpu-migrations",   "minor-faults",
						"major-faults",	    "alignment-faults",
						"emulation-faults", "dummy" };

	if (attr->type == PERF_TYPE_HARDWARE && attr->config < HWT_COUNT(hardware))
		return hardware[attr->config];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < HWT_COUNT(software))
		return software[attr->config];
	return NULL;
}

enum hwt_status hwt_features_read(struct hwt_features *features, struct hwt_perf_file *perf,
				  struct hwt_error *err)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(event, &perf->events)
		event->name = usual_name(&event->attr);
	for (enum hwt_feature f = HWT_FEATURE_TRACING_DATA; f < HWT_FEATURE_AUXTRACE; f++) {
		struct hwt_section section = perf->features[f];

		if (!section.size)
			continue;
		bytes.size = 0;
		HWT_TRY(hwt_file_read(&perf->file, section.offset, section.size, &bytes, err));

		const void *kept = hwt_arena_copy(&features->strings, bytes.bytes, bytes.size);
		if (!kept)
			return hwt_no_memory(err);
		HWT_TRY(parse(
			features, perf, f,
			(struct section){ hwt_cursor_over(kept, bytes.size), perf->is_big_endian },
			err));
	}
	return HWT_OK;
}

static size_t padded_length(const char *string)
{
	return (strlen(string) / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
}

static void put_padded(struct hwt_buffer *out, const char *string)
{
	static const uint8_t zeros[STRING_ALIGNMENT];

	hwt_buffer_text(out, string);
	hwt_buffer_put(out, zeros, padded_length(string) - strlen(string));
}

void hwt_feature_put_string(struct hwt_buffer *out, const char *string)
{
	if (!string)
		return;
	hwt_buffer_uint(out, padded_length(string), 4);
	put_padded(out, string);
}

void hwt_feature_put_build_id(struct hwt_buffer *out, uint32_t type,
			      const struct hwt_file_build_id *file)
{
	unsigned mode = file->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

	hwt_buffer_u32(out, type);
	hwt_buffer_uint(out, mode | HWT_MISC_BUILD_ID_SIZE, 2);
	hwt_buffer_uint(out, BUILD_ID_ENTRY_SIZE + padded_length(file->path) + (type ? 4 : 0), 2);
	hwt_buffer_u32(out, HWT_NONE); /* the host, not a guest */
	hwt_buffer_put(out, file->id.bytes, sizeof(file->id.bytes));
	hwt_buffer_u32(out, file->id.size);
	put_padded(out, file->path);
	hwt_buffer_uint(out, 0, type ? 4 : 0); /* a record's size is a multiple of 8 */
}

static void put_command_line(const struct hwt_features *features, struct hwt_buffer *out)
{
	if (features->command_line.count)
		hwt_buffer_uint(out, features->command_line.count, 4);
	hwt_vec_each(word, &features->command_line)
		hwt_feature_put_string(out, *word);
}

void hwt_features_encode(const struct hwt_features *features, enum hwt_feature feature,
			 struct hwt_buffer *out)
{
	const char *const strings[] = {
		[HWT_FEATURE_HOSTNAME] = features->hostname,
		[HWT_FEATURE_OSRELEASE] = features->os_release,
		[HWT_FEATURE_VERSION] = features->version,
		[HWT_FEATURE_ARCH] = features->arch,
		[HWT_FEATURE_CPUDESC] = features->cpu_description,
		[HWT_FEATURE_CPUID] = features->cpuid,
	};

	if (feature == HWT_FEATURE_BUILD_ID) {
		hwt_vec_each(file, &features->build_ids)
			hwt_feature_put_build_id(out, 0, file);
	} else if (feature == HWT_FEATURE_CMDLINE) {
		put_command_line(features, out);
	} else if (feature == HWT_FEATURE_NRCPUS && features->cpu_count) {
		hwt_buffer_u32(out, features->cpu_count); /* available */
		hwt_buffer_u32(out, features->cpu_count); /* online */
	} else if (feature < HWT_COUNT(strings) && strings[feature]) {
		hwt_feature_put_string(out, strings[feature]);
	} else if (feature < HWT_COUNT(features->opaque) && features->opaque[feature].at) {
		hwt_buffer_put(out, features->opaque[feature].at,
			       hwt_cursor_left(&features->opaque[feature]));
	}
}

void hwt_features_fini(struct hwt_features *features)
{
	hwt_vec_fini(&features->command_line);
	hwt_vec_fini(&features->build_ids);
	hwt_arena_fini(&features->strings);
}
