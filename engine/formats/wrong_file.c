#include "formats/wrong_file.h"

/* It starts with a byte order mark, or else with JSON's first brace, in either order of bytes. */
static bool is_utf16(sg_text content) {
    static const char *const starts[] = {"\xFF\xFE", "\xFE\xFF", "{\0", "\0{"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (content.length >= 2 && !memcmp(content.bytes, starts[i], 2)) return true;
    return false;
}

const char *sg_describe_wrong_file(sg_text content) {
    static const struct {
        const char *start, *description;
    } wrong_files[] = {
        {"<", "a web page; download the raw file"},
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
        {"PK\3\4", "a zip or npz archive"},
        {"\x1F\x8B", "a gzip archive"},
        {"\x12\1", "an MXNet weights file, which goes after --params"},
    };
    if (is_utf16(content)) return "UTF-16 text; save it as UTF-8";
    content = sg_text_after_spaces(sg_text_after_byte_order_mark(content));
    if (!content.length) return "an empty file";
    for (size_t i = 0; i < sizeof wrong_files / sizeof *wrong_files; i++)
        if (sg_text_starts_with(content, wrong_files[i].start)) return wrong_files[i].description;
    return NULL;
}
