/* Finds the sections of one slice that lie in a box, in time that does not grow with the others. */
#ifndef SF_SECTION_MAP_H
#define SF_SECTION_MAP_H

#include "plan/sections.h"

/* Square cells over a slice's sections, about one for each. */
typedef struct {
    sf_box box;
    int cell_bits, columns; /* a cell's side is 2 to that power */
    int *starts, *members;  /* the sections whose boxes reach into each cell */
} sf_cells;

typedef struct {
    const sf_sections *cut;
    sf_cells *levels;
    int *found;
} sf_section_map;

sf_section_map sf_section_map_create(sf_arena *arena, const sf_sections *cut);

/* Puts the sections of a level whose boxes meet `box` into `map->found`, and counts them. */
int sf_section_map_find(const sf_section_map *map, int level, sf_box box);

#endif
