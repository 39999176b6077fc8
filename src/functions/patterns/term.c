// Making, simplifying and interning terms.
#include "functions/patterns/term.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/utf8.h"

enum { FIRST_CAPACITY = 64 };

// The table's slot that holds such a term, or that would.
static const Term **find_slot(const TermStore *store, const Term *shape, const Term *const *parts) {
    size_t parts_size = shape->count * sizeof(Term *);
    uint64_t hash = hash_combine(shape->kind, (uint64_t)shape->low << 32 | shape->high);
    for (uint32_t i = 0; i < shape->count; i++) {
        hash = hash_combine(hash, parts[i]->id);
    }
    for (;; hash++) {
        const Term **slot = &store->table[hash & (store->capacity - 1)];
        const Term *term = *slot;
        if (!term || (term->kind == shape->kind && term->low == shape->low &&
                      term->high == shape->high && term->count == shape->count &&
                      (!parts_size || memcmp(term->parts, parts, parts_size) == 0))) {
            return slot;
        }
    }
}

static Status resize_table(TermStore *store, size_t capacity) {
    TermStore old = *store;
    const Term **table;
    TRY_ALLOC(table = ARENA_ZEROED(store->arena, const Term *, capacity));
    store->table = table;
    store->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.table[i]) {
            *find_slot(store, old.table[i], old.table[i]->parts) = old.table[i];
        }
    }
    return STATUS_OK;
}

static const Term *intern(TermStore *store, const Term *shape, const Term *const *parts) {
    const Term *known = store->base ? *find_slot(store->base, shape, parts) : NULL;
    if (known) {
        return known;
    }
    if (!store->status && store->next_id - store->first_id >= store->capacity / 2) {
        store->status = resize_table(store, 2 * store->capacity);
    }
    if (store->status) {
        return store->nothing;
    }
    const Term **slot = find_slot(store, shape, parts);
    if (*slot) {
        return *slot;
    }
    Term *term = arena_alloc(store->arena, sizeof(Term) + shape->count * sizeof(Term *));
    if (!term) {
        store->status = STATUS_NO_MEMORY;
        return store->nothing;
    }
    *term = *shape;
    term->id = store->next_id++;
    for (uint32_t i = 0; i < shape->count; i++) {
        term->parts[i] = parts[i];
    }
    return *slot = term;
}

Status term_store_start(TermStore *store, const TermStore *base, Arena *arena) {
    uint32_t first_id = base ? base->next_id : 0;
    *store = (TermStore){.arena = arena, .base = base, .first_id = first_id, .next_id = first_id};
    TRY(resize_table(store, FIRST_CAPACITY));
    store->nothing = intern(store, &(Term){.kind = TERM_OR}, NULL);
    store->empty = intern(store, &(Term){.kind = TERM_EMPTY, .nullable = true}, NULL);
    store->any_character = term_range(store, 0, UNICODE_MAX);
    TRY(store->status);
    store->anything = term_repeat(store, store->any_character, 0, REPEAT_UNBOUNDED);
    return store->status;
}

const Term *term_range(TermStore *store, uint32_t low, uint32_t high) {
    return intern(store, &(Term){.kind = TERM_RANGE, .low = low, .high = high}, NULL);
}

const Term *term_concat(TermStore *store, const Term *head, const Term *tail) {
    if (head == store->nothing || tail == store->empty) {
        return head;
    }
    if (tail == store->nothing || head == store->empty) {
        return tail;
    }
    if (head == store->anything && (tail->kind == TERM_CONCAT ? tail->parts[0] : tail) == head) {
        return tail;
    }
    Term shape = {.kind = TERM_CONCAT, .nullable = head->nullable && tail->nullable, .count = 2};
    return intern(store, &shape, (const Term *[]){head, tail});
}

const Term *term_repeat(TermStore *store, const Term *part, uint32_t least, uint32_t most) {
    least = part->nullable ? 0 : least;
    if (most == 0 || part == store->empty || part == store->nothing) {
        return least ? store->nothing : store->empty;
    }
    if ((most == 1 && (least == 1 || part->nullable)) ||
        (part->kind == TERM_REPEAT && part->low == 0 && part->high == REPEAT_UNBOUNDED)) {
        return part;
    }
    Term shape = {
        .kind = TERM_REPEAT, .nullable = least == 0, .low = least, .high = most, .count = 1};
    return intern(store, &shape, &part);
}

const Term *term_not(TermStore *store, const Term *part) {
    if (part == store->nothing || part == store->anything) {
        return part == store->nothing ? store->anything : store->nothing;
    }
    if (part->kind == TERM_NOT) {
        return part->parts[0];
    }
    return intern(store, &(Term){.kind = TERM_NOT, .nullable = !part->nullable, .count = 1}, &part);
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE((*(const Term *const *)a)->id, (*(const Term *const *)b)->id);
}

// Sorted and without repeats, a pattern has only finitely many derivatives.
static const Term *join_set(TermStore *store, TermKind kind, const Term **parts, size_t count) {
    bool is_or = kind == TERM_OR;
    const Term *neutral = is_or ? store->nothing : store->anything;
    const Term *decisive = is_or ? store->anything : store->nothing;
    if (count > 1) {
        qsort(parts, count, sizeof(Term *), compare_ids);
    }
    Term shape = {.kind = kind, .nullable = !is_or};
    for (size_t i = 0; i < count; i++) {
        const Term *part = parts[i];
        if (part == decisive) {
            return decisive;
        }
        if (part != neutral && (shape.count == 0 || part != parts[shape.count - 1])) {
            parts[shape.count++] = part;
            shape.nullable =
                is_or ? shape.nullable || part->nullable : shape.nullable && part->nullable;
        }
    }
    return shape.count == 0 ? neutral : shape.count == 1 ? parts[0] : intern(store, &shape, parts);
}

const Term *term_join(TermStore *store, TermKind kind, const Term **parts, size_t count) {
    if (kind != TERM_CONCAT) {
        return join_set(store, kind, parts, count);
    }
    const Term *tail = store->empty;
    while (count) {
        tail = term_concat(store, parts[--count], tail);
    }
    return tail;
}

const Term *term_copy(TermStore *store, const Term *term) {
    if (term->id < store->first_id) {
        return term;
    }
    TermList parts = {0};
    for (uint32_t i = 0; i < term->count; i++) {
        term_list_push(store, &parts, term_copy(store, term->parts[i]));
    }
    if (store->status) {
        return store->nothing;
    }
    bool is_set = term->kind == TERM_OR || term->kind == TERM_AND;
    return is_set ? join_set(store, term->kind, parts.items, parts.count)
                  : intern(store, term, parts.items);
}

void term_list_push(TermStore *store, TermList *list, const Term *term) {
    if (LIST_PUSH(store->arena, list, term)) {
        store->status = STATUS_NO_MEMORY;
    }
}
