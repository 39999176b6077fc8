// Pages as the bodies of messages. They are written and read as Arrow by the code that serves
// users, so a peer's bytes are checked as a file's are.
#pragma once

#include "dist/message.h"
#include "esqlake/plugin.h"
#include "exec/exchange.h"

// What is needed to write or read the channels of one exchange.
typedef struct {
    Context *context;
    Channels channels;
    WriterConfig *configs; // of each channel
    SourceConfig reading;
    const FormatReader *reader;
} PageCodec;

// `reader` is that of Arrow; it may be NULL if nothing will be read.
MUST_USE Status page_codec_init(PageCodec *codec, Context *context, const Channels *channels,
                                const FormatReader *reader, Arena *arena);

MUST_USE Status pages_open_encoder(const PageCodec *codec, uint32_t channel, Encoder **encoder);

// Appends a whole message. Owns the chunk, which is from such an encoder.
MUST_USE Status pages_append_message(const PageCodec *codec, uint32_t channel, uint32_t partition,
                                     Chunk *chunk, Buffer *messages, Error *error);

// `owned` is NULL, or counted memory that is freed with the delivery, or at once on failure.
MUST_USE Status pages_deliver(const PageCodec *codec, uint32_t channel, Str body, void *owned,
                              Delivery **delivery, Error *error);
