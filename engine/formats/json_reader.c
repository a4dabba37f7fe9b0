/* yajl pushes tokens at its callbacks. It is fed a slice of the source at a time, and the tokens
 * of one slice wait in a queue until the caller has pulled them. */
#include "formats/json_reader.h"

#include <yajl/yajl_parse.h>

#include "support/array.h"
#include "support/json_writer.h"

enum { SLICE_SIZE = 8 * 1024 };

typedef struct {
    sg_json_type type;
    bool is_copied; /* The text is in `copies`, and not in the source. */
    size_t start, length, end;
} queued_token;

struct sg_json {
    sg_text source;
    const char *name;
    sg_error *err;
    yajl_handle parser;
    size_t fed; /* Where the slice that yajl is reading starts. */
    unsigned depth;
    SG_ARRAY(queued_token) queue;
    uint32_t next;
    sg_sink copies;
    bool out_of_memory;
    yajl_status status; /* A failure waits here until the tokens before it have been pulled. */
    size_t failed_at;
    bool finished;
};

static inline int push(sg_json *json, queued_token token) {
    token.end = json->finished ? json->fed : json->fed + yajl_get_bytes_consumed(json->parser);
    if (SG_PUSH(json->queue, token)) return true;
    json->out_of_memory = true;
    return false;
}

static int push_copy(sg_json *json, sg_json_type type, sg_text text) {
    queued_token token = {
        .type = type, .is_copied = true, .start = json->copies.length, .length = text.length};
    sg_sink_put(&json->copies, text);
    json->out_of_memory = json->copies.failure != 0;
    return !json->out_of_memory && push(json, token);
}

static inline int enqueue(sg_json *json, sg_json_type type, const void *bytes, size_t length) {
    size_t start = (uintptr_t)bytes - (uintptr_t)json->source.bytes;
    if (start >= json->source.length) return push_copy(json, type, (sg_text){bytes, length});
    return push(json, (queued_token){.type = type, .start = start, .length = length});
}

static int on_word(void *json, const char *word) {
    return enqueue(json, SG_JSON_WORD, word, strlen(word));
}

static int on_null(void *json) { return on_word(json, "null"); }

static int on_boolean(void *json, int value) { return on_word(json, value ? "true" : "false"); }

static int on_number(void *json, const char *bytes, size_t length) {
    return enqueue(json, SG_JSON_NUMBER, bytes, length);
}

static int on_string(void *json, const unsigned char *bytes, size_t length) {
    return enqueue(json, SG_JSON_STRING, bytes, length);
}

static int on_key(void *json, const unsigned char *bytes, size_t length) {
    return enqueue(json, SG_JSON_KEY, bytes, length);
}

static int on_open(sg_json *json, sg_json_type type) {
    return ++json->depth <= SG_JSON_MOST_DEPTH && push(json, (queued_token){.type = type});
}

static int on_close(sg_json *json, sg_json_type type) {
    json->depth--;
    return push(json, (queued_token){.type = type});
}

static int on_object(void *json) { return on_open(json, SG_JSON_OBJECT); }
static int on_array(void *json) { return on_open(json, SG_JSON_ARRAY); }
static int on_object_end(void *json) { return on_close(json, SG_JSON_OBJECT_END); }
static int on_array_end(void *json) { return on_close(json, SG_JSON_ARRAY_END); }

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_object_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_array_end,
};

sg_json *sg_json_new(sg_text source, const char *name, sg_error *err) {
    source = sg_text_after_byte_order_mark(source);
    sg_json *json = malloc(sizeof *json);
    if (!json) return NULL;
    *json = (sg_json){.source = source, .name = name, .err = err};
    json->parser = yajl_alloc(&callbacks, NULL, json);
    return json;
}

void sg_json_free(sg_json *json) {
    if (!json) return;
    yajl_free(json->parser);
    free(json->queue.items);
    sg_sink_release(&json->copies);
    free(json);
}

void sg_json_locate(const sg_json *json, size_t offset) {
    size_t line = 1, column = 0;
    for (size_t i = 0; i < offset && i < json->source.length; i++) {
        column++;
        if (json->source.bytes[i] == '\n' && i + 1 < offset) {
            line++;
            column = 0;
        }
    }
    sg_error_prefix(json->err, "%s:%zu:%zu", json->name, line, column ? column : 1);
}

/* yajl reads a token from its start again with each slice that the token reaches into. So after a
 * slice that gave nothing, the next goes on to the end of the string, however long it is. */
static size_t slice_length(sg_text rest, bool inside_token) {
    size_t length = rest.length < SLICE_SIZE ? rest.length : SLICE_SIZE;
    while (inside_token && length < rest.length &&
           !(rest.bytes[length - 1] == '"' && rest.bytes[length - 2] != '\\'))
        length++;
    return length;
}

static void refill(sg_json *json) {
    json->queue.count = json->next = 0;
    json->copies.length = 0;
    for (bool again = false; !json->queue.count && !json->status && !json->finished; again = true) {
        sg_text rest = sg_text_after(json->source, json->fed);
        size_t length = slice_length(rest, again);
        json->finished = length == 0;
        json->status = json->finished
                           ? yajl_complete_parse(json->parser)
                           : yajl_parse(json->parser, (const unsigned char *)rest.bytes, length);
        json->failed_at = json->fed + (length ? yajl_get_bytes_consumed(json->parser) : 0);
        json->fed += length;
    }
}

