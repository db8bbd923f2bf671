#include "format/palette.h"

const struct hwt_palette *hwt_palette(bool has_colour)
{
	static const struct hwt_palette palettes[] = {
		{ "", "", "", "", "" },
		{ "\033[1m", "\033[36m", "\033[2m", "\033[33m", "\033[0m" },
	};

	return &palettes[has_colour];
}
