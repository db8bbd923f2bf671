#include "flow/stacks/move.h"

/* The frame that setjmp returned into. */
struct setjmp_frame {
	size_t index;
	uint64_t serial;
};

void hwt_move_infer(const struct hwt_move *m, enum hwt_visibility how)
{
	hwt_move_push(m, (struct hwt_frame){ m->function, .kind = HWT_FRAME_INFERRED }, how);
}

void hwt_move_sync_top(const struct hwt_move *m)
{
	struct hwt_frame *top = hwt_stack_top(&m->thread->stack);

	if (!top) {
		hwt_move_infer(m, HWT_UNSEEN);
	} else if (top->function != m->function) {
		enum hwt_visibility how =
			m->is_entry || !m->function->symbol ? HWT_SEEN : HWT_UNSEEN;

		top->was_setjmp |= top->function->role == HWT_ROLE_SETJMP;
		top->function = m->function;
		top->serial = ++m->thread->stack.serial;
		top->setjmp_address = 0;
		top->has_called = false;
		hwt_move_log(
			m,
			(struct hwt_stack_change){ HWT_STACK_REPLACE, how, .size = sizeof(void *) },
			&m->function);
	}
}

void hwt_move_drop(const struct hwt_move *m)
{
	struct hwt_tracked_thread *thread = m->thread;

	if (thread->base) {
		thread->base->is_suspended = true;
		hwt_resumption_decide(&m->tracker->store, thread->base);
		hwt_resumption_release(&m->tracker->store, &thread->base);
	}
	thread->has_switched = false;
	m->frames->count = 0;
	hwt_move_log(m, (struct hwt_stack_change){ .kind = HWT_STACK_DROP }, NULL);
}

size_t hwt_move_find_return(const struct hwt_move *m)
{
	size_t index = m->to->address ? m->frames->count : 0;

	while (index-- && m->frames->items[index].return_address != m->to->address)
		continue;
	return index;
}

size_t hwt_move_find_function(const struct hwt_move *m, size_t skipped)
{
	size_t index = m->frames->count - hwt_min(skipped, m->frames->count);

	while (index-- && m->frames->items[index].function != m->function)
		continue;
	return index;
}

size_t hwt_move_find_setjmp(const struct hwt_move *m)
{
	const struct setjmp_frame *saved = hwt_map_get(&m->thread->setjmps, m->to->address, 0);

	if (!saved || saved->index >= m->frames->count ||
	    m->frames->items[saved->index].serial != saved->serial)
		return HWT_NO_FRAME;
	return saved->index;
}

void hwt_move_note_setjmp(const struct hwt_move *m)
{
	struct setjmp_frame *saved = hwt_map_obtain(&m->thread->setjmps, m->to->address, 0,
						    &m->tracker->arena, sizeof(*saved));

	hwt_move_top(m)->setjmp_address = m->to->address;
	if (saved)
		*saved = (struct setjmp_frame){ m->frames->count - 1, hwt_move_top(m)->serial };
}
