/*
 * Random x86 programs on a CPU that has every feature of Intel PT, which the emulator has not. The
 * packets are laid out here, from the SDM.
 */
#include <stdio.h>

#include "decoders/intel-pt/intel_pt.h"
#include "decoders/intel-pt/packet.h"
#include "decoders/return_stack.h"
#include "tests/support/random_flow.h"

#define ROUNDS 6
#define INSNS_IN_MODE 40
#define MODES 3
#define UNTRACED 0x900000

enum kind {
	PLAIN,
	CLI,
	PTWRITE,
	CONDITIONAL,
	JUMP,
	CALL,
	RETURN,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	FAR,
	/* libipt 2.0 cannot be relied on for the rest. */
	MOV_TO_CR3,
	VMRESUME,
	/* These need 64-bit mode. */
	REX2,
	JMPABS,
	ERETU,
	KINDS
};

struct insn {
	enum kind kind;
	uint64_t address;
	size_t target;
};

/* The program has a part for each mode, and only far branches lead from one to another. */
struct cpu {
	struct world *w;
	bool suits_libipt, has_guests;
	struct insn insns[MODES * INSNS_IN_MODE + 1];
	size_t at;
	struct hwt_return_stack returns; /* of indexes */

	struct hwt_buffer out, deferred_tips;
	bool defers_tips;
	unsigned tnt_size;
	uint64_t tnt; /* the waiting bits, below a marker */
	uint64_t last_ip;
};

static void cpu_fini(struct cpu *c)
{
	hwt_buffer_fini(&c->out);
	hwt_buffer_fini(&c->deferred_tips);
}

static enum hwt_mode mode_at(size_t index)
{
	return (enum hwt_mode)(index / INSNS_IN_MODE);
}

static size_t pick_near(struct cpu *c, size_t index)
{
	return index - index % INSNS_IN_MODE + pick(c->w, INSNS_IN_MODE);
}

static size_t pick_far(struct cpu *c)
{
	return pick(c->w, (uint64_t)MODES * INSNS_IN_MODE);
}

/* ---- The program ---- */

static void assemble(struct cpu *c, size_t index)
{
	static const char *const opcodes[KINDS] = {
		[PLAIN] = "\xb8",
		[CLI] = "\xfa",
		[PTWRITE] = "\xf3\x0f\xae\xe7",
		[CONDITIONAL] = "\x0f\x85",
		[JUMP] = "\xe9",
		[CALL] = "\xe8",
		[RETURN] = "\xc3",
		[INDIRECT_JUMP] = "\xff\xe0",
		[INDIRECT_CALL] = "\xff\xd0",
		[FAR] = "\xff\x28",
		[MOV_TO_CR3] = "\x0f\x22\xd8",
		[VMRESUME] = "\x0f\x01\xc3",
		[REX2] = "\xd5\x48\x01\xc0",
		[JMPABS] = "\xd5\x01\xa1\x11\x11\x11\x11\x11\x11\x11\x11",
		[ERETU] = "\xf3\x0f\x01\xca",
	};
	struct insn *insn = &c->insns[index];
	struct hwt_buffer *code = &c->w->code;

	hwt_buffer_text(code, opcodes[insn->kind]);
	if (insn->kind == PLAIN || (insn->kind >= CONDITIONAL && insn->kind <= CALL))
		hwt_buffer_uint(code, c->insns[insn->target].address - insn[1].address,
				mode_at(index) == HWT_MODE_X86_16 ? 2 : 4);
	insn[1].address = FIXTURE_CODE + code->size;
}

static enum kind pick_kind(struct cpu *c, enum hwt_mode mode)
{
	enum kind end = c->suits_libipt ? MOV_TO_CR3 : mode == HWT_MODE_X86_64 ? KINDS : REX2;
	enum kind kind = pick(c->w, 3) ? pick(c->w, end) : CONDITIONAL;

	return kind == VMRESUME && !c->has_guests ? PLAIN : kind;
}

