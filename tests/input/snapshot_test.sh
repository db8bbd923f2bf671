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

# keep_as_seed FOLDER NAME: for tests/fuzz.
keep_as_seed() {
	local file
	for file in "$1"/{snapshot,cpu,etm,itm,trace}.ini "$1"/{code,trace}.bin; do
		cat "$file" && printf '\f'
	done >"$build/tests/seeds/ini/$2"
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
	make_snapshot
	keep_as_seed plain snapshot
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

# expect_edit STATUS FILE SCRIPT [MESSAGE]: after sed's edit, the snapshot decodes as before (0), or fails.
expect_edit() {
	rm -rf changed
	cp -r plain changed
	sed -i -E "$3" "changed/$2"
	! cmp -s "plain/$2" "changed/$2" || fail "$3 changes nothing"
	keep_as_seed changed "$(cksum <<<"$3" | tr ' ' -)"
	run "$1" hwtrace report -i changed --strict --format json
	(($1)) || expect_equal "$(jq -c '[.instructions, .gaps]' out)" '[3,0]' "after $3, the result"
	[[ -z ${4:-} ]] || expect_in err "$4"
}

test_every_spelling_of_the_specification() {
	local long
	long=$(printf '%0300d' 0)
	make_snapshot
	expect_edit 0 etm.ini 's/TRCIDR0/&(id:0x78)/; s/TRCIDR1/&(size:32,121)/; s/TRCIDR2/& (id:122, size:32) /'
	expect_edit 0 etm.ini 's/ETM4/etm4.2/; s/=0x488/=1160/'
	expect_edit 0 etm.ini 's/ETM4/ETMv4/'
	expect_edit 0 snapshot.ini "s/^version.*/&\ndescription=a: $long\n[clusters]\nCluster 0=cpu_0/"
	expect_edit 0 cpu.ini 's/0x1000/EL1N:0x1000/'
	expect_edit 0 cpu.ini 's/Cortex-A53/ARM11-MPCore/'
	expect_edit 0 trace.ini 's/etm_0=etb/etm_0=other\netm_0(stream:1)=other\netm_0(stream:0)=etb/'
	expect_edit 0 trace.ini 's/itm_0=other/etm_0(stream:1)=other/' "buffer other no source"
	expect_edit 0 trace.ini 's/itm_0=other/etm_9=other/' "have no device in changed/snapshot.ini, and so cannot be decoded: etm_9"
	expect_edit 0 trace.ini 's/one,two/one/; /source_buffers|_0=etb|_0=other/d'
	sed -i 's/^type.*/&\nlocation=ap:1,address:0x80041000/' plain/etm.ini
	expect_edit 0 trace.ini 's/=etm_0/=@ap:1,address:0x80041000/'
	sed -i 's/cpu_0/Core #0/' plain/cpu.ini
	expect_edit 0 trace.ini 's/cpu_0/Core #0/'
}

test_a_replicated_source_is_counted_once() {
	make_snapshot
	sed -i 's/code.bin/trace.bin/; /itm_0/d' plain/trace.ini
	expect_edit 0 trace.ini 's/etm_0=etb/&, other/' "its copy in other is passed over"
	expect_equal "$(reported .instructions -i changed --buffer other)" 3
}

test_a_frame_may_span_two_files() {
	make_snapshot
	# The same trace, in three frames for the ID 0x10.
	printf '\x21\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x80\0\x04\x84\0\x08\0\0\0\0\0\0\x30\xf6\xf7\x06\x42' >plain/a.bin
	printf '\x04\x95\x02\x70\x70\x70\x70\x70\x70\x70\x70\x70\x70\x70\x70\x01' >>plain/a.bin
	mkdir plain/Parts
	tail -c +22 plain/a.bin >plain/Parts/b.bin
	truncate -s 21 plain/a.bin
	expect_edit 0 trace.ini '/name=etb/,/format/ { s/trace.bin/a.bin, parts\\B.bin/; s/source_data/coresight/ }'
}

test_a_core_sees_its_own_dumps_first() {
	make_snapshot
	head -c 16 /dev/zero >plain/zeros.bin
	expect_edit 0 cpu.ini 's/^\[dump1\]/[dump]\nfile=code.bin\naddress=0x1000\n[dump]\noffset=12\nfile=zeros.bin\naddress=0x2000\n[other]/'
	expect_edit 0 cpu.ini '$ a [dump2]\nfile=zeros.bin\nspace=NP\naddress=0x1000'
	expect_edit 0 itm.ini 's/trace_source/memory_space/; $ a [dump]\nfile=zeros.bin\naddress=0x1000'
	sed -i 's/trace_source/memory_space/; $ a [dump]\nfile=code.bin\naddress=0x1000' plain/itm.ini
	expect_edit 0 cpu.ini '/dump1/,$ d'
}

test_timestamps_follow_the_frequency() {
	make_snapshot
	sed -i s/0x1001/0x1801/ plain/etm.ini
	{ head -c 26 plain/trace.bin && printf '\x02\x64' && tail -c +27 plain/trace.bin; } >trace.bin
	mv trace.bin plain
	printf '%s\n' '[timestamp]' frequency=25000000 >>plain/trace.ini
	run 0 hwtrace decode -i plain --ns -F time
	expect_in out 0.000004000
}

test_what_is_ambiguous_is_named() {
	make_snapshot
	head -c 16 /dev/zero >plain/zeros.bin
	expect_edit 1 snapshot.ini s/1.0/2.0/ "the version '2.0'"
	expect_edit 1 snapshot.ini /metadata/d "holds no trace"
	expect_edit 1 etm.ini '$ a TRCCONFIGR=1' "line 11: TRCCONFIGR was given another value"
	expect_edit 1 itm.ini s/itm_0/etm_0/ "both describe a device named etm_0"
	expect_edit 1 trace.ini 's/^file=trace.bin/&\nfile=code.bin/' "file is both 'trace.bin' and 'code.bin'"
	expect_edit 1 trace.ini s/etm_0=etb/etm_0=etf/ "ties etm_0 to none of the snapshot's buffers"
	expect_edit 1 trace.ini s/name=other/name=etb/ "two buffers named etb"
	expect_edit 1 trace.ini s/itm_0=other/etm_9=etb/ "several sources"
	expect_edit 1 trace.ini '$ a itm_0=etm_0' "traces both cpu_0 and itm_0"
	expect_edit 1 cpu.ini 's/^\[dump1\]/[dump0]\nfile=zeros.bin\naddress=0x1000\nspace=EL3\n&\nspace=EL1N/' \
		"zeros.bin in the space EL3 and code.bin in EL1N"
}
