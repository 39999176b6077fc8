#include "common/json_value.h"

#include <math.h>

#include "base/json_text.h"
#include "data/convert.h"

Status json_append_cell(Buffer *json, Cell cell) {
    Type type = cell.owner->type;
    if (cell.count == 0 || type == TYPE_NULL) {
        return buffer_append_str(json, STR("null"));
    }
    Value value = cell_value(cell, 0);
    if (type_in(type, TYPES_STRING)) {
        return json_append_string(json, value.str);
    }
    bool bare = type == TYPE_DOUBLE ? isfinite(value.real)
                                    : type_in(type, TYPES_NUMERIC | TYPE_BIT(TYPE_BOOLEAN));
    TRY(buffer_append(json, "\"", !bare));
    TRY(value_format(type, value, json));
    return buffer_append(json, "\"", !bare);
}

Status json_separate(Buffer *json) {
    char last = json->data[json->length - 1];
    return buffer_append(json, ",", last != '{' && last != '[');
}

Status json_end_key(Buffer *json, size_t start, Buffer *scratch) {
    if (json->data[start] != '"') {
        scratch->length = 0;
        TRY(buffer_append(scratch, json->data + start, json->length - start));
        json->length = start;
        TRY(json_append_string(json, buffer_str(scratch)));
    }
    return buffer_append_str(json, STR(":"));
}
