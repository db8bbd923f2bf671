#include "analysis/lines/sites.h"

#include "base/text.h"
#include "symbols/naming.h"
#include "symbols/source.h"

#define CACHE_SIZE 262144

struct hwt_cached_site {
	const struct hwt_image *image;
	uint64_t offset;
	const struct hwt_site *site;
	struct hwt_code_extent extent;
};

void hwt_sites_fini(struct hwt_sites *sites)
{
	hwt_vec_fini(&sites->list);
	hwt_vec_fini(&sites->functions);
	hwt_map_fini(&sites->by_line);
	hwt_map_fini(&sites->by_function);
	hwt_map_fini(&sites->by_scope);
	hwt_string_map_fini(&sites->files);
	free(sites->cache);
	hwt_arena_fini(&sites->arena);
}

/* ---- Numbering ---- */

/* False if memory ran out. `*found` stays as it is if the file is not known. */
static bool find_file(struct hwt_sites *sites, const struct hwt_source_line *source,
		      const struct hwt_site_file **found)
{
	char path[PATH_MAX];

	if (!hwt_source_path(source, path))
		return true;

	struct hwt_site_file *file =
		hwt_string_map_obtain(&sites->files, hwt_text_of(path), sizeof(*file));
	if (file && !file->path)
		*file = (struct hwt_site_file){ hwt_arena_string(&sites->arena, path),
						sites->file_count++ };
	*found = file;
	return file && file->path;
}

/* `declaration` may be NULL. */
static const struct hwt_site_function *obtain_function(struct hwt_sites *sites,
						       const struct hwt_function *function,
						       const struct hwt_source_line *declaration)
{
	struct hwt_site_function *known =
		hwt_map_obtain(&sites->by_function, function->id, 0, &sites->arena, sizeof(*known));

	if (!known)
		return NULL;
	if (!known->function) {
		known->function = function;
		known->number = (uint32_t)sites->functions.count;
		if (!hwt_vec_push(&sites->functions, known))
			return NULL;
	}
	if (known->file || !declaration || !function->symbol)
		return known;
	known->line = declaration->line;
	return find_file(sites, declaration, &known->file) ? known : NULL;
}

static const struct hwt_site *obtain_site(struct hwt_sites *sites, struct hwt_site wanted)
{
	if (!wanted.owner)
		return NULL;

	uint64_t caller = wanted.inlined_at ? wanted.inlined_at->number + 1 : 0;
	uint64_t file = wanted.file ? wanted.file->number + 1 : 0;
	struct hwt_site *site =
		hwt_map_obtain(&sites->by_line, caller << 32 | wanted.owner->number,
			       file << 32 | wanted.line, &sites->arena, sizeof(*site));
	if (!site || site->owner)
		return site;
	*site = wanted;
	site->number = (uint32_t)sites->list.count;
	return hwt_vec_push(&sites->list, site) ? site : NULL;
}

/* Code in assembly has lines but no declaration, so its first line to run stands for that. */
static const struct hwt_site *site_in_scope(struct hwt_sites *sites,
					    const struct hwt_function *function,
					    const struct hwt_scope *scope,
					    const struct hwt_source_line *source)
{
	const struct hwt_scope *caller = scope->caller;
	struct hwt_site site = { .line = source->file ? source->line : 0 };

	if (caller &&
	    !(site.inlined_at = site_in_scope(sites, caller->function, caller, &scope->call_site)))
		return NULL;
	site.owner = obtain_function(sites, function,
				     scope->declaration.file ? &scope->declaration : source);
	return find_file(sites, source, &site.file) ? obtain_site(sites, site) : NULL;
}

/* ---- Code ---- */

static HWT_COLD struct hwt_cached_site *fill(struct hwt_sites *sites, struct hwt_cached_site *entry,
					     struct hwt_image *image, uint64_t offset)
{
	struct hwt_symbolized symbolized = hwt_symbolize(image, offset);
	struct hwt_scoped scoped = hwt_scope_at(image, offset);
	uint64_t until = hwt_min(symbolized.until, scoped.until);
	struct hwt_source_line source = hwt_source_until(image, offset, &until);
	const struct hwt_site *site =
		sites->has_inline
			? site_in_scope(sites, scoped.scope->function, scoped.scope, &source)
			: site_in_scope(sites, symbolized.function,
					hwt_scope_at_depth(scoped.scope, 0), &source);

	*entry = (struct hwt_cached_site){ image, offset, site, hwt_code_extent(offset, until) };
	return site ? entry : NULL;
}

static struct hwt_cached_site *find(struct hwt_sites *sites, const struct hwt_location *location)
{
	uint64_t offset = location->offset;

	if (hwt_unlikely(!sites->cache) &&
	    !(sites->cache = calloc(CACHE_SIZE, sizeof(*sites->cache))))
		return NULL;

	struct hwt_cached_site *entry = &sites->cache[(offset ^ offset >> 18) % CACHE_SIZE];
	if (hwt_likely(entry->image == location->image && entry->offset == offset && entry->site))
		return entry;
	return fill(sites, entry, location->image, offset);
}

const struct hwt_site *hwt_site_at(struct hwt_sites *sites, const struct hwt_location *location)
{
	const struct hwt_cached_site *entry = find(sites, location);

	return entry ? entry->site : NULL;
}

const struct hwt_site *hwt_sites_split(struct hwt_sites *sites, struct hwt_run *run,
				       uint64_t *instructions)
{
	struct hwt_cached_site *entry = find(sites, &run->start);
	struct hwt_run part;

	if (!entry)
		return NULL;
	hwt_code_extent_split(&entry->extent, run, &part);
	*instructions = part.insns;
	return entry->site;
}

/* ---- Frames ---- */

const struct hwt_site *hwt_site_somewhere_in(struct hwt_sites *sites,
					     const struct hwt_function *function,
					     const struct hwt_scope *inlined)
{
	const struct hwt_site *site =
		hwt_map_get(&sites->by_scope, function->id, (uintptr_t)inlined);

	if (site)
		return site;
	site = inlined ? site_in_scope(sites, function, inlined, &(struct hwt_source_line){ 0 })
		       : obtain_site(sites, (struct hwt_site){ .owner = obtain_function(
								       sites, function, NULL) });
	return site && hwt_map_put(&sites->by_scope, function->id, (uintptr_t)inlined, (void *)site)
		       ? site
		       : NULL;
}

const struct hwt_site *hwt_site_seen_from(struct hwt_sites *sites, const struct hwt_site *site,
					  const struct hwt_site *otherwise)
{
	for (const struct hwt_site *outer = site; outer; outer = outer->inlined_at) {
		if (outer->owner == otherwise->owner)
			return outer;
	}
	if (!site)
		return NULL;
	if (site->owner->function->parent != otherwise->owner->function)
		return otherwise;
	return obtain_site(sites,
			   (struct hwt_site){ otherwise->owner, NULL, site->file, site->line, 0 });
}

enum hwt_status hwt_sites_label(const struct hwt_sites *sites, struct hwt_error *err)
{
	struct hwt_function_list shown HWT_CLEANUP(hwt_function_list_fini) = { 0 };

	hwt_vec_each(known, &sites->functions)
		HWT_TRY(hwt_vec_add(&shown, (*known)->function, err));
	return hwt_tell_apart(shown.items, shown.count, err);
}
