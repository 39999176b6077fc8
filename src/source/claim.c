#include "source/claim.h"

#include "source/location.h"
#include "source/registry.h"

static bool names_format(const Claim *claim) {
    return claim->format && !str_is(str_from(claim->format), "auto");
}

static Status offer(Claim *claim, TableClue clue) {
    TRY(registry_find_table(claim->registry, clue, &claim->factory, claim->error));
    return claim->factory ? STATUS_ENOUGH : STATUS_OK;
}

Status claim_by_name(Claim *claim) {
    if (!names_format(claim) && strchr(claim->location, '*')) {
        return STATUS_OK;
    }
    Str name = location_without_query(str_from(claim->location));
    return offer(claim, names_format(claim) ? (TableClue){.format = str_from(claim->format)}
                                            : (TableClue){.file_name = name});
}

static Str without_last_slashes(Str location) {
    while (str_ends_with(location, STR("/"))) {
        location.length--;
    }
    return location;
}

static Status is_marker(const Claim *claim, Str folder, bool *is) {
    *is = false;
    return names_format(claim)
               ? STATUS_OK
               : registry_has_marker(claim->registry, location_name(folder), is, claim->error);
}

static Status offer_contents(Claim *claim, Str folder) {
    const char *location;
    ObjectList objects = {0};
    TRY_ALLOC(location = arena_c_string(claim->arena, folder));
    TRY(claim->store->list(claim->store, location, STR_EMPTY, claim->arena, &objects,
                           claim->error));
    for (size_t i = 0; i < objects.count; i++) {
        Str name = str_from(objects.items[i].location);
        TRY(offer(claim, (TableClue){.file_name = name, .marker = location_name(folder)}));
    }
    return STATUS_OK;
}

Status claim_by_marker(Claim *claim, Str folder_met) {
    Str folder = without_last_slashes(folder_met);
    Str parent = without_last_slashes(location_folder(folder));
    bool looks = str_equal(parent, without_last_slashes(str_from(claim->location)));
    TRY(looks ? is_marker(claim, folder, &looks) : STATUS_OK);
    return looks ? offer_contents(claim, folder) : STATUS_OK;
}

Status claim_as_marker(Claim *claim) {
    Str folder = without_last_slashes(str_from(claim->location));
    bool looks;
    TRY(is_marker(claim, folder, &looks));
    Status status = looks ? offer_contents(claim, folder) : STATUS_OK;
    if (status == STATUS_ENOUGH) {
        Str parent = location_folder(folder);
        TRY_ALLOC(claim->location = parent.length ? arena_c_string(claim->arena, parent) : ".");
        return status;
    }
    // It need not be a folder at all, and what is wrong with it comes out when it is listed.
    return STATUS_OK;
}
