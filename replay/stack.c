#include "replay/stack.h"

#include "replay/fallback.h"

#define CACHE_SIZE HWT_MIB(4)

/* The room left in a frame whose size the rules do not give. Any signal frame fits in it. */
#define SPARE_ROOM 512

/* Arm Linux marks the signal frames that have a ucontext with this first word. */
#define ARM_SIGFRAME_MAGIC 0x5ac3c35a

struct hwt_laid_frame {
	uint64_t pc;
	const struct hwt_frame_rules *rules;
	bool is_linux_sigframe;
};

static void clear_cache(struct hwt_stack_layout *layout)
{
	hwt_map_fini(&layout->rules);
	hwt_arena_fini(&layout->arena);
	layout->rules = (struct hwt_map){ 0 };
}

void hwt_stack_layout_fini(struct hwt_stack_layout *layout)
{
	clear_cache(layout);
	hwt_unwind_tables_fini(&layout->tables);
	hwt_vec_fini(&layout->words);
	hwt_vec_fini(&layout->frames);
}

/* ---- Which rules GDB will use ---- */

struct walk {
	struct hwt_stack_layout *layout;
	const struct hwt_surveyed_instruction *instruction;
	struct hwt_memory_map map;
};

static struct hwt_cursor code_at(const struct walk *w, uint64_t address)
{
	return hwt_modules_read(w->layout->modules, w->map, &w->instruction->location, address, 4);
}

static bool has_code(const struct walk *w, uint64_t address)
{
	struct hwt_cursor code = code_at(w, address);

	return hwt_cursor_left(&code);
}

/* On Arm, GDB reads no table for the PLT, nor for an address that has no code. */
static bool is_stub(const struct walk *w, const struct hwt_module *module, uint64_t address,
		    uint64_t pc)
{
	GElf_Shdr plt;

	return !has_code(w, pc) || !has_code(w, pc + 2) ||
	       (module && hwt_elf_find_section(&module->image->found.elf, ".plt", &plt) &&
		address - module->bias - plt.sh_addr < plt.sh_size);
}

static enum hwt_status choose_rules(const struct walk *w, uint64_t address,
				    const struct hwt_laid_frame *frame,
				    struct hwt_frame_rules *rules, struct hwt_error *err)
{
	const struct hwt_arch *arch = w->layout->arch;
	const struct hwt_module *module = hwt_modules_find(w->layout->modules, address);

	if (frame->pc == hwt_trampoline(arch)) {
		*rules = hwt_signal_frame_rules(arch, 0);
	} else if (frame->is_linux_sigframe) {
		*rules = hwt_signal_frame_rules(
			arch, hwt_max(arch->sigcontext_offsets[0], arch->sigcontext_offsets[1]));
	} else if (arch->ra != arch->pc && is_stub(w, module, address, frame->pc)) {
		*rules = hwt_leaf_frame_rules(arch);
	} else {
		*rules = hwt_plain_frame_rules(arch);
		if (module)
			return hwt_unwind_tables_find(&w->layout->tables, arch, module, address,
						      frame->pc, rules, err);
	}
	return HWT_OK;
}

/* After a call, the rules are those of the call instruction, which may be its function's last. */
static enum hwt_status add_frame(const struct walk *w, struct hwt_laid_frame frame,
				 struct hwt_error *err)
{
	struct hwt_stack_layout *layout = w->layout;
	const struct hwt_laid_frame *inner = hwt_vec_last(&layout->frames);
	uint64_t address = frame.pc - (inner && !inner->rules->is_signal_frame);
	struct hwt_frame_rules *rules =
		hwt_map_obtain(&layout->rules, address, 2 * frame.pc + frame.is_linux_sigframe,
			       &layout->arena, sizeof(*rules));

	if (!rules)
		return hwt_no_memory(err);
	if (!rules->return_column)
		HWT_TRY(choose_rules(w, address, &frame, rules, err));
	frame.rules = rules;
	return hwt_vec_add(&layout->frames, frame, err);
}

static uint64_t return_address(const struct walk *w, const struct hwt_return *to)
{
	uint64_t sigreturn = w->layout->sigreturn;

	if (to->kind == HWT_RETURN_TO_CALLER || to->kind == HWT_RETURN_TO_INTERRUPTED)
		return to->address;
	return to->kind == HWT_RETURN_FROM_SIGNAL && sigreturn && has_code(w, sigreturn)
		       ? sigreturn
		       : hwt_trampoline(w->layout->arch);
}

