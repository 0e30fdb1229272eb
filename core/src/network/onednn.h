/* The oneDNN back ends. */
#ifndef SF_ONEDNN_H
#define SF_ONEDNN_H

#include "network/backend.h"

extern const sf_backend sf_onednn_backend;

/* Multiplies in bfloat16 and sums in float, which is only faster where the CPU has that built in.
 */
extern const sf_backend sf_onednn_bfloat16_backend;
bool sf_onednn_has_bfloat16(void);

#endif
