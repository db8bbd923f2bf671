#include "format/info.h"

#include "base/numbers.h"

static void put_fact(struct hwt_buffer *out, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	hwt_buffer_printf(out, "%-10s", name);
	hwt_buffer_name(out, value);
	hwt_buffer_u8(out, '\n');
}

static const char *time_description(const struct hwt_timebase *timebase)
{
	if (timebase->conv.valid)
		return "timestamps in the trace";
	if (timebase->trace_has_ticks)
		return "timestamps in the trace, which order it but cannot be turned into "
		       "nanoseconds";
	return timebase->records_have_time ? "only those of the AUX records" : "none";
}

static void put_overview(const struct hwt_recording *recording, struct hwt_buffer *out)
{
	struct hwt_buffer command HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_features *features = &recording->features;

	hwt_vec_each(word, &features->command_line)
		hwt_buffer_printf(&command, "%s%s", command.size ? " " : "", *word);
	put_fact(out, "file", recording->perf.file.path);
	put_fact(out, "source", recording->emulator ? "emulated" : "hardware");
	put_fact(out, "emulator", recording->emulator);
	put_fact(out, "protocol", hwt_protocol_name(recording->metadata.protocol));
	put_fact(out, "command", hwt_buffer_string(&command));
	put_fact(out, "recorder", features->version);
	put_fact(out, "host", features->hostname);
	put_fact(out, "kernel", recording->history.guest.is_present ? NULL : features->os_release);
	put_fact(out, "arch", features->arch);
	put_fact(out, "cpu", features->cpu_description);
	put_fact(out, "cpuid", features->cpuid);
	if (recording->metadata.protocol != HWT_PROTOCOL_NONE)
		put_fact(out, "times", time_description(&recording->metadata.timebase));
	if (recording->samples)
		put_fact(out, "samples", hwt_group_digits(recording->samples).text);
}

static void put_events(const struct hwt_perf_file *perf, struct hwt_buffer *out)
{
	hwt_buffer_text(out, "\nevents\n");
	hwt_vec_each(event, &perf->events) {
		const struct perf_event_attr *attr = &event->attr;

		hwt_buffer_text(out, "  ");
		hwt_buffer_name(out, event->name ? event->name : "(unnamed)");
		hwt_buffer_printf(out,
				  ": type %u, config %#" PRIx64 ", sample_type %#" PRIx64
				  ", %zu id%s%s%s%s%s\n",
				  attr->type, (uint64_t)attr->config, (uint64_t)attr->sample_type,
				  event->ids.count, hwt_plural(event->ids.count),
				  attr->exclude_kernel ? ", user space only" : "",
				  attr->mmap ? ", tracks mappings" : "",
				  attr->context_switch ? ", tracks switches" : "",
				  attr->inherit ? ", inherited" : "");
	}
}

static void put_pt_settings(const struct hwt_pt_metadata *pt, struct hwt_buffer *out)
{
	hwt_buffer_printf(
		out, "  tsc %u, mtc %u, mtc_period %u, cyc %u, psb_period %u, noretcomp %u\n",
		hwt_pt_setting(pt, HWT_PT_CONFIG_TSC), hwt_pt_setting(pt, HWT_PT_CONFIG_MTC),
		hwt_pt_setting(pt, HWT_PT_CONFIG_MTC_PERIOD), hwt_pt_setting(pt, HWT_PT_CONFIG_CYC),
		hwt_pt_setting(pt, HWT_PT_CONFIG_PSB_PERIOD),
		hwt_pt_setting(pt, HWT_PT_CONFIG_NORETCOMP));
	hwt_buffer_printf(out, "  %s%s; TSC to crystal %u:%u, non-turbo ratio %u\n",
			  pt->per_cpu ? "per CPU" : "per thread", pt->snapshot ? ", snapshot" : "",
			  pt->tsc_numerator, pt->tsc_denominator, pt->tsc_bus_ratio);
	hwt_buffer_printf(out, "  time shift %" PRIu64 ", mult %" PRIu64 ", zero %" PRIu64 "\n",
			  pt->conv.shift, pt->conv.mult, pt->conv.zero);
}

static void put_etm_cpu(const struct hwt_metadata *metadata, const struct hwt_etm_cpu *cpu,
			struct hwt_buffer *out)
{
	int id = hwt_trace_id_of(&metadata->trace_ids, cpu);

	hwt_buffer_printf(out, "  CPU %d: %s, ", cpu->cpu, hwt_etm_kind_name(cpu));
	if (cpu->buffer && *cpu->buffer) {
		hwt_buffer_text(out, "in ");
		hwt_buffer_name(out, cpu->buffer);
		hwt_buffer_text(out, ", ");
	}
	if (id == HWT_NONE)
		hwt_buffer_text(out, "no trace ID");
	else
		hwt_buffer_printf(out, "trace ID %#x", (unsigned)id);
	if (cpu->kind == HWT_ETM_V3)
		hwt_buffer_printf(out, ", ETMCR %#x, ETMCCER %#x, ETMIDR %#x", cpu->config,
				  cpu->idr0, cpu->idr1);
	else
		hwt_buffer_printf(out,
				  ", TRCCONFIGR %#x, TRCIDR0 %#x, TRCIDR1 %#x, TRCIDR2 %#x, "
				  "TRCIDR8 %#x, TRCAUTHSTATUS %#x",
				  cpu->config, cpu->idr0, cpu->idr1, cpu->idr2, cpu->idr8,
				  cpu->auth_status);
	if (cpu->kind == HWT_ETM_ETE)
		hwt_buffer_printf(out, ", TRCDEVARCH %#x", cpu->devarch);
	hwt_buffer_printf(out, ", ts_source %d%s\n", cpu->timestamp_source,
			  cpu->unused ? ", marked unused" : "");
}

