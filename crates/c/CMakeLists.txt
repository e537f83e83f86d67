# Builds libtribatch with cargo, the Fortran module if there is a compiler and libtribatch_mpi if there is an MPI, and
# installs them. See docs/c.md.
cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
if(NOT DEFINED CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
endif()
project(tribatch VERSION ${version} LANGUAGES C)

include(CheckLanguage)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

check_language(Fortran)
set(has_fortran OFF)
if(CMAKE_Fortran_COMPILER)
  set(has_fortran ON)
endif()
option(TRIBATCH_FORTRAN "Build the Fortran module" ${has_fortran})
find_package(MPI QUIET COMPONENTS C)
option(TRIBATCH_MPI "Build libtribatch_mpi" ${MPI_C_FOUND})
set(TRIBATCH_CARGO_PROFILE release CACHE STRING "release or dev")
set(TRIBATCH_CARGO_FLAGS "" CACHE STRING "A list of further arguments for cargo build")
set(TRIBATCH_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tribatch)
set(shared_name libtribatch.so.${PROJECT_VERSION})
set(soname libtribatch.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}) # as in build.rs
set(system_libraries -lpthread -ldl -lm -lrt -lutil)

# Paths are relative to the file itself, so that the installed tree can move.
function(install_pkg_config name description requires cflags libs)
  foreach(folder LIBDIR INCLUDEDIR)
    file(RELATIVE_PATH ${folder} ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_${folder}})
  endforeach()
  string(JOIN " " private_libs ${ARGN})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/tribatch.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# A component is a static library over libtribatch. It gets the targets tribatch::NAME and tribatch::NAME_static, and the
# pkg-config files tribatch-NAME and tribatch-NAME-static, which differ in the libtribatch that they bring.
function(install_component name description cflags)
  set_target_properties(tribatch_${name} PROPERTIES EXPORT_NAME ${name}_archive POSITION_INDEPENDENT_CODE ON)
  install(TARGETS tribatch_${name} EXPORT ${name})
  install(EXPORT ${name} NAMESPACE tribatch:: FILE component-${name}.cmake DESTINATION ${package_dir})
  foreach(suffix "" -static)
    install_pkg_config(tribatch-${name}${suffix} "${description}" tribatch${suffix} "${cflags}" -ltribatch_${name})
  endforeach()
endfunction()

find_program(CARGO cargo REQUIRED)
string(REGEX REPLACE "^dev$" debug folder ${TRIBATCH_CARGO_PROFILE})
set(built ${TRIBATCH_CARGO_TARGET_DIR}/${folder}/libtribatch_c)
add_custom_target(cargo_build ALL USES_TERMINAL VERBATIM WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND ${CARGO} build --locked --package tribatch-c --lib --profile ${TRIBATCH_CARGO_PROFILE}
    --target-dir ${TRIBATCH_CARGO_TARGET_DIR} ${TRIBATCH_CARGO_FLAGS}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${shared_name} ${PROJECT_BINARY_DIR}/${soname}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} ${PROJECT_BINARY_DIR}/libtribatch.so)

install(PROGRAMS ${built}.so RENAME ${shared_name} TYPE LIB)
install(FILES ${built}.a RENAME libtribatch.a TYPE LIB)
install(FILES ${PROJECT_BINARY_DIR}/${soname} ${PROJECT_BINARY_DIR}/libtribatch.so TYPE LIB)
install(FILES include/tribatch.h TYPE INCLUDE)
install(DIRECTORY fortran examples DESTINATION ${CMAKE_INSTALL_DATADIR}/tribatch)
install(FILES ../../LICENSE-APACHE ../../LICENSE-MIT TYPE DOC)

set(description "Batched tridiagonal solves on NVIDIA GPUs and CPUs")
string(JOIN " " static_libs -l:libtribatch.a ${system_libraries})
install_pkg_config(tribatch "${description}" "" "-I\${includedir}" -ltribatch ${system_libraries})
install_pkg_config(tribatch-static "${description}" "" "-I\${includedir}" "${static_libs}")

configure_package_config_file(cmake/tribatch-config.cmake.in tribatch-config.cmake INSTALL_DESTINATION ${package_dir}
  PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_DATADIR)
write_basic_package_version_file(tribatch-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tribatch-config.cmake ${PROJECT_BINARY_DIR}/tribatch-config-version.cmake
  DESTINATION ${package_dir})

if(TRIBATCH_FORTRAN)
  enable_language(Fortran)
  add_library(tribatch_fortran STATIC fortran/tribatch.F90)
  set_target_properties(tribatch_fortran PROPERTIES Fortran_MODULE_DIRECTORY modules)
  # A folder of their own, since pkg-config drops -I/usr/include and Fortran compilers do not look there.
  target_include_directories(tribatch_fortran INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/tribatch>)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/modules/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tribatch)
  install_component(fortran "The module for ${CMAKE_Fortran_COMPILER_ID} Fortran ${CMAKE_Fortran_COMPILER_VERSION}"
    "-I\${includedir}/tribatch")
endif()

# A program gets MPI itself as it always has, from its compiler wrapper or from MPI::MPI_C.
if(TRIBATCH_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  add_library(tribatch_mpi STATIC mpi/tribatch_mpi.c)
  target_include_directories(tribatch_mpi PRIVATE include)
  target_link_libraries(tribatch_mpi PRIVATE $<BUILD_INTERFACE:MPI::MPI_C>)
  install(FILES include/tribatch_mpi.h TYPE INCLUDE)
  install_component(mpi "MPI as the transport of solves across ranks" "")
endif()
