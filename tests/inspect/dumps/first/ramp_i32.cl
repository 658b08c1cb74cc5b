/*OpenCL C arch_unknown-64-os_unknown-no_bounds_query-no_runtime-opencl-user_context*/
#pragma OPENCL FP_CONTRACT ON
inline float float_from_bits(unsigned int x) {return as_float(x);}
inline float nan_f32() { return NAN; }
inline float neg_inf_f32() { return -INFINITY; }
inline float inf_f32() { return INFINITY; }
#define halide_maybe_unused(x)

__kernel void _at_least_one_kernel(int x) { }
// Address spaces for _kernel_gradient_s0_x_block_id_y
#define __address_space__gradient __global
__kernel void _kernel_gradient_s0_x_block_id_y(
 __address_space__gradient int *restrict _gradient,
 const int _first_row,
 const int _gradient_stride_1,
 __local int16* __shared)
{
 int _gradient_s0_x_block_id_y = get_group_id(1);
 int _gradient_s0_y_block_id_x = get_group_id(0);
 int _thread_id_x = get_local_id(0);
 int _0 = _first_row + _gradient_s0_x_block_id_y;
 int _1 = _0 + _gradient_s0_y_block_id_x;
 int _2 = _gradient_s0_y_block_id_x * _gradient_stride_1;
 int _3 = _2 + _gradient_s0_x_block_id_y;
 _gradient[_3] = _1;
} // kernel _kernel_gradient_s0_x_block_id_y
#undef __address_space__gradient
