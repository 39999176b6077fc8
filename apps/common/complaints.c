#include "common/complaints.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int complain(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("error: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return exit_status;
}

int complain_if_failed(EsqlakeStatus status, const EsqlakeError *error) {
    if (!status) {
        return EXIT_SUCCESS;
    }
    return complain(status == ESQLAKE_BAD_USAGE ? EXIT_WRONG_USAGE : EXIT_FAILURE, "%s",
                    error->message);
}
