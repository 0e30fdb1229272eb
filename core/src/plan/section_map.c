#include "plan/section_map.h"

/* The cells that a box within `cells->box` reaches into. */
static sf_box cells_under(const sf_cells *cells, sf_box box) {
    const sf_box own = sf_box_move(box, -cells->box.u0, -cells->box.v0);
    const int bits = cells->cell_bits;
    return (sf_box){own.u0 >> bits, own.v0 >> bits, ((own.u1 - 1) >> bits) + 1,
                    ((own.v1 - 1) >> bits) + 1};
}

/* Each cell's start moves back over its members, and they are stored if there is room for them. */
static void enter_sections(const sf_sections *cut, const sf_level *level, sf_cells *cells) {
    for (int i = level->first; i < level->end; i++) {
        const sf_box under = cells_under(cells, cut->sections[i].box);
        for (int row = under.v0; row < under.v1; row++)
            for (int column = under.u0; column < under.u1; column++) {
                const int place = --cells->starts[row * cells->columns + column];
                if (cells->members)
                    cells->members[place] = i;
            }
    }
}

static sf_cells cells_of(sf_arena *arena, const sf_sections *cut, const sf_level *level) {
    sf_cells cells = {0};
    for (int i = level->first; i < level->end; i++)
        cells.box = sf_box_union(cells.box, cut->sections[i].box);
    while (sf_box_area(cells_under(&cells, cells.box)) > (size_t)(level->end - level->first))
        cells.cell_bits++;
    const sf_box all = cells_under(&cells, cells.box);
    const size_t count = sf_box_area(all);
    cells.columns = all.u1;
    cells.starts = SF_ZEROED(arena, int, count + 1);
    enter_sections(cut, level, &cells);
    int total = 0;
    for (size_t i = 0; i <= count; i++)
        cells.starts[i] = total -= cells.starts[i];
    cells.members = SF_NEW(arena, int, (size_t)total);
    enter_sections(cut, level, &cells);
    return cells;
}

sf_section_map sf_section_map_create(sf_arena *arena, const sf_sections *cut) {
    const sf_section_map map = {cut, SF_NEW(arena, sf_cells, (size_t)cut->level_count),
                                SF_NEW(arena, int, (size_t)cut->count)};
    for (int level = 0; level < cut->level_count; level++)
        map.levels[level] = cells_of(arena, cut, &cut->levels[level]);
    return map;
}

int sf_section_map_find(const sf_section_map *map, int level, sf_box box) {
    const sf_cells *cells = &map->levels[level];
    box = sf_box_intersection(box, cells->box);
    if (sf_box_is_empty(box))
        return 0;
    const sf_box under = cells_under(cells, box);
    int count = 0;
    for (int row = under.v0; row < under.v1; row++)
        for (int column = under.u0; column < under.u1; column++) {
            const int *start = &cells->starts[row * cells->columns + column];
            for (int i = start[0]; i < start[1]; i++) {
                const int member = cells->members[i];
                const sf_box both = sf_box_intersection(box, map->cut->sections[member].box);
                if (sf_box_is_empty(both))
                    continue;
                /* A section in several cells is taken from the first of them. */
                const sf_box first = cells_under(cells, both);
                if (first.u0 == column && first.v0 == row)
                    map->found[count++] = member;
            }
        }
    return count;
}
