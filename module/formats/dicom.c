/* Stands in for the plugin that reads and writes DICOM, and loads it. */
#include "formats/dicom.h"

#include "formats/format.h"
#include "support/plugin.h"

bool has_dicom_mark(const char *path) {
    enum { PREAMBLE = 128 };
    g_autoptr(GBytes) bytes = payload_map(path, 0, NULL);
    return bytes && g_bytes_get_size(bytes) >= PREAMBLE + 4 &&
           !memcmp((char *)voxels_in(bytes) + PREAMBLE, "DICM", 4);
}

static bool read_dicom(volume_file *volume, GError **error) {
    const dicom_plugin *plugin = plugin_load(DICOM_PLUGIN, error);
    return plugin && plugin->format.read(volume, error);
}

static bool write_dicom(const volume_file *volume, const char *path, output_set *outputs,
                        GError **error) {
    const dicom_plugin *plugin = plugin_load(DICOM_PLUGIN, error);
    return plugin && plugin->format.write(volume, path, outputs, error);
}

static void free_header(void *header) {
    ((const dicom_plugin *)plugin_load(DICOM_PLUGIN, NULL))->format.free_header(header);
}

const file_format dicom_format = {read_dicom, write_dicom, free_header,
                                  .has_no_label_values = true};
