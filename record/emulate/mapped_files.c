#include "record/emulate/mapped_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "record/maps.h"

struct mapped_file {
	struct hwt_range_value base;
	struct hwt_mmap_record map; /* at the host's address, and without its path */
	char path[];
};

static void put(struct hwt_mapped_files *files, const struct hwt_mmap_record *map)
{
	bool is_file = map->inode && map->flags == MAP_PRIVATE;
	size_t path_size = is_file ? strlen(map->path) + 1 : 0;
	struct mapped_file *file = is_file ? malloc(sizeof(*file) + path_size) : NULL;

	if (file) {
		*file = (struct mapped_file){ .base.destroy = free, .map = *map };
		memcpy(file->path, map->path, path_size);
	}
	hwt_range_map_put(&files->by_host_address,
			  (struct hwt_range){ map->start, map->start + map->size,
					      file ? &file->base : NULL });
}

static void read_maps(struct hwt_mapped_files *files)
{
	struct hwt_buffer maps HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_mmap_record map;
	struct hwt_error ignored;
	char path[PATH_MAX];

	files->is_current = hwt_read_whole(files->maps, &maps, &ignored) == HWT_OK;
	for (struct hwt_cursor text = hwt_cursor_of(&maps);
	     files->is_current && hwt_maps_next(&text, &map, path);)
		put(files, &map);
}

bool hwt_mapped_files_find(struct hwt_mapped_files *files, uint64_t address,
			   struct hwt_emu_mapping *map)
{
	uint64_t host_address = address + files->guest_base;

	if (!files->is_current)
		read_maps(files);

	const struct hwt_range *range = hwt_range_map_find(&files->by_host_address, host_address);
	if (!range)
		return false;

	const struct mapped_file *file = (const struct mapped_file *)range->value;
	map->start = address;
	map->offset = file->map.file_offset + (host_address - file->map.start);
	map->inode = file->map.inode;
	map->major = file->map.major;
	map->minor = file->map.minor;
	snprintf(map->path, sizeof(map->path), "%s", file->path);
	return true;
}

static bool describe(int fd, struct hwt_mmap_record *map, char path[static PATH_MAX])
{
	struct stat status;
	char link[64];

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);

	ssize_t length = readlink(link, path, PATH_MAX - 1);
	if (length < 0 || fstat(fd, &status) != 0)
		return false;
	path[length] = '\0';
	map->inode = status.st_ino;
	map->major = major(status.st_dev);
	map->minor = minor(status.st_dev);
	return true;
}

void hwt_mapped_files_add(struct hwt_mapped_files *files, uint64_t start, uint64_t size, int fd,
			  uint64_t offset)
{
	char path[PATH_MAX];
	struct hwt_mmap_record map = { .start = start + files->guest_base,
				       .size = size + -size % HWT_EMU_PAGE,
				       .file_offset = offset,
				       .flags = MAP_PRIVATE,
				       .path = path };

	if (fd != -1 && !describe(fd, &map, path))
		files->is_current = false;
	put(files, &map);
}
