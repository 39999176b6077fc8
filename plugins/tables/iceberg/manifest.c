#include "manifest.h"

// The ids that the specification gives to the fields of both kinds of file.
enum {
    ID_STATUS = 0,
    ID_DATA_FILE = 2,
    ID_SEQUENCE = 3,
    ID_PATH = 100,
    ID_FORMAT = 101,
    ID_PARTITION = 102,
    ID_ROWS = 103,
    ID_SIZE = 104,
    ID_VALUE_COUNTS = 109,
    ID_NULL_COUNTS = 110,
    ID_LOWER_BOUNDS = 125,
    ID_UPPER_BOUNDS = 128,
    ID_KEY = 131,
    ID_CONTENT = 134,
    ID_EQUALITY_IDS = 135,
    ID_NAN_COUNTS = 137,
    ID_REFERENCED_PATH = 143,
    ID_BLOB_OFFSET = 144,
    ID_BLOB_SIZE = 145,

    ID_MANIFEST_PATH = 500,
    ID_MANIFEST_SIZE = 501,
    ID_SPEC_ID = 502,
    ID_ADDED_FILES = 504,
    ID_EXISTING_FILES = 505,
    ID_SUMMARIES = 507,
    ID_CONTAINS_NULL = 509,
    ID_SUMMARY_LOWER = 510,
    ID_SUMMARY_UPPER = 511,
    ID_ADDED_ROWS = 512,
    ID_EXISTING_ROWS = 513,
    ID_MANIFEST_SEQUENCE = 515,
    ID_MANIFEST_CONTENT = 517,
    ID_CONTAINS_NAN = 518,
    ID_MANIFEST_KEY = 519,

    ID_DELETED_PATH = 2147483546, // a column of position deletes
};

enum { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED };

#define FOR_EACH_FIELD(field, record)                                  \
    for (const AvroType *field = (record) ? (record)->children : NULL; \
         (field) && (field) < (record)->children + (record)->child_count; (field)++)

static Status check_record(bool is_whole, bool is_encrypted, Error *error) {
    if (!is_whole) {
        return FAIL(error, STATUS_BAD_DATA, "a record is damaged, or lacks a required field");
    }
    return is_encrypted ? FAIL(error, STATUS_BAD_DATA, "encrypted tables are not supported")
                        : STATUS_OK;
}

// ---- Manifest lists

static PartitionRange decode_summary(Avro *avro, const AvroType *type) {
    PartitionRange range = {.may_be_null = true, .may_be_nan = true};
    const AvroType *record = avro_expect(avro, type, AVRO_RECORD);
    if (!record) {
        avro_fail(avro);
    }
    FOR_EACH_FIELD(field, record) {
        if (field->id == ID_CONTAINS_NULL || field->id == ID_CONTAINS_NAN) {
            *(field->id == ID_CONTAINS_NULL ? &range.may_be_null : &range.may_be_nan) =
                avro_integer(avro, field, true);
        } else if (field->id == ID_SUMMARY_LOWER || field->id == ID_SUMMARY_UPPER) {
            *(field->id == ID_SUMMARY_LOWER ? &range.lower : &range.upper) =
                avro_bytes(avro, field);
        } else {
            avro_skip(avro, field);
        }
    }
    return range;
}

static Status decode_summaries(Avro *avro, const AvroType *type, Arena *arena,
                               PartitionRanges *ranges) {
    const AvroType *array = avro_expect(avro, type, AVRO_ARRAY);
    for (int64_t left = 0; array && avro_next_item(avro, &left);) {
        PartitionRange range = decode_summary(avro, array->children);
        TRY(LIST_PUSH(arena, ranges, range));
    }
    return STATUS_OK;
}

