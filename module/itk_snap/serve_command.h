#ifndef SERVE_COMMAND_H
#define SERVE_COMMAND_H

#include "program/commands.h"

command serve_command;

#endif
