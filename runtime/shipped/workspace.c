#include "workspace.h"

/* Lies before each block, within the bytes that may be read there. */
struct halation_receipt {
    struct halation_room* room;
    /* Of a rack, the block's bit in `taken`. Of the stack, what was taken before it. */
    uint64_t place;
    int is_brief;
};

/* No machine has so much, and any number of such rooms can be added up. */
static const uint64_t halation_most_room_bytes = (uint64_t)1 << 42;

static uint64_t halation_aligned_bytes(uint64_t bytes) {
    return ((bytes < halation_most_room_bytes ? bytes : halation_most_room_bytes) + halation_room_alignment - 1) &
           ~(uint64_t)(halation_room_alignment - 1);
}

uint64_t halation_taken_bytes(uint64_t bytes) {
    return halation_aligned_bytes(bytes) + 2 * (uint64_t)halation_room_alignment;
}

static uint64_t halation_room_bytes(const struct halation_worker* worker, const struct halation_room* room) {
    const ptrdiff_t rack = room - worker->racks;
    const int blocks = rack >= 0 && rack < worker->storage->rack_count ? worker->storage->blocks[rack] : 1;
    return halation_aligned_bytes(room->bytes) * (uint64_t)blocks;
}

uint64_t halation_worker_bytes(const struct halation_worker* worker) {
    /* A kernel may read a vector before its first room. */
    uint64_t bytes = halation_room_alignment;
    for (const struct halation_room* room = worker->rooms; room <= &worker->racks[worker->storage->rack_count];
         ++room) {
        bytes += halation_room_bytes(worker, room);
    }
    return bytes;
}

/* A kernel's rooms are cleared for the reason that `halation_take_scratch` gives. In a large one, the spare lanes are a
 * small part of the work. */
void halation_move_in(const struct halation_worker* worker, char* memory) {
    enum { most_cleared_bytes = 256 << 10 };
    memory += halation_room_alignment;
    for (struct halation_room* room = worker->rooms; room <= &worker->racks[worker->storage->rack_count]; ++room) {
        room->address = (uintptr_t)memory;
        room->taken = 0;
        if (room < worker->racks && room->bytes != 0 && room->bytes <= most_cleared_bytes) {
            __builtin_memset(memory, 0, (size_t)room->bytes);
        }
        memory += halation_room_bytes(worker, room);
    }
}

void* halation_take(void* context, int holder, size_t bytes) {
    const struct halation_worker* const worker = context;
    const int is_brief = holder == halation_briefly;
    const int rack = is_brief ? worker->storage->rack_count : worker->storage->racks[holder];
    struct halation_room* const room = &worker->racks[rack];
    const int block = is_brief ? 0 : __builtin_ctzll(~room->taken);
    const struct halation_receipt receipt = {room, is_brief ? room->taken : (uint64_t)1 << block, is_brief};
    const uint64_t end = halation_taken_bytes(bytes) + (is_brief ? room->taken : 0);
    if (end > room->bytes || (!is_brief && block >= worker->storage->blocks[rack])) {
        return NULL;
    }
    room->taken = is_brief ? end : room->taken | receipt.place;
    char* const start = (char*)(uintptr_t)(room->address + (is_brief ? receipt.place : (uint64_t)block * room->bytes));
    __builtin_memcpy(start, &receipt, sizeof receipt);
    return start + halation_room_alignment;
}

void halation_give_back(void* context, void* block) {
    (void)context;
    struct halation_receipt receipt;
    __builtin_memcpy(&receipt, (char*)block - halation_room_alignment, sizeof receipt);
    uint64_t* const taken = &receipt.room->taken;
    *taken = !receipt.is_brief ? *taken & ~receipt.place : receipt.place < *taken ? receipt.place : *taken;
}
