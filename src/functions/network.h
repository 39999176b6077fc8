// Blocks of IP addresses.
#pragma once

#include "data/ip.h"

// An address as one number, with IPv4 mapped into IPv6.
typedef unsigned __int128 Address;

typedef struct {
    Address base;
    Address mask;
} Network;

// CIDR notation, or a single address.
bool network_parse(Str text, Network *network);

static inline void address_write(Address address, uint8_t bytes[IP_BYTES]) {
    uint64_t halves[] = {__builtin_bswap64((uint64_t)(address >> 64)),
                         __builtin_bswap64((uint64_t)address)};
    memcpy(bytes, halves, IP_BYTES);
}
