# shellcheck shell=bash disable=SC2154
# Arm snapshot folders, with .ini files as people save them. corpus_test.sh has real ones.

# The code is `bl 1008; svc 0; ret`, and the trace runs its three instructions.
make_snapshot() {
	need jq
	mkdir -p plain
	printf '\x02\0\0\x94\x01\0\0\xd4\xc0\x03\x5f\xd6' >plain/code.bin
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x85\0\x08\0\0\0\0\0\0\x30\xf7\xf7\x06\x05\x95\x02' >plain/trace.bin
	printf '%s\n' '[snapshot]' version=1.0 '[device_list]' a=cpu.ini b=etm.ini c=itm.ini '[trace]' \
		metadata=trace.ini >plain/snapshot.ini
	printf '%s\n' '[device]' name=cpu_0 class=core type=Cortex-A53 '[dump1]' file=code.bin \
		address=0x1000 >plain/cpu.ini
	printf '%s\n' '[device]' name=etm_0 class=trace_source type=ETM4 '[regs]' 'TRCCONFIGR(0x004)=0x1001' \
		TRCTRACEIDR=0x10 TRCIDR0=0x28000ea1 TRCIDR1=0x4100f400 TRCIDR2=0x488 >plain/etm.ini
	printf '%s\n' '[device]' name=itm_0 class=trace_source type=ITM >plain/itm.ini
	printf '%s\n' '[trace_buffers]' buffers=one,two '[two]' name=other file=code.bin format=source_data \
		'[one]' name=etb file=trace.bin format=source_data \
		'[source_buffers]' etm_0=etb itm_0=other '[core_trace_sources]' cpu_0=etm_0 >plain/trace.ini
}

# expect_same_through COMMAND...: the command rewrites each .ini file.
expect_same_through() {
	local file
	rm -rf changed
	cp -r plain changed
	for file in plain/*.ini; do
		"$@" <"$file" >"changed/${file#plain/}"
	done
	expect_equal "$(reported '[.instructions, .gaps]' -i changed --strict)" '[3,0]' "through $*, the result"
}

test_ini_files_as_people_save_them() {
	local file
	make_snapshot
	for file in plain/{snapshot,cpu,etm,itm,trace}.ini plain/{code,trace}.bin; do
		cat "$file" && printf '\f'
	done >"$build/tests/seeds/ini/snapshot"
	expect_same_through cat
	expect_in report.err "itm_0 (ITM) is no instruction trace"
	expect_same_through sed 's/$/\r/'
	expect_same_through tr '\n' '\r'
	expect_same_through sed '1s/^/\xef\xbb\xbf/'
	expect_same_through iconv -t UTF-16
	expect_same_through sed -E 's/^[^=]*/\U&/; s/0x/0X/'
	expect_same_through sed -E 's/=/ \t= /; s/^/  /; s/$/  \n/'
	expect_same_through sed -E 's/$/ ; why\n# and why not/'
	expect_same_through head -c -1
}

test_what_is_missing_is_named() {
	make_snapshot
	sed -i /TRCIDR0/d plain/etm.ini
	run 1 hwtrace report -i plain
	expect_in err etm.ini TRCIDR0
	make_snapshot
	sed -i s/cpu_0/other/ plain/cpu.ini
	run 1 hwtrace report -i plain
	expect_in err "ties etm_0 to no core"
	rm plain/trace.bin
	run 1 hwtrace report -i plain
	expect_in err trace.bin
}
