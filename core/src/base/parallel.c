#include "base/parallel.h"

#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#if defined(__linux__)
#include <sched.h>
#elif !defined(_WIN32)
#include <unistd.h>
#endif

enum { KEPT_SCRATCH_BYTES = 48 << 20 };

typedef struct {
    sf_task task;
    void *shared;
    size_t count;
    atomic_size_t next;
    atomic_int status;
    slicefill_error *error;
} task_queue;

typedef struct {
    task_queue *queue;
    sf_worker *worker;
    pthread_t thread;
} member;

int sf_core_count(void) {
#if defined(__linux__)
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
#elif defined(_WIN32)
    return pthread_num_processors_np();
#else
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

sf_team sf_team_for(sf_team team, double work) {
    const double work_per_thread = 1e5; /* about 0.1 ms, twice what starting a thread costs */
    if (work < work_per_thread * team.count)
        team.count = 1 + (int)(work / work_per_thread);
    return team;
}

static slicefill_status run_task(task_queue *queue, size_t index, sf_worker *worker) {
    worker->scratch.top = (sf_arena_mark){NULL, 0};
    if (setjmp(worker->scratch.out_of_memory))
        return SF_NO_MEMORY(&worker->error);
    return queue->task(queue->shared, index, worker);
}

static void *work(void *argument) {
    const member *self = argument;
    task_queue *queue = self->queue;
    while (queue->status == SLICEFILL_OK) {
        size_t index = queue->next++;
        if (index >= queue->count)
            break;
        int status = run_task(queue, index, self->worker), no_failure = SLICEFILL_OK;
        if (status != SLICEFILL_OK &&
            atomic_compare_exchange_strong(&queue->status, &no_failure, status) && queue->error)
            *queue->error = self->worker->error;
    }
    sf_arena_trim(&self->worker->scratch, KEPT_SCRATCH_BYTES);
    return NULL;
}

slicefill_status sf_parallel_for(sf_team team, size_t count, sf_task task, void *shared,
                                 slicefill_error *error) {
    task_queue queue = {.task = task, .shared = shared, .count = count, .error = error};
    member *members = malloc((size_t)team.count * sizeof *members);
    if (!members)
        return SF_NO_MEMORY(error);
    /* If the system grants fewer threads, those that started do all of the work. */
    int started = 1;
    for (; started < team.count && (size_t)started < count; started++) {
        members[started] = (member){.queue = &queue, .worker = &team.workers[started]};
        if (pthread_create(&members[started].thread, NULL, work, &members[started]) != 0)
            break;
    }
    work(&(member){.queue = &queue, .worker = &team.workers[0]});
    for (int i = 1; i < started; i++)
        pthread_join(members[i].thread, NULL);
    free(members);
    return (slicefill_status)queue.status;
}
