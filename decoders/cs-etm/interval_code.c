#include "decoders/cs-etm/interval_code.h"

#include "decoders/cs-etm/state.h"

#define MOST_INSTRUCTIONS_CHECKED 1024

static const struct hwt_symbol *find_symbol(struct hwt_image *image, const char *name)
{
	const struct hwt_function *function = hwt_function_by_symbol(image, name);

	return function ? function->symbol : NULL;
}

struct hwt_etm_switch_points hwt_etm_find_switch_points(const struct hwt_history *history)
{
	struct hwt_image *kernel = history->images.vmlinux;
	const struct hwt_symbol *caller = kernel ? find_symbol(kernel, "__switch_to") : NULL;

	/* It is often first in its section, and then known by that name. */
	if (kernel && !caller)
		caller = find_symbol(kernel, "__sched_text_start");

	const struct hwt_symbol *callee = caller ? find_symbol(kernel, "cpu_switch_to") : NULL;
	const struct hwt_symbol *forked = callee ? find_symbol(kernel, "ret_from_fork") : NULL;
	struct hwt_insn insn;

	if (!forked)
		return (struct hwt_etm_switch_points){ 0 };

	struct hwt_cursor code = hwt_image_code(kernel, caller->start);
	for (uint64_t at = caller->start;
	     at < caller->end && hwt_insn_next(&code, HWT_MODE_A64, &insn);) {
		at += insn.size;
		if (insn.exit == HWT_EXIT_CALL && at + (uint64_t)insn.displacement == callee->start)
			return (struct hwt_etm_switch_points){ at, forked->start };
	}
	return (struct hwt_etm_switch_points){ 0 };
}

/* Reads A64 code through one memory map. */
struct code_reader {
	const struct hwt_history *history;
	struct hwt_memory_map memory_map;
	enum hwt_mode mode;
	struct hwt_mapping mapping; /* the last one used */
};

static bool is_mapped(struct code_reader *r, uint64_t address)
{
	if (address >= r->mapping.start && address < r->mapping.end)
		return true;
	if (hwt_history_find(r->history, r->memory_map, address, &r->mapping))
		return true;
	r->mapping.end = 0;
	return false;
}

static bool read_insn(struct code_reader *r, uint64_t address, struct hwt_insn *insn)
{
	if (!is_mapped(r, address))
		return false;

	struct hwt_cursor code =
		hwt_image_code(r->mapping.image, address - r->mapping.start + r->mapping.offset);
	return hwt_insn_next(&code, r->mode, insn);
}

static bool atoms_fit(struct code_reader *r, const struct hwt_etm_interval *interval,
		      const struct hwt_etm_cpu *cpu)
{
	uint64_t address = interval->start, atoms = interval->atoms;
	struct hwt_insn insn;

	for (int i = 0; atoms > 1; i++) {
		bool taken = atoms & 1;

		if (i == MOST_INSTRUCTIONS_CHECKED || !read_insn(r, address, &insn))
			return true;
		address += insn.size;
		if (insn.exit == HWT_EXIT_NONE && (insn.flags & HWT_BRANCH_SYSCALL))
			return false; /* its exception would have ended the interval */
		if (insn.exit == HWT_EXIT_NONE)
			continue;
		atoms >>= 1;
		if (!taken && !hwt_etm_may_fall_through(&insn))
			return false;
		if (hwt_exit_is_indirect(insn.exit))
			return atoms == 1 || (cpu->config & HWT_TRCCONFIGR_RETURN_STACK);
		if (taken && hwt_exit_is_direct(insn.exit))
			address += (uint64_t)insn.displacement;
	}
	return !interval->target || interval->target == address;
}

bool hwt_etm_interval_fits(const struct hwt_etm_interval *interval, const struct hwt_etm_cpu *cpu,
			   const struct hwt_history *history, struct hwt_memory_map memory_map)
{
	struct code_reader r = { history, memory_map, hwt_etm_mode(cpu, HWT_MODE_A64), { 0 } };
	struct hwt_insn insn;

	if (!is_mapped(&r, interval->start) ||
	    (interval->ends_in_call && !is_mapped(&r, interval->end - 1)))
		return false;
	if (!interval->is_64_bit)
		return true;
	if (interval->ends_in_call && read_insn(&r, interval->end - 4, &insn) &&
	    !(insn.flags & HWT_BRANCH_SYSCALL))
		return false;
	return atoms_fit(&r, interval, cpu);
}
