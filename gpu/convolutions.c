/* Convolutions on cuDNN's graph interface: halves, channels last, summed in float. Its older calls
 * choose an engine each time, which takes longer than most of our layers do. */
#include "card.h"

#include "base/status.h"

#include <pthread.h>
#include <stdlib.h>

typedef cudnnBackendDescriptor_t descriptor;

enum { MOST_AXES = 5, CANDIDATES = 16, MOST_DESCRIPTORS = 32 + CANDIDATES };

/* The tensors' identities. Those from PRODUCTS on never reach memory. */
enum { INPUT = 1, WEIGHTS, OUTPUT, BIAS, ADDEND, PRODUCTS, WITH_ADDEND, WITH_BIAS };

static const cudnnDataType_t SUM_TYPE = CUDNN_DATA_FLOAT;
static const float ONE = 1, ZERO = 0;

typedef struct {
    cudnnStatus_t status; /* the first failure, after which the calls below do nothing */
    descriptor all[MOST_DESCRIPTORS];
    int count;
} descriptors;

struct sf_conv_plan {
    descriptors owned;
    descriptor execution;
    bool fuses;
    pthread_mutex_t lock; /* cuDNN does not promise that two threads may start a plan at once */
};

/* ---- Descriptors ---- */

static descriptor create(descriptors *owned, cudnnBackendDescriptorType_t type) {
    descriptor made = NULL;
    if (!owned->status && !(owned->status = cudnnBackendCreateDescriptor(type, &made)))
        owned->all[owned->count++] = made;
    return made;
}

static void destroy_from(descriptors *owned, int first) {
    while (owned->count > first)
        cudnnBackendDestroyDescriptor(owned->all[--owned->count]);
    owned->status = CUDNN_STATUS_SUCCESS;
}

static void set(descriptors *owned, descriptor of, cudnnBackendAttributeName_t name,
                cudnnBackendAttributeType_t type, int64_t count, const void *values) {
    if (!owned->status)
        owned->status = cudnnBackendSetAttribute(of, name, type, count, values);
}

/* Returns how many values it has written. */
static int64_t get(descriptors *owned, descriptor of, cudnnBackendAttributeName_t name,
                   cudnnBackendAttributeType_t type, int64_t most, void *values) {
    int64_t count = 0;
    if (!owned->status)
        owned->status = cudnnBackendGetAttribute(of, name, type, most, &count, values);
    return owned->status ? 0 : count < most ? count : most;
}

static descriptor finish(descriptors *owned, descriptor made) {
    if (!owned->status)
        owned->status = cudnnBackendFinalize(made);
    return made;
}

/* These take a variable named `owned`. */
#define SET(of, name, type, count, values)                                                         \
    set(owned, of, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values)
