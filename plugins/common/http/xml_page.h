// Reads a page of a listing in XML, whose elements each service names in its own way.
#pragma once

#include "common/http/service.h"
#include "common/http/xml.h"

// The paths of elements, below the root.
typedef struct {
    const char *service; // for messages
    const char *root;
    const char *token;
    const char *folder; // the name of one
    const char *object; // holds the next four
    const char *key;
    const char *size;
    const char *modified;
    const char *version;
} PageElements;

// `other` sees the remaining elements, by their paths below the root. If it returns STATUS_ENOUGH
// inside an object, that object is left out.
MUST_USE Status xml_page_parse(Str body, const PageElements *elements, XmlVisitor other,
                               void *state, Arena *arena, ListingPage *page, Error *error);
