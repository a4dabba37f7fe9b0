/* Reads JSON one token at a time. This is the only door to yajl.
 *
 * The syntax is checked here, so a caller that has seen the start of an object can count on keys
 * and values in turn until its end. After a failure every token is SG_JSON_FAILED. */
#ifndef SG_JSON_READER_H
#define SG_JSON_READER_H

#include "support/error.h"
#include "support/sink.h"

enum { SG_JSON_MOST_DEPTH = 256 };

typedef enum {
    SG_JSON_OBJECT,
    SG_JSON_ARRAY,
    SG_JSON_OBJECT_END,
    SG_JSON_ARRAY_END,
    SG_JSON_KEY,
    SG_JSON_STRING,
    SG_JSON_NUMBER,
    SG_JSON_WORD, /* true, false or null. */
    SG_JSON_END,
    SG_JSON_FAILED
} sg_json_type;

typedef struct {
    sg_json_type type;
    sg_text text; /* Unescaped, and valid until the next token is read. */
    size_t end;   /* The offset in the source just after the token. */
} sg_json_token;

typedef struct sg_json sg_json;

/* `name` stands in front of messages. It, `source` and `err`, which takes the reader's failures,
 * must outlast the reader. Gives NULL if memory runs out. */
sg_json *sg_json_new(sg_text source, const char *name, sg_error *err);
void sg_json_free(sg_json *json); /* Accepts NULL. */

sg_json_token sg_json_next(sg_json *json);

/* Reads the rest of the value that starts with `first`, and writes all of it without spaces. */
sg_status sg_json_copy_value(sg_json *json, sg_json_token first, sg_sink *sink);

/* Puts the name, and the line and column of `offset`, in front of the error's message. */
void sg_json_locate(const sg_json *json, size_t offset);

/* Sets the error to "expected <what>, got <token>" at the token, unless that is SG_JSON_FAILED. */
void sg_json_unexpected(const sg_json *json, sg_json_token token, const char *what);

#endif
