/* JSON strings as MXNet can read them. It knows only the escapes \" \\ \n \r and \t, so any other
 * is used only for a control character, which JSON allows in no other form. */
#ifndef SG_JSON_WRITER_H
#define SG_JSON_WRITER_H

#include "support/sink.h"

/* Writes the inside of a string. */
void sg_json_escape(sg_sink *sink, sg_text text);

/* Writes a string with its quotes, or null if there is no text. */
void sg_json_write_string(sg_sink *sink, sg_text text);

#endif
