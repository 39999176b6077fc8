#include "dist/fragment.h"

#include <ctype.h>

#include "lang/lexer.h"
#include "lang/sql/sql.h"
#include "source/division.h"

// Fragments are never stored, so a node takes only those of its own release.
#define FRAGMENT_VERSION "esqlake fragment 1, of release " ESQLAKE_VERSION

// ---- Leaving out secrets. A source that the query gives credentials for is not distributed at
// all.

// A comment may hold options or URLs that were once in use. Places in the text stay as they are.
static Status blank_comments(Str text, Arena *arena, Str *blanked) {
    char *copy;
    TRY_ALLOC(copy = arena_c_string(arena, text));
    *blanked = (Str){copy, text.length};
    size_t gap = 0;
    bool is_sql = lexer_is_sql(text);
    for (bool has_ended = false; !has_ended;) {
        Token token = (is_sql ? lexer_sql_token : lexer_token)(text, gap);
        has_ended = token.kind == TOKEN_END;
        size_t end = has_ended ? text.length : token.place.offset;
        bool is_suspect = memchr(copy + gap, '"', end - gap) ||
                          memchr(copy + gap, ':', end - gap) || memchr(copy + gap, '=', end - gap);
        for (size_t i = gap; is_suspect && i < end; i++) {
            copy[i] = copy[i] == '\n' ? '\n' : ' ';
        }
        gap = end + token.place.length;
    }
    return STATUS_OK;
}

static bool may_use_parameter(Str text, Str name) {
    for (size_t i = 0; i < text.length; i++) {
        Str rest = str_slice(text, i + 1, text.length);
        if ((text.data[i] == '?' || text.data[i] == '$') &&
            (!rest.length || !isalpha((uint8_t)*rest.data) ||
             (name.length && str_starts_with(rest, name)))) {
            return true;
        }
    }
    return false;
}

Status fragment_start(const PlanRequest *request, Arena *arena, Fragment *fragment) {
    const QueryText *query = &request->text;
    *fragment = (Fragment){.settings = request->settings,
                           .disabled_rules = options_get(&request->context->pragmas, "disable"),
                           .now = request->now};
    TRY(blank_comments(query->text, arena, &fragment->text));
    for (size_t i = 0; i < query->parameter_count; i++) {
        QueryParameter parameter = query->parameters[i];
        if (!may_use_parameter(fragment->text, parameter.name)) {
            parameter.role = PARAMETER_VALUE;
            TRY_ALLOC(parameter.value = vector_constant(TYPE_NULL, NULL, 1, arena));
        }
        TRY(LIST_PUSH(arena, &fragment->parameters, parameter));
    }
    Span place;
    const Source *table;
    for (size_t i = 0; (table = resolver_table(request->resolver, i, &place)); i++) {
        TRY(LIST_PUSH(arena, &fragment->sources,
                      (FragmentSource){.place = place, .outline = table_outline(table)}));
    }
    return STATUS_OK;
}

// ---- Bytes

static void wire_parameter(Wire *wire, QueryParameter *parameter) {
    wire_text(wire, &parameter->name);
    WIRE_NUMBER(wire, parameter->role, PARAMETER_PATTERN);
    wire_constant(wire, &parameter->value);
    if (!wire->status && parameter->role != PARAMETER_VALUE) {
        wire_expect(wire, parameter->value->type == TYPE_KEYWORD &&
                              vector_cell(parameter->value, 0).count == 1);
    }
}

static void wire_source(Wire *wire, FragmentSource *source) {
    WIRE_NUMBER(wire, source->place.offset, UINT32_MAX);
    WIRE_NUMBER(wire, source->place.length, UINT32_MAX);
    wire_outline(wire, &source->outline);
    WIRE_FLAG(wire, source->is_read);
    wire_share(wire, &source->share);
}

static void wire_position(Wire *wire, uint32_t *position) {
    WIRE_NUMBER(wire, *position, UINT32_MAX);
}

