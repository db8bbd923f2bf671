#include "metadata/pt_errata.h"

#include "base/text.h"

/* From Intel's specification updates, as libipt 2.1 applies them. Each list of models ends in 0. */
static const struct {
	unsigned errata;
	uint8_t models[20];
} family_6[] = {
	{ HWT_PT_BDM70 | HWT_PT_BDM64, { 0x3d, 0x47, 0x4f, 0x56 } }, /* Broadwell */
	{ HWT_PT_BDM70 | HWT_PT_SKD007 | HWT_PT_SKD022 | HWT_PT_SKL014,
	  { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } }, /* Skylake to Comet Lake */
	{ HWT_PT_BDM70 | HWT_PT_SKD022 | HWT_PT_SKL014,
	  { 0x55, 0x66, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8 } }, /* to Rocket Lake */
	{ HWT_PT_BDM70 | HWT_PT_SKD022,
	  { 0x8f, 0x97, 0x9a, 0xaa, 0xac, 0xad, 0xae, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6,
	    0xcc, 0xcf, 0xd5 } },
	{ HWT_PT_APL12, { 0x5c, 0x5f } }, /* Apollo Lake and Denverton */
};

static unsigned errata_of(uint64_t family, uint64_t model)
{
	for (size_t i = 0; family == 6 && i < HWT_COUNT(family_6); i++) {
		for (const uint8_t *listed = family_6[i].models; *listed; listed++) {
			if (*listed == model)
				return family_6[i].errata;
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
