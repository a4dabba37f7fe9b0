#include "support/intern.h"

enum { FIRST_SLOT_COUNT = 64, BLOCK_SIZE = 32 * 1024 };

static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15U;
    return state ^ (state >> 32);
}

static uint32_t hash_text(uint64_t seed, sg_text text) {
    uint64_t state = mix(seed, text.length), word;
    for (; text.length >= sizeof word; text = sg_text_after(text, sizeof word)) {
        memcpy(&word, text.bytes, sizeof word);
        state = mix(state, word);
    }
    word = 0;
    for (size_t i = 0; i < text.length; i++) word = word << 8 | (unsigned char)text.bytes[i];
    return (uint32_t)mix(mix(state, word), seed);
}

/* The slot that holds `text`, or the empty one where it belongs. */
static sg_string_slot *find_slot(const sg_strings *strings, sg_text text, uint32_t hash) {
    size_t mask = strings->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        sg_string_slot *slot = &strings->slots[i];
        if (!slot->entry) return slot;
        if (slot->hash == hash && sg_text_equal(strings->texts.items[slot->entry - 1], text))
            return slot;
    }
}

static bool add_slots(sg_strings *strings) {
    size_t count = strings->slots ? strings->slot_count * 2 : FIRST_SLOT_COUNT;
    sg_string_slot *slots = SG_ALLOCATE(sg_string_slot, count);
    if (!slots) return false;
    /* An address differs between runs, so a file cannot be made of names that all collide.
     * Ids do not depend on the seed. */
    if (!strings->slots) strings->seed = (uintptr_t)slots;
    for (size_t old = 0; strings->slots && old < strings->slot_count; old++) {
        if (!strings->slots[old].entry) continue;
        size_t i = strings->slots[old].hash & (count - 1);
        while (slots[i].entry) i = (i + 1) & (count - 1);
        slots[i] = strings->slots[old];
    }
    free(strings->slots);
    strings->slots = slots;
    strings->slot_count = count;
    return true;
}

/* Makes sure that a new string of `length` bytes fits at `free_space` and in the tables. */
static bool make_room(sg_strings *strings, size_t length) {
    if (!SG_RESERVE(strings->texts, 1)) return false;
    if (strings->texts.count >= strings->slot_count / 4 * 3 && !add_slots(strings)) return false;
    if (length < strings->free_size) return true;
    size_t size = length + BLOCK_SIZE;
    char *block = SG_RESERVE(strings->blocks, 1) ? malloc(size) : NULL;
    if (!block) return false;
    strings->blocks.items[strings->blocks.count++] = block;
    strings->free_space = block;
    strings->free_size = size;
    return true;
}

/* After make_room. Only a new text is copied to `free_space`, where it may already lie. */
static uint32_t intern_in_room(sg_strings *strings, sg_text text) {
    uint32_t hash = hash_text(strings->seed, text);
    sg_string_slot *slot = find_slot(strings, text, hash);
    if (!slot->entry) {
        memmove(strings->free_space, text.bytes, text.length);
        text.bytes = strings->free_space;
        strings->free_space[text.length] = '\0';
        strings->free_space += text.length + 1;
        strings->free_size -= text.length + 1;
        strings->texts.items[strings->texts.count++] = text;
        *slot = (sg_string_slot){hash, strings->texts.count};
    }
    return slot->entry - 1;
}

static char *append(char *end, sg_text text) {
    if (text.length) memcpy(end, text.bytes, text.length);
    return end + text.length;
}

uint32_t sg_strings_intern(sg_strings *strings, sg_text text) {
    /* sg_text_equal never finds a missing text, which would so get a new id each time. */
    if (!text.bytes) text.bytes = "";
    return make_room(strings, text.length) ? intern_in_room(strings, text) : SG_NONE;
}

uint32_t sg_strings_join(sg_strings *strings, sg_text start, sg_text middle, sg_text end) {
    size_t length = start.length + middle.length + end.length;
    if (!make_room(strings, length)) return SG_NONE;
    append(append(append(strings->free_space, start), middle), end);
    return intern_in_room(strings, (sg_text){strings->free_space, length});
}

uint32_t sg_strings_borrow(sg_strings *strings, sg_text text) {
    return SG_PUSH(strings->texts, text) ? strings->texts.count - 1 : SG_NONE;
}

uint32_t sg_strings_find(const sg_strings *strings, sg_text text) {
    if (!strings->slots) return SG_NONE;
    const sg_string_slot *slot = find_slot(strings, text, hash_text(strings->seed, text));
    return slot->entry ? slot->entry - 1 : SG_NONE;
}

void sg_strings_release(sg_strings *strings) {
    for (uint32_t i = 0; i < strings->blocks.count; i++) free(strings->blocks.items[i]);
    free(strings->blocks.items);
    free(strings->texts.items);
    free(strings->slots);
    *strings = (sg_strings){0};
}
