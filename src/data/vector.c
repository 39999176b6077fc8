#include "data/vector.h"

#include "base/cpu.h"

static Vector *vector_clone(const Vector *vector, uint32_t rows, Arena *arena) {
    Vector *clone = ARENA_ARRAY(arena, Vector, 1);
    if (clone) {
        *clone = *vector;
        clone->rows = rows;
        clone->identity = 0;
    }
    return clone;
}

// A flat vector with room for `value_count` values.
static Vector *vector_with_room(Type type, uint32_t rows, size_t value_count, Arena *arena,
                                void **values) {
    if (value_count > UINT32_MAX) {
        return NULL;
    }
    *values = arena_alloc(arena, value_count * type_width(type));
    return *values ? vector_clone(&(Vector){.type = type, .values = *values}, rows, arena) : NULL;
}

Vector *vector_new(Type type, uint32_t rows, Arena *arena, void *values) {
    void *room = NULL;
    Vector *vector = vector_with_room(type, rows, rows, arena, &room);
    memcpy(values, &room, sizeof room);
    return vector;
}

Vector *vector_constant(Type type, const Value *value, uint32_t rows, Arena *arena) {
    static const uint8_t one_null[1 + MEMORY_PADDING] = {1};
    Value *stored = ARENA_NEW(arena, Value);
    if (!stored) {
        return NULL;
    }
    values_set(type, stored, 0, value ? *value : harmless_value(type));
    if (value && type_storage(type) == STORAGE_STR) {
        stored->str = STR_EMPTY;
        if (value->str.length && arena_copy_str(arena, value->str, &stored->str)) {
            return NULL;
        }
    }
    Vector constant = {
        .type = type, .form = VECTOR_CONSTANT, .values = stored, .nulls = value ? NULL : one_null};
    return vector_clone(&constant, rows, arena);
}

const Vector *vector_repeat(const Vector *vector, uint32_t rows, Arena *arena) {
    if (vector->form == VECTOR_DICTIONARY) {
        vector = vector_slice(vector->dictionary, vector->codes[0], 1, arena);
    }
    Vector *repeated = vector ? vector_clone(vector, rows, arena) : NULL;
    if (repeated) {
        uint32_t count = vector_cell(vector, 0).count;
        repeated->form = VECTOR_CONSTANT;
        repeated->contiguous = false;
        if (count == 1) {
            repeated->nulls = NULL;
            repeated->offsets = NULL;
        } else if (count == 0) {
            return vector_constant(vector->type, NULL, rows, arena);
        }
    }
    return repeated;
}

Vector *vector_dictionary(const Vector *entries, const uint32_t *codes, uint32_t rows,
                          Arena *arena) {
    Vector coded = {
        .type = entries->type, .form = VECTOR_DICTIONARY, .codes = codes, .dictionary = entries};
    return vector_clone(&coded, rows, arena);
}

static ALWAYS_INLINE void fill_items(char *restrict out, const char *restrict item, size_t width,
                                     size_t count) {
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, item, width);
    }
}

VECTORIZED(void, fill, (void *out, const void *item, size_t width, size_t count),
           (out, item, width, count)) {
    switch (width) {
    case 1:
        fill_items(out, item, 1, count);
        break;
    case 4:
        fill_items(out, item, 4, count);
        break;
    case 8:
        fill_items(out, item, 8, count);
        break;
    default:
        fill_items(out, item, 16, count);
    }
}

// The given rows of a vector with offsets; its first row every time when `rows` is NULL.
static Vector *take_multivalues(const Vector *vector, const uint32_t *rows, uint32_t count,
                                Arena *arena) {
    uint32_t *offsets = ARENA_ARRAY(arena, uint32_t, (size_t)count + 1);
    if (!offsets) {
        return NULL;
    }
    size_t total = 0;
    offsets[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : 0;
        total += vector->offsets[row + 1] - vector->offsets[row];
        offsets[i + 1] = (uint32_t)total;
    }
    void *values;
    Vector *taken = vector_with_room(vector->type, count, total, arena, &values);
    uint32_t *positions = taken ? ARENA_ARRAY(arena, uint32_t, total) : NULL;
    if (!positions) {
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t from = vector->offsets[rows ? rows[i] : 0];
        for (uint32_t to = offsets[i]; to < offsets[i + 1]; to++) {
            positions[to] = from++;
        }
    }
    gather(values, vector->values, type_width(vector->type), positions, total);
    taken->offsets = offsets;
    return taken;
}

