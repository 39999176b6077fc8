#include "common/http/xml.h"

#include <expat.h>

#include "base/buffer.h"

typedef struct {
    XML_Parser parser;
    Buffer path;
    Buffer text;
    XmlVisitor visit;
    void *state;
    Status status;
    Error *error;
} XmlWalk;

static void settle(XmlWalk *walk, Status status) {
    if (status && !walk->status) {
        walk->status = status;
        XML_StopParser(walk->parser, false);
    }
}

static void enter_element(void *state, const char *name, UNUSED const char **attributes) {
    XmlWalk *walk = state;
    walk->text.length = 0;
    settle(walk, buffer_printf(&walk->path, "/%s", name));
}

static void leave_element(void *state, const char *name) {
    XmlWalk *walk = state;
    if (!walk->status) {
        settle(walk, walk->visit(walk->state, buffer_str(&walk->path), buffer_str(&walk->text),
                                 walk->error));
        walk->path.length -= strlen(name) + 1;
        walk->text.length = 0;
    }
}

static void take_text(void *state, const char *text, int length) {
    XmlWalk *walk = state;
    settle(walk, buffer_append(&walk->text, text, (size_t)length));
}

Status xml_walk(Str document, Budget *budget, XmlVisitor visit, void *state, Error *error) {
    XmlWalk walk = {.path.budget = budget,
                    .text.budget = budget,
                    .visit = visit,
                    .state = state,
                    .error = error};
    TRY_ALLOC(walk.parser = XML_ParserCreate(NULL));
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, enter_element, leave_element);
    XML_SetCharacterDataHandler(walk.parser, take_text);
    if (!XML_Parse(walk.parser, document.data, (int)document.length, true) && !walk.status) {
        walk.status = FAIL(error, STATUS_IO, "the server's reply is not valid XML: %s",
                           XML_ErrorString(XML_GetErrorCode(walk.parser)));
    }
    XML_ParserFree(walk.parser);
    buffer_free(&walk.path);
    buffer_free(&walk.text);
    return walk.status;
}
