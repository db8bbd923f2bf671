#include "perfdata/record.h"

const char *hwt_record_name(uint32_t type)
{
	// clang-format off
	static const char *const kernel[] = {
		NULL, "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ",
		"SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
		"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
	};
	static const char *const user[] = {
		"ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX",
		"AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
		"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE",
		"COMPRESSED", "FINISHED_INIT", "COMPRESSED2",
	};
	static const char *const ours[] = {
		"HWTRACE_FORMAT", "HWTRACE_WARNING", "HWTRACE_CODE", "HWTRACE_EMULATED",
		"HWTRACE_PAUSE", "HWTRACE_TRIGGER", "HWTRACE_ATTACHMENT",
		"HWTRACE_SINK_HALTED", "HWTRACE_STALE_PIECE", "HWTRACE_FINGERPRINT",
		[HWT_RECORD_GUEST - HWT_RECORD_FORMAT] =
		"HWTRACE_GUEST", "HWTRACE_GUEST_CODE", "HWTRACE_GUEST_PAGE", "HWTRACE_GUEST_FILE",
		"HWTRACE_TERMINATION",
	};
	// clang-format on

	if (type < HWT_COUNT(kernel))
		return kernel[type];
	if (type - HWT_RECORD_FIRST_USER < HWT_COUNT(user))
		return user[type - HWT_RECORD_FIRST_USER];
	return hwt_record_is_ours(type) ? ours[type - HWT_RECORD_FORMAT] : NULL;
}

static void parse_trailer(struct hwt_sample_id *sample, struct hwt_cursor *body, uint64_t fields)
{
	struct hwt_cursor c = hwt_cursor_split_tail(body, hwt_trailer_size(fields));

	if (fields & PERF_SAMPLE_TID) {
		sample->pid = hwt_cursor_i32(&c);
		sample->tid = hwt_cursor_i32(&c);
	}
	if (fields & PERF_SAMPLE_TIME)
		sample->time = hwt_cursor_u64(&c);
	if (fields & PERF_SAMPLE_ID)
		sample->id = hwt_cursor_u64(&c);
	if (fields & PERF_SAMPLE_STREAM_ID)
		hwt_cursor_skip(&c, 8);
	if (fields & PERF_SAMPLE_CPU)
		sample->cpu = (int32_t)hwt_cursor_u64(&c);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		sample->id = hwt_cursor_u64(&c);
}

static void parse_task(struct hwt_record *record, struct hwt_cursor *c)
{
	record->pid = hwt_cursor_i32(c);
	record->tid = hwt_cursor_i32(c);
}

static void parse_file_identity(struct hwt_mmap_record *map, uint16_t misc, struct hwt_cursor *c)
{
	struct hwt_cursor identity = hwt_cursor_split(c, 24);

	if (misc & HWT_MISC_MMAP_BUILD_ID) {
		map->build_id.size =
			(uint8_t)hwt_min(hwt_cursor_u32(&identity) & 0xff, HWT_BUILD_ID_MAX);
		hwt_cursor_read(&identity, map->build_id.bytes, map->build_id.size);
	} else {
		map->major = hwt_cursor_u32(&identity);
		map->minor = hwt_cursor_u32(&identity);
		map->inode = hwt_cursor_u64(&identity);
	}
}

static void parse_mmap(struct hwt_record *record, struct hwt_cursor *c)
{
	struct hwt_mmap_record *map = &record->mmap;

	parse_task(record, c);
	*map = (struct hwt_mmap_record){ .start = hwt_cursor_u64(c) };
	map->size = hwt_cursor_u64(c);
	map->file_offset = hwt_cursor_u64(c);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_file_identity(map, record->misc, c);
		map->prot = hwt_cursor_u32(c);
		map->flags = hwt_cursor_u32(c);
	}
	map->path = hwt_cursor_string(c);
}

