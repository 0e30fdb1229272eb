#include "plan/finding.h"

#include <stdlib.h>

void sf_findings_add(sf_findings *findings, sf_finding finding) {
    if (findings->count == findings->capacity) {
        const int capacity = 2 * findings->capacity + 4;
        sf_finding *larger = realloc(findings->items, (size_t)capacity * sizeof *larger);
        findings->is_incomplete |= !larger;
        if (!larger)
            return;
        findings->items = larger;
        findings->capacity = capacity;
    }
    findings->items[findings->count++] = finding;
}