static void explain_syntax_error(const sg_json *json) {
    unsigned char *message = yajl_get_error(json->parser, 0, NULL, 0);
    const char *cause = strstr((const char *)message, "error: ");
    cause = cause ? cause + strlen("error: ") : (const char *)message;
    sg_error_set(json->err, SG_ERR_INVALID, "expected valid JSON: %.*s", (int)strcspn(cause, ".\n"),
                 cause);
    yajl_free_error(json->parser, message);
}

/* yajl has stopped at the bracket, or just after it. */
static bool follows_last_comma(const sg_json *json) {
    const char *bytes = json->source.bytes;
    size_t at = json->failed_at;
    if (at && at <= json->source.length && (bytes[at - 1] == ']' || bytes[at - 1] == '}'))
        at--;
    else if (at >= json->source.length || (bytes[at] != ']' && bytes[at] != '}'))
        return false;
    while (at && bytes[at - 1] && strchr(" \t\r\n", bytes[at - 1])) at--;
    return at && bytes[at - 1] == ',';
}

/* yajl has stopped just before it. */
static bool is_at_comment(const sg_json *json) {
    if (json->failed_at >= json->source.length) return false;
    sg_text rest = sg_text_after(json->source, json->failed_at);
    return sg_text_starts_with(rest, "//") || sg_text_starts_with(rest, "/*");
}

static void explain_failure(const sg_json *json) {
    bool is_comment = is_at_comment(json);
    if (json->out_of_memory)
        (void)SG_OUT_OF_MEMORY(json->err);
    else if (json->depth > SG_JSON_MOST_DEPTH)
        sg_error_set(json->err, SG_ERR_INVALID, "expected JSON nested at most %d deep",
                     SG_JSON_MOST_DEPTH);
    else if (json->finished)
        sg_error_set(json->err, SG_ERR_INVALID, "expected more JSON, but the text ends here");
    else if (is_comment)
        sg_error_set(json->err, SG_ERR_INVALID, "expected valid JSON, which has no comments");
    else if (follows_last_comma(json))
        sg_error_set(json->err, SG_ERR_INVALID,
                     "expected valid JSON: no comma may come before a closing bracket");
    else
        explain_syntax_error(json);
    sg_json_locate(json, json->failed_at + is_comment);
}

static inline sg_json_token dequeue(sg_json *json) {
    const queued_token *token = &json->queue.items[json->next++];
    const char *base = token->is_copied ? sg_sink_text(&json->copies).bytes : json->source.bytes;
    return (sg_json_token){token->type, {base + token->start, token->length}, token->end};
}

/* Kept apart, so that the tokens which are already waiting pay nothing for it. */
__attribute__((noinline)) static sg_json_token next_after_refill(sg_json *json) {
    refill(json);
    if (json->queue.count) return dequeue(json);
    if (json->status) explain_failure(json);
    return (sg_json_token){json->status ? SG_JSON_FAILED : SG_JSON_END, {"", 0}, json->fed};
}

sg_json_token sg_json_next(sg_json *json) {
    return json->next < json->queue.count ? dequeue(json) : next_after_refill(json);
}

static void write_token(sg_sink *sink, sg_json_token token) {
    static const char *const brackets[] = {
        [SG_JSON_OBJECT] = "{",
        [SG_JSON_ARRAY] = "[",
        [SG_JSON_OBJECT_END] = "}",
        [SG_JSON_ARRAY_END] = "]",
    };
    if (token.type <= SG_JSON_ARRAY_END)
        sg_sink_print(sink, brackets[token.type]);
    else if (token.type == SG_JSON_KEY || token.type == SG_JSON_STRING)
        sg_json_write_string(sink, token.text);
    else
        sg_sink_put(sink, token.text);
    if (token.type == SG_JSON_KEY) sg_sink_print(sink, ":");
}

sg_status sg_json_copy_value(sg_json *json, sg_json_token first, sg_sink *sink) {
    unsigned depth = 0;
    bool after_value = false;
    for (sg_json_token token = first; token.type != SG_JSON_FAILED; token = sg_json_next(json)) {
        bool opens = token.type == SG_JSON_OBJECT || token.type == SG_JSON_ARRAY;
        bool closes = token.type == SG_JSON_OBJECT_END || token.type == SG_JSON_ARRAY_END;
        if (after_value && !closes) sg_sink_print(sink, ",");
        write_token(sink, token);
        after_value = !opens && token.type != SG_JSON_KEY;
        depth = depth + opens - closes;
        if (!depth) return sink->failure ? SG_OUT_OF_MEMORY(json->err) : SG_OK;
    }
    return json->err->status;
}

void sg_json_unexpected(const sg_json *json, sg_json_token token, const char *what) {
    static const char *const descriptions[SG_JSON_FAILED] = {
        [SG_JSON_OBJECT] = "an object",
        [SG_JSON_ARRAY] = "a list",
        [SG_JSON_OBJECT_END] = "the end of the object",
        [SG_JSON_ARRAY_END] = "the end of the list",
        [SG_JSON_END] = "nothing",
    };
    if (token.type == SG_JSON_FAILED) return;
    const char *quote = token.type == SG_JSON_STRING || token.type == SG_JSON_KEY ? "\"" : "";
    sg_text got = descriptions[token.type] ? sg_text_of(descriptions[token.type]) : token.text;
    sg_error_set(json->err, SG_ERR_INVALID, "expected %s, got %s%.*s%s", what, quote, SG_SHOWN(got),
                 quote);
    sg_json_locate(json, token.end);
}
