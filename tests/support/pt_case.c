#include "tests/support/pt_case.h"

#include <stdio.h>

#include "decoders/intel-pt/intel_pt.h"

#define WORD "%31s%n"

struct program {
	struct {
		char name[32];
		uint64_t address;
	} labels[32];
	size_t count;
	struct hwt_buffer code;
};

static void program_fini(struct program *p)
{
	hwt_buffer_fini(&p->code);
}

/* 0 if there is no such label. */
static uint64_t address_of(const struct program *p, const char *name)
{
	for (size_t i = 0; i < p->count; i++) {
		if (strcmp(p->labels[i].name, name) == 0)
			return p->labels[i].address;
	}
	return 0;
}

static void assemble_word(struct program *p, const char *word)
{
	uint64_t here = FIXTURE_CODE + p->code.size;
	size_t arrows = strspn(word, "<"), length = strcspn(word, ":");

	if (word[length]) {
		assert_true(p->count < HWT_COUNT(p->labels));
		snprintf(p->labels[p->count].name, sizeof(p->labels->name), "%.*s", (int)length,
			 word);
		p->labels[p->count++].address = here;
	} else if (arrows) {
		size_t size = arrows == 1 ? 1 : 4;

		hwt_buffer_uint(&p->code, address_of(p, word + arrows) - (here + size), size);
	} else {
		hwt_buffer_u8(&p->code, (uint8_t)strtoul(word, NULL, 16));
	}
}

/* The first pass only finds the labels. */
static void assemble(struct program *p, const char *text)
{
	for (int pass = 0; pass < 2; pass++) {
		char word[32];
		int length;

		p->code.size = 0;
		for (const char *rest = text; sscanf(rest, WORD, word, &length) == 1;
		     rest += length) {
			if (!pass || !strchr(word, ':'))
				assemble_word(p, word);
		}
	}
}

static const char *resolve_labels(const struct program *p, const char *text, struct hwt_buffer *out)
{
	char word[32];
	int length;

	for (; sscanf(text, WORD, word, &length) == 1; text += length) {
		size_t name = strcspn(word, "=");
		uint64_t address = word[name] ? address_of(p, word + name + 1) : 0;

		hwt_buffer_text(out, out->size ? " " : "");
		if (address)
			hwt_buffer_printf(out, "%.*s=%" PRIx64, (int)name, word, address);
		else
			hwt_buffer_text(out, word);
	}
	return hwt_buffer_string(out);
}

static void record(const struct program *p, const struct pt_case *c)
{
	struct hwt_buffer packets HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.metadata.pt.filter = c->filter;
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = !c->traces_kernel;
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_user = c->excludes_user;
	fixture_begin(p->code.bytes, p->code.size);
	pt_add_trace(resolve_labels(p, c->packets, &packets),
		     (struct fixture_trace){ .per_thread = true });
}

/* The text after the opening quote of a JSON key's string. */
static const char *value_of(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	assert_non_null(found);
	return strchr(found + strlen(key), '"') + 1;
}

static void put_label(const struct program *p, uint64_t address, struct hwt_buffer *out)
{
	for (size_t i = 0; i < p->count; i++) {
		if (p->labels[i].address == address) {
			hwt_buffer_printf(out, " %s", p->labels[i].name);
			return;
		}
	}
	hwt_buffer_printf(out, " %" PRIx64, address);
}

static const char *run(const struct pt_case *c, const char *command, const char *how)
{
	char words[192];

	snprintf(words, sizeof(words), "%s %s %s %s", command, how, c->cpu ? "--cpu-model" : "",
		 c->cpu ? c->cpu : "");
	return fixture_run(words);
}

/* Writes the flow as a case has it. Returns the number of instructions. */
static unsigned decode(const struct program *p, const struct pt_case *c, const char *how,
		       struct hwt_buffer *out)
{
	char *rest = (char *)run(c, "decode --insn --format jsonl", how);
	unsigned count = 0;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (strstr(line, "\"cause\"")) {
			const char *cause = value_of(line, "\"cause\"");

			hwt_buffer_printf(out, " [%.*s]", (int)strcspn(cause, "\""), cause);
		} else if (strstr(line, "\"instruction\"") && !strstr(line, "\"unfinished\"")) {
			put_label(p, strtoull(value_of(line, "\"ip\""), NULL, 16), out);
			count++;
		}
	}
	return count;
}

/* Returns the number of instructions. */
static unsigned expect_from(const struct program *p, const struct pt_case *c, const char *how,
			    const char *other_flow)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	unsigned count = decode(p, c, how, &text);
	const char *flow = hwt_buffer_string(&text);

	flow += *flow == ' ';
	if (strcmp(flow, c->flow) != 0 && (!other_flow || strcmp(flow, other_flow) != 0))
		fail_msg("%s gave:\n%s\nand not:\n%s\n%s", how, flow, c->flow, fixture.err);
	return count;
}

void pt_expect(struct pt_case c)
{
	struct program p HWT_CLEANUP(program_fini) = { .count = 0 };
	char counted[64];

	assemble(&p, c.code);
	record(&p, &c);
	if (hwt_intel_pt_has_library())
		expect_from(&p, &c, "--engine reference", c.libipt_flow);
	expect_from(&p, &c, "--engine fast --segment-size 0 -j1", NULL);
	snprintf(counted, sizeof(counted), "\"instructions\": %u,",
		 expect_from(&p, &c, "--segment-size 1 -j2", NULL));
	assert_contains(run(&c, "report --format json", "--engine fast"), counted);
}
