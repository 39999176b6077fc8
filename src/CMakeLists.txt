# What plugins may use. Each links its own copy, so these folders keep no global state.
sources_in(sdk_sources base data)
add_library(esqlake_sdk STATIC ${sdk_sources})
target_include_directories(esqlake_sdk PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(esqlake_sdk PUBLIC Threads::Threads m jansson)

sources_in(core_sources lang functions expr source plan exec output dist api)
add_library(esqlake_core OBJECT ${core_sources})
target_link_libraries(esqlake_core PUBLIC esqlake_sdk ${CMAKE_DL_LIBS})
target_link_libraries(esqlake_core PUBLIC pcre2-8 utf8proc)

# A parameter in a function table is mostly just its types: {TYPES_STRING}. And loops that round or
# choose between doubles vectorize only if they need not keep floating-point traps.
file(GLOB_RECURSE function_sources functions/*.c)
set_source_files_properties(${function_sources} data/convert.c PROPERTIES
  COMPILE_OPTIONS "-Wno-missing-field-initializers;-fno-trapping-math")

add_library(esqlake_shared SHARED)
target_link_libraries(esqlake_shared PRIVATE esqlake_core)
# It is never unloaded, since jansson calls back into it.
target_link_options(esqlake_shared PRIVATE -Wl,-z,nodelete
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
set_target_properties(esqlake_shared PROPERTIES
  OUTPUT_NAME esqlake SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR} LINKER_LANGUAGE CXX)
install(TARGETS esqlake_shared LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT sdk)
