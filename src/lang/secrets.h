// Finds what may be a secret in the text of a query, which need not parse.
#pragma once

#include "base/status.h"
#include "base/str.h"

typedef enum {
    SECRET_IN_OPTIONS, // any text value of a source's options, since its key may be misspelt
    SECRET_IN_URL,     // a user and password, or a query string
} SecretKind;

typedef void (*SecretVisitor)(void *state, SecretKind kind, size_t start, size_t end);

// The stretches come in no order, and may overlap. Nothing is allocated.
void secrets_find(Str query, SecretVisitor visit, void *state);
