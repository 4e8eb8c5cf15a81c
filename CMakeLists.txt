cmake_minimum_required(VERSION 3.29)
project(tallystick LANGUAGES CXX ASM)

option(TALLYSTICK_FUZZER "Link the fuzzing targets with libFuzzer" OFF)
option(TALLYSTICK_MIMALLOC "Allocate with mimalloc in the program" ON)
option(TALLYSTICK_PYTHON "Build the Python package" ON)
option(TALLYSTICK_WERROR "Treat warnings as errors" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The layers go into the Python module too. With hidden names, that costs the program nothing.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TALLYSTICK_WERROR})

find_package(Threads REQUIRED)
foreach(package absl Arrow CLI11 FastFloat fmt GTest hwy mimalloc nlohmann_json Parquet
                prometheus-cpp re2 roaring simdjson simdutf tomlplusplus)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(CURL REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(LibLZMA REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(BEAST_FOLDER boost/beast.hpp REQUIRED)
find_library(AWS_CORE_LIBRARY aws-cpp-sdk-core REQUIRED)
find_library(AWS_CRT_LIBRARY aws-crt-cpp REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)
find_library(KAFKA_LIBRARY rdkafka REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

# A fused multiply-add rounds differently, and an answer must not depend on the processor.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-mpopcnt)  # Arrow demands it too.
endif()
# Each target is one more compilation of every kernel. Left are SSE2, AVX2, AVX-512 and NEON.
add_compile_definitions(
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")

# Code outside the inner loops compiles in half the time so.
function(optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O1>)
endfunction()

add_subdirectory(web)
add_subdirectory(src)
add_subdirectory(tests)
if(TALLYSTICK_PYTHON)
  add_subdirectory(python)
endif()

add_executable(kafka_peer EXCLUDE_FROM_ALL bench/kafka_peer.cpp)
target_link_libraries(kafka_peer PRIVATE ${KAFKA_LIBRARY})

add_executable(print_reference tools/print_reference.cpp)
target_link_libraries(print_reference PRIVATE tallystick_plan)
