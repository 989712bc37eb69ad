//! The table of operations on numbers: one row for each that kernels or arrays have.
//!
//! The macros read it through [`find`]. `rocarray` reads it through `operations!`, and makes from
//! it the `Operation` enum, the C++ of math functions, and the methods and CPU loops of arrays.
//!
//! A row starts with the fields of [`Row`], which say how Rust resolves the name. The columns in
//! its braces say how to compute it. Each is optional but `operands`, and their order is free.
//!
//! | Column | Meaning |
//! |---|---|
//! | `operands(n)` | How many operands it takes, counting `self` |
//! | `by_ref_on(Class)` | In a `by_value` row, the class whose inherent method takes `&self` |
//! | `integer(cpp)`, `float(cpp)`, `complex(cpp)` | The C++ function that a kernel calls if the first operand has such a type. `cpp` is a variant of `Cpp` in `rocarray`'s `base/operation.rs` |
//! | `overflow(Family, Arithmetic)` | An integer method that the lowering builds from plain arithmetic and its overflow test |
//! | `array_cpp(cpp)` | The C++ function for arrays, where kernels have none or a less exact one |
//! | `cpu(single, double)` | The Rust functions that compute it in `f32` and in `f64` |
//! | `function(docs)` | Makes a function of one float in `rocarray::device`, from `cpu` |
//! | `math_method("docs", names)` | Makes a method of float arrays, from `cpu`. The names are those of its further operands |
//! | `floating_method("docs")` | The same for a function of one operand that complex arrays have too. Its complex form has its name in `rocarray`'s `array/complex_functions.rs` |
//! | `element([generics] (operands) -> Type { body })` | The CPU form for arrays of an operation that `cpu` cannot describe |
//! | `block([generics] function)` | The same, for one that needs a loop of its own |
//! | `array_method("docs")` | Makes a method of arrays, from `element` |
//!
//! Rust code in a column is compiled where `rocarray` uses it: `cpu` in `array/expr/methods.rs`
//! and `language/intrinsics/special.rs`, and `element` and `block` in `array/loops/forms.rs`.

mod expand;

pub use expand::expand;

/// One operation.
pub struct Row {
    /// Its variant of `rocarray`'s `Operation`.
    pub variant: &'static str,
    /// Its name in Rust, and that of its C++ function. No two rows share one.
    pub name: &'static str,
    /// `method`, `associated` (no `self`), `free` (a function of `rocarray::device`), or `array`
    /// (not in kernels).
    pub kind: &'static str,
    /// `by_value` or `by_ref`: how the inherent method, or else the trait's, takes `self`.
    pub receiver: &'static str,
    /// The classes of type that have a stable inherent item of this name, whether or not devices
    /// implement it: `Bool`, `Signed`, `Unsigned`, `Float` (`f32`, `f64`), `Half` (`f16`, `bf16`)
    /// and `Complex`.
    pub inherent: &'static [&'static str],
    /// The traits of `std` and num-traits through which a kernel may call it.
    pub traits: &'static [&'static str],
    /// If it can panic, the variant of `rocarray`'s `Guard` that names the cases.
    pub guard: Option<&'static str>,
    /// The name of each column in braces, and its source text with the parentheses.
    pub columns: &'static [(&'static str, &'static str)],
}

/// The row of this name, of any kind.
pub fn find(name: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.name == name)
}

macro_rules! table {
    ($(
        $variant:ident $name:ident: $kind:ident $receiver:ident,
        inherent [$($class:ident)*], traits [$($trait:ident)*], guard [$($guard:ident)?]
        { $($column:ident $value:tt),* $(,)? }
    )*) => {
        /// Every operation.
        pub static ROWS: &[Row] = &[$(Row {
            variant: stringify!($variant),
            name: stringify!($name),
            kind: stringify!($kind),
            receiver: stringify!($receiver),
            inherent: &[$(stringify!($class)),*],
            traits: &[$(stringify!($trait)),*],
            guard: table!(@optional $($guard)?),
            columns: &[$((stringify!($column), stringify!($value))),*],
        }),*];
    };
    (@optional) => { None };
    (@optional $name:ident) => { Some(stringify!($name)) };
}

