#include "json.h"

#include "base/json_text.h"
#include "common/json_value.h"
#include "values.h"

typedef struct {
    Decoder decoder; // its arena is reset at each value, so nothing in it is kept across a call
    Buffer text;
    Buffer key;
} Speller;

static Status append_value(Speller *speller, const IpcField *field, int64_t position);

static Status append_scalar(Speller *speller, const IpcField *field, const Slots *slot) {
    const Vector *vector;
    TRY(values_decode(&speller->decoder, field, slot, &vector));
    return json_append_cell(&speller->text, vector_cell(vector, 0));
}

static Status append_entry(Speller *speller, const IpcField *entry, int64_t position) {
    Buffer *text = &speller->text;
    size_t start = text->length;
    TRY(append_value(speller, &entry->children[0], position));
    TRY(json_end_key(text, start, &speller->key));
    return append_value(speller, &entry->children[1], position);
}

static Status append_items(Speller *speller, const IpcField *field, const Slots *slot) {
    Extents extents;
    TRY(slots_read_extents(&speller->decoder, field, slot, &extents));
    int64_t start = extents.starts[0];
    int64_t end = extents.ends[0];
    bool map = field->kind == ARROW_MAP;
    TRY(buffer_append_str(&speller->text, map ? STR("{") : STR("[")));
    for (int64_t item = start; item < end; item++) {
        TRY(buffer_append(&speller->text, ",", item > start));
        TRY(map ? append_entry(speller, field->children, item)
                : append_value(speller, field->children, item));
    }
    return buffer_append_str(&speller->text, map ? STR("}") : STR("]"));
}

static Status append_struct(Speller *speller, const IpcField *field, int64_t position) {
    TRY(buffer_append_str(&speller->text, STR("{")));
    for (size_t i = 0; i < field->child_count; i++) {
        TRY(buffer_append(&speller->text, ",", i > 0));
        TRY(json_append_string(&speller->text, field->children[i].name));
        TRY(buffer_append_str(&speller->text, STR(":")));
        TRY(append_value(speller, &field->children[i], position));
    }
    return buffer_append_str(&speller->text, STR("}"));
}

static Status append_member(Speller *speller, const IpcField *field, const Slots *slot) {
    int64_t *code;
    int64_t *position = &(int64_t){slot->first};
    TRY(slots_read_integers(&speller->decoder, field, 0, 1, false, slot, &code));
    if (field->is_dense) {
        TRY(slots_read_integers(&speller->decoder, field, 1, 4, false, slot, &position));
    }
    if (*code >= UNION_CODES || field->child_for_code[*code] == field->child_count) {
        return FAIL_DAMAGED(speller->decoder.error, "a union holds an unknown type code");
    }
    return append_value(speller, &field->children[field->child_for_code[*code]], *position);
}

static Status append_value(Speller *speller, const IpcField *field, int64_t position) {
    arena_reset(speller->decoder.arena);
    Slots slot = slots_range(position, 1);
    TRY(slots_enter(&speller->decoder, field, &slot));
    if (slots_is_null(&slot, 0)) {
        return buffer_append_str(&speller->text, STR("null"));
    }
    switch (field->kind) {
    case ARROW_STRUCT:
        return append_struct(speller, field, position);
    case ARROW_UNION:
        return append_member(speller, field, &slot);
    case ARROW_RUN_END_ENCODED:
        TRY(slots_follow_runs(&speller->decoder, field, &slot));
        return append_value(speller, &field->children[1], slot.first);
    default:
        return field->child_count ? append_items(speller, field, &slot)
                                  : append_scalar(speller, field, &slot);
    }
}

static Status spell_rows(Speller *speller, const IpcField *field, const Slots *slots, Arena *arena,
                         const Vector **spelt) {
    Vector *vector;
    Str *strings;
    uint8_t *nulls;
    TRY_ALLOC(*spelt = vector = vector_new(TYPE_KEYWORD, slots->count, arena, &strings));
    TRY_ALLOC(nulls = ARENA_ARRAY(arena, uint8_t, slots->count));
    for (uint32_t i = 0; i < slots->count; i++) {
        speller->text.length = 0;
        if (!slots_is_null(slots, i)) {
            TRY(append_value(speller, field, slots->first + (int64_t)slots_index(slots, i)));
        }
        TRY(arena_copy_str(arena, buffer_str(&speller->text), &strings[i]));
        nulls[i] = slots_is_null(slots, i) || str_equal(strings[i], STR("null"));
        vector->nulls = nulls[i] ? nulls : vector->nulls;
    }
    return STATUS_OK;
}

Status json_decode(const Decoder *decoder, const IpcField *field, const Slots *slots,
                   const Vector **vector) {
    Budget *budget = decoder->arena->budget;
    Arena scratch = {.budget = budget};
    Speller speller = {.decoder = {decoder->batch, &scratch, true, decoder->error},
                       .text = {.budget = budget},
                       .key = {.budget = budget}};
    Status status = spell_rows(&speller, field, slots, decoder->arena, vector);
    buffer_free(&speller.key);
    buffer_free(&speller.text);
    arena_free(&scratch);
    return status;
}
