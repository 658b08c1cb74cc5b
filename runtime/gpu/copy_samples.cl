/* Copies between an array with any strides and one of packed planes. Strides count samples. A work-item takes one sample
   in each of four rows. */
#define COPY_SAMPLES(Sample)                                                                                        \
    __kernel void copy_samples_##Sample(__global Sample *restrict array, __global Sample *restrict packed,          \
                                        long along_z, long along_y, long along_x, long along_c, int samples,        \
                                        int channels, int height, int packs) {                                      \
        const int x = get_global_id(0), top = 4 * get_global_id(1), z = get_global_id(2);                           \
        __global Sample *const own = array + z * along_z + x / channels * along_x + x % channels * along_c;         \
        __global Sample *const other = packed + (long)z * height * samples + x;                                     \
        Sample rows[4];                                                                                             \
        for (int line = 0; x < samples && line < 4; line++) {                                                       \
            const long y = min(top + line, height - 1);                                                             \
            rows[line] = packs ? own[y * along_y] : other[y * samples];                                             \
        }                                                                                                           \
        for (int line = 0; x < samples && line < 4; line++) {                                                       \
            const long y = min(top + line, height - 1);                                                             \
            *(packs ? other + y * samples : own + y * along_y) = rows[line];                                        \
        }                                                                                                           \
    }

COPY_SAMPLES(uchar)
COPY_SAMPLES(ushort)
COPY_SAMPLES(uint)
COPY_SAMPLES(ulong)
