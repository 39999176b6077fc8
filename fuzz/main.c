// libFuzzer's entry points. It leaves options that start with two dashes to us:
//
//     esqlake-fuzz --target=NAME --folder=FOLDER [libFuzzer's options, with absolute paths]
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sandbox.h"
#include "target.h"

static const Target *target;

static const char *option(char **words, Str prefix) {
    while (*words && !str_starts_with(str_from(*words), prefix)) {
        words++;
    }
    return *words ? *words + prefix.length : NULL;
}

static const Target *find_target(const char *name) {
    static const Target *const families[] = {language_targets, format_targets, codec_targets,
                                             server_targets, cluster_targets};
    for (size_t i = 0; name && i < COUNT_OF(families); i++) {
        for (const Target *entry = families[i]; entry->name; entry++) {
            if (strcmp(entry->name, name) == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.
int LLVMFuzzerInitialize(UNUSED int *count, char ***words) {
    const char *folder = option(*words, STR("--folder="));
    target = find_target(option(*words, STR("--target=")));
    REQUIRE(target && folder && chdir(folder) == 0 && chdir("scratch") == 0);
    sandbox_open();
    if (target->record_seeds) {
        target->record_seeds(target, "../seeds");
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    sandbox_begin_input();
    target->run(target, (Str){(const char *)bytes, size});
    return 0;
}
// NOLINTEND(readability-identifier-naming)
