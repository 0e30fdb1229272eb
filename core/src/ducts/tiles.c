#include "ducts/tiles.h"

/* Pixels. The overlap is a multiple of the coarsest level's, so all tiles pool the same pixels. */
enum { MULTIPLE = 32, LARGEST = 640, OVERLAP = 128 };

static int divided_up(int a, int b) {
    return (a + b - 1) / b;
}

sf_tiles sf_tiles_over(sf_box wanted, const int margin[2], const int size[2]) {
    sf_tiles tiles = {.wanted = wanted};
    const int low[2] = {wanted.u0, wanted.v0}, high[2] = {wanted.u1, wanted.v1};
    for (int i = 0; i < 2; i++) {
        const int from = sf_max(low[i] - margin[i], 0), to = sf_min(high[i] + margin[i], size[i]);
        const int length = tiles.length[i] = divided_up(to - from, MULTIPLE) * MULTIPLE;
        tiles.start[i] = sf_max(sf_min((from + to - length) / 2, size[i] - length), 0);
        tiles.counts[i] = sf_max(divided_up(length - OVERLAP, LARGEST - OVERLAP), 1);
        tiles.side[i] =
            tiles.counts[i] == 1
                ? length
                : divided_up(length - OVERLAP, tiles.counts[i] * MULTIPLE) * MULTIPLE + OVERLAP;
    }
    tiles.count = tiles.counts[0] * tiles.counts[1];
    tiles.pixels = (size_t)tiles.side[0] * (size_t)tiles.side[1];
    return tiles;
}

sf_tile sf_tile_at(const sf_tiles *tiles, int index) {
    const int place[2] = {index % tiles->counts[0], index / tiles->counts[0]};
    int seen[2], from[2], to[2];
    for (int i = 0; i < 2; i++) {
        const int start = tiles->start[i], step = tiles->side[i] - OVERLAP;
        seen[i] = start + sf_min(place[i] * step, tiles->length[i] - tiles->side[i]);
        from[i] = start + (place[i] ? place[i] * step + OVERLAP / 2 : 0);
        to[i] = start + (place[i] + 1 < tiles->counts[i] ? (place[i] + 1) * step + OVERLAP / 2
                                                         : tiles->length[i]);
    }
    return (sf_tile){{seen[0], seen[1], seen[0] + tiles->side[0], seen[1] + tiles->side[1]},
                     sf_box_intersection((sf_box){from[0], from[1], to[0], to[1]}, tiles->wanted)};
}
