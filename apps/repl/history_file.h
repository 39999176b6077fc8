// The history that outlasts a session: a file that only its owner can read, and that holds no
// secret.
#pragma once

#include <histedit.h>

#include "base/str.h"

enum { HISTORY_ENTRIES = 2000 };

// Empty, or NULL if memory ran out.
History *history_create(void);

void history_file_load(History *entries);

// Sessions that run at once keep each other's entries. Says once if it cannot.
void history_file_add(const char *entry);