#define GET(of, name, type, most, values)                                                          \
    get(owned, of, CUDNN_ATTR_##name, CUDNN_TYPE_##type, most, values)
#define LINK(of, name, other) SET(of, name, BACKEND_DESCRIPTOR, 1, &(descriptor){other})

/* ---- The graph of a layer ---- */

/* cuDNN lists sizes as count, channels, z, y, x whatever the layout. With four axes there is no z,
 * and each plane counts as an input of its own. */
static descriptor describe_tensor(descriptors *owned, const sf_card_tensor *tensor, int axes,
                                  int64_t identity) {
    int64_t sizes[MOST_AXES] = {axes < MOST_AXES ? sf_card_planes(tensor) : tensor->count,
                                (int64_t)tensor->groups * SF_GROUP};
    int64_t strides[MOST_AXES] = {sizes[1], 1};
    for (int i = axes - 1; i > 1; i--) {
        sizes[i] = tensor->size[i + 3 - axes];
        strides[i] = strides[0];
        strides[0] *= sizes[i];
    }
    const bool is_virtual = identity >= PRODUCTS;
    descriptor made = create(owned, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    SET(made, TENSOR_DATA_TYPE, DATA_TYPE, 1,
        &(cudnnDataType_t){is_virtual ? SUM_TYPE : CUDNN_DATA_HALF});
    SET(made, TENSOR_DIMENSIONS, INT64, axes, sizes);
    SET(made, TENSOR_STRIDES, INT64, axes, strides);
    SET(made, TENSOR_UNIQUE_ID, INT64, 1, &identity);
    SET(made, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){sizeof(sf_channel_group)});
    SET(made, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &is_virtual);
    return finish(owned, made);
}

static descriptor describe_window(descriptors *owned, const sf_layer *layer, int64_t axes) {
    const int64_t padding[] = {layer->padding[0], layer->padding[1], layer->padding[2]};
    const int64_t stride[] = {layer->stride[0], layer->stride[1], layer->stride[2]},
                  dilation[] = {1, 1, 1};
    descriptor made = create(owned, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    SET(made, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &SUM_TYPE);
    SET(made, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1,
        &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(made, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &axes);
    SET(made, CONVOLUTION_PRE_PADDINGS, INT64, axes, padding + 3 - axes);
    SET(made, CONVOLUTION_POST_PADDINGS, INT64, axes, padding + 3 - axes);
    SET(made, CONVOLUTION_DILATIONS, INT64, axes, dilation);
    SET(made, CONVOLUTION_FILTER_STRIDES, INT64, axes, stride + 3 - axes);
    return finish(owned, made);
}

static descriptor describe_products(descriptors *owned, const sf_launch *conv, int axes,
                                    descriptor result) {
    const int *kernel = conv->layer.kernel;
    const sf_card_tensor filter = {conv->output.groups * SF_GROUP,
                                   {kernel[0], kernel[1], kernel[2]},
                                   .groups = conv->inputs[0].groups};
    descriptor made = create(owned, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    LINK(made, OPERATION_CONVOLUTION_FORWARD_X, describe_tensor(owned, conv->inputs, axes, INPUT));
    LINK(made, OPERATION_CONVOLUTION_FORWARD_W, describe_tensor(owned, &filter, axes, WEIGHTS));
    LINK(made, OPERATION_CONVOLUTION_FORWARD_Y, result);
    LINK(made, OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
         describe_window(owned, &conv->layer, axes - 2));
    SET(made, OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, 1, &ONE);
    SET(made, OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, 1, &ZERO);
    return finish(owned, made);
}

/* Adds `share` of `other`, or without one applies the ReLU. */
static descriptor describe_pointwise(descriptors *owned, descriptor input, descriptor other,
                                     float share, descriptor result) {
    descriptor function = create(owned, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    SET(function, POINTWISE_MODE, POINTWISE_MODE, 1,
        &(cudnnPointwiseMode_t){other ? CUDNN_POINTWISE_ADD : CUDNN_POINTWISE_RELU_FWD});
    SET(function, POINTWISE_MATH_PREC, DATA_TYPE, 1, &SUM_TYPE);
    if (!other) /* an overflow leads to NaNs, which must reach the output to be noticed */
        SET(function, POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, 1,
            &(cudnnNanPropagation_t){CUDNN_PROPAGATE_NAN});
    descriptor made = create(owned, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    LINK(made, OPERATION_POINTWISE_PW_DESCRIPTOR, finish(owned, function));
    LINK(made, OPERATION_POINTWISE_XDESC, input);
    if (other)
        LINK(made, OPERATION_POINTWISE_BDESC, other);
    LINK(made, OPERATION_POINTWISE_YDESC, result);
    SET(made, OPERATION_POINTWISE_ALPHA1, FLOAT, 1, &ONE);
    SET(made, OPERATION_POINTWISE_ALPHA2, FLOAT, 1, &share);
    return finish(owned, made);
}

/* The pattern that cuDNN has compiled engines for always has an addend, if only times 0. */
static descriptor describe_graph(descriptors *owned, cudnnHandle_t handle, const sf_launch *conv,
                                 bool fuses) {
    const sf_layer *layer = &conv->layer;
    const bool flat = layer->kernel[0] == 1 && layer->stride[0] == 1 && layer->padding[0] == 0;
    const int axes = MOST_AXES - flat, count = fuses ? 3 + layer->relu : 1;
    descriptor results[4], steps[4];
    for (int i = 0; i < count; i++)
        results[i] =
            describe_tensor(owned, &conv->output, axes, i + 1 < count ? PRODUCTS + i : OUTPUT);
    steps[0] = describe_products(owned, conv, axes, results[0]);
    if (count > 1) {
        const sf_card_tensor bias = {1, {1, 1, 1}, .groups = conv->output.groups};
        steps[1] = describe_pointwise(owned, results[0],
                                      describe_tensor(owned, &conv->output, axes, ADDEND),
                                      layer->addend != SF_NO_LAYER, results[1]);
        steps[2] = describe_pointwise(owned, results[1], describe_tensor(owned, &bias, axes, BIAS),
                                      1, results[2]);
    }
    if (count > 3)
        steps[3] = describe_pointwise(owned, results[2], NULL, 1, results[3]);
    descriptor graph = create(owned, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    SET(graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, count, steps);
    SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &handle);
    return finish(owned, graph);
}

/* ---- Its engine ---- */

typedef struct {
    bool fuses, needs_tensor_cores;
    cudnnBackendHeurMode_t ranking;
} wish;

/* Compiling an engine takes longer than a whole fill. */
static bool is_suitable(descriptors *owned, descriptor candidate, bool needs_tensor_cores) {
    descriptor engine = create(owned, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendBehaviorNote_t behaviours[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    cudnnBackendNumericalNote_t numerics[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    bool refused = false, has_tensor_cores = false;
    GET(candidate, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &engine);
    for (int64_t i = GET(engine, ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE,
                         CUDNN_BEHAVIOR_NOTE_TYPE_COUNT, behaviours);
         i-- > 0;)
        refused |= behaviours[i] == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    for (int64_t i = GET(engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE,
                         CUDNN_NUMERICAL_NOTE_TYPE_COUNT, numerics);
         i-- > 0;) {
        refused |= numerics[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC;
        has_tensor_cores |= numerics[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    }
    return !owned->status && !refused && (has_tensor_cores || !needs_tensor_cores);
}

/* Takes the first in cuDNN's ranking. Timing them would let answers differ from run to run. */
static cudnnStatus_t choose_engine(sf_conv_plan *plan, cudnnHandle_t handle, const sf_launch *conv,
                                   wish wanted) {
    descriptors *owned = &plan->owned;
    plan->fuses = wanted.fuses;
    descriptor graph = describe_graph(owned, handle, conv, wanted.fuses), candidates[CANDIDATES];
    descriptor ranking = create(owned, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    LINK(ranking, ENGINEHEUR_OPERATION_GRAPH, graph);
    SET(ranking, ENGINEHEUR_MODE, HEUR_MODE, 1, &wanted.ranking);
    for (int i = 0; i < CANDIDATES; i++)
        candidates[i] = create(owned, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    const int64_t count =
        GET(finish(owned, ranking), ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, CANDIDATES, candidates);
    for (int i = 0; i < count; i++) {
        const int before = owned->count;
        if (is_suitable(owned, candidates[i], wanted.needs_tensor_cores)) {
            plan->execution = create(owned, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
            SET(plan->execution, EXECUTION_PLAN_HANDLE, HANDLE, 1, &handle);
            LINK(plan->execution, EXECUTION_PLAN_ENGINE_CONFIG, candidates[i]);
            finish(owned, plan->execution);
            if (!owned->status)
                return CUDNN_STATUS_SUCCESS;
        }
        destroy_from(owned, before);
    }
    return owned->status ? owned->status : CUDNN_STATUS_NOT_SUPPORTED;
}

slicefill_status sf_plan_create(sf_stream *stream, const sf_launch *conv, sf_conv_plan **created,
                                size_t *workspace_bytes, slicefill_error *error) {
    static const wish wishes[] = {{true, true, CUDNN_HEUR_MODE_A},
                                  {false, true, CUDNN_HEUR_MODE_A},
                                  {false, false, CUDNN_HEUR_MODE_A},
                                  {false, false, CUDNN_HEUR_MODE_FALLBACK}};
    sf_conv_plan *plan = *created = calloc(1, sizeof *plan);
    if (!plan)
        return SF_NO_MEMORY(error);
    descriptors *owned = &plan->owned;
    pthread_mutex_init(&plan->lock, NULL);
    cudnnStatus_t chosen = CUDNN_STATUS_NOT_SUPPORTED;
    for (size_t i = 0; chosen && i < sizeof wishes / sizeof *wishes; i++) {
        destroy_from(owned, 0);
        chosen = choose_engine(plan, stream->cudnn, conv, wishes[i]);
    }
    int64_t bytes = 0;
    if (!chosen)
        GET(plan->execution, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &bytes);
    *workspace_bytes = (size_t)bytes;
    return sf_cudnn_status(chosen ? chosen : owned->status, "planning a convolution", error);
}

void sf_plan_free(sf_conv_plan *plan) {
    destroy_from(&plan->owned, 0);
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}

/* ---- Running it ---- */

slicefill_status sf_convolve(sf_stream *stream, sf_conv_plan *plan, const sf_launch *conv,
                             bool *fused, slicefill_error *error) {
    static const int64_t identities[] = {INPUT, WEIGHTS, OUTPUT, BIAS, ADDEND};
    const void *pointers[] = {conv->inputs[0].values, conv->weights, conv->output.values,
                              conv->bias, conv->addend ? conv->addend : conv->output.values};
    const int count = plan->fuses ? ADDEND : OUTPUT;
    descriptors *owned = &(descriptors){0};
    descriptor pack = create(owned, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    SET(pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, count, pointers);
    SET(pack, VARIANT_PACK_UNIQUE_IDS, INT64, count, identities);
    SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &conv->workspace);
    finish(owned, pack);
    pthread_mutex_lock(&plan->lock);
    const cudnnStatus_t result =
        owned->status ? owned->status : cudnnBackendExecute(stream->cudnn, plan->execution, pack);
    pthread_mutex_unlock(&plan->lock);
    destroy_from(owned, 0);
    *fused = plan->fuses;
    return sf_cudnn_status(result, "cudnnBackendExecute", error);
}
