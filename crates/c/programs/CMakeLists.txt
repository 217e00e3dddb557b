# The tests of the C and C++ headers, as a project that finds an installed Ordina. scripts/test-c runs it.
cmake_minimum_required(VERSION 3.24)
project(ordina_programs LANGUAGES C CXX CUDA)
find_package(ordina 0.1 REQUIRED)
find_package(Threads REQUIRED)
enable_testing()

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
# Warnings in Ordina's headers count too.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-O1 "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Werror>" $<$<COMPILE_LANGUAGE:C>:-pedantic>)

foreach(library ordina ordina_static)
  add_executable(sort_with_${library} ../../../examples/c/sort.c)
  target_link_libraries(sort_with_${library} ordina::${library})
  add_test(NAME cpu/${library} COMMAND sort_with_${library})
  set_tests_properties(cpu/${library} PROPERTIES PASS_REGULAR_EXPRESSION ": 7 from 2; 2.5 from 0; 2.5 from 3; -1 from 1;")
endforeach()

foreach(device cpu gpu)
  add_executable(checks_${device} checks.cpp fuzz.cpp operations.cpp refusals.cpp threads.cpp)
  target_compile_definitions(checks_${device} PRIVATE ORDINA_PACKAGE_VERSION="${ordina_VERSION}")
  target_link_libraries(checks_${device} ordina::ordina Threads::Threads)
  foreach(group operations refusals threads fuzz)
    add_test(NAME ${device}/${group} COMMAND checks_${device} ${group})
    set_tests_properties(${device}/${group} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endforeach()
target_compile_definitions(checks_gpu PRIVATE WITH_CUDA)
target_include_directories(checks_gpu SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
find_library(cudart cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
target_link_libraries(checks_gpu ${cudart} dl rt)

add_executable(port_ordina port.cu)
target_link_libraries(port_ordina ordina::ordina)
target_compile_options(port_ordina PRIVATE --Werror=all-warnings)
# CUB is slow to compile, so the test builds this only once it has found a GPU.
add_executable(port_cub EXCLUDE_FROM_ALL port.cu)
target_compile_definitions(port_cub PRIVATE WITH_CUB)
add_test(NAME gpu/port COMMAND sh -c
  "./port_ordina ordina.bin && '${CMAKE_COMMAND}' --build . --target port_cub && ./port_cub cub.bin && cmp cub.bin ordina.bin")
set_tests_properties(gpu/port PROPERTIES SKIP_RETURN_CODE 77)

# The benchmarks that go through the header, which scripts/pack builds.
add_executable(first_call EXCLUDE_FROM_ALL ../../../bench/gpu/first_call.cu)
target_link_libraries(first_call ordina::ordina)
add_library(header_peer MODULE EXCLUDE_FROM_ALL ../../../bench/gpu/cub_peer.cu)
target_compile_definitions(header_peer PRIVATE WITH_ORDINA)
target_link_libraries(header_peer ordina::ordina)

function(add_refusal name case message)
  add_test(NAME compile/${name} COMMAND ${ARGN} -std=c++17 -DCASE=${case} -c ${CMAKE_CURRENT_SOURCE_DIR}/unsupported.cpp
    "-I$<TARGET_PROPERTY:ordina::ordina,INTERFACE_INCLUDE_DIRECTORIES>" "-I$<JOIN:${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES},;-I>"
    COMMAND_EXPAND_LISTS)
  set_tests_properties(compile/${name} PROPERTIES PASS_REGULAR_EXPRESSION "static assertion failed[^\n]*${message}")
endfunction()
add_refusal(struct_keys 0 "keys are bools, integers" ${CMAKE_CXX_COMPILER})
add_refusal(odd_values 1 "values of 1, 2, 4, 8 or 16 bytes" ${CMAKE_CXX_COMPILER})
add_refusal(decomposer 2 "not iterators or decomposers" ${CMAKE_CXX_COMPILER})
add_refusal(offset_iterators 3 "not iterators" ${CMAKE_CXX_COMPILER})
add_refusal(partition_without_nvcc 4 "needs nvcc" ${CMAKE_CXX_COMPILER})
add_refusal(partition_iterators 4 "not iterators" ${CMAKE_CUDA_COMPILER} -x cu)
