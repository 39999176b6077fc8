// Names the columns, from the header or by number.
#include "formats/csv/header.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "formats/csv/sniff.h"
#include "formats/csv/structure.h"

static bool header_type(Str name, Type *type) {
    static const struct {
        const char *name;
        Type type;
    } abbreviations[] = {
        {"i", TYPE_INTEGER}, {"l", TYPE_LONG},        {"ul", TYPE_UNSIGNED_LONG},
        {"d", TYPE_DOUBLE},  {"f", TYPE_DOUBLE},      {"k", TYPE_KEYWORD},
        {"s", TYPE_KEYWORD}, {"txt", TYPE_KEYWORD},   {"text", TYPE_KEYWORD},
        {"dt", TYPE_DATE},   {"dn", TYPE_DATE_NANOS}, {"v", TYPE_VERSION},
        {"n", TYPE_NULL},    {"null", TYPE_NULL},
    };
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if (str_is(name, abbreviations[i].name)) {
            *type = abbreviations[i].type;
            return true;
        }
    }
    return type_from_name(name, type) && type_in(*type, TYPES_ANY);
}

// Takes `:type` off a name.
static bool take_type(Str *name, Type *type) {
    const char *colon = memrchr(name->data, ':', name->length);
    size_t length = colon ? (size_t)(colon - name->data) : 0;
    if (!colon || !header_type(str_trim(str_slice(*name, length + 1, name->length)), type)) {
        return false;
    }
    *name = str_trim(str_slice(*name, 0, length));
    return true;
}

// Names such as dc:title show that colons are only part of the names.
static bool header_has_types(FieldCursor cursor) {
    bool found = false;
    for (CsvField field; csv_next_field(&cursor, &field);) {
        Type type;
        if (!field.quoted && str_contains(field.content, ':')) {
            found = take_type(&field.content, &type);
            if (!found) {
                return false;
            }
        }
    }
    return found;
}

// An empty name is replaced, and a repeated one gets its position.
static Status add_column(const CsvFormat *self, ColumnSet *columns, Str name, Error *error) {
    size_t position = columns->list.count;
    while (name.length == 0 || column_set_find(columns, name) != NO_COLUMN) {
        const char *text =
            name.length ? arena_printf(columns->arena, "%.*s_%zu", STR_ARGS(name), position)
                        : arena_printf(columns->arena, "%s%zu", self->column_prefix, position);
        TRY_ALLOC(text);
        name = str_from(text);
    }
    uint32_t added;
    return column_set_add(columns, name, &added, error);
}

static int64_t line_of(const CsvFormat *self, const Head *head, const char *at) {
    Str before = {head->text.data, (size_t)(at - head->text.data)};
    return count_byte(before, self->dialect.newline) + 1;
}

static Status name_columns(const CsvFormat *self, Head *head, FieldCursor cursor, uint32_t width,
                           Error *error) {
    ColumnSet *columns = head->columns;
    bool has_types = header_has_types(cursor);
    for (CsvField field; columns->list.count < width && csv_next_field(&cursor, &field);) {
        Str name = str_trim(csv_unguard(&self->dialect, field));
        if (field.fault || !utf8_is_valid(name)) {
            return FAIL(error, STATUS_BAD_DATA, "line %" PRId64 ", field %zu: the name %s",
                        line_of(self, head, field.content.data), columns->list.count + 1,
                        field.fault ? "is not properly quoted" : "is not UTF-8; " ENCODING_ADVICE);
        }
        Type type = TYPE_NULL;
        bool is_declared = has_types && take_type(&name, &type);
        TRY(csv_unescape(&self->dialect, field.quoted, columns->arena, &name));
        TRY(add_column(self, columns, name, error));
        columns->list.items[columns->list.count - 1].is_declared = is_declared;
        columns->list.items[columns->list.count - 1].declared = type;
    }
    return STATUS_OK;
}

static uint32_t count_fields(FieldCursor cursor) {
    uint32_t count = 0;
    for (CsvField field; csv_next_field(&cursor, &field);) {
        count++;
    }
    return count;
}

// Columns at the end that have neither a name nor a value come from trailing delimiters.
static uint32_t named_width(const Outline *outline, uint32_t fields) {
    uint32_t used = 1;
    for (size_t i = outline->first; i < outline->count; i++) {
        used = MAX(used, outline->records[i].used);
    }
    return outline->records[outline->first].width ? MIN(used, fields) : fields;
}

static bool names_declared_column(const CsvFormat *self, FieldCursor cursor) {
    const Schema *declared = &self->config->declared;
    for (CsvField field; csv_next_field(&cursor, &field);) {
        for (size_t i = 0; i < declared->count; i++) {
            if (str_equal(str_trim(field.content), declared->items[i].name)) {
                return true;
            }
        }
    }
    return false;
}

static bool has_header(const CsvFormat *self, const Outline *outline) {
    if (self->header != HEADER_UNKNOWN) {
        return self->header == HEADER_PRESENT;
    }
    return !csv_begins_with_values(self, outline) ||
           names_declared_column(self, outline_fields(outline, &self->dialect, outline->first));
}

Status csv_read_head(TextFormat *format, Head *head, Error *error) {
    CsvFormat *self = (CsvFormat *)format;
    Outline outline;
    csv_sniff(self, head, &outline);
    self->splitter = csv_splitter(&self->dialect);
    format->splitter = &self->splitter.splitter;
    format->rules.delimiter = self->dialect.delimiter;
    if (head->needs_more || outline.count == 0) {
        return STATUS_OK;
    }
    const Probe *first = &outline.records[outline.first];
    if (outline.first) {
        TRY_ALLOC(head->doubt = arena_printf(head->columns->arena,
                                             "the table is taken to begin at line %" PRId64
                                             ", below a title; \"skip_rows\" says where it begins",
                                             line_of(self, head, first->start)));
    }
    FieldCursor cursor = outline_fields(&outline, &self->dialect, outline.first);
    uint32_t fields = count_fields(cursor);
    if (has_header(self, &outline)) {
        head->header_size = (size_t)(first->end - head->text.data);
        return name_columns(self, head, cursor, named_width(&outline, fields), error);
    }
    if (self->header == HEADER_UNKNOWN) {
        head->doubt = "the first row looks like values, so the columns are named by number; "
                      "\"header_row\" says whether it is a header";
    }
    for (uint32_t i = 0; i < fields; i++) {
        TRY(add_column(self, head->columns, STR_EMPTY, error));
    }
    return STATUS_OK;
}
