// What base/time_zone asks of the module that reads the system's zones. It is a module because cctz
// needs the shared C++ runtime, which only a query that names a zone should have to load.
#pragma once

#include <stddef.h>
#include <stdint.h>

// From `start` on, the zone's clocks run `offset` seconds ahead of UTC.
typedef struct {
    int64_t start;
    int32_t offset;
    char abbreviation[12];
} ZoneChange;

// Returns how many changes the zone has, or 0 if it is unknown, and stores the first `capacity`.
// The first starts at INT64_MIN. A rule without end is followed for 400 years.
typedef size_t (*ZoneReader)(const char *name, ZoneChange *changes, size_t capacity);
