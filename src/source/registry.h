// Finds what plugins offer. Their manifests are read at the first look-up, and a plugin is loaded
// when a look-up first lands on it. A manifest is lines of `key = words`:
//
//     schemes = s3 s3a
//     formats = csv
//     extensions = .csv
//     compressions = .gz .zst
//
// The last two describe the format above them. A compression is a suffix that may follow an
// extension, and that the format itself undoes.
#pragma once

#include "source/resolver.h"

MUST_USE Status registry_format_named(Registry *registry, Str name, const FormatReader **format,
                                      Error *error);

MUST_USE Status registry_format_of_file(Registry *registry, Str file_name,
                                        const FormatReader **format, Error *error);

// Sets one of the two, and the other to NULL. Local storage has the empty scheme, and `file`.
MUST_USE Status registry_scheme(Registry *registry, Str scheme, const StorageProvider **storage,
                                const SourceFactory **factory, Error *error);
