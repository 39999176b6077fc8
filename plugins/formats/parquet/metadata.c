// Parsers for the structs of parquet.thrift. Case labels are its field ids.
#include "metadata.h"

// A size or count, which Parquet keeps within 31 bits.
static int32_t read_size(Thrift *thrift, ThriftType type) {
    int64_t size = thrift_integer(thrift, type);
    if (size < 0 || size > INT32_MAX) {
        thrift_fail(thrift);
        return 0;
    }
    return (int32_t)size;
}

// ---- Schema

static const Annotation converted_annotations[CONVERTED_COUNT] = {
    [CONVERTED_UTF8] = {.type = LOGICAL_STRING},
    [CONVERTED_MAP] = {.type = LOGICAL_MAP},
    [CONVERTED_MAP_KEY_VALUE] = {.type = LOGICAL_MAP},
    [CONVERTED_LIST] = {.type = LOGICAL_LIST},
    [CONVERTED_ENUM] = {.type = LOGICAL_ENUM},
    [CONVERTED_DECIMAL] = {.type = LOGICAL_DECIMAL},
    [CONVERTED_DATE] = {.type = LOGICAL_DATE},
    [CONVERTED_TIME_MILLIS] = {.type = LOGICAL_TIME, .unit = TIME_UNIT_MILLIS},
    [CONVERTED_TIME_MICROS] = {.type = LOGICAL_TIME, .unit = TIME_UNIT_MICROS},
    [CONVERTED_TIMESTAMP_MILLIS] = {.type = LOGICAL_TIMESTAMP, .unit = TIME_UNIT_MILLIS},
    [CONVERTED_TIMESTAMP_MICROS] = {.type = LOGICAL_TIMESTAMP, .unit = TIME_UNIT_MICROS},
    [CONVERTED_UINT_8] = {.type = LOGICAL_INTEGER, .bits = 8, .is_unsigned = true},
    [CONVERTED_UINT_16] = {.type = LOGICAL_INTEGER, .bits = 16, .is_unsigned = true},
    [CONVERTED_UINT_32] = {.type = LOGICAL_INTEGER, .bits = 32, .is_unsigned = true},
    [CONVERTED_UINT_64] = {.type = LOGICAL_INTEGER, .bits = 64, .is_unsigned = true},
    [CONVERTED_JSON] = {.type = LOGICAL_JSON},
    [CONVERTED_BSON] = {.type = LOGICAL_BSON},
    [CONVERTED_INTERVAL] = {.type = LOGICAL_INTERVAL},
    [CONVERTED_NULL] = {.type = LOGICAL_NULL},
};

static void parse_logical_parameters(Thrift *thrift, Annotation *annotation) {
    LogicalType type = annotation->type;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (type == LOGICAL_DECIMAL && field.id == 1) {
            annotation->scale = (int)thrift_integer(thrift, field.type);
        } else if ((type == LOGICAL_TIME || type == LOGICAL_TIMESTAMP) && field.id == 2) {
            annotation->unit = thrift_union_choice(thrift, field.type);
        } else if (type == LOGICAL_INTEGER && field.id == 1) {
            annotation->bits = (int)thrift_integer(thrift, field.type);
        } else if (type == LOGICAL_INTEGER && field.id == 2) {
            annotation->is_unsigned = !thrift_integer(thrift, field.type);
        } else {
            thrift_skip(thrift, field.type);
        }
    }
}

static void parse_logical_type(Thrift *thrift, Annotation *annotation) {
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (thrift_enter(thrift, field.type)) {
            annotation->type = field.id;
            parse_logical_parameters(thrift, annotation);
        }
    }
}

void parse_schema_element(Thrift *thrift, SchemaElement *element) {
    *element = (SchemaElement){.name = STR_EMPTY, .is_group = true};
    uint64_t converted = CONVERTED_COUNT;
    int scale = 0;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 1:
            element->physical = read_size(thrift, field.type);
            element->is_group = false;
            break;
        case 2:
            element->length = (int32_t)thrift_integer(thrift, field.type);
            break;
        case 3:
            element->repetition = read_size(thrift, field.type);
            break;
        case 4:
            element->name = thrift_binary(thrift, field.type);
            break;
        case 5:
            element->child_count = read_size(thrift, field.type);
            break;
        case 6:
            converted = (uint64_t)thrift_integer(thrift, field.type);
            break;
        case 7:
            scale = (int)thrift_integer(thrift, field.type);
            break;
        case 9:
            element->id = (int32_t)thrift_integer(thrift, field.type);
            break;
        case 10:
            if (thrift_enter(thrift, field.type)) {
                parse_logical_type(thrift, &element->annotation);
            }
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    element->is_group |= element->child_count > 0;
    if (element->annotation.type == LOGICAL_NONE && converted < CONVERTED_COUNT) {
        element->annotation = converted_annotations[converted];
        element->annotation.scale = scale;
    }
}

