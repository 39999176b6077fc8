#include "equality.h"

#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/hash.h"

enum { FIRST_SLOT_COUNT = 64, SLOTS_PER_KEY = 4 };

// A number has its bits in `bits`, and a string its length. `text` is NULL for a null.
typedef struct {
    uint64_t bits;
    const char *text;
} KeyPart;

typedef struct {
    int64_t sequence;
    KeyPart parts[];
} Key;

typedef struct {
    uint32_t hash;
    uint32_t key; // its position plus one, or zero
} Slot;

struct KeySet {
    Str partition_key;      // empty for deletes that apply everywhere
    LIST(uint32_t) columns; // ascending
    PlannedFiles files;
    int64_t last_sequence;
    bool is_wanted;
    bool is_loaded;
    Projection projection;

    pthread_mutex_t lock; // while it is filled
    Arena texts;
    Buffer keys;
    size_t key_count;
    Slot *slots;
    size_t slot_count;
};

// ---- Keys

static ALWAYS_INLINE KeyPart part_at(const Vector *vector, uint32_t row) {
    Cell cell = vector_cell(vector, row);
    if (!cell.count) {
        return (KeyPart){0};
    }
    const void *values = cell.owner->values;
    switch (type_width(vector->type)) {
    case 1:
        return (KeyPart){((const uint8_t *)values)[cell.first], str_padding};
    case 4:
        return (KeyPart){((const uint32_t *)values)[cell.first], str_padding};
    case 8:
        return (KeyPart){load_u64((const uint64_t *)values + cell.first), str_padding};
    default: {
        Str text = ((const Str *)values)[cell.first];
        return (KeyPart){text.length, text.length ? text.data : str_padding};
    }
    }
}

static void hash_rows(const KeySet *set, const Vector *const *keys, uint32_t rows,
                      uint32_t *hashes) {
    memset(hashes, 0, rows * sizeof *hashes);
    for (size_t c = 0; c < set->columns.count; c++) {
        const Vector vector = *keys[c];
        bool is_text = type_storage(vector.type) == STORAGE_STR;
        for (uint32_t row = 0; row < rows; row++) {
            KeyPart part = part_at(&vector, row);
            uint64_t word =
                is_text && part.text ? hash_str((Str){part.text, part.bits}) : part.bits;
            hashes[row] = (uint32_t)(hash_word(word + ((uint64_t)hashes[row] << 32)) >> 32);
        }
    }
}

static size_t key_size(const KeySet *set) {
    return sizeof(Key) + set->columns.count * sizeof(KeyPart);
}

static Key *key_in(const KeySet *set, const Slot *slot) {
    return (Key *)(set->keys.data + (slot->key - 1) * key_size(set));
}

static bool key_is_row(const KeySet *set, const Key *key, const Vector *const *keys, uint32_t row) {
    for (size_t c = 0; c < set->columns.count; c++) {
        KeyPart a = key->parts[c], b = part_at(keys[c], row);
        if (a.bits != b.bits ||
            (a.text != b.text && (!a.text || !b.text || memcmp(a.text, b.text, a.bits) != 0))) {
            return false;
        }
    }
    return true;
}

// The row's slot, or the empty one where it belongs.
static ALWAYS_INLINE Slot *find_slot(const KeySet *set, const Vector *const *keys, uint32_t row,
                                     uint32_t hash) {
    for (size_t i = hash;; i++) {
        Slot *slot = &set->slots[i & (set->slot_count - 1)];
        if (!slot->key || (slot->hash == hash && key_is_row(set, key_in(set, slot), keys, row))) {
            return slot;
        }
    }
}

void key_set_apply(const KeySet *set, const Vector *const *keys, uint32_t rows, int64_t sequence,
                   uint8_t *alive) {
    uint32_t hashes[PAGE_ROWS];
    if (!set->key_count) {
        return;
    }
    hash_rows(set, keys, rows, hashes);
    // Most rows meet an empty slot. Finding those takes no branch, so the cache misses overlap.
    uint32_t suspects[PAGE_ROWS], count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        suspects[count] = row;
        count += set->slots[hashes[row] & (set->slot_count - 1)].key != 0;
    }
    for (uint32_t i = 0; i < count; i++) {
        const Slot *first = &set->slots[hashes[suspects[i]] & (set->slot_count - 1)];
        if (first->hash == hashes[suspects[i]]) {
            __builtin_prefetch(key_in(set, first));
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = suspects[i];
        const Slot *slot = find_slot(set, keys, row, hashes[row]);
        if (slot->key && key_in(set, slot)->sequence > sequence) {
            alive[row] = 0;
        }
    }
}

