/* Not a GThreadPool: its idle threads live on, and would take the signals that outputs.c blocks. */
#include "support/threads.h"

#include <glib.h>

typedef struct {
    void (*task)(void *, int);
    void *shared;
    int count, next;
} task_queue;

static void *work(void *data) {
    task_queue *queue = data;
    for (int index; (index = g_atomic_int_add(&queue->next, 1)) < queue->count;)
        queue->task(queue->shared, index);
    return NULL;
}

void threads_run(int threads, int count, void (*task)(void *shared, int index), void *shared) {
    task_queue queue = {task, shared, count, 0};
    int wanted = MIN(count, threads > 0 ? threads : (int)g_get_num_processors());
    GSList *started = NULL;
    for (int n = 1; n < wanted; n++) {
        GThread *thread = g_thread_try_new(NULL, work, &queue, NULL);
        if (thread)
            started = g_slist_prepend(started, thread);
    }
    work(&queue);
    for (GSList *thread = started; thread; thread = thread->next)
        g_thread_join(thread->data);
    g_slist_free(started);
}
