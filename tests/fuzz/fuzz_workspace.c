#include "input_file.h"
#include "itk_snap/workspace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(workspace) project = workspace_read(input_file(data, size), NULL);
    if (!project)
        return 0;
    workspace_follow_move(project, "/moved");
    g_autoptr(volume_file) labels = volume_new("labels.nii", ROLE_LABELS);
    workspace_name_labels(project, labels);
    g_autoptr(GPtrArray) layers = workspace_role_files(project, "SegmentationRole");
    const int chosen = workspace_choose_layer(layers, NULL, NULL);
    if (chosen >= 0) {
        file_entry_replace_tag(layers->pdata[chosen], "fuzz", "fuzzed");
        g_autofree char *tag = file_entry_find_tag(layers->pdata[chosen], "fuzz");
        g_assert_cmpstr(tag, ==, "fuzzed");
        workspace_put_first(project, layers->pdata[chosen]);
    }
    workspace_name_layers(project);
    g_free(workspace_to_text(project, "/saved", NULL));
    return 0;
}
