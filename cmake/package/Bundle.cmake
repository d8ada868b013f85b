# Runs at install time: copies what the programs need from a conda environment, and cuts their ties to it.

cmake_policy(VERSION 3.25...4.4)

# `runtime` is the library of ONNX Runtime that the worker loads by its path, if there is a worker. It is either the
# environment's, or lies in an unpacked wheel and then needs nothing that the worker does not.
# `libonnx_prefix` is either the environment, or what scripts/libonnx makes, which brings its own licences.
function(onnxmill_bundle programs runtime environment libonnx_prefix rpath)
  file(REAL_PATH "${environment}" environment)
  file(REAL_PATH "${libonnx_prefix}" libonnx_prefix)
  string(COMPARE NOTEQUAL "${libonnx_prefix}" "${environment}" has_own_libonnx)
  set(files "")
  set(modules "")
  set(wheel_package "")
  if(runtime)
    file(REAL_PATH "${runtime}" runtime)
    file(INSTALL "${runtime}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/onnxmill" RENAME libonnxruntime.so.1 TYPE FILE)
    if(runtime MATCHES "^(.*)/capi/libonnxruntime\\.so\\.([0-9.]+)$")
      set(wheel_package "${CMAKE_MATCH_1}")
      set(runtime_version "${CMAKE_MATCH_2}")
    else()
      set(modules "${runtime}")
      cmake_path(RELATIVE_PATH runtime BASE_DIRECTORY "${environment}" OUTPUT_VARIABLE files)
    endif()
  endif()

  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} MODULES ${modules} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so")  # glibc belongs to the system.

  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME needed_name)
    file(REAL_PATH "${library}" file)
    file(INSTALL "${file}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/onnxmill" RENAME "${needed_name}" TYPE FILE)
    # The program's rpath serves its libraries too. With their own, the loader would search the folder once for each.
    file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/onnxmill/${needed_name}")
    cmake_path(IS_PREFIX libonnx_prefix "${file}" comes_with_libonnx)
    if(NOT (has_own_libonnx AND comes_with_libonnx))
      cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${environment}")
      list(APPEND files "${file}")
    endif()
  endforeach()

  # utfcpp and Boost are compiled in too, but their licence asks for no notice with object code.
  set(compiled_in include/CLI/CLI.hpp include/eigen3/Eigen/Core include/nlohmann/json.hpp include/xxhash.h)
  onnxmill_install_licenses("${environment}" "${files};${compiled_in}")
  set(licenses "${CMAKE_INSTALL_PREFIX}/share/licenses/onnxmill")
  if(has_own_libonnx)
    file(INSTALL "${libonnx_prefix}/share/licenses/" DESTINATION "${licenses}" PATTERN THIRD_PARTY.txt EXCLUDE)
    file(READ "${libonnx_prefix}/share/licenses/THIRD_PARTY.txt" index)
    file(APPEND "$ENV{DESTDIR}${licenses}/THIRD_PARTY.txt" "${index}")
  endif()
  if(wheel_package)
    file(INSTALL "${wheel_package}/LICENSE" "${wheel_package}/ThirdPartyNotices.txt" DESTINATION "${licenses}/onnxruntime")
    file(APPEND "$ENV{DESTDIR}${licenses}/THIRD_PARTY.txt" "onnxruntime ${runtime_version}: MIT\n")
  endif()

  foreach(program IN LISTS programs)
    cmake_path(GET program FILENAME name)
    file(RPATH_SET FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/${name}" NEW_RPATH "${rpath}")
  endforeach()
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

# Installs the licence texts of the packages that own `files`, which are relative to the environment.
function(onnxmill_install_licenses environment files)
  set(destination "${CMAKE_INSTALL_PREFIX}/share/licenses/onnxmill")
  set(index "")
  file(GLOB records "${environment}/conda-meta/*.json")
  foreach(record_file IN LISTS records)
    file(READ "${record_file}" record)
    set(owned "")
    foreach(file IN LISTS files)
      string(FIND "${record}" "\"${file}\"" position)
      if(position GREATER -1)
        list(APPEND owned "${file}")
      endif()
    endforeach()
    if(NOT owned)
      continue()
    endif()
    list(REMOVE_ITEM files ${owned})

    foreach(field name version license extracted_package_dir)
      string(JSON ${field} GET "${record}" ${field})
    endforeach()
    # The texts are not in the environment, but in the installer's cache of packages.
    file(GLOB texts "${extracted_package_dir}/info/licenses/*" "${extracted_package_dir}/share/licenses/*")
    if(NOT texts)
      message(FATAL_ERROR "The licence of ${name} is not in ${extracted_package_dir}. Install the environment again, "
        "or configure with -DONNXMILL_BUNDLE_LIBRARIES=OFF.")
    endif()
    file(INSTALL ${texts} DESTINATION "${destination}/${name}" FOLLOW_SYMLINK_CHAIN)
    string(APPEND index "${name} ${version}: ${license}\n")
  endforeach()
  if(files)
    message(FATAL_ERROR "No package in ${environment} owns these, so their licences are unknown: ${files}")
  endif()

  file(WRITE "$ENV{DESTDIR}${destination}/THIRD_PARTY.txt" "${index}")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${destination}/THIRD_PARTY.txt")
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()
