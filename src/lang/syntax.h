// The syntax tree: a query as it was written, with parameters filled in. Nothing here knows
// sources, columns or functions.
#pragma once

#include "base/options.h"
#include "data/vector.h"

typedef enum {
    SYNTAX_LITERAL,
    SYNTAX_NAME,
    SYNTAX_STAR, // of COUNT(*)
    SYNTAX_CALL, // of a function or an operator, which is named by its symbol
    SYNTAX_CAST,
} SyntaxKind;

// A parameter that has no value yet. The analyzer notes the type that its place calls for.
typedef struct {
    Str name; // empty when it is only positional
    Type type;
} ParameterUse;

typedef LIST(ParameterUse *) ParameterUses;

typedef struct Syntax Syntax;
typedef LIST(const Syntax *) SyntaxList;

struct Syntax {
    SyntaxKind kind;
    Span place;
    uint32_t depth;        // of the tree below
    uint32_t size;         // its nodes, with this one
    const Vector *literal; // one row
    ParameterUse *use;     // of a literal that stands in for a parameter; or NULL
    Str name;              // of a column or function
    const Str *table_name; // only in SQL: it may stand before a name, which is in any case
    Type type;             // of a cast
    SyntaxList args;       // a chain of AND or of OR is one call
    Options options;       // from a map literal after the arguments
};

// `name = value WHERE filter`. Without a name of its own, it is named by its text.
typedef struct {
    Str name;
    Span place;
    const Syntax *value;
    const Syntax *filter; // only of an aggregate; or NULL
} Definition;

typedef LIST(Definition) DefinitionList;

typedef struct {
    const Syntax *value;
    bool descending;
    bool nulls_first;
} Ordering;

// A column's name with wildcards: `pieces` are the texts around them.
typedef struct {
    Str text; // for a pattern of one piece, the name
    Span place;
    LIST(Str) pieces;
} NamePattern;

typedef struct {
    NamePattern old_name;
    NamePattern new_name;
} Renaming;

typedef struct {
    Str text;
    bool quoted; // a path, glob or URL, rather than a dataset's name or pattern
    Span place;
} Location;

typedef LIST(Location) LocationList;

typedef struct Command Command;
typedef LIST(Command *) CommandList;

typedef enum {
    COMMAND_FROM,
    COMMAND_ROW,
    COMMAND_SHOW_INFO,
    COMMAND_WHERE,
    COMMAND_EVAL,
    COMMAND_STATS,
    COMMAND_INLINE_STATS,
    COMMAND_SORT,
    COMMAND_LIMIT,
    COMMAND_KEEP,
    COMMAND_DROP,
    COMMAND_RENAME,
    COMMAND_MV_EXPAND,
    COMMAND_DISSECT,
    COMMAND_GROK,
    COMMAND_LOOKUP_JOIN,
    COMMAND_FORK,
    COMMAND_SAMPLE,
    COMMAND_SELECT, // SQL's, with GROUP BY, HAVING and ORDER BY
    COMMAND_WINDOW, // SQL's LIMIT and OFFSET
    COMMAND_KIND_COUNT,
} CommandKind;

struct Command {
    CommandKind kind;
    Span place;

    const Syntax *operand;      // WHERE, LIMIT, SAMPLE, MV_EXPAND, DISSECT, GROK; HAVING
    const Syntax *offset;       // of a window, whose operand may be NULL too
    bool is_distinct;           // SELECT
    DefinitionList definitions; // ROW, EVAL, SELECT, the aggregates of STATS
    DefinitionList keys;        // after BY; the conditions after ON
    LIST(Ordering) orderings;   // SORT, SELECT
    LIST(NamePattern) names;    // KEEP, DROP
    LIST(Renaming) renamings;   // RENAME
    SyntaxList patterns;        // DISSECT, GROK
    LocationList locations;     // FROM, LOOKUP JOIN
    LocationList metadata;      // FROM
    Options options;            // after WITH; DISSECT's
    LIST(CommandList) branches; // FORK; the subqueries of FROM
    size_t leading_branches;    // how many subqueries stand before the first location
};

// `SET name = value;`
typedef struct {
    Str name;
    Span place;
    const Syntax *value;
} Setting;

typedef struct {
    LIST(Setting) settings;
    bool explain;
    CommandList commands; // the first is FROM, ROW or SHOW INFO
} Statement;
