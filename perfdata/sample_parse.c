/* A SAMPLE has the fields that its event's sample_type names, in an order fixed by the kernel. */
#include "perfdata/record.h"

#define BRANCH_ENTRY_WORDS 3

/* Absent from older headers. */
#define SAMPLE_BRANCH_COUNTERS HWT_BIT(19)

static uint64_t count_of(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static struct hwt_cursor take_words(struct hwt_cursor *c, uint64_t count, uint64_t words_each)
{
	return hwt_cursor_split(c, 8 * words_each * hwt_min(count, UINT32_MAX));
}

static uint64_t word_if(struct hwt_cursor *c, bool is_present)
{
	return is_present ? hwt_cursor_u64(c) : 0;
}

uint64_t hwt_sample_peek_id(struct hwt_cursor body, uint64_t sample_type)
{
	const uint64_t before_id =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

	if (!(sample_type & PERF_SAMPLE_IDENTIFIER))
		take_words(&body, count_of(sample_type & before_id), 1);
	return word_if(&body, sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID));
}

static void parse_sample_id(struct hwt_record *record, struct hwt_cursor *c, uint64_t fields)
{
	struct hwt_sample_id *sample = &record->sample;

	sample->id = word_if(c, fields & PERF_SAMPLE_IDENTIFIER);
	record->body.ip = word_if(c, fields & PERF_SAMPLE_IP);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = hwt_cursor_i32(c);
		sample->tid = hwt_cursor_i32(c);
	}
	sample->time = word_if(c, fields & PERF_SAMPLE_TIME);
	record->body.addr = word_if(c, fields & PERF_SAMPLE_ADDR);
	if (fields & PERF_SAMPLE_ID)
		sample->id = hwt_cursor_u64(c);
	word_if(c, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU)
		sample->cpu = (int32_t)hwt_cursor_u64(c);
}

static void skip_counter_values(struct hwt_cursor *c, uint64_t format)
{
	const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	uint64_t counters = format & PERF_FORMAT_GROUP ? hwt_cursor_u64(c) : 1;

	take_words(c, count_of(format & times), 1);
	take_words(c, counters, 1 + count_of(format & (PERF_FORMAT_ID | HWT_FORMAT_LOST)));
}

static struct hwt_cursor take_branches(struct hwt_cursor *c, uint64_t kinds)
{
	uint64_t count = hwt_cursor_u64(c);

	word_if(c, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);

	struct hwt_cursor branches = take_words(c, count, BRANCH_ENTRY_WORDS);
	take_words(c, kinds & SAMPLE_BRANCH_COUNTERS ? count : 0, 1);
	return branches;
}

/* The kernel reserves the size that was asked for, and then says how much of it is filled. */
static struct hwt_cursor take_stack(struct hwt_cursor *c)
{
	struct hwt_cursor room = hwt_cursor_split(c, hwt_cursor_u64(c));
	uint64_t filled = word_if(c, hwt_cursor_left(&room));

	return hwt_cursor_split(&room, hwt_min(filled, hwt_cursor_left(&room)));
}

static void skip_to_aux(struct hwt_cursor *c, const struct perf_event_attr *attr)
{
	const uint64_t before_registers = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION;
	const uint64_t after_registers = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
					 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE;

	word_if(c, attr->sample_type & PERF_SAMPLE_WEIGHT_TYPE);
	take_words(c, count_of(attr->sample_type & before_registers), 1);
	if (word_if(c, attr->sample_type & PERF_SAMPLE_REGS_INTR))
		take_words(c, count_of(attr->sample_regs_intr), 1);
	take_words(c, count_of(attr->sample_type & after_registers), 1);
}

bool hwt_sample_parse(struct hwt_record *record, struct hwt_cursor body,
		      const struct hwt_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct hwt_cursor none = hwt_cursor_over(NULL, 0);
	struct hwt_sample_body *sample = &record->body;
	uint64_t fields = attr->sample_type;
	struct hwt_cursor c = record->data = body;

	*sample = (struct hwt_sample_body){ .event = event };
	record->sample =
		(struct hwt_sample_id){ .pid = HWT_NONE, .tid = HWT_NONE, .cpu = HWT_NONE };
	parse_sample_id(record, &c, fields);
	record->pid = record->sample.pid;
	record->tid = record->sample.tid;
	sample->period = fields & PERF_SAMPLE_PERIOD ? hwt_cursor_u64(&c) : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		skip_counter_values(&c, attr->read_format);
	sample->callchain = take_words(&c, word_if(&c, fields & PERF_SAMPLE_CALLCHAIN), 1);
	if (fields & PERF_SAMPLE_RAW)
		hwt_cursor_skip(&c, hwt_cursor_u32(&c));
	sample->branches = fields & PERF_SAMPLE_BRANCH_STACK
				   ? take_branches(&c, attr->branch_sample_type)
				   : take_words(&c, 0, 1);
	sample->registers_abi = word_if(&c, fields & PERF_SAMPLE_REGS_USER);
	sample->registers =
		take_words(&c, sample->registers_abi ? count_of(attr->sample_regs_user) : 0, 1);
	sample->stack = fields & PERF_SAMPLE_STACK_USER ? take_stack(&c) : none;
	if (fields & PERF_SAMPLE_AUX)
		skip_to_aux(&c, attr);
	sample->aux = hwt_cursor_split(&c, word_if(&c, fields & PERF_SAMPLE_AUX));
	sample->aux_offset = HWT_RECORD_HEADER_SIZE + (size_t)(sample->aux.at - body.at);
	return !c.overrun;
}
