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

enum hwt_status hwt_sample_resolve(struct hwt_sample *sample, const struct hwt_recording *recording,
				   const struct hwt_record *record,
				   struct hwt_memory_map memory_map, struct hwt_error *err)
{
	const struct hwt_history *history = &recording->history;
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
	for (struct hwt_cursor chain = body->callchain; hwt_cursor_left(&chain);) {
		uint64_t address = hwt_cursor_u64(&chain);

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			HWT_TRY(hwt_vec_add(&sample->frames,
					    hwt_location_in(history, memory_map, address), err));
	}
	if (!can_unwind(sample, body->event))
		return HWT_OK;
	HWT_TRY(hwt_unwind(&sample->unwinder, memory_map.own, &sample->user, err));
	hwt_vec_each(address, &sample->unwinder.frames)
		HWT_TRY(hwt_vec_add(&sample->frames, hwt_location_in(history, memory_map, *address),
				    err));
	return HWT_OK;
}

/* A marker goes before each stretch of frames in the kernel, or out of it. */
void hwt_sample_put_call_chain(struct hwt_buffer *out, const struct hwt_sample *sample)
{
	const struct hwt_location *frames = sample->frames.items;
	uint64_t count = sample->frames.count;

	for (size_t i = 0; i < sample->frames.count; i++)
		count += !i || hwt_location_is_in_kernel(&frames[i]) !=
				       hwt_location_is_in_kernel(&frames[i - 1]);
	hwt_buffer_u64(out, count);
	for (size_t i = 0; i < sample->frames.count; i++) {
		if (!i || hwt_location_is_in_kernel(&frames[i]) !=
				  hwt_location_is_in_kernel(&frames[i - 1]))
			hwt_buffer_u64(out, hwt_location_is_in_kernel(&frames[i])
						    ? PERF_CONTEXT_KERNEL
						    : PERF_CONTEXT_USER);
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
