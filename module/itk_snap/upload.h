/* Takes a file into a ticket's folder as it arrives. A failure is given as the reply. */
#ifndef UPLOAD_H
#define UPLOAD_H

#include "itk_snap/exchange.h"

void upload_append(exchange *call, const char *name, uint64_t offset, const char *data,
                   size_t size);

/* Gives the whole file to the ticket. */
void upload_finish(exchange *call);

/* Removes a file that was not finished. */
void upload_discard(exchange *call);

#endif
