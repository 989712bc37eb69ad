// Products of whole tiles on the matrix cores. The fall-back is in the kernel language: `tiles/product.rs`.

namespace roc {
namespace tile {

template <class Sum, class T, bool IsTf32>
using CoreOf = Core<Choose<IsTf32, Tf32, Choose<sizeof(T) == 4 && sizeof(Sum) == 8, Widened, T>>>;

template <class Sum, class T> ROC_FN constexpr bool has_cores(Sum, T, bool is_tf32) {
    return is_tf32 ? Core<Tf32>::exists : CoreOf<Sum, T, false>::exists;
}

template <class Sum, class T> ROC_FN Sum multiply_add(Sum sum, T a, T b) {
    // On AMD, wide terms would otherwise all be read first, and integers would be summed in 64 bits.
    if constexpr (is_float<Sum> && sizeof(Sum) == 8) return afresh(hw::fma(cast<Sum>(a), cast<Sum>(b), sum));
    else if constexpr (is_float<Sum>) return hw::fma(cast<Sum>(a), cast<Sum>(b), sum);
    else return wrapping_add(sum, afresh(wrapping_mul(Sum(a), Sum(b))));
}

// AMD's compiler could put off the arithmetic for these sums until they are used, and keep every term until
// then. On CDNA they may be in registers of their own, from which this would move them.
template <u32 Count, class Sum> ROC_FN void settle(const Sum* sums) {
#if defined(__AMDGCN__) && !defined(ROC_MFMA)
    ROC_EACH(i, Count) asm volatile("" : : "v"(sums[i]) : "memory");
#endif
}

// The fragment of one step for `line`, of a shared tile with `Lines` rows or columns of `K` terms.
// `Along` says that the terms are contiguous. Those beyond `K` are zeros.
template <u32 Depth, u32 Run, u32 Lines, u32 K, bool Along, class T>
ROC_FN Plain<T, Depth> fragment(T* first, u32 rank, u32 line, u32 step) {
    typedef Choose<Along, Cells<T, Lines, K>, Cells<T, K, Lines>> Stored;
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 2) {
        // Sixteen lanes each name 16 bytes, and the instruction deals them out.
        Plain<u32, 2> words;
        u32 corner = line - own_line(rank);
        if constexpr (Along)
            asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(words.v[0]), "=r"(words.v[1])
                         : "r"(shared_offset(Stored::find(first, corner + rank % 8, 16 * step + (rank & 8)))) : "memory");
        else
            asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(words.v[0]), "=r"(words.v[1])
                         : "r"(shared_offset(Stored::find(first, 16 * step + rank % 16, corner))) : "memory");
        return bit_cast<Plain<T, Depth>>(words);
    }
#endif
    Plain<T, Depth> terms = {};
    constexpr u32 piece = Along ? least(Run, Depth) : 1;
    ROC_EACH(p, Depth / piece) {
        u32 n = step * Depth + p * piece, term = own_column<Run>(rank, n);
        if (n < K / sharers) Stored::template read<piece>(first, Along ? line : term, Along ? term : line, terms.v + p * piece);
    }
    return terms;
}

// `left` is a shared tile, or if `InRegisters` the work-item's own elements of a tile.
template <u32 M, u32 N, u32 K, bool InRegisters, bool LeftByColumns, bool RightByColumns, class Unit, class Sum, class T>
ROC_FN void multiply_by_waves(Sum* own, u32 rank, T* left, T* right) {
    constexpr u32 rows = M / waves / block, columns = N / sharers, terms = K / sharers, depth = Unit::depth;
    // Terms from shared memory may come in any order. `ldmatrix` has its own, NVIDIA's `f64`s lie best one
    // by one, and the others gain from the widest reads.
    constexpr bool is_free = !InRegisters && terms % depth == 0 && !(nvidia && sizeof(T) == 2);
    constexpr u32 term_run = !is_free ? run : nvidia && sizeof(T) == 8 ? 1 : depth > run ? depth : run;
    if constexpr (!nvidia) rank = stay_here(rank);
    ROC_EACH(step, (terms + depth - 1) / depth) {
        decltype(Unit::prepare({}, 0)) lefts[rows];
        ROC_EACH(r, rows) {
            Plain<T, depth> own_terms = {};
            if constexpr (InRegisters) {
                ROC_EACH(i, depth) if (step * depth + i < terms) own_terms.v[i] = left[r * terms + step * depth + i];
            } else {
                own_terms = fragment<depth, term_run, M, K, !LeftByColumns>(left, rank, own_row(rank, r), step);
            }
            lefts[r] = Unit::prepare(own_terms, rank);
        }
        ROC_EACH(b, N / block) {
            u32 column = b * block + Unit::column(own_line(rank));
            auto rights = Unit::prepare(fragment<depth, term_run, N, K, RightByColumns>(right, rank, column, step), rank);
            ROC_EACH(stripe, rows / stripe_rows) {
                Sum* top = own + stripe * stripe_rows * columns + b * run;
                Unit::add(top, top + (stripe_rows - 1) * columns, lefts + stripe * stripe_rows, rights);
                if (b % 2 == 1) settle<run>(top);
            }
        }
    }
}

