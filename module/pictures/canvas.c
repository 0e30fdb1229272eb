#include "pictures/canvas.h"

#include "support/text.h"

#include <png.h>

cairo_t *canvas_new(cairo_surface_t *surface) {
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_set_source_rgb(cairo, 0.09, 0.1, 0.12);
    cairo_paint(cairo);
    cairo_select_font_face(cairo, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    return cairo;
}

void canvas_set_grey(cairo_t *cairo) {
    cairo_set_source_rgb(cairo, 0.78, 0.8, 0.84);
}

void canvas_write(cairo_t *cairo, double x, double baseline, double size, const char *text) {
    g_autofree char *printable = text_printable(text);
    cairo_set_font_size(cairo, size);
    cairo_move_to(cairo, x, baseline);
    cairo_show_text(cairo, printable);
}

static void append_bytes(png_structp png, png_bytep bytes, size_t count) {
    g_byte_array_append(png_get_io_ptr(png), bytes, count);
}

/* cairo's own PNG writer has no settings, and takes several times as long. */
GBytes *canvas_to_png(cairo_surface_t *surface) {
    cairo_surface_flush(surface);
    const int width = cairo_image_surface_get_width(surface);
    const int height = cairo_image_surface_get_height(surface);
    const unsigned char *pixels = cairo_image_surface_get_data(surface);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    if (!info || !pixels)
        g_error("out of memory");
    GByteArray *bytes = g_byte_array_new();
    png_set_write_fn(png, bytes, append_bytes, NULL);
    png_set_IHDR(png, info, width, height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, 2);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_write_info(png, info);
    /* cairo's pixels are 0x00RRGGBB in this machine's byte order. */
    png_set_filler(png, 0, G_BYTE_ORDER == G_BIG_ENDIAN ? PNG_FILLER_BEFORE : PNG_FILLER_AFTER);
    if (G_BYTE_ORDER != G_BIG_ENDIAN)
        png_set_bgr(png);
    for (int row = 0; row < height; row++)
        png_write_row(png, pixels + (size_t)row * cairo_image_surface_get_stride(surface));
    png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    return g_byte_array_free_to_bytes(bytes);
}