Status manifest_decode(AvroFile *list, Arena *arena, Manifest *manifest, Error *error) {
    Avro *avro = &list->record;
    const AvroType *record = &list->schema;
    *manifest = (Manifest){.size = COUNT_UNKNOWN, .spec_id = COUNT_UNKNOWN};
    int64_t files[2] = {COUNT_UNKNOWN, COUNT_UNKNOWN}, rows[2] = {COUNT_UNKNOWN, COUNT_UNKNOWN};
    bool is_encrypted = false;
    FOR_EACH_FIELD(field, record) {
        switch (field->id) {
        case ID_MANIFEST_PATH:
            manifest->path = avro_bytes(avro, field);
            break;
        case ID_MANIFEST_SIZE:
            manifest->size = avro_integer(avro, field, COUNT_UNKNOWN);
            break;
        case ID_SPEC_ID:
            manifest->spec_id = avro_integer(avro, field, COUNT_UNKNOWN);
            break;
        case ID_MANIFEST_CONTENT:
            manifest->has_deletes = avro_integer(avro, field, 0);
            break;
        case ID_MANIFEST_SEQUENCE:
            manifest->sequence = avro_integer(avro, field, 0);
            break;
        case ID_ADDED_FILES:
        case ID_EXISTING_FILES:
            files[field->id == ID_ADDED_FILES] = avro_integer(avro, field, COUNT_UNKNOWN);
            break;
        case ID_ADDED_ROWS:
        case ID_EXISTING_ROWS:
            rows[field->id == ID_ADDED_ROWS] = avro_integer(avro, field, COUNT_UNKNOWN);
            break;
        case ID_SUMMARIES:
            TRY(decode_summaries(avro, field, arena, &manifest->partition));
            break;
        case ID_MANIFEST_KEY:
            is_encrypted = avro_bytes(avro, field).length;
            break;
        default:
            avro_skip(avro, field);
        }
    }
    manifest->live_files = count_add(files[0], files[1]);
    manifest->live_rows = count_add(rows[0], rows[1]);
    return check_record(!avro->failed && manifest->path.length, is_encrypted, error);
}

// ---- Manifests

typedef struct {
    Avro *avro;
    const WantedMetrics *wanted;
    Arena *arena;
    Entry *entry;
    Metrics *metrics;
    Str referenced_path;
    bool is_encrypted;
} EntryDecoder;

static Status append_to_key(EntryDecoder *decoder, Str part, int32_t length) {
    Str *key = &decoder->entry->partition_key;
    char *longer;
    TRY_ALLOC(longer = arena_bytes(decoder->arena, key->length + sizeof length + part.length));
    char *end = mempcpy(mempcpy(longer, key->data, key->length), &length, sizeof length);
    *key = (Str){longer, (size_t)((char *)mempcpy(end, part.data, part.length) - longer)};
    return STATUS_OK;
}

// The key has each value in a form that promoting its type does not change.
static Status decode_partition_value(EntryDecoder *decoder, const AvroType *field, Str *bytes) {
    const AvroType *type = avro_resolve(decoder->avro, field);
    if (!type) {
        *bytes = (Str){0};
        return append_to_key(decoder, STR_EMPTY, -1);
    }
    Value wide;
    Str in_key = {(const char *)&wide, sizeof wide.int64};
    if (type->kind == AVRO_INT || type->kind == AVRO_LONG) {
        wide.int64 = avro_long(decoder->avro);
        TRY(arena_copy_str(decoder->arena, (Str){in_key.data, type->kind == AVRO_INT ? 4 : 8},
                           bytes));
        return append_to_key(decoder, in_key, (int32_t)in_key.length);
    }
    *bytes = avro_bytes(decoder->avro, type);
    if ((type->kind == AVRO_FLOAT || type->kind == AVRO_DOUBLE) &&
        !value_from_bytes(&(StoredType){.kind = KIND_DOUBLE}, *bytes, NULL, &wide)) {
        wide.real = wide.real == wide.real ? wide.real : __builtin_nan("");
    } else {
        in_key = type->is_decimal ? unscaled_shortest(*bytes) : *bytes;
    }
    return append_to_key(decoder, in_key, (int32_t)in_key.length);
}

