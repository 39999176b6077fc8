#include "base/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

// Once installed, what lies in PREFIX/bin and PREFIX/lib has PREFIX/libexec/esqlake/plugins.
Status module_folder(Arena *arena, const char **folder, Error *error) {
    static const char anchor = 0;
    Dl_info info;
    struct link_map *object = NULL;
    // The main program has no name in the loader's list.
    bool named = dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    char path[PATH_MAX];
    if (!realpath(named ? object->l_name : "/proc/self/exe", path)) {
        return FAIL(error, STATUS_IO, "cannot find the plugins folder: %s", strerror(errno));
    }
    Str own = {path, (size_t)(strrchr(path, '/') - path)};
    if (str_ends_with(own, STR("/bin")) || str_ends_with(own, STR("/lib"))) {
        TRY_ALLOC(*folder = arena_printf(arena, "%.*s/libexec/esqlake/plugins",
                                         (int)(own.length - strlen("/bin")), own.data));
        if (access(*folder, F_OK) == 0) {
            return STATUS_OK;
        }
    }
    bool in_plugin = named && str_ends_with(own, STR("/plugins"));
    TRY_ALLOC(*folder = arena_printf(arena, "%.*s%s", STR_ARGS(own), in_plugin ? "" : "/plugins"));
    return STATUS_OK;
}

Status module_load(const char *name, const char *symbol, Arena *arena, void **address,
                   Error *error) {
    const char *folder;
    const char *path;
    TRY(module_folder(arena, &folder, error));
    TRY_ALLOC(path = arena_printf(arena, "%s/%s.so", folder, name));
    void *module = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    *address = module ? dlsym(module, symbol) : NULL;
    return *address ? STATUS_OK : FAIL(error, STATUS_IO, "cannot load %s: %s", name, dlerror());
}
