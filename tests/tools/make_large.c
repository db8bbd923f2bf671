/*
 * make-large KIND COUNT FILE
 *
 * Writes an Intel PT recording that is large in one way, and prints how many instructions it has.
 *
 *   mebibytes    of trace, from one thread
 *   cpus         each with a mebibyte of trace, or past 1,024 of them, with a little
 *   threads      each of which runs
 *   mappings     side by side within one giant mapping; each is run
 *   remappings   of one address; each is run
 *   generations  of processes, each forked from the last, with more code
 *   calls        deep, none of which returns
 */
#include <fcntl.h>
#include <stdio.h>

#include "metadata/metadata.h"

#define PID 100
#define CODE 0x10000
#define RECURSION (CODE + 8)
#define BUFFER_SIZE HWT_MIB(1)
#define TNTS_PER_SYNC 4000

static const uint8_t code[] = {
	0x75, 0xfe,		      /* 0: jnz 0 */
	0x0f, 0x05,		      /* syscall */
	0x90, 0x90, 0x90, 0x90,	      /* padding */
	0x74, 0xf8,		      /* 8: jz 2 */
	0xe8, 0xf9, 0xff, 0xff, 0xff, /* call 8 */
};

static struct hwt_perf_writer writer;
static struct hwt_buffer trace;
static struct hwt_error error;
static uint64_t now, ring_offset, instructions;

static void check(enum hwt_status status)
{
	if (status != HWT_OK)
		exit(fprintf(stderr, "make-large: %s\n", error.message) > 0);
}

static void record(struct hwt_record what, int cpu, int pid, int tid)
{
	what.sample = (struct hwt_sample_id){ pid, tid, cpu, ++now, 0 };
	what.pid = pid;
	what.tid = tid;
	check(hwt_perf_write_record(&writer, 0, &what, &error));
}

static void map_code(int pid, uint64_t address)
{
	record((struct hwt_record){ .type = HWT_RECORD_CODE,
				    .value = address,
				    .data = hwt_cursor_over(code, sizeof(code)) },
	       0, pid, pid);
}

static void switch_to(int cpu, int pid, int tid)
{
	record((struct hwt_record){ .type = PERF_RECORD_SWITCH }, cpu, pid, tid);
}

static void save(int cpu)
{
	const struct hwt_cursor parts[2] = { hwt_cursor_of(&trace), hwt_cursor_over(NULL, 0) };
	struct hwt_auxtrace_record header = {
		.offset = ring_offset, .reference = now, .idx = cpu, .cpu = cpu
	};

	check(hwt_buffer_check(&trace, &error));
	if (trace.size)
		check(hwt_perf_write_trace(&writer, header, HWT_NONE, parts, &error));
	ring_offset += trace.size;
	trace.size = 0;
}

/* Enters at `address`, and leaves by the system call after so many TNT packets of six branches. */
static void run(int cpu, uint64_t address, size_t packets)
{
	bool recurses = address == RECURSION;

	for (int i = 0; i < 8; i++)
		hwt_buffer_uint(&trace, 0x8202, 2);	 /* PSB */
	hwt_buffer_u64(&trace, 0x19 | ++now << 8);	 /* TSC */
	hwt_buffer_u32(&trace, 0x01992302);		 /* PSBEND, MODE.Exec */
	hwt_buffer_uint(&trace, 0x71 | address << 8, 7); /* TIP.PGE */
	for (size_t i = 0; i < packets; i++)
		hwt_buffer_u8(&trace, recurses ? 0x80 : 0xfe);
	hwt_buffer_uint(&trace, recurses ? 0x0106 : 0x0104, 2); /* one more branch, and TIP.PGD */
	instructions += (recurses ? 12 : 6) * packets + 2;
	if (trace.size >= BUFFER_SIZE)
		save(cpu);
}

static void run_a_mebibyte(int cpu)
{
	do
		run(cpu, CODE, TNTS_PER_SYNC);
	while (trace.size);
}

static void add_mebibyte(int number, int count)
{
	(void)number, (void)count;
	run_a_mebibyte(0);
}

static void add_cpu(int cpu, int count)
{
	ring_offset = 0;
	switch_to(cpu, PID, PID + cpu);
	if (count <= 1024)
		run_a_mebibyte(cpu);
	else
		run(cpu, CODE, 1);
	save(cpu);
}

static void add_thread(int number, int count)
{
	(void)count;
	switch_to(0, PID, PID + number);
	run(0, CODE, 1);
}

static void add_mapping(int number, int count)
{
	uint64_t address = CODE + 4096 * (uint64_t)(number + 1);

	(void)count;
	if (!number)
		record((struct hwt_record){ .type = PERF_RECORD_MMAP,
					    .mmap = { address, HWT_BIT(40), .path = "//anon" } },
		       0, PID, PID);
	map_code(PID, address);
	run(0, address, 1);
}

static void add_remapping(int number, int count)
{
	(void)number, (void)count;
	map_code(PID, CODE);
	run(0, CODE, 1);
}

static void add_generation(int number, int count)
{
	int pid = PID + number + 1;

	(void)count;
	record((struct hwt_record){ .type = PERF_RECORD_FORK, .parent = { pid - 1, pid - 1 } }, 0,
	       pid, pid);
	map_code(pid, 2 * CODE);
	switch_to(0, pid, pid);
	run(0, CODE, 1);
}

static void add_call(int number, int count)
{
	if (!number)
		run(0, RECURSION, (size_t)count / 6);
}

static void begin(const char *path)
{
	static struct hwt_perf_event event = {
		.attr = { .type = 9,
			  .config = HWT_PT_CONFIG_TSC,
			  .mmap = 1,
			  .exclude_kernel = 1,
			  .sample_id_all = 1,
			  .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU },
	};
	struct hwt_metadata metadata = {
		.protocol = HWT_PROTOCOL_INTEL_PT,
		.pt = { .pmu_type = 9,
			.conv = { .valid = true, .mult = 1 },
			.switches = HWT_PT_SWITCHES_PER_TASK },
	};

	check(hwt_perf_writer_init(&writer, open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600), path,
				   &event, 1, &error));
	check(hwt_metadata_write(&metadata, &writer, &error));
	record((struct hwt_record){ .type = PERF_RECORD_COMM, .comm = "large" }, 0, PID, PID);
	map_code(PID, CODE);
	switch_to(0, PID, PID);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*add)(int number, int count);
	} kinds[] = {
		{ "mebibytes", add_mebibyte },	 { "cpus", add_cpu },
		{ "threads", add_thread },	 { "mappings", add_mapping },
		{ "remappings", add_remapping }, { "generations", add_generation },
		{ "calls", add_call },
	};

	for (size_t i = 0; argc == 4 && i < HWT_COUNT(kinds); i++) {
		int count = (int)strtol(argv[2], NULL, 0);

		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		begin(argv[3]);
		for (int number = 0; number < count; number++)
			kinds[i].add(number, count);
		save(0);
		check(hwt_perf_writer_finish(&writer, &(struct hwt_features){ 0 }, &error));
		printf("%" PRIu64 "\n", instructions);
		return 0;
	}
	return 2;
}
