// Inputs that a client sends to the Flight SQL server. Each meets a new server, whose socket is a
// file in the scratch folder.
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/flight/messages.h"
#include "sandbox.h"
#include "server/job.h"
#include "target.h"

enum { FRAME_HEADER_BYTES = 9, MAX_FRAME_BYTES = 1 << 14 };
enum { FRAME_DATA = 0, FRAME_HEADERS = 1, FRAME_RESET = 3 };
enum { END_STREAM = 1, END_HEADERS = 4 };

// With settings and an update that open both windows wide.
#define PREFACE                        \
    "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" \
    "\0\0\6\4\0\0\0\0\0\0\4\x7F\0\0\0" \
    "\0\0\4\x08\0\0\0\0\0\x7F\0\0\0"

// The server may have hung up already.
static void send_bytes(int client, Str bytes) {
    (void)send(client, bytes.data, bytes.length, MSG_NOSIGNAL);
}

// False at the end of the input. libFuzzer's signals interrupt reads.
static bool receive_bytes(int client, void *bytes, size_t size) {
    ssize_t count = 1;
    for (size_t done = 0; done < size && count > 0; done += (size_t)count) {
        count = TEMP_FAILURE_RETRY(read(client, (char *)bytes + done, size - done));
    }
    return count > 0;
}

static void converse(void (*talk)(int client, Str input), Str input) {
    enum { NANOS = 1000000000 };
    Server server = {.engine = sandbox_engine(),
                     .limits = {.body_bytes = 1 << 20,
                                .connections = 1,
                                .running = 4,
                                .rows = 10000,
                                .query_nanos = (uint64_t)60 * NANOS,
                                .idle_nanos = (uint64_t)60 * NANOS},
                     .admission = admission_create()};
    struct sockaddr_un address = {AF_UNIX, "socket"};
    (void)unlink(address.sun_path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(server.admission && listener >= 0 && client >= 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(listener, 1) == 0);
    REQUIRE(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    void *state;
    REQUIRE(flight_front_end.start(&server, listener, &state, &(Error){0}) == STATUS_OK);

    send_bytes(client, STR(PREFACE));
    talk(client, input);
    REQUIRE(shutdown(client, SHUT_WR) == 0);
    for (char ignored[4096]; receive_bytes(client, ignored, sizeof ignored);) {
    }
    close(client);
    admission_close(server.admission);
    admission_interrupt_all(server.admission);
    flight_front_end.stop(state);
    admission_destroy(server.admission);
    sandbox_note_outcome(ESQLAKE_OK, NULL);
}

// The input is HTTP/2 frames.
static void run_frames(UNUSED const Target *self, Str input) {
    converse(send_bytes, input);
}

static void send_frame(int client, char type, char flags, Str body) {
    char header[FRAME_HEADER_BYTES] = {
        0, (char)(body.length >> 8), (char)body.length, type, flags, [8] = 1};
    send_bytes(client, (Str){header, sizeof header});
    send_bytes(client, body);
}

// In HPACK: POST, http, an authority, the path and the content type.
static void send_headers(int client, uint8_t choice) {
    static const char *const methods[] = {"Handshake", "ListFlights",    "GetFlightInfo",
                                          "GetSchema", "PollFlightInfo", "DoGet",
                                          "DoPut",     "DoAction",       "ListActions"};
    const char *method = methods[choice % COUNT_OF(methods)];
    char block[128];
    int length = snprintf(block, sizeof block,
                          "\x83\x86\1\1x\4%c" FLIGHT_SERVICE "%s\x0F\x10\020application/grpc",
                          (int)(strlen(FLIGHT_SERVICE) + strlen(method)), method);
    send_frame(client, FRAME_HEADERS, END_HEADERS, (Str){block, (size_t)length});
}

static void await_verdict(int client) {
    static char body[MAX_FRAME_BYTES];
    uint8_t header[FRAME_HEADER_BYTES];
    do {
        REQUIRE(receive_bytes(client, header, sizeof header) && header[3] != FRAME_RESET);
        size_t length = __builtin_bswap32(load_u32(header)) >> 8;
        REQUIRE(length <= sizeof body && receive_bytes(client, body, length));
    } while (header[3] != FRAME_HEADERS || !(header[4] & END_STREAM));
}

static void make_call(int client, Str input) {
    send_headers(client, (uint8_t)input.data[0]);
    for (Str rest = str_slice(input, 1, MIN(input.length, MAX_FRAME_BYTES)); rest.length;) {
        const char *end = memmem(rest.data, rest.length, "NEXT", 4);
        size_t length = end ? (size_t)(end - rest.data) : rest.length;
        char prefix[] = {0, 0, 0, (char)(length >> 8), (char)length};
        send_frame(client, FRAME_DATA, 0, (Str){prefix, sizeof prefix});
        send_frame(client, FRAME_DATA, 0, str_slice(rest, 0, length));
        rest = str_slice(rest, MIN(length + 4, rest.length), rest.length);
    }
    send_frame(client, FRAME_DATA, END_STREAM, STR_EMPTY);
    await_verdict(client);
}

// The input is a byte for the method, then its messages with "NEXT" between them.
static void run_call(UNUSED const Target *self, Str input) {
    if (input.length) {
        converse(make_call, input);
    }
}

const Target server_targets[] = {
    {.name = "grpc", .run = run_frames},
    {.name = "flight", .run = run_call},
    {0},
};