VECTORIZED(uint32_t, last_of, (const uint32_t *rows, size_t count), (rows, count)) {
    uint32_t last = 0;
    for (size_t i = 0; i < count; i++) {
        last = MAX(last, rows[i]);
    }
    return last;
}

// A reader's dictionary ends with a null that often no row has, and that is quick to find out.
static bool may_take_null(const Vector *flat, const uint32_t *rows, uint32_t count) {
    return flat->rows / 8 > count ||
           memchr(flat->nulls, 1, count ? (size_t)last_of(rows, count) + 1 : 0);
}

static Vector *take_flat(const Vector *flat, const uint32_t *rows, uint32_t count, Arena *arena) {
    if (flat->offsets) {
        return take_multivalues(flat, rows, count, arena);
    }
    void *values;
    Vector *taken = vector_new(flat->type, count, arena, &values);
    if (!taken) {
        return NULL;
    }
    gather_entries(values, flat->values, flat->rows, type_width(flat->type), rows, count);
    if (flat->nulls && may_take_null(flat, rows, count)) {
        uint8_t *nulls = ARENA_ARRAY(arena, uint8_t, count);
        if (!nulls) {
            return NULL;
        }
        gather_entries(nulls, flat->nulls, flat->rows, 1, rows, count);
        taken->nulls = memchr(nulls, 1, count) ? nulls : NULL;
    }
    return taken;
}

static Vector *flatten_constant(const Vector *constant, Arena *arena) {
    if (constant->offsets) {
        return take_multivalues(constant, NULL, constant->rows, arena);
    }
    void *values;
    Vector *flat = vector_new(constant->type, constant->rows, arena, &values);
    if (!flat) {
        return NULL;
    }
    fill(values, constant->values, type_width(constant->type), constant->rows);
    if (constant->nulls && constant->nulls[0]) {
        uint8_t *nulls = ARENA_ARRAY(arena, uint8_t, constant->rows);
        if (!nulls) {
            return NULL;
        }
        flat->nulls = memset(nulls, 1, constant->rows);
    }
    return flat;
}

const Vector *vector_flatten(const Vector *vector, Arena *arena) {
    switch (vector->form) {
    case VECTOR_CONSTANT:
        return flatten_constant(vector, arena);
    case VECTOR_DICTIONARY:
        return take_flat(vector->dictionary, vector->codes, vector->rows, arena);
    default:
        return vector;
    }
}

const Vector *vector_take(const Vector *vector, Selection selection, Arena *arena) {
    if (!selection.rows || vector->form == VECTOR_CONSTANT) {
        return selection.count == vector->rows ? vector
                                               : vector_clone(vector, selection.count, arena);
    }
    if (vector->form == VECTOR_FLAT) {
        return take_flat(vector, selection.rows, selection.count, arena);
    }
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, selection.count);
    if (!codes) {
        return NULL;
    }
    gather(codes, vector->codes, sizeof *codes, selection.rows, selection.count);
    return vector_dictionary(vector->dictionary, codes, selection.count, arena);
}

const Vector *vector_slice(const Vector *vector, uint32_t first, uint32_t count, Arena *arena) {
    Vector *slice = vector_clone(vector, count, arena);
    if (!slice || vector->form == VECTOR_CONSTANT) {
        return slice;
    }
    if (vector->form == VECTOR_DICTIONARY) {
        slice->codes += first;
        return slice;
    }
    size_t first_value = first;
    if (vector->offsets) {
        uint32_t *offsets = ARENA_ARRAY(arena, uint32_t, (size_t)count + 1);
        if (!offsets) {
            return NULL;
        }
        first_value = vector->offsets[first];
        for (uint32_t i = 0; i <= count; i++) {
            offsets[i] = vector->offsets[first + i] - (uint32_t)first_value;
        }
        slice->offsets = offsets;
    }
    slice->values = (const char *)vector->values + first_value * type_width(vector->type);
    slice->nulls = vector->nulls ? vector->nulls + first : NULL;
    return slice;
}

