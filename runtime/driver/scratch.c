#include "scratch.h"

#include <string.h>

enum {
    halation_header_bytes = 128,
    halation_most_kept_bytes = 96 << 20,
    halation_most_kept_blocks = 256,
    /* Larger blocks hold whole images, whose last lanes are a small part of the work. */
    halation_most_cleared_bytes = 8 << 20,
};

/* Lies before each block. */
struct halation_block {
    struct halation_block* next;
    size_t capacity;
    const void* owner;
};

void* halation_take_scratch(struct halation_shelf* shelf, size_t bytes, const void* owner) {
    const size_t capacity = (bytes / halation_header_bytes + 2) * halation_header_bytes;
    for (struct halation_block** place = &shelf->blocks; *place != NULL; place = &(*place)->next) {
        struct halation_block* const block = *place;
        if (block->owner == owner && block->capacity >= capacity && block->capacity / 2 <= capacity) {
            *place = block->next;
            shelf->bytes -= block->capacity;
            --shelf->count;
            return (char*)block + halation_header_bytes;
        }
    }
    struct halation_block* const block = shelf->allocate(shelf, halation_header_bytes + capacity);
    if (block == NULL) {
        return NULL;
    }
    *block = (struct halation_block){NULL, capacity, owner};
    return memset((char*)block + halation_header_bytes, 0, capacity <= halation_most_cleared_bytes ? capacity : 0);
}

void halation_return_scratch(struct halation_shelf* shelf, void* memory) {
    struct halation_block* const block = (struct halation_block*)((char*)memory - halation_header_bytes);
    block->next = shelf->blocks;
    shelf->blocks = block;
    shelf->bytes += block->capacity;
    if (++shelf->count > halation_most_kept_blocks || shelf->bytes > halation_most_kept_bytes) {
        halation_trim_scratch(shelf, halation_most_kept_bytes, halation_most_kept_blocks);
    }
}

void halation_trim_scratch(struct halation_shelf* shelf, size_t most_bytes, int most_blocks) {
    shelf->bytes = 0;
    shelf->count = 0;
    for (struct halation_block** place = &shelf->blocks; *place != NULL;) {
        struct halation_block* const block = *place;
        if (shelf->bytes + block->capacity > most_bytes || shelf->count == most_blocks) {
            *place = block->next;
            shelf->release(shelf, block);
        } else {
            shelf->bytes += block->capacity;
            ++shelf->count;
            place = &block->next;
        }
    }
}
