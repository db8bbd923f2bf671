#include "input/units.h"

#include <fnmatch.h>

#include "base/text.h"

enum need {
	OPTIONAL,
	FOR_V3,
	FOR_V4, /* and ETE */
};

#define AT(member) offsetof(struct hwt_etm_cpu, member)

/*
 * The usual values are a Cortex-A76's and a Cortex-A7's. A return stack that is not used does no
 * harm.
 */
static const struct reg {
	const char *name;
	size_t offset;
	enum need need;
	uint32_t usual;
} registers[] = {
	{ "TRCTRACEIDR", AT(trace_id), OPTIONAL, 0 },
	{ "ETMTRACEIDR", AT(trace_id), OPTIONAL, 0 },
	{ "TRCCONFIGR", AT(config), FOR_V4,
	  HWT_TRCCONFIGR_CONTEXT_ID | HWT_TRCCONFIGR_RETURN_STACK },
	{ "TRCIDR0", AT(idr0), FOR_V4, 0x28000ea1 },
	{ "TRCIDR1", AT(idr1), FOR_V4, 0x4100f421 },
	{ "TRCIDR2", AT(idr2), FOR_V4, 0x20001088 },
	{ "TRCIDR8", AT(idr8), OPTIONAL, 0 },
	{ "TRCAUTHSTATUS", AT(auth_status), OPTIONAL, 0 },
	{ "TRCDEVARCH", AT(devarch), OPTIONAL, 0 },
	{ "ETMCR", AT(config), FOR_V3, 0 },
	{ "ETMCCER", AT(idr0), FOR_V3, 0x344008f2 },
	{ "ETMIDR", AT(idr1), FOR_V3, 0x410cf250 },
};

static void store(struct hwt_unit *unit, const struct reg *reg, uint32_t value)
{
	if (reg->offset == AT(trace_id))
		unit->etm.trace_id = value & 0x7f;
	else
		memcpy((char *)&unit->etm + reg->offset, &value, sizeof(value));
	unit->given |= 1u << (reg - registers);
}

static uint32_t load(const struct hwt_unit *unit, const struct reg *reg)
{
	uint32_t value = unit->etm.trace_id;

	if (reg->offset != AT(trace_id))
		memcpy(&value, (const char *)&unit->etm + reg->offset, sizeof(value));
	return value;
}

bool hwt_unit_set(struct hwt_unit *unit, struct hwt_cursor name, uint64_t value)
{
	const uint32_t ete = 0x5a13;

	for (const struct reg *reg = registers; reg < registers + HWT_COUNT(registers); reg++) {
		if (!hwt_text_is_like(name, reg->name))
			continue;
		store(unit, reg, (uint32_t)value);
		if (reg->need == FOR_V3)
			unit->etm.kind = HWT_ETM_V3;
		else if ((unit->etm.devarch & 0xffff) == ete)
			unit->etm.kind = HWT_ETM_ETE;
		return true;
	}
	return false;
}

bool hwt_unit_contradicts(const struct hwt_unit *unit, struct hwt_cursor name, uint64_t value)
{
	struct hwt_unit after = *unit;

	hwt_unit_set(&after, name, value);
	for (const struct reg *reg = registers; reg < registers + HWT_COUNT(registers); reg++) {
		if (hwt_text_is_like(name, reg->name) && (unit->given >> (reg - registers) & 1))
			return load(unit, reg) != load(&after, reg);
	}
	return false;
}

static bool is_missing(const struct hwt_unit *unit, const struct reg *reg)
{
	return reg->need == (unit->etm.kind == HWT_ETM_V3 ? FOR_V3 : FOR_V4) &&
	       !(unit->given >> (reg - registers) & 1);
}

const char *hwt_unit_missing(const struct hwt_unit *unit)
{
	for (const struct reg *reg = registers; reg < registers + HWT_COUNT(registers); reg++) {
		if (is_missing(unit, reg))
			return reg->name;
	}
	return NULL;
}

bool hwt_unit_has_trace_id(const struct hwt_unit *unit)
{
	return unit->given & 3;
}

void hwt_unit_assume_missing(struct hwt_unit *unit, struct hwt_buffer *names)
{
	for (const struct reg *reg = registers; reg < registers + HWT_COUNT(registers); reg++) {
		if (!is_missing(unit, reg))
			continue;
		store(unit, reg, reg->usual);
		hwt_buffer_item(names, reg->name);
		hwt_buffer_printf(names, "=%#x", reg->usual);
	}
}

enum hwt_arm_profile hwt_arm_profile_of(const char *core)
{
	static const struct {
		const char *pattern;
		enum hwt_arm_profile profile;
	} names[] = {
		{ "*@(cortex|star)?([-_ ])m*", HWT_PROFILE_M },
		{ "*arm?(-| )v+([0-9.])?(e|s)?([-_ ])m*", HWT_PROFILE_M },
		{ "@(*-m|sc[03]00)", HWT_PROFILE_M },
		{ "*@(cortex|arm?(-| )v+([0-9.]))?([-_ ])r*", HWT_PROFILE_R },
		{ "*-r", HWT_PROFILE_R },
	};

	for (size_t i = 0; i < HWT_COUNT(names); i++) {
		if (fnmatch(names[i].pattern, core, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			return names[i].profile;
	}
	return HWT_PROFILE_A;
}
