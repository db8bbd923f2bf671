#include "cli/remedies.h"

// clang-format off
static const char *const remedies[HWT_GAP_CAUSES] = {
	[HWT_GAP_NO_MAPPING] =
		"the recording does not say what was there: it may be generated code, or its "
		"side-band was lost. --image FILE@ADDRESS supplies code",
	[HWT_GAP_MISSING_CODE] =
		"copy the file from the traced machine, and pass its folder with --symfs DIR",
	[HWT_GAP_MISMATCHED_CODE] = "pass a folder that holds the build that ran with --symfs DIR",
	[HWT_GAP_UNKNOWN_INSN] =
		"it may be newer than this version of hwtrace; if a current disassembler does not "
		"know it either, these bytes did not run as code",
	[HWT_GAP_DISAGREEMENT] =
		"the file may not be the one that ran (pass that with --symfs DIR), or the code "
		"changed as it ran, or the trace is damaged",
	[HWT_GAP_UNKNOWN_RETURN] =
		"mend the gap before it, or record with intel_pt/noretcomp/ or without cs_etm's "
		"retstack",
	[HWT_GAP_NO_SYNC] =
		"decoding can only start at a sync point: record with a larger buffer (-m ,SIZE), "
		"or for Intel PT a shorter psb_period",
	[HWT_GAP_BAD_PACKET] =
		"`hwtrace dump` shows the packets; if the file was copied, check the copy",
	[HWT_GAP_OVERFLOW] =
		"record less: user space only (/u), fewer CPUs, or fewer timing packets",
	[HWT_GAP_TRUNCATED] =
		"record with a larger buffer (-m ,SIZE), or record less. An ETF or ETB has a "
		"fixed size, and needs a short --flush-interval",
	[HWT_GAP_NO_DATA] = "the recorder did not save it: record again",
	[HWT_GAP_NOT_STARTED] =
		"its sink was busy with another recording, or it rejects a term or filter; "
		"`hwtrace doctor` tells which",
	[HWT_GAP_SINK_HALTED] =
		"record whole CPUs with -a or -C, or keep the tasks on one CPU with taskset",
	[HWT_GAP_PARTIAL] =
		"this CPU cannot trace while virtualization is on; stop all virtual machines, or "
		"unload kvm_intel, and record again",
	[HWT_GAP_UNKNOWN_SOURCE] =
		"compare it with the trace IDs that `hwtrace info` lists; it may be another kind "
		"of trace source",
	[HWT_GAP_UNKNOWN_PATH] = "record without Q elements (TRCCONFIGR.QE)",
	[HWT_GAP_UNKNOWN_PACKET] =
		"the CPU may be newer than this version of hwtrace, or the trace damaged; "
		"`hwtrace dump` shows the packets",
	[HWT_GAP_GUEST] =
		"pass its kernel with --guestkallsyms FILE, beside a copy of its kcore, or with "
		"--guestvmlinux FILE, which lacks modules. Its programs cannot be decoded",
	[HWT_GAP_LIBRARY_DEFECT] = "use --engine fast, which does not depend on that library",
};
// clang-format on

void cli_put_remedy(struct hwt_buffer *out, const struct hwt_gap *gap)
{
	bool blames_code = hwt_gap_is_about_code(gap) && gap->cause != HWT_GAP_UNKNOWN_INSN;
	const struct hwt_image *image = blames_code ? hwt_whole_image(gap->where.image) : NULL;
	bool is_missing = image && gap->cause == HWT_GAP_MISSING_CODE;

	if (image && image->is_of_guest)
		hwt_buffer_text(
			out,
			"the guest's kernel may be another, or moved by KASLR, or patched as it "
			"ran; "
			"pass --guestkallsyms FILE from the same boot, beside a copy of its kcore");
	else if (image && image->kind == HWT_IMAGE_KERNEL && image->found.elf.handle)
		hwt_buffer_text(out, "the kernel patches its code as it runs, so no file shows all "
				     "that ran; record with `hwtrace record` as root or `perf "
				     "record --kcore`, or trace only user space, with /u");
	else if (is_missing && image->kind == HWT_IMAGE_KERNEL)
		hwt_buffer_text(out,
				"pass --vmlinux FILE, and modules with --symfs DIR; or record with "
				"`hwtrace record` as root, which saves the kernel's code; or "
				"trace only user space, with /u");
	else if (is_missing && strcmp(image->path, "[vdso]") == 0)
		hwt_buffer_text(out, "perf saves the vdso in its build-ID cache: pass the traced "
				     "machine's with --buildid-dir DIR");
	else if (is_missing && (image->kind == HWT_IMAGE_ANONYMOUS || image->path[0] == '['))
		hwt_buffer_text(
			out, "this code had no file; if a JIT compiler made it, have that write a "
			     "jitdump, and put it beside the recording");
	else
		hwt_buffer_text(out, remedies[gap->cause]);
}
