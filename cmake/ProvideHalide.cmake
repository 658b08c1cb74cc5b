# Finds Halide: where Halide_DIR says, else in the checkout's .venv, else in the pinned wheel, which goes into the
# build folder. Halide_DIR ends up in the cache, so a parent project's find_package(Halide) gets the same one.

function(_halation_locate_halide)
    set(wheel_config "halide/lib*/cmake/Halide/HalideConfig.cmake")
    set(download "${PROJECT_BINARY_DIR}/halide-wheel")
    file(GLOB configs "${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/${wheel_config}" "${download}/${wheel_config}")
    if (NOT configs)
        file(READ "${PROJECT_SOURCE_DIR}/requirements.txt" requirements)
        string(REGEX MATCH "halide==[0-9.]+" pinned "${requirements}")
        find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
        message(STATUS "Installing ${pinned} into ${download}")
        # The wheels' C++ half is the same for every Python, and 3.13 is the last that has one.
        execute_process(COMMAND "${Python3_EXECUTABLE}" -m pip install --quiet --no-deps --only-binary :all:
                                --python-version 3.13 --disable-pip-version-check --target "${download}" "${pinned}"
                        ERROR_VARIABLE complaint)
        file(GLOB configs "${download}/${wheel_config}")
        if (NOT configs)
            message(FATAL_ERROR "pip could not install ${pinned}. Set Halide_DIR to the folder that holds "
                                "HalideConfig.cmake of Halide 21.\n${complaint}")
        endif ()
    endif ()
    list(GET configs 0 config)
    cmake_path(GET config PARENT_PATH folder)
    set(Halide_DIR "${folder}" CACHE PATH "The folder that holds HalideConfig.cmake" FORCE)
endfunction()

if (NOT Halide_DIR)
    _halation_locate_halide()
endif ()
find_package(Halide 21 REQUIRED)
