# shellcheck shell=bash disable=SC2154
# What inject writes is read back by perf. The counts are those of guests/counted-*.S.

squeeze() {
	awk 'NF { $1 = $1; print }'
}

each_arch_perf_reads_the_branches() {
	need_perf
	record -C 1 -- "$(guest counted)"
	run 0 hwtrace inject --strip -o new.data
	expect_in err "wrote 602 samples"
	cmp <(perf script -i new.data --ns -F comm,tid,cpu,time,ip,sym,addr 2>err | awk '{ print $1, $2, $3, $4 }') \
		<(hwtrace decode --ns -F comm,tid,cpu,time 2>err | squeeze)
	cmp <(perf script -i new.data -F ip,sym 2>err | squeeze) <(hwtrace decode -F ip,sym 2>err | squeeze)
	hwtrace dump -i new.data >records 2>err
	expect_in records PERF_RECORD_ID_INDEX PERF_RECORD_MMAP2 PERF_RECORD_COMM
	expect_equal "$(grep -c 'PERF_RECORD_AUXTRACE ' records)" 0 "the number of buffers"
}

each_arch_perf_reports_the_instructions() {
	need_perf
	record -- "$(guest counted)"
	run 0 hwtrace inject --strip --itrace=i1i -o new.data
	expect_equal "$(perf report -i new.data --stdio -F sample,sym 2>err | awk '/\[\.\]/ { print $1, $3 }' | sort -rn | head -n 3 | xargs)" \
		"505 _start 400 leaf 200 tail"
}

each_arch_perf_reads_the_last_branches_and_stacks() {
	need_perf
	record -- "$(guest counted)"
	run 0 hwtrace inject --strip --itrace=i100il8g -o new.data
	cmp <(perf script -i new.data -F brstack 2>err | tr ' ' '\n' | cut -sd/ -f1,2) \
		<(hwtrace decode --itrace=i100il8 -F brstack 2>err | tr ' ' '\n' | cut -sd/ -f1,2)
	expect_equal "$(perf script -i new.data -F brstack 2>err | wc -w)" 88 "the number of entries"
	cmp <(perf script -i new.data -F ip,sym 2>err | awk 'NF { print $2 }') \
		<(hwtrace decode --itrace=i100ig -F ip,sym 2>err | awk 'NF { print $2 }')
}

each_arch_the_trace_is_kept_unless_it_is_stripped() {
	record -C 0,1 --switch-every 100 -- "$(guest counted)"
	run 0 hwtrace inject --itrace=i500i -o new.data
	expect_equal "$(reported '[.instructions, .gaps, .source]' -i new.data)" '[1109,0,"emulated"]'
	cmp <(hwtrace info -i new.data 2>err | grep ' id ') <(hwtrace info 2>err | grep ' id ')
}

each_arch_a_failure_leaves_no_file_and_harms_none() {
	cp "$(guest counted)" program
	record -- ./program
	cp perf.data copy
	ln -s perf.data link
	run 2 hwtrace inject -o link
	rm program
	echo older >new.data
	run 1 hwtrace inject -o new.data
	expect_equal "$(cat new.data) $(echo new.data* .new*)" "older new.data .new*"
	cmp perf.data copy
}
