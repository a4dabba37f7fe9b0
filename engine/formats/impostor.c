#include "formats/impostor.h"

const char *sg_describe_impostor(sg_text content) {
    static const struct {
        const char *start, *description;
    } impostors[] = {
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
    for (size_t i = 0; i < sizeof impostors / sizeof *impostors; i++)
        if (sg_text_starts_with(content, impostors[i].start)) return impostors[i].description;
    return NULL;
}
