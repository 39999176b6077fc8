# The package, as build/python/esqlake. Its extension keeps to the stable ABI, so the headers of any
# Python from 3.10 serve all the others.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  message(STATUS "No Python headers: the Python package is left out")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/esqlake)
sources_in(sources native)
add_library(python_native MODULE ${sources})
target_include_directories(python_native PRIVATE .)
target_compile_definitions(python_native PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(python_native PRIVATE Python3::Module esqlake_apps esqlake_shared)
# A wheel puts the library in PREFIX/libexec/esqlake, and this in
# PREFIX/lib/pythonX.Y/site-packages/esqlake or, under `pip install --target PREFIX`, in PREFIX/esqlake.
# The last path is for the build; see add_program().
set_target_properties(python_native PROPERTIES
  PREFIX "" OUTPUT_NAME _native.abi3 LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../libexec/esqlake;$ORIGIN/../../../../libexec/esqlake;$ORIGIN/../..")
install(TARGETS python_native DESTINATION python COMPONENT python EXCLUDE_FROM_ALL)

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/esqlake esqlake/*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/esqlake/${module} ${package}/${module} SYMBOLIC)
endforeach()