// ---- Column chunks

static const StoredStatistics NO_STATISTICS = {.null_count = COUNT_UNKNOWN,
                                               .nan_count = COUNT_UNKNOWN};

static void parse_statistics(Thrift *thrift, StoredStatistics *statistics) {
    Str bounds[7] = {0}; // by field id
    unsigned exact_bounds = 0;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 1:
        case 2:
        case 5:
        case 6:
            bounds[field.id] = thrift_binary(thrift, field.type);
            break;
        case 3:
            statistics->null_count = thrift_integer(thrift, field.type);
            break;
        case 7:
        case 8:
            exact_bounds += (unsigned)thrift_integer(thrift, field.type);
            statistics->exactness = exact_bounds == 2 ? EXACTNESS_EXACT : EXACTNESS_LOOSE;
            break;
        case 9:
            statistics->nan_count = thrift_integer(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    statistics->legacy = !bounds[5].data || !bounds[6].data;
    statistics->max = bounds[statistics->legacy ? 1 : 5];
    statistics->min = bounds[statistics->legacy ? 2 : 6];
}

// Whether a list of encodings has a dictionary's, and else only those of levels. It cannot tell
// when PLAIN is listed for the dictionary page alone.
static bool parse_encodings(Thrift *thrift, ThriftList list) {
    bool has_codes = false;
    bool has_values = false;
    for (size_t i = 0; i < list.count; i++) {
        int64_t encoding = thrift_integer(thrift, list.type);
        if (encoding_uses_dictionary(encoding)) {
            has_codes = true;
        } else if (encoding != ENCODING_RLE && encoding != ENCODING_BIT_PACKED) {
            has_values = true;
        }
    }
    return has_codes && !has_values;
}

// Whether the counts of pages by type and encoding show only dictionary codes in data pages.
static bool parse_encoding_counts(Thrift *thrift, ThriftList list) {
    bool has_codes = false;
    bool has_values = false;
    for (size_t i = 0; i < list.count && thrift_enter(thrift, list.type); i++) {
        int64_t page_type = PAGE_TYPE_DATA;
        bool is_codes = false;
        for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
            int64_t number = thrift_integer(thrift, field.type);
            page_type = field.id == 1 ? number : page_type;
            is_codes |= field.id == 2 && encoding_uses_dictionary(number);
        }
        if (page_type != PAGE_TYPE_DICTIONARY) {
            has_codes |= is_codes;
            has_values |= !is_codes;
        }
    }
    return has_codes && !has_values;
}

static void parse_column_metadata(Thrift *thrift, ColumnChunk *chunk) {
    int64_t dictionary_page = 0;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 2:
            chunk->only_dictionary_codes = parse_encodings(thrift, thrift_list(thrift, field.type));
            break;
        case 4:
            chunk->compression = read_size(thrift, field.type);
            break;
        case 5:
            chunk->value_count = thrift_integer(thrift, field.type);
            break;
        case 6:
            chunk->uncompressed_size = thrift_integer(thrift, field.type);
            break;
        case 7:
            chunk->pages.size = thrift_integer(thrift, field.type);
            break;
        case 9:
            chunk->first_data_page = thrift_integer(thrift, field.type);
            break;
        case 11:
            dictionary_page = thrift_integer(thrift, field.type);
            break;
        case 12:
            if (thrift_enter(thrift, field.type)) {
                parse_statistics(thrift, &chunk->statistics);
            }
            break;
        case 13:
            chunk->only_dictionary_codes =
                parse_encoding_counts(thrift, thrift_list(thrift, field.type));
            break;
        case 14:
            chunk->bloom_filter.offset = thrift_integer(thrift, field.type);
            break;
        case 15:
            chunk->bloom_filter.size = thrift_integer(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
    // Some writers give 0 for a dictionary that is absent.
    bool dictionary_leads = dictionary_page > 0 && dictionary_page < chunk->first_data_page;
    chunk->pages.offset = dictionary_leads ? dictionary_page : chunk->first_data_page;
}

void parse_column_chunk(Thrift *thrift, ColumnChunk *chunk) {
    *chunk = (ColumnChunk){.statistics = NO_STATISTICS};
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 1:
            chunk->in_other_file = thrift_binary(thrift, field.type).length > 0;
            break;
        case 3:
            if (thrift_enter(thrift, field.type)) {
                parse_column_metadata(thrift, chunk);
            }
            break;
        case 4:
            chunk->offset_index.offset = thrift_integer(thrift, field.type);
            break;
        case 5:
            chunk->offset_index.size = thrift_integer(thrift, field.type);
            break;
        case 6:
            chunk->column_index.offset = thrift_integer(thrift, field.type);
            break;
        case 7:
            chunk->column_index.size = thrift_integer(thrift, field.type);
            break;
        default:
            chunk->encrypted |= field.id == 8;
            thrift_skip(thrift, field.type);
        }
    }
}

