#include "builds.h"

#include <stdio.h>
#include <string.h>

void halation_build_options(const struct halation_device_facts* facts, char options[halation_options_bytes]) {
    enum { rounds_correctly = 1 << 7 };
    snprintf(options, halation_options_bytes, "-D MAX_CONSTANT_BUFFER_SIZE=%llu -D MAX_CONSTANT_ARGS=%u%s%s%s",
             (unsigned long long)facts->constant_bytes, (unsigned)facts->constant_arguments,
             facts->nvidia_generation >= 7 ? " -D HAS_DP4A" : "", facts->nvidia_generation >= 8 ? " -D HAS_PACK" : "",
             (facts->float_config & rounds_correctly) != 0
                 ? " -D ROUNDS_CORRECTLY -cl-fp32-correctly-rounded-divide-sqrt"
                 : "");
}

/* Copies the line at `*next`, or as much of it as fits, and moves on past its end. */
static void halation_take_line(const char** next, const char* end, char* line, size_t room) {
    const char* const stop = memchr(*next, '\n', (size_t)(end - *next));
    const size_t length = (size_t)((stop != NULL ? stop + 1 : end) - *next);
    snprintf(line, room, "%.*s", (int)(length < room ? length : room), *next);
    *next += length;
}

/* Registers share the marks by their names' hashes. One that is marked in error costs only an instruction. */
static unsigned halation_mark_of(const char* name) {
    unsigned hash = 0;
    for (; *name != '\0'; ++name) {
        hash = hash * 10 + (unsigned char)*name;
    }
    return hash % (1U << 16);
}

size_t halation_safe_ptx(const char* ptx, size_t length, char* safe) {
    uint8_t marks[1U << 13] = {0};
    char line[128], names[3][32];
    for (const char* next = ptx; next < ptx + length;) {
        halation_take_line(&next, ptx + length, line, sizeof line);
        const int is_extreme = strncmp(line, "\tmin.s32", 8) == 0 || strncmp(line, "\tmax.s32", 8) == 0;
        int count = is_extreme ? sscanf(line + 8, " %31[^,], %31[^,], %31[^;]", names[0], names[1], names[2]) : 0;
        while (count-- > 0) {
            marks[halation_mark_of(names[count]) / 8] |= 1U << halation_mark_of(names[count]) % 8;
        }
    }
    size_t written = 0;
    for (const char* next = ptx; next < ptx + length;) {
        const char* text = next;
        halation_take_line(&next, ptx + length, line, sizeof line);
        size_t count = (size_t)(next - text);
        char replacement[192];
        if (strncmp(line, "\tneg.s32", 8) == 0 && sscanf(line + 8, " %31[^,], %31[^;]", names[0], names[1]) == 2 &&
            (marks[halation_mark_of(names[0]) / 8] >> halation_mark_of(names[0]) % 8 & 1) != 0) {
            count = (size_t)snprintf(
                replacement, sizeof replacement,
                "{ .reg .b32 z; mov.u32 z, %%dynamic_smem_size; shr.u32 z, z, 24; sub.s32 %s, z, %s; }\n", names[0],
                names[1]);
            text = replacement;
        }
        if (safe != NULL) {
            memcpy(safe + written, text, count);
        }
        written += count;
    }
    return written;
}
