/* Canny's hysteresis by union-find. Classes are 0, 1 for a weak edge and 2 for a strong one.
   Node 0 stands for all strong edges, and the weak edge at (x, y) is node 1 + y * width + x. A node's parent has a lower
   number, so a weak edge is joined to a strong one exactly if its root is 0. Weak edges are few, so they are listed:
   `weak` holds their count, and then their nodes. */

#define EACH_WEAK(index) for (int index = 1 + get_global_id(0); index <= weak[0]; index += get_global_size(0))

/* Halves the path on the way, which keeps even one long spiral shallow. */
int root_of(volatile __global int *parents, int node) {
    while (node != 0) {
        const int parent = atomic_or(parents + node, 0);
        if (parent == node || parent == 0) {
            return parent;
        }
        const int grandparent = atomic_or(parents + parent, 0);
        atomic_min(parents + node, grandparent);
        node = grandparent;
    }
    return 0;
}

void unite(volatile __global int *parents, int a, int b) {
    for (;;) {
        a = root_of(parents, a);
        b = root_of(parents, b);
        if (a == b || atomic_cmpxchg(parents + max(a, b), max(a, b), min(a, b)) == max(a, b)) {
            return;
        }
    }
}

__kernel void empty_list(__global int *weak) {
    weak[0] = 0;
}

/* A work-item takes 8 rows of one column. Its group claims room in the list once, since all groups wait for that. */
__kernel void list_weak_edges(__global int *restrict weak, __global int *restrict parents,
                              __global const uchar *restrict classes, __global uchar *restrict edges, int width,
                              int height, int stride, int edges_stride) {
    __local int count, first;
    const int x = min((int)get_global_id(0), width - 1), top = 8 * get_global_id(1);
    if (get_local_id(0) == 0) {
        count = 0;
    }
    uchar ranks[8];
    #pragma unroll
    for (int line = 0; line < 8; line++) {
        ranks[line] = classes[min(top + line, height - 1) * stride + x];
    }
    int weak_rows = 0;
    #pragma unroll
    for (int line = 0; line < 8; line++) {
        if (top + line < height && x == get_global_id(0)) {
            edges[(top + line) * edges_stride + x] = ranks[line] == 2 ? 255 : 0;
            weak_rows |= (ranks[line] == 1) << line;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int place = weak_rows != 0 ? atomic_add(&count, popcount(weak_rows)) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        first = count != 0 ? atomic_add(weak, count) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int node = 1 + top * width + x; weak_rows != 0; weak_rows >>= 1, node += width) {
        if ((weak_rows & 1) != 0) {
            weak[first + ++place] = parents[node] = node;
        }
    }
}

__kernel void unite_weak_edges(__global const int *restrict weak, __global int *parents,
                               __global const uchar *restrict classes, __global uchar *edges, int width, int height,
                               int stride, int edges_stride) {
    EACH_WEAK(index) {
        const int node = weak[index], x = (node - 1) % width, y = (node - 1) / width;
        int around = 0;
        /* The first four neighbours are the three above and the one to the left. */
        for (int cell = 0; cell < 9; cell++) {
            const int i = x - 1 + cell % 3, j = y - 1 + cell / 3;
            const int rank = i >= 0 && i < width && j >= 0 && j < height ? classes[j * stride + i] : 0;
            around |= rank;
            if (rank == 1 && cell < 4) {
                unite(parents, node, 1 + j * width + i);
            }
        }
        if ((around & 2) != 0) {
            unite(parents, node, 0);
        }
    }
}

__kernel void keep_joined_edges(__global const int *restrict weak, __global int *parents,
                                __global const uchar *classes, __global uchar *restrict edges, int width, int height,
                                int stride, int edges_stride) {
    EACH_WEAK(index) {
        const int node = weak[index];
        if (root_of(parents, node) == 0) {
            edges[(node - 1) / width * edges_stride + (node - 1) % width] = 255;
        }
    }
}
