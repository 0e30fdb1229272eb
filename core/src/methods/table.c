#include "base/status.h"
#include "methods/method.h"

#include <stdio.h>
#include <string.h>

extern const sf_method sf_deep, sf_smooth, sf_sbi, sf_mbi, sf_mbilii, sf_deep_paper;

static const sf_method *const methods[] = {&sf_deep, &sf_smooth, &sf_sbi,
                                           &sf_mbi,  &sf_mbilii, &sf_deep_paper};
enum { METHOD_COUNT = sizeof methods / sizeof(const sf_method *) };

const char *slicefill_method_name(size_t index) {
    return index < METHOD_COUNT ? methods[index]->name : NULL;
}

slicefill_status sf_method_find(const char *name, const sf_method **method,
                                slicefill_error *error) {
    char known[128] = "";
    for (size_t i = 0, length = 0; i < METHOD_COUNT; i++) {
        *method = methods[i];
        if (!name || !strcmp(name, methods[i]->name))
            return SLICEFILL_OK;
        length += (size_t)snprintf(known + length, sizeof known - length, "%s%s", i ? ", " : "",
                                   methods[i]->name);
    }
    return SF_FAIL(error, SLICEFILL_BAD_OPTION, "there is no method \"%.64s\"; choose from %s",
                   name, known);
}