/* Innermost first. */
static enum hwt_status list_frames(const struct walk *w, struct hwt_error *err)
{
	const struct hwt_arch *arch = w->layout->arch;
	uint64_t pc = w->instruction->location.address;

	w->layout->frames.count = 0;
	for (const struct hwt_return *to = w->instruction->returns;; to = to->outer) {
		bool is_linux_sigframe = to->kind == HWT_RETURN_TO_INTERRUPTED &&
					 arch->sigcontext_offsets[0] && pc != hwt_trampoline(arch);

		HWT_TRY(add_frame(w, (struct hwt_laid_frame){ pc, NULL, is_linux_sigframe }, err));
		if (to->kind == HWT_RETURN_UNKNOWN)
			return HWT_OK;
		pc = return_address(w, to);
	}
}

/* ---- Solving them ---- */

/* One frame. `caller` has the registers that unwinding it must give. */
struct solution {
	struct hwt_stack_layout *layout;
	const struct hwt_frame_rules *rules;
	struct hwt_registers caller, own;
	uint64_t cfa;
	bool out_of_memory;
};

/*
 * Words come almost in order, since each frame lies below the one before. A faulty table can claim
 * a word of its caller's, and the inner frame then matters more.
 */
static void store(struct solution *s, uint64_t address, uint64_t value)
{
	struct hwt_stack_layout *layout = s->layout;
	const struct hwt_stack_word word = { hwt_stack_base(layout->arch) - address, value };
	size_t index = layout->words.count;

	while (index && layout->words.items[index - 1].depth > word.depth)
		index--;
	if (index && layout->words.items[index - 1].depth == word.depth)
		layout->words.items[index - 1] = word;
	else
		s->out_of_memory |= !hwt_vec_insert(&layout->words, index, word);
}

/* Makes the rule give `value`, if its base is known or still free. */
static void satisfy(struct solution *s, struct hwt_rule rule, uint64_t value)
{
	bool has_base = rule.base == HWT_CFA || hwt_register_is_known(&s->own, rule.base);

	if (rule.kind == HWT_RULE_SAVED && has_base)
		store(s,
		      (rule.base == HWT_CFA ? s->cfa : s->own.values[rule.base]) +
			      (uint64_t)rule.offset,
		      value - (uint64_t)rule.addend);
	else if (rule.kind == HWT_RULE_VALUE && !has_base)
		hwt_register_set(&s->own, rule.base, value - (uint64_t)rule.offset);
}

static uint64_t lowest_saved(const struct solution *s)
{
	uint64_t lowest = s->cfa;

	for (unsigned i = 0; i <= s->layout->arch->pc; i++) {
		const struct hwt_rule *rule = &s->rules->registers[i];

		if (rule->kind == HWT_RULE_SAVED && rule->base == HWT_CFA)
			lowest = hwt_min(lowest, s->cfa + (uint64_t)rule->offset);
	}
	return lowest;
}

/* Gives the frame its stack pointer, and its frame pointer if it has one. */
static void place(struct solution *s)
{
	struct hwt_rule rule = s->rules->cfa;
	unsigned sp = s->layout->arch->sp;

	if (rule.kind == HWT_RULE_SAVED && rule.base != HWT_CFA)
		hwt_register_set(&s->own, rule.base,
				 lowest_saved(s) - SPARE_ROOM -
					 (rule.offset > 0 ? (uint64_t)rule.offset : 0));
	satisfy(s, rule, s->cfa);
	if (hwt_register_is_known(&s->own, sp))
		return;

	uint64_t lowest = lowest_saved(s);
	if (rule.base != HWT_CFA && hwt_register_is_known(&s->own, rule.base))
		lowest = hwt_min(lowest, s->own.values[rule.base]);
	hwt_register_set(&s->own, sp, (lowest - SPARE_ROOM) & ~UINT64_C(15));
}