static void parse_fork(struct hwt_record *record, struct hwt_cursor *c)
{
	record->pid = hwt_cursor_i32(c);
	record->parent.pid = hwt_cursor_i32(c);
	record->tid = hwt_cursor_i32(c);
	record->parent.tid = hwt_cursor_i32(c);
}

static void parse_auxtrace(struct hwt_record *record, struct hwt_cursor *c)
{
	record->auxtrace.size = hwt_cursor_u64(c);
	record->auxtrace.offset = hwt_cursor_u64(c);
	record->auxtrace.reference = hwt_cursor_u64(c);
	record->auxtrace.idx = hwt_cursor_i32(c);
	record->tid = hwt_cursor_i32(c);
	record->auxtrace.cpu = hwt_cursor_i32(c);
}

static void parse_text_poke(struct hwt_poke_record *poke, struct hwt_cursor *c)
{
	poke->address = hwt_cursor_u64(c);

	uint16_t old_size = hwt_cursor_u16(c), new_size = hwt_cursor_u16(c);
	poke->before = hwt_cursor_split(c, old_size);
	poke->after = hwt_cursor_split(c, new_size);
}

static void parse_kernel_symbol(struct hwt_record *record, struct hwt_cursor *c)
{
	record->mmap = (struct hwt_mmap_record){ .start = hwt_cursor_u64(c) };
	record->mmap.size = hwt_cursor_u32(c);
	hwt_cursor_skip(c, 2); /* its type */
	record->mmap.flags = hwt_cursor_u16(c);
	record->mmap.path = hwt_cursor_string(c);
}

/* Turns an EVENT_UPDATE that carries one of our records into that record. */
static void parse_event_update(struct hwt_record *record, struct hwt_cursor *c)
{
	uint64_t kind = hwt_cursor_u64(c);

	if (!hwt_record_is_ours(kind))
		return;
	record->type = (uint32_t)kind;
	record->sample.id = hwt_cursor_u64(c);
	record->sample.time = hwt_cursor_u64(c);
	parse_task(record, c);
	record->sample.cpu = hwt_cursor_i32(c);

	uint32_t data_size = hwt_cursor_u32(c);
	record->value = hwt_cursor_u64(c);
	record->text = hwt_cursor_string(c);
	record->data = hwt_cursor_split(c, data_size);
}

bool hwt_record_parse(struct hwt_record *record, struct hwt_cursor body, uint64_t sample_type)
{
	record->sample =
		(struct hwt_sample_id){ .pid = HWT_NONE, .tid = HWT_NONE, .cpu = HWT_NONE };
	record->pid = record->tid = HWT_NONE;
	if (hwt_record_has_trailer(record->type))
		parse_trailer(&record->sample, &body, sample_type);
	record->data = body;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		parse_mmap(record, &body);
		break;
	case PERF_RECORD_COMM:
		parse_task(record, &body);
		record->comm = hwt_cursor_string(&body);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		parse_fork(record, &body);
		break;
	case PERF_RECORD_AUX:
		record->aux.offset = hwt_cursor_u64(&body);
		record->aux.size = hwt_cursor_u64(&body);
		record->aux.flags = hwt_cursor_u64(&body);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		parse_task(record, &body);
		break;
	case PERF_RECORD_LOST:
		hwt_cursor_skip(&body, 8);
		record->lost = hwt_cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = hwt_cursor_u64(&body);
		break;
	case PERF_RECORD_KSYMBOL:
		parse_kernel_symbol(record, &body);
		break;
	case HWT_RECORD_TEXT_POKE:
		parse_text_poke(&record->poke, &body);
		break;
	case HWT_RECORD_HW_ID:
		record->hw_id = hwt_cursor_u64(&body);
		break;
	case HWT_RECORD_AUXTRACE:
		parse_auxtrace(record, &body);
		break;
	case HWT_RECORD_EVENT_UPDATE:
		parse_event_update(record, &body);
		break;
	default:
		if (hwt_record_is_ours(record->type))
			record->type = 0; /* only an EVENT_UPDATE can be one of ours */
	}
	return !body.overrun;
}
