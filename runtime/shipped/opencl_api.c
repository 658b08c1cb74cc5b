#include "opencl_api.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>

static SRWLOCK halation_opencl_mutex = SRWLOCK_INIT;
#define HALATION_LOCK AcquireSRWLockExclusive
#define HALATION_UNLOCK ReleaseSRWLockExclusive
#define HALATION_LOAD_OPENCL() LoadLibraryExA("OpenCL.dll", NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
#define HALATION_FIND GetProcAddress
#else
#include <dlfcn.h>
#include <pthread.h>

static pthread_mutex_t halation_opencl_mutex = PTHREAD_MUTEX_INITIALIZER;
#define HALATION_LOCK pthread_mutex_lock
#define HALATION_UNLOCK pthread_mutex_unlock
#if defined(__APPLE__)
#define HALATION_LOAD_OPENCL() dlopen("/System/Library/Frameworks/OpenCL.framework/OpenCL", RTLD_NOW)
#elif defined(__ANDROID__)
#define HALATION_LOAD_OPENCL() dlopen("libOpenCL.so", RTLD_NOW)
#else
#define HALATION_LOAD_OPENCL() dlopen("libOpenCL.so.1", RTLD_NOW)
#endif
#define HALATION_FIND dlsym
#endif

/* The library stays loaded, since few drivers survive being unloaded. */
const struct halation_opencl_api* halation_lock_opencl(void) {
    static struct halation_opencl_api api;
    static int is_loaded;
    HALATION_LOCK(&halation_opencl_mutex);
    void* const library = is_loaded ? NULL : (void*)HALATION_LOAD_OPENCL();
    if (library != NULL) {
        is_loaded = 1;
#define HALATION_LOOK_UP(result, name, parameters)                               \
    {                                                                            \
        const uintptr_t address = (uintptr_t)HALATION_FIND(library, "cl" #name); \
        memcpy(&api.name, &address, sizeof address);                             \
        is_loaded &= address != 0;                                               \
    }
        HALATION_OPENCL_FUNCTIONS(HALATION_LOOK_UP)
#undef HALATION_LOOK_UP
    }
    return is_loaded ? &api : NULL;
}

void halation_unlock_opencl(void) {
    HALATION_UNLOCK(&halation_opencl_mutex);
}

void* halation_choose_device(const struct halation_opencl_api* cl, void** platform) {
    enum { most_platforms = 16 };
    const char *const wanted = getenv("HL_OCL_PLATFORM_NAME"), *const type = getenv("HL_OCL_DEVICE_TYPE");
    const uint64_t named = type == NULL ? 0
                                        : (strstr(type, "cpu") != NULL ? halation_cl_cpu : 0) |
                                              (strstr(type, "gpu") != NULL ? halation_cl_gpu : 0) |
                                              (strstr(type, "acc") != NULL ? halation_cl_accelerator : 0);
    void* platforms[most_platforms];
    unsigned count = 0;
    cl->GetPlatformIDs(most_platforms, platforms, &count);
    for (int takes_any = 0; takes_any < 2; ++takes_any) {
        for (unsigned index = 0; index < count && index < most_platforms; ++index) {
            char name[256] = "";
            void* device = NULL;
            cl->GetPlatformInfo(platforms[index], halation_cl_platform_name, sizeof name - 1, name, NULL);
            const uint64_t types = named != 0 ? named : takes_any ? UINT32_MAX : halation_cl_gpu;
            if ((wanted == NULL || strstr(name, wanted) != NULL) &&
                cl->GetDeviceIDs(platforms[index], types, 1, &device, NULL) == 0) {
                *platform = platforms[index];
                return device;
            }
        }
    }
    return NULL;
}
