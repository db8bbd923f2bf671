#include "metadata/pt_errata.h"

#include "base/text.h"

#define OF_EVERY_CORE (HWT_PT_BDM70 | HWT_PT_SKD022) /* from Skylake on */

/*
 * From Intel's specification updates, as libipt 2.2 applies them; the last flag is from perf. Each
 * list of models ends in 0.
 */
static const struct {
	unsigned errata;
	uint8_t family, models[14];
} cpus[] = {
	// clang-format off
	/* Broadwell */
	{ HWT_PT_BDM70 | HWT_PT_BDM64, 6, { 0x3d, 0x47, 0x4f, 0x56 } },
	/* Skylake to Comet Lake */
	{ OF_EVERY_CORE | HWT_PT_SKL014 | HWT_PT_SKD007, 6, { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	/* Cannon Lake to Rocket Lake */
	{ OF_EVERY_CORE | HWT_PT_SKL014, 6, { 0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8 } },
	/* Alder Lake to Panther Lake and Wildcat Lake; Nova Lake */
	{ OF_EVERY_CORE, 6,
	  { 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc, 0xd5 } },
	{ OF_EVERY_CORE, 18, { 0x01, 0x03 } },
	/* Xeons: Skylake to Ice Lake; Sapphire Rapids to Granite Rapids; Diamond Rapids */
	{ OF_EVERY_CORE | HWT_PT_SKZ84 | HWT_PT_SKL014, 6, { 0x55, 0x6a, 0x6c } },
	{ OF_EVERY_CORE | HWT_PT_SKZ84, 6, { 0x8f, 0xad, 0xae, 0xcf } },
	{ OF_EVERY_CORE | HWT_PT_SKZ84, 19, { 0x01 } },
	/* Denverton; Apollo Lake */
	{ HWT_PT_APL12, 6, { 0x5f } },
	{ HWT_PT_APL12 | HWT_PT_FUP_HAS_NEXT_IP, 6, { 0x5c } },
	// clang-format on
};

static unsigned errata_of(uint64_t family, uint64_t model)
{
	for (size_t i = 0; i < HWT_COUNT(cpus); i++) {
		for (const uint8_t *listed = cpus[i].models; *listed; listed++) {
			if (cpus[i].family == family && *listed == model)
				return cpus[i].errata;
		}
	}
	return HWT_PT_ERRATA_OF_UNKNOWN_CPU;
}

bool hwt_pt_errata_of(const char *cpu, unsigned *errata)
{
	struct hwt_cursor text = hwt_text_of(cpu);
	const char *separator = hwt_text_take(&text, "GenuineIntel,") ? "," : "/";
	uint64_t family, model, stepping;

	if (!hwt_text_take_number(&text, 0, &family) || !hwt_text_take(&text, separator) ||
	    !hwt_text_take_number(&text, 0, &model))
		return false;
	if (hwt_cursor_left(&text) &&
	    !(hwt_text_take(&text, separator) && hwt_text_is_number(text, 0, &stepping)))
		return false;
	*errata = errata_of(family, model);
	return true;
}
