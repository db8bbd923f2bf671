/*
 * One Intel PT test as a page: some code, the packets that it gives, and the flow that they mean.
 */
#pragma once

#include "tests/support/pt_words.h"

struct pt_case {
	/*
	 * From FIXTURE_CODE on, a label and the bytes of each instruction: "dec: ff c9  jnz: 75
	 * <dec".
	 * "<label" is an offset of one byte to there, and "<<label" one of four.
	 */
	const char *code;
	const char *packets; /* as in pt_words.h, where an address may be a label */
	const char *flow;    /* the labels of what ran, and the cause of each gap in brackets */

	/* The rest may be left out. */
	const char *libipt_flow; /* accepted from --engine reference too, for an old libipt */
	const char *cpu;	 /* FAMILY/MODEL */
	const char *filter;
	bool traces_kernel, excludes_user;
};

/* Checks the flow from each engine, cut and uncut, and the count of `report`. */
void pt_expect(struct pt_case c);
