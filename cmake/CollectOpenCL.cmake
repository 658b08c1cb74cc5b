# cmake -DFROM=stem -DTO=stem -P CollectOpenCL.cmake: moves a generator's kernel source and loop nest into place.
if (NOT EXISTS "${FROM}.device_code")
    cmake_path(GET TO FILENAME name)
    file(REMOVE "${FROM}.o")
    message(FATAL_ERROR "${name} has no OpenCL kernel, because nothing in it is scheduled on the GPU. Call gpu_tile() "
                        "when get_target().has_gpu_feature(), or take opencl out of BACKENDS.")
endif ()
cmake_path(GET TO PARENT_PATH folder)
file(MAKE_DIRECTORY "${folder}")
file(RENAME "${FROM}.device_code" "${TO}.cl")
file(RENAME "${FROM}.conceptual.stmt" "${TO}.stmt")
