/* Canny's hysteresis by union-find. Classes are 0, 1 for a weak edge and 2 for a strong one.
   Node 0 stands for all strong edges, and the weak edge at (x, y) is node 1 + y * width + x. A node's parent has a lower
   number, so a weak edge is joined to a strong one exactly if its root is 0. A work-item takes 8 rows of one column. */

#define EACH_ROW(y) \
    for (int y = 8 * (int)get_global_id(1); y < min(8 * (int)get_global_id(1) + 8, height) && x < width; y++)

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

__kernel void start_weak_edges(__global const uchar *restrict classes, __global int *restrict parents, int width,
                               int height, int stride, __local int16 *unused) {
    const int x = get_global_id(0);
    EACH_ROW(y) {
        if (classes[y * stride + x] == 1) {
            int around = 0;
            for (int j = max(y - 1, 0); j <= min(y + 1, height - 1); j++) {
                for (int i = max(x - 1, 0); i <= min(x + 1, width - 1); i++) {
                    around |= classes[j * stride + i];
                }
            }
            parents[1 + y * width + x] = (around & 2) != 0 ? 0 : 1 + y * width + x;
        }
    }
}

__kernel void unite_weak_edges(__global const uchar *restrict classes, __global int *parents, int width, int height,
                               int stride, __local int16 *unused) {
    const int x = get_global_id(0);
    EACH_ROW(y) {
        /* The three neighbours above, and the one to the left. */
        for (int before = 0; before < 4 && classes[y * stride + x] == 1; before++) {
            const int i = x - 1 + before % 3, j = y - 1 + before / 3;
            if (i >= 0 && i < width && j >= 0 && classes[j * stride + i] == 1) {
                unite(parents, 1 + y * width + x, 1 + j * width + i);
            }
        }
    }
}

__kernel void keep_joined_edges(__global const uchar *restrict classes, __global int *parents, int width, int height,
                                int stride, __global uchar *restrict edges, int edges_stride, __local int16 *unused) {
    const int x = get_global_id(0);
    EACH_ROW(y) {
        const int rank = classes[y * stride + x];
        edges[y * edges_stride + x] = rank == 2 || (rank == 1 && root_of(parents, 1 + y * width + x) == 0) ? 255 : 0;
    }
}
