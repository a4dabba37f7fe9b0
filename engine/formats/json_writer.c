#include "formats/json_writer.h"

static void write_escape(sg_sink *sink, unsigned char byte) {
    static const char letters[] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";
    if (letters[byte])
        sg_sink_put(sink, (sg_text){(char[]){'\\', letters[byte]}, 2});
    else
        sg_sink_put(sink,
                    (sg_text){(char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6});
}

void sg_json_escape(sg_sink *sink, sg_text text) {
    size_t written = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') continue;
        sg_sink_put(sink, (sg_text){text.bytes + written, i - written});
        write_escape(sink, byte);
        written = i + 1;
    }
    sg_sink_put(sink, sg_text_after(text, written));
}

void sg_json_write_string(sg_sink *sink, sg_text text) {
    if (!text.bytes) {
        sg_sink_print(sink, "null");
        return;
    }
    sg_sink_print(sink, "\"");
    sg_json_escape(sink, text);
    sg_sink_print(sink, "\"");
}
