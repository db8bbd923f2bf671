#include "perfdata/features.h"

#define STRING_ALIGNMENT 64
#define BUILD_ID_ENTRY_SIZE 36 /* before the path */

static const char *take_string(struct hwt_cursor *c)
{
	struct hwt_cursor padded = hwt_cursor_split(c, hwt_cursor_u32(c));

	return hwt_cursor_string(&padded);
}

static enum hwt_status parse_build_ids(struct hwt_features *features, struct hwt_cursor c,
				       struct hwt_error *err)
{
	while (hwt_cursor_left(&c)) {
		struct hwt_file_build_id file = { 0 };

		hwt_cursor_skip(&c, 4);
		uint16_t misc = hwt_cursor_u16(&c);
		uint64_t size = hwt_cursor_u16(&c);
		struct hwt_cursor entry = hwt_cursor_split(&c, size - HWT_RECORD_HEADER_SIZE);

		hwt_cursor_skip(&entry, 4); /* the pid of the machine, for guests */
		hwt_cursor_read(&entry, file.id.bytes, sizeof(file.id.bytes));
		uint8_t id_size = (uint8_t)hwt_cursor_u32(&entry);
		bool sized = (misc & HWT_MISC_BUILD_ID_SIZE) && id_size < HWT_BUILD_ID_MAX;
		file.id.size = sized ? id_size : HWT_BUILD_ID_MAX;
		file.path = hwt_cursor_string(&entry);

		/* Without its build IDs, a recording could be decoded against the wrong code. */
		if (entry.overrun)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"the recording's table of build IDs is damaged");
		HWT_TRY(hwt_vec_add(&features->build_ids, file, err));
	}
	return HWT_OK;
}

static enum hwt_status parse_command_line(struct hwt_features *features, struct hwt_cursor c,
					  struct hwt_error *err)
{
	for (uint32_t left = hwt_cursor_u32(&c); left && !c.overrun; left--)
		HWT_TRY(hwt_vec_add(&features->command_line, take_string(&c), err));
	return HWT_OK;
}

static void parse_event_names(struct hwt_perf_file *perf, struct hwt_cursor c)
{
	uint32_t count = hwt_cursor_u32(&c);
	uint32_t attr_size = hwt_cursor_u32(&c);

	for (size_t i = 0; i < hwt_min(count, perf->events.count); i++) {
		hwt_cursor_skip(&c, attr_size);
		uint64_t id_count = hwt_cursor_u32(&c);
		const char *name = take_string(&c);

		if (hwt_cursor_skip(&c, 8 * id_count) && *name)
			perf->events.items[i].name = name;
	}
}

/* `c` is over bytes that `features` owns. Sections that only describe are read as far as they go.
 */
static enum hwt_status parse(struct hwt_features *features, struct hwt_perf_file *perf,
			     enum hwt_feature feature, struct hwt_cursor c, struct hwt_error *err)
{
	switch (feature) {
	case HWT_FEATURE_BUILD_ID:
		return parse_build_ids(features, c, err);
	case HWT_FEATURE_CMDLINE:
		return parse_command_line(features, c, err);
	case HWT_FEATURE_EVENT_DESC:
		parse_event_names(perf, c);
		break;
	case HWT_FEATURE_HOSTNAME:
		features->hostname = take_string(&c);
		break;
	case HWT_FEATURE_OSRELEASE:
		features->os_release = take_string(&c);
		break;
	case HWT_FEATURE_VERSION:
		features->version = take_string(&c);
		break;
	case HWT_FEATURE_ARCH:
		features->arch = take_string(&c);
		break;
	case HWT_FEATURE_CPUDESC:
		features->cpu_description = take_string(&c);
		break;
	case HWT_FEATURE_CPUID:
		features->cpuid = take_string(&c);
		break;
	case HWT_FEATURE_NRCPUS:
		features->cpu_count = hwt_cursor_u32(&c);
		break;
	default:
		break;
	}
	return HWT_OK;
}

enum hwt_status hwt_features_read(struct hwt_features *features, struct hwt_perf_file *perf,
				  struct hwt_error *err)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (enum hwt_feature f = HWT_FEATURE_BUILD_ID; f <= HWT_FEATURE_EVENT_DESC; f++) {
		struct hwt_section section = perf->features[f];

		if (!section.size)
			continue;
		bytes.size = 0;
		HWT_TRY(hwt_file_read(&perf->file, section.offset, section.size, &bytes, err));

		const void *kept = hwt_arena_copy(&features->strings, bytes.bytes, bytes.size);
		if (!kept)
			return hwt_no_memory(err);
		HWT_TRY(parse(features, perf, f, hwt_cursor_over(kept, bytes.size), err));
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

static void put_build_ids(const struct hwt_features *features, struct hwt_buffer *out)
{
	hwt_vec_each(file, &features->build_ids) {
		hwt_buffer_u32(out, 0);
		hwt_buffer_uint(
			out,
			(file->path[0] == '[' ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
				HWT_MISC_BUILD_ID_SIZE,
			2);
		hwt_buffer_uint(out, BUILD_ID_ENTRY_SIZE + padded_length(file->path), 2);
		hwt_buffer_u32(out, HWT_NONE); /* the host, not a guest */
		hwt_buffer_put(out, file->id.bytes, sizeof(file->id.bytes));
		hwt_buffer_u32(out, file->id.size);
		put_padded(out, file->path);
	}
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
		put_build_ids(features, out);
	} else if (feature == HWT_FEATURE_CMDLINE) {
		put_command_line(features, out);
	} else if (feature == HWT_FEATURE_NRCPUS && features->cpu_count) {
		hwt_buffer_u32(out, features->cpu_count); /* available */
		hwt_buffer_u32(out, features->cpu_count); /* online */
	} else if (feature < HWT_COUNT(strings)) {
		hwt_feature_put_string(out, strings[feature]);
	}
}

void hwt_features_fini(struct hwt_features *features)
{
	hwt_vec_fini(&features->command_line);
	hwt_vec_fini(&features->build_ids);
	hwt_arena_fini(&features->strings);
}
