#include "source/obstacle.h"

#include "source/location.h"
#include "source/table.h"

bool option_is_secret(Option option) {
    static const char *const words[] = {"key",        "token",  "secret",           "password",
                                        "credential", "header", "connection_string"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(option.key, words[i])) {
            return true;
        }
    }
    return strstr(option.value, "://") && strpbrk(option.value, "@?");
}

// In an Azure URL, what stands before the @ is a container.
static bool has_secret_in_url(Str url) {
    Str scheme = location_scheme(url), host = STR_EMPTY;
    if (scheme.length && !str_starts_with(scheme, STR("abfs")) &&
        !str_starts_with(scheme, STR("wasb"))) {
        Str rest = str_slice(url, scheme.length + strlen("://"), url.length);
        str_split(&rest, '/', &host);
    }
    return location_without_query(url).length < url.length || str_contains(host, '@');
}

// Such a name means another file in each process.
static bool is_private(const char *location) {
    Str path;
    return location_is_local(str_from(location), &path) &&
           (str_is(path, "-") || str_starts_with(path, STR("/proc/")) ||
            str_starts_with(path, STR("/dev/fd/")) || str_starts_with(path, STR("/dev/std")));
}

bool member_is_relative(const Member *member) {
    Str path;
    return !member->dataset->config.cluster &&
           location_is_local(str_from(member->info.location), &path) &&
           !str_starts_with(path, STR("/"));
}

// Whether the query gives it any option that says how to connect; or else, one that is a secret.
static bool connects_by_query(const Member *member, bool secretly) {
    const Options *options = &member->dataset->config.options;
    for (size_t i = member->dataset->definition->settings.count; i < options->count; i++) {
        if (!member_reads_by_option(member, options->items[i].key) &&
            (!secretly || option_is_secret(options->items[i]))) {
            return true;
        }
    }
    return false;
}

// Those of a catalog dataset are not in the query.
static bool has_secret_in_resources(const Dataset *dataset) {
    for (size_t i = 0; !dataset->definition->name.length && i < dataset->resources.count; i++) {
        Str rest = dataset->resources.items[i].text;
        if (has_secret_in_url(str_trim(rest))) {
            return true;
        }
        for (Str item; str_split(&rest, ',', &item);) {
            if (has_secret_in_url(str_trim(item))) {
                return true;
            }
        }
    }
    return false;
}

bool table_has_credentials_in_query(const Source *table) {
    const Merged *merged = table_merged(table);
    for (size_t i = 0; i < merged->parts.count; i++) {
        const Member *member = merged->parts.items[i].member;
        bool is_first = !i || member->dataset != merged->parts.items[i - 1].member->dataset;
        if (connects_by_query(member, true) ||
            (is_first && has_secret_in_resources(member->dataset))) {
            return true;
        }
    }
    return false;
}

static const char *member_obstacle(const Merged *merged, const Member *member,
                                   bool nodes_trust_query) {
    if (member_is_pipe(member) || is_private(member->info.location)) {
        return "it is a pipe";
    }
    if (has_secret_in_url(str_from(member->info.location))) {
        return "its URL holds credentials";
    }
    if (!nodes_trust_query && connects_by_query(member, false)) {
        return "the query says how to connect, which data nodes leave to their catalog";
    }
    if (member->source->has_files && merged->metadata.count && member_is_relative(member)) {
        return "its files would have other paths on a node";
    }
    bool can_reopen = !member->factory || (member->factory->reopen && member->source->divide);
    return can_reopen ? NULL : "it cannot be divided";
}

const char *table_obstacle(const Source *table, bool nodes_trust_query) {
    const Merged *merged = table_merged(table);
    const char *obstacle = NULL;
    for (size_t i = 0; i < merged->parts.count && !obstacle; i++) {
        obstacle = member_obstacle(merged, merged->parts.items[i].member, nodes_trust_query);
    }
    return obstacle;
}
