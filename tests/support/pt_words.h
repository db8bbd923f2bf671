/*
 * Intel PT written as words: "psb psbend mode=64 pge=1000 tnt=TN pgd". libipt's encoder makes the
 * packets. Addresses are in hex, and other numbers in decimal.
 *
 * Those that libipt 2.0 cannot write are laid out from the SDM. Their value is the bytes after the
 * opcode, in hex: "cfe=010e". "raw" has no opcode, and "junk" is a TIP of a reserved form.
 */
#pragma once

#include "tests/support/fixture.h"

#define PT_START "psb psbend mode=64 "

size_t pt_assemble(const char *text, uint8_t *bytes, size_t room);

/* Fills in the bytes of `how`, and adds it to the fixture. */
void pt_add_trace(const char *text, struct fixture_trace how);
