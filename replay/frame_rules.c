#include "replay/frame_rules.h"

#include <dwarf.h>

#include "elf/dwarf.h"

#define NO_BASE (HWT_CFA + 1)

/* ---- Rules of our own ---- */

static struct hwt_rule saved_at(unsigned base, int offset)
{
	return (struct hwt_rule){ HWT_RULE_SAVED, base, offset, 0 };
}

struct hwt_frame_rules hwt_leaf_frame_rules(const struct hwt_arch *arch)
{
	return (struct hwt_frame_rules){ { HWT_RULE_VALUE, arch->sp, 0, 0 },
					 .return_column = arch->ra };
}

/* On x86 this is also what GDB assumes at any `ret`, whatever the tables say. */
struct hwt_frame_rules hwt_plain_frame_rules(const struct hwt_arch *arch)
{
	struct hwt_frame_rules rules = hwt_leaf_frame_rules(arch);

	rules.cfa.offset = (int)arch->word_size * (arch->ra == arch->pc ? 1 : 2);
	rules.registers[arch->ra] = saved_at(HWT_CFA, -(int)arch->word_size);
	return rules;
}

struct hwt_frame_rules hwt_signal_frame_rules(const struct hwt_arch *arch, unsigned offset)
{
	int size = (int)(offset + (arch->pc + 2) * arch->word_size);
	struct hwt_frame_rules rules = { { HWT_RULE_VALUE, arch->sp, size, 0 },
					 .return_column = arch->pc,
					 .is_signal_frame = true };

	for (unsigned i = 0; i <= arch->pc; i++)
		rules.registers[i] = saved_at(HWT_CFA, (int)(offset + i * arch->word_size) - size);
	return rules;
}

/* ---- DWARF expressions ---- */

/* An entry of the expression's stack: a constant, or as in a rule. */
struct term {
	unsigned base;
	int64_t offset, addend;
	bool is_loaded;
};

struct evaluation {
	const struct hwt_arch *arch;
	uint64_t pc;
	struct term stack[8];
	size_t depth;
};

static bool push(struct evaluation *e, uint64_t base, uint64_t offset)
{
	if (e->depth == HWT_COUNT(e->stack) || base > NO_BASE)
		return false;
	if (base == e->arch->pc)
		e->stack[e->depth++] =
			(struct term){ NO_BASE, (int64_t)(e->pc + offset), 0, false };
	else
		e->stack[e->depth++] = (struct term){ (unsigned)base, (int64_t)offset, 0, false };
	return true;
}

static bool push_register(struct evaluation *e, uint64_t number, uint64_t offset)
{
	return number <= e->arch->pc && push(e, number, offset);
}

static bool add(struct evaluation *e, uint64_t amount)
{
	if (!e->depth)
		return false;

	struct term *top = &e->stack[e->depth - 1];
	int64_t *sum = top->is_loaded ? &top->addend : &top->offset;
	*sum = (int64_t)((uint64_t)*sum + amount);
	return true;
}

/* The PLT's rule computes with the program counter, which is a constant here. */
static bool combine(struct evaluation *e, unsigned operation)
{
	if (e->depth < 2 || e->stack[e->depth - 1].base != NO_BASE)
		return false;

	uint64_t right = (uint64_t)e->stack[--e->depth].offset;
	struct term *left = &e->stack[e->depth - 1];
	if (operation == DW_OP_plus || operation == DW_OP_minus)
		return add(e, operation == DW_OP_plus ? right : -right);
	if (operation == DW_OP_and)
		left->offset &= (int64_t)right;
	else if (operation == DW_OP_ge)
		left->offset = left->offset >= (int64_t)right;
	else
		left->offset = (int64_t)((uint64_t)left->offset << (right % 64));
	return left->base == NO_BASE;
}

static bool load(struct evaluation *e)
{
	struct term *top = e->depth ? &e->stack[e->depth - 1] : NULL;

	if (!top || top->is_loaded || top->base == NO_BASE)
		return false;
	top->is_loaded = true;
	return true;
}

