// Preloaded, this makes every OpenCL device one that has no f64: it says so, and a program that
// names the type does not compile.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

// RTLD_NEXT would not find a library that only a Lua module has loaded.
#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value,
                       size_t *written) {
    cl_int code = REAL(clGetDeviceInfo)(device, what, size, value, written);
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG && value) memset(value, 0, size);
    return code;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *code) {
    const char *both[] = {"#undef cl_khr_fp64\n"
                          "#pragma GCC poison double double2 double4 double8 double16\n",
                          texts[0]};
    return count == 1 && !lengths ? REAL(clCreateProgramWithSource)(context, 2, both, NULL, code)
                                  : NULL;
}
