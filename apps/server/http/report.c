#include "server/http/report.h"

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
    if (json_object_update_new(report, report_so_far(job)) ||
        (profile && json_object_set_new(report, "profile", json_loads(profile, 0, NULL)))) {
        json_decref(report);
        return NULL;
    }
    return report;
}
