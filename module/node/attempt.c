#include "node/attempt.h"

#include "node/disk.h"
#include "node/spool.h"
#include "storage/folders.h"
#include "support/system.h"

attempt *attempt_start(const node_settings *settings, const char *scratch, const char *set_path,
                       const char *series_folder, GError **error) {
    g_autofree char *folder = disk_new_folder(scratch, error);
    if (!folder)
        return NULL;
    GSubprocess *process =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_SILENCE |
                             G_SUBPROCESS_FLAGS_STDERR_SILENCE,
                         error, system_program_path(), "node", "--" FILL_CASE_OPTION, set_path,
                         series_folder, folder, NULL);
    if (!process) {
        remove_tree(folder);
        return NULL;
    }
    /* This fails only if the process has ended, which is seen soon enough. */
    g_output_stream_write_all(g_subprocess_get_stdin_pipe(process), settings->text,
                              strlen(settings->text) + 1, NULL, NULL, NULL);
    const attempt own = {process, g_steal_pointer(&folder), g_strdup(name_of(series_folder)),
                         g_get_monotonic_time()};
    return g_memdup2(&own, sizeof own);
}

attempt_state attempt_state_of(const attempt *own, const node_settings *settings) {
    if (g_subprocess_get_identifier(own->process))
        return seconds_since(own->started) > settings->fill_seconds ? ATTEMPT_TOO_SLOW
                                                                    : ATTEMPT_RUNS;
    g_subprocess_wait(own->process, NULL, NULL);
    return g_subprocess_get_if_exited(own->process) &&
                   g_subprocess_get_exit_status(own->process) == EXIT_NO_ROOM
               ? ATTEMPT_NO_ROOM
               : ATTEMPT_ENDED;
}

void attempt_free(attempt *own) {
    g_subprocess_force_exit(own->process);
    g_subprocess_wait(own->process, NULL, NULL);
    g_object_unref(own->process);
    remove_tree(own->folder);
    g_free(own->folder);
    g_free(own->series_key);
    g_free(own);
}
