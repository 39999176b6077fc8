// Functions on IP addresses.
#include "functions/network.h"

#include "base/number.h"
#include "functions/multivalue/cells.h"
#include "functions/strings/parameters.h"

enum { V4_BITS = 32, V6_BITS = 128 };

// A null's slot may be shorter, but it is padded.
static inline Address address_read(const void *bytes) {
    return (Address)__builtin_bswap64(load_u64(bytes)) << 64 |
           __builtin_bswap64(load_u64((const char *)bytes + 8));
}

static inline Address prefix_mask(int64_t bits) {
    return bits ? ~(Address)0 << (V6_BITS - bits) : 0;
}

static inline bool network_holds(Network network, Address address) {
    return (address & network.mask) == network.base;
}

bool network_parse(Str text, Network *network) {
    const char *slash = memchr(text.data, '/', text.length);
    Str host = str_slice(text, 0, slash ? (size_t)(slash - text.data) : text.length);
    int64_t most = memchr(host.data, ':', host.length) ? V6_BITS : V4_BITS;
    int64_t bits = most;
    uint8_t bytes[IP_BYTES];
    if (!ip_parse(host, LEADING_ZEROS_REJECT, bytes) ||
        (slash && !parse_int64(str_slice(text, host.length + 1, text.length), &bits)) || bits < 0 ||
        bits > most) {
        return false;
    }
    network->mask = prefix_mask(bits + V6_BITS - most);
    network->base = address_read(bytes) & network->mask;
    return true;
}

// ---- Lists of networks

// Some networks, or all that lies outside them.
typedef struct {
    LIST(Network) networks;
    bool outside;
} Zone;

typedef LIST(Zone) ZoneList;

#define LOOPBACK "127.0.0.0/8 ::1"
#define UNSPECIFIED "0.0.0.0 ::"
#define PRIVATE "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fd00::/8"
#define LINK_LOCAL_UNICAST "169.254.0.0/16 fe80::/10"
#define MULTICAST "224.0.0.0/4 ff00::/8"
#define LINK_LOCAL_MULTICAST "224.0.0.0/24 ff02::/16 ff12::/16"
#define INTERFACE_LOCAL_MULTICAST "ff01::/16 ff11::/16"
#define NEVER_ROUTED LOOPBACK " " UNSPECIFIED " " LINK_LOCAL_UNICAST " 255.255.255.255"

static const struct {
    const char *name;
    const char *networks;
    bool outside;
} named_zones[] = {
    {"loopback", LOOPBACK, false},
    {"unspecified", UNSPECIFIED, false},
    {"private", PRIVATE, false},
    {"link_local_unicast", LINK_LOCAL_UNICAST, false},
    {"multicast", MULTICAST, false},
    {"link_local_multicast", LINK_LOCAL_MULTICAST, false},
    {"interface_local_multicast", INTERFACE_LOCAL_MULTICAST, false},
    {"unicast", NEVER_ROUTED " " MULTICAST, true},
    {"global_unicast", NEVER_ROUTED " " MULTICAST, true},
    {"public", NEVER_ROUTED " " PRIVATE " " LINK_LOCAL_MULTICAST " " INTERFACE_LOCAL_MULTICAST,
     true},
};

// STATUS_BAD_DATA, with no message, if the text is neither a name nor a network.
static Status zone_parse(Str text, Arena *arena, Zone *zone) {
    *zone = (Zone){0};
    Network network;
    if (network_parse(text, &network)) {
        return LIST_PUSH(arena, &zone->networks, network);
    }
    for (size_t i = 0; i < COUNT_OF(named_zones); i++) {
        Str rest = str_from(named_zones[i].networks);
        for (Str piece; str_is(text, named_zones[i].name) && str_split(&rest, ' ', &piece);) {
            zone->outside = named_zones[i].outside;
            TRY(network_parse(piece, &network) ? LIST_PUSH(arena, &zone->networks, network)
                                               : STATUS_BAD_DATA);
        }
    }
    return zone->networks.count ? STATUS_OK : STATUS_BAD_DATA;
}

static inline bool zone_holds(const Zone *zone, Address address) {
    bool inside = false;
    for (size_t i = 0; i < zone->networks.count; i++) {
        inside |= network_holds(zone->networks.items[i], address);
    }
    return inside != zone->outside;
}

// ---- CIDR_MATCH

static Status match_known_networks(Call *call) {
    const Str *addresses = CALL_ARG(call, 0, Str);
    Zone zone = *(const Zone *)call->bound;
    uint8_t *restrict results = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        results[row] = zone_holds(&zone, address_read(addresses[row].data));
    }
    return STATUS_OK;
}

static Status match_varying_networks(Call *call) {
    uint8_t *results = call->values;
    FOR_EACH_ROW (call, row) {
        results[row] = false;
        for (size_t i = 1; i < call->arg_count; i++) {
            Network network;
            if (network_parse(CALL_ARG(call, i, Str)[row], &network)) {
                results[row] |=
                    network_holds(network, address_read(CALL_ARG(call, 0, Str)[row].data));
            } else {
                call_fail(call, row, "not a CIDR block");
            }
        }
    }
    return STATUS_OK;
}

