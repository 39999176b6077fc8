#include "functions/aggregate.h"

Status group_ids_take(GroupIds *ids, Selection sources, Arena *scratch) {
    if (ids->groups && sources.rows) {
        uint32_t *groups;
        TRY_ALLOC(groups = ARENA_ARRAY(scratch, uint32_t, sources.count));
        gather(groups, ids->groups, sizeof *groups, sources.rows, sources.count);
        ids->groups = groups;
    }
    ids->rows = sources.count;
    return STATUS_OK;
}

Status aggregate_expand(const Vector **args, size_t count, Arena *scratch, GroupIds *ids) {
    Selection sources;
    TRY_ALLOC(args[0] = vector_expand(args[0], false, scratch, &sources));
    for (size_t i = 1; i < count; i++) {
        TRY_ALLOC(args[i] = vector_take(args[i], sources, scratch));
    }
    return group_ids_take(ids, sources, scratch);
}

Status readout_start(const Readout *readout, Type type, void *values, uint8_t **nulls,
                     const Vector **result) {
    Vector *vector;
    TRY_ALLOC(*result = vector = vector_new(type, readout->count, readout->arena, values));
    TRY_ALLOC(vector->nulls = *nulls = ARENA_ARRAY(readout->arena, uint8_t, readout->count));
    return STATUS_OK;
}
