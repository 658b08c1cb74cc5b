/* Plain C, because libraries made by `halation compile` carry a copy. */
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers)
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
extern "C" {
#endif

/* `classes` holds 0 (no edge), 1 (weak) or 2 (strong). `edges` becomes 255 where a pixel is strong, or weak and joined
 * to a strong one through weak ones, and 0 elsewhere. They must not overlap. Returns 0, or 1 when memory runs out. */
int halation_hysteresis(const uint8_t* classes, ptrdiff_t classes_stride, uint8_t* edges, ptrdiff_t edges_stride,
                        int width, int height);

#ifdef __cplusplus
}
#endif
