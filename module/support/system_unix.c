#include "support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

struct folder_lock {
    int descriptor;
};

const int system_stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0};

static char *program_path;

void system_start(const char *called_as) {
    g_autofree char *found = g_find_program_in_path(called_as);
    program_path = system_real_path(found ? found : called_as);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child could be waited for */
}

const char *system_program_path(void) {
    return program_path ? program_path : "slicefill";
}

char *system_real_path(const char *path) {
    return realpath(path, NULL);
}

char *file_identity(const char *path) {
    struct stat status;
    return stat(path, &status)
               ? NULL
               : g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

int system_open_to_read(const char *path) {
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

GBytes *system_map(int descriptor) {
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(descriptor, TRUE, NULL);
    return map ? g_mapped_file_get_bytes(map) : NULL;
}

typedef struct {
    void *start;
    size_t bytes;
} mapping;

static void unmap(void *data) {
    g_autofree mapping *own = data;
    munmap(own->start, own->bytes);
}

GBytes *system_allocate_sparse(size_t bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    const mapping own = {mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0), bytes};
    if (own.start == MAP_FAILED)
        return NULL;
#ifdef MADV_POPULATE_READ
    /* Only for speed: one call maps the shared page of zeros, in place of a fault for each page. */
    madvise(own.start, bytes, MADV_POPULATE_READ);
#endif
    return g_bytes_new_with_free_func(own.start, bytes, unmap, g_memdup2(&own, sizeof own));
}

/* What one group was allowed is not given to another. Some file systems have no modes. */
void system_copy_permissions(int descriptor, const struct stat *pattern) {
    const bool has_group = !fchown(descriptor, pattern->st_uid, pattern->st_gid) ||
                           !fchown(descriptor, (uid_t)-1, pattern->st_gid);
    const mode_t mode = pattern->st_mode & 0777, as_others = (mode & 0007) << 3;
    fchmod(descriptor, has_group ? mode : mode & (0707 | as_others));
}

bool system_replace(const char *from, const char *to) {
    return !rename(from, to);
}

bool system_is_private(const struct stat *status) {
    return !(status->st_mode & (S_IRWXG | S_IRWXO));
}

bool system_is_own_folder(const char *path) {
    struct stat status;
    return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

folder_lock *system_try_lock(const char *folder) {
    const folder_lock lock = {open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (lock.descriptor < 0)
        return NULL;
    if (!flock(lock.descriptor, LOCK_EX | LOCK_NB))
        return g_memdup2(&lock, sizeof lock);
    const int cause = errno;
    close(lock.descriptor);
    errno = cause;
    return NULL;
}

void system_unlock(folder_lock *lock) {
    close(lock->descriptor);
    g_free(lock);
}

void system_hold_stop_signals(void) {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int *stop = system_stop_signals; *stop; stop++)
        sigaddset(&stops, *stop);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
}

static void end_with_parent(G_GNUC_UNUSED void *user) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

bool system_start_child(const char *const *argv, int out, int err, GPid *child, GError **error) {
    return g_spawn_async_with_fds(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                  end_with_parent, NULL, child, -1, out, err, error);
}

bool system_reap_child(GPid child, int *status) {
    return waitpid(child, status, WNOHANG) == child;
}

void system_kill_child(GPid child) {
    kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

bool system_random(unsigned char *bytes, size_t count) {
    return !getentropy(bytes, count);
}
