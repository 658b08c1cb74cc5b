#pragma once

/* What a compiled filter returns. The codes count from 1 in this order, so a new one goes last.
 * EACH(name in the driver, name in the header, message) */
#define HALATION_ERRORS(EACH)                                                                                         \
    EACH(pointer, POINTER, "an image pointer is null, or not aligned for its type")                                   \
    EACH(size, SIZE,                                                                                                  \
         "the width or height leaves no output pixel, does not suit a crop, a resize or an image(), or is too large") \
    EACH(stride, STRIDE, "a stride is shorter than a row, no multiple of the sample size, or past 2^31 - 1")          \
    EACH(processor, PROCESSOR, "this processor runs none of the backends that were compiled")                         \
    EACH(memory, MEMORY, "out of memory")                                                                             \
    EACH(no_device, NO_DEVICE, "no OpenCL device was found")                                                          \
    EACH(param, PARAM, "a param lies outside its range, or puts a lower threshold above the higher")                  \
    EACH(workspace, WORKSPACE, "the workspace is too small, or has no room to copy an input that an output overlaps") \
    EACH(region, REGION, "the region is empty or leaves the image, or the outputs differ in size")                    \
    EACH(buffer, BUFFER, "a buffer has the wrong type, size or place for its image")                                  \
    EACH(device, DEVICE, "the OpenCL device could not build or run the kernels")

#define HALATION_NAME_ERROR(name, macro, message) halation_error_##name,
enum { halation_no_error, HALATION_ERRORS(HALATION_NAME_ERROR) halation_error_count };
#undef HALATION_NAME_ERROR
