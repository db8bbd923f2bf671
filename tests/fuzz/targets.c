/* libFuzzer's entry points. $HWTRACE_FUZZ names the target, and tests/fuzz/run drives them. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/profile.h"
#include "analysis/stack_profile.h"
#include "aux/frames.h"
#include "aux/port.h"
#include "base/compress.h"
#include "base/text.h"
#include "decoders/disassemble.h"
#include "elf/bb_addr_map.h"
#include "elf/eh_frame.h"
#include "elf/linux_image.h"
#include "elf/pclntab.h"
#include "format/counts_file.h"
#include "format/dump.h"
#include "format/exports.h"
#include "format/info.h"
#include "format/script/lines.h"
#include "input/open.h"
#include "record/emulate/log/parse.h"
#include "record/emulate/log/termination.h"
#include "record/emulate/system/log_line.h"
#include "record/event.h"
#include "replay/packet.h"
#include "session/session.h"
#include "sideband/jit.h"
#include "sideband/kallsyms.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct hwt_error error;
static int nowhere;

static void require(bool holds)
{
	if (!holds)
		abort();
}

/* Into the current folder, which is the run's own. */
static void write_file(const char *name, struct hwt_cursor bytes)
{
	int fd HWT_CLEANUP(hwt_close) = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	require(write(fd, bytes.at, hwt_cursor_left(&bytes)) == (ssize_t)hwt_cursor_left(&bytes));
}

static enum hwt_status count(struct hwt_flow *flow, struct hwt_output *out)
{
	struct hwt_profile profile HWT_CLEANUP(hwt_profile_fini) = { 0 };

	(void)out;
	return hwt_aggregate_one(flow, hwt_profile_aggregator(&profile), &error);
}

static enum hwt_status count_ranges(struct hwt_flow *flow, struct hwt_output *out)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };

	(void)out;
	return hwt_counts_collect(&counts, flow, &error);
}

static enum hwt_status print(struct hwt_flow *flow, struct hwt_output *out)
{
	struct hwt_line_options options = { .itrace = { .kinds = HWT_BRANCH, .gaps = true } };

	hwt_default_fields(flow, &options);
	return hwt_print_lines(flow, options, out, &error);
}

static enum hwt_status add_to_samples(struct hwt_flow *flow, struct hwt_output *out)
{
	struct hwt_line_options options = { .itrace = { .added_stack_depth = 4,
							.added_branch_count = 4 } };

	hwt_default_fields(flow, &options);
	return flow->recording->samples ? hwt_print_lines(flow, options, out, &error) : HWT_OK;
}

static enum hwt_status fold(struct hwt_flow *flow, struct hwt_output *out)
{
	struct hwt_stack_profile stacks HWT_CLEANUP(hwt_stack_profile_fini) = { 0 };

	(void)out;
	return hwt_stack_profile_collect(&stacks, flow, &error);
}

/* Each kind of sink takes its own path through the engines, and all must count the same. */
static void decode(struct hwt_recording *recording, struct hwt_output *out)
{
	static enum hwt_status (*const sinks[])(struct hwt_flow *,
						struct hwt_output *) = { count, count_ranges, print,
									 add_to_samples, fold };
	struct hwt_flow_options options = { HWT_ENGINE_FAST, 1, 256, .wants_samples = true };
	struct hwt_flow flow HWT_CLEANUP(hwt_flow_fini) = { 0 };
	struct hwt_totals first = { 0 };

	if (hwt_flow_init(&flow, recording, &options, &error) != HWT_OK)
		return;
	for (size_t i = 0; i < HWT_COUNT(sinks) && sinks[i](&flow, out) == HWT_OK; i++) {
		first = i ? first : flow.summary.totals;
		require(flow.summary.totals.instructions == first.instructions);
		require(flow.summary.totals.branches == first.branches);
	}
}

