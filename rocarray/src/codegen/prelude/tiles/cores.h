// The matrix instructions of each target, as `Core<T>`.
//
// `Core<T>::add` adds to one stripe of one block of sums. Its operands are fragments: a lane's `depth`
// terms of one row of the left matrix, or of one column of the right. It does not matter which terms a
// lane has, as long as both sides agree.

namespace roc {
namespace tile {

// Stands for an `f32` that is rounded to 10 bits of mantissa before it is multiplied.
struct Tf32;
// Stands for an `f32` that is multiplied as an `f64`.
struct Widened;

template <class T> struct Core { static constexpr bool exists = false; };

template <class T, u32 Depth> struct Terms {
    static constexpr bool exists = true;
    static constexpr u32 depth = Depth;
    typedef Plain<T, Depth> Fragment;
    typedef Plain<u32, Depth * sizeof(T) / 4> Words;

    static ROC_FN Words prepare(Fragment terms, u32) { return bit_cast<Words>(terms); }
    // The column of a block whose terms the lanes of a line supply.
    static ROC_FN u32 column(u32 line) { return line; }
};

#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800

#define ROC_MMA(shape, sum, term, constraint) \
    asm("mma.sync.aligned." shape ".row.col." sum "." term "." term "." sum \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+" constraint(top[0]), "+" constraint(top[1]), "+" constraint(bottom[0]), "+" constraint(bottom[1]) \
        : ROC_TERM(a[0].v[0]), ROC_TERM(a[1].v[0]), ROC_TERM(a[0].v[1]), ROC_TERM(a[1].v[1]), ROC_TERM(b.v[0]), ROC_TERM(b.v[1]))
#define ROC_TERM(x) "r"(x)
#define ROC_ADD(Sum, shape, term, constraint) \
    static ROC_FN void add(Sum* top, Sum* bottom, const Words* a, Words b) { ROC_MMA(shape, ROC_NAME_##Sum, term, constraint); }
#define ROC_NAME_f32 "f32"
#define ROC_NAME_i32 "s32"

template <> struct Core<f16> : Terms<f16, 4> { ROC_ADD(f32, "m16n8k16", "f16", "f") };
template <> struct Core<bf16> : Terms<bf16, 4> { ROC_ADD(f32, "m16n8k16", "bf16", "f") };
template <> struct Core<i8> : Terms<i8, 8> { ROC_ADD(i32, "m16n8k32", "s8", "r") };
template <> struct Core<Tf32> : Terms<f32, 2> {
    static ROC_FN Words prepare(Fragment terms, u32) {
        Words rounded;
        ROC_EACH(i, 2) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded.v[i]) : "f"(terms.v[i]));
        return rounded;
    }
    ROC_ADD(f32, "m16n8k8", "tf32", "f")
};

#undef ROC_TERM
#define ROC_TERM(x) "d"(x)
template <> struct Core<f64> : Terms<f64, 2> {
    static ROC_FN Fragment prepare(Fragment terms, u32) { return terms; }
    static ROC_FN void add(f64* top, f64* bottom, const Fragment* a, Fragment b) {
#if __CUDA_ARCH__ >= 900
        ROC_MMA("m16n8k8", "f64", "f64", "d");
#else
        ROC_EACH(i, 2) ROC_EACH(r, 2) {
            f64* sums = r == 0 ? top : bottom;
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                : "+d"(sums[0]), "+d"(sums[1]) : "d"(a[r].v[i]), "d"(b.v[i]));
        }
#endif
    }
};

#elif defined(__AMDGCN__)

template <class T, u32 Count> using Packed = T __attribute__((ext_vector_type(Count)));

// AMD's instructions give a lane several rows of one column. With the operands swapped they compute the
// transpose, and so a run of columns. `Operand` is what one instruction takes from a lane.
#define ROC_ADD(Sum, Operand, call) \
    template <class Whole> static ROC_FN void add(Sum* top, Sum*, const Whole* a, Whole b) { \
        typedef Plain<Operand, sizeof(Whole) / sizeof(Operand)> Operands; \
        Operands lefts = bit_cast<Operands>(*a), rights = bit_cast<Operands>(b); \
        Packed<Sum, run> sums; \
        ROC_EACH(i, run) sums[i] = top[i]; \
        ROC_EACH(i, sizeof(Whole) / sizeof(Operand)) { \
            Operand x = rights.v[i], y = lefts.v[i]; \
            sums = call; \
        } \
        ROC_EACH(i, run) top[i] = sums[i]; \
    }
typedef Packed<_Float16, 4> Half4;
typedef Packed<_Float16, 8> Half8;
typedef Packed<_Float16, 16> Half16;
typedef Packed<i16, 4> Short4;
typedef Packed<i16, 8> Short8;
typedef Packed<i16, 16> Short16;
typedef Packed<i32, 2> Int2;
typedef Packed<i32, 4> Int4;

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define ROC_MFMA(name) __builtin_amdgcn_mfma_##name(x, y, sums, 0, 0, 0)

template <> struct Core<f16> : Terms<f16, 8> { ROC_ADD(f32, Half4, ROC_MFMA(f32_16x16x16f16)) };
template <> struct Core<f32> : Terms<f32, 4> { ROC_ADD(f32, f32, ROC_MFMA(f32_16x16x4f32)) };
#if defined(__gfx908__) || defined(__gfx90a__)
template <> struct Core<i8> : Terms<i8, 8> { ROC_ADD(i32, i32, ROC_MFMA(i32_16x16x16i8)) };
#else
template <> struct Core<i8> : Terms<i8, 8> { ROC_ADD(i32, long, ROC_MFMA(i32_16x16x32_i8)) };
#endif
#ifndef __gfx908__
template <> struct Core<bf16> : Terms<bf16, 8> { ROC_ADD(f32, Short4, ROC_MFMA(f32_16x16x16bf16_1k)) };
template <> struct Core<f64> : Terms<f64, 4> {
    // This instruction deals its results out to the sharers one by one.
    static ROC_FN u32 column(u32 line) { return line % 4 * 4 + line / 4; }
    ROC_ADD(f64, f64, ROC_MFMA(f64_16x16x4f64))
};
#endif

#elif defined(__GFX11__) && !defined(__gfx1170__) && !defined(__gfx1171__) && !defined(__gfx1172__)

// RDNA 3 wants all 16 terms in both halves of a wave, and deals its results out to them one by one.
template <class T> struct Doubled : Terms<T, 8> {
    static constexpr u32 words = 2 * sizeof(T);

    static ROC_FN Plain<u32, 2 * words> prepare(Plain<T, 8> terms, u32 rank) {
        Plain<u32, words> own = bit_cast<Plain<u32, words>>(terms);
        Plain<u32, 2 * words> both;
        ROC_EACH(i, words) {
            u32 other = shuffle_xor(~Mask(0), own.v[i], 16);
            both.v[i] = own_part(rank) == 0 ? own.v[i] : other;
            both.v[words + i] = own_part(rank) == 0 ? other : own.v[i];
        }
        return both;
    }
    static ROC_FN u32 column(u32 line) { return line % 2 * 8 + line / 2; }
};
template <> struct Core<f16> : Doubled<f16> { ROC_ADD(f32, Half16, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, sums)) };
template <> struct Core<bf16> : Doubled<bf16> { ROC_ADD(f32, Short16, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(x, y, sums)) };
template <> struct Core<i8> : Doubled<i8> {
    ROC_ADD(i32, Int4, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, x, true, y, sums, false))
};

#elif defined(__gfx1200__) || defined(__gfx1201__)

template <> struct Core<f16> : Terms<f16, 8> { ROC_ADD(f32, Half8, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, sums)) };
template <> struct Core<bf16> : Terms<bf16, 8> { ROC_ADD(f32, Short8, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(x, y, sums)) };
template <> struct Core<i8> : Terms<i8, 8> {
    ROC_ADD(i32, Int2, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, x, true, y, sums, false))
};

#endif
#endif

template <class Wide, bool Exists = Wide::exists> struct Widening : Wide {};
template <class Wide> struct Widening<Wide, true> : Wide {
    static ROC_FN auto prepare(Plain<f32, Wide::depth> terms, u32 rank) {
        Plain<f64, Wide::depth> wide;
        ROC_EACH(i, Wide::depth) wide.v[i] = terms.v[i];
        return Wide::prepare(wide, rank);
    }
};
template <> struct Core<Widened> : Widening<Core<f64>> {};

}  // namespace tile
}  // namespace roc
