// The lazy automaton. Code points that the pattern cannot tell apart form a class, and each state
// is a row of the table with a column for each class. A state is known by its row's offset.
#include "functions/patterns/automaton.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/utf8.h"

// The first rows. Each leads only to itself, so a loop may run on and look afterwards.
enum {
    ROW_UNKNOWN, // not built yet
    ROW_NOTHING,
    ROW_ANYTHING,
    ROW_COUNT_FIXED
};

// The columns before the classes.
enum {
    COLUMN_ACCEPTS,
    COLUMN_WIDE, // for bytes outside ASCII; never built, as they must be decoded first
    COLUMN_FIRST_CLASS
};

enum {
    MAX_CACHE_BYTES = 8 << 20,
    STRIDE = 8,
    LANES = 4,
    // What one value may spend on building states, in terms visited.
    WORK_PER_VALUE = 4000000,
    WORK_PER_BYTE = 200,
};

struct Automaton {
    const TermStore *shared;
    const Term *root;
    Context *context;

    const uint32_t *class_starts; // the first code point of each class, ascending
    uint32_t width;               // of a row
    uint8_t byte_columns[256];

    Arena cache; // holds `terms`
    TermStore terms;
    Buffer table;        // uint32_t
    Buffer row_terms;    // const Term *
    Buffer term_states;  // uint32_t, by a term's id; 0 for a term that is no state
    Buffer alternatives; // const Term *; a stack for derive()
    uint32_t start;
    int64_t work_left;
};

// ---- Derivatives

static const Term *derive(Automaton *automaton, const Term *term, uint32_t code);

static void push(Automaton *automaton, const Term *term) {
    if (buffer_append(&automaton->alternatives, (const void *)&term, sizeof(Term *))) {
        automaton->terms.status = STATUS_NO_MEMORY;
    }
}

static const Term *pop_joined(Automaton *automaton, TermKind kind, size_t bottom) {
    Buffer *stack = &automaton->alternatives;
    size_t count = (stack->length - bottom) / sizeof(Term *);
    stack->length = bottom;
    return term_join(&automaton->terms, kind, (const Term **)(stack->data + bottom), count);
}

static const Term *derive_intersection(Automaton *automaton, const Term *term, uint32_t code) {
    size_t bottom = automaton->alternatives.length;
    for (uint32_t i = 0; i < term->count; i++) {
        push(automaton, derive(automaton, term->parts[i], code));
    }
    return pop_joined(automaton, TERM_AND, bottom);
}

// Pushes each way in which `term` and then `tail` can go on once `term` has taken the character.
static void push_rests(Automaton *automaton, const Term *term, uint32_t code, const Term *tail) {
    TermStore *terms = &automaton->terms;
    for (; term->kind == TERM_CONCAT && automaton->work_left > 0; term = term->parts[1]) {
        push_rests(automaton, term->parts[0], code, term_concat(terms, term->parts[1], tail));
        if (!term->parts[0]->nullable) {
            return;
        }
    }
    if (--automaton->work_left < 0) {
        return;
    }
    if (term->kind == TERM_RANGE && code >= term->low && code <= term->high) {
        push(automaton, tail);
    } else if (term->kind == TERM_REPEAT) {
        const Term *again = term_repeat(terms, term->parts[0], term->low - (term->low > 0),
                                        term->high - (term->high != REPEAT_UNBOUNDED));
        push_rests(automaton, term->parts[0], code, term_concat(terms, again, tail));
    } else if (term->kind == TERM_OR) {
        for (uint32_t i = 0; i < term->count; i++) {
            push_rests(automaton, term->parts[i], code, tail);
        }
    } else if (term->kind == TERM_AND) {
        push(automaton, term_concat(terms, derive_intersection(automaton, term, code), tail));
    } else if (term->kind == TERM_NOT) {
        push(automaton,
             term_concat(terms, term_not(terms, derive(automaton, term->parts[0], code)), tail));
    }
}

static const Term *derive(Automaton *automaton, const Term *term, uint32_t code) {
    size_t bottom = automaton->alternatives.length;
    push_rests(automaton, term, code, automaton->terms.empty);
    return pop_joined(automaton, TERM_OR, bottom);
}

// ---- States

static inline uint32_t *table_of(const Automaton *automaton) {
    return (uint32_t *)automaton->table.data;
}

static const Term *term_of(const Automaton *automaton, uint32_t state) {
    return ((const Term **)automaton->row_terms.data)[state / automaton->width];
}

static Status extend_with_zeros(Buffer *buffer, size_t length) {
    if (length > buffer->length) {
        TRY(buffer_reserve(buffer, length - buffer->length));
        memset(buffer->data + buffer->length, 0, length - buffer->length);
        buffer->length = length;
    }
    return STATUS_OK;
}

