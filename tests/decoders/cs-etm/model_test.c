/* Random walks on a model of a core and its trace unit, each decoded as an Arm snapshot. */
#include <stdio.h>

#include "tests/support/arm_core.h"

#define ROUNDS 16

/* ---- The snapshot ---- */

static HWT_PRINTF(2) void write_ini(const char *name, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fixture_file(name, text, strlen(text));
}

static unsigned bit_for(const struct core *c, enum feature feature, unsigned bit)
{
	return c->features & feature ? 1u << bit : 0;
}

static void write_snapshot(const struct core *c)
{
	bool is_ete = c->features & ETE;
	unsigned config = bit_for(c, BRANCH_BROADCAST, 3) | bit_for(c, CYCLE_COUNTS, 4) |
			  (unsigned)!is_m_profile(c) << 6 | bit_for(c, TIMESTAMPS, 11) |
			  bit_for(c, RETURN_STACK, 12) | bit_for(c, Q_ELEMENTS, 13);

	write_ini("snapshot.ini",
		  "[snapshot]\nversion=1.0\n[device_list]\ncore=core.ini\nunit=unit.ini\n"
		  "[trace]\nmetadata=trace.ini\n");
	write_ini("trace.ini",
		  "[trace_buffers]\nbuffers=buffer\n[buffer]\nname=sink\nfile=trace.bin\n"
		  "format=source_data\n[core_trace_sources]\ncore=unit\n[source_buffers]\nunit="
		  "sink\n");
	write_ini(
		"core.ini",
		"[device]\nname=core\nclass=core\ntype=%s\n[dump]\nfile=code.bin\naddress=%#" PRIx64
		"\n",
		is_m_profile(c) ? "Cortex-M55" : "ARM-AA64", c->program.start);
	write_ini("unit.ini",
		  "[device]\nname=unit\nclass=trace_source\ntype=%s\n[regs]\nTRCTRACEIDR="
		  "1\nTRCCONFIGR=%#x\n"
		  "TRCIDR0=0x0801cea1\nTRCIDR1=%#x\nTRCIDR2=%#x\nTRCIDR8=%u\nTRCDEVARCH=%#x\n",
		  is_ete ? "ETE" : "ETM4", config, is_ete ? 0x4100fff0 : 0x4100f450,
		  0x1088 | bit_for(c, WAITS, 31), c->unit.most_uncommitted,
		  is_ete ? 0x47735a13 : 0x47754a13);
	fixture_file("code.bin", c->w->code.bytes, c->w->code.size);
	fixture_file("trace.bin", c->unit.out.bytes, c->unit.out.size);
}

/* ---- Checks ---- */

/* Each branch's thread, source and target, without the starts and ends of the trace. */
static const char *decode(const char *how, struct hwt_buffer *out)
{
	char command[128];

	snprintf(command, sizeof(command), "decode -i . --itrace=b -F tid,ip,addr %s", how);
	for (char *rest = (char *)fixture_run(command), *line;
	     (line = strsep(&rest, "\n")) && *line;) {
		long tid = strtol(line, &line, 10);
		uint64_t from = strtoull(line, &line, 16),
			 to = strtoull(line + strspn(line, " =>"), NULL, 16);

		if (from && to)
			hwt_buffer_printf(out, "%ld %" PRIx64 " %" PRIx64 "\n", tid, from, to);
	}
	return hwt_buffer_string(out);
}

static void expect_branches(struct core *c, const char *how)
{
	struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char what[128];

	snprintf(what, sizeof(what), "with features %#x, the walk and '%s'", c->features, how);
	expect_same_branches(c->w, what, hwt_buffer_string(&c->w->branches), decode(how, &found),
			     SIZE_MAX);
}

static unsigned reported(const char *key)
{
	const char *found = strstr(fixture.out, key);

	return found ? (unsigned)strtoul(found + strlen(key), NULL, 10) : 0;
}

static void report(const char *how)
{
	char command[128];

	snprintf(command, sizeof(command), "report -i . --format json %s", how);
	fixture_run(command);
}

static void expect_counts(const struct core *c, const char *how)
{
	report(how);
	if (reported("\"instructions\":") != c->w->instructions ||
	    reported("\"gaps\":") != c->hidden_paths)
		fail_msg("round %" PRIu64 ", with features %#x, has %u instructions and %u gaps, "
			 "but '%s' finds %u and %u:\n%s",
			 c->w->round, c->features, c->w->instructions, c->hidden_paths, how,
			 reported("\"instructions\":"), reported("\"gaps\":"), fixture.err);
}

static void try_whole(struct world *w)
{
	struct core c HWT_CLEANUP(core_fini) = { .w = w };

	core_walk(&c);
	write_snapshot(&c);
	expect_branches(&c, "--engine fast --segment-size 0");
	expect_branches(&c, w->round % 2 ? "--engine fast -j1 --segment-size 1"
					 : "--engine fast -j3 --segment-size 300");
	expect_counts(&c, w->round % 3 ? "--engine fast --segment-size 0"
				       : "--engine fast -j2 --segment-size 1");
	expect_branches(&c, "--engine reference");
}

static void try_damaged(struct world *w)
{
	struct core c HWT_CLEANUP(core_fini) = { .w = w };
	struct hwt_buffer one HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer three HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	core_walk(&c);
	world_damage(w, &c.unit.out);
	write_snapshot(&c);
	expect_same_branches(w, "-j1 and -j3", decode("-j1 --segment-size 1", &one),
			     decode("-j3 --segment-size 1", &three), SIZE_MAX);
	report("-j2 --segment-size 1");

	unsigned counted = reported("\"instructions\":");
	report("-j1 --segment-size 1 --children");
	assert_int_equal(reported("\"instructions\":"), counted);
}

TEST(every_way_of_decoding_finds_the_walk)
{
	try_worlds(try_whole, ROUNDS);
}

TEST(damage_changes_them_all_alike)
{
	try_worlds(try_damaged, ROUNDS / 4);
}
