sources_in(repl_sources .)
add_program(esqlake-repl SOURCES ${repl_sources} LIBRARIES edit utf8proc)
# It must see strings, comments, secrets and control characters just as the engine does.
target_sources(esqlake-repl PRIVATE
  ${PROJECT_SOURCE_DIR}/src/lang/lexer.c
  ${PROJECT_SOURCE_DIR}/src/lang/secrets.c
  ${PROJECT_SOURCE_DIR}/src/output/display.c)
