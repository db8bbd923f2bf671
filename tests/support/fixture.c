#include "tests/support/fixture.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decoders/intel-pt/intel_pt.h"

#define PMU_TYPE 9
#define MOST_CPUS 128
#define LARGEST_SEED HWT_KIB(6)

struct fixture fixture;

static char folder[32], path[64];
static struct hwt_perf_writer writer;
static bool is_open;
static uint64_t ring_offsets[MOST_CPUS + 1];
static struct hwt_buffer out, errors;

static struct hwt_buffer seed_code; /* its size, and then the code */

void fixture_keep_seed(const char *kind, const struct hwt_buffer *start, const void *bytes,
		       size_t size)
{
	char name[PATH_MAX];

	snprintf(name, sizeof(name), "%s/tests/seeds/%s/%" PRIx64, HWTRACE_BUILD, kind,
		 hwt_hash_bytes(bytes, size));

	/* No Image is that small. */
	FILE *file =
		size <= LARGEST_SEED || strcmp(kind, "linux_image") == 0 ? fopen(name, "w") : NULL;
	if (!file)
		return;
	if (start && start->size)
		fwrite(start->bytes, 1, start->size, file);
	if (size)
		fwrite(bytes, 1, size, file);
	fclose(file);
}

static void keep_recording_as_seed(void)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	assert_ok(hwt_read_whole(path, &bytes, err));
	fixture_keep_seed("perf_data", NULL, bytes.bytes, bytes.size);
}

static void keep_metadata_as_seed(void)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_u8(&body, HWT_RECORD_AUXTRACE_INFO);
	hwt_buffer_u64(&body, fixture.metadata.protocol);
	if (fixture.metadata.protocol == HWT_PROTOCOL_INTEL_PT)
		hwt_pt_metadata_encode(&fixture.metadata.pt, &body);
	else
		hwt_etm_metadata_encode(&fixture.metadata.etm, &body);
	fixture_keep_seed("metadata", NULL, body.bytes, body.size);
}

static void forget_recording(void)
{
	if (is_open)
		close(writer.out.fd);
	is_open = false;
	hwt_perf_writer_fini(&writer);
	hwt_metadata_fini(&fixture.metadata);
	for (size_t i = 0; i < HWT_COUNT(fixture.events); i++)
		hwt_vec_fini(&fixture.events[i].ids);
	memset(ring_offsets, 0, sizeof(ring_offsets));
}

void fixture_new(enum hwt_protocol protocol, uint64_t config)
{
	const struct hwt_time_conv conv = { .valid = true, .mult = 1 };
	const struct perf_event_attr common = {
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			       PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = 1,
		.exclude_kernel = 1,
	};

	forget_recording();
	fixture = (struct fixture){
		.events = { { .attr = common }, { .attr = common } },
		.metadata = { .protocol = protocol,
			      .conv = conv,
			      .etm = { .version = 1, .pmu_type = PMU_TYPE } },
		.time = 1,
	};
	fixture.metadata.pt = (struct hwt_pt_metadata){ .pmu_type = PMU_TYPE,
							.conv = conv,
							.switches = HWT_PT_SWITCHES_PER_TASK };
	fixture.events[FIXTURE_TRACE_EVENT].attr.type = PMU_TYPE;
	fixture.events[FIXTURE_TRACE_EVENT].attr.config = config;
	fixture.events[FIXTURE_TRACKING_EVENT].attr.type = PERF_TYPE_SOFTWARE;
	fixture.events[FIXTURE_TRACKING_EVENT].attr.mmap = 1;
	for (size_t i = 0; i < HWT_COUNT(fixture.events); i++)
		assert_true(hwt_vec_push(&fixture.events[i].ids, i + 1));
}

struct hwt_etm_cpu *fixture_add_cpu(int cpu)
{
	struct hwt_etm_cpu unit = {
		.cpu = cpu,
		.kind = HWT_ETM_V4,
		.config = hwt_etm_config_register(fixture.events[FIXTURE_TRACE_EVENT].attr.config) |
			  HWT_TRCCONFIGR_CONTEXT_ID,
		.idr0 = 0x28000ea1,
		.idr1 = 0x4100f421,
		.idr2 = 0x20001088,
		.trace_id = hwt_legacy_trace_id(cpu),
		.timestamp_source = 1,
	};

	assert_true(hwt_vec_reserve(&fixture.metadata.etm.cpus, MOST_CPUS));
	assert_true(hwt_vec_push(&fixture.metadata.etm.cpus, unit));
	return hwt_vec_last(&fixture.metadata.etm.cpus);
}

static void make_folder(void)
{
	if (*folder)
		return;
	snprintf(folder, sizeof(folder), "fixture.XXXXXX");
	assert_non_null(mkdtemp(folder));
	snprintf(path, sizeof(path), "%s/perf.data", folder);
}

