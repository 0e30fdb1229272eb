#include "support/plugin.h"

#include <dlfcn.h>
#include <slicefill.h>

const void *plugin_load(const char *name, GError **error) {
    Dl_info library = {.dli_fname = ""};
    dladdr(slicefill_version(), &library); /* that text lies in the library */
    g_autofree char *folder = g_path_get_dirname(library.dli_fname);
    g_autofree char *path = g_strdup_printf("%s/slicefill-%s.so", folder, name);
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const void *table = plugin ? dlsym(plugin, "slicefill_plugin") : NULL;
    if (!table)
        (void)FAIL(error, "a part of the program cannot be loaded: %s", dlerror());
    return table;
}
