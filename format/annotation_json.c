/* An annotation as JSON, with a line of output for each source line and each instruction. */
#include "base/json.h"
#include "decoders/disassemble.h"
#include "format/annotation.h"
#include "format/ipc.h"

static void put_count(struct hwt_json *json, const char *key, bool is_known, uint64_t count)
{
	if (is_known)
		hwt_json_uint(json, key, count);
	else
		hwt_json_null(json, key);
}

static void put_source(struct hwt_json *json, const struct hwt_annotated_line *line)
{
	hwt_json_string(json, "file", line ? line->file : NULL);
	put_count(json, "line", line, line ? line->number : 0);
}

static void put_line(struct hwt_json *json, const struct hwt_annotated_line *line, bool has_cycles)
{
	hwt_json_new_line(json, 4);
	hwt_json_open_object(json, NULL);
	put_source(json, line);
	put_count(json, "executions", line->is_counted, line->executions);
	hwt_json_uint(json, "instructions", line->instructions);
	if (has_cycles)
		hwt_json_cycles(json, line->cycles.instructions, line->cycles.cycles);
	hwt_json_string(json, "text", line->text);
	hwt_json_close_object(json);
}

static void put_insn(struct hwt_json *json, const struct hwt_annotated_insn *insn, bool has_cycles,
		     struct hwt_disassembler *disassembler)
{
	const struct hwt_location *at = &insn->location;

	hwt_json_new_line(json, 4);
	hwt_json_open_object(json, NULL);
	hwt_json_hex(json, "address", at->address);
	hwt_json_string(json, "text",
			hwt_disassemble(disassembler, hwt_image_code(at->image, at->offset),
					hwt_binary_mode_at(insn->binary, at->offset), at->address)
				.text);
	put_source(json, insn->line);
	hwt_json_uint(json, "executions", insn->executions);
	put_count(json, "taken", hwt_annotated_insn_is_conditional(insn), insn->taken);
	if (has_cycles)
		hwt_json_cycles(json, insn->cycles.instructions, insn->cycles.cycles);
	hwt_json_string(json, "function", hwt_function_signature(insn->symbol));
	hwt_json_string(json, "dso", hwt_function_file(insn->symbol));
	hwt_json_string(json, "inlined",
			insn->innermost->caller ? hwt_function_signature(insn->innermost->function)
						: NULL);
	hwt_json_close_object(json);
}

void hwt_annotation_json(const struct hwt_annotation *annotation, const struct hwt_counts *counts,
			 struct hwt_buffer *out)
{
	struct hwt_disassembler disassembler HWT_CLEANUP(hwt_disassembler_fini) = { 0 };
	struct hwt_json json = { .out = out, .is_spaced = true };

	hwt_json_open_object(&json, NULL);
	hwt_json_string(hwt_json_member(&json), "source",
			counts->is_emulated ? "emulated" : "hardware");
	hwt_json_uint(hwt_json_member(&json), "gaps", counts->gaps);
	hwt_json_open_array(hwt_json_member(&json), "lines");
	hwt_vec_each(line, &annotation->lines)
		put_line(&json, *line, annotation->cycles);
	hwt_json_close_array(hwt_json_member(&json));
	hwt_json_open_array(hwt_json_member(&json), "instructions");
	hwt_vec_each(insn, &annotation->insns)
		put_insn(&json, insn, annotation->cycles, &disassembler);
	hwt_json_close_array(hwt_json_member(&json));
	hwt_json_new_line(&json, 0);
	hwt_json_close_object(&json);
	hwt_buffer_u8(out, '\n');
}