static Status decode_partition(EntryDecoder *decoder, const AvroType *type) {
    const AvroType *record = avro_expect(decoder->avro, type, AVRO_RECORD);
    FOR_EACH_FIELD(field, record) {
        Str value;
        TRY(decode_partition_value(decoder, field, &value));
        PartitionRange range = {value, value, .may_be_null = !value.data, .is_null = !value.data};
        TRY(LIST_PUSH(decoder->arena, &decoder->entry->partition, range));
    }
    return STATUS_OK;
}

// A map from field ids is an array of pairs.
static void decode_metrics(EntryDecoder *decoder, const AvroType *field) {
    Avro *avro = decoder->avro;
    const AvroType *array = avro_expect(avro, field, AVRO_ARRAY);
    if (array && (array->children->kind != AVRO_RECORD || array->children->child_count != 2)) {
        avro_fail(avro);
        return;
    }
    const WantedMetrics *wanted = decoder->wanted;
    for (int64_t left = 0; array && avro_next_item(avro, &left);) {
        const AvroType *pair = array->children->children;
        int64_t id = avro_integer(avro, &pair[0], -1);
        int32_t column = wanted->count ? columns_find(wanted->columns, id) : -1;
        Metrics other;
        Metrics *metrics = column < 0 || wanted->slots[column] < 0
                               ? &other
                               : &decoder->metrics[wanted->slots[column]];
        if (field->id == ID_LOWER_BOUNDS) {
            metrics->lower = avro_bytes(avro, &pair[1]);
            decoder->entry->first_path =
                id == ID_DELETED_PATH ? metrics->lower : decoder->entry->first_path;
        } else if (field->id == ID_UPPER_BOUNDS) {
            metrics->upper = avro_bytes(avro, &pair[1]);
            decoder->entry->last_path =
                id == ID_DELETED_PATH ? metrics->upper : decoder->entry->last_path;
        } else {
            *(field->id == ID_VALUE_COUNTS  ? &metrics->values
              : field->id == ID_NULL_COUNTS ? &metrics->nulls
                                            : &metrics->nans) =
                avro_integer(avro, &pair[1], COUNT_UNKNOWN);
        }
    }
}

static Status decode_equality_ids(EntryDecoder *decoder, const AvroType *field) {
    const AvroType *array = avro_expect(decoder->avro, field, AVRO_ARRAY);
    for (int64_t left = 0; array && avro_next_item(decoder->avro, &left);) {
        int64_t id = avro_integer(decoder->avro, array->children, -1);
        TRY(LIST_PUSH(decoder->arena, &decoder->entry->equality_ids, id));
    }
    return STATUS_OK;
}

static Status decode_file_field(EntryDecoder *decoder, const AvroType *field) {
    Avro *avro = decoder->avro;
    Entry *entry = decoder->entry;
    switch (field->id) {
    case ID_CONTENT:
        entry->content = (Content)avro_integer(avro, field, CONTENT_DATA);
        break;
    case ID_PATH:
        entry->path = avro_bytes(avro, field);
        break;
    case ID_FORMAT:
        entry->format = avro_bytes(avro, field);
        break;
    case ID_PARTITION:
        return decode_partition(decoder, field);
    case ID_ROWS:
        entry->rows = avro_integer(avro, field, COUNT_UNKNOWN);
        break;
    case ID_SIZE:
        entry->size = avro_integer(avro, field, COUNT_UNKNOWN);
        break;
    case ID_VALUE_COUNTS:
    case ID_NULL_COUNTS:
    case ID_NAN_COUNTS:
    case ID_LOWER_BOUNDS:
    case ID_UPPER_BOUNDS:
        decode_metrics(decoder, field);
        break;
    case ID_KEY:
        decoder->is_encrypted = avro_bytes(avro, field).length;
        break;
    case ID_EQUALITY_IDS:
        return decode_equality_ids(decoder, field);
    case ID_REFERENCED_PATH:
        decoder->referenced_path = avro_bytes(avro, field);
        break;
    case ID_BLOB_OFFSET:
        entry->blob.offset = avro_integer(avro, field, COUNT_UNKNOWN);
        break;
    case ID_BLOB_SIZE:
        entry->blob.size = avro_integer(avro, field, COUNT_UNKNOWN);
        break;
    default:
        avro_skip(avro, field);
    }
    return STATUS_OK;
}

