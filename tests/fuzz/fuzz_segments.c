/* The keys of a .seg.nrrd with two layers: its segments, and the record of a fill. */
#include "files/volume_file.h"
#include "formats/format.h"
#include "input_file.h"
#include "record/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *keys = g_strndup((const char *)data, size);
    if (!keys || strstr(keys, ": ")) /* a field, which is NrrdIO's to parse and may name a file */
        return 0;
    g_autofree char *text = g_strconcat(
        "NRRD0004\ntype: uchar\ndimension: 4\nspace: LPS\nsizes: 2 2 2 2\nencoding: raw\n"
        "space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: list domain domain domain\n",
        keys, "\n\n\1\1\2\1\1\2\3\1\1\1\2\1\1\2\3\1", NULL);
    g_autoptr(volume_file) volume = volume_new(input_file(text, strlen(text)), ROLE_LABELS);
    volume->format = &nrrd_format;
    if (!nrrd_format.read(volume, NULL))
        return 0;
    g_autoptr(slicefill_record) record = record_open(volume->record, volume, NULL);
    if (record) {
        slicefill_options options = SLICEFILL_OPTIONS_INIT;
        options.method = "sbi";
        options.record = record;
        slicefill_context *context = slicefill_context_create(1);
        const slicefill_volume labels = volume_frame(volume, 0);
        slicefill_fill(context, &labels, NULL, &labels, &options, NULL);
        slicefill_context_free(context);
    }
    g_autoptr(output_set) never_written = outputs_new();
    volume_write(volume, "same.seg.nrrd", never_written, NULL);
    volume_forget_header(volume);
    volume_write(volume, "packed.seg.nrrd", never_written, NULL);
    return 0;
}
