/* A snapshot's code: the files that the [dump] sections of its devices place in memory. */
#include <stdio.h>

#include "input/snapshot.h"

struct dump {
	struct hwt_mapping mapping;
	const char *name;
	char space[8]; /* such as EL1N; empty if it is not given */
	int cpu;       /* HWT_NONE if every core sees it */
};

struct memory {
	struct hwt_snapshot *snapshot;
	HWT_VEC(struct dump) dumps;
};

static void memory_fini(struct memory *m)
{
	hwt_vec_fini(&m->dumps);
}

static enum hwt_status number_if_given(const struct hwt_ini *ini, const char *section,
				       const char *key, uint64_t *number, struct hwt_error *err)
{
	const char *value = hwt_ini_get(ini, section, key);

	return value ? hwt_ini_number(ini, key, value, number, err) : HWT_OK;
}

/* Arm DS spells an address with its space in front, as in EL1N:0x8000. */
static enum hwt_status read_place(const struct hwt_ini *ini, const char *section, struct dump *dump,
				  struct hwt_error *err)
{
	const char *space = hwt_ini_get(ini, section, "space"), *address;

	HWT_TRY(hwt_ini_need(ini, section, "address", &address, err));

	const char *colon = strchr(address, ':');
	if (colon)
		snprintf(dump->space, sizeof(dump->space), "%.*s", (int)(colon - address), address);
	else if (space)
		snprintf(dump->space, sizeof(dump->space), "%s", space);
	HWT_TRY(hwt_ini_number(ini, "address", colon ? colon + 1 : address, &dump->mapping.start,
			       err));
	return number_if_given(ini, section, "offset", &dump->mapping.offset, err);
}

/* `ini` holds one dump. A missing file is only a warning: just its code is lost. */
static enum hwt_status read_dump(struct memory *m, int cpu, const struct hwt_ini *ini,
				 struct hwt_error *err)
{
	struct hwt_recording *recording = m->snapshot->recording;
	const char *section = ini->entries.items->section;
	struct dump dump = { .cpu = cpu };
	struct hwt_mapping *mapping = &dump.mapping;
	uint64_t length = 0;

	HWT_TRY(hwt_ini_need(ini, section, "file", &dump.name, err));
	HWT_TRY(read_place(ini, section, &dump, err));
	HWT_TRY(number_if_given(ini, section, "length", &length, err));
	if (hwt_snapshot_open_dump(m->snapshot, dump.name, &mapping->image, err) != HWT_OK) {
		hwt_note_error(&recording->notes, err);
		if (!mapping->image)
			return hwt_no_memory(err);
	} else {
		uint64_t size = mapping->image->found.elf.size,
			 held = size - hwt_min(mapping->offset, size);

		length = length ? hwt_min(length, held) : held;
	}
	mapping->end = mapping->start + hwt_min(length, ~mapping->start);
	return hwt_vec_add(&m->dumps, dump, err);
}

/* Several sections may be called just [dump]. A repeated key also starts a new dump. */
static enum hwt_status read_dumps(struct memory *m, const struct hwt_snapshot_device *device,
				  struct hwt_error *err)
{
	struct hwt_ini one HWT_CLEANUP(hwt_ini_fini) = { .path = device->ini.path };

	hwt_vec_each(entry, &device->ini.entries) {
		if (strncasecmp(entry->section, "dump", strlen("dump")) != 0)
			continue;
		if (one.entries.count && (one.entries.items->section_line != entry->section_line ||
					  hwt_ini_get(&one, entry->section, entry->key))) {
			HWT_TRY(read_dump(m, device->cpu, &one, err));
			one.entries.count = 0;
		}
		HWT_TRY(hwt_vec_add(&one.entries, *entry, err));
	}
	return one.entries.count ? read_dump(m, device->cpu, &one, err) : HWT_OK;
}

/*
 * Trace has virtual addresses, so a bus's or a physical space's dump only fills in for a core's
 * own.
 */
static bool is_physical(const struct dump *dump)
{
	return dump->cpu == HWT_NONE || hwt_same_name(dump->space, "P") ||
	       hwt_same_name(dump->space, "SP") || hwt_same_name(dump->space, "NP");
}

static struct hwt_cursor bytes_of(const struct hwt_mapping *mapping, uint64_t start, uint64_t end)
{
	return hwt_image_code_range(mapping->image, mapping->offset + start - mapping->start,
				    end - start);
}

/* The decoders see one memory for a core, whatever its exception level and security state. */
static void warn_of_conflict(struct hwt_notes *notes, const struct dump *hidden,
			     const struct dump *used)
{
	uint64_t start = hwt_max(hidden->mapping.start, used->mapping.start);
	uint64_t end = hwt_min(hidden->mapping.end, used->mapping.end);

	if (start >= end || hidden->cpu != used->cpu || is_physical(hidden) || is_physical(used) ||
	    !*hidden->space || hwt_same_name(hidden->space, used->space))
		return;

	struct hwt_cursor a = bytes_of(&hidden->mapping, start, end),
			  b = bytes_of(&used->mapping, start, end);
	size_t size = hwt_min(hwt_cursor_left(&a), hwt_cursor_left(&b));
	if (size && memcmp(a.at, b.at, size) != 0)
		hwt_note(notes, HWT_NOTE_WARNING,
			 "from %#" PRIx64
			 " the snapshot has %s in the space %s and %s in %s; all trace is "
			 "decoded with the latter, so remove the dump that did not run",
			 start, hidden->name, hidden->space, used->name, used->space);
}

static enum hwt_status map_dumps(const struct memory *m, int cpu, bool physical,
				 struct hwt_error *err)
{
	hwt_vec_each(dump, &m->dumps) {
		if ((dump->cpu == cpu || dump->cpu == HWT_NONE) && is_physical(dump) == physical)
			HWT_TRY(hwt_history_add_fixed_mapping(&m->snapshot->recording->history, cpu,
							      dump->mapping, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_snapshot_add_memory(struct hwt_snapshot *s, struct hwt_error *err)
{
	struct memory m HWT_CLEANUP(memory_fini) = { .snapshot = s };
	bool has_core = false;

	hwt_vec_each(device, &s->devices)
		HWT_TRY(read_dumps(&m, device, err));
	hwt_vec_each(used, &m.dumps) {
		for (const struct dump *hidden = m.dumps.items; *used->space && hidden < used;
		     hidden++)
			warn_of_conflict(&s->recording->notes, hidden, used);
	}

	/* A later mapping hides an earlier one. */
	hwt_vec_each(device, &s->devices) {
		if (device->cpu == HWT_NONE)
			continue;
		HWT_TRY(map_dumps(&m, device->cpu, true, err));
		HWT_TRY(map_dumps(&m, device->cpu, false, err));
		has_core = true;
	}
	return has_core ? HWT_OK : map_dumps(&m, HWT_NONE, true, err);
}