static Status find_state(Automaton *automaton, const Term *term, uint32_t *state) {
    TRY(automaton->terms.status);
    TRY(extend_with_zeros(&automaton->term_states, (term->id + 1) * sizeof(uint32_t)));
    uint32_t *known = (uint32_t *)automaton->term_states.data + term->id;
    if (!*known) {
        *known = (uint32_t)(automaton->table.length / sizeof(uint32_t));
        TRY(extend_with_zeros(&automaton->table, (*known + automaton->width) * sizeof(uint32_t)));
        TRY(buffer_append(&automaton->row_terms, (const void *)&term, sizeof(Term *)));
        table_of(automaton)[*known + COLUMN_ACCEPTS] = term->nullable;
    }
    *state = *known;
    return STATUS_OK;
}

static Status add_first_states(Automaton *automaton) {
    automaton->table.length = automaton->row_terms.length = automaton->term_states.length = 0;
    TRY(term_store_start(&automaton->terms, automaton->shared, &automaton->cache));
    // Only the unknown row has offset 0, which reads as "no state".
    const Term *fixed[ROW_COUNT_FIXED] = {automaton->terms.empty, automaton->terms.nothing,
                                          automaton->terms.anything};
    for (size_t row = 0; row < ROW_COUNT_FIXED; row++) {
        uint32_t state;
        TRY(find_state(automaton, fixed[row], &state));
        for (uint32_t column = COLUMN_WIDE; column < automaton->width; column++) {
            table_of(automaton)[state + column] = state;
        }
    }
    return find_state(automaton, automaton->root, &automaton->start);
}

// Forgets all states but one, which moves.
static Status forget_states(Automaton *automaton, uint32_t *kept) {
    const Term *term = term_of(automaton, *kept);
    Arena old = automaton->cache;
    automaton->cache = (Arena){.budget = old.budget};
    Status status = add_first_states(automaton);
    if (!status) {
        status = find_state(automaton, term_copy(&automaton->terms, term), kept);
    }
    arena_free(&old);
    return status;
}

static uint32_t column_of(const Automaton *automaton, uint32_t code) {
    uint32_t low = 0;
    for (uint32_t count = automaton->width - COLUMN_FIRST_CLASS; count > 1; count -= count / 2) {
        low += automaton->class_starts[low + count / 2] <= code ? count / 2 : 0;
    }
    return COLUMN_FIRST_CLASS + low;
}

static Status build_step(Automaton *automaton, uint32_t code, uint32_t *state, Error *error) {
    TRY(context_check(automaton->context));
    if (automaton->cache.size + automaton->table.length > MAX_CACHE_BYTES) {
        TRY(forget_states(automaton, state));
    }
    uint32_t cell = *state + column_of(automaton, code);
    const Term *rest = derive(automaton, term_of(automaton, *state), code);
    if (automaton->work_left <= 0) {
        return FAIL(
            error, STATUS_BAD_QUERY,
            "a LIKE or RLIKE pattern is too complex: matching one value passed the limit on work");
    }
    TRY(find_state(automaton, rest, state));
    table_of(automaton)[cell] = *state;
    return STATUS_OK;
}

// ---- Matching

// Takes the characters from `*offset` up to `limit`, and builds what is missing on the way.
static Status step_carefully(Automaton *automaton, Str text, size_t limit, size_t *offset,
                             uint32_t *state, Error *error) {
    while (*offset < limit) {
        uint32_t code = utf8_next(text, offset);
        uint32_t column = code < 0x80 ? automaton->byte_columns[code] : column_of(automaton, code);
        uint32_t next = table_of(automaton)[*state + column];
        if (next) {
            *state = next;
        } else {
            TRY(build_step(automaton, code, state, error));
        }
    }
    return STATUS_OK;
}

static Status match_one(Automaton *automaton, Str text, uint8_t *matches, Error *error) {
    automaton->work_left = WORK_PER_VALUE + WORK_PER_BYTE * (int64_t)text.length;
    uint32_t state = automaton->start;
    for (size_t offset = 0; offset < text.length && state >= ROW_COUNT_FIXED * automaton->width;) {
        TRY(step_carefully(automaton, text, MIN(offset + STRIDE, text.length), &offset, &state,
                           error));
    }
    *matches = (uint8_t)table_of(automaton)[state + COLUMN_ACCEPTS];
    return STATUS_OK;
}

