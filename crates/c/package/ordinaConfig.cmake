# Defines ordina::ordina, the shared library, and ordina::ordina_static. The prefix may be moved.
if(TARGET ordina::ordina)
  return()
endif()
get_filename_component(_ordina_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(ordina::ordina SHARED IMPORTED)
set_target_properties(ordina::ordina PROPERTIES
  IMPORTED_LOCATION "${_ordina_prefix}/lib/libordina.so.@VERSION@"
  IMPORTED_SONAME "libordina.so.0")

add_library(ordina::ordina_static STATIC IMPORTED)
set_target_properties(ordina::ordina_static PROPERTIES
  IMPORTED_LOCATION "${_ordina_prefix}/lib/libordina.a"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")

set_target_properties(ordina::ordina ordina::ordina_static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_ordina_prefix}/include")
unset(_ordina_prefix)
