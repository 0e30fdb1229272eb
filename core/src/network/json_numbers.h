/* Whole numbers from JSON that nobody has vouched for. */
#ifndef SF_JSON_NUMBERS_H
#define SF_JSON_NUMBERS_H

#include <jansson.h>
#include <stdbool.h>

/* False unless `value` is a whole number from `lowest` to `highest`. */
static inline bool sf_json_int(const json_t *value, int lowest, int highest, int *number) {
    json_int_t found = json_integer_value(value);
    if (!json_is_integer(value) || found < lowest || found > highest)
        return false;
    *number = (int)found;
    return true;
}

/* False unless `array` holds exactly `count` such numbers. */
static inline bool sf_json_ints(const json_t *array, size_t count, int lowest, int highest,
                                int *numbers) {
    bool valid = json_is_array(array) && json_array_size(array) == count;
    for (size_t i = 0; valid && i < count; i++)
        valid = sf_json_int(json_array_get(array, i), lowest, highest, &numbers[i]);
    return valid;
}

#endif