Status strings_own(Str *strings, size_t count, Arena *arena) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += strings[i].length;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, total));
    const char *end = bytes + total;
    for (size_t i = 0; i < count; i++) {
        // A copy of fixed size has no branch on the length; the next string overwrites its excess.
        if (strings[i].length <= MEMORY_PADDING && end - bytes >= MEMORY_PADDING) {
            memmove(bytes, strings[i].data, MEMORY_PADDING);
        } else {
            memcpy(bytes, strings[i].data, strings[i].length);
        }
        strings[i].data = bytes;
        bytes += strings[i].length;
    }
    return STATUS_OK;
}

// Copies the arrays of a flat or constant vector, but not its strings' bytes.
static Vector *copy_arrays(const Vector *vector, Arena *arena) {
    size_t rows = vector->form == VECTOR_CONSTANT ? 1 : vector->rows;
    size_t value_count = vector->offsets ? vector->offsets[rows] : rows;
    Vector *copy = vector_clone(vector, vector->rows, arena);
    if (!copy) {
        return NULL;
    }
    copy->values = arena_copy(arena, vector->values, value_count * type_width(vector->type));
    if (vector->offsets) {
        copy->offsets = arena_copy(arena, vector->offsets, (rows + 1) * sizeof(uint32_t));
    }
    if (vector->nulls) {
        copy->nulls = arena_copy(arena, vector->nulls, rows);
    }
    bool whole =
        copy->values && !copy->offsets == !vector->offsets && !copy->nulls == !vector->nulls;
    return whole ? copy : NULL;
}

const Vector *vector_copy(const Vector *vector, Arena *arena) {
    Vector *copy = vector->form == VECTOR_DICTIONARY
                       ? take_flat(vector->dictionary, vector->codes, vector->rows, arena)
                       : copy_arrays(vector, arena);
    if (!copy || type_storage(copy->type) != STORAGE_STR) {
        return copy;
    }
    size_t rows = copy->form == VECTOR_CONSTANT ? 1 : copy->rows;
    copy->contiguous = copy->form == VECTOR_FLAT;
    size_t value_count = copy->offsets ? copy->offsets[rows] : rows;
    return strings_own((Str *)copy->values, value_count, arena) ? NULL : copy;
}

static const Vector *concat_multivalues(const Vector *const *parts, size_t count, uint32_t rows,
                                        Arena *arena) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t row = 0; row < parts[i]->rows; row++) {
            total += vector_cell(parts[i], row).count;
        }
    }
    Type type = parts[0]->type;
    void *values;
    Vector *whole = vector_with_room(type, rows, total, arena, &values);
    uint32_t *offsets = ARENA_ARRAY(arena, uint32_t, (size_t)rows + 1);
    if (!whole || !offsets) {
        return NULL;
    }
    whole->offsets = offsets;
    uint32_t at = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t row = 0; row < parts[i]->rows; row++) {
            Cell cell = vector_cell(parts[i], row);
            *offsets++ = at;
            for (uint32_t k = 0; k < cell.count; k++) {
                values_set(type, values, at++, cell_value(cell, k));
            }
        }
    }
    *offsets = at;
    return whole;
}

// Writes an item for each row of `shape`, from `items`, which is an array of its owner.
static void spread(void *out, const void *items, size_t width, const Vector *shape) {
    if (shape->form == VECTOR_DICTIONARY) {
        gather_entries(out, items, shape->dictionary->rows, width, shape->codes, shape->rows);
    } else if (shape->form == VECTOR_CONSTANT) {
        fill(out, items, width, shape->rows);
    } else if (shape->rows) {
        memcpy(out, items, shape->rows * width);
    }
}

Status vector_null_mask(const Vector *vector, Arena *arena, const uint8_t **nulls) {
    const Vector *owner = vector_owner(vector);
    *nulls = owner->nulls;
    if (!owner->offsets && (!owner->nulls || vector->form == VECTOR_FLAT)) {
        return STATUS_OK;
    }
    uint8_t *mask;
    TRY_ALLOC(*nulls = mask = ARENA_ARRAY(arena, uint8_t, vector->rows));
    if (owner->nulls) {
        spread(mask, owner->nulls, 1, vector);
        return STATUS_OK;
    }
    for (uint32_t row = 0; row < vector->rows; row++) {
        mask[row] = vector_cell(vector, row).count == 0;
    }
    return STATUS_OK;
}

