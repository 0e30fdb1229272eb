#include "itk_snap/confinement.h"

#include "itk_snap/workspace.h"
#include "program/itk_snap_plugin.h"
#include "support/text.h"

static workspace *read_uploaded(const ticket *job, GError **error) {
    const char *path = NULL;
    int count = 0;
    for (guint n = 0; n < job->uploads->len; n++) {
        if (has_ending(job->uploads->pdata[n], WORKSPACE_ENDING)) {
            path = job->uploads->pdata[n];
            count++;
        }
    }
    if (count != 1) {
        (void)FAIL(error, "the ticket needs one " WORKSPACE_ENDING " file, and has %d", count);
        return NULL;
    }
    workspace *project = workspace_read(path, error);
    if (!project)
        (void)BLAME(error, "the workspace");
    return project;
}

/* Only the last part of a path counts: the rest is the client's, and is never looked at. */
static bool confine_file(const ticket *job, xmlNode *entry, bool is_layer, GError **error) {
    g_autofree char *stated = g_strdelimit(file_entry_path(entry), "\\", '/');
    g_autofree char *name = g_path_get_basename(stated), *path = ticket_upload_path(job, name);
    if (!path || !g_ptr_array_find_with_equal_func(job->uploads, path, g_str_equal, NULL))
        /* A mesh is not opened, and may stay where the client has it. */
        return !is_layer || FAIL(error, "the workspace names %s, which was not uploaded", name);
    /* ITK-SNAP uploads every layer as .nii.gz. Any other format's header can name another file. */
    if (is_layer && !has_ending(name, ".nii.gz") && !has_ending(name, ".nii"))
        return FAIL(error, "%s: the service takes layers only as .nii.gz or .nii", name);
    file_entry_set_path(entry, path);
    return true;
}

bool confine_workspace(const ticket *job, const char *path, GError **error) {
    g_autoptr(workspace) project = read_uploaded(job, error);
    if (!project)
        return false;
    g_autoptr(GPtrArray) entries = workspace_files(project),
                         layers = workspace_layer_files(project);
    for (guint n = 0; n < entries->len; n++) {
        const bool is_layer = g_ptr_array_find(layers, entries->pdata[n], NULL);
        if (!confine_file(job, entries->pdata[n], is_layer, error))
            return false;
    }
    g_autofree char *text = workspace_to_text(project, job->folder, error);
    return text && g_file_set_contents(path, text, -1, error);
}
