# What the programs share. It calls the public API, which each program supplies.
sources_in(common_sources common)
add_library(esqlake_apps STATIC ${common_sources})
target_include_directories(esqlake_apps PUBLIC .)
target_link_libraries(esqlake_apps PUBLIC esqlake_sdk)

# The command. It holds the core, which saves loading a library.
sources_in(cli_sources cli)
add_executable(esqlake ${cli_sources})
target_link_libraries(esqlake PRIVATE esqlake_core esqlake_apps)
install(TARGETS esqlake DESTINATION bin COMPONENT runtime)

# Builds a program that the command hands over to.
function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_link_libraries(${name} PRIVATE ${program_LIBRARIES} esqlake_apps esqlake_shared)
  # The library is there in the build, once installed, and in a wheel. One path serves them all, since
  # CMake would make room for another with empty entries, which stand for the working folder.
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib;$ORIGIN/../libexec/esqlake")
  install(TARGETS ${name} DESTINATION bin COMPONENT runtime)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
