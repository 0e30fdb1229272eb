/* Each command parses its own arguments, and exits with status 2 if they are wrong. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "support/failure.h"

bool fill_command(int argc, char **argv, GError **error);
bool evaluate_command(int argc, char **argv, GError **error);

#endif
