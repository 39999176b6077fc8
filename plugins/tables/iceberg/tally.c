#include "tally.h"

#include <inttypes.h>

#include "base/number.h"

void tally_add(Tally *tally, const Manifest *manifest) {
    bool kind = manifest->has_deletes;
    tally->files[kind] = count_add(tally->files[kind], manifest->live_files);
    tally->rows[kind] = count_add(tally->rows[kind], manifest->live_rows);
}

static int64_t total(const json_t *summary, const char *key) {
    int64_t count;
    return parse_int64(json_str_at(summary, key), &count) ? count : COUNT_UNKNOWN;
}

Status tally_check(const Tally *tally, const json_t *snapshot, Error *error) {
    const json_t *summary = json_object_get(snapshot, "summary");
    Tally stated = {
        .files = {total(summary, "total-data-files"), total(summary, "total-delete-files")},
        .rows = {total(summary, "total-records"),
                 count_add(total(summary, "total-position-deletes"),
                           total(summary, "total-equality-deletes"))}};
    for (size_t kind = 0; kind < 2; kind++) {
        // Where every row is there, it is the count of files that is wrong.
        bool has_all_rows = stated.rows[kind] > 0 && tally->rows[kind] >= stated.rows[kind];
        if (tally->files[kind] >= 0 && tally->files[kind] < stated.files[kind] && !has_all_rows) {
            return FAIL(error, STATUS_BAD_DATA,
                        "it leads to %" PRId64 " %s files, but the snapshot counts %" PRId64,
                        tally->files[kind], kind ? "delete" : "data", stated.files[kind]);
        }
    }
    return STATUS_OK;
}
