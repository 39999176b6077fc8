add_library(data_nodes MODULE data_nodes.c)
target_link_libraries(data_nodes PRIVATE esqlake_flight)
set_target_properties(data_nodes PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
