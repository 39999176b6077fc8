// What a scan or an exchange may ask of the aggregate that follows it.
#pragma once

#include "exec/exchange.h"
#include "exec/operator.h"

// Whether the statistics of a split tell all that its rows would add.
bool aggregate_can_answer(const Stage *aggregate, const ScanNode *scan,
                          const Statistics *statistics);

// Adds that, as a partial state.
MUST_USE Status aggregate_answer(Stage *aggregate, const ScanNode *scan,
                                 const Statistics *statistics);

// Adds what the partial phase has sent.
MUST_USE Status aggregate_merge(Stage *aggregate, ChannelRows sent, Arena *scratch);
