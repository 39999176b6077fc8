#include "vending.h"

#include "base/number.h"
#include "common/http/credentials.h"

typedef enum { CLOUD_NONE, CLOUD_AMAZON, CLOUD_GOOGLE, CLOUD_AZURE } Cloud;

// What a catalog calls the options of the stores. Azure's end in the account or its host.
static const struct {
    Cloud cloud;
    bool is_secret;
    const char *property;
    const char *option; // NULL for the time when the secrets expire
} properties[] = {
    {CLOUD_AMAZON, true, "s3.access-key-id", "access_key"},
    {CLOUD_AMAZON, true, "s3.secret-access-key", "secret_key"},
    {CLOUD_AMAZON, true, "s3.session-token", "session_token"},
    {CLOUD_AMAZON, true, "s3.session-token-expires-at-ms", NULL},
    {CLOUD_AMAZON, false, "s3.endpoint", "endpoint"},
    {CLOUD_AMAZON, false, "client.region", "region"},
    {CLOUD_AMAZON, false, "s3.region", "region"},
    {CLOUD_GOOGLE, true, "gcs.oauth2.token", "access_token"},
    {CLOUD_GOOGLE, true, "gcs.oauth2.token-expires-at", NULL},
    {CLOUD_GOOGLE, false, "gcs.service.host", "endpoint"},
    {CLOUD_AZURE, true, "adls.sas-token", "sas_token"},
    {CLOUD_AZURE, true, "adls.sas-token-expires-at-ms", NULL},
};

// With any of these, the user's secrets replace all the catalog's.
static const char *const own_secrets[] = {"access_key", "access_token", "credentials",
                                          "key",        "sas_token",    "connection_string"};

typedef struct Vendor Vendor;

// The options under one prefix.
typedef struct {
    Lender lender;
    Vendor *vendor;
    Str prefix; // empty for the table's own configuration
    Options options;
    int64_t expires;
} Loan;

struct Vendor {
    RestCatalog *catalog;
    pthread_mutex_t lock; // for the catalog, its arena and the loans
    Loan *loans;
    size_t loan_count;
};

// ---- Options

static Cloud cloud_of(Str location) {
    if (str_starts_with(location, STR("s3"))) {
        return CLOUD_AMAZON;
    }
    if (str_starts_with(location, STR("gs")) || str_starts_with(location, STR("gcs"))) {
        return CLOUD_GOOGLE;
    }
    bool is_azure =
        str_starts_with(location, STR("abfs")) || str_starts_with(location, STR("wasb"));
    return is_azure ? CLOUD_AZURE : CLOUD_NONE;
}

// An address on Azure is scheme://container@account.HOST/path.
static const json_t *find_property(const json_t *layer, const char *property, Str location) {
    if (cloud_of(location) != CLOUD_AZURE) {
        return json_object_get(layer, property);
    }
    Str host = url_authority(location.data), container, account;
    if (!str_split(&host, '@', &container) || !host.data) {
        return NULL;
    }
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)layer, key, value) {
        Str ending = str_from(key), rest = host;
        size_t length = strlen(property);
        if (str_starts_with(ending, str_from(property)) && key[length] == '.') {
            ending = str_slice(ending, length + 1, ending.length);
            if (str_equal(ending, host) ||
                (str_split(&rest, '.', &account) && str_equal(ending, account))) {
                return value;
            }
        }
    }
    return NULL;
}

static Status add_layer(Loan *loan, const json_t *layer, Str location) {
    const RestCatalog *catalog = loan->vendor->catalog;
    bool has_own_secrets = false;
    for (size_t i = 0; i < COUNT_OF(own_secrets); i++) {
        has_own_secrets |= options_get(catalog->options, own_secrets[i]) != NULL;
    }
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        Str value = json_str(find_property(layer, properties[i].property, location));
        if (!value.length || properties[i].cloud != cloud_of(location) ||
            (properties[i].is_secret && has_own_secrets)) {
            continue;
        }
        Option option = {.key = properties[i].option};
        if (option.key) {
            TRY_ALLOC(option.value = arena_c_string(catalog->arena, value));
            TRY(LIST_PUSH(catalog->arena, &loan->options, option));
        } else if (!parse_int64(value, &loan->expires) || loan->expires < 0) {
            loan->expires = 0;
        }
    }
    return STATUS_OK;
}

// Later options override earlier ones. The catalog's token is no store's business.
static Status fill_loan(Loan *loan, const json_t *reply) {
    const RestCatalog *catalog = loan->vendor->catalog;
    const json_t *credentials = json_object_get(reply, "storage-credentials"), *own = NULL;
    for (size_t i = 0; !own && i < json_array_size(credentials); i++) {
        const json_t *each = json_array_get(credentials, i);
        own = str_equal(json_str_at(each, "prefix"), loan->prefix) ? each : NULL;
    }
    // A prefix may be as short as a scheme, and then the table's location says more.
    Str location = json_str_at(json_object_get(reply, "metadata"), "location");
    location = str_starts_with(location, loan->prefix) ? location : loan->prefix;
    const json_t *layers[] = {catalog->defaults, catalog->overrides,
                              json_object_get(reply, "config"), json_object_get(own, "config")};
    loan->options = (Options){0};
    loan->expires = 0;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        TRY(add_layer(loan, layers[i], location));
    }
    for (size_t i = 0; i < catalog->options->count; i++) {
        Option option = catalog->options->items[i];
        TRY(strcmp(option.key, "token") ? LIST_PUSH(catalog->arena, &loan->options, option)
                                        : STATUS_OK);
    }
    return STATUS_OK;
}

// ---- Renewal

// Loading the table is the one way to get credentials that every catalog has.
static Status renew_loans(Vendor *vendor, Error *error) {
    Arena scratch = {.budget = vendor->catalog->arena->budget};
    json_t *reply;
    Status status = catalog_load_table(vendor->catalog, &scratch, &reply, error);
    for (size_t i = 0; !status && i < vendor->loan_count; i++) {
        status = fill_loan(&vendor->loans[i], reply);
    }
    arena_free(&scratch);
    return error_prefix(error, status, "renewing the catalog's credentials");
}

static Status lend(Lender *self, Options *options, int64_t *expires, Error *error) {
    Loan *loan = (Loan *)self;
    pthread_mutex_lock(&loan->vendor->lock);
    bool is_stale = loan->expires && loan->expires <= MAX(*expires, wall_clock_millis());
    Status status = is_stale ? renew_loans(loan->vendor, error) : STATUS_OK;
    *options = loan->options;
    *expires = loan->expires;
    pthread_mutex_unlock(&loan->vendor->lock);
    return status;
}

Status vending_grant(RestCatalog *catalog, const json_t *reply, TableStorage *storage) {
    const json_t *credentials = json_object_get(reply, "storage-credentials");
    Vendor *vendor;
    TRY_ALLOC(vendor = ARENA_NEW(catalog->arena, Vendor));
    *vendor = (Vendor){.catalog = catalog,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .loan_count = json_array_size(credentials) + 1};
    TRY_ALLOC(vendor->loans = ARENA_ARRAY(catalog->arena, Loan, vendor->loan_count));
    for (size_t i = 0; i < vendor->loan_count; i++) {
        Loan *loan = &vendor->loans[i];
        *loan =
            (Loan){{lend}, vendor, .prefix = json_str_at(json_array_get(credentials, i), "prefix")};
        TRY(fill_loan(loan, reply));
        Grant grant = {loan->prefix, loan->options, loan->expires ? &loan->lender : NULL};
        TRY(LIST_PUSH(catalog->arena, &storage->grants, grant));
    }
    return STATUS_OK;
}
