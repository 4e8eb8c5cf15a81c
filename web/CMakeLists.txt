# Bundles the console, and links it into the program as three strings.
file(GLOB sources CONFIGURE_DEPENDS *.ts *.css)

set(bundle ${CMAKE_CURRENT_BINARY_DIR}/console.js ${CMAKE_CURRENT_BINARY_DIR}/console.css)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${PROJECT_SOURCE_DIR}/tools/setup web
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.bin/esbuild ${CMAKE_CURRENT_SOURCE_DIR}/console.ts --bundle --minify
          --log-level=warning --outdir=${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${sources} package.json)


configure_file(embedded.s.in embedded.s)
add_library(tallystick_console STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.s)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded.s PROPERTIES
                            OBJECT_DEPENDS "${bundle};${CMAKE_CURRENT_SOURCE_DIR}/console.html")
