#include "record/emulate/log/parse.h"

/* "Trace 0: 0x7f00 [flags/address/flags/flags] function" */
static bool take_execution(struct hwt_cursor *line, struct hwt_log_item *item)
{
	if (!hwt_text_take_number(line, 10, &item->vcpu) || !hwt_text_take(line, ": ") ||
	    !hwt_text_take_number(line, 16, &item->handle))
		return false;
	hwt_text_until(line, '/');
	return hwt_text_take_number(line, 16, &item->address);
}

/* An item that ends its line. */
static enum hwt_log_kind take_last(struct hwt_cursor line, struct hwt_log_item *item)
{
	if (hwt_text_take(&line, "Trace "))
		return take_execution(&line, item) ? HWT_LOG_EXECUTION : HWT_LOG_NOTHING;
	if (hwt_text_take(&line, "Stopped execution of TB chain before "))
		return hwt_text_take_number(&line, 16, &item->handle) ? HWT_LOG_CANCEL
								      : HWT_LOG_NOTHING;
	if (hwt_text_take(&line, "CPU Reset (CPU "))
		return hwt_text_take_number(&line, 10, &item->vcpu) ? HWT_LOG_NEW_VCPU
								    : HWT_LOG_NOTHING;
	if (hwt_text_take(&line, "IN:"))
		return HWT_LOG_LISTING;

	/* A QEMU without a disassembler gives the address, and then lines of bare bytes. */
	enum hwt_log_kind kind = HWT_LOG_NOTHING;
	if (hwt_text_take(&line, "--- SIG"))
		kind = HWT_LOG_SIGNAL;
	else if (hwt_text_take(&line, "OBJD-T: ") ||
		 (hwt_text_take(&line, "0x") && hwt_text_take_number(&line, 16, &item->address) &&
		  hwt_text_take(&line, ":")))
		kind = HWT_LOG_CODE;
	item->text = line;
	return kind;
}

struct hwt_log_item hwt_log_next_item(struct hwt_cursor *line)
{
	struct hwt_log_item item = { .kind = HWT_LOG_NOTHING };

	item.kind = take_last(*line, &item);
	if (item.kind) {
		hwt_cursor_skip(line, hwt_cursor_left(line));
		return item;
	}
	item.text = hwt_text_until(line, ')');
	if (hwt_text_take_number(&item.text, 10, &item.task) && hwt_text_take(&item.text, " "))
		item.kind = HWT_LOG_SYSCALL;
	return item;
}

/* Groups of digits end at two blanks. A group of eight is an A64 word, and so comes backwards. */
void hwt_log_take_code(const struct hwt_log_item *item, struct hwt_buffer *code)
{
	struct hwt_cursor text = hwt_text_trim(item->text);
	uint64_t value;

	do {
		struct hwt_cursor group = hwt_text_until(&text, ' ');
		size_t digits = item->address && hwt_cursor_left(&group) == 8 ? 8 : 2;

		while (hwt_text_is_number(hwt_cursor_split(&group, digits), 16, &value))
			hwt_buffer_uint(code, value, digits / 2);
	} while (hwt_cursor_left(&text) && !hwt_text_take(&text, " "));
}
