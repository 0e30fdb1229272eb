#include "fill/review_page.h"

#include "pages/assets.h"
#include "pages/html.h"
#include "pages/tiles.h"
#include "record/record.h"
#include "support/text.h"

enum { MOST_FINDINGS = 500, MOST_PICTURED_FINDINGS = 50, MOST_NOTES = 100 };
enum { MOST_STRUCTURE_ROWS = 300 };
enum { MOST_MARKUP_BYTES = 16 << 20, MOST_TILES = 10000 };

typedef struct {
    const review *own;
    const wording *words;
    tile_set *tiles;
    GString *html;
    int tile_count;
} writer;

static bool has_room(const writer *page) {
    return page->html->len < MOST_MARKUP_BYTES && page->tile_count < MOST_TILES;
}

/* `remark` follows the slice's name. */
static void append_tile(writer *page, int frame, const slice_span *span, int slice,
                        const char *remark) {
    const review *own = page->own;
    const label_shape *filled = label_runs_find(own->filled, frame, span->label),
                      *drawn = label_runs_find(own->drawn, frame, span->label);
    const section cut = tile_open(page->tiles, page->html, study_image(own->pair, frame),
                                  span->axis, slice, span->box);
    tile_add_outline(page->html, section_outline(&cut, filled, drawn, false), "generated");
    tile_add_outline(page->html, section_outline(&cut, filled, drawn, true), "drawn");
    if (span->has_mark && span->mark[span->axis] == slice)
        tile_add_ring(page->tiles, page->html, &cut, span->mark);
    g_autofree char *name = slices_text(own->pair->labels, span->axis, slice, slice, page->words);
    g_autofree char *caption = g_strconcat(name, remark, NULL);
    tile_close(page->tiles, page->html, &cut, caption);
    page->tile_count++;
}

static bool is_pictured(const review *own, guint index, slice_span *span) {
    return index < MOST_PICTURED_FINDINGS &&
           review_span_of(own, &g_array_index(own->findings, finding, index), span);
}

static void append_findings(writer *page, bool has_warnings) {
    const review *own = page->own;
    const guint count = own->findings->len;
    if (count)
        g_string_append(page->html, "<h2>Findings</h2>\n<ol class='findings'>\n");
    else
        html_append(page->html, "<h2>No %sfindings</h2>\n", has_warnings ? "other " : "");
    for (guint n = 0; n < MIN(count, MOST_FINDINGS); n++) {
        const finding *found = &g_array_index(own->findings, finding, n);
        g_autofree char *text = finding_text(found, own->pair->labels, page->words);
        g_autofree char *remedy = finding_remedy(found, own->pair->labels, page->words);
        slice_span span;
        if (is_pictured(own, n, &span))
            html_append(page->html, "<li><a href='#finding-%u'>%s</a>", n + 1, text);
        else
            html_append(page->html, "<li>%s", text);
        html_append(page->html, "%s%s</li>\n", remedy ? "; " : "", remedy ? remedy : "");
    }
    g_string_append(page->html, count ? "</ol>\n" : "");
    if (count > MOST_FINDINGS)
        html_append(page->html, "<p class='warning'>%u lesser findings are not listed.</p>\n",
                    count - MOST_FINDINGS);
}

/* Why anything else was not filled. */
static void append_notes(writer *page) {
    const review *own = page->own;
    const volume_file *labels = own->pair->labels;
    g_autoptr(GString) items = g_string_new("");
    int count = 0;
    for (int frame = 0; frame < labels->frames; frame++) {
        size_t n;
        json_t *label;
        json_array_foreach(json_object_get(report_of_frame(own->report, frame), "labels"), n,
                           label) {
            if (!json_array_size(json_object_get(label, "notes")) || count >= MOST_NOTES)
                continue;
            g_autoptr(GPtrArray) notes =
                label_notes(label, frame, own->findings, labels, page->words);
            g_autofree char *name = structure_name(labels, frame, report_number(label, "label"));
            for (guint index = 0; index < notes->len && count < MOST_NOTES; index++, count++)
                html_append(items, "<li>%s: %s</li>\n", name, (const char *)notes->pdata[index]);
        }
    }
    if (count)
        g_string_append_printf(page->html, "<h3>%s</h3>\n<ul>\n%s</ul>\n",
                               count < MOST_NOTES ? "Notes" : "The first notes", items->str);
}

static void append_finding_pictures(writer *page) {
    const review *own = page->own;
    for (guint n = 0; n < own->findings->len; n++) {
        const finding *found = &g_array_index(own->findings, finding, n);
        slice_span span;
        if (!is_pictured(own, n, &span))
            continue;
        g_autofree char *text = finding_text(found, own->pair->labels, page->words);
        html_append(page->html, "<section id='finding-%u'><h3>%u. %s</h3><div class='row'>\n",
                    n + 1, n + 1, text);
        int slices[MOST_SAMPLED_SLICES];
        for (int index = 0, count = span_sample(&span, slices); index < count && has_room(page);
             index++)
            append_tile(page, found->frame, &span, slices[index], "");
        g_string_append(page->html, "</div></section>\n");
    }
}

