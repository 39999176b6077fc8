#include "dictionary.h"

#include "values.h"

static Status append(Dictionary *dictionary, Context *context, const Vector *flat) {
    Vector *entries = &dictionary->entries;
    size_t width = type_width(entries->type);
    size_t rows = (size_t)entries->rows + flat->rows;
    if (rows > dictionary->capacity) {
        dictionary->capacity = rows + entries->rows;
        void *values = arena_alloc(&dictionary->arena, dictionary->capacity * width);
        uint8_t *nulls = arena_zeroed(&dictionary->arena, dictionary->capacity);
        TRY_ALLOC(values && nulls);
        entries->values =
            entries->rows ? memcpy(values, entries->values, entries->rows * width) : values;
        entries->nulls = entries->rows ? memcpy(nulls, entries->nulls, entries->rows) : nulls;
    }
    memcpy((char *)entries->values + entries->rows * width, flat->values, flat->rows * width);
    if (flat->nulls) {
        memcpy((uint8_t *)entries->nulls + entries->rows, flat->nulls, flat->rows);
    }
    entries->rows = (uint32_t)rows;
    entries->identity = context_new_identity(context);
    return STATUS_OK;
}

static Status add_null(Dictionary *dictionary, Context *context) {
    const Vector *null;
    TRY_ALLOC(null = vector_constant(dictionary->entries.type, NULL, 1, &dictionary->arena));
    return append(dictionary, context, null);
}

Status dictionary_create(Context *context, Type type, Dictionary **created) {
    Dictionary *dictionary;
    TRY_ALLOC(dictionary = memory_alloc(context->budget, sizeof *dictionary));
    *dictionary = (Dictionary){
        .references = 1, .arena = {.budget = context->budget}, .entries = {.type = type}};
    Status status = add_null(dictionary, context);
    if (status) {
        dictionary_release(dictionary);
    } else {
        *created = dictionary;
    }
    return status;
}

void dictionary_release(void *object) {
    Dictionary *dictionary = object;
    if (dictionary && atomic_fetch_sub(&dictionary->references, 1) == 1) {
        arena_free(&dictionary->arena);
        memory_free(dictionary);
    }
}

Status dictionary_extend(Dictionary *dictionary, Context *context, Messages *messages,
                         const IpcField *field, Error *error) {
    RecordBatch batch;
    TRY(batch_parse(&batch, messages, flat_table(messages->header, DICTIONARY_DATA), field, 1,
                    &dictionary->arena, error));
    if (batch.rows > INT32_MAX - dictionary->entries.rows) {
        return FAIL(error, STATUS_BAD_DATA, "a dictionary has over %d entries", INT32_MAX);
    }
    Decoder decoder = {.batch = &batch, .arena = &dictionary->arena, .error = error};
    Slots slots = slots_range(0, (uint32_t)batch.rows);
    const Vector *added;
    TRY(slots_enter(&decoder, field, &slots));
    TRY(values_decode(&decoder, field, &slots, &added));
    return append(dictionary, context, added);
}
