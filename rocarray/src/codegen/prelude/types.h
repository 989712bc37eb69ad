// Rust's scalar types, and what the other headers need to know about them.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

namespace roc {

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <bool First, class A, class B> struct Choice { typedef A Type; };
template <class A, class B> struct Choice<false, A, B> { typedef B Type; };
template <bool First, class A, class B> using Choose = typename Choice<First, A, B>::Type;
// A parameter of this type takes no part in deducing T.
template <class T> using Given = Choose<true, T, T>;

template <class T> constexpr bool is_half = same<T, f16> || same<T, bf16>;
template <class T> constexpr bool is_float = is_half<T> || same<T, f32> || same<T, f64>;
template <class T>
constexpr bool is_signed = same<T, i8> || same<T, i16> || same<T, i32> || same<T, i64>;

// The unsigned integer of T's size.
template <class T>
using Bits = Choose<sizeof(T) == 1, u8, Choose<sizeof(T) == 2, u16, Choose<sizeof(T) == 4, u32, u64>>>;
// The unsigned type to compute a T in. C++ would promote a narrower one to int, which can overflow.
template <class T> using Ring = Choose<sizeof(T) == 8, u64, u32>;

template <class T> constexpr u32 bit_width = sizeof(T) * 8;
template <class T> constexpr T highest = T(~0ull >> (64 - bit_width<T> + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

// One bit for each lane of a wave.
typedef Choose<ROC_WAVE_SIZE == 64, u64, u32> Mask;

}  // namespace roc