static Status bind_cidr_match(Binding *binding, Error *error) {
    Zone *zone;
    TRY_ALLOC(binding->bound = zone = ARENA_NEW(binding->arena, Zone));
    for (size_t i = 1; i < binding->arg_count; i++) {
        Str text;
        Network network;
        if (!binding_string(binding, i, &text)) {
            continue;
        }
        if (!network_parse(text, &network)) {
            return FAIL_AT(error, binding->place, "[%.*s] is not a CIDR block, such as 10.0.0.0/8",
                           STR_ARGS(text));
        }
        TRY(LIST_PUSH(binding->arena, &zone->networks, network));
    }
    if (zone->networks.count == binding->arg_count - 1) {
        binding->kernel = match_known_networks;
        binding->input_count = 1;
    }
    return STATUS_OK;
}

// ---- The others

static Status ip_prefix(Call *call) {
    const Str *addresses = CALL_ARG(call, 0, Str);
    Str *results = call->values;
    uint8_t *bytes;
    TRY_ALLOC(bytes = arena_alloc(call->arena, (size_t)call->rows * IP_BYTES));
    FOR_EACH_ROW (call, row) {
        int32_t v4_bits = CALL_ARG(call, 1, int32_t)[row];
        int32_t v6_bits = CALL_ARG(call, 2, int32_t)[row];
        if (v4_bits < 0 || v4_bits > V4_BITS || v6_bits < 0 || v6_bits > V6_BITS) {
            call_fail(call, row, "a prefix length must be 0 to 32 for IPv4, and 0 to 128 for IPv6");
            continue;
        }
        bool is_v4 = ip_is_v4((const uint8_t *)addresses[row].data);
        address_write(address_read(addresses[row].data) &
                          prefix_mask(is_v4 ? V6_BITS - V4_BITS + v4_bits : v6_bits),
                      bytes);
        results[row] = (Str){(const char *)bytes, IP_BYTES};
        bytes += IP_BYTES;
    }
    return STATUS_OK;
}

// Leaves the list empty if a value is malformed.
static Status read_zones(Cell cell, Arena *arena, ZoneList *zones) {
    zones->count = 0;
    for (uint32_t i = 0; i < cell.count; i++) {
        Zone zone;
        Status status = zone_parse(cell_value(cell, i).str, arena, &zone);
        if (status == STATUS_BAD_DATA) {
            zones->count = 0;
            break;
        }
        TRY(status);
        TRY(LIST_PUSH(arena, zones, zone));
    }
    return STATUS_OK;
}

static bool is_internal(ZoneList zones, Str address) {
    bool internal = false;
    for (size_t i = 0; i < zones.count; i++) {
        internal |= zone_holds(&zones.items[i], address_read(address.data));
    }
    return internal;
}

static Status network_direction(Call *call) {
    enum { NAME_MAX_BYTES = 8 };
    // By whether the source, and then the destination, is internal.
    static const char names[2][2][NAME_MAX_BYTES + MEMORY_PADDING] = {{"external", "inbound"},
                                                                      {"outbound", "internal"}};
    Str *results = call->values;
    ZoneList zones = {0};
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell networks = vector_cell(call->args[2], row);
        if (row == 0 || !call_arg_is_constant(call, 2)) {
            TRY(read_zones(networks, call->arena, &zones));
        }
        Value source;
        Value destination;
        if (!networks.count || !call_single_value(call, 0, row, &source) ||
            !call_single_value(call, 1, row, &destination)) {
            call->nulls[row] = 1;
        } else if (zones.count == 0) {
            call_fail(call, row, "an internal network is neither a CIDR block nor a known name");
        } else {
            results[row] = str_from(
                names[is_internal(zones, source.str)][is_internal(zones, destination.str)]);
        }
    }
    return STATUS_OK;
}

// clang-format off
// Files have no type for addresses, so a string will do.
#define IP_PARAMETER {.types = TYPE_BIT(TYPE_IP) | TYPES_STRING, .as = TYPE_IP}
// clang-format on

static const Function functions[] = {
    {
        .name = "cidr_match",
        .usage = "CIDR_MATCH(ip, block, ...)",
        .doc = "Whether an address lies in any of the blocks.",
        SIGNATURES({.parameters = {IP_PARAMETER, STRING_PARAMETER},
                    .variadic = true,
                    .returns = TYPE_BOOLEAN,
                    .kernel = match_varying_networks}),
        .bind = bind_cidr_match,
    },
    {
        .name = "ip_prefix",
        .usage = "IP_PREFIX(ip, v4_bits, v6_bits)",
        .doc = "An address with only its first bits kept.",
        SIGNATURES({.parameters = {IP_PARAMETER, INTEGER_PARAMETER, INTEGER_PARAMETER},
                    .returns = TYPE_IP,
                    .kernel = ip_prefix}),
    },
    {
        .name = "network_direction",
        .aliases = "netdir",
        .usage = "NETWORK_DIRECTION(source, destination, internal_networks)",
        .doc = "inbound, outbound, internal or external, given blocks or names such as private.",
        SIGNATURES({.parameters = {IP_PARAMETER, IP_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = network_direction}),
        .input = TAKES_WHOLE_CELLS,
    },
};

const FunctionFamily network_functions = FUNCTION_FAMILY("IP addresses", functions);
