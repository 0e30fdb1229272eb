#include "model_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char folder[] = "slicefill-models";

#ifdef _WIN32
#include <windows.h>

static char *library_path(void) {
    enum { LONGEST = 4096 };
    HMODULE module = NULL;
    wchar_t wide[LONGEST] = L"";
    char path[3 * LONGEST] = "";
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                           GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                       (LPCWSTR)folder, &module);
    GetModuleFileNameW(module, wide, LONGEST);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, NULL, NULL);
    return strdup(path);
}
#define SEPARATOR '\\'
#else
#include <dlfcn.h>

static char *library_path(void) {
    Dl_info library;
    return strdup(dladdr(folder, &library) ? library.dli_fname : "");
}
#define SEPARATOR '/'
#endif

char *sf_path_beside_library(const char *name) {
    char *library = library_path();
    if (!library)
        return NULL;
    char *last = strrchr(library, SEPARATOR);
    *(last ? last + 1 : library) = '\0';
    size_t size = strlen(library) + strlen(name) + 1;
    char *path = malloc(size);
    if (path)
        snprintf(path, size, "%s%s", library, name);
    free(library);
    return path;
}

char *sf_shipped_model_path(const char *method) {
    char name[128];
    snprintf(name, sizeof name, "%s%c%s.safetensors", folder, SEPARATOR, method);
    return sf_path_beside_library(name);
}
