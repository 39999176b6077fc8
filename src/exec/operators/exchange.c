// Produces the pages that other processes have sent. Each delivery is a split.
#include "exec/exchange.h"

#include "exec/aggregate.h"

static const ExchangeNode *node_of(const Operator *op) {
    return &op->step->node->exchange;
}

static Status exchange_create(Operator *op, UNUSED Error *error) {
    op->execution->scanned_rows = UINT64_MAX;
    return STATUS_OK;
}

static void exchange_destroy(Operator *op) {
    node_of(op)->inbox->stop(node_of(op)->inbox);
}

static Status exchange_claim(Stage *stage, bool *claimed) {
    Inbox *inbox = node_of(stage->op)->inbox;
    Delivery **delivery = stage->state;
    for (bool has_ended = false; !*delivery && !has_ended && !driver_should_stop(stage->driver);) {
        TRY(context_check(stage->op->execution->context));
        TRY(inbox->next(inbox, delivery, &has_ended, stage->driver->error));
    }
    *claimed = *delivery != NULL;
    return STATUS_OK;
}

static Status emit_pages(Stage *stage, Delivery *delivery) {
    const ExchangeNode *node = node_of(stage->op);
    Driver *driver = stage->driver;
    for (;;) {
        Page page;
        ChannelRows rows;
        TRY(context_check(driver->execution->context));
        TRY(driver_start_page(driver, 0, &page));
        TRY(delivery->read(delivery, page.arena, &rows, driver->error));
        if (rows.rows == 0) {
            return STATUS_OK;
        }
        if (node->brings_states) {
            stage->profile.rows_out += rows.rows;
            TRY(aggregate_merge(stage->next, rows, page.arena));
            continue;
        }
        page.rows = rows.rows;
        for (size_t i = 0; i < rows.width; i++) {
            page_set(&page, node->columns.items[i]->slot, rows.columns[i]);
        }
        TRY(stage_emit(stage, &page));
    }
}

static void close_delivery(Stage *stage) {
    Delivery **delivery = stage->state;
    if (*delivery) {
        (*delivery)->close(*delivery);
        *delivery = NULL;
    }
}

static Status exchange_produce(Stage *stage) {
    Status status = emit_pages(stage, *(Delivery **)stage->state);
    close_delivery(stage);
    return status;
}

const OperatorClass exchange_operator = {
    .create = exchange_create,
    .destroy = exchange_destroy,
    .producer_size = sizeof(Delivery *),
    .claim = exchange_claim,
    .produce = exchange_produce,
    .close_producer = close_delivery,
};
