#include "support/plugin.h"

#ifdef G_OS_WIN32
/* A DLL cannot call a program without knowing its file's name, so there they are built in. */
extern const char slicefill_dicom[], slicefill_itk_snap[];

static const void *find_table(const char *name, G_GNUC_UNUSED GError **error) {
#ifdef WITH_DICOM
    if (g_str_equal(name, "dicom"))
        return slicefill_dicom;
#endif
    return g_str_equal(name, "itk-snap") ? slicefill_itk_snap : NULL;
}
#else
#include <dlfcn.h>
#include <slicefill.h>

static const void *find_table(const char *name, GError **error) {
    Dl_info library = {.dli_fname = ""};
    dladdr(slicefill_version(), &library); /* that text lies in the library */
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *path = g_strdup_printf("%s/slicefill-%s.so", folder, name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *table = plugin ? dlsym(plugin, "slicefill_plugin") : NULL;
    if (!table)
        (void)FAIL(error, "a part of the program cannot be loaded: %s", dlerror());
    return table;
}
#endif

const void *plugin_load(const char *name, GError **error) {
    const void *table = find_table(name, error);
    if (!table && error && !*error)
        (void)FAIL(error,
                   "a part of the program cannot be loaded: this build has no slicefill-%s; the "
                   "Debian package has every part",
                   name);
    return table;
}
