// OpenCL C's types and functions for NVRTC, as far as Halation's kernels and likely edits of them need those. The source
// follows within the namespace, where these names hide CUDA's own.
#define __kernel extern "C" __global__
#define __global
#define __local
#define __private
#define __constant const
#define restrict __restrict__
#define __NV_CL_C_VERSION 120
#define NAN __int_as_float(0x7fc00000)
#define INFINITY __int_as_float(0x7f800000)
#define M_PI_F 3.14159265f
#define barrier(fences) __syncthreads()

extern __shared__ __align__(16) char halation_local_memory[];

namespace opencl {

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

inline uint halation_along(int axis, uint x, uint y, uint z) { return axis == 0 ? x : axis == 1 ? y : z; }
inline uint get_local_id(int axis) { return halation_along(axis, threadIdx.x, threadIdx.y, threadIdx.z); }
inline uint get_local_size(int axis) { return halation_along(axis, blockDim.x, blockDim.y, blockDim.z); }

#ifdef HALATION_BATCH
// The grid's z counts a kernel's own groups along z, then the inner pages, then the outer ones. A grid that is too large
// for CUDA comes in parts. A reciprocal is 2^31 / n + 1, which divides numbers up to 2^15 exactly.
template <int buffers>
struct halation_batch_of {
    uint first_group[2], groups[2];
    uint depth, depth_reciprocal, inner_pages, inner_reciprocal;
    long strides[buffers + 1][2];

    uint page() const { return __umulhi(2 * blockIdx.z, depth_reciprocal); }
    uint group(int axis) const {
        return halation_along(axis, blockIdx.x, first_group[0] + blockIdx.y, first_group[1] + blockIdx.z - page() * depth);
    }
    template <typename Pointer>
    void turn_to_page(Pointer& pointer, int buffer) const {
        const uint outer = __umulhi(2 * page(), inner_reciprocal), inner = page() - outer * inner_pages;
        pointer = (Pointer)((char*)pointer + (outer * strides[buffer][0] + inner * strides[buffer][1]));
    }
};
#define get_group_id(axis) halation_batch.group(axis)
#define get_num_groups(axis) halation_along(axis, gridDim.x, halation_batch.groups[0], halation_batch.groups[1])
#else
inline uint get_group_id(int axis) { return halation_along(axis, blockIdx.x, blockIdx.y, blockIdx.z); }
inline uint get_num_groups(int axis) { return halation_along(axis, gridDim.x, gridDim.y, gridDim.z); }
#endif
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))

// Vectors have arithmetic, and single lanes by name. No access to memory is wider than 16 bytes.
template <typename T, int n>
struct alignas(n * sizeof(T) < 16 ? n * sizeof(T) : 16) halation_vector {
    T lanes[n];
};
#define HALATION_LANES(n, names, ...)                                               \
    template <typename T>                                                           \
    struct alignas(n * sizeof(T) < 16 ? n * sizeof(T) : 16) halation_vector<T, n> { \
        union {                                                                     \
            T lanes[n];                                                             \
            names struct { T __VA_ARGS__; };                                        \
        };                                                                          \
        halation_vector() = default;                                                \
        halation_vector(T all) { for (T& lane : lanes) lane = all; }                \
        template <typename... Rest>                                                 \
        halation_vector(T a, T b, Rest... rest) : lanes{a, b, T(rest)...} {}        \
        HALATION_OPERATOR(+) HALATION_OPERATOR(-) HALATION_OPERATOR(*) HALATION_OPERATOR(/) HALATION_OPERATOR(&) \
        HALATION_OPERATOR(|) HALATION_OPERATOR(^) HALATION_OPERATOR(<<) HALATION_OPERATOR(>>)                    \
    };
#define HALATION_OPERATOR(op)                                                                                 \
    friend halation_vector operator op(halation_vector a, const halation_vector& b) { return a op##= b; }     \
    halation_vector& operator op##=(const halation_vector& b) {                                               \
        for (int lane = 0; lane < sizeof lanes / sizeof(T); lane++) lanes[lane] op##= b.lanes[lane];          \
        return *this;                                                                                         \
    }
HALATION_LANES(2, struct { T x; T y; };, s0, s1)
HALATION_LANES(4, struct { T x; T y; T z; T w; };, s0, s1, s2, s3)
HALATION_LANES(8, , s0, s1, s2, s3, s4, s5, s6, s7)
HALATION_LANES(16, , s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, sa, sb, sc, sd, se, sf)

template <typename To, typename From>
inline To halation_same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// CUDA's conversions saturate by themselves, and those from a float to 32 bits make 0 of NaN.
template <typename To, typename From>
inline To halation_saturated(From from) {
    constexpr bool is_signed = To(-1) < 0;
    constexpr To most = To(~0UL >> (64 - 8 * sizeof(To) + is_signed)), least = is_signed ? To(-most - 1) : 0;
    if constexpr (From(0.5) == 0 && sizeof(From) == sizeof(To) && (From(-1) < 0) == is_signed) {
        return from;
    } else if constexpr (From(0.5) == 0 && sizeof(From) <= 4 && sizeof(To) <= 2) {
        return From(-1) < 0 ? min(max(int(from), int(least)), int(most)) : min(uint(from), uint(most));
    } else if constexpr (From(0.5) == 0) {
        return from < 0 ? (long(from) < long(least) ? least : To(from)) : ulong(from) > ulong(most) ? most : To(from);
    } else if constexpr (sizeof(To) == 1 && !is_signed && sizeof(From) == 4) {
        uint byte;
        asm("cvt.rzi.sat.u8.f32 %0, %1;" : "=r"(byte) : "f"(from));
        return byte;
    } else if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
        return is_signed ? halation_saturated<To>(__float2int_rz(from)) : halation_saturated<To>(__float2uint_rz(from));
    } else {
        return from != from ? 0 : is_signed ? halation_saturated<To>(__double2ll_rz(from))
                                            : halation_saturated<To>(__double2ull_rz(from));
    }
}