static void wire_fragment(Wire *wire, Fragment *fragment) {
    wire_text(wire, &fragment->text);
    wire_expect(wire, fragment->text.length <= MAX_QUERY_BYTES);
    WIRE_LIST(wire, &fragment->parameters, wire_parameter);
    wire_options(wire, &fragment->settings);
    wire_c_string(wire, &fragment->disabled_rules);
    WIRE_SIGNED(wire, fragment->now);
    WIRE_LIST(wire, &fragment->sources, wire_source);
    WIRE_NUMBER(wire, fragment->kind, FRAGMENT_MERGE);
    wire_position(wire, &fragment->branch);
    wire_position(wire, &fragment->last);
    WIRE_LIST(wire, &fragment->outputs, wire_position);
    WIRE_NUMBER(wire, fragment->fingerprint, UINT64_MAX);
    WIRE_NUMBER(wire, fragment->partitions, MAX_PARTITIONS);
    wire_position(wire, &fragment->number);
    wire_position(wire, &fragment->heartbeat_millis);
}

Status fragment_encode(const Fragment *fragment, Buffer *bytes, Error *error) {
    Wire wire = {.out = bytes};
    Fragment copy = *fragment;
    wire_text(&wire, &(Str){FRAGMENT_VERSION, strlen(FRAGMENT_VERSION)});
    wire_fragment(&wire, &copy);
    if (wire.status == STATUS_BAD_DATA || bytes->length > MAX_FRAGMENT_BYTES) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "the query does not fit in a fragment of %d MB; set the pragma "
                    "external_distribution=coordinator_only",
                    MAX_FRAGMENT_BYTES >> 20);
    }
    return wire.status;
}

Status fragment_decode(Str bytes, Arena *arena, Fragment *fragment, Error *error) {
    *fragment = (Fragment){0};
    Wire wire = {.arena = arena};
    Str version = {0};
    if (!bytes.length || bytes.length > MAX_FRAGMENT_BYTES) {
        return FAIL(error, STATUS_IO, "the fragment is empty or too large");
    }
    TRY(arena_copy_str(arena, bytes, &wire.in));
    wire_text(&wire, &version);
    if (!str_equal(version, STR(FRAGMENT_VERSION))) {
        return FAIL(error, STATUS_IO, "it takes only an " FRAGMENT_VERSION);
    }
    wire_fragment(&wire, fragment);
    wire_expect(&wire, fragment->partitions > 0 && fragment->sources.count > 0);
    Status status = wire_finish(&wire);
    if (status) {
        return status == STATUS_NO_MEMORY ? status
                                          : FAIL(error, STATUS_IO, "the fragment is damaged");
    }
    TRY_ALLOC(fragment->text.data = arena_c_string(arena, fragment->text));
    return STATUS_OK;
}

// ---- Planning

static void destroy_resolver(void *resolver) {
    resolver_destroy(resolver);
}

Status fragment_plan(const Fragment *fragment, Source *const *sources, Context *context,
                     Arena *arena, LogicalPlan *plan, Error *error) {
    PlanRequest request = {.context = context,
                           .text = {.text = fragment->text,
                                    .parameters = fragment->parameters.items,
                                    .parameter_count = fragment->parameters.count},
                           .settings = fragment->settings,
                           .now = fragment->now};
    TRY(resolver_create(context, NULL, NULL, &request.resolver));
    TRY(arena_defer(arena, destroy_resolver, request.resolver));
    for (size_t i = 0; i < fragment->sources.count; i++) {
        TRY(resolver_adopt(request.resolver, fragment->sources.items[i].place, sources[i]));
    }
    LogicalPlan *whole;
    BranchList branches = {0};
    uint64_t fingerprint = 0;
    TRY_ALLOC(whole = ARENA_NEW(arena, LogicalPlan));
    TRY(plan_logically(&request, arena, whole, error));
    TRY(branches_list(whole, arena, &branches));
    if (fragment->branch < branches.count) {
        plan->session = whole->session;
        TRY(branch_as_plan(&branches.items[fragment->branch], fragment->last, &fragment->outputs,
                           arena, plan, error));
        TRY(plan_fingerprint(plan, arena, &fingerprint));
    }
    return fragment->branch < branches.count && fingerprint == fragment->fingerprint
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "it comes to another plan than the coordinator");
}
