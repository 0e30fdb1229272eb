/* Each command parses its own arguments, and exits with status 2 if they are wrong. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "support/failure.h"

typedef bool command(int argc, char **argv, GError **error);

command fill_command, batch_command, convert_command, evaluate_command, devices_command;
command upsample_command, ducts_command, surface_command;

/* 3D Slicer names no command: it gives options alone, or asks for a description. */
bool is_called_by_slicer(char **argv);
command slicer_command;
void slicer_print_description(void);

#endif