static void read_input(struct hwt_input *input)
{
	struct hwt_recording recording HWT_CLEANUP(hwt_recording_close) = { 0 };
	struct hwt_output out HWT_CLEANUP(hwt_output_fini) = { .name = "nowhere", .fd = nowhere };

	input->search.symfs = "empty";
	if (hwt_recording_open(&recording, input, &error) != HWT_OK)
		return;
	if (!input->raw)
		hwt_print_info(&recording, &out.pending);
	if (recording.perf.events.count)
		hwt_dump_records(&recording.perf, &out, &error);
	decode(&recording, &out);
}

static void fuzz_perf_data(struct hwt_cursor bytes)
{
	write_file("input", bytes);
	read_input(&(struct hwt_input){ .path = "input" });
}

/* The input is the tar, since few changes to compressed bytes would pass their checksum. */
static void fuzz_archive(struct hwt_cursor bytes)
{
	struct hwt_buffer packed HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	require(hwt_compress(bytes, -5, &packed, &error) == HWT_OK);
	fuzz_perf_data(hwt_cursor_of(&packed));
}

/* The size of the code in two bytes, the code, and the trace. */
static void fuzz_engine(struct hwt_cursor bytes, struct hwt_input *input)
{
	write_file("code", hwt_cursor_split(&bytes, hwt_cursor_u16(&bytes)));
	write_file(input->path = "trace", bytes);
	require(hwt_vec_push(&input->images, "code@0x1000"));
	read_input(input);
}

static void fuzz_intel_pt(struct hwt_cursor bytes)
{
	struct hwt_input input HWT_CLEANUP(hwt_input_fini) = { .raw = HWT_PROTOCOL_INTEL_PT };

	fuzz_engine(bytes, &input);
}

/* The size chooses the common settings, and the last byte the rest, as in a test's etm_feature. */
static void fuzz_cs_etm(struct hwt_cursor bytes)
{
	struct hwt_input input HWT_CLEANUP(hwt_input_fini) = { .raw = HWT_PROTOCOL_CS_ETM };
	struct hwt_cursor all = bytes, last = hwt_cursor_split_tail(&all, 1);
	size_t size = hwt_cursor_left(&bytes);
	uint8_t features = hwt_cursor_u8(&last);
	char config[32];

	snprintf(config, sizeof(config), "TRCCONFIGR=%#x",
		 (size & 1 ? 0x1851 : 0x841) | (features & 8 ? 0x16700 | (size & 2 ? 6 : 0) : 0));
	require(hwt_vec_push(&input.registers, config));
	if (features & 1)
		require(hwt_vec_push(&input.registers, "TRCDEVARCH=0x47705a13"));
	if (features & 2)
		require(hwt_vec_push(&input.registers, "TRCIDR8=8") &&
			hwt_vec_push(&input.registers, "TRCIDR0=0x08000ea1"));
	input.cpu_model = features & 4 ? "Cortex-M55" : NULL;
	fuzz_engine(bytes, &input);
}

/* A record's type in one byte, and its body. */
static void fuzz_metadata(struct hwt_cursor bytes)
{
	struct hwt_metadata metadata HWT_CLEANUP(hwt_metadata_fini) = { 0 };
	struct hwt_buffer out HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record record = { .type = hwt_cursor_u8(&bytes) };

	record.data = bytes;
	if (hwt_metadata_add_record(&metadata, &record, &error) != HWT_OK)
		return;
	if (metadata.protocol)
		hwt_print_trace_settings(&metadata, &out);
	hwt_print_id_index(&metadata.id_index, &out);
	if (metadata.pt.conv.valid)
		hwt_ns_to_ticks(&metadata.pt.conv, hwt_ticks_to_ns(&metadata.pt.conv, UINT32_MAX));
}

