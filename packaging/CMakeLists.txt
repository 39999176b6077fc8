# What is installed besides the programs, the library and the plugins, and the Debian package.
#
# The component `runtime` runs queries. `sdk` builds programs and plugins.

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/esqlake DESTINATION include COMPONENT sdk)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/base ${PROJECT_SOURCE_DIR}/src/data
  DESTINATION include/esqlake/sdk COMPONENT sdk FILES_MATCHING PATTERN *.h)
install(TARGETS esqlake_sdk DESTINATION lib COMPONENT sdk)
foreach(name esqlake esqlake-plugin)
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig COMPONENT sdk)
endforeach()

install(FILES esqlake.bash DESTINATION share/bash-completion/completions RENAME esqlake
  COMPONENT runtime)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/esqlake RENAME copyright
  COMPONENT runtime)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/esqlake COMPONENT runtime)

# The notices of the libraries whose code is compiled in, as this system's packages give them.
string(REGEX MATCH "^[0-9]+" gcc_major ${CMAKE_CXX_COMPILER_VERSION})
foreach(library brotli deflate lz4 protobuf-c stdc++-${gcc_major} xxhash zstd)
  file(REAL_PATH /usr/share/doc/lib${library}-dev/copyright notice)
  install(FILES ${notice} DESTINATION share/doc/esqlake/licenses RENAME lib${library}.txt
    COMPONENT runtime OPTIONAL)
endforeach()

if(NOT ESQLAKE_SANITIZE)
  add_custom_command(OUTPUT esqlake.1
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fill-man-page $<TARGET_FILE:esqlake> esqlake.1
    DEPENDS fill-man-page esqlake.1.in esqlake esqlake-serve)
  add_custom_target(man_page ALL DEPENDS esqlake.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/esqlake.1 DESTINATION share/man/man1 COMPONENT runtime)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The esqlake maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ES|QL over files, tables and indices")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Runs queries over Parquet, ORC, CSV, NDJSON, Iceberg, Arrow Flight and Elasticsearch.")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# CPack can write the like of these, but then warns of each plugin's missing soname.
set(control ${CMAKE_CURRENT_BINARY_DIR}/control)
file(WRITE ${control}/shlibs "libesqlake ${PROJECT_VERSION_MAJOR} esqlake (= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are data, or are loaded on demand, so the linker knows nothing of them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, liblzo2-2, libsnappy1v5, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libxxhash-dev)
include(CPack)
