#include "context.h"

#include "base/file.h"
#include "base/status.h"
#include "model_path.h"
#include "network/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256 };

/* The network that a method used last for one of its graphs. */
typedef struct loaded {
    struct loaded *next;
    const char *method, *graph;
    char *path;
    struct stat file;
    sf_network *network;
} loaded;

struct slicefill_context {
    loaded *networks;
    char *report;
    sf_gpu gpu;
    int worker_count;
    sf_worker workers[];
};

const char *slicefill_version(void) {
    return SLICEFILL_VERSION;
}

slicefill_context *slicefill_context_create(int threads) {
    threads = sf_clamp(threads > 0 ? threads : sf_core_count(), 1, MAX_THREADS);
    slicefill_context *context = calloc(1, sizeof *context + (size_t)threads * sizeof(sf_worker));
    if (context) {
        context->worker_count = threads;
        for (int i = 0; i < threads; i++)
            context->workers[i].index = i;
    }
    return context;
}

static void unload(slicefill_context *context, loaded *entry) {
    sf_gpu_forget(&context->gpu, entry->network);
    sf_network_close(entry->network);
    free(entry->path);
    entry->network = NULL;
    entry->path = NULL;
}

void slicefill_context_free(slicefill_context *context) {
    if (!context)
        return;
    while (context->networks) {
        loaded *entry = context->networks;
        context->networks = entry->next;
        unload(context, entry);
        free(entry);
    }
    free(context->report);
    sf_gpu_free(&context->gpu);
    for (int i = 0; i < context->worker_count; i++)
        sf_arena_trim(&context->workers[i].scratch, 0);
    free(context);
}

sf_team sf_context_team(slicefill_context *context) {
    return (sf_team){context->workers, context->worker_count};
}

sf_gpu *sf_context_gpu(slicefill_context *context) {
    return &context->gpu;
}

const char *sf_context_keep_report(slicefill_context *context, char *report) {
    free(context->report);
    return context->report = report;
}

int slicefill_device_at(slicefill_context *context, size_t index, slicefill_device *device) {
    if (index == 0) {
        *device = (slicefill_device){.name = "cpu", .usable = true};
        snprintf(device->description, sizeof device->description, "%d threads, back end %s",
                 context->worker_count, sf_backend_at(0)->name);
    } else if (index == 1) {
        device->name = "cuda";
        device->usable = sf_gpu_start(&context->gpu) == SLICEFILL_OK;
        snprintf(device->description, sizeof device->description, "%s", context->gpu.found.message);
    }
    return index < 2;
}

static loaded *entry_for(slicefill_context *context, const char *method, const char *graph) {
    loaded **link = &context->networks;
    while (*link && (strcmp((*link)->method, method) != 0 || strcmp((*link)->graph, graph) != 0))
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link)))
        **link = (loaded){.method = method, .graph = graph};
    return *link;
}

slicefill_status sf_context_network(slicefill_context *context, const sf_method *method,
                                    const char *path, sf_network **network,
                                    slicefill_error *error) {
    return sf_context_graph(context, method->name, method->features, SF_MAIN_GRAPH,
                            method->precision, path, network, error);
}

slicefill_status sf_context_graph(slicefill_context *context, const char *method, int features,
                                  const char *graph, sf_precision precision, const char *path,
                                  sf_network **network, slicefill_error *error) {
    loaded *entry = entry_for(context, method, graph);
    char *wanted = path ? strdup(path) : sf_shipped_model_path(method);
    if (!entry || !wanted) {
        free(wanted);
        return SF_NO_MEMORY(error);
    }
    /* A model that was trained again under the same name is loaded again. */
    struct stat file = {0};
    if (!sf_file_status(wanted, &file) || !entry->network || strcmp(entry->path, wanted) != 0 ||
        file.st_mtime != entry->file.st_mtime || file.st_size != entry->file.st_size ||
        file.st_ino != entry->file.st_ino)
        unload(context, entry);
    free(entry->path);
    entry->path = wanted;
    entry->file = file;
    if (!entry->network)
        SF_TRY(sf_network_open_graph(wanted, method, features, graph, precision,
                                     context->worker_count, &entry->network, error));
    *network = entry->network;
    return SLICEFILL_OK;
}

slicefill_status sf_context_card_model(slicefill_context *context, const sf_method *method,
                                       sf_card_model **model, slicefill_error *error) {
    loaded *entry = entry_for(context, method->name, SF_MAIN_GRAPH);
    if (!entry)
        return SF_NO_MEMORY(error);
    return sf_gpu_model(&context->gpu, entry->network, model, error);
}
