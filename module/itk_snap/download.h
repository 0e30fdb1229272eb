/* ITK-SNAP saves results over files of the same name, which the user may have corrected since. So
 * each download of a ticket has names of its own, and a workspace that gives them. */
#ifndef DOWNLOAD_H
#define DOWNLOAD_H

#include "itk_snap/exchange.h"

/* Lists the results under new names. A file's index says which download it belongs to. */
void download_start(exchange *call, ticket *job);

void download_file(exchange *call, ticket *job);

#endif