/* Direct jumps and calls go forward, so that no loop runs without leaving trace. */
static void write_program(struct cpu *c)
{
	const size_t count = HWT_COUNT(c->insns) - 1;

	for (size_t i = 0; i < count; i++) {
		struct insn *insn = &c->insns[i];
		size_t after = INSNS_IN_MODE - 1 - i % INSNS_IN_MODE;

		insn->kind = after ? pick_kind(c, mode_at(i)) : FAR;
		insn->target = insn->kind == JUMP || insn->kind == CALL ? i + 1 + pick(c->w, after)
									: pick_near(c, i);
	}
	c->insns[0].address = FIXTURE_CODE;
	for (int pass = 0; pass < 2; pass++) { /* the first only finds the addresses */
		c->w->code.size = 0;
		for (size_t i = 0; i < count; i++)
			assemble(c, i);
	}
}

/* ---- Packets ---- */

static void flush(struct cpu *c)
{
	if (c->tnt >> 7)
		hwt_buffer_u64(&c->out, c->tnt << 16 | 0xa302);
	else if (c->tnt > 1)
		hwt_buffer_u8(&c->out, c->tnt << 1);
	hwt_buffer_put(&c->out, c->deferred_tips.bytes, c->deferred_tips.size);
	c->deferred_tips.size = 0;
	c->tnt = 1;
}

static void put_bit(struct cpu *c, bool taken)
{
	c->tnt = c->tnt << 1 | taken;
	if (c->tnt >> c->tnt_size)
		flush(c);
}

/* The opcode, and then so many random bytes. */
static void put(struct cpu *c, const char *opcode, size_t payload_size)
{
	flush(c);
	hwt_buffer_text(&c->out, opcode);
	while (payload_size--)
		hwt_buffer_u8(&c->out, pick(c->w, 256));
}

static void put_ip(struct cpu *c, enum hwt_pt_opcode opcode, uint64_t ip)
{
	flush(c);
	hwt_pt_put_ip(&c->out, opcode, ip, c->last_ip);
	c->last_ip = ip;
}

static void put_fup(struct cpu *c)
{
	put_ip(c, HWT_PT_OP_FUP, c->insns[c->at].address);
}

/* One of two forms of a packet, of which the second has a FUP. */
static void put_either(struct cpu *c, const char *alone, const char *with_fup, size_t payload_size)
{
	bool has_fup = pick(c->w, 2);

	put(c, has_fup ? with_fup : alone, payload_size);
	if (has_fup)
		put_fup(c);
}

static void put_mode(struct cpu *c, size_t index)
{
	static const unsigned bits[MODES] = { HWT_PT_EXEC_64, HWT_PT_EXEC_32, 0 };

	put(c, "\x99", 0);
	hwt_buffer_u8(&c->out, bits[mode_at(index)] | pick(c->w, 2) * HWT_PT_EXEC_IF);
}

static void put_pip(struct cpu *c, bool in_guest)
{
	put(c, "\x02\x43", 0);
	hwt_buffer_uint(&c->out, pick(c->w, UINT32_MAX) << 1 | in_guest, 6);
}

static void put_psb(struct cpu *c, bool is_tracing, bool in_guest)
{
	flush(c);
	hwt_pt_put_psb(&c->out);
	c->last_ip = c->returns.count = 0;
	if (!pick(c->w, 4))
		put(c, "\x02\x73\x01\x01\xff", 3); /* erratum SKZ84 */
	if (c->has_guests)
		put(c, "\x02\xc8", 5);
	if (is_tracing) {
		put_mode(c, c->at);
		put_fup(c);
		put_pip(c, in_guest);
	}
	put(c, "\x02\x23", 0);
}

static void put_power_events(struct cpu *c)
{
	put(c, "\x02\x22", 2);
	put_either(c, "\x02\x62", "\x02\xe2", 0);
	put(c, "\x02\xa2", 5);
}

static void put_pebs_record(struct cpu *c)
{
	for (uint64_t blocks = 1 + pick(c->w, 3); blocks; blocks--) {
		bool is_small = pick(c->w, 2);

		put(c, is_small ? "\x02\x63\x81" : "\x02\x63\x04", 0);
		for (uint64_t id = pick(c->w, 5); id; id--) {
			put(c, (char[]){ (char)(id << 3 | 4), 0 }, is_small ? 4 : 8);
			if (!pick(c->w, 8))
				put_power_events(c);
		}
	}
	put_either(c, "\x02\x33", "\x02\xb3", 0);
}

