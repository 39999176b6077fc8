#include "server/http/console.h"

#include "server/http/reply.h"

// Defines `name` as a C string with the file's text.
#define EMBED(name, file)                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" CONSOLE_FOLDER "/" file \
            "\"\n.byte 0\n.popsection");                                           \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(console_page, "index.html");
EMBED(console_style, "console.css");
EMBED(console_script, "console.js");
EMBED(console_chart_script, "chart.js");
EMBED(console_client_script, "client.js");
EMBED(console_editor_script, "editor.js");
EMBED(console_views_script, "views.js");
EMBED(console_icon, "icon.svg");

#define SCRIPT_TYPE "text/javascript; charset=utf-8"

static const struct {
    const char *name;
    const char *type;
    const char *text;
} files[] = {
    {"", "text/html; charset=utf-8", console_page},
    {"console.css", "text/css; charset=utf-8", console_style},
    {"console.js", SCRIPT_TYPE, console_script},
    {"chart.js", SCRIPT_TYPE, console_chart_script},
    {"client.js", SCRIPT_TYPE, console_client_script},
    {"editor.js", SCRIPT_TYPE, console_editor_script},
    {"views.js", SCRIPT_TYPE, console_views_script},
    {"icon.svg", "image/svg+xml", console_icon},
};

// Trusted types make the browser refuse any string that would become markup.
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

Fault handle_console(Request *request) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (str_equal(request->id, str_from(files[i].name))) {
            Response *response = response_of_bytes(str_from(files[i].text), files[i].type);
            return reply_send(request, MHD_HTTP_OK,
                              response_with_header(response, "Content-Security-Policy", policy));
        }
    }
    return REFUSE(&request->error, FAULT_NOT_FOUND, "the console has no [%.*s]",
                  STR_ARGS(request->id));
}
