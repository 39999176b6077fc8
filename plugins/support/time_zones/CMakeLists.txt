add_library(time_zones MODULE time_zones.cc)
target_include_directories(time_zones PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(time_zones PRIVATE cctz)
set_target_properties(time_zones PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
