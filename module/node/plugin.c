#include "fill/filling.h"
#include "node/attempt.h"
#include "node/case_fill.h"
#include "node/courier.h"
#include "node/log.h"
#include "node/outbox.h"
#include "node/receiver.h"
#include "node/schedule.h"
#include "node/watcher.h"
#include "program/arguments.h"
#include "program/node_plugin.h"

#include <signal.h>

enum { CHECK = FIRST_COMMAND_KEY };
enum { STEP_MICROSECONDS = 20 * 1000, STEPS_BETWEEN_TIDYING = 50 };

typedef struct {
    const char *settings_path;
    bool only_checks;
} node_arguments;

static const command_option options[] = {
    {"check", CHECK, NULL, "Print the settings as they are understood, and start nothing"}, {0}};

static const char help[] =
    "Runs a DICOM destination for a planning system. It receives a scan and its structure set, or "
    "finds them in a folder, fills the set, and sends it on. The file "
    "share/slicefill/examples/node.ini explains the settings.\v"
    "Examples:\n"
    "  slicefill node node.ini --check\n"
    "  slicefill node node.ini";

static void parse(void *target, int key, char *text) {
    node_arguments *arguments = target;
    if (key == CHECK)
        arguments->only_checks = true;
    else if (key == OPERAND)
        take_only_operand(&arguments->settings_path, text);
    else if (key == OPTIONS_END && !arguments->settings_path)
        wrong_usage("the settings file is missing");
}

static bool check_means(const node_settings *settings, GError **error) {
    const tls_files *tls = &settings->tls;
    g_autoptr(slicefill_context) context =
        open_context(&(processor_arguments){settings->device, settings->threads}, error);
    return context && (!tls->certificate || !tls->key || !tls->trusted || tls_check(tls, error));
}

static volatile sig_atomic_t must_stop;

static void note_stop(G_GNUC_UNUSED int signal_number) {
    must_stop = true;
}

static G_NORETURN void run(spool *store) {
    for (unsigned step = 0; !must_stop; step++) {
        g_mutex_lock(&store->lock);
        schedule_advance(store);
        if (step % STEPS_BETWEEN_TIDYING == 0) {
            outbox_tidy(store);
            schedule_delete_images(store);
        }
        g_mutex_unlock(&store->lock);
        g_usleep(STEP_MICROSECONDS);
    }
    couriers_stop();
    g_mutex_lock(&store->lock);
    schedule_stop(store);
    outbox_tidy(store);
    node_log("stopped; a restart goes on with what is left");
    _Exit(0); /* callers' threads are still inside DCMTK, so it must not be torn down */
}

static bool node_command(int argc, char **argv, GError **error) {
    if (argc == 5 && g_str_equal(argv[1], "--" FILL_CASE_OPTION))
        _Exit(case_fill(argv[2], argv[3], argv[4]));
    const option_parser parser = {options, parse, .operands = "SETTINGS", .help = help};
    node_arguments arguments = {0};
    options_parse(&parser, argc, argv, &arguments);
    network_start();
    g_setenv("GIO_USE_VFS", "local", TRUE);
    g_autoptr(node_settings) settings = settings_read(arguments.settings_path, error);
    if (!settings || !check_means(settings, error))
        return false;
    if (arguments.only_checks)
        return fputs(settings->listing, stdout) >= 0 ||
               FAIL(error, "the settings cannot be printed");
    on_stop_signals(note_stop);
    spool *store = spool_open(settings, error);
    if (!store || !receiver_start(store, error))
        return false;
    watchers_start(store);
    couriers_start(store);
    run(store);
}

__attribute__((visibility("default"))) const node_plugin slicefill_plugin = {node_command};
