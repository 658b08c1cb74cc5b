#pragma OPENCL FP_CONTRACT ON
// Computes the Func 'gradient'.
// Its launch: 3 work-items in groups of 1.
__kernel void _kernel_gradient_s0_y_y_block_id_y(
    __global int *restrict gradient,             // a buffer that is written
    const int first_row,                         // by value: 0
    const int gradient_stride_1,                 // step between elements in dimension 1: 3
    __local int16* local_memory)                 // not used: 1 bytes
{
    int y = get_group_id(1);
    int x = get_group_id(0);
    gradient[x + y * gradient_stride_1] = x + y + first_row;
}