/* Something that may come whether or not branches are traced, and leaves the flow alone. */
static void put_aside(struct cpu *c)
{
	switch (pick(c->w, 7)) {
	case 0:
		put_pebs_record(c);
		break;
	case 1:
		put(c, "\x02\xc2", 8);
		put_power_events(c);
		break;
	case 2:
		put_either(c, "\xd9\x40", "\xd9\xc0", 3);
		break;
	case 3:
		put(c, "\x02\x53\x1f", 8);
		put_either(c, "\x02\x13\x1f", "\x02\x13\x9f", 1);
		break;
	case 4:
		put(c, "\x02\xc3\x88", 8);
		break;
	case 5:
		put(c, "\x0b\x02\x03", 2); /* a CYC and a CBR */
		break;
	default:
		put(c, "\x59", 1);
	}
}

/* ---- The walk ---- */

static void branch_to(struct cpu *c, size_t target)
{
	world_branch(c->w, c->insns[c->at].address, c->insns[target].address);
	c->at = target;
}

static void transfer(struct cpu *c, size_t target, bool can_defer)
{
	uint64_t ip = c->insns[target].address;
	bool changes_mode = mode_at(target) != mode_at(c->at);

	if (changes_mode)
		put_mode(c, target);
	if (c->defers_tips && can_defer && !changes_mode) {
		hwt_pt_put_ip(&c->deferred_tips, HWT_PT_OP_TIP, ip, c->last_ip);
		c->last_ip = ip;
	} else {
		put_ip(c, HWT_PT_OP_TIP, ip);
	}
	branch_to(c, target);
}

static void start_somewhere(struct cpu *c)
{
	c->at = pick_far(c);
	if (!pick(c->w, 4))
		put_psb(c, false, false);
	while (pick(c->w, 2))
		put_aside(c);
	put_mode(c, c->at);
	put_ip(c, HWT_PT_OP_TIP_PGE, c->insns[c->at].address);
}

/* The current instruction ends the trace. `to` may be 0. */
static void leave(struct cpu *c, uint64_t to)
{
	if (to) {
		put_ip(c, HWT_PT_OP_TIP_PGD, to);
		world_branch(c->w, c->insns[c->at].address, to);
	} else {
		put(c, "\x01", 0);
	}
	c->returns.count = 0;
	start_somewhere(c);
}

/* The guest has the host's addresses, and packets that fit there by chance. */
static void run_guest(struct cpu *c)
{
	put_pip(c, true);
	for (uint64_t left = 1 + pick(c->w, 4); left; left--) {
		c->at = pick_far(c);
		put_mode(c, c->at);
		put_ip(c, HWT_PT_OP_TIP, c->insns[c->at].address);
		put_bit(c, pick(c->w, 2));
		if (!pick(c->w, 4))
			put_psb(c, true, true);
	}
	put_fup(c);
	put_pip(c, false);
	c->at = pick_far(c);
	c->returns.count = 0;
	put_mode(c, c->at);
	put_ip(c, HWT_PT_OP_TIP, c->insns[c->at].address);
}

static void run_return(struct cpu *c)
{
	uint64_t expected;

	if (hwt_return_stack_pop(&c->returns, &expected) && mode_at(expected) == mode_at(c->at) &&
	    pick(c->w, 8)) {
		put_bit(c, true);
		branch_to(c, expected);
		return;
	}
	c->returns.count = c->suits_libipt ? 0 : c->returns.count;
	transfer(c, pick_near(c, c->at), false);
}

static void run_branch(struct cpu *c, const struct insn *insn)
{
	if (insn->kind == INDIRECT_CALL || (insn->kind == CALL && insn->target != c->at + 1))
		hwt_return_stack_push(&c->returns, c->at + 1);
	if (insn->kind == CONDITIONAL) {
		bool taken = pick(c->w, 2);

		put_bit(c, taken);
		if (taken)
			branch_to(c, insn->target);
		else
			c->at++;
	} else if (insn->kind <= CALL) {
		branch_to(c, insn->target);
	} else if (insn->kind == RETURN) {
		run_return(c);
	} else {
		transfer(c,
			 insn->kind == FAR || insn->kind == ERETU ? pick_far(c)
								  : pick_near(c, c->at),
			 true);
	}
}

