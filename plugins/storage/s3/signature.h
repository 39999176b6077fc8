// AWS Signature Version 4.
#pragma once

#include "common/http/credentials.h"
#include "common/http/message.h"

// The URL's path and query must be in canonical form: escaped, and the parameters in order. Only
// the host and the headers that this adds are signed.
MUST_USE Status aws_sign(HttpRequest *request, const Credential *credential, const char *region,
                         const char *service, Arena *arena);
