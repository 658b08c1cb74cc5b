#pragma OPENCL FP_CONTRACT ON

// Computes the Func 'gradient'.
__kernel void _kernel_gradient_s0_x_block_id_y(
    __global int *restrict gradient,             // a buffer that is written
    const int first_row,                         // by value
    const int gradient_stride_1,                 // step between elements in dimension 1, by value
    __local int16* shared)                       // memory that a work-group shares; the launch sets its size
{
    int x = get_group_id(1);
    int y = get_group_id(0);
    gradient[y * gradient_stride_1 + x] = first_row + x + y;
}
