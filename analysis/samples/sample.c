#include "analysis/samples/sample.h"

#include <stdio.h>

struct hwt_location hwt_location_in(const struct hwt_history *history,
				    struct hwt_memory_map memory_map, uint64_t address)
{
	struct hwt_mapping mapping;

	if (!hwt_history_find(history, memory_map, address, &mapping))
		return (struct hwt_location){ .address = address };
	return (struct hwt_location){ address, mapping.image,
				      address - mapping.start + mapping.offset };
}

static struct hwt_user_state user_state_of(const struct hwt_sample_body *body, const char *arch)
{
	struct hwt_user_state user = {
		.set = hwt_registers_of(arch),
		.known = body->registers_abi ? body->event->attr.sample_regs_user : 0,
		.stack = body->stack,
	};
	struct hwt_cursor values = body->registers;

	for (uint64_t left = user.known; left; left &= left - 1)
		user.values[__builtin_ctzll(left)] = hwt_cursor_u64(&values);
	return user;
}

static bool can_unwind(const struct hwt_sample *sample, const struct hwt_perf_event *event)
{
	const struct hwt_user_state *user = &sample->user;

	return (event->attr.sample_type & PERF_SAMPLE_STACK_USER) &&
	       sample->registers_abi == PERF_SAMPLE_REGS_ABI_64 && user->set &&
	       (user->known & HWT_BIT(user->set->ip)) && (user->known & HWT_BIT(user->set->sp));
}

static enum hwt_status resolve_call_chain(struct hwt_sample *sample,
					  const struct hwt_history *history,
					  struct hwt_memory_map host, struct hwt_cursor chain,
					  struct hwt_error *err)
{
	for (struct hwt_memory_map map = host; hwt_cursor_left(&chain);) {
		uint64_t word = hwt_cursor_u64(&chain);

		if (word < (uint64_t)PERF_CONTEXT_MAX)
			HWT_TRY(hwt_vec_add(&sample->frames, hwt_location_in(history, map, word),
					    err));
		else
			map = word <= (uint64_t)PERF_CONTEXT_GUEST
				      ? hwt_history_vm_memory_map(history)
				      : host;
	}
	return HWT_OK;
}

enum hwt_status hwt_sample_resolve(struct hwt_sample *sample, const struct hwt_recording *recording,
				   const struct hwt_record *record, struct hwt_memory_map host,
				   struct hwt_error *err)
{
	const struct hwt_history *history = &recording->history;
	struct hwt_memory_map memory_map = hwt_sampled_memory_map(history, record, host);
	const struct hwt_sample_body *body = &record->body;

	sample->name = body->event->name;
	sample->has_addr = body->event->attr.sample_type & PERF_SAMPLE_ADDR;
	sample->is_unplaced = false;
	sample->period = body->period;
	sample->registers_abi = body->registers_abi;
	sample->ip = hwt_location_in(history, memory_map, body->ip);
	sample->addr = hwt_location_in(history, memory_map, body->addr);
	sample->user = user_state_of(body, recording->features.arch);
	sample->frames.count = sample->last_branches.count = 0;

	for (struct hwt_cursor entries = body->branches; hwt_cursor_left(&entries);) {
		struct hwt_last_branch entry = {
			.from = hwt_location_in(history, memory_map, hwt_cursor_u64(&entries))
		};

		entry.to = hwt_location_in(history, memory_map, hwt_cursor_u64(&entries));

		uint64_t bits = hwt_cursor_u64(&entries);
		entry.flags = (unsigned)hwt_field(bits, 0, 4);
		entry.cycles = (unsigned)hwt_field(bits, 4, 16);
		HWT_TRY(hwt_vec_add(&sample->last_branches, entry, err));
	}
	HWT_TRY(resolve_call_chain(sample, history, host, body->callchain, err));
	if (!can_unwind(sample, body->event))
		return HWT_OK;
	HWT_TRY(hwt_unwind(&sample->unwinder, host.own, &sample->user, err));
	hwt_vec_each(address, &sample->unwinder.frames)
		HWT_TRY(hwt_vec_add(&sample->frames, hwt_location_in(history, host, *address),
				    err));
	return HWT_OK;
}

uint16_t hwt_location_cpu_mode(const struct hwt_location *location)
{
	bool is_kernel = hwt_location_is_in_kernel(location);

	if (hwt_location_is_in_guest(location))
		return is_kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
	return is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/*
 * A marker goes before each stretch of frames with one CPU mode. Returns it, or 0 if none is due.
 */
static uint64_t marker_before(const struct hwt_location *frames, size_t i)
{
	static const uint64_t markers[] = {
		[PERF_RECORD_MISC_KERNEL] = PERF_CONTEXT_KERNEL,
		[PERF_RECORD_MISC_USER] = PERF_CONTEXT_USER,
		[PERF_RECORD_MISC_GUEST_KERNEL] = PERF_CONTEXT_GUEST_KERNEL,
		[PERF_RECORD_MISC_GUEST_USER] = PERF_CONTEXT_GUEST_USER,
	};
	uint16_t mode = hwt_location_cpu_mode(&frames[i]);

	return !i || mode != hwt_location_cpu_mode(&frames[i - 1]) ? markers[mode] : 0;
}

void hwt_sample_put_call_chain(struct hwt_buffer *out, const struct hwt_sample *sample)
{
	const struct hwt_location *frames = sample->frames.items;
	uint64_t count = sample->frames.count;

	for (size_t i = 0; i < sample->frames.count; i++)
		count += marker_before(frames, i) != 0;
	hwt_buffer_u64(out, count);
	for (size_t i = 0; i < sample->frames.count; i++) {
		uint64_t marker = marker_before(frames, i);

		if (marker)
			hwt_buffer_u64(out, marker);
		hwt_buffer_u64(out, frames[i].address);
	}
}

void hwt_sample_put_last_branches(struct hwt_buffer *out, const struct hwt_sample *sample)
{
	hwt_buffer_u64(out, sample->last_branches.count);
	hwt_vec_each(entry, &sample->last_branches) {
		hwt_buffer_u64(out, entry->from.address);
		hwt_buffer_u64(out, entry->to.address);
		hwt_buffer_u64(out, entry->flags);
	}
}

void hwt_sample_fini(struct hwt_sample *sample)
{
	hwt_vec_fini(&sample->frames);
	hwt_vec_fini(&sample->last_branches);
	hwt_unwinder_fini(&sample->unwinder);
}

const char *hwt_sample_register_name(const struct hwt_sample *sample, unsigned number,
				     char spare[static 8])
{
	const struct hwt_register_set *set = sample->user.set;

	if (set && number < set->count && set->registers[number].name)
		return set->registers[number].name;
	snprintf(spare, 8, "R%u", number % HWT_MOST_REGISTERS);
	return spare;
}
