/* Fills the tickets that are ready, one at a time. Each fill is a process of its own, which can be
 * ended at any moment, and cannot take the server down with it. */
#ifndef TICKET_QUEUE_H
#define TICKET_QUEUE_H

#include "itk_snap/ticket.h"
#include "program/arguments.h"

typedef struct {
    processor_arguments processor;
    int seconds_allowed;
} queue_settings;

/* Collects a finished fill and starts the next, without waiting. True while one is running. */
bool queue_advance(const GPtrArray *tickets, const queue_settings *settings);

/* From 1 for a waiting ticket, and 0 for any other. */
int queue_position(const GPtrArray *tickets, const ticket *job);

/* 0 to 1. */
double queue_progress(const ticket *job);

#endif