void fixture_begin(const void *code, size_t size)
{
	make_folder();
	assert_ok(hwt_perf_writer_init(&writer, open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600),
				       path, fixture.events, 2, err));
	is_open = true;
	keep_metadata_as_seed();
	seed_code.size = 0;
	hwt_buffer_uint(&seed_code, size, 2);
	hwt_buffer_put(&seed_code, code, size);
	assert_ok(hwt_metadata_write(&fixture.metadata, &writer, err));
	fixture_record((struct hwt_record){ .type = PERF_RECORD_COMM, .comm = "test" }, 0,
		       FIXTURE_PID);
	if (size)
		fixture_record((struct hwt_record){ .type = HWT_RECORD_CODE,
						    .value = FIXTURE_CODE,
						    .data = hwt_cursor_over(code, size) },
			       0, FIXTURE_PID);
}

void fixture_record(struct hwt_record record, int cpu, int tid)
{
	size_t event = record.type == PERF_RECORD_AUX || record.type == HWT_RECORD_HW_ID
			       ? FIXTURE_TRACE_EVENT
			       : FIXTURE_TRACKING_EVENT;

	int pid = record.sample.pid ? record.sample.pid : FIXTURE_PID;

	record.sample = (struct hwt_sample_id){ pid, tid, cpu, fixture.time++, event + 1 };
	if (!record.pid) {
		record.pid = FIXTURE_PID;
		record.tid = tid;
	}
	assert_ok(hwt_perf_write_record(&writer, event, &record, err));
}

void fixture_sample(size_t event, int cpu, uint64_t ip)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const uint64_t fields[] = { event + 1, ip, FIXTURE_PID | (uint64_t)FIXTURE_PID << 32,
				    fixture.time++, (uint32_t)cpu };

	hwt_buffer_put(&body, fields, sizeof(fields));
	assert_ok(hwt_perf_write_raw(&writer, PERF_RECORD_SAMPLE,
				     fixture.samples_guest ? PERF_RECORD_MISC_GUEST_KERNEL
							   : PERF_RECORD_MISC_USER,
				     &body, err));
}

void fixture_trace(struct fixture_trace trace)
{
	const struct hwt_cursor parts[2] = { hwt_cursor_over(trace.bytes, trace.size),
					     hwt_cursor_over(NULL, 0) };
	uint64_t *offset = &ring_offsets[trace.per_thread ? MOST_CPUS : trace.cpu];
	*offset += trace.skipped;

	struct hwt_auxtrace_record header = { trace.size, *offset, trace.reference, trace.idx,
					      trace.per_thread ? HWT_NONE : trace.cpu };

	fixture_record((struct hwt_record){ .type = PERF_RECORD_AUX,
					    .aux = { *offset, trace.size, trace.flags } },
		       trace.cpu, FIXTURE_PID);
	if (!trace.unsaved)
		assert_ok(hwt_perf_write_trace(
			&writer, header, trace.cpu_wide ? HWT_NONE : FIXTURE_PID, parts, err));
	*offset += trace.size;
	if (fixture.metadata.protocol == HWT_PROTOCOL_INTEL_PT)
		fixture_keep_seed("intel_pt", &seed_code, trace.bytes, trace.size);
	else if (trace.flags & HWT_AUX_FLAG_RAW)
		fixture_keep_seed("cs_etm", &seed_code, trace.bytes, trace.size);
	else
		fixture_keep_seed("frames", NULL, trace.bytes, trace.size);
}

static const char *slurp(const char *name, struct hwt_buffer *text)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	char full[64];

	snprintf(full, sizeof(full), "%s/%s", folder, name);
	text->size = 0;
	assert_ok(hwt_file_open(&file, full, err));
	assert_ok(hwt_file_read(&file, 0, file.size, text, err));
	unlink(full);
	return hwt_buffer_string(text);
}

const char *fixture_path(void)
{
	return path;
}

