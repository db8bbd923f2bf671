#include "decoders/shapes.h"

#define LONGEST_INSN 15

static struct hwt_shape *slot_of(struct hwt_shape *table, uint32_t beginning)
{
	return &table[beginning * UINT32_C(0x9e3779b1) >> (32 - HWT_SHAPE_BITS)];
}

static bool learn(struct hwt_shapes *shapes, uint32_t four, struct hwt_cursor *code,
		  struct hwt_insn *insn)
{
	size_t telling;

	if (!hwt_x86_next_shape(code, HWT_MODE_X86_64, insn, &telling))
		return false;

	uint32_t beginning = telling <= 3 ? four & 0xffffff : four;
	uint8_t offset_size = hwt_exit_is_direct(insn->exit) ? (uint8_t)(insn->size - telling) : 0;

	if (telling <= 4)
		*slot_of(telling <= 3 ? shapes->by_three : shapes->by_four, beginning) =
			(struct hwt_shape){ beginning, insn->size, insn->exit, insn->flags,
					    offset_size };
	return true;
}

bool hwt_shapes_next(struct hwt_shapes *shapes, struct hwt_cursor *code, struct hwt_insn *insn)
{
	if (hwt_cursor_left(code) < LONGEST_INSN)
		return hwt_insn_next(code, HWT_MODE_X86_64, insn);

	struct hwt_cursor ahead = *code;
	uint32_t four = hwt_cursor_u32(&ahead), three = four & 0xffffff;
	const struct hwt_shape *shape = slot_of(shapes->by_three, three);

	if (shape->beginning != three || !shape->size) {
		shape = slot_of(shapes->by_four, four);
		if (shape->beginning != four || !shape->size)
			return learn(shapes, four, code, insn);
	}
	*insn = (struct hwt_insn){ .size = shape->size,
				   .exit = shape->exit,
				   .flags = shape->flags };
	hwt_cursor_skip(code, shape->size - shape->offset_size);
	if (shape->offset_size)
		insn->displacement = (int32_t)hwt_sign_extend(
			hwt_cursor_uint(code, shape->offset_size), 8u * shape->offset_size);
	return true;
}
