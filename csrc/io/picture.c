#include "io/picture.h"

#include <png.h>
#include <string.h>

#include "base/memory.h"
#include "io/output.h"

void pg_map_colors(const pg_color_map *map, const double *values, int64_t count, pg_color *colors) {
    // Halves, so that the span of any two finite numbers is finite.
    double half_span = map->high / 2 - map->low / 2;
    int last = map->stop_count - 1;
    for (int64_t i = 0; i < count; i++) {
        double fraction = half_span > 0 ? (values[i] / 2 - map->low / 2) / half_span : 0.5;
        double place = fmin(fmax(fraction, 0), 1) * last;
        int below = (int)place;
        pg_color a = map->stops[below], b = map->stops[below < last ? below + 1 : last];
        double t = place - below;
        colors[i] = (pg_color){(uint8_t)(a.red + t * (b.red - a.red) + 0.5),
                               (uint8_t)(a.green + t * (b.green - a.green) + 0.5),
                               (uint8_t)(a.blue + t * (b.blue - a.blue) + 0.5)};
        if (isnan(values[i])) colors[i] = (pg_color){255, 0, 255};
    }
}

static pg_status write_png(pg_output *output, const void *subject) {
    const pg_picture *picture = subject;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)picture->width,
                       .height = (png_uint_32)picture->height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes;
    PG_TRY(pg_allocate_bulk(size, &bytes));
    bool written = png_image_write_to_memory(&image, bytes, &size, 0, picture->pixels, 0, NULL);
    if (written) pg_output_bytes(output, bytes, size);
    free(bytes);
    return written ? PG_OK : pg_fail(PG_IO_FAILED, "cannot make the PNG: %s", image.message);
}

pg_status pg_write_png(const char *path, const pg_picture *picture, int scale) {
    if (scale == 1) return pg_write_file(path, PG_REPLACE, write_png, picture);
    pg_picture large = {picture->width * scale, picture->height * scale, NULL};
    PG_TRY(PG_NEW(large.pixels, large.width * large.height));
    for (int64_t y = 0; y < large.height; y++)
        for (int64_t x = 0; x < large.width; x++)
            large.pixels[y * large.width + x] =
                picture->pixels[y / scale * picture->width + x / scale];
    pg_status status = pg_write_file(path, PG_REPLACE, write_png, &large);
    free(large.pixels);
    return status;
}