void fixture_file(const char *name, const void *bytes, size_t size)
{
	char full[128];

	make_folder();
	snprintf(full, sizeof(full), "%s/%s", folder, name);

	FILE *file = fopen(full, "w");
	assert_non_null(file);
	assert_int_equal(fwrite(bytes, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
	fixture_keep_seed(strcmp(name, "perf.data") == 0 ? "perf_data" : "jitdump", NULL, bytes,
			  size);
}

void fixture_kcore(const char *name, uint16_t machine, uint64_t address, const void *code,
		   size_t size)
{
	struct hwt_buffer core HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const Elf64_Ehdr header = {
		.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
	};
	const Elf64_Phdr load = {
		PT_LOAD, PF_R | PF_X, sizeof(header) + sizeof(load), address, 0, size, size, 1
	};

	hwt_buffer_put(&core, &header, sizeof(header));
	hwt_buffer_put(&core, &load, sizeof(load));
	hwt_buffer_put(&core, code, size);
	fixture_file(name, core.bytes, core.size);
}

int fixture_shell(const char *command)
{
	char line[2048];

	make_folder();
	if (is_open) {
		assert_ok(hwt_perf_writer_finish(&writer, &(struct hwt_features){ 0 }, err));
		close(writer.out.fd);
		is_open = false;
		keep_recording_as_seed();
	}
	snprintf(line, sizeof(line),
		 "cd %s && export HOME=$PWD PATH='%s':$PATH guests='%s/tests/guests' && %s", folder,
		 HWTRACE_BUILD, HWTRACE_BUILD, command);

	int status = system(line); // NOLINT(cert-env33-c): the test's own words

	/* WEXITSTATUS gives 0 for a command that a signal killed. */
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

const char *fixture_run(const char *arguments)
{
	char command[1024];

	snprintf(command, sizeof(command), "timeout 60 hwtrace %s >out 2>err", arguments);
	fixture.status = fixture_shell(command);
	fixture.err = slurp("err", &errors);
	if (fixture.status > 2 || strstr(fixture.err, "Sanitizer") ||
	    strstr(fixture.err, "runtime error"))
		fail_msg("hwtrace %s gave status %d:\n%s", arguments, fixture.status, fixture.err);
	return fixture.out = slurp("out", &out);
}

static void shorten_line(const char *line, struct hwt_buffer *to)
{
	const char *code = strstr(line, " code ");

	if (strstr(line, "instruction trace error") && code) {
		hwt_buffer_printf(to, "gap %c\n", code[strlen(" code ")]);
		return;
	}
	for (line += strspn(line, " "); *line;) {
		size_t length = strcspn(line, " ");

		hwt_buffer_put(to, line, length);
		line += length + strspn(line + length, " ");
		hwt_buffer_u8(to, *line ? ' ' : '\n');
	}
}

void fixture_expect_of(const char *engine, const char *arguments, const char *expected)
{
	static const char *const cuts[] = { "--segment-size 0 -j1", "--segment-size 1 -j2" };

	for (size_t i = 0; i < HWT_COUNT(cuts); i++) {
		struct hwt_buffer shortened HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		char command[256];

		snprintf(command, sizeof(command), "decode --engine %s %s %s", engine, cuts[i],
			 arguments);
		for (char *rest = (char *)fixture_run(command), *line;
		     (line = strsep(&rest, "\n"));)
			shorten_line(line, &shortened);
		if (strcmp(hwt_buffer_string(&shortened), expected) != 0)
			fail_msg("%s gave:\n%s\nand not:\n%s\n%s", command,
				 hwt_buffer_string(&shortened), expected, fixture.err);
	}
}

static bool has_reference(void)
{
	return fixture.metadata.protocol != HWT_PROTOCOL_INTEL_PT || hwt_intel_pt_has_library();
}

void fixture_expect(const char *arguments, const char *expected)
{
	if (has_reference())
		fixture_expect_of("reference", arguments, expected);
	fixture_expect_of("auto", arguments, expected);
}

void fixture_expect_archived(const char *code, const char *arguments, const char *expected)
{
	char words[256];

	snprintf(words, sizeof(words), "%s %s", code, arguments);
	fixture_expect(words, expected);
	snprintf(words, sizeof(words), "archive -o once %s", code);
	fixture_run(words);
	fixture_run("archive -i once -o twice");
	snprintf(words, sizeof(words), "-i twice %s", arguments);
	fixture_expect_of("auto", words, expected);
	assert_int_equal(
		fixture_shell("for a in once twice; do zstd -qdf $a -o " HWTRACE_BUILD
			      "/tests/seeds/archive/$(cksum <$a | tr -d ' '); done; rm once twice"),
		0);
}

void fixture_expect_instructions(unsigned instructions, unsigned branches, unsigned gaps)
{
	char expected[128];

	snprintf(expected, sizeof(expected),
		 "\"instructions\": %u,\n  \"branches\": %u,\n  \"gaps\": %u,", instructions,
		 branches, gaps);
	if (has_reference()) {
		fixture_run("report --format json --engine reference");
		assert_contains(fixture.out, expected);
	}
	fixture_run("report --format json --segment-size 1");
	assert_contains(fixture.out, expected);
}

static int remove_fixture(void **state)
{
	(void)state;
	forget_recording();
	hwt_buffer_fini(&out);
	hwt_buffer_fini(&errors);
	hwt_buffer_fini(&seed_code);
	return *folder ? fixture_shell("rm -r \"$PWD\"") : 0;
}

int main(void)
{
	return unit_run_all(remove_fixture);
}

const char *fixture_emulate(const char *arch, const char *options, const char *guest,
			    const char *arguments)
{
	char command[PATH_MAX];

	snprintf(command, sizeof(command), "command -v qemu-%s >/dev/null && test -x $guests/%s-%s",
		 arch, guest, arch);
	if (fixture_shell(command)) {
		print_message("skipped: qemu-%s or a compiler for it is not installed\n", arch);
		skip();
	}
	snprintf(command, sizeof(command),
		 "rm -f perf.data && hwtrace record --emulate %s -- $guests/%s-%s %s >log 2>&1",
		 options, guest, arch, arguments);
	assert_int_equal(fixture_shell(command), 0);
	return fixture_path();
}
