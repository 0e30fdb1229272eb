/* The files that one command writes. They appear together and whole, or not at all. */
#ifndef OUTPUTS_H
#define OUTPUTS_H

#include "support/system.h"

typedef struct output_set output_set;

output_set *outputs_new(void);
void outputs_free(output_set *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output_set, outputs_free)

/* Marks a file as an input, which no output may replace. NULL is ignored. */
void outputs_protect(output_set *outputs, const char *path);

/* Fails now if writing `path` is bound to fail later. NULL is ignored. */
bool outputs_check(const output_set *outputs, const char *path, GError **error);

/* Queues `head`, then `tail` unless it is NULL, as the content of a file. */
void outputs_add(output_set *outputs, const char *path, GBytes *head, GBytes *tail);
void outputs_add_text(output_set *outputs, const char *path, const char *text);

/* Shows each queued file to `visit`. */
void outputs_each(const output_set *outputs,
                  void (*visit)(void *user, const char *path, GBytes *head, GBytes *tail),
                  void *user);

/* Writes every queued file under a temporary name, then renames them all, while no other run does
 * so in their folders. A file that replaces one, or is named after one, is no easier to read. */
bool outputs_commit(output_set *outputs, GError **error);

/* Makes Ctrl-C and its kin remove temporary files, say so, and end the program by that signal. */
void outputs_handle_signals(void);

/* Replaces that message. The text must last. */
void outputs_say_when_cancelled(const char *text);

/* Gives those signals to another handler. */
void on_stop_signals(void (*handler)(int signal_number));

bool is_same_file(const char *a, const char *b);

#endif
