#include "perfdata/registers.h"

#include <strings.h>

#include "base/causes.h"

// clang-format off
static const struct hwt_register x86_64[] = {
	{ "AX", 0 }, { "BX", 3 }, { "CX", 2 }, { "DX", 1 }, { "SI", 4 }, { "DI", 5 }, { "BP", 6 },
	{ "SP", 7 }, { "IP", 16 }, { "FLAGS", HWT_NONE }, { "CS", HWT_NONE }, { "SS", HWT_NONE },
	[16] = { "R8", 8 }, { "R9", 9 }, { "R10", 10 }, { "R11", 11 }, { "R12", 12 }, { "R13", 13 },
	{ "R14", 14 }, { "R15", 15 },
};

#define X(n) { "x" #n, n }
static const struct hwt_register aarch64[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14),
	X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27),
	X(28), X(29), { "lr", 30 }, { "sp", 31 }, { "pc", HWT_NONE },
};
// clang-format on

static const struct hwt_register_set sets[] = {
	{ "x86_64", x86_64, HWT_COUNT(x86_64), .ip = 8, .sp = 7 },
	{ "aarch64", aarch64, HWT_COUNT(aarch64), .ip = 32, .sp = 31 },
};

const struct hwt_register_set *hwt_registers_of(const char *arch)
{
	for (size_t i = 0; arch && i < HWT_COUNT(sets); i++) {
		if (strcmp(sets[i].arch, arch) == 0)
			return &sets[i];
	}
	return NULL;
}

uint64_t hwt_registers_all(const struct hwt_register_set *set)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < set->count; i++)
		mask |= set->registers[i].name ? HWT_BIT(i) : 0;
	return mask;
}

static bool is_called(const char *name, const char *word, size_t length)
{
	return name && strlen(name) == length && strncasecmp(name, word, length) == 0;
}

/* 0 if there is none of that name. "ip" and "pc" work on every architecture. */
static uint64_t find_register(const struct hwt_register_set *set, const char *word, size_t length)
{
	for (unsigned i = 0; i < set->count; i++) {
		if (is_called(set->registers[i].name, word, length))
			return HWT_BIT(i);
	}
	return is_called("ip", word, length) || is_called("pc", word, length) ? HWT_BIT(set->ip)
									      : 0;
}

enum hwt_status hwt_registers_parse(const struct hwt_register_set *set, const char *list,
				    uint64_t *mask, struct hwt_error *err)
{
	*mask = 0;
	for (const char *word = list;; word++) {
		size_t length = strcspn(word, ",");
		uint64_t bit = find_register(set, word, length);

		if (!bit)
			return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_USER_REGISTER,
					    "%s has no register '%.*s'", set->arch, (int)length,
					    word);
		*mask |= bit;
		word += length;
		if (!*word)
			return HWT_OK;
	}
}

void hwt_registers_print(const struct hwt_register_set *set, uint64_t mask, struct hwt_buffer *out)
{
	mask &= hwt_registers_all(set);
	for (uint64_t left = mask; left; left &= left - 1)
		hwt_buffer_printf(out, "%s%s", left == mask ? "" : " ",
				  set->registers[__builtin_ctzll(left)].name);
}
