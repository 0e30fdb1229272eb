/* Who may use the service. */
#ifndef ACCESS_H
#define ACCESS_H

#include "itk_snap/exchange.h"

/* A new token, or the one kept in the file at `path`, which is made if it is missing. */
char *access_token(const char *path, GError **error);

/* Each of these replies with a refusal when it returns false. */

/* Keeps web pages out, also those whose own name has been pointed at this computer. */
bool access_check_source(exchange *call);
bool access_check_cookie(exchange *call);
bool access_check_token(exchange *call, const char *token);

/* Adds the cookie to the reply that has been given. */
void access_grant(exchange *call);

#endif
