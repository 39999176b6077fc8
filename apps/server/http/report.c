#include "server/http/report.h"

#include "base/json_parse.h"

#include "server/http/reply.h"

json_t *report_so_far(const Job *job) {
    json_t *warnings = json_array();
    const char *warning;
    for (size_t i = 0; (warning = esqlake_query_warning(job->query, i)); i++) {
        if (json_array_append_new(warnings, json_of_text(str_from(warning)))) {
            json_decref(warnings);
            return NULL;
        }
    }
    if (!json_array_size(warnings)) {
        json_decref(warnings);
        return json_object();
    }
    return json_pack("{so}", "warnings", warnings);
}

json_t *report_of(const Job *job) {
    const char *profile = esqlake_query_profile(job->query);
    json_t *report =
        json_pack("{sI sb sI}", "took", (json_int_t)(job->nanos / 1000000), "is_partial",
                  esqlake_query_is_partial(job->query), "documents_found",
                  (json_int_t)esqlake_query_progress(job->query).rows_read);
    json_t *parsed;
    if (json_object_update_new(report, report_so_far(job)) ||
        (profile && (json_parse(str_from(profile), 0, &parsed, NULL) ||
                     json_object_set_new(report, "profile", parsed)))) {
        json_decref(report);
        return NULL;
    }
    return report;
}
