# shellcheck shell=bash disable=SC2154
# Linux, from its first instruction. These have the virtual machine's kernel, but not the machine.
# shellcheck source=tests/machines/lib.sh
source "$source_dir/tests/machines/lib.sh"
# shellcheck source=tests/machines/linux.sh
source "$source_dir/tests/machines/linux.sh"

[[ ! -e $build/vm-aarch64.missing ]] || skip "$(cat "$build/vm-aarch64.missing")"

# With a thread for each CPU, QEMU can keep a stale translation of code that the kernel patches.
boot_options=(-accel "tcg,thread=single")

function_counts() {
	reported '.functions[] | "\(.name) \(.instructions)"' --strict "$@" | sort
}

aarch64_vm_boot_to_init() {
	use_linux "$source_dir/build-vm/aarch64" cryptomgr.notests <<<'busybox head -n 600 /proc/kallsyms'
	record -- "${machine[@]}" "${boot_options[@]}"
	expect_in console "init is running"
	expect_equal "$(reported '[.gaps, [.streams[].cpu]]' --strict)" "[0,[0,1]]"

	# The first instruction is that of QEMU's boot loader, and the kernel starts with its MMU off.
	head -n 4 <(hwtrace decode -C 0 -F flags,addr,sym 2>err) >start
	expect_in start " 40000000 " "primary_entry"

	run 0 hwtrace export --format flamegraph -o boot.svg
	expect_in boot.svg start_kernel secondary_start_kernel do_one_initcall kernel_init
	stacks --tid 1
	expect_in stacks "ret_from_fork;kernel_init;kernel_init_freeable;do_one_initcall" \
		"el0t_64_sync;el0t_64_sync_handler;el0_svc;do_el0_svc;"

	# The names that were found in the Image are those that the kernel itself listed. They also do
	# for a boot at another address, and without _text, which some kernels leave out.
	grep -E '^ffff[0-9a-f]{12} ' console | grep -v '_text.$' | sed -E '$ s/ [tT] / d /; s/^ffff../ffff12/' >kallsyms
	function_counts --kallsyms kallsyms | grep -v '^\[unknown' >given
	(($(wc -l <given) > 50)) || fail "too few functions have names: $(cat report.err)"
	function_counts >own
	expect_equal "$(comm -23 given own)" "" "what only /proc/kallsyms gives"
}

# By then the kernel has patched itself and started its second CPU.
aarch64_vm_a_trigger_in_the_kernel() {
	use_linux "$source_dir/build-vm/aarch64" </dev/null
	machine+=("${boot_options[@]}")
	record_in_background -S512K --trigger smp_cpus_done
	await grep -qs "wrote perf.data" err
	end_recording
	expect_equal "$(reported .gaps --strict) $(calls_of smp_cpus_done) $(calls_of secondary_start_kernel)" "0 1 1"
	expect_one_output
}
