// A constant, a type or a function that differs between the two headers does not compile.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "../opencl/CL/cl.h"
