#include "session/outputs.h"

#include <errno.h>
#include <unistd.h>

#include "base/causes.h"

static enum hwt_status check_unread(const struct hwt_outputs *outputs,
				    const struct hwt_atomic_file *file, struct hwt_error *err)
{
	if (file->is_direct || !hwt_read_log_has(&outputs->reads, file->path))
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OUTPUT_IS_INPUT, "%s is an input",
			    file->path);
}

enum hwt_status hwt_outputs_add(struct hwt_outputs *outputs, const char *path, mode_t mode,
				struct hwt_error *err)
{
	HWT_TRY(hwt_output_flush(&outputs->current, err));
	HWT_TRY(hwt_vec_add(&outputs->files, (struct hwt_atomic_file){ 0 }, err));

	struct hwt_atomic_file *file = &outputs->files.items[outputs->files.count - 1];
	HWT_TRY(hwt_atomic_file_open(file, path, mode, err));
	outputs->current.name = file->path;
	outputs->current.fd = file->fd;
	outputs->current.written = 0;

	/* Publishing checks again. This spares the user the wait where it is already clear. */
	return check_unread(outputs, file, err);
}

enum hwt_status hwt_outputs_add_folder(struct hwt_outputs *outputs, const char *path,
				       struct hwt_error *err)
{
	if (mkdir(path, 0777) == 0)
		outputs->new_folder = path;
	else if (errno != EEXIST)
		return hwt_fail_errno(err, "cannot create the folder %s", path);
	return HWT_OK;
}

enum hwt_status hwt_outputs_publish(struct hwt_outputs *outputs, struct hwt_error *err)
{
	hwt_vec_each(file, &outputs->files)
		HWT_TRY(check_unread(outputs, file, err));
	hwt_vec_each(file, &outputs->files)
		HWT_TRY(hwt_atomic_file_commit(file, err));
	return HWT_OK;
}

void hwt_outputs_fini(struct hwt_outputs *outputs)
{
	hwt_vec_each(file, &outputs->files)
		hwt_atomic_file_close(file);
	if (outputs->new_folder)
		rmdir(outputs->new_folder); /* which fails once it has files */
	hwt_vec_fini(&outputs->files);
	hwt_output_fini(&outputs->current);
	hwt_read_log_fini(&outputs->reads);
}
