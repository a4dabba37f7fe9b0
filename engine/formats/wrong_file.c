#include "formats/wrong_file.h"

const char *sg_describe_wrong_file(sg_text content) {
    static const struct {
        const char *start, *description;
    } wrong_files[] = {
        {"<", "a web page; download the raw file"},
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
        {"PK\3\4", "a zip or npz archive"},
        {"\x1F\x8B", "a gzip archive"},
        {"\x12\1", "an MXNet weights file, which goes after --params"},
        {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
        {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
    };
    if (sg_text_starts_with(content, "\xEF\xBB\xBF")) content = sg_text_after(content, 3);
    while (content.length && *content.bytes && strchr(" \t\r\n", *content.bytes))
        content = sg_text_after(content, 1);
    if (!content.length) return "an empty file";
    for (size_t i = 0; i < sizeof wrong_files / sizeof *wrong_files; i++)
        if (sg_text_starts_with(content, wrong_files[i].start)) return wrong_files[i].description;
    return NULL;
}
