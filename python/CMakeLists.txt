# The package stands ready to import in the build's folder python/.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED PATHS ${Python_SITELIB})

nanobind_add_module(_engine STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP engine.cpp)
target_link_libraries(_engine PRIVATE tallystick_engine)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY tallystick)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     tallystick/*.py tallystick/*.pyi tallystick/py.typed)
foreach(file ${files})
  configure_file(${file} ${file} COPYONLY)
endforeach()
