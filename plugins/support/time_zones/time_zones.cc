// Lists a time zone's changes of offset through cctz. See base/zone_database.h.
#include <cctz/time_zone.h>

#include <cstdio>
#include <new>

#include "base/zone_database.h"

extern "C" __attribute__((visibility("default"))) size_t
esqlake_read_zone(const char *name, ZoneChange *changes, size_t capacity) try {
    cctz::time_zone zone;
    if (!cctz::load_time_zone(name, &zone)) {
        return 0;
    }
    auto moment = cctz::time_point<cctz::seconds>::min();
    for (size_t count = 0;; count++) {
        if (count < capacity) {
            auto clock = zone.lookup(moment);
            ZoneChange &change = changes[count];
            change.start = moment.time_since_epoch().count();
            change.offset = clock.offset;
            (void)snprintf(change.abbreviation, sizeof change.abbreviation, "%s", clock.abbr);
        }
        cctz::time_zone::civil_transition next;
        if (!zone.next_transition(moment, &next)) {
            return count + 1;
        }
        moment = zone.lookup(next.to).trans;
    }
} catch (const std::bad_alloc &) {
    return 0;
}
