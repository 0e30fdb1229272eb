#include "base/file.h"

#ifdef _WIN32
#include <errno.h>
#include <windows.h>

FILE *sf_file_open(const char *path) {
    wchar_t wide[4096];
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, ARRAYSIZE(wide)))
        return _wfopen(wide, L"rb");
    errno = GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ENAMETOOLONG : EILSEQ;
    return NULL;
}
#else
FILE *sf_file_open(const char *path) {
    return fopen(path, "rb");
}
#endif

bool sf_file_status(const char *path, struct stat *status) {
    FILE *file = sf_file_open(path);
    if (!file)
        return false;
    const bool known = fstat(fileno(file), status) == 0;
    fclose(file);
    return known;
}
