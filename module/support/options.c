#include "support/options.h"

#include "support/text.h"

#include <getopt.h>
#include <slicefill.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { HELP = 'h', VERSION = 'V', USAGE = 1000, FIRST_LONG_CODE = 256 };
enum { HELP_COLUMN = 29, WIDTH = 79 }; /* characters */

/* A parser with its target, and for an option also that. */
typedef struct {
    const option_parser *parser;
    void *target;
    const command_option *option;
} binding;

static const char *command_name = "slicefill";

static const option_parser standard = {
    .options = (const command_option[]){{"help", HELP, .help = "Give this help list"},
                                        {"usage", USAGE, .help = "Give a short usage message"},
                                        {"version", VERSION, .help = "Print program version"},
                                        {0}}};

static bool is_letter(int key) {
    return key < FIRST_LONG_CODE;
}

static void bind_parsers(GArray *parsers, const option_parser *parser, void *target) {
    g_array_append_vals(parsers, &(binding){.parser = parser, .target = target}, 1);
    for (size_t n = 0; n < G_N_ELEMENTS(parser->parts) && parser->parts[n].parser; n++)
        bind_parsers(parsers, parser->parts[n].parser,
                     target ? (char *)target + parser->parts[n].offset : NULL);
}

static GArray *parsers_of(const option_parser *parser, void *target) {
    GArray *parsers = g_array_new(TRUE, TRUE, sizeof(binding));
    bind_parsers(parsers, parser, target);
    return parsers;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const binding *)a)->option->name, ((const binding *)b)->option->name);
}

static void bind_options(GArray *options, binding own) {
    for (own.option = own.parser->options; own.option && own.option->name; own.option++)
        g_array_append_val(options, own);
}

/* By name, and then the standard ones. */
static GArray *options_of(const GArray *parsers) {
    GArray *options = g_array_new(TRUE, TRUE, sizeof(binding));
    for (const binding *own = (binding *)parsers->data; own->parser; own++)
        bind_options(options, *own);
    g_array_sort(options, compare_names);
    bind_options(options, (binding){.parser = &standard});
    return options;
}

/* Continues a line that is at `column`, and ends it. Lines that start with a space stay whole. */
static void print_wrapped(FILE *stream, const char *text, int column, int indent) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        while (*text != ' ' && column + (int)length > WIDTH && memchr(text, ' ', length))
            while (text[--length] != ' ')
                continue;
        fprintf(stream, "%.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
        column = fprintf(stream, "%*s", *text ? indent : 0, "");
    }
}

static void print_option(FILE *stream, const binding *own) {
    const command_option *option = own->option;
    const char letter[] = {'-', (char)option->key, ',', '\0'};
    int column =
        fprintf(stream, "  %3s --%s%s%s", is_letter(option->key) ? letter : "", option->name,
                option->value ? "=" : "", option->value ? option->value : "");
    column += fprintf(stream, "%*s", MAX(HELP_COLUMN - column, 2), "");
    g_autofree char *end = own->parser->end_help ? own->parser->end_help(option->key) : NULL;
    g_autofree char *help = g_strconcat(option->help, end, NULL);
    print_wrapped(stream, help, column, HELP_COLUMN);
}

void options_print_help(const option_parser *parser, FILE *stream) {
    g_autoptr(GArray) parsers = parsers_of(parser, NULL), options = options_of(parsers);
    g_auto(GStrv) around = g_strsplit(parser->help ? parser->help : "\v", "\v", 2);
    fprintf(stream, "Usage: %s [OPTION...] %s\n", command_name,
            parser->operands ? parser->operands : "");
    print_wrapped(stream, around[0], 0, 0);
    fputc('\n', stream);
    for (const binding *own = (binding *)options->data; own->option; own++)
        if (own->option->help)
            print_option(stream, own);
    if (around[1]) {
        fputc('\n', stream);
        print_wrapped(stream, around[1], 0, 0);
    }
}

