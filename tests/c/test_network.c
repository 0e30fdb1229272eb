/* The runner among threads and processes. tests/python/test_network.py checks its arithmetic. */
#include "base/parallel.h"
#include "network/backend.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

#include <cmocka.h>

enum { CHANNELS = 32, WORKERS = 4, LONGEST_SIDE = 40, HANG_SECONDS = 60 };

static char path[] = "test-network-XXXXXX";

/* One 3x3 convolution, whose weights are all 1 and whose bias is 1, added to its input. */
static int write_model(void **state) {
    (void)state;
    const int bias_bytes = CHANNELS * sizeof(float), bytes = bias_bytes * (1 + 9 * CHANNELS);
    char header[1024];
    const uint64_t length = (uint64_t)snprintf(
        header, sizeof header,
        "{'__metadata__':{'slicefill_format':'1','method':'test','features':'1','graph':"
        "'{\\'channels\\':%d,\\'layers\\':[{\\'op\\':\\'conv\\',\\'inputs\\':[0],\\'add\\':0,"
        "\\'weights\\':\\'w\\',\\'bias\\':\\'b\\',\\'stride\\':[1,1,1],\\'padding\\':[0,1,1]}]}'},"
        "'b':{'dtype':'F32','shape':[%d],'data_offsets':[0,%d]},"
        "'w':{'dtype':'F32','shape':[1,3,3,%d,%d],'data_offsets':[%d,%d]}}",
        CHANNELS, CHANNELS, bias_bytes, CHANNELS, CHANNELS, bias_bytes, bytes);
    for (char *quote = header; (quote = strchr(quote, '\''));)
        *quote = '"';
    FILE *file = fdopen(mkstemp(path), "wb");
    if (!file)
        return -1;
    fwrite(&length, sizeof length, 1, file);
    fputs(header, file);
    for (int i = 0; i < bytes; i += sizeof(float))
        fwrite(&(float){1}, sizeof(float), 1, file);
    return fclose(file);
}

static int remove_model(void **state) {
    (void)state;
    return remove(path);
}

static int neighbours(int position, int length) {
    return 1 + (position > 0) + (position < length - 1);
}

/* Each task has its own size and value, so that memory shared by mistake shows. */
static slicefill_status run_and_check(void *network, size_t index, sf_worker *worker) {
    const int height = 1 + (int)index % LONGEST_SIDE, width = 1 + (int)index * 7 % LONGEST_SIDE;
    const int count = height * width * CHANNELS, value = 1 << index % 11;
    sf_tensor output, input = {1, height, width, CHANNELS, SF_NEW(&worker->scratch, float, count)};
    for (int i = 0; i < count; i++)
        input.values[i] = (float)value;
    if (sf_network_run(network, worker->index, &input, &output, &worker->error) != SLICEFILL_OK)
        return SLICEFILL_FAILED;
    const float tolerance = strcmp(sf_network_backend(network), "int8") ? 1e-4f : 0.1f;
    for (int i = 0; i < count; i++) {
        const int taps =
            neighbours(i / CHANNELS / width, height) * neighbours(i / CHANNELS % width, width);
        const float ratio = output.values[i] / (float)(taps * CHANNELS * value + 1 + value);
        if (input.values[i] != (float)value || !(fabsf(ratio - 1) < tolerance))
            return SLICEFILL_FAILED;
    }
    return SLICEFILL_OK;
}

static slicefill_status run_tasks(sf_network *network, int threads) {
    sf_worker workers[WORKERS] = {0};
    for (int i = 0; i < WORKERS; i++)
        workers[i].index = i;
    const slicefill_status status =
        sf_parallel_for((sf_team){workers, threads}, 120, run_and_check, network, NULL);
    for (int i = 0; i < WORKERS; i++)
        sf_arena_trim(&workers[i].scratch, 0);
    return status;
}

static sf_network *open_on(const sf_backend *backend) {
    sf_network *network;
    assert_int_equal(
        sf_network_open_graph_on(backend, path, "test", 1, SF_MAIN_GRAPH, WORKERS, &network, NULL),
        0);
    return network;
}

static void workers_share_a_network_before_and_after_a_fork(void **state) {
    (void)state;
    for (size_t i = 0; sf_backend_at(i); i++) {
        sf_network *network = open_on(sf_backend_at(i));
        assert_int_equal(run_tasks(network, WORKERS), SLICEFILL_OK);
#ifndef _WIN32
        const pid_t child = fork();
        if (child == 0) {
            alarm(HANG_SECONDS);
            _exit(run_tasks(network, WORKERS) || run_tasks(open_on(sf_backend_at(i)), 1));
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
#endif
        sf_network_close(network);
    }
}

#ifdef SF_WITH_OPENMP
int omp_get_max_threads(void);
void omp_set_num_threads(int count);

static void the_callers_openmp_setting_is_kept(void **state) {
    (void)state;
    omp_set_num_threads(3);
    for (size_t i = 0; sf_backend_at(i); i++) {
        sf_network *network = open_on(sf_backend_at(i));
        assert_int_equal(omp_get_max_threads(), 3);
        assert_int_equal(run_tasks(network, 1), SLICEFILL_OK);
        assert_int_equal(omp_get_max_threads(), 3);
        sf_network_close(network);
    }
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
#ifdef SF_WITH_OPENMP
        /* First, since the setting that it leaves would make a stray OpenMP team hang the next. */
        cmocka_unit_test(the_callers_openmp_setting_is_kept),
#endif
        cmocka_unit_test(workers_share_a_network_before_and_after_a_fork),
    };
    return cmocka_run_group_tests(tests, write_model, remove_model);
}