table! {
    // Integers, with a stated result on overflow.
    WrappingAdd wrapping_add: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Add),
    }
    WrappingSub wrapping_sub: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Sub),
    }
    WrappingMul wrapping_mul: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Mul),
    }
    WrappingDiv wrapping_div: method by_value, inherent [Signed Unsigned], traits [], guard [TotalQuotient] {
        operands(2), overflow(Wrapping, Div),
    }
    WrappingRem wrapping_rem: method by_value, inherent [Signed Unsigned], traits [], guard [TotalRemainder] {
        operands(2), overflow(Wrapping, Rem),
    }
    WrappingNeg wrapping_neg: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(1), overflow(Wrapping, Neg),
    }
    WrappingAbs wrapping_abs: method by_value, inherent [Signed], traits [], guard [] {
        operands(1), overflow(Wrapping, Abs),
    }
    WrappingShl wrapping_shl: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Shl),
        element([T: Integer] (x: T, y: T) -> T { math::shift_left(x, y) }),
    }
    WrappingShr wrapping_shr: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Shr),
        element([T: Integer] (x: T, y: T) -> T { math::shift_right(x, y) }),
    }
    WrappingPow wrapping_pow: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, Pow),
    }
    WrappingAddSigned wrapping_add_signed: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(2), overflow(Wrapping, AddSigned),
    }
    CheckedAdd checked_add: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Add),
    }
    CheckedSub checked_sub: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Sub),
    }
    CheckedMul checked_mul: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Mul),
    }
    CheckedDiv checked_div: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Div),
    }
    CheckedRem checked_rem: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Rem),
    }
    CheckedNeg checked_neg: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(1), overflow(Checked, Neg),
    }
    CheckedAbs checked_abs: method by_value, inherent [Signed], traits [], guard [] {
        operands(1), overflow(Checked, Abs),
    }
    CheckedShl checked_shl: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Shl),
    }
    CheckedShr checked_shr: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Shr),
    }
    CheckedPow checked_pow: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, Pow),
    }
    CheckedAddSigned checked_add_signed: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, AddSigned),
    }
    CheckedDivEuclid checked_div_euclid: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, DivEuclid),
    }
    CheckedRemEuclid checked_rem_euclid: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Checked, RemEuclid),
    }
    CheckedIlog2 checked_ilog2: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(1), overflow(Checked, Ilog2),
    }
    CheckedIlog10 checked_ilog10: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(1), overflow(Checked, Ilog10),
    }
    CheckedNextPowerOfTwo checked_next_power_of_two: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(1), overflow(Checked, NextPowerOfTwo),
    }
    SaturatingAdd saturating_add: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), integer(Header),
    }
    SaturatingSub saturating_sub: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), integer(Header),
    }
    SaturatingMul saturating_mul: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), integer(Header),
    }
    SaturatingDiv saturating_div: method by_value, inherent [Signed Unsigned], traits [], guard [TotalQuotient] {
        operands(2), overflow(Saturating, Div),
    }
    SaturatingNeg saturating_neg: method by_value, inherent [Signed], traits [], guard [] {
        operands(1), overflow(Saturating, Neg),
    }
    SaturatingAbs saturating_abs: method by_value, inherent [Signed], traits [], guard [] {
        operands(1), overflow(Saturating, Abs),
    }
    SaturatingPow saturating_pow: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Saturating, Pow),
    }
    SaturatingAddSigned saturating_add_signed: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(2), overflow(Saturating, AddSigned),
    }
    OverflowingAdd overflowing_add: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Overflowing, Add),
    }
    OverflowingSub overflowing_sub: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Overflowing, Sub),
    }
    OverflowingMul overflowing_mul: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), overflow(Overflowing, Mul),
    }

    // Integers, and what they share with floats.
    Min min: method by_value, inherent [Float Half], traits [Ord Float], guard [] {
        operands(2), integer(Header), float(Header),
    }
    Max max: method by_value, inherent [Float Half], traits [Ord Float], guard [] {
        operands(2), integer(Header), float(Header),
    }
    Clamp clamp: method by_value, inherent [Float Half], traits [Ord Float], guard [Clamp] {
        operands(3),
    }
    Abs abs: method by_value, inherent [Signed Float], traits [Float Signed], guard [Abs] {
        operands(1), integer(Header), float(Header),
        element([T: Number + Measurable] (x: T) -> T { math::abs(x) }),
    }
    AbsDiff abs_diff: method by_value, inherent [Signed Unsigned], traits [], guard [] {
        operands(2), integer(Header),
    }
    UnsignedAbs unsigned_abs: method by_value, inherent [Signed], traits [], guard [] {
        operands(1), integer(Header),
    }
    Signum signum: method by_value, inherent [Signed Float Half], traits [Float Signed], guard [] {
        operands(1), integer(Header), float(Header), cpu(f32::signum, f64::signum),
        math_method("[`f32::signum`] of each element."),
    }
    Pow pow: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [Pow] {
        operands(2), array_cpp(Header),
        element([T: Integer] (x: T, exponent: u32) -> T { math::pow(x, exponent) }),
        array_method("Each integer to a power. It wraps on overflow."),
    }
    Isqrt isqrt: method by_value, inherent [Signed Unsigned], traits [], guard [SquareRoot] {
        operands(1), integer(Header),
    }
    Ilog2 ilog2: method by_value, inherent [Signed Unsigned], traits [], guard [Logarithm] {
        operands(1), integer(Header),
    }
    Ilog10 ilog10: method by_value, inherent [Signed Unsigned], traits [], guard [Logarithm] {
        operands(1), integer(Header),
    }
    Midpoint midpoint: method by_value, inherent [Signed Unsigned Float], traits [], guard [] {
        operands(2), integer(Header), float(Header),
    }
    CountOnes count_ones: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    CountZeros count_zeros: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    LeadingZeros leading_zeros: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    TrailingZeros trailing_zeros: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    LeadingOnes leading_ones: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    TrailingOnes trailing_ones: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    RotateLeft rotate_left: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(2), integer(Header),
    }
    RotateRight rotate_right: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(2), integer(Header),
    }
    SwapBytes swap_bytes: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    ReverseBits reverse_bits: method by_value, inherent [Signed Unsigned], traits [PrimInt], guard [] {
        operands(1), integer(Header),
    }
    IsPowerOfTwo is_power_of_two: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(1), integer(Header),
    }
    NextPowerOfTwo next_power_of_two: method by_value, inherent [Unsigned], traits [], guard [NextPowerOfTwo] {
        operands(1), integer(Header),
    }
    DivEuclid div_euclid: method by_value, inherent [Signed Unsigned Float], traits [], guard [Quotient] {
        operands(2), integer(Header), float(Header),
    }
    RemEuclid rem_euclid: method by_value, inherent [Signed Unsigned Float], traits [], guard [Remainder] {
        operands(2), integer(Header), float(Header),
    }
    DivCeil div_ceil: method by_value, inherent [Unsigned], traits [], guard [Quotient] {
        operands(2), integer(Header),
    }
    NextMultipleOf next_multiple_of: method by_value, inherent [Unsigned], traits [], guard [NextMultiple] {
        operands(2), integer(Header),
    }
    IsMultipleOf is_multiple_of: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(2),
    }
    IsPositive is_positive: method by_value, inherent [Signed], traits [Signed], guard [] {
        operands(1), integer(Header),
    }
    IsNegative is_negative: method by_value, inherent [Signed], traits [Signed], guard [] {
        operands(1), integer(Header),
    }
    CastSigned cast_signed: method by_value, inherent [Unsigned], traits [], guard [] {
        operands(1),
    }
    CastUnsigned cast_unsigned: method by_value, inherent [Signed], traits [], guard [] {
        operands(1),
    }

    // Floats.
    Copysign copysign: method by_value, inherent [Float Half], traits [Float], guard [] {
        operands(2), float(Header), cpu(f32::copysign, f64::copysign),
        math_method("[`f32::copysign`] of each element.", sign),
    }
    Floor floor: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Library("floor")), cpu(f32::floor, f64::floor),
        math_method("[`f32::floor`] of each element."),
    }
    Ceil ceil: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Library("ceil")), cpu(f32::ceil, f64::ceil),
        math_method("[`f32::ceil`] of each element."),
    }
    Round round: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Formula("with_sign_restored(hw::round(x), x)")),
        cpu(f32::round, f64::round), math_method("[`f32::round`] of each element."),
    }
    RoundTiesEven round_ties_even: method by_value, inherent [Float], traits [], guard [] {
        operands(1), float(Library("rint")), cpu(f32::round_ties_even, f64::round_ties_even),
        floating_method("[`f32::round_ties_even`] of each element."),
    }
    Trunc trunc: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Library("trunc")), cpu(f32::trunc, f64::trunc),
        math_method("[`f32::trunc`] of each element."),
    }
    Fract fract: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Formula("x - hw::trunc(x)")), cpu(f32::fract, f64::fract),
        math_method("[`f32::fract`] of each element."),
    }
    Sqrt sqrt: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("sqrt")), complex(Header), cpu(f32::sqrt, f64::sqrt),
        floating_method("[`f32::sqrt`] of each element."),
    }
    Cbrt cbrt: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("cbrt")), cpu(f32::cbrt, f64::cbrt),
        math_method("[`f32::cbrt`] of each element."),
    }
    Recip recip: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Formula("1 / x")),
    }
    MulAdd mul_add: method by_value, inherent [Float], traits [Float], guard [] {
        operands(3), float(Header), array_cpp(Header),
        cpu(if size_of::<T>() == 2 { odd_mul_add } else { f32::mul_add }, f64::mul_add),
        math_method("`self * factor + addend` for each element, rounded once.", factor, addend),
    }
    Powi powi: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(2), by_ref_on(Complex), float(Header), complex(Header), array_cpp(Header),
        element([T: Floating] (x: T, exponent: i32) -> T { math::powi(x, exponent) }),
    }
    Powf powf: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(2), float(Library("pow")), complex(Header), array_cpp(Header),
        element([T: Floating] (x: T, y: T) -> T { math::through!(T, f32::powf, f64::powf, x, y) }),
    }
    Exp exp: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("exp")), complex(Header), cpu(math::exp, f64::exp),
        floating_method("[`f32::exp`] of each element."),
    }
    Exp2 exp2: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("exp2")), cpu(f32::exp2, f64::exp2),
        floating_method("[`f32::exp2`] of each element."),
    }
    ExpM1 exp_m1: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Library("expm1")), cpu(f32::exp_m1, f64::exp_m1),
        floating_method("[`f32::exp_m1`] of each element."),
    }
    Ln ln: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("log")), complex(Formula("ln(norm(z)), arg(z)")),
        cpu(f32::ln, f64::ln), floating_method("[`f32::ln`] of each element."),
    }
    Ln1p ln_1p: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Library("log1p")), cpu(f32::ln_1p, f64::ln_1p),
        floating_method("[`f32::ln_1p`] of each element."),
    }
    Log log: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(2), float(Header),
    }
    Log2 log2: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("log2")), cpu(f32::log2, f64::log2),
        floating_method("[`f32::log2`] of each element."),
    }
    Log10 log10: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("log10")), cpu(f32::log10, f64::log10),
        floating_method("[`f32::log10`] of each element."),
    }
    Hypot hypot: method by_value, inherent [Float], traits [Float], guard [] {
        operands(2), float(Library("hypot")), cpu(f32::hypot, f64::hypot),
        math_method("[`f32::hypot`] of each element.", other),
    }
    Sin sin: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("sin")),
        complex(Formula("roc::sin(z.re) * roc::cosh(z.im), roc::cos(z.re) * roc::sinh(z.im)")),
        cpu(f32::sin, f64::sin), floating_method("[`f32::sin`] of each element."),
    }
    Cos cos: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("cos")),
        complex(Formula("roc::cos(z.re) * roc::cosh(z.im), -roc::sin(z.re) * roc::sinh(z.im)")),
        cpu(f32::cos, f64::cos), floating_method("[`f32::cos`] of each element."),
    }
    Tan tan: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("tan")), cpu(f32::tan, f64::tan),
        floating_method("[`f32::tan`] of each element."),
    }
    SinCos sin_cos: method by_value, inherent [Float], traits [Float], guard [] { operands(1) }
    Asin asin: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("asin")), cpu(f32::asin, f64::asin),
        floating_method("[`f32::asin`] of each element."),
    }
    Acos acos: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("acos")), cpu(f32::acos, f64::acos),
        floating_method("[`f32::acos`] of each element."),
    }
    Atan atan: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("atan")), cpu(f32::atan, f64::atan),
        floating_method("[`f32::atan`] of each element."),
    }
    Atan2 atan2: method by_value, inherent [Float], traits [Float], guard [] {
        operands(2), float(Library("atan2")), cpu(f32::atan2, f64::atan2),
        math_method("[`f32::atan2`] of each element.", other),
    }
    Sinh sinh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("sinh")),
        complex(Formula("roc::sinh(z.re) * roc::cos(z.im), roc::cosh(z.re) * roc::sin(z.im)")),
        cpu(f32::sinh, f64::sinh), floating_method("[`f32::sinh`] of each element."),
    }
    Cosh cosh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("cosh")),
        complex(Formula("roc::cosh(z.re) * roc::cos(z.im), roc::sinh(z.re) * roc::sin(z.im)")),
        cpu(f32::cosh, f64::cosh), floating_method("[`f32::cosh`] of each element."),
    }
    Tanh tanh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Library("tanh")), cpu(f32::tanh, f64::tanh),
        floating_method("[`f32::tanh`] of each element."),
    }
    Asinh asinh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1),
        float(Formula("hw::copysign(hw::log1p(hw::fabs(x) + hw::fabs(x) \
            / (hw::hypot(W(1), 1 / x) + 1 / hw::fabs(x))), x)")),
        array_cpp(Library("asinh")), cpu(libm::asinhf, libm::asinh),
        floating_method("The inverse hyperbolic sine of each element."),
    }
    Acosh acosh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Formula("hw::log(x + hw::sqrt(x - 1) * hw::sqrt(x + 1))")),
        array_cpp(Library("acosh")),
        cpu(|x| libm::acoshf(math::at_least_one(x)), |x| libm::acosh(math::at_least_one(x))),
        floating_method("The inverse hyperbolic cosine of each element, which is NaN below 1."),
    }
    Atanh atanh: method by_value, inherent [Float Complex], traits [Float], guard [] {
        operands(1), float(Formula("W(0.5) * hw::log1p(2 * x / (1 - x))")),
        array_cpp(Library("atanh")), cpu(libm::atanhf, libm::atanh),
        floating_method("The inverse hyperbolic tangent of each element."),
    }
    ToDegrees to_degrees: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Formula("x * W(57.295779513082320876798)")),
        cpu(f32::to_degrees, f64::to_degrees), math_method("[`f32::to_degrees`] of each element."),
    }
    ToRadians to_radians: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Formula("x * (W(3.14159265358979323846) / 180)")),
        cpu(f32::to_radians, f64::to_radians), math_method("[`f32::to_radians`] of each element."),
    }
    IsNan is_nan: method by_value, inherent [Float Half Complex], traits [Float], guard [] {
        operands(1), float(Header), complex(Header),
        element([T: Floating] (x: T) -> bool { math::has_part(x, f64::is_nan) }),
        array_method("Whether each element, or a part of it, is NaN."),
    }
    IsInfinite is_infinite: method by_value, inherent [Float Half Complex], traits [Float], guard [] {
        operands(1), float(Header),
        array_cpp(Header), element([T: Floating] (x: T) -> bool { math::has_part(x, f64::is_infinite) }),
        array_method("Whether each element, or a part of it, is infinite."),
    }
    IsFinite is_finite: method by_value, inherent [Float Half Complex], traits [Float], guard [] {
        operands(1), float(Header), complex(Header),
        element([T: Floating] (x: T) -> bool { !math::has_part(x, |x| !x.is_finite()) }),
        array_method("Whether each element is finite, in both parts if it is complex."),
    }
    IsNormal is_normal: method by_value, inherent [Float Half Complex], traits [Float], guard [] {
        operands(1), float(Header),
    }
    IsSubnormal is_subnormal: method by_value, inherent [Float], traits [Float], guard [] {
        operands(1), float(Header),
    }
    IsSignPositive is_sign_positive: method by_value, inherent [Float Half], traits [Float], guard [] {
        operands(1), float(Header),
    }
    IsSignNegative is_sign_negative: method by_value, inherent [Float Half], traits [Float], guard [] {
        operands(1), float(Header),
        element([T: Float] (x: T) -> bool { math::is_sign_negative(x) }),
        array_method("The sign bit of each element, which -0.0 has too."),
    }

    // Conversions and other methods that the lowering writes out.
    ToBits to_bits: method by_value, inherent [Float Half], traits [], guard [] { operands(1) }
    ToF32 to_f32: method by_value, inherent [Half], traits [ToPrimitive], guard [] { operands(1) }
    ToF64 to_f64: method by_value, inherent [Half], traits [ToPrimitive], guard [] { operands(1) }
    As as_: method by_value, inherent [], traits [AsPrimitive], guard [] { operands(1) }
    Into into: method by_value, inherent [], traits [Into], guard [] { operands(1) }
    TryInto try_into: method by_value, inherent [], traits [TryInto], guard [] { operands(1) }
    IsZero is_zero: method by_ref, inherent [], traits [Zero], guard [] { operands(1) }
    IsOne is_one: method by_ref, inherent [], traits [One], guard [] { operands(1) }
    ThenSome then_some: method by_value, inherent [Bool], traits [], guard [] { operands(2) }
    ToLeBytes to_le_bytes: method by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }
    ToBeBytes to_be_bytes: method by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }
    ToNeBytes to_ne_bytes: method by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }

    // Complex numbers.
    Conj conj: method by_ref, inherent [Complex], traits [], guard [] {
        operands(1), complex(Header),
        element([T: Measurable] (z: T) -> T { T::__conj(z) }),
    }
    Norm norm: method by_value, inherent [Complex], traits [], guard [] {
        operands(1), complex(Header),
    }
    NormSqr norm_sqr: method by_ref, inherent [Complex], traits [], guard [] {
        operands(1), complex(Header),
    }
    L1Norm l1_norm: method by_ref, inherent [Complex], traits [], guard [] {
        operands(1), complex(Header),
    }
    Arg arg: method by_value, inherent [Complex], traits [], guard [] {
        operands(1), complex(Header),
    }
    Inv inv: method by_ref, inherent [Complex], traits [], guard [] { operands(1), complex(Header) }
    Scale scale: method by_ref, inherent [Complex], traits [], guard [] {
        operands(2), complex(Header),
    }
    Unscale unscale: method by_ref, inherent [Complex], traits [], guard [] {
        operands(2), complex(Header),
    }

    // Associated functions.
    New new: associated by_value, inherent [Complex], traits [], guard [] { operands(2) }
    FromLeBytes from_le_bytes: associated by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }
    FromBeBytes from_be_bytes: associated by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }
    FromNeBytes from_ne_bytes: associated by_value, inherent [Signed Unsigned Float Half], traits [], guard [] {
        operands(1),
    }
    From from: associated by_value, inherent [], traits [From NumCast], guard [] { operands(1) }
    TryFrom try_from: associated by_value, inherent [], traits [TryFrom], guard [] { operands(1) }
    FromBits from_bits: associated by_value, inherent [Float Half], traits [], guard [] {
        operands(1),
    }
    FromF32 from_f32: associated by_value, inherent [Half], traits [], guard [] { operands(1) }
    FromF64 from_f64: associated by_value, inherent [Half], traits [], guard [] { operands(1) }
    FromPolar from_polar: associated by_value, inherent [Complex], traits [], guard [] {
        operands(2), float(Header),
    }
    Cis cis: associated by_value, inherent [Complex], traits [], guard [] {
        operands(1), float(Header),
    }

    // Float functions that stable `std` lacks.
    Erf erf: free by_value, inherent [], traits [], guard [] {
        operands(1), float(Library("erf")), cpu(libm::erff, libm::erf),
        math_method("The error function of each element."),
        function(
            /// The error function.
            ///
            /// ```
            /// assert!((rocarray::device::erf(1.0f64) - 0.842_700_793).abs() < 1e-9);
            /// ```
        ),
    }
    Erfc erfc: free by_value, inherent [], traits [], guard [] {
        operands(1), float(Library("erfc")), cpu(libm::erfcf, libm::erfc),
        math_method("`1 - erf(x)` of each element, accurate for large `x`."),
        function(
            /// `1 - erf(x)`, accurate for large `x`.
            ///
            /// ```
            /// assert!((rocarray::device::erfc(1.0f64) - 0.157_299_207).abs() < 1e-9);
            /// ```
        ),
    }
    Gamma gamma: free by_value, inherent [], traits [], guard [] {
        operands(1), float(Library("tgamma")), cpu(libm::tgammaf, libm::tgamma),
        math_method("The gamma function of each element."),
        function(
            /// The gamma function.
            ///
            /// ```
            /// assert!((rocarray::device::gamma(5.0f64) - 24.0).abs() < 1e-9);
            /// ```
        ),
    }
    LnGamma ln_gamma: free by_value, inherent [], traits [], guard [] {
        operands(1), float(Library("lgamma")), cpu(libm::lgammaf, libm::lgamma),
        math_method("The natural logarithm of the magnitude of each element's gamma function."),
        function(
            /// The natural logarithm of the gamma function's magnitude.
            ///
            /// ```
            /// assert!((rocarray::device::ln_gamma(5.0f64) - 24f64.ln()).abs() < 1e-9);
            /// ```
        ),
    }
    Rsqrt rsqrt: free by_value, inherent [], traits [], guard [] {
        operands(1), float(Library("rsqrt")),
        cpu(|x: f32| x.sqrt().recip(), |x: f64| x.sqrt().recip()),
        math_method("`1 / sqrt(x)` of each element. A GPU computes it faster than that, and less exactly."),
        function(
            /// `1 / sqrt(x)`. A GPU computes it much faster than that expression, and less exactly.
            ///
            /// ```
            /// assert!((rocarray::device::rsqrt(4.0f64) - 0.5).abs() < 1e-9);
            /// ```
        ),
    }

    // What only arrays have. Kernels have operators of their own in the IR.
    Add add: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), element([T: Number] (x: T, y: T) -> T { T::plus(x, y) }),
    }
    Sub sub: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), element([T: Number] (x: T, y: T) -> T { T::minus(x, y) }),
    }
    Mul mul: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), element([T: Number] (x: T, y: T) -> T { T::times(x, y) }),
    }
    Div div: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), block([T: Number] division::<T>()),
    }
    Rem rem: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), block([T: Number] divide::<T, true>),
    }
    Neg neg: array by_value, inherent [], traits [], guard [] {
        operands(1), array_cpp(Header), element([T: Number] (x: T) -> T { T::negated(x) }),
    }
    BitAnd bit_and: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Operator("&")), element([T: Bitwise] (x: T, y: T) -> T { x & y }),
    }
    BitOr bit_or: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Operator("|")), element([T: Bitwise] (x: T, y: T) -> T { x | y }),
    }
    BitXor bit_xor: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Operator("^")), element([T: Bitwise] (x: T, y: T) -> T { x ^ y }),
    }
    BitNot bit_not: array by_value, inherent [], traits [], guard [] {
        operands(1), array_cpp(Header), element([T: Bitwise] (x: T) -> T { !x }),
    }
    Eq eq: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison("==")),
        element([T: Numeric] (x: T, other: T) -> bool { x == other }),
        array_method("`self == other` for each element."),
    }
    Ne ne: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison("!=")),
        element([T: Numeric] (x: T, other: T) -> bool { x != other }),
        array_method("`self != other` for each element."),
    }
    Lt lt: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison("<")),
        element([T: Ordered] (x: T, other: T) -> bool { x < other }),
        array_method("`self < other` for each element."),
    }
    Le le: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison("<=")),
        element([T: Ordered] (x: T, other: T) -> bool { x <= other }),
        array_method("`self <= other` for each element."),
    }
    Gt gt: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison(">")),
        element([T: Ordered] (x: T, other: T) -> bool { x > other }),
        array_method("`self > other` for each element."),
    }
    Ge ge: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Comparison(">=")),
        element([T: Ordered] (x: T, other: T) -> bool { x >= other }),
        array_method("`self >= other` for each element."),
    }
    Minimum minimum: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header),
        element([T: Ordered] (x: T, other: T) -> T { math::minimum(x, other) }),
        array_method("The smaller of each pair of elements, or NaN if either is."),
    }
    Maximum maximum: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header),
        element([T: Ordered] (x: T, other: T) -> T { math::maximum(x, other) }),
        array_method("The larger of each pair of elements, or NaN if either is."),
    }
    Select select: array by_value, inherent [], traits [], guard [] {
        operands(3), array_cpp(Header),
        element([T: Element] (first: bool, x: T, y: T) -> T { if first { x } else { y } }),
    }
    Cast cast: array by_value, inherent [], traits [], guard [] {
        operands(1), array_cpp(Header),
        element([T: Numeric, U: Numeric] (x: T) -> U { numeric::cast(x) }),
    }
    Im im: array by_value, inherent [], traits [], guard [] {
        operands(1), array_cpp(Header), element([T: Measurable] (z: T) -> T::Magnitude { T::__im(z) }),
    }
    OfParts of_parts: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header),
        element([P: Numeric, T: Numeric] (re: P, im: P) -> T { T::of_parts(re, im) }),
    }
    NextAfter next_after: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header),
        element([T: Float] (x: T, towards: T) -> T { math::next_after(x, towards) }),
        array_method("The neighbour of each element on the side of `towards`, or that if they are equal."),
    }
    // A product that is rounded before any sum uses it.
    UnfusedMul unfused_mul: array by_value, inherent [], traits [], guard [] {
        operands(2), array_cpp(Header), element([] (x: f64, y: f64) -> f64 { x * y }),
    }
}