static void keep_registers(struct solution *s)
{
	const struct hwt_arch *arch = s->layout->arch;

	for (uint64_t rest = s->caller.known; rest; rest &= rest - 1) {
		unsigned number = (unsigned)__builtin_ctzll(rest);
		struct hwt_rule rule = s->rules->registers[number];

		if (rule.kind == HWT_RULE_SAME && number != arch->pc)
			rule = (struct hwt_rule){ HWT_RULE_VALUE, number, 0, 0 };
		satisfy(s, rule, s->caller.values[number]);
	}
}

/* 32-bit Arm has two kinds of signal frame, and GDB tells which by the trampoline's code. */
static void complete_linux_sigframe(struct solution *s)
{
	const struct hwt_arch *arch = s->layout->arch;
	uint64_t sp = s->own.values[arch->sp];

	if (!arch->sigcontext_offsets[1])
		return;
	store(s, sp, ARM_SIGFRAME_MAGIC);
	for (unsigned i = 0; i <= arch->pc; i++) {
		if (hwt_register_is_known(&s->caller, i))
			store(s, sp + arch->sigcontext_offsets[0] + (uint64_t)i * arch->word_size,
			      s->caller.values[i]);
	}
}

/* A link register's low bit says that the caller is Thumb code, unless A32's call precedes it. */
static uint64_t link_value(const struct walk *w, uint64_t address)
{
	const struct hwt_arch *arch = w->layout->arch;
	struct hwt_insn insn;

	if (arch->machine != EM_ARM)
		return address;
	if (arch->is_always_thumb || address % 4)
		return address | 1;

	struct hwt_cursor code = code_at(w, address - 4);
	return address |
	       !(hwt_insn_next(&code, HWT_MODE_A32, &insn) && (insn.flags & HWT_BRANCH_CALL));
}

static enum hwt_status solve(const struct walk *w, struct hwt_error *err)
{
	struct hwt_stack_layout *layout = w->layout;
	const struct hwt_arch *arch = layout->arch;
	struct solution s = { layout, .own.known = 0 };

	layout->words.count = 0;
	hwt_register_set(&s.own, arch->sp, hwt_stack_base(arch) - SPARE_ROOM);
	for (size_t i = layout->frames.count; i--;) {
		const struct hwt_laid_frame *frame = &layout->frames.items[i];
		unsigned column = frame->rules->return_column;

		s.rules = frame->rules;
		s.caller = s.own;
		s.own.known = 0;
		s.cfa = s.caller.values[arch->sp];
		if (i + 1 < layout->frames.count)
			hwt_register_set(&s.caller, column,
					 column == arch->pc ? frame[1].pc
							    : link_value(w, frame[1].pc));
		place(&s);
		keep_registers(&s);
		if (frame->is_linux_sigframe)
			complete_linux_sigframe(&s);
	}
	layout->registers = s.own;
	hwt_register_set(&layout->registers, arch->pc, w->instruction->location.address);
	return s.out_of_memory ? hwt_no_memory(err) : HWT_OK;
}

enum hwt_status hwt_stack_lay_out(struct hwt_stack_layout *layout,
				  const struct hwt_surveyed_instruction *instruction,
				  struct hwt_memory_map map, struct hwt_error *err)
{
	const struct walk w = { layout, instruction, map };

	if (layout->arena.total > CACHE_SIZE || layout->epoch != layout->modules->epoch.first)
		clear_cache(layout);
	layout->epoch = layout->modules->epoch.first;
	HWT_TRY(list_frames(&w, err));
	return solve(&w, err);
}

/* ---- Reading ---- */

static bool read_byte(const struct hwt_stack_layout *layout, uint64_t address, uint8_t *byte)
{
	uint64_t depth = hwt_stack_base(layout->arch) - address;
	size_t index = depth ? hwt_vec_rank(&layout->words, depth, depth - 1) : 0;

	*byte = 0;
	if (address - hwt_trampoline_start(layout->arch) < HWT_TRAMPOLINE_SIZE)
		return true;
	if (index == layout->words.count ||
	    layout->words.items[index].depth - depth >= layout->arch->word_size)
		return false;
	*byte = (uint8_t)(layout->words.items[index].value >>
			  8 * (layout->words.items[index].depth - depth));
	return true;
}

void hwt_stack_read(const struct hwt_stack_layout *layout, uint64_t address, size_t size,
		    struct hwt_buffer *out)
{
	for (uint8_t byte; size-- && read_byte(layout, address++, &byte);)
		hwt_buffer_u8(out, byte);
}