void hwt_print_trace_settings(const struct hwt_metadata *metadata, struct hwt_buffer *out)
{
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT)
		put_pt_settings(&metadata->pt, out);
	if (metadata->protocol != HWT_PROTOCOL_CS_ETM)
		return;
	hwt_buffer_printf(out, "  version %u%s\n", metadata->etm.version,
			  metadata->etm.snapshot ? ", snapshot" : "");
	hwt_vec_each(cpu, &metadata->etm.cpus)
		put_etm_cpu(metadata, cpu, out);
}

void hwt_print_id_index(const struct hwt_id_index *index, struct hwt_buffer *out)
{
	hwt_vec_each(entry, &index->entries)
		hwt_buffer_printf(out, "  id %" PRIu64 ": idx %d, cpu %d, tid %d\n", entry->id,
				  entry->idx, entry->cpu, entry->tid);
}

/* One line for each ring. The buffers are sorted by ring. */
static void put_buffers(const struct hwt_fragments *fragments, struct hwt_buffer *out)
{
	for (size_t next = 0; next < fragments->buffers.count;) {
		const struct hwt_aux_entry *first = &fragments->buffers.items[next];
		size_t end = hwt_vec_rank(&fragments->buffers, ring, first->ring),
		       count = end - next;
		size_t aux_end = hwt_vec_rank(&fragments->aux_records, ring, first->ring),
		       aux_count = 0, truncated = 0;
		uint64_t bytes = 0, flags = 0;

		for (; next < end; next++)
			bytes += fragments->buffers.items[next].size;
		for (; aux_end && fragments->aux_records.items[aux_end - 1].ring == first->ring;
		     aux_end--, aux_count++) {
			flags |= fragments->aux_records.items[aux_end - 1].flags;
			truncated += fragments->aux_records.items[aux_end - 1].flags &
				     PERF_AUX_FLAG_TRUNCATED;
		}
		hwt_buffer_printf(out,
				  "  idx %d, cpu %d, tid %d: %s bytes%s in %zu buffer%s, %zu AUX "
				  "record%s, %zu truncated\n",
				  first->idx, first->sample.cpu, first->sample.tid,
				  hwt_group_digits(bytes).text,
				  flags & HWT_AUX_FLAG_RAW ? " (raw)" : "", count,
				  hwt_plural(count), aux_count, hwt_plural(aux_count), truncated);
	}
	if (!fragments->buffers.count)
		hwt_buffer_text(out, "  none\n");
}

static void put_image(struct hwt_image *image, struct hwt_buffer *out)
{
	static const char *const states[] = { [HWT_IMAGE_LOADED] = "found",
					      [HWT_IMAGE_MISSING] = "missing",
					      [HWT_IMAGE_MISMATCHED] = "mismatched" };
	enum hwt_image_state state = hwt_image_load(image);

	hwt_buffer_printf(out, "  %-10s  %-40s  ", states[state],
			  image->build_id.size ? hwt_build_id_hex(&image->build_id).text
					       : "(no build ID)");
	hwt_buffer_name(out, image->path);
	if (image->found.path && strcmp(image->found.path, image->path) != 0) {
		hwt_buffer_text(out, " at ");
		hwt_buffer_name(out, image->found.path);
	}
	hwt_buffer_u8(out, '\n');
}

static void put_code(const struct hwt_images *images, struct hwt_buffer *out)
{
	size_t saved = 0;

	hwt_vec_each(image, &images->all) {
		if ((*image)->kind == HWT_IMAGE_PIECE)
			saved += hwt_cursor_left(&(*image)->code);
		else if ((*image)->kind != HWT_IMAGE_ANONYMOUS)
			put_image(*image, out);
	}
	if (saved)
		hwt_buffer_printf(out, "  saved       %s bytes that had no file\n",
				  hwt_group_digits(saved).text);
}

static void put_guest_code(const struct hwt_guest *guest, struct hwt_buffer *out)
{
	size_t saved = 0;

	hwt_vec_each(bytes, &guest->bytes)
		saved += hwt_cursor_left(&bytes->code);
	if (guest->is_present)
		hwt_buffer_printf(out, "  saved       %s bytes, all that the guest ran\n",
				  hwt_group_digits(saved).text);
}

void hwt_print_info(struct hwt_recording *recording, struct hwt_buffer *out)
{
	const struct hwt_metadata *metadata = &recording->metadata;

	put_overview(recording, out);
	if (recording->perf.events.count)
		put_events(&recording->perf, out);
	if (metadata->protocol != HWT_PROTOCOL_NONE) {
		hwt_buffer_text(out, "\ntrace metadata\n");
		hwt_print_trace_settings(metadata, out);
		hwt_buffer_text(out, "\nbuffers\n");
		put_buffers(&recording->fragments, out);
	}
	hwt_buffer_text(out,
			metadata->id_index.entries.count ? "\nid index\n" : "\nid index\n  none\n");
	hwt_print_id_index(&metadata->id_index, out);
	hwt_buffer_text(out, "\ncode\n");
	put_code(&recording->history.images, out);
	put_guest_code(&recording->history.guest, out);
}
