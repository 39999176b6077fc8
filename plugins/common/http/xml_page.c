#include "common/http/xml_page.h"

#include "base/number.h"

typedef struct {
    const PageElements *elements;
    XmlVisitor other;
    void *state;
    Arena *arena;
    ListingPage *page;
    PageEntry entry;
    bool is_left_out;
    bool is_listing;
} PageParser;

static const PageEntry unknown_entry = {.key = {"", 0}, .size = COUNT_UNKNOWN, .version = {"", 0}};

static Status visit_page(void *state, Str path, Str text, Error *error) {
    PageParser *parser = state;
    const PageElements *elements = parser->elements;
    PageEntry *entry = &parser->entry;
    Str root = str_from(elements->root);
    parser->is_listing = str_starts_with(path, root);
    path = str_slice(path, MIN(root.length, path.length), path.length);
    if (str_is(path, elements->key)) {
        TRY(arena_copy_str(parser->arena, text, &entry->key));
    } else if (str_is(path, elements->version)) {
        TRY(arena_copy_str(parser->arena, text, &entry->version));
    } else if (str_is(path, elements->token)) {
        TRY(arena_copy_str(parser->arena, text, &parser->page->token));
    } else if (str_is(path, elements->size)) {
        entry->size = parse_int64(text, &entry->size) ? entry->size : COUNT_UNKNOWN;
    } else if (str_is(path, elements->modified)) {
        entry->modified = http_parse_time(text);
    } else if (str_is(path, elements->object)) {
        TRY(parser->is_left_out ? STATUS_OK
                                : LIST_PUSH(parser->arena, &parser->page->entries, *entry));
        *entry = unknown_entry;
        parser->is_left_out = false;
    } else if (str_is(path, elements->folder)) {
        TRY(arena_copy_str(parser->arena, text, &text));
        TRY(LIST_PUSH(parser->arena, &parser->page->entries,
                      (PageEntry){.key = text, .is_folder = true}));
    } else {
        Status status = parser->other(parser->state, path, text, error);
        parser->is_left_out |= status == STATUS_ENOUGH;
        TRY(status == STATUS_ENOUGH ? STATUS_OK : status);
    }
    return STATUS_OK;
}

Status xml_page_parse(Str body, const PageElements *elements, XmlVisitor other, void *state,
                      Arena *arena, ListingPage *page, Error *error) {
    PageParser parser = {elements, other, state, arena, page, .entry = unknown_entry};
    TRY(xml_walk(body, arena->budget, visit_page, &parser, error));
    return parser.is_listing
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "the server's reply is no %s listing", elements->service);
}
