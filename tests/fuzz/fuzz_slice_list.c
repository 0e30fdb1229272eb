#include "support/number_list.h"

#include <slicefill.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const bool is_list = text && number_list_parse(text, numbers);
    g_assert(is_list == (numbers->len > 0));
    const int64_t *values = (const int64_t *)numbers->data;
    for (guint n = 0; n < numbers->len; n++)
        if (values[n] <= (n ? values[n - 1] : -1) || values[n] > SLICEFILL_MAX_SIZE)
            return 0;
    /* Rising slices are written so that they read back the same. */
    g_autoptr(GString) written = g_string_new("");
    number_list_format(values, numbers->len, G_MAXSIZE, written);
    g_autoptr(GArray) again = g_array_new(FALSE, FALSE, sizeof(int64_t));
    number_list_parse(written->str, again);
    g_assert_cmpmem(values, numbers->len * sizeof *values, again->data,
                    again->len * sizeof *values);
    return 0;
}
