/* Command lines, on getopt_long. Unlike GOption, that takes -l3 and shortened names. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <glib.h>
#include <stddef.h>
#include <stdio.h>

typedef struct {
    const char *name;
    int key;           /* a letter is also the option's short form */
    const char *value; /* as the help calls it; NULL if it takes none */
    const char *help;  /* NULL hides the option */
} command_option;

/* Every parser gets these keys too: before the options, for each other word, and at the end. */
enum { OPTIONS_START = -1, OPERAND = -2, OPTIONS_END = -3 };

typedef struct option_parser option_parser;

/* A parser that fills the part of its parent's target at `offset`. */
typedef struct {
    const option_parser *parser;
    size_t offset;
} option_part;

struct option_parser {
    const command_option *options; /* up to one without a name */
    void (*take)(void *target, int key, char *text);
    option_part parts[3];
    const char *operands;       /* as the help shows them; NULL if the command takes none */
    const char *help;           /* what follows a \v comes after the options */
    char *(*end_help)(int key); /* optional: more for an option's help, or NULL */
};

/* Ends the program after --help, --usage or --version, and on wrong usage. argv[0] is the command's
 * name. */
void options_parse(const option_parser *parser, int argc, char **argv, void *target);

/* The same, up to the first word that is no option. Returns that word's index. */
int options_parse_leading(const option_parser *parser, int argc, char **argv);

void options_print_help(const option_parser *parser, FILE *stream);

enum { EXIT_WRONG_USAGE = 2 };
G_GNUC_NORETURN void wrong_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Sets `*operand`, unless it is set already, which is wrong usage. */
void take_only_operand(const char **operand, const char *text);

#endif