const uint32_t *key_set_columns(const KeySet *set, size_t *count) {
    *count = set->columns.count;
    return set->columns.items;
}

// ---- Filling a set

static Status make_room(KeySet *set, size_t extra) {
    size_t count = MAX(set->slot_count, FIRST_SLOT_COUNT);
    while (count < (set->key_count + extra) * SLOTS_PER_KEY) {
        count *= 2;
    }
    if (count == set->slot_count) {
        return STATUS_OK;
    }
    Slot *slots;
    TRY_ALLOC(slots = count > UINT32_MAX ? NULL
                                         : memory_zeroed(set->keys.budget, count * sizeof *slots));
    for (size_t old = 0; old < set->slot_count; old++) {
        size_t i = set->slots[old].hash;
        while (set->slots[old].key && slots[i & (count - 1)].key) {
            i++;
        }
        if (set->slots[old].key) {
            slots[i & (count - 1)] = set->slots[old];
        }
    }
    memory_free(set->slots);
    set->slots = slots;
    set->slot_count = count;
    return STATUS_OK;
}

static Status add_key(KeySet *set, const Vector *const *keys, uint32_t row, int64_t sequence) {
    TRY(buffer_append(&set->keys, &sequence, sizeof sequence));
    for (size_t c = 0; c < set->columns.count; c++) {
        KeyPart part = part_at(keys[c], row);
        if (part.text && part.text != str_padding) {
            Str copy;
            TRY(arena_copy_str(&set->texts, (Str){part.text, part.bits}, &copy));
            part.text = copy.data;
        }
        TRY(buffer_append(&set->keys, &part, sizeof part));
    }
    set->key_count++;
    return STATUS_OK;
}

static Status add_keys(KeySet *set, const Vector *const *keys, uint32_t rows, int64_t sequence) {
    uint32_t hashes[PAGE_ROWS];
    hash_rows(set, keys, rows, hashes);
    TRY(make_room(set, rows));
    for (uint32_t row = 0; row < rows; row++) {
        Slot *slot = find_slot(set, keys, row, hashes[row]);
        if (slot->key) {
            key_in(set, slot)->sequence = MAX(key_in(set, slot)->sequence, sequence);
        } else {
            TRY(add_key(set, keys, row, sequence));
            *slot = (Slot){hashes[row], (uint32_t)set->key_count};
        }
    }
    return STATUS_OK;
}

// A decimal is read as a double, so a long one could take its neighbours with it.
static Status check_decimals(const KeySet *set, const Vector *const *keys, uint32_t rows,
                             Error *error) {
    for (size_t c = 0; c < set->columns.count; c++) {
        const StoredType *type =
            &set->projection.columns->details.items[set->columns.items[c]].stored;
        double limit = DECIMAL_DISTINCT_LIMIT / pow(10, type->scale);
        for (uint32_t row = 0; type->kind == KIND_DECIMAL && row < rows; row++) {
            Cell cell = vector_cell(keys[c], row);
            if (cell.count && fabs(cell_value(cell, 0).real) >= limit) {
                return FAIL(error, STATUS_BAD_DATA,
                            "equality deletes of decimals of over 15 digits are not supported");
            }
        }
    }
    return STATUS_OK;
}

typedef struct {
    KeySet *set;
    const PlannedFile *file;
} DeleteFile;

static Status take_keys(void *state, const Vector *const *keys, uint32_t rows, Error *error) {
    const DeleteFile *deletes = state;
    KeySet *set = deletes->set;
    TRY(check_decimals(set, keys, rows, error));
    pthread_mutex_lock(&set->lock);
    Status status = add_keys(set, keys, rows, deletes->file->entry.sequence);
    pthread_mutex_unlock(&set->lock);
    return status;
}

static Status read_file(void *files, size_t index, Error *error) {
    DeleteFile *deletes = (DeleteFile *)files + index;
    return projection_read(&deletes->set->projection, deletes->file, take_keys, deletes, error);
}

Status equality_load(const EqualityDeletes *deletes, Arena *arena, Error *error) {
    LIST(DeleteFile) files = {0};
    for (size_t i = 0; i < deletes->sets.count; i++) {
        KeySet *set = deletes->sets.items[i];
        for (size_t f = 0; set->is_wanted && !set->is_loaded && f < set->files.count; f++) {
            TRY(LIST_PUSH(arena, &files, (DeleteFile){set, set->files.items[f]}));
        }
        set->is_loaded = set->is_wanted;
    }
    if (!files.count) {
        return STATUS_OK;
    }
    return storage_for_each(&deletes->table->storage, files.items->file->entry.path, files.count,
                            read_file, files.items, error);
}

// ---- Which sets there are