const Vector *vector_concat(const Vector *const *parts, size_t count, Arena *arena) {
    size_t rows = 0;
    bool any_nulls = false;
    bool any_offsets = false;
    for (size_t i = 0; i < count; i++) {
        rows += parts[i]->rows;
        any_nulls |= vector_owner(parts[i])->nulls != NULL;
        any_offsets |= vector_owner(parts[i])->offsets != NULL;
    }
    if (rows >= UINT32_MAX) {
        return NULL;
    }
    if (any_offsets) {
        return concat_multivalues(parts, count, (uint32_t)rows, arena);
    }
    char *values;
    Vector *whole = vector_new(parts[0]->type, (uint32_t)rows, arena, &values);
    uint8_t *nulls = any_nulls ? ARENA_ZEROED(arena, uint8_t, rows) : NULL;
    if (!whole || (any_nulls && !nulls)) {
        return NULL;
    }
    whole->nulls = nulls;
    size_t width = type_width(whole->type);
    for (size_t i = 0, at = 0; i < count; at += parts[i++]->rows) {
        const Vector *owner = vector_owner(parts[i]);
        spread(values + at * width, owner->values, width, parts[i]);
        if (owner->nulls) {
            spread(nulls + at, owner->nulls, 1, parts[i]);
        }
    }
    return whole;
}

static const Vector *drop_nulls(const Vector *flat, Arena *arena, Selection *sources) {
    uint8_t *present = ARENA_ARRAY(arena, uint8_t, flat->rows);
    if (!present) {
        return NULL;
    }
    const uint8_t *nulls = flat->nulls;
    for (uint32_t row = 0, rows = flat->rows; row < rows; row++) {
        present[row] = nulls[row] ^ 1;
    }
    if (selection_from_mask(present, flat->rows, arena, sources)) {
        return NULL;
    }
    Vector *values = vector_clone(flat, flat->rows, arena);
    if (!values) {
        return NULL;
    }
    values->nulls = NULL;
    return vector_take(values, *sources, arena);
}

// Puts a null among the expanded values for each row that has none.
static const Vector *restore_nulls(const Vector *flat, uint32_t total, Arena *arena) {
    void *values;
    Vector *expanded = vector_new(flat->type, total, arena, &values);
    uint8_t *nulls = ARENA_ZEROED(arena, uint8_t, total);
    if (!expanded || !nulls) {
        return NULL;
    }
    uint32_t at = 0;
    for (uint32_t row = 0; row < flat->rows; row++) {
        Cell cell = vector_cell(flat, row);
        if (cell.count == 0) {
            nulls[at] = 1;
            values_set(flat->type, values, at++, harmless_value(flat->type));
        }
        for (uint32_t k = 0; k < cell.count; k++) {
            values_set(flat->type, values, at++, cell_value(cell, k));
        }
    }
    expanded->nulls = nulls;
    return expanded;
}

const Vector *vector_expand(const Vector *flat, bool keep_nulls, Arena *arena, Selection *sources) {
    *sources = (Selection){NULL, flat->rows};
    if (!flat->offsets) {
        return keep_nulls || !flat->nulls ? flat : drop_nulls(flat, arena, sources);
    }
    enum { AHEAD = 4 }; // most rows are short, so that many sources are written without a test
    const uint32_t *offsets = flat->offsets;
    uint32_t value_count = offsets[flat->rows];
    size_t most = (size_t)value_count + (keep_nulls ? flat->rows : 0) + AHEAD;
    uint32_t *rows = most < UINT32_MAX ? ARENA_ARRAY(arena, uint32_t, most) : NULL;
    if (!rows) {
        return NULL;
    }
    uint32_t total = 0;
    for (uint32_t row = 0, row_count = flat->rows; row < row_count; row++) {
        uint32_t count = MAX(offsets[row + 1] - offsets[row], (uint32_t)keep_nulls);
        for (uint32_t k = 0; k < AHEAD; k++) {
            rows[total + k] = row;
        }
        for (uint32_t k = AHEAD; k < count; k++) {
            rows[total + k] = row;
        }
        total += count;
    }
    *sources = (Selection){rows, total};
    if (total > value_count) {
        return restore_nulls(flat, total, arena);
    }
    Vector *expanded = vector_clone(flat, total, arena);
    if (expanded) {
        expanded->offsets = NULL;
    }
    return expanded;
}