#define HALATION_EACH_LANE(T, n, value)                             \
    halation_vector<T, n> made;                                     \
    for (int lane = 0; lane < n; lane++) made.lanes[lane] = value;  \
    return made;
#define HALATION_VECTOR(T, n)                                                                                          \
    typedef halation_vector<T, n> T##n;                                                                                \
    template <typename From> inline T##n as_##T##n(From from) { return halation_same_bits<T##n>(from); }               \
    template <typename From> inline auto convert_##T##n(From from) { HALATION_EACH_LANE(T, n, T(from.lanes[lane])) }   \
    template <typename From> inline auto convert_##T##n##_sat(From from) {                                             \
        HALATION_EACH_LANE(T, n, halation_saturated<T>(from.lanes[lane]))                                              \
    }
#define HALATION_SCALAR(T)                                                                                    \
    template <typename From> inline T as_##T(From from) { return halation_same_bits<T>(from); }               \
    template <typename From> inline T convert_##T(From from) { return T(from); }                              \
    template <typename From> inline T convert_##T##_sat(From from) { return halation_saturated<T>(from); }    \
    HALATION_VECTOR(T, 2) HALATION_VECTOR(T, 4) HALATION_VECTOR(T, 8) HALATION_VECTOR(T, 16)
HALATION_SCALAR(char) HALATION_SCALAR(uchar) HALATION_SCALAR(short) HALATION_SCALAR(ushort) HALATION_SCALAR(int)
HALATION_SCALAR(uint) HALATION_SCALAR(long) HALATION_SCALAR(ulong) HALATION_SCALAR(float) HALATION_SCALAR(double)

#define HALATION_LOAD_AND_STORE(n)                                                                                  \
    template <typename T> inline auto vload##n(ulong at, const T* from) { HALATION_EACH_LANE(T, n, from[at * n + lane]) } \
    template <typename T> inline void vstore##n(halation_vector<T, n> from, ulong at, T* to) {                      \
        for (int lane = 0; lane < n; lane++) to[at * n + lane] = from.lanes[lane];                                  \
    }
HALATION_LOAD_AND_STORE(2) HALATION_LOAD_AND_STORE(4) HALATION_LOAD_AND_STORE(8) HALATION_LOAD_AND_STORE(16)

template <typename T, typename Low, typename High>
inline T clamp(T value, Low low, High high) { return min(max(value, T(low)), T(high)); }
template <typename T, typename Test>
inline T select(T otherwise, T value, Test test) { return test ? value : otherwise; }
template <typename T> inline T abs_diff(T a, T b) { return a < b ? T(ulong(b) - ulong(a)) : T(ulong(a) - ulong(b)); }
template <typename T> inline T mad(T a, T b, T c) { return a * b + c; }
template <typename T> inline T mix(T a, T b, T share) { return a + (b - a) * share; }
template <typename T> inline bool isunordered(T a, T b) { return a != a || b != b; }
inline ushort upsample(uchar high, uchar low) { return high << 8 | low; }
inline uint upsample(ushort high, ushort low) { return uint(high) << 16 | low; }
inline ulong upsample(uint high, uint low) { return ulong(high) << 32 | low; }
inline int popcount(uint bits) { return __popc(bits); }
inline int clz(uint bits) { return __clz(bits); }
inline int mul_hi(int a, int b) { return __mulhi(a, b); }
inline uint mul_hi(uint a, uint b) { return __umulhi(a, b); }
inline int mad24(int a, int b, int c) { return a * b + c; }
inline float native_recip(float a) { return __fdividef(1, a); }
#define native_divide __fdividef
#define native_rsqrt rsqrtf
#define native_sqrt sqrtf
#define native_exp __expf
#define native_log __logf

#define HALATION_ATOMIC(name, own)             \
    template <typename T, typename... Values>  \
    inline T atomic_##name(volatile T* place, Values... values) { return atomic##own((T*)place, T(values)...); }
HALATION_ATOMIC(add, Add) HALATION_ATOMIC(sub, Sub) HALATION_ATOMIC(min, Min) HALATION_ATOMIC(max, Max)
HALATION_ATOMIC(and, And) HALATION_ATOMIC(or, Or) HALATION_ATOMIC(xchg, Exch) HALATION_ATOMIC(cmpxchg, CAS)

// A readable form may have a program's own names, which C allows and C++ does not.
#define class class_
#define delete delete_
#define friend friend_
#define new new_
#define operator operator_
#define public public_
#define template template_
#define this this_
#define try try_
#define using using_
#define virtual virtual_
