cmake_minimum_required(VERSION 3.22)
project(esqlake VERSION 0.1.0 LANGUAGES C CXX)

set(ESQLAKE_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE ESQLAKE_VERSION="${PROJECT_VERSION}")
# No fused multiply-add, so that every CPU path gives the same doubles.
add_compile_options(-Wall -Wextra -Werror -Wshadow -ffp-contract=off -fno-math-errno
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
# Not for programs, where it would hide a statically linked sanitizer from the plugins.
add_link_options($<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:LINKER:--exclude-libs=ALL>)
# Clang, unlike GCC, extends this to a struct inside a designated initialiser.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-missing-field-initializers>)
if(ESQLAKE_SANITIZE MATCHES fuzzer)
  add_compile_definitions(ESQLAKE_FUZZING)
endif()
if(ESQLAKE_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${ESQLAKE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ESQLAKE_SANITIZE})
  # Clang counts NULL + 0, the end of an empty array, as an overflow.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
else()
  # Loading the shared C++ runtime would be a good part of a small query's time.
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

find_package(Threads REQUIRED)

# The C and C++ files in some folders, and below them.
function(sources_in variable)
  list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE c_patterns)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE cxx_patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${c_patterns} ${cxx_patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A static library of the C code for a .proto file, whose path starts at the current folder.
find_program(PROTOC_C protoc-c REQUIRED)
function(add_messages library proto)
  get_filename_component(folder ${proto}/.. ABSOLUTE)
  get_filename_component(name ${proto} NAME_WE)
  add_custom_command(
    OUTPUT ${name}.pb-c.c ${name}.pb-c.h
    COMMAND ${PROTOC_C} --c_out=. --proto_path=${folder} ${name}.proto
    DEPENDS ${proto})
  add_library(${library} STATIC ${name}.pb-c.c)
  target_include_directories(${library} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${library} PUBLIC libprotobuf-c.a)
endfunction()

add_subdirectory(src)
add_subdirectory(plugins)
add_subdirectory(apps)
add_subdirectory(python)
add_subdirectory(packaging)
add_subdirectory(tests)
add_subdirectory(fuzz)
