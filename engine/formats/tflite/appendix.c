/* A model may end with a zip of its labels. Its offsets count from the start of the whole file, or
 * from its own, so they are set anew when it moves. */
#include "formats/tflite/file.h"

/* The sizes of the last record and of an entry of the directory, and where their fields are. */
enum { END_SIZE = 22, END_DIRECTORY_SIZE = 12, END_DIRECTORY_OFFSET = 16, MOST_COMMENT = 65535 };
enum { ENTRY_SIZE = 46, ENTRY_LENGTHS = 28, ENTRY_OFFSET = 42 };

typedef struct {
    sg_text directory; /* No text if there is no zip. */
    const char *end_record;
    uint64_t first_offset; /* That of its first member, as it states that. */
    uint64_t members_size;
} archive;

static const char *find_end_record(sg_text bytes) {
    for (size_t back = END_SIZE; back <= bytes.length && back <= END_SIZE + MOST_COMMENT; back++)
        if (sg_text_starts_with(sg_text_after(bytes, bytes.length - back), "PK\5\6"))
            return bytes.bytes + bytes.length - back;
    return NULL;
}

/* That of the directory's first entry, or 0 if it is broken. */
static size_t entry_size(sg_text directory) {
    if (directory.length < ENTRY_SIZE || !sg_text_starts_with(directory, "PK\1\2")) return 0;
    size_t size = ENTRY_SIZE;
    for (size_t i = 0; i < 3; i++) size += sg_flat_bits(directory.bytes + ENTRY_LENGTHS + 2 * i, 2);
    return size <= directory.length ? size : 0;
}

static archive find_archive(sg_text bytes) {
    archive zip = {.end_record = find_end_record(bytes)};
    if (!zip.end_record) return zip;
    uint64_t before = (uint64_t)(zip.end_record - bytes.bytes);
    uint64_t size = sg_flat_bits(zip.end_record + END_DIRECTORY_SIZE, 4);
    uint64_t offset = zip.first_offset = sg_flat_bits(zip.end_record + END_DIRECTORY_OFFSET, 4);
    if (size > before) return zip;
    sg_text directory = {zip.end_record - size, size}, rest = directory;
    for (size_t step; (step = entry_size(rest)); rest = sg_text_after(rest, step))
        if (sg_flat_bits(rest.bytes + ENTRY_OFFSET, 4) < zip.first_offset)
            zip.first_offset = sg_flat_bits(rest.bytes + ENTRY_OFFSET, 4);
    zip.members_size = offset - zip.first_offset;
    if (!rest.length && zip.members_size <= before - size) zip.directory = directory;
    return zip;
}

sg_text sg_tflite_find_zip(sg_text bytes) {
    archive zip = find_archive(bytes);
    if (!zip.directory.bytes) return (sg_text){0};
    return sg_text_after(bytes, (size_t)(zip.directory.bytes - bytes.bytes) - zip.members_size);
}

static void put_shifted(sg_sink *sink, sg_text record, size_t place, uint64_t shift) {
    uint32_t offset = (uint32_t)(sg_flat_bits(record.bytes + place, sizeof offset) + shift);
    sg_sink_put(sink, (sg_text){record.bytes, place});
    sg_sink_put(sink, (sg_text){(const char *)&offset, sizeof offset});
    sg_sink_put(sink, sg_text_after(record, place + sizeof offset));
}

void sg_tflite_write_appendix(const sg_tflite_file *file, size_t position, sg_sink *sink) {
    sg_text bytes = file->appendix;
    archive zip = find_archive(bytes);
    if (!zip.directory.bytes) {
        sg_sink_put(sink, bytes);
        return;
    }
    uint64_t shift = (position + bytes.length < UINT32_MAX ? position : 0) - zip.first_offset;
    sg_sink_put(sink, (sg_text){bytes.bytes, zip.members_size});
    sg_text rest = zip.directory;
    for (size_t step; (step = entry_size(rest)); rest = sg_text_after(rest, step))
        put_shifted(sink, (sg_text){rest.bytes, step}, ENTRY_OFFSET, shift);
    put_shifted(sink, sg_text_after(bytes, (size_t)(zip.end_record - bytes.bytes)),
                END_DIRECTORY_OFFSET, shift);
}