static void fuzz_frames(struct hwt_cursor bytes)
{
	struct hwt_buffer one HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer frames HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t sizes[HWT_TRACE_ID_COUNT] = { 0 };
	uint8_t counted = 0;

	hwt_frames_count(bytes, &counted, sizes);
	for (uint8_t id = 1, current = 0; id < HWT_TRACE_ID_COUNT; id++, current = one.size = 0) {
		hwt_frames_unpack(bytes, id, &current, &one);
		require(one.size == sizes[id] && current == counted);
	}
	hwt_frames_pack(bytes, 0x10, &frames);
	hwt_frames_unpack(hwt_cursor_of(&frames), 0x10, &(uint8_t){ 0 }, &one);
	require(one.size == hwt_cursor_left(&bytes) &&
		(!one.size || !memcmp(one.bytes, bytes.at, one.size)));

	for (enum hwt_port_form form = HWT_PORT_PLAIN; form <= HWT_PORT_DSTREAM; form++) {
		struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { .name = "frames" };
		struct hwt_output out HWT_CLEANUP(hwt_output_fini) = { .is_corked = true };

		hwt_buffer_put(&in.ahead, bytes.at, hwt_cursor_left(&bytes));
		hwt_port_copy_frames(&in, form, &out, &error);
	}
}

/* The files of a snapshot, with a form feed after each. */
static void fuzz_ini(struct hwt_cursor bytes)
{
	static const char *const names[] = { "snapshot.ini", "cpu.ini",	 "etm.ini",  "itm.ini",
					     "trace.ini",    "code.bin", "trace.bin" };

	for (size_t i = 0; i < HWT_COUNT(names); i++)
		write_file(names[i], hwt_text_until(&bytes, '\f'));
	read_input(&(struct hwt_input){ .path = "." });
}

/* And the two other lists of functions. */
static void fuzz_jitdump(struct hwt_cursor bytes)
{
	struct hwt_jitdump dump HWT_CLEANUP(hwt_jitdump_fini) = { 0 };
	struct hwt_symbols symbols HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	hwt_jitdump_parse(&dump, bytes, "jitdump", &error);
	hwt_kallsyms_load(&symbols, bytes, NULL, 0, &error);
	hwt_vec_each(function, &dump.functions)
		hwt_symbols_append(&symbols, function->address, hwt_cursor_left(&function->code),
				   function->name, &error);
	hwt_perf_map_parse(&symbols, bytes, &(size_t){ 0 }, &error);
	hwt_symbols_finish(&symbols);
	for (size_t i = 1; i < symbols.list.count; i++)
		require(symbols.list.items[i - 1].end <= symbols.list.items[i].start);
}

static void fuzz_events(struct hwt_cursor bytes)
{
	struct hwt_event_list list HWT_CLEANUP(hwt_events_fini) = { 0 };
	char *text = strndup((const char *)bytes.at, hwt_cursor_left(&bytes));

	if (text && hwt_events_parse(&list, text, &error) == HWT_OK) {
		hwt_vec_each(spec, &list.specs)
			require(spec->leader < list.specs.count && *spec->name);
	}
	free(text);
}

static void read_counts(struct hwt_cursor body, struct hwt_cursor sources)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer frame HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_text(&file, HWT_COUNTS_MAGIC);
	hwt_buffer_u32(&file, 1);
	require(hwt_compress(body, -5, &file, &error) == HWT_OK);
	require(hwt_compress(sources, -5, &frame, &error) == HWT_OK);
	hwt_put_skippable_frame(hwt_cursor_of(&frame), &file);
	if (hwt_counts_decode(&counts, hwt_cursor_of(&file), "counts", &error) != HWT_OK)
		return;
	hwt_counts_complete(&counts);

	size_t incomplete = 0;
	for (size_t next = 0; hwt_counts_sources_next_missing(&counts.sources, &next, &error);)
		incomplete++;
	require(incomplete == counts.sources.incomplete);
}

