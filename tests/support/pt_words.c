#include "tests/support/pt_words.h"

#include <intel-pt.h>

static struct pt_packet ip_packet(enum pt_packet_type type, const char *value)
{
	struct pt_packet packet = { .type = type };

	packet.payload.ip.ipc = value ? pt_ipc_sext_48 : pt_ipc_suppressed;
	packet.payload.ip.ip = value ? strtoull(value, NULL, 16) : 0;
	return packet;
}

static struct pt_packet tnt_packet(const char *bits)
{
	struct pt_packet packet = { .type = strlen(bits) > 6 ? ppt_tnt_64 : ppt_tnt_8 };

	for (; *bits; bits++, packet.payload.tnt.bit_size++)
		packet.payload.tnt.payload = packet.payload.tnt.payload << 1 | (*bits == 'T');
	return packet;
}

/* One word of a trace, such as "psb", "tip=1009", "tnt=TN" or "tsc=500". Addresses are in hex. */
static struct pt_packet packet_for(const char *name, const char *value)
{
	uint64_t n = value ? strtoull(value, NULL, 10) : 0;
	const struct {
		const char *name;
		struct pt_packet packet;
	} words[] = {
		{ "psb", { .type = ppt_psb } },
		{ "psbend", { .type = ppt_psbend } },
		{ "ovf", { .type = ppt_ovf } },
		{ "pad", { .type = ppt_pad } },
		{ "tip", ip_packet(ppt_tip, value) },
		{ "pge", ip_packet(ppt_tip_pge, value) },
		{ "pgd", ip_packet(ppt_tip_pgd, value) },
		{ "fup", ip_packet(ppt_fup, value) },
		{ "tnt", tnt_packet(value ? value : "") },
		{ "mode",
		  { ppt_mode, 0,
		    .payload.mode = { pt_mol_exec,
				      .bits.exec = { .csl = n == 64, .csd = n == 32 } } } },
		{ "tsx",
		  { ppt_mode, 0,
		    .payload.mode = { pt_mol_tsx,
				      .bits.tsx = { .intx = n == 1, .abrt = n == 2 } } } },
		{ "tsc", { ppt_tsc, 0, .payload.tsc = { n } } },
		{ "tma", { ppt_tma, 0, .payload.tma = { .ctc = (uint16_t)n } } },
		{ "mtc", { ppt_mtc, 0, .payload.mtc = { (uint8_t)n } } },
		{ "cyc", { ppt_cyc, 0, .payload.cyc = { n } } },
		{ "cbr", { ppt_cbr, 0, .payload.cbr = { (uint8_t)n } } },
		{ "ptw", { ppt_ptw, 0, .payload.ptw = { .payload = n, .plc = 1 } } },
		{ "mwait", { ppt_mwait, 0, .payload.mwait = { .hints = (uint32_t)n } } },
		{ "ptw.ip", { ppt_ptw, 0, .payload.ptw = { .payload = n, .ip = 1 } } },
		{ "exstop", { .type = ppt_exstop } },
		{ "exstop.ip", { ppt_exstop, 0, .payload.exstop = { .ip = 1 } } },
		{ "pwre", { ppt_pwre, 0, .payload.pwre = { .state = (uint8_t)n } } },
		{ "pwrx",
		  { ppt_pwrx, 0, .payload.pwrx = { .deepest = (uint8_t)n, .interrupt = 1 } } },
		{ "pip", { ppt_pip, 0, .payload.pip = { .cr3 = 0x1000 } } },
		{ "pip.nr", { ppt_pip, 0, .payload.pip = { .cr3 = 0x2000, .nr = 1 } } },
		{ "vmcs", { ppt_vmcs, 0, .payload.vmcs = { 0x7000 } } },
		{ "mnt", { ppt_mnt, 0, .payload.mnt = { n } } },
		{ "stop", { .type = ppt_stop } },
	};

	for (size_t i = 0; i < HWT_COUNT(words); i++) {
		if (strcmp(words[i].name, name) == 0)
			return words[i].packet;
	}
	return (struct pt_packet){ .type = ppt_invalid };
}

static size_t put_hex(const char *hex, uint8_t *bytes)
{
	size_t size = 0;

	for (; hex && *hex; hex += 2)
		bytes[size++] = (uint8_t)strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return size;
}

/* Returns the size. */
static size_t put_word(const char *name, const char *value, uint8_t *bytes, size_t room)
{
	static const char *const opcodes[][2] = {
		{ "raw", "" },	   { "junk", "ad" },  { "if.clear", "9901" }, { "if.set", "9905" },
		{ "cfe", "0213" }, { "evd", "0253" }, { "trig", "d9" },	      { "bbp", "0263" },
		{ "bip", "" },	   { "bep", "0233" }, { "bep.ip", "02b3" },
	};

	assert_true(room >= 16 + (value ? strlen(value) : 0));
	for (size_t i = 0; i < HWT_COUNT(opcodes); i++) {
		if (strcmp(opcodes[i][0], name) == 0) {
			size_t size = put_hex(opcodes[i][1], bytes);

			return size + put_hex(value, bytes + size);
		}
	}

	struct pt_config config = { .size = sizeof(config), .begin = bytes, .end = bytes + room };
	struct pt_encoder *encoder = pt_alloc_encoder(&config);
	struct pt_packet packet = packet_for(name, value);
	int size = pt_enc_next(encoder, &packet);

	pt_free_encoder(encoder);
	assert_true(size > 0);
	return (size_t)size;
}

size_t pt_assemble(const char *text, uint8_t *bytes, size_t room)
{
	char *copy = strdup(text), *rest = copy;
	size_t size = 0;

	for (char *value; (value = strsep(&rest, " "));) {
		const char *name = strsep(&value, "=");

		size += put_word(name, value, bytes + size, room - size);
	}
	free(copy);
	return size;
}

void pt_add_trace(const char *text, struct fixture_trace how)
{
	uint8_t bytes[1024];

	how.size = pt_assemble(text, bytes, sizeof(bytes));
	how.bytes = bytes;
	fixture_trace(how);
}
