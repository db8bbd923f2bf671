# shellcheck shell=bash disable=SC2154
# Inputs of every kind, for the tests in this folder.

# build_program NAME [FLAG...]: calls `first` 100 times, and then `second` 5 times.
build_program() {
	cat >program.c <<-'END'
		__attribute__((noinline)) int first(int x) { return x + 1; }
		__attribute__((noinline)) int second(int x) { return x + 2; }
		void _start(void)
		{
			int sum = 0;
			for (int i = 0; i < 100; i++) sum = first(sum);
			for (int i = 0; i < 5; i++) sum = second(sum);
		#ifdef __x86_64__
			__asm__ volatile("mov $60, %eax; xor %edi, %edi; syscall");
		#else
			__asm__ volatile("mov x8, 93; mov x0, 0; svc 0");
		#endif
		}
	END
	"${compiler:-$arch-linux-gnu-gcc}" -g -static -nostdlib "${@:2}" program.c -o "$1"
}

# Makes `program`, its recording `perf.data`, and its counts file `counts`.
record_program() {
	use_arch "$1"
	build_program program
	record -- ./program
	run 0 hwtrace export --format counts -o counts
}

# The folder `snap`. Its code is `bl 1008; svc 0; ret`, and each of its two buffers runs that once.
make_snapshot() {
	mkdir snap
	printf '\x02\0\0\x94\x01\0\0\xd4\xc0\x03\x5f\xd6' >snap/code.bin
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x85\0\x08\0\0\0\0\0\0\x30\xf7\xf7\x06\x05\x95\x02' |
		tee snap/a.bin >snap/b.bin
	printf '%s\n' '[snapshot]' version=1.0 '[device_list]' {cpu_a=cpu_a,cpu_b=cpu_b,etm_a=etm_a,etm_b=etm_b}.ini \
		'[trace]' metadata=trace.ini >snap/snapshot.ini
	printf '%s\n' '[trace_buffers]' buffers=a,b '[a]' name=a file=a.bin format=source_data \
		'[b]' name=b file=b.bin format=source_data '[source_buffers]' etm_a=a etm_b=b \
		'[core_trace_sources]' cpu_a=etm_a cpu_b=etm_b >snap/trace.ini
	local side
	for side in a b; do
		printf '%s\n' '[device]' name=cpu_$side class=core type=Cortex-A53 '[dump1]' file=code.bin \
			address=0x1000 >snap/cpu_$side.ini
		printf '%s\n' '[device]' name=etm_$side class=trace_source type=ETM4 '[regs]' TRCCONFIGR=0x1001 \
			TRCTRACEIDR=0x1$side TRCIDR0=0x28000ea1 TRCIDR1=0x4100f400 TRCIDR2=0x488 >snap/etm_$side.ini
	done
}

# shellcheck disable=SC2034 # for the tests
bare="snap/a.bin --raw cs_etm --image snap/code.bin@0x1000"
