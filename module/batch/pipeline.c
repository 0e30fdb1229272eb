#include "batch/pipeline.h"

typedef struct {
    void (*stage)(void *user, guint index);
    void *user;
    guint index;
} stage_call;

static void *call_stage(void *data) {
    const stage_call *call = data;
    call->stage(call->user, call->index);
    return NULL;
}

void pipeline_run(const pipeline_stages *stages, void *user, guint count) {
    for (guint step = 0; step < count + 2; step++) {
        stage_call next = {stages->read, user, step}, last = {stages->write, user, step - 2};
        GThread *reader = step < count ? g_thread_new("read", call_stage, &next) : NULL;
        GThread *writer = step >= 2 ? g_thread_new("write", call_stage, &last) : NULL;
        if (step >= 1 && step <= count)
            stages->fill(user, step - 1);
        g_clear_pointer(&reader, g_thread_join);
        g_clear_pointer(&writer, g_thread_join);
        if (step >= 2)
            stages->show(user, step - 2);
    }
}