/* Returns how many of its slices there was no room for. */
static int append_stretch(writer *page, const stretch *own, guint number) {
    const slice_span *span = &own->span;
    if (!has_room(page))
        return own->last - own->first + 1;
    g_autofree char *name = structure_name(page->own->pair->labels, own->frame, span->label);
    g_autofree char *slices =
        slices_text(page->own->pair->labels, span->axis, own->first, own->last, page->words);
    html_append(page->html, "<section id='gap-%u'><h3>%s <span>%s</span></h3><div class='row'>\n",
                number, name, slices);
    int slice = span->low;
    for (; slice <= span->high && has_room(page); slice++) {
        const json_t *doubt =
            slice < own->first || slice > own->last
                ? NULL
                : json_object_get(json_array_get(own->entries, own->start + slice - own->first),
                                  "doubt");
        g_autofree char *remark = g_strdup_printf("\ndoubt %.2f", json_number_value(doubt));
        append_tile(page, own->frame, span, slice, doubt ? remark : "");
    }
    g_string_append(page->html, "</div></section>\n");
    return MAX(own->last + 1 - MAX(slice, own->first), 0);
}

typedef struct {
    int64_t slices;
    guint worst; /* the number of its first stretch, from 1; 0 without one */
} structure_tally;

static void append_structures(GString *html, const review *own, guint shown_stretches) {
    const label_runs *filled = own->filled;
    const voxel_grid *grid = &own->pair->labels->grid;
    g_autofree structure_tally *tallies = g_new0(structure_tally, filled->count + 1);
    for (guint n = own->stretches->len; n-- > 0;) {
        const stretch *next = &g_array_index(own->stretches, stretch, n);
        structure_tally *tally =
            &tallies[label_runs_find(filled, next->frame, next->span.label) - filled->shapes];
        tally->slices += next->last - next->first + 1;
        tally->worst = n + 1;
    }
    html_append(html,
                "<details><summary>%u structure%s</summary><table><thead><tr>"
                "<th class='name'>Structure</th><th>Generated slices</th><th>Drawn (cc)</th>"
                "<th>Now (cc)</th></tr></thead><tbody>\n",
                filled->count, plural(filled->count));
    for (guint n = 0; n < MIN(filled->count, MOST_STRUCTURE_ROWS); n++) {
        const label_shape *shape = &filled->shapes[n];
        g_autofree char *name = structure_name(own->pair->labels, shape->frame, shape->label);
        if (tallies[n].worst && tallies[n].worst <= shown_stretches)
            html_append(html, "<tr><td class='name'><a href='#gap-%u'>%s</a>", tallies[n].worst,
                        name);
        else
            html_append(html, "<tr><td class='name'>%s", name);
        html_append(html, "</td><td>%" PRId64 "</td><td>%.1f</td><td>%.1f</td></tr>\n",
                    tallies[n].slices,
                    shape_cc(label_runs_find(own->drawn, shape->frame, shape->label), grid),
                    shape_cc(shape, grid));
    }
    if (filled->count > MOST_STRUCTURE_ROWS)
        html_append(html, "<tr><td class='name'>and %u more</td></tr>",
                    filled->count - MOST_STRUCTURE_ROWS);
    g_string_append(html, "</tbody></table></details>\n");
}

static void append_stretches(writer *page) {
    const review *own = page->own;
    GString *html = page->html;
    const gsize start = html->len;
    long long slices = 0, left_out = 0;
    guint shown = 0;
    for (guint n = 0; n < own->stretches->len; n++) {
        const stretch *next = &g_array_index(own->stretches, stretch, n);
        slices += next->last - next->first + 1;
        shown += has_room(page);
        left_out += append_stretch(page, next, n + 1);
    }
    g_autoptr(GString) lead = g_string_new("");
    if (!slices)
        html_append(lead, "<h2>Nothing was filled</h2>\n");
    else
        html_append(lead,
                    "<h2>%lld generated slice%s</h2>\n<p>Each gap is shown between its neighbours, "
                    "%s. Click a slice to enlarge it.</p>\n",
                    slices, plural(slices),
                    g_array_index(own->stretches, stretch, 0).doubt > 0
                        ? "the most doubtful first. Doubt runs from 0 to 1, and only ranks slices"
                        : "the largest first, since this method has no measure of doubt");
    if (left_out)
        html_append(lead,
                    "<p class='warning'>The page has no room for the last %lld of them. Review "
                    "those in a viewer.</p>\n",
                    left_out);
    append_structures(lead, own, shown);
    g_string_insert_len(html, (gssize)start, lead->str, (gssize)lead->len);
}

static grey_scale greys_of(const review *own) {
    voxel_box box = VOXEL_BOX_EMPTY;
    for (guint n = 0; n < own->filled->count; n++)
        voxel_box_join(&box, own->filled->shapes[n].box);
    const slicefill_volume *scan = study_image(own->pair, 0);
    return scan && own->filled->count ? greys_across(scan, box) : (grey_scale){0};
}

GBytes *review_page(const review *own, const review_page_options *options) {
    const volume_file *labels = own->pair->labels;
    g_autoptr(tile_set) tiles = tiles_new(&labels->grid);
    g_autoptr(GString) html = g_string_new("");
    writer page = {own, options->words, tiles, html, 0};
    html_append_warnings(html, options->warnings);
    append_findings(&page, options->warnings && *options->warnings);
    append_notes(&page);
    g_string_append(html, "<div class='bar'><span class='key drawn'>drawn</span>"
                          "<span class='key generated'>generated</span><label><input "
                          "type='checkbox' id='outlines' checked> outlines</label></div>\n");
    append_finding_pictures(&page);
    append_stretches(&page);
    g_autoptr(GString) style = tiles_style(tiles, greys_of(own), options->threads);
    g_string_append(style, review_css);
    g_autofree char *file = g_path_get_basename(labels->path);
    g_autofree char *title = g_strdup_printf("Review of %s", file);
    return html_page(options->title ? options->title : title, style->str, html, NULL);
}

GBytes *review_notice(const char *title, const char *const *sentences) {
    g_autoptr(GString) html = g_string_new("");
    html_append_warnings(html, sentences);
    return html_page(title, "", html, NULL);
}
