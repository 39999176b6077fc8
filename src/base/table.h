// Look-up tables that the compiler fills in.
#pragma once

// The initialisers entry(first), entry(first + 1) and so on.
#define TABLE_OF_4(entry, first) \
    entry(first), entry((first) + 1), entry((first) + 2), entry((first) + 3)
#define TABLE_OF_16(entry, first)                                                             \
    TABLE_OF_4(entry, first), TABLE_OF_4(entry, (first) + 4), TABLE_OF_4(entry, (first) + 8), \
        TABLE_OF_4(entry, (first) + 12)
#define TABLE_OF_64(entry, first)                                                                  \
    TABLE_OF_16(entry, first), TABLE_OF_16(entry, (first) + 16), TABLE_OF_16(entry, (first) + 32), \
        TABLE_OF_16(entry, (first) + 48)
#define TABLE_OF_128(entry, first) TABLE_OF_64(entry, first), TABLE_OF_64(entry, (first) + 64)
