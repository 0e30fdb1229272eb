/* program/windows.manifest makes UTF-8 the process's code page, which the narrow calls take. */
#include "support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <windows.h>

#include <bcrypt.h>

const int system_stop_signals[] = {SIGINT, SIGTERM, SIGBREAK, 0};

void system_start(G_GNUC_UNUSED const char *called_as) {
    _set_fmode(_O_BINARY);
    const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    if (GetConsoleMode(console, &mode)) { /* for names, and the progress bar */
        SetConsoleOutputCP(CP_UTF8);
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}

const char *system_program_path(void) {
    return _pgmptr;
}

static HANDLE open_to_ask(const char *path) {
    return CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                       OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

char *system_real_path(const char *path) {
    const HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    wchar_t wide[4096];
    const DWORD length = GetFinalPathNameByHandleW(file, wide, ARRAYSIZE(wide), 0);
    CloseHandle(file);
    g_autofree char *final =
        length < ARRAYSIZE(wide) && length ? g_utf16_to_utf8(wide, length, NULL, NULL, NULL) : NULL;
    if (!final) /* some virtual drives cannot tell */
        return g_strdelimit(g_canonicalize_filename(path, NULL), "\\", '/');
    g_strdelimit(final, "\\", '/');
    return g_str_has_prefix(final, "//?/UNC/") ? g_strconcat("/", final + strlen("//?/UNC"), NULL)
                                               : g_strdup(final + strlen("//?/"));
}

char *file_identity(const char *path) {
    const HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    BY_HANDLE_FILE_INFORMATION own;
    const bool is_numbered =
        GetFileInformationByHandle(file, &own) && (own.nFileIndexHigh || own.nFileIndexLow);
    CloseHandle(file);
    return is_numbered ? g_strdup_printf("%lx %lx %lx", own.dwVolumeSerialNumber,
                                         own.nFileIndexHigh, own.nFileIndexLow)
                       : system_real_path(path);
}

int system_open_to_read(const char *path) {
    return open(path, O_RDONLY | O_NOINHERIT);
}

/* A copy, since a mapped file cannot be replaced. */
GBytes *system_map(int descriptor) {
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    return map ? g_bytes_new(g_mapped_file_get_contents(map), g_mapped_file_get_length(map)) : NULL;
}

GBytes *system_allocate_sparse(size_t bytes) {
    void *zeros = g_try_malloc0(bytes); /* whose pages appear when they are first touched */
    return zeros ? g_bytes_new_take(zeros, bytes) : NULL;
}

void system_copy_permissions(G_GNUC_UNUSED int descriptor,
                             G_GNUC_UNUSED const struct stat *pattern) {}

bool system_replace(const char *from, const char *to) {
    if (ReplaceFileA(to, from, NULL, REPLACEFILE_IGNORE_MERGE_ERRORS, NULL, NULL) ||
        MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING))
        return true;
    errno = EACCES; /* nearly always since another program has it open */
    return false;
}

bool system_is_private(G_GNUC_UNUSED const struct stat *status) {
    return true;
}

/* Each user has a temporary folder of their own. */
bool system_is_own_folder(const char *path) {
    const DWORD kind = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT;
    return (GetFileAttributesA(path) & kind) == FILE_ATTRIBUTE_DIRECTORY;
}

/* Folders cannot be locked. The lock is to be the maker of an event that is named after one. */
folder_lock *system_try_lock(const char *folder) {
    g_autofree char *identity = file_identity(folder);
    if (!identity) {
        errno = ENOENT;
        return NULL;
    }
    g_autofree char *name = g_strdup_printf("Global\\slicefill %x", g_str_hash(identity));
    const HANDLE event = CreateEventA(NULL, TRUE, FALSE, name);
    if (event && GetLastError() != ERROR_ALREADY_EXISTS)
        return event;
    if (event)
        CloseHandle(event);
    errno = EWOULDBLOCK;
    return NULL;
}

void system_unlock(folder_lock *lock) {
    CloseHandle(lock);
}

void system_hold_stop_signals(void) {
    for (const int *stop = system_stop_signals; *stop; stop++)
        signal(*stop, SIG_IGN);
}

/* Children inherit the job, whose only handle is closed when this process ends. */
static void join_a_job(void) {
    static HANDLE job;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    if (!job && (job = CreateJobObjectW(NULL, NULL)) &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        AssignProcessToJobObject(job, GetCurrentProcess());
}

bool system_start_child(const char *const *argv, int out, int err, GPid *child, GError **error) {
    join_a_job();
    return g_spawn_async_with_fds(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  child, -1, out, err, error);
}

bool system_reap_child(GPid child, int *status) {
    if (WaitForSingleObject(child, 0) != WAIT_OBJECT_0)
        return false;
    DWORD code = 1;
    GetExitCodeProcess(child, &code);
    *status = (int)code;
    g_spawn_close_pid(child);
    return true;
}

void system_kill_child(GPid child) {
    TerminateProcess(child, 1);
    WaitForSingleObject(child, INFINITE);
    g_spawn_close_pid(child);
}

bool system_random(unsigned char *bytes, size_t count) {
    return !BCryptGenRandom(NULL, bytes, (ULONG)count, BCRYPT_USE_SYSTEM_PREFERRED_RNG);
}