static bool apply(struct evaluation *e, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(e, NO_BASE, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(e, NO_BASE, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(e, op->atom - DW_OP_breg0, op->number);
	switch (op->atom) {
	case DW_OP_bregx:
		return push_register(e, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push(e, HWT_CFA, 0);
	case DW_OP_plus_uconst:
		return add(e, op->number);
	case DW_OP_deref:
		return load(e);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_shl:
		return combine(e, op->atom);
	default:
		return false;
	}
}

/* With `is_address`, the expression gives the place of the value. */
static struct hwt_rule reduce(struct evaluation e, const Dwarf_Op *ops, size_t count,
			      bool is_address)
{
	const struct hwt_rule unsolvable = { .kind = HWT_RULE_UNSOLVABLE };

	for (size_t i = 0; i < count; i++) {
		if (!apply(&e, &ops[i]))
			return unsolvable;
	}
	if (!e.depth || (is_address && !load(&e)))
		return unsolvable;

	struct term top = e.stack[e.depth - 1];
	if (top.base == NO_BASE || top.offset != (int32_t)top.offset ||
	    top.addend != (int32_t)top.addend)
		return unsolvable;
	return (struct hwt_rule){ top.is_loaded ? HWT_RULE_SAVED : HWT_RULE_VALUE, top.base,
				  (int32_t)top.offset, (int32_t)top.addend };
}

/* libdw calls a register undefined if the table does not mention it, but GDB calls it unchanged. */
static struct hwt_rule register_rule(struct evaluation e, Dwarf_Frame *frame, unsigned number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0 || !count)
		return (struct hwt_rule){ .kind = HWT_RULE_SAME };
	if (ops->atom == DW_OP_regx)
		return reduce(e, &(Dwarf_Op){ .atom = DW_OP_bregx, .number = ops->number }, 1,
			      false);

	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	return reduce(e, ops, count - is_value, !is_value);
}

static void reduce_frame(struct evaluation e, Dwarf_Frame *frame, struct hwt_frame_rules *rules)
{
	int column = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);
	Dwarf_Op *ops = NULL;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0)
		count = 0;
	rules->cfa = reduce(e, ops, count, false);
	rules->return_column = (unsigned)column <= e.arch->pc ? (unsigned)column : e.arch->ra;
	for (unsigned i = 0; i <= e.arch->pc; i++)
		rules->registers[i] = register_rule(e, frame, i);
}

/* ---- Tables ---- */

/* One image's. Any may be missing. */
struct tables {
	Dwarf_CFI *eh_frame;
	struct hwt_dwarf debug_frame;
	bool is_open;
};

void hwt_unwind_tables_fini(struct hwt_unwind_tables *all)
{
	hwt_map_each(entry, &all->by_image) {
		struct tables *tables = entry->value;

		if (tables->eh_frame)
			dwarf_cfi_end(tables->eh_frame);
		hwt_dwarf_close(&tables->debug_frame);
	}
	hwt_map_fini(&all->by_image);
	hwt_arena_fini(&all->arena);
}

static bool has_debug_frame(const struct hwt_elf *elf)
{
	GElf_Shdr header;

	return elf->handle && (hwt_elf_find_section(elf, ".debug_frame", &header) ||
			       hwt_elf_find_section(elf, ".zdebug_frame", &header));
}

static void open_tables(struct tables *tables, struct hwt_image *image)
{
	const struct hwt_elf *code = &image->found.elf;
	const struct hwt_elf *debug = has_debug_frame(code) ? code : hwt_image_debug_file(image);
	GElf_Shdr header;

	if (hwt_elf_find_section(code, ".eh_frame", &header)) {
		hwt_elf_load_sections(code, ".eh_frame");
		tables->eh_frame = dwarf_getcfi_elf(code->handle);
	}
	tables->debug_frame.wants_only_frames = true;
	if (has_debug_frame(debug))
		hwt_dwarf_open(&tables->debug_frame, debug);
	tables->is_open = true;
}

enum hwt_status hwt_unwind_tables_find(struct hwt_unwind_tables *all, const struct hwt_arch *arch,
				       const struct hwt_module *module, uint64_t address,
				       uint64_t pc, struct hwt_frame_rules *rules,
				       struct hwt_error *err)
{
	struct tables *tables = hwt_map_obtain(&all->by_image, (uintptr_t)module->image, 0,
					       &all->arena, sizeof(*tables));

	if (!tables)
		return hwt_no_memory(err);
	if (!tables->is_open)
		open_tables(tables, module->image);

	/* GDB too prefers .debug_frame. */
	Dwarf_CFI *const choices[] = { dwarf_getcfi(tables->debug_frame.handle), tables->eh_frame };
	for (size_t i = 0; i < HWT_COUNT(choices); i++) {
		Dwarf_Frame *frame;

		if (choices[i] &&
		    dwarf_cfi_addrframe(choices[i], address - module->bias, &frame) == 0) {
			reduce_frame((struct evaluation){ arch, .pc = pc }, frame, rules);
			free(frame);
			break;
		}
	}
	return HWT_OK;
}