// Runs the rest of a text on what is built. Gives the unknown state if that is not enough.
static inline uint32_t run(const Automaton *automaton, Str text, size_t offset, uint32_t state) {
    const uint32_t *table = table_of(automaton);
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint32_t first_open = ROW_COUNT_FIXED * automaton->width;
    for (; offset + STRIDE <= text.length && state >= first_open; offset += STRIDE) {
        for (size_t i = 0; i < STRIDE; i++) {
            state = (table + automaton->byte_columns[bytes[offset + i]])[state];
        }
    }
    if (state >= first_open) {
        for (; offset < text.length; offset++) {
            state = (table + automaton->byte_columns[bytes[offset]])[state];
        }
    }
    return state;
}

// Each step waits for the one before, so several texts take their steps side by side.
static inline void run_lanes(const Automaton *automaton, const Str *texts, uint32_t *results) {
    const uint32_t *table = table_of(automaton);
    uint32_t first_open = ROW_COUNT_FIXED * automaton->width;
    uint32_t states[LANES];
    size_t shortest = SIZE_MAX;
    for (size_t lane = 0; lane < LANES; lane++) {
        states[lane] = automaton->start;
        shortest = MIN(shortest, texts[lane].length);
    }
    size_t offset = 0;
    for (bool open = true; open && offset + STRIDE <= shortest; offset += STRIDE) {
        for (size_t i = 0; i < STRIDE; i++) {
            for (size_t lane = 0; lane < LANES; lane++) {
                uint8_t byte = (uint8_t)texts[lane].data[offset + i];
                states[lane] = table[states[lane] + automaton->byte_columns[byte]];
            }
        }
        open = false;
        for (size_t lane = 0; lane < LANES; lane++) {
            open |= states[lane] >= first_open;
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        uint32_t state = run(automaton, texts[lane], offset, states[lane]);
        results[lane] = state ? table[state + COLUMN_ACCEPTS] : UINT32_MAX;
    }
}

Status automaton_match(Automaton *automaton, const Str *texts, const uint32_t *indices,
                       uint32_t count, uint8_t *matches, Error *error) {
    for (uint32_t first = 0; first < count; first += LANES) {
        Str lanes[LANES];
        uint32_t results[LANES];
        for (uint32_t lane = 0; lane < LANES; lane++) {
            lanes[lane] = texts[indices[MIN(first + lane, count - 1)]];
        }
        run_lanes(automaton, lanes, results);
        for (uint32_t lane = 0; lane < MIN(LANES, count - first); lane++) {
            uint8_t *match = &matches[indices[first + lane]];
            *match = (uint8_t)results[lane];
            if (UNLIKELY(results[lane] == UINT32_MAX)) {
                TRY(match_one(automaton, lanes[lane], match, error));
            }
        }
    }
    return STATUS_OK;
}

// ---- Setting up

static Status find_classes(Automaton *automaton, Arena *arena) {
    const TermStore *terms = automaton->shared;
    uint32_t *starts;
    TRY_ALLOC(starts = ARENA_ARRAY(arena, uint32_t, 2 * (size_t)terms->next_id));
    size_t count = 0;
    for (size_t i = 0; i < terms->capacity; i++) {
        if (terms->table[i] && terms->table[i]->kind == TERM_RANGE) {
            starts[count++] = terms->table[i]->low;
            starts[count++] = terms->table[i]->high + 1;
        }
    }
    qsort(starts, count, sizeof(uint32_t), compare_uint32_at);
    uint32_t classes = 1;
    for (size_t i = 1; i < count; i++) {
        if (starts[i] != starts[classes - 1]) {
            starts[classes++] = starts[i];
        }
    }
    automaton->class_starts = starts;
    automaton->width = COLUMN_FIRST_CLASS + classes;
    for (uint32_t byte = 0; byte < 256; byte++) {
        automaton->byte_columns[byte] =
            byte < 0x80 ? (uint8_t)column_of(automaton, byte) : COLUMN_WIDE;
    }
    return STATUS_OK;
}

static void automaton_release(void *object) {
    Automaton *automaton = object;
    arena_free(&automaton->cache);
    buffer_free(&automaton->table);
    buffer_free(&automaton->row_terms);
    buffer_free(&automaton->term_states);
    buffer_free(&automaton->alternatives);
}

Status automaton_create(const TermStore *terms, const Term *root, Context *context, Arena *arena,
                        Automaton **automaton) {
    Automaton *made;
    TRY_ALLOC(made = ARENA_NEW(arena, Automaton));
    *made = (Automaton){
        .shared = terms, .root = root, .context = context, .cache.budget = arena->budget};
    made->table = made->row_terms = made->term_states = made->alternatives =
        (Buffer){.budget = arena->budget};
    TRY(arena_defer(arena, automaton_release, made));
    TRY(buffer_reserve(&made->alternatives, sizeof(Term *)));
    TRY(find_classes(made, arena));
    TRY(add_first_states(made));
    *automaton = made;
    return STATUS_OK;
}
