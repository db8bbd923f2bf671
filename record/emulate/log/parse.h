/* Parses the output of `qemu -d in_asm,exec,nochain,strace,cpu_reset`. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

enum hwt_log_kind {
	HWT_LOG_NOTHING,
	HWT_LOG_EXECUTION, /* `vcpu` enters the translation `handle` of the block at `address` */
	HWT_LOG_CANCEL,	   /* the block that was just entered did not run after all */
	HWT_LOG_LISTING,   /* a block's code comes next */
	HWT_LOG_CODE,	   /* `text` has bytes of it in hex; from `address` on, if that is not 0 */
	HWT_LOG_NEW_VCPU,
	HWT_LOG_SYSCALL, /* `text` is the call, with its arguments; `task` made it */
	HWT_LOG_SIGNAL,	 /* `text` starts with its name */
};

struct hwt_log_item {
	enum hwt_log_kind kind;
	uint64_t vcpu, handle, address, task;
	struct hwt_cursor text;
};

/* A system call's line stays open until it returns, so other threads' items may follow in it. */
struct hwt_log_item hwt_log_next_item(struct hwt_cursor *line);

/* Appends the bytes of a CODE item. */
void hwt_log_take_code(const struct hwt_log_item *item, struct hwt_buffer *code);
