/*
 * Extracts the function names from an arm64 kernel's Image, which is no ELF file but embeds the
 * tables behind /proc/kallsyms. It knows the layouts of Linux 6.1 to 7.3.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/*
 * Appends its functions as /proc/kallsyms would list them, but by their offsets in the file.
 * False, with nothing appended, if it is no such Image or its tables are not found.
 */
bool hwt_linux_image_symbols(struct hwt_cursor image, struct hwt_buffer *kallsyms);