/* Each of a counts file's two frames, before it is compressed. */
static void fuzz_counts(struct hwt_cursor bytes)
{
	static const uint8_t no_binaries[16];

	read_counts(bytes, hwt_text_of(""));
	read_counts(hwt_cursor_over(no_binaries, sizeof(no_binaries)), bytes);
}

static void fuzz_linux_image(struct hwt_cursor bytes)
{
	struct hwt_buffer kallsyms HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	require(hwt_linux_image_symbols(bytes, &kallsyms) || !kallsyms.size);
}

/* A whole ELF file, which libelf wants aligned and writable. */
static void fuzz_eh_frame(struct hwt_cursor bytes)
{
	struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_fdes fdes HWT_CLEANUP(hwt_fdes_fini) = { 0 };

	hwt_buffer_put(&file, bytes.at, hwt_cursor_left(&bytes));
	if (hwt_elf_open_memory(&elf, file.bytes, file.size, "file", &error) == HWT_OK)
		require(hwt_eh_frame_list(&elf, &fdes, &error) == HWT_OK);
}

/* The names are also spelled, as they would be for a report. */
static void fuzz_pclntab(struct hwt_cursor bytes)
{
	const GElf_Shdr text = { .sh_addr = 0x401000, .sh_offset = 0x1000, .sh_size = 0x100 };
	struct hwt_symbols symbols HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	require(hwt_pclntab_parse(&symbols, bytes, &text, &error) == HWT_OK);
	hwt_vec_each(symbol, &symbols.list)
		require(symbol->end <= 0x1100 && hwt_symbol_name(symbol));
}

/* A block takes at least four bytes, so no count in the map can ask for much memory. */
static void fuzz_bb_addr_map(struct hwt_cursor bytes)
{
	struct hwt_mapped_blocks blocks = { 0 };
	size_t size = hwt_cursor_left(&bytes);

	while (hwt_cursor_left(&bytes) &&
	       hwt_bb_addr_map_next(&bytes, 8, &blocks, &error) == HWT_OK)
		require(blocks.count && blocks.count <= size / 4);
	hwt_vec_fini(&blocks);
}

static void fuzz_user_log_line(struct hwt_cursor line)
{
	struct hwt_buffer code HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	while (hwt_cursor_left(&line)) {
		struct hwt_log_item item = hwt_log_next_item(&line);

		if (item.kind == HWT_LOG_CODE)
			hwt_log_take_code(&item, &code);
		else if (item.kind == HWT_LOG_SIGNAL)
			require(hwt_log_parse_signal(item.text, 1).code < NSIG);
	}
}

/* Each line is read as one of qemu-system's, and as one of qemu-user's. */
static void fuzz_qemu_log(struct hwt_cursor bytes)
{
	for (bool follows_reset = false; hwt_cursor_left(&bytes);) {
		struct hwt_cursor line = hwt_text_line(&bytes);

		follows_reset = hwt_system_parse_line(line, follows_reset).kind == HWT_LINE_RESET;
		fuzz_user_log_line(line);
	}
}

/* An instruction must not depend on the bytes after it, and the table must agree with Zydis. */
static void check_x86(struct hwt_cursor bytes, enum hwt_mode mode)
{
	struct hwt_cursor code = bytes, by_zydis = bytes;
	struct hwt_insn insn, again;
	bool is_valid = hwt_insn_next(&code, mode, &insn);

	require(*hwt_x86_spell(bytes, mode, 0).text);
	if (mode == HWT_MODE_X86_64) {
		require(hwt_x86_next_with_key(&by_zydis, mode, &again, &(size_t){ 0 }) == is_valid);
		require(!is_valid || !memcmp(&insn, &again, sizeof(insn)));
	}
	if (!is_valid)
		return;
	require(insn.size <= 15 && code.at == bytes.at + insn.size);
	code = hwt_cursor_over(bytes.at, insn.size);
	require(hwt_insn_next(&code, mode, &again) && !memcmp(&insn, &again, sizeof(insn)));
	code = hwt_cursor_over(bytes.at, insn.size - 1u);
	require(!hwt_insn_next(&code, mode, &again));
}