// ---- Pages

// Also a dictionary page's header, which starts alike.
static void parse_data_header(Thrift *thrift, PageHeader *header) {
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 1:
            header->value_count = read_size(thrift, field.type);
            break;
        case 2:
            header->encoding = read_size(thrift, field.type);
            break;
        case 3:
            header->definition_encoding = read_size(thrift, field.type);
            break;
        case 4:
            header->repetition_encoding = read_size(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

static void parse_data_header_v2(Thrift *thrift, PageHeader *header) {
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 1:
            header->value_count = read_size(thrift, field.type);
            break;
        case 4:
            header->encoding = read_size(thrift, field.type);
            break;
        case 5:
            header->definitions_size = read_size(thrift, field.type);
            break;
        case 6:
            header->repetitions_size = read_size(thrift, field.type);
            break;
        case 7:
            header->uncompressed = !thrift_integer(thrift, field.type);
            break;
        default:
            thrift_skip(thrift, field.type);
        }
    }
}

void parse_page_header(Thrift *thrift, PageHeader *header) {
    *header = (PageHeader){.size = -1, .stored_size = -1, .value_count = -1};
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (field.id == 1) {
            header->type = read_size(thrift, field.type);
        } else if (field.id == 2) {
            header->size = read_size(thrift, field.type);
        } else if (field.id == 3) {
            header->stored_size = read_size(thrift, field.type);
        } else if (field.id == 4) {
            header->has_checksum = true;
            header->checksum = (uint32_t)thrift_integer(thrift, field.type);
        } else if (field.type == THRIFT_STRUCT && (field.id == 5 || field.id == 7)) {
            parse_data_header(thrift, header);
        } else if (field.type == THRIFT_STRUCT && field.id == 8) {
            parse_data_header_v2(thrift, header);
        } else {
            thrift_skip(thrift, field.type);
        }
    }
    if (header->size < 0 || header->stored_size < 0 || header->type > PAGE_TYPE_DATA_V2 ||
        (header->value_count < 0 && header->type != PAGE_TYPE_INDEX)) {
        thrift_fail(thrift);
    }
}

// ---- Indexes

static PageLocation parse_page_location(Thrift *thrift) {
    int64_t numbers[4] = {0}; // by field id
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        numbers[field.id < 4 ? field.id : 0] = thrift_integer(thrift, field.type);
    }
    return (PageLocation){{numbers[1], numbers[2]}, numbers[3]};
}

Status parse_offset_index(Thrift *thrift, Arena *arena, OffsetIndex *index) {
    *index = (OffsetIndex){0};
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (field.id != 1) {
            thrift_skip(thrift, field.type);
            continue;
        }
        ThriftList list = thrift_list(thrift, field.type);
        TRY_ALLOC(index->pages = ARENA_ARRAY(arena, PageLocation, list.count));
        index->count = 0;
        for (size_t i = 0; i < list.count; i++) {
            PageLocation page = index->pages[index->count] = parse_page_location(thrift);
            index->count += page.extent.size != 0; // Impala lists pages that it never wrote
        }
    }
    return STATUS_OK;
}

static void parse_page_summary_item(Thrift *thrift, int list_id, ThriftType type,
                                    PageSummary *page) {
    switch (list_id) {
    case 1:
        page->all_null = thrift_integer(thrift, type) == 1;
        break;
    case 2:
        page->statistics.min = thrift_binary(thrift, type);
        break;
    case 3:
        page->statistics.max = thrift_binary(thrift, type);
        break;
    case 5:
        page->statistics.null_count = thrift_integer(thrift, type);
        break;
    default:
        page->statistics.nan_count = thrift_integer(thrift, type);
    }
}

void parse_column_index(Thrift *thrift, PageSummary *pages, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pages[i] = (PageSummary){.statistics = NO_STATISTICS};
        pages[i].statistics.exactness = EXACTNESS_LOOSE;
    }
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (!(field.id >= 1 && field.id <= 3) && field.id != 5 && field.id != 8) {
            thrift_skip(thrift, field.type);
            continue;
        }
        ThriftList list = thrift_list(thrift, field.type);
        if (list.count && list.count != count) {
            thrift_fail(thrift);
            return;
        }
        for (size_t i = 0; i < list.count; i++) {
            parse_page_summary_item(thrift, field.id, list.type, &pages[i]);
        }
    }
}

int32_t parse_bloom_filter_header(Thrift *thrift) {
    int32_t size = 0;
    bool known = true;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (field.id == 1) {
            size = read_size(thrift, field.type);
        } else if (field.id <= 4) {
            // Split blocks, xxHash and no compression are each the first choice of their union.
            known &= thrift_union_choice(thrift, field.type) == 1;
        } else {
            thrift_skip(thrift, field.type);
        }
    }
    return known ? size : 0;
}
