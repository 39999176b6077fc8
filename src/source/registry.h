// Finds what plugins offer. Their manifests are read at the first look-up, and a plugin is loaded
// when a look-up first lands on it. A manifest is lines of `key = words`:
//
//     schemes = s3 s3a
//     formats = csv
//     extensions = .csv
//     compressions = .gz .zst
//
// The last two describe the format above them. A compression is a suffix that may follow an
// extension, and that the format itself undoes. A table is a format that a source factory opens:
//
//     tables = ledger
//     extensions = .log
//     marker = _commits
//
// It claims a file that has an extension, and a folder whose marker folder holds such a file.
#pragma once

#include "source/resolver.h"

MUST_USE Status registry_format_named(Registry *registry, Str name, const FormatReader **format,
                                      Error *error);

MUST_USE Status registry_format_of_file(Registry *registry, Str file_name,
                                        const FormatReader **format, Error *error);

// What a table plugin may claim a location by.
typedef struct {
    Str format; // the option's value, which alone decides; or empty
    Str file_name;
    Str marker; // the file is in a folder of this name; or empty
} TableClue;

MUST_USE Status registry_has_marker(Registry *registry, Str name, bool *has, Error *error);

// `*factory` is NULL when no table claims it.
MUST_USE Status registry_find_table(Registry *registry, TableClue clue,
                                    const SourceFactory **factory, Error *error);

// The factory for the engine's own cluster: that of the scheme `es+http`.
MUST_USE Status registry_index_factory(Registry *registry, const SourceFactory **factory,
                                       Error *error);

// Sets one of the two, and the other to NULL. Local storage has the empty scheme, and `file`.
MUST_USE Status registry_scheme(Registry *registry, Str scheme, const StorageProvider **storage,
                                const SourceFactory **factory, Error *error);
