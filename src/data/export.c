#include "data/export.h"

#include "data/convert.h"

Status vector_for_export(const Vector *vector, bool multivalued, Arena *arena,
                         const Vector **exported, Error *error) {
    bool as_text = vector->type == TYPE_IP || vector->type == TYPE_VERSION;
    bool stray_offsets = !multivalued && vector_owner(vector)->offsets;
    if (as_text || stray_offsets) {
        TRY_ALLOC(vector = vector_flatten(vector, arena));
    }
    if (as_text) {
        size_t failures = 0;
        TRY(vector_convert(vector, TYPE_KEYWORD, NULL, arena, &vector, &failures));
    }
    if (!multivalued && vector->offsets) {
        uint32_t rows = vector->rows;
        Selection sources;
        TRY_ALLOC(vector = vector_expand(vector, true, arena, &sources));
        if (vector->rows != rows) {
            return FAIL(error, STATUS_BAD_DATA,
                        "a column that was planned as scalar holds a multivalue");
        }
    }
    *exported = vector;
    return STATUS_OK;
}
