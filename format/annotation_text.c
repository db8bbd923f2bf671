/* An annotation as text: first the lines in the source's order, then the code in the file's. */
#include "base/numbers.h"
#include "decoders/disassemble.h"
#include "format/annotation.h"
#include "format/ipc.h"

#define TAB_WIDTH 8
#define INSTRUCTION_WIDTH 36

struct listing {
	const struct hwt_annotation *annotation;
	const struct hwt_palette *palette;
	struct hwt_disassembler disassembler;
	struct hwt_buffer *out;
};

static void put_source_text(struct hwt_buffer *out, const char *text)
{
	size_t start = out->size;

	for (; text && *text; text++) {
		if (*text == '\t')
			hwt_buffer_printf(out, "%*s",
					  (int)(TAB_WIDTH - (out->size - start) % TAB_WIDTH), "");
		else
			hwt_buffer_name(out, (char[]){ *text, '\0' });
	}
}

static const char *colour_for(const struct listing *listing, uint64_t count)
{
	return count ? "" : listing->palette->faint;
}

static const char *cycles_heading(const struct listing *listing)
{
	return listing->annotation->cycles ? "         cycles     IPC " : "";
}

static void put_cycles(const struct listing *listing, struct hwt_cycle_sum sum)
{
	if (listing->annotation->cycles)
		hwt_buffer_printf(listing->out, "%15s %7s ",
				  sum.counts ? hwt_group_digits(sum.cycles).text : "",
				  hwt_ipc_text(sum.instructions, sum.cycles).text);
}

static void put_overview(const struct listing *listing, const struct hwt_counts *counts)
{
	struct hwt_cycle_sum cycles = { 0 };
	uint64_t sum = 0;

	hwt_vec_each(insn, &listing->annotation->insns) {
		sum += insn->executions;
		hwt_cycle_sum_add(&cycles, insn->cycles);
	}
	hwt_buffer_printf(listing->out, "source        %s\n",
			  counts->is_emulated ? "emulated" : "hardware");
	hwt_buffer_printf(listing->out, "instructions  %s\n", hwt_group_digits(sum).text);
	if (listing->annotation->cycles)
		hwt_put_cycles_overview(listing->out, sum, cycles.cycles, cycles.counts,
					counts->is_emulated);
	hwt_buffer_printf(listing->out, "gaps          %s\n", hwt_group_digits(counts->gaps).text);
}

static void put_lines(const struct listing *listing)
{
	const struct hwt_palette *palette = listing->palette;
	struct hwt_buffer *out = listing->out;

	hwt_vec_each(item, &listing->annotation->lines) {
		const struct hwt_annotated_line *line = *item;

		if (item == listing->annotation->lines.items || line->file != item[-1]->file) {
			hwt_buffer_printf(out, "\n%s%15s %15s %s%6s  ", palette->heading,
					  "executions", "instructions", cycles_heading(listing),
					  "line");
			hwt_buffer_name(out, line->file);
			hwt_buffer_printf(out, "%s\n", palette->plain);
		}
		hwt_buffer_printf(out, "%s%15s %15s ",
				  colour_for(listing, line->executions + line->instructions),
				  line->is_counted ? hwt_group_digits(line->executions).text : "?",
				  hwt_group_digits(line->instructions).text);
		put_cycles(listing, line->cycles);
		hwt_buffer_printf(out, "%6u%s", line->number, line->text ? "  " : "");
		put_source_text(out, line->text);
		hwt_buffer_printf(out, "%s\n", palette->plain);
	}
}

static void put_code_heading(const struct listing *listing, const struct hwt_annotated_insn *insn)
{
	struct hwt_buffer *out = listing->out;

	hwt_buffer_printf(out, "\n%s%15s %s%7s %8s  ", listing->palette->heading, "executions",
			  cycles_heading(listing), "taken", "address");
	if (insn->copy->caller) {
		hwt_buffer_name(out, hwt_function_signature(insn->copy->function));
		hwt_buffer_text(out, ", inlined in ");
	}
	hwt_buffer_name(out, hwt_function_signature(insn->symbol));
	hwt_buffer_text(out, " (");
	hwt_buffer_name(out, basename(hwt_function_file(insn->symbol)));
	hwt_buffer_printf(out, ")%s\n", listing->palette->plain);
}

static void put_line_heading(const struct listing *listing, const struct hwt_annotated_line *line)
{
	struct hwt_buffer *out = listing->out;

	hwt_buffer_printf(out, "%*s%s", 34 + (int)strlen(cycles_heading(listing)), "",
			  listing->palette->name);
	hwt_buffer_name(out, line ? basename(line->file) : "(no line)");
	if (line)
		hwt_buffer_printf(out, ":%u%s", line->number, line->text ? "  " : "");
	if (line && line->text)
		put_source_text(out, line->text + strspn(line->text, " \t"));
	hwt_buffer_printf(out, "%s\n", listing->palette->plain);
}

/* A branch that went both ways never reads as 0% or 100%. */
static void put_taken(struct hwt_buffer *out, const struct hwt_annotated_insn *insn)
{
	double share = 100 * (double)insn->taken / (double)hwt_max(insn->executions, 1);

	if (!insn->executions || !hwt_annotated_insn_is_conditional(insn))
		hwt_buffer_printf(out, "%7s", "");
	else if (!insn->taken || insn->taken == insn->executions)
		hwt_buffer_printf(out, "%6.0f%%", share);
	else if (share < 0.1 || share > 99.9)
		hwt_buffer_printf(out, "%7s", share < 1 ? "<0.1%" : ">99.9%");
	else
		hwt_buffer_printf(out, "%6.1f%%", share);
}

static void put_insn(struct listing *listing, const struct hwt_annotated_insn *insn)
{
	const struct hwt_location *at = &insn->location;
	bool is_inlined = insn->innermost != insn->copy;
	struct hwt_buffer *out = listing->out;

	hwt_buffer_printf(out, "%s%15s ", colour_for(listing, insn->executions),
			  hwt_group_digits(insn->executions).text);
	put_cycles(listing, insn->cycles);
	put_taken(out, insn);
	hwt_buffer_printf(
		out, " %8" PRIx64 "      %-*s", at->address, is_inlined ? INSTRUCTION_WIDTH : 0,
		hwt_disassemble(&listing->disassembler, hwt_image_code(at->image, at->offset),
				hwt_binary_mode_at(insn->binary, at->offset), at->address)
			.text);
	if (is_inlined) {
		hwt_buffer_printf(out, "  %sin ", listing->palette->faint);
		hwt_buffer_name(out, hwt_function_name(insn->innermost->function));
	}
	hwt_buffer_printf(out, "%s\n", listing->palette->plain);
}

static void put_code(struct listing *listing)
{
	const struct hwt_annotated_line *shown = NULL;

	hwt_vec_each(insn, &listing->annotation->insns) {
		if (insn == listing->annotation->insns.items || insn->symbol != insn[-1].symbol) {
			put_code_heading(listing, insn);
			shown = NULL;
		}
		if (insn->line != shown)
			put_line_heading(listing, shown = insn->line);
		put_insn(listing, insn);
	}
}

void hwt_annotation_text(const struct hwt_annotation *annotation, const struct hwt_counts *counts,
			 const struct hwt_palette *palette, struct hwt_buffer *out)
{
	struct listing listing = { annotation, palette, .out = out };

	put_overview(&listing, counts);
	put_lines(&listing);
	put_code(&listing);
	hwt_disassembler_fini(&listing.disassembler);
}
