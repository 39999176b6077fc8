#include "exec/grouping/dense.h"

#include "exec/grouping/key_bits.h"

// Past this, misses in the processor's address cache cost more than scattering does.
enum { LARGEST_DENSE_TABLE = 48 << 20 };

static bool suits(const GroupLayout *layout) {
    Storage storage = type_storage(layout->key_types[0]);
    return group_layout_is_compact(layout) && layout->key_count == 1 && storage != STORAGE_STR &&
           storage != STORAGE_DOUBLE;
}

Status dense_propose(const GroupTable *table, const GroupLayout *layout, const Vector *latest,
                     DenseOutlook outlook, Arena *scratch, KeyWindow *window) {
    if (!suits(layout)) {
        return STATUS_OK;
    }
    uint32_t groups = group_table_count(table);
    const Vector *keys;
    TRY(grouper_keys(group_table_grouper(table), 0, groups, scratch, &keys));
    TRY_ALLOC(latest = key_flatten(latest, scratch));
    IntegerRange range = integer_range(keys, groups);
    uint64_t spread = range_spread(range);

    size_t group_size = group_layout_state_size(layout) + 1; // and whether it is present
    bool affordable = spread <= MIN(outlook.bytes, LARGEST_DENSE_TABLE) / group_size;
    bool settled =
        range_spread(integer_range(latest, latest->rows)) > spread / 2; // not still rising
    // The share of hits estimates how many values there are; a sixteenth of the window will do.
    bool filled = spread <= 256 * (uint64_t)groups && spread / 2 <= outlook.rows &&
                  outlook.hit_share * (double)spread <= 8.0 * groups;
    if (affordable && settled && filled) {
        *window = key_window_around(range);
    }
    return STATUS_OK;
}