static void run_insn(struct cpu *c)
{
	const struct insn *insn = &c->insns[c->at];
	bool leaves = !pick(c->w, 60);

	c->w->instructions++;
	switch (insn->kind) {
	case CLI:
		put_mode(c, c->at);
		put_fup(c);
		break;
	case PTWRITE:
		put_either(c, "\x02\x12", "\x02\x92", 4);
		break;
	case MOV_TO_CR3:
		if (leaves) {
			leave(c, 0);
			return;
		}
		put_pip(c, false);
		break;
	case VMRESUME:
		run_guest(c);
		return;
	case PLAIN:
	case REX2:
		break;
	default:
		if (!leaves)
			run_branch(c, insn);
		else if (insn->kind == JUMP || insn->kind == CALL)
			leave(c, c->insns[insn->target].address);
		else
			leave(c, insn->kind != CONDITIONAL && pick(c->w, 2) ? UNTRACED : 0);
		return;
	}
	c->at++;
}

/* An overflow just as an interrupt came, so that its FUP shows exactly what ran. */
static void overflow(struct cpu *c)
{
	put_fup(c);
	put(c, "\x02\xf3", 0);
	c->last_ip = c->returns.count = 0;
	c->at = pick_near(c, c->at);
	if (pick(c->w, 2))
		put_fup(c);
	else
		start_somewhere(c);
}

static void happen_between_insns(struct cpu *c)
{
	switch (pick(c->w, 10)) {
	case 0:
		put_psb(c, true, false);
		break;
	case 1: /* an interrupt under Event Trace, or a transaction's abort */
		put(c, pick(c->w, 2) ? "\x02\x13\x01\x20" : "\x99\x22", 0);
		put_fup(c);
		transfer(c, pick_far(c), false);
		break;
	case 2:
		put_fup(c);
		put(c, "\x01", 0);
		start_somewhere(c);
		break;
	case 3: /* a transaction begins or ends */
		put(c, pick(c->w, 2) ? "\x99\x21" : "\x99\x20", 0);
		put_fup(c);
		break;
	case 4: /* beside guests it would lose all up to the next PIP */
		if (!c->has_guests)
			overflow(c);
		break;
	default:
		put_aside(c);
	}
}

static void record(struct world *w, bool suits_libipt, bool is_damaged)
{
	struct cpu c HWT_CLEANUP(cpu_fini) = { .w = w, .suits_libipt = suits_libipt, .tnt = 1 };
	uint64_t rarity = pick(w, 2) ? 10 : 200;

	c.has_guests = !suits_libipt && pick(w, 2);
	c.defers_tips = pick(w, 2);
	c.tnt_size = pick(w, 2) ? 6 : 47;
	write_program(&c);
	put_psb(&c, true, false);
	for (uint64_t left = 100 + pick(w, 8000); left; left--) {
		while (!pick(w, rarity))
			happen_between_insns(&c);
		run_insn(&c);
	}
	put_fup(&c);
	put(&c, "\x01", 0);
	if (is_damaged)
		world_damage(w, &c.out);

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = suits_libipt;
	fixture_begin(w->code.bytes, w->code.size);
	fixture_trace((struct fixture_trace){ c.out.bytes, c.out.size, .per_thread = true });
}

/* Guests and overflows are gaps, which are left out of the list. There must be no others. */
static void expect_walk_around_gaps(struct world *w, const char *how)
{
	struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *key = "\"cause\": \"";
	char words[96];

	snprintf(words, sizeof(words), "--itrace=b %s", how);
	expect_same_branches(w, how, hwt_buffer_string(&w->branches),
			     decode_branches(words, false, &found), SIZE_MAX);
	expect_instructions(w, how);
	for (const char *cause = fixture.out; (cause = strstr(cause, key)); cause++)
		assert_true(!strncmp(cause + strlen(key), "guest", 5) ||
			    !strncmp(cause + strlen(key), "overflow", 8));
}

static void try_whole(struct world *w)
{
	bool suits_libipt = w->round % 3 == 0;

	record(w, suits_libipt, false);
	expect_walk_around_gaps(w, "--engine fast --segment-size 0");
	expect_walk_around_gaps(w, "-j3 --segment-size 1");
	if (suits_libipt && hwt_intel_pt_has_library())
		expect_walk_around_gaps(w, "--engine reference");
}

static void try_damaged(struct world *w)
{
	record(w, false, true);
	expect_one_answer(w);
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(try_whole, ROUNDS);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(try_damaged, ROUNDS / 2);
}
