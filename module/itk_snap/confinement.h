#ifndef CONFINEMENT_H
#define CONFINEMENT_H

#include "itk_snap/ticket.h"

/* Writes to `path` a copy of the uploaded workspace from which a fill can reach only the ticket's
 * own uploads. Fails if a layer is anything else. */
bool confine_workspace(const ticket *job, const char *path, GError **error);

#endif
