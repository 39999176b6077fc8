# Builds the current folder as plugins/NAME.so, beside its manifest. Further arguments are
# libraries.
function(add_plugin name)
  sources_in(sources .)
  add_library(${name}_plugin MODULE ${sources})
  target_include_directories(${name}_plugin PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
  target_link_libraries(${name}_plugin PRIVATE ${ARGN} esqlake_sdk)
  if(NOT ESQLAKE_SANITIZE)
    target_link_options(${name}_plugin PRIVATE -Wl,--no-undefined)
  endif()
  set_target_properties(${name}_plugin PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
  configure_file(${name}.plugin ${CMAKE_BINARY_DIR}/plugins/${name}.plugin COPYONLY)
endfunction()

add_subdirectory(common)

file(GLOB lists CONFIGURE_DEPENDS */*/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

install(DIRECTORY ${CMAKE_BINARY_DIR}/plugins DESTINATION libexec/esqlake COMPONENT runtime
  FILES_MATCHING PATTERN *.so PATTERN *.plugin REGEX "/plugins/[^./]+$" EXCLUDE)