Status entry_decode(AvroFile *file, const Manifest *manifest, const WantedMetrics *wanted,
                    Arena *arena, Entry *entry, Metrics *metrics, Error *error) {
    *entry = (Entry){.rows = COUNT_UNKNOWN,
                     .sequence = manifest->sequence,
                     .partition_key = STR_EMPTY,
                     .blob = {COUNT_UNKNOWN, COUNT_UNKNOWN}};
    for (size_t i = 0; i < wanted->count; i++) {
        metrics[i] =
            (Metrics){.values = COUNT_UNKNOWN, .nulls = COUNT_UNKNOWN, .nans = COUNT_UNKNOWN};
    }
    Avro *avro = &file->record;
    EntryDecoder decoder = {avro, wanted, arena, entry, .metrics = metrics};
    TRY(append_to_key(&decoder, STR_EMPTY, (int32_t)manifest->spec_id));
    const AvroType *record = &file->schema;
    int64_t state = -1;
    FOR_EACH_FIELD(field, record) {
        if (field->id == ID_STATUS) {
            state = avro_integer(avro, field, -1);
        } else if (field->id == ID_SEQUENCE) {
            entry->sequence = avro_integer(avro, field, manifest->sequence);
        } else if (field->id == ID_DATA_FILE) {
            const AvroType *data_file = avro_expect(avro, field, AVRO_RECORD);
            FOR_EACH_FIELD(inner, data_file) {
                TRY(decode_file_field(&decoder, inner));
            }
        } else {
            avro_skip(avro, field);
        }
    }
    if (decoder.referenced_path.length) {
        entry->first_path = entry->last_path = decoder.referenced_path;
    }
    entry->is_live = state != ENTRY_DELETED;
    bool is_whole = !avro->failed && state >= ENTRY_EXISTING && state <= ENTRY_DELETED &&
                    entry->path.length && entry->format.length && entry->rows >= 0 &&
                    entry->content <= CONTENT_EQUALITY_DELETES &&
                    (entry->content != CONTENT_EQUALITY_DELETES || entry->equality_ids.count);
    return check_record(is_whole, entry->is_live && decoder.is_encrypted, error);
}

// ---- Keeping

static Status keep(Str *bytes, Arena *arena) {
    return bytes->data ? arena_copy_str(arena, *bytes, bytes) : STATUS_OK;
}

static Status partition_keep(PartitionRanges *partition, Arena *arena) {
    partition->capacity = partition->count;
    TRY_ALLOC(partition->items =
                  arena_copy(arena, partition->items, partition->count * sizeof(PartitionRange)));
    for (size_t i = 0; i < partition->count; i++) {
        TRY(keep(&partition->items[i].lower, arena));
        TRY(keep(&partition->items[i].upper, arena));
    }
    return STATUS_OK;
}

Status entry_keep(Entry *entry, Arena *arena) {
    Str *texts[] = {&entry->path, &entry->format, &entry->partition_key, &entry->first_path,
                    &entry->last_path};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        TRY(keep(texts[i], arena));
    }
    entry->equality_ids.capacity = entry->equality_ids.count;
    TRY_ALLOC(entry->equality_ids.items = arena_copy(arena, entry->equality_ids.items,
                                                     entry->equality_ids.count * sizeof(int64_t)));
    return partition_keep(&entry->partition, arena);
}