static Str scope_of(const PlannedFile *file) {
    return file->spec->is_partitioned ? file->entry.partition_key : STR_EMPTY;
}

static int compare_scopes(const void *left, const void *right) {
    const PlannedFile *a = *(const PlannedFile *const *)left;
    const PlannedFile *b = *(const PlannedFile *const *)right;
    int order = str_compare(scope_of(a), scope_of(b));
    order = order ? order : COMPARE(a->entry.equality_ids.count, b->entry.equality_ids.count);
    return order ? order
                 : memcmp(a->entry.equality_ids.items, b->entry.equality_ids.items,
                          a->entry.equality_ids.count * sizeof(int64_t));
}

static Status add_key_column(EqualityDeletes *deletes, KeySet *set, int64_t id, Arena *arena,
                             Error *error) {
    Columns *columns = deletes->columns;
    if (columns_find(columns, id) < 0) {
        TRY(table_recall_column(deletes->table, id, columns, arena, error));
    }
    uint32_t column = (uint32_t)columns_find(columns, id);
    Kind kind = columns->details.items[column].stored.kind;
    if (columns->schema.items[column].multivalued || kind == KIND_JSON ||
        kind == KIND_UNSUPPORTED) {
        return FAIL(error, STATUS_BAD_DATA, "equality deletes on column [%.*s] are not supported",
                    STR_ARGS(columns->schema.items[column].name));
    }
    for (size_t i = 0; i < set->columns.count; i++) {
        if (set->columns.items[i] == column) {
            return STATUS_OK;
        }
    }
    TRY(LIST_PUSH(arena, &set->columns, column));
    qsort(set->columns.items, set->columns.count, sizeof column, compare_uint32_at);
    return STATUS_OK;
}

static void free_set(void *object) {
    KeySet *set = object;
    arena_free(&set->texts);
    buffer_free(&set->keys);
    memory_free(set->slots);
}

static Status add_set(EqualityDeletes *deletes, const PlannedFile *file, Arena *arena,
                      Error *error) {
    KeySet *set;
    TRY_ALLOC(set = ARENA_NEW(arena, KeySet));
    *set = (KeySet){.partition_key = scope_of(file),
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .texts.budget = arena->budget,
                    .keys.budget = arena->budget};
    TRY(arena_defer(arena, free_set, set));
    for (size_t i = 0; i < file->entry.equality_ids.count; i++) {
        Status status =
            add_key_column(deletes, set, file->entry.equality_ids.items[i], arena, error);
        TRY(storage_blame(&deletes->table->storage, file->entry.path, status, error));
    }
    set->projection =
        projection_of(deletes->table, deletes->columns, set->columns.items, set->columns.count);
    return LIST_PUSH(arena, &deletes->sets, set);
}

Status equality_group(EqualityDeletes *deletes, const PlannedFiles *files, Arena *arena,
                      Error *error) {
    if (files->count) {
        qsort((void *)files->items, files->count, sizeof(void *), compare_scopes);
    }
    for (size_t i = 0; i < files->count; i++) {
        const PlannedFile *file = files->items[i];
        if (!i || compare_scopes((const void *)&files->items[i - 1], (const void *)&file) != 0) {
            TRY(add_set(deletes, file, arena, error));
        }
        KeySet *set = deletes->sets.items[deletes->sets.count - 1];
        set->last_sequence = MAX(set->last_sequence, file->entry.sequence);
        TRY(LIST_PUSH(arena, &set->files, file));
    }
    return STATUS_OK;
}

void equality_want_columns(const EqualityDeletes *deletes, bool *wanted) {
    for (size_t i = 0; i < deletes->sets.count; i++) {
        const KeySet *set = deletes->sets.items[i];
        for (size_t c = 0; c < set->columns.count; c++) {
            wanted[set->columns.items[c]] = true;
        }
    }
}

static Status find_in_scope(const KeySets *all, Str scope, int64_t sequence, Arena *arena,
                            KeySets *sets) {
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (str_compare(all->items[middle]->partition_key, scope) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < all->count && str_equal(all->items[low]->partition_key, scope); low++) {
        if (all->items[low]->last_sequence > sequence) {
            all->items[low]->is_wanted = true;
            TRY(LIST_PUSH(arena, sets, all->items[low]));
        }
    }
    return STATUS_OK;
}

Status equality_find(const EqualityDeletes *deletes, const PlannedFile *data, Arena *arena,
                     KeySets *sets) {
    const Entry *entry = &data->entry;
    TRY(find_in_scope(&deletes->sets, STR_EMPTY, entry->sequence, arena, sets));
    return find_in_scope(&deletes->sets, entry->partition_key, entry->sequence, arena, sets);
}
