#include "source/member_order.h"

#include <stdlib.h>

Status member_order_read(const Options *options, MemberOrder *order, Error *error) {
    static const char *const sort_keys[] = {"list", "name", "mtime", NULL};
    static const char *const directions[] = {"asc", "desc", NULL};
    int sort_by = SORT_BY_LIST, descending = false;
    TRY(options_choice(options, "file_sort_by", sort_keys, &sort_by, error));
    TRY(options_choice(options, "file_order", directions, &descending, error));
    *order = (MemberOrder){(SortBy)sort_by, descending};
    return STATUS_OK;
}

// Ties keep the order of the list.
static int compare_members(const void *left, const void *right, void *sort_by) {
    const Member *a = *(const Member *const *)left;
    const Member *b = *(const Member *const *)right;
    SortBy by = *(const SortBy *)sort_by;
    int order = by == SORT_BY_MTIME  ? COMPARE(a->info.modified, b->info.modified)
                : by == SORT_BY_NAME ? strcmp(a->info.location, b->info.location)
                                     : 0;
    return order ? order : COMPARE(a, b);
}

Status members_arrange(Dataset *dataset, MemberOrder order) {
    size_t count = dataset->members.count;
    const Member **sorted;
    TRY_ALLOC(sorted = ARENA_ARRAY(&dataset->arena, const Member *, count));
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &dataset->members.items[i];
    }
    qsort_r((void *)sorted, count, sizeof(void *), compare_members, &(SortBy){SORT_BY_NAME});
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || strcmp(sorted[i]->info.location, sorted[distinct - 1]->info.location) != 0) {
            sorted[distinct++] = sorted[i];
        }
    }
    if (distinct == count && order.by == SORT_BY_LIST && !order.descending) {
        return STATUS_OK;
    }
    qsort_r((void *)sorted, distinct, sizeof(void *), compare_members, &order.by);
    Member *members;
    TRY_ALLOC(members = ARENA_ARRAY(&dataset->arena, Member, distinct));
    for (size_t i = 0; i < distinct; i++) {
        members[i] = *sorted[order.descending ? distinct - 1 - i : i];
    }
    dataset->members.items = members;
    dataset->members.count = dataset->members.capacity = distinct;
    return STATUS_OK;
}
