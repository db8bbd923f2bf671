/* Intel PT from libipt's encoder, written as words: "psb psbend mode=64 pge=1000 tnt=TN pgd". */
#pragma once

#include "tests/support/fixture.h"

#define PT_START "psb psbend mode=64 "

size_t pt_assemble(const char *text, uint8_t *bytes, size_t room);

/* Fills in the bytes of `how`, and adds it to the fixture. */
void pt_add_trace(const char *text, struct fixture_trace how);
