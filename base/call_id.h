/*
 * A call's ID names it in any later question about the same recording. It is the call's position
 * (see flow/index.h) and a hash of its function's name, as in "15855:605069:9f3a".
 *
 * The hash tells apart an inlined call and its caller, which can start at the same instruction. It
 * also makes a mistyped ID, or one from another recording, name no call rather than a wrong one.
 * Where even that is not enough, the later calls have a fourth part: "15855:605069:9f3a:1".
 */
#pragma once

#include "base/compiler.h"

struct hwt_call_id {
	int tid;
	unsigned place; /* for thread 0 its CPU, and for an unknown thread its stream; else 0 */
	uint64_t first_instruction;
	uint16_t function_hash;
	uint32_t repeat; /* see flow/stacks/repeats.h */
};

uint16_t hwt_call_id_hash(const char *function_name);

/* Returned by value, so that a call can be an argument of printf. A shell needs no quotes. */
struct hwt_call_id_text {
	char text[64];
};

struct hwt_call_id_text hwt_call_id_text(struct hwt_call_id id);

/* The same without a NUL, where there is room for that struct. Returns the end. */
uint8_t *hwt_call_id_spell(uint8_t *to, struct hwt_call_id id);

/* False if the text does not have the form of an ID. */
bool hwt_call_id_parse(const char *text, struct hwt_call_id *id);
