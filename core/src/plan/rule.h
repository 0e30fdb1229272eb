/* The fitted rule: a small network that turns the evidence on a link into odds. */
#ifndef SF_RULE_H
#define SF_RULE_H

#include "plan/link_evidence.h"

enum {
    SF_PAIR_VALUES = sizeof(sf_pair_evidence) / sizeof(float),
    SF_SCAN_VALUES = sizeof(sf_scan_evidence) / sizeof(float),
    SF_END_VALUES = sizeof(sf_end_evidence) / sizeof(float)
};

/* Positive if the two ends are likelier than not to be successive contours of one part. It is the
 * same whichever end is the low one. */
float sf_rule_logit(const sf_evidence *evidence);

#endif
