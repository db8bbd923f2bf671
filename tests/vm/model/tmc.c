/*
 * The Trace Memory Controller. As an ETF it has memory of its own, and is either a sink or a FIFO
 * on the way to one; as an ETR it writes to one contiguous buffer in RAM. Neither has an interrupt.
 */
#include <string.h>

#include "tests/vm/model/devices.h"

enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRD = 0x010,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	MODE = 0x028,
	DBALO = 0x118,
	FFCR = 0x304,
	AUTHSTATUS = 0xfb8,
	DEVID = 0xfc8,
};

#define TMC_PART 0xbb961
#define ETF_TYPE 0x32
#define ETR_TYPE 0x21
#define ETF_DEVID 0x380	    /* an ETF, 64 bits wide */
#define ETR_DEVID 0x1000340 /* an ETR, 64 bits wide, without scatter-gather */
#define STS_FULL 1u
#define STS_READY 4u
#define MODE_CIRCULAR 0
#define FFCR_FLUSH 0x40u
#define NOTHING_TO_READ UINT32_MAX

#define ETF_SIZE 65536
#define FRAME_SIZE 16
#define FRAMES_BETWEEN_IDS 8
#define PADDING_ID 0
#define NO_ID 0xff

static struct sink {
	uint8_t *buffer;
	size_t size, write_at, read_at, unread;

	uint8_t frame[FRAME_SIZE], trace_id;
	bool is_capturing, has_wrapped;
	unsigned frame_used, frame_count;
} sinks[BOARD_COMPONENTS];

static uint8_t etf_memories[2][ETF_SIZE];

void tmc_reset(unsigned component)
{
	bool is_etr = component == BOARD_ETR;

	coresight_identify(component, TMC_PART, is_etr ? ETR_TYPE : ETF_TYPE);
	REG(component, DEVID) = is_etr ? ETR_DEVID : ETF_DEVID;
	REG(component, RSZ) = ETF_SIZE / 4;
	REG(component, STS) = STS_READY;
	REG(component, AUTHSTATUS) = 0x33; /* non-secure access is allowed */
	sinks[component] = (struct sink){ 0 };
}

/* ---- The formatter. aux/frames.h describes a frame. ---- */

static void advance(struct sink *sink)
{
	if (++sink->frame_used < FRAME_SIZE - 1)
		return;
	memcpy(sink->buffer + sink->write_at, sink->frame, FRAME_SIZE);
	sink->write_at = (sink->write_at + FRAME_SIZE) % sink->size;
	sink->has_wrapped |= !sink->write_at;
	memset(sink->frame, 0, FRAME_SIZE);
	sink->frame_used = 0;
}

/*
 * An ID must be at an even offset. If data is there, the data moves up and the ID applies after it.
 */
static void put_id(struct sink *sink, uint8_t trace_id)
{
	unsigned even = sink->frame_used & ~1u;
	uint8_t *flags = &sink->frame[FRAME_SIZE - 1], flag = (uint8_t)(1u << even / 2);

	if (sink->frame_used != even) {
		sink->frame[even + 1] = sink->frame[even] | !!(*flags & flag);
		*flags |= flag;
	}
	sink->frame[even] = (uint8_t)(trace_id << 1 | 1);
	sink->trace_id = trace_id;
	advance(sink);
}

static void format(struct sink *sink, uint8_t trace_id, uint8_t byte)
{
	/* The ID is repeated now and then, so that a buffer that has wrapped can be read. */
	if (!sink->frame_used && sink->frame_count++ % FRAMES_BETWEEN_IDS == 0)
		sink->trace_id = NO_ID;
	if (trace_id != sink->trace_id)
		put_id(sink, trace_id);

	unsigned at = sink->frame_used;
	sink->frame[at] = at % 2 ? byte : byte & ~1;
	if (at % 2 == 0)
		sink->frame[FRAME_SIZE - 1] |= (byte & 1) << at / 2;
	advance(sink);
}

bool tmc_receive(unsigned component, uint8_t trace_id, uint8_t byte)
{
	if (sinks[component].is_capturing)
		format(&sinks[component], trace_id, byte);
	return (REG(component, CTL) & 1) && REG(component, MODE) != MODE_CIRCULAR;
}

/* ---- Registers ---- */

static uint64_t buffer_address(unsigned component)
{
	return component == BOARD_ETR ? reg64(component, DBALO) : 0;
}

static void start(unsigned component)
{
	sinks[component] = (struct sink){
		.is_capturing = REG(component, MODE) == MODE_CIRCULAR,
		.buffer = component == BOARD_ETR ? memory_at_physical(buffer_address(component))
						 : etf_memories[component - BOARD_ETF0],
		.size = 4 * (size_t)REG(component, RSZ),
	};
	REG(component, STS) = 0;
}

/* A read is seen only after it has happened, so its value must be in place before. */
static void prepare_read(unsigned component)
{
	const struct sink *sink = &sinks[component];

	REG(component, RRP) = (uint32_t)(buffer_address(component) + sink->read_at);
	REG(component, RRD) = NOTHING_TO_READ;
	if (sink->unread)
		memcpy(&REG(component, RRD), sink->buffer + sink->read_at, 4);
}

static void seek(unsigned component, size_t offset)
{
	struct sink *sink = &sinks[component];

	sink->read_at = offset;
	sink->unread = offset < sink->write_at || !sink->has_wrapped
			       ? sink->write_at - offset
			       : sink->write_at + sink->size - offset;
	prepare_read(component);
}

static void stop(unsigned component)
{
	struct sink *sink = &sinks[component];

	if (sink->is_capturing) {
		while (sink->frame_used)
			format(sink, PADDING_ID, 0);
		sink->is_capturing = false;
		REG(component, RWP) = (uint32_t)(buffer_address(component) + sink->write_at);
		seek(component, sink->has_wrapped ? sink->write_at : 0);
	}
	REG(component, FFCR) &= ~FFCR_FLUSH;
	REG(component, STS) = STS_READY | (sink->has_wrapped ? STS_FULL : 0);
}

void tmc_accessed(unsigned component, unsigned offset, bool is_write)
{
	struct sink *sink = &sinks[component];

	if (!is_write && offset == RRD && sink->unread) {
		sink->read_at = (sink->read_at + 4) % sink->size;
		sink->unread -= 4;
		prepare_read(component);
	}
	if (!is_write)
		return;
	if (offset == CTL && (REG(component, CTL) & 1))
		start(component);
	else if (offset == CTL || (offset == FFCR && (REG(component, FFCR) & FFCR_FLUSH)))
		stop(component);
	else if (offset == RRP && component != BOARD_ETR)
		seek(component, REG(component, RRP) % ETF_SIZE);
}
