// Which rows feed each aggregate of a STATS.
//
// Most aggregates take their inputs straight from the page. One that must see each value once
// (COUNT_DISTINCT) has the page's keys and values go to a second aggregation, which only
// groups by them; at the end its groups are fed to the first. So repeats are removed in parallel,
// and on disk when need be, by the same code as everything else.
//
// Where the STATS is cut in two, each feed is a channel between the halves. That of the direct feed
// carries saved states; a distinct feed's, its groups; and an aggregate whose states cannot leave
// their process has a feed whose rows are sent as they are.
#pragma once

#include "exec/exchange.h"
#include "exec/grouping/group_table.h"
#include "plan/logical.h"

enum { DIRECT_FEED = 0 };

typedef struct {
    ExprList inputs; // whose values follow the keys in its rows
    bool is_distinct;
    GroupLayout groups; // of the direct feed, and of a distinct one
} FeedPlan;

typedef struct {
    LIST(FeedPlan) feeds;
    bool direct_is_idle; // every aggregate has another feed, and those bring all the groups
} AggregateLayout;

MUST_USE Status aggregate_lay_out(const AggregateNode *node, Arena *arena, AggregateLayout *layout);

// What the partial phase sends to the final one. Each channel starts with the keys.
MUST_USE Status aggregate_channels(const AggregateNode *node, Arena *arena, Channels *channels);

// Between saved states as a table has them, and as they are sent: without those of other feeds.
MUST_USE Status states_for_sending(const GroupLayout *layout, FeedRows *states, Arena *arena);
MUST_USE Status states_from_sent(const GroupLayout *layout, FeedRows *states, Arena *arena);