static void print_usage(const option_parser *parser, const GArray *options) {
    g_autoptr(GString) text = g_string_new("");
    for (const binding *own = (binding *)options->data; own->option; own++)
        if (own->option->help)
            g_string_append_printf(text, "[--%s%s%s] ", own->option->name,
                                   own->option->value ? "=" : "",
                                   own->option->value ? own->option->value : "");
    g_string_append(text, parser->operands ? parser->operands : "");
    print_wrapped(stdout, text->str, printf("Usage: %s ", command_name), (int)strlen("Usage: "));
}

G_GNUC_NORETURN static void point_to_help(void) {
    fprintf(stderr, "Try '%s --help' for more information.\n", command_name);
    exit(EXIT_WRONG_USAGE);
}

void wrong_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line(stderr, "%s: %s", command_name, cause);
    g_free(cause);
    point_to_help();
}

void take_only_operand(const char **operand, const char *text) {
    if (*operand)
        wrong_usage("'%s' is one argument too many", text);
    *operand = text;
}

G_GNUC_NORETURN static void answer(int key, const option_parser *parser, const GArray *options) {
    if (key == VERSION)
        printf("slicefill %s\n", slicefill_version());
    else if (key == USAGE)
        print_usage(parser, options);
    else
        options_print_help(parser, stdout);
    exit(EXIT_SUCCESS);
}

static void tell(const binding *own, int key, char *text) {
    if (own->parser->take)
        own->parser->take(own->target, key, text);
}

static void tell_all(const GArray *parsers, int key, char *text) {
    for (const binding *own = (binding *)parsers->data; own->parser; own++)
        tell(own, key, text);
}

/* `order` is getopt's mark for what to do at an operand. */
static void take_options(const GArray *parsers, const char *order, int argc, char **argv) {
    const option_parser *command = g_array_index(parsers, binding, 0).parser;
    g_autoptr(GArray) options = options_of(parsers);
    const binding *all = (binding *)options->data;
    g_autofree struct option *table = g_new0(struct option, options->len + 1);
    g_autoptr(GString) letters = g_string_new(order);
    for (guint n = 0; n < options->len; n++) {
        const command_option *own = all[n].option;
        const int code = is_letter(own->key) ? own->key : FIRST_LONG_CODE + (int)n;
        table[n] = (struct option){own->name, own->value != NULL, NULL, code};
        if (is_letter(code))
            g_string_append_printf(letters, "%c%s", code, own->value ? ":" : "");
    }
    command_name = g_intern_string(argv[0]);
    if (argc > 1 && g_str_equal(argv[1], "-?"))
        answer(HELP, command, options);
    optind = 0; /* starts afresh */
    for (int code; (code = getopt_long(argc, argv, letters->str, table, NULL)) != -1;) {
        guint n = 0;
        while (n < options->len && table[n].val != code)
            n++;
        if (n == options->len)
            point_to_help(); /* getopt has said what is wrong */
        if (all[n].parser == &standard)
            answer(all[n].option->key, command, options);
        tell(&all[n], all[n].option->key, optarg);
    }
}

void options_parse(const option_parser *parser, int argc, char **argv, void *target) {
    g_autoptr(GArray) parsers = parsers_of(parser, target);
    tell_all(parsers, OPTIONS_START, NULL);
    take_options(parsers, "", argc, argv);
    for (int n = optind; n < argc; n++) {
        if (!parser->operands)
            wrong_usage("'%s' is one argument too many", argv[n]);
        tell_all(parsers, OPERAND, argv[n]);
    }
    for (guint n = parsers->len; n-- > 0;) /* a parser finds its parts complete */
        tell(&g_array_index(parsers, binding, n), OPTIONS_END, NULL);
}

int options_parse_leading(const option_parser *parser, int argc, char **argv) {
    g_autoptr(GArray) parsers = parsers_of(parser, NULL);
    take_options(parsers, "+", argc, argv);
    return optind;
}