#ifdef ROC_WARP_GROUPS
template <class T> constexpr bool by_warp_groups = is_half<T>;

// Keeps the compiler from moving a use of the sums across this point.
template <u32 Count> ROC_FN void pin_sums(f32* own) {
    ROC_EACH(i, Count) asm volatile("" : "+f"(own[i]) : : "memory");
}

// What tells `wgmma` where 16 terms of some rows or columns lie. It applies the swizzle itself.
template <u32 Lines, u32 K, bool Along, class T> ROC_FN u64 descriptor(T* first, u32 line, u32 term) {
    typedef Choose<Along, Cells<T, Lines, K>, Cells<T, K, Lines>> Stored;
    constexpr u64 swizzle = Stored::width == 128 ? 1 : Stored::width == 64 ? 2 : 3;
    constexpr u64 rest = swizzle << 62 | u64(8 * Stored::width / 16) << 32 | (Along ? 1 : Stored::panel / 16) << 16;
    u32 offset = Along ? Stored::unswizzled(line, term) : Stored::unswizzled(term, line);
    return rest >> 32 << 32 | (u32(rest) + shared_offset(first) % (1 << 18) / 16 + offset / 16);
}

// One instruction takes up to 256 columns. Each of these takes the most that is a power of two.
template <u32 N, u32 From, u32 K, bool LeftByColumns, bool RightByColumns, class Left, class T>
ROC_FN void start_columns(f32* top, Left left, T* right, u32 term) {
    constexpr u32 rest = N - From, count = rest >= 256 ? 256 : rest >= 128 ? 128 : rest >= 64 ? 64 : rest >= 32 ? 32 : 16;
    Wgmma<count>::template start<LeftByColumns, !RightByColumns>(
        T{}, top + From / 4, top + (N + From) / 4, left, descriptor<N, K, RightByColumns>(right, From, term));
    if constexpr (count < rest) start_columns<N, From + count, K, LeftByColumns, RightByColumns>(top, left, right, term);
}

// Four waves multiply 64 rows together, in the background.
template <u32 M, u32 N, u32 K, bool InRegisters, bool LeftByColumns, bool RightByColumns, class T>
ROC_FN void multiply_by_warp_groups(f32* own, u32 rank, T* left, T* right) {
    constexpr u32 stripes = M / waves / 16;
    Plain<u32, 4> words[stripes][K / 16];
    if constexpr (InRegisters) {
        ROC_EACH(stripe, stripes) ROC_EACH(step, K / 16) ROC_EACH(i, 4) {
            T* pair = left + (2 * stripe + i % 2) * (K / 4) + 4 * step + i / 2 * 2;
            words[stripe][step].v[i] = bit_cast<u32>(Plain<T, 2>{{pair[0], pair[1]}});
            asm volatile("" : "+r"(words[stripe][step].v[i]));
        }
    }
    // The shuffle shows the assembler that the wave agrees on this, so that it stays in a uniform register.
    u32 first_row = group == 128 ? 0 : 64 * __shfl_sync(~0u, rank / 128, 0);
    pin_sums<M * N / group>(own);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    ROC_EACH(step, K / 16) ROC_EACH(stripe, stripes) {
        f32* top = own + stripe * N / 2;
        if constexpr (InRegisters) {
            start_columns<N, 0, K, false, RightByColumns>(top, words[stripe][step], right, 16 * step);
        } else {
            u64 rows = descriptor<M, K, !LeftByColumns>(left, 16 * waves * stripe + first_row, 16 * step);
            start_columns<N, 0, K, LeftByColumns, RightByColumns>(top, rows, right, 16 * step);
        }
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
#endif

template <u32 M, u32 N, u32 K, bool InRegisters, bool LeftByColumns, bool RightByColumns, bool IsTf32, class Sum, class T>
ROC_FN void start_product(Sum* own, u32 rank, T* left, T* right) {
#ifdef ROC_WARP_GROUPS
    if constexpr (by_warp_groups<T>)
        multiply_by_warp_groups<M, N, K, InRegisters, LeftByColumns, RightByColumns>(own, rank, left, right);
    else
#endif
    if constexpr (CoreOf<Sum, T, IsTf32>::exists)
        multiply_by_waves<M, N, K, InRegisters, LeftByColumns, RightByColumns, CoreOf<Sum, T, IsTf32>>(own, rank, left, right);
}

// Nothing may touch the sums between the start of a product and this.
template <u32 M, u32 N, class Sum, class T> ROC_FN void finish_product(Sum* own, T*) {
#ifdef ROC_WARP_GROUPS
    if constexpr (by_warp_groups<T>) {
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin_sums<M * N / group>(own);
    }
#else
    settle<M * N / group>(own);
#endif
}

}  // namespace tile
}  // namespace roc