static void fuzz_x86(struct hwt_cursor bytes)
{
	for (enum hwt_mode mode = HWT_MODE_X86_64; mode <= HWT_MODE_X86_16; mode++)
		check_x86(bytes, mode);
}

static void say_nothing(const char *text)
{
	(void)text;
}

/*
 * The bytes are what GDB sends. The trace is of A32 code that calls T32 code, which calls A32 code.
 */
static void fuzz_gdb_packets(struct hwt_cursor bytes)
{
	static const uint32_t code[] = { 0xfa000000, 0xeafffffe, 0xf101b510, 0xf0000102,
					 0xbd10e802, 0xe3a00001, 0xe12fff1e };
	static const char trace[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x82\0\x08\0\0\x20"
				    "\xf7\xf7\xf7\x9b\x09\x10\0\0\xf7\x9a\x01\x08\0\0\xf7";
	const struct hwt_session_options options = {
		.names = { &(struct hwt_input_name){ .path = "trace" }, 1, 1 },
		.input = { .images = { &(const char *){ "code@0x1000" }, 1, 1 },
			   .raw = HWT_PROTOCOL_CS_ETM,
			   .registers = { &(const char *){ "TRCCONFIGR=0x1" }, 1, 1 } },
		.jobs = 1,
	};

	write_file("code", hwt_cursor_over(code, sizeof(code)));
	write_file("trace", hwt_cursor_over(trace, sizeof(trace) - 1));
	write_file("packets", bytes);

	struct hwt_session *session HWT_CLEANUP(hwt_session_destroy) =
		hwt_session_create(&options, NULL);
	int in HWT_CLEANUP(hwt_close) = open("packets", O_RDONLY);
	const struct hwt_replay_request request = { in, nowhere, .observer.say = say_nothing };
	require(session && hwt_session_replay(session, &request, &error) == HWT_OK);
}

/*
 * Each line is a request. Here they get their checksums, which mutation would seldom leave right.
 */
static void fuzz_gdb_requests(struct hwt_cursor bytes)
{
	struct hwt_buffer packets HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	while (hwt_cursor_left(&bytes))
		hwt_packet_put(&packets, hwt_text_until(&bytes, '\n'));
	fuzz_gdb_packets(hwt_cursor_of(&packets));
}

static void (*target)(struct hwt_cursor bytes);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct {
		const char *name;
		void (*fuzz)(struct hwt_cursor bytes);
	} targets[] = {
		{ "perf_data", fuzz_perf_data },     { "metadata", fuzz_metadata },
		{ "frames", fuzz_frames },	     { "intel_pt", fuzz_intel_pt },
		{ "cs_etm", fuzz_cs_etm },	     { "ini", fuzz_ini },
		{ "jitdump", fuzz_jitdump },	     { "archive", fuzz_archive },
		{ "events", fuzz_events },	     { "counts", fuzz_counts },
		{ "linux_image", fuzz_linux_image }, { "eh_frame", fuzz_eh_frame },
		{ "pclntab", fuzz_pclntab },	     { "bb_addr_map", fuzz_bb_addr_map },
		{ "qemu_log", fuzz_qemu_log },	     { "x86", fuzz_x86 },
		{ "gdb_packets", fuzz_gdb_packets }, { "gdb_requests", fuzz_gdb_requests },
		{ "guest", fuzz_perf_data }, /* with the seeds of whole machines */
	};
	const char *name = getenv("HWTRACE_FUZZ");

	(void)argc, (void)argv;
	for (size_t i = 0; name && i < HWT_COUNT(targets); i++) {
		if (strcmp(name, targets[i].name) == 0)
			target = targets[i].fuzz;
	}
	nowhere = open("/dev/null", O_WRONLY);
	require(target && nowhere >= 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target(hwt_cursor_over(bytes, size));
	return 0;
}
