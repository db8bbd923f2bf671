set(HWTRACE_PYTHON_FOLDER lib/python3/dist-packages CACHE STRING "Where the Python module goes, within the prefix")
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} hwtrace/*.py hwtrace/py.typed)
set(library libhwtrace.so.1)

# This folder of the build can be put on PYTHONPATH.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hwtrace)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../${library} ${CMAKE_CURRENT_BINARY_DIR}/hwtrace/${library} SYMBOLIC)

# The installed module finds its library by a relative link, so the prefix can be moved.
set(folder ${HWTRACE_PYTHON_FOLDER}/hwtrace)
get_filename_component(full_folder ${folder} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH target ${full_folder} ${CMAKE_INSTALL_FULL_LIBDIR}/${library})
file(CREATE_LINK ${target} ${CMAKE_CURRENT_BINARY_DIR}/installed-link SYMBOLIC)
install(FILES ${files} DESTINATION ${folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed-link DESTINATION ${folder} RENAME ${library})
