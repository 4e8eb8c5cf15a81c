# Clang, which has libFuzzer, with the standard library and the libraries of .toolchain/build.
cmake_path(SET toolchain NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.toolchain)
file(GLOB CMAKE_SYSROOT ${toolchain}/build/*-conda-linux-gnu/sysroot)
string(REGEX MATCH "[^/]+-conda-linux-gnu" CMAKE_CXX_COMPILER_TARGET ${CMAKE_SYSROOT})
set(CMAKE_CXX_COMPILER ${toolchain}/lint/bin/clang --driver-mode=g++)
set(CMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN ${toolchain}/build)
set(CMAKE_CXX_FLAGS_INIT "--no-default-config -isystem ${toolchain}/build/include -w")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${toolchain}/build/lib -Wl,-rpath,${toolchain}/build/lib")
