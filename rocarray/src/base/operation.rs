//! The operations on numbers that kernels and arrays have, as an enum.
//!
//! It is made from the table in `rocarray-macros/src/operations.rs`, which explains each column.

use rocarray_macros::operations;

/// How Rust code names an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `x.sqrt()`.
    Method,
    /// `f32::from_bits(x)`.
    Associated,
    /// `erf(x)`, a function of `rocarray::device`.
    Free,
    /// Only arrays have it.
    Array,
}

/// Where the C++ function of an operation comes from. It has the operation's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpp {
    /// It is written out in a header.
    Header,
    /// It calls this function of the C library, which both vendors have for `f32` and `f64`.
    Library(&'static str),
    /// For a float, an expression in `x`, whose type `W` is `f32` or `f64`. For a complex number,
    /// the real and the imaginary part as expressions in `z`, with a comma between them.
    Formula(&'static str),
    /// This binary operator, with a result of the operands' type.
    Operator(&'static str),
    /// This binary operator, with a `bool` for a result.
    Comparison(&'static str),
}

/// What an integer method gives if its arithmetic overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The low bits.
    Wrapping,
    /// `None`.
    Checked,
    /// The nearest value of the type.
    Saturating,
    /// The low bits and `true`.
    Overflowing,
}

/// The arithmetic under a method of a [`Family`]: `Add` for `checked_add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the Rust method or operator of its name")]
pub enum Arithmetic {
    Add,
    AddSigned,
    Sub,
    Mul,
    Div,
    Rem,
    DivEuclid,
    RemEuclid,
    Neg,
    Abs,
    Pow,
    Shl,
    Shr,
    Ilog2,
    Ilog10,
    NextPowerOfTwo,
}

/// A group of methods that fail in the same cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// `abs`.
    Abs,
    /// `pow`.
    Pow,
    /// `next_power_of_two`.
    NextPowerOfTwo,
    /// `next_multiple_of`.
    NextMultiple,
    /// Divisions that fail on `MIN / -1`.
    Quotient,
    /// Remainders that fail on `MIN % -1`.
    Remainder,
    /// Divisions that fail only on zero.
    TotalQuotient,
    /// Remainders that fail only on zero.
    TotalRemainder,
    /// `isqrt`.
    SquareRoot,
    /// `ilog2` and `ilog10`.
    Logarithm,
    /// `clamp`.
    Clamp,
}

macro_rules! define {
    ($(
        $variant:ident $name:ident: $kind:ident $receiver:ident,
        inherent $inherent:tt, traits $traits:tt, guard [$($guard:ident)?] $columns:tt
    )*) => {
        /// An operation on numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation {
            $(#[doc = stringify!($name)] $variant,)*
        }

        impl Operation {
            /// Every operation, in the order of the table and of the discriminants.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in Rust, and that of its C++ function.
            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$(stringify!($name)),*];
                NAMES[self as usize]
            }

            /// How Rust code names it.
            pub const fn kind(self) -> Kind {
                const KINDS: &[Kind] = &[$(define!(@$kind)),*];
                KINDS[self as usize]
            }

            /// The cases in which it panics on the host, and so is a fault in a kernel.
            pub const fn guard(self) -> Option<Guard> {
                match self {
                    $($(Self::$variant => Some(Guard::$guard),)?)*
                    _ => None,
                }
            }
        }
    };
    (@method) => { Kind::Method };
    (@associated) => { Kind::Associated };
    (@free) => { Kind::Free };
    (@array) => { Kind::Array };
}

operations!(define);

impl Operation {
    /// How many operands it takes, counting `self`.
    pub const fn operands(self) -> usize {
        // The match has no default, so a row without this column does not compile.
        macro_rules! count {
            ($($variant:ident $name:ident ($count:literal))*) => {
                match self { $(Self::$variant => $count,)* }
            };
        }
        operations!(count, operands)
    }

    /// For a method such as `checked_add`, its two halves.
    pub const fn overflow(self) -> Option<(Family, Arithmetic)> {
        macro_rules! halves {
            ($($variant:ident $name:ident ($family:ident, $arithmetic:ident))*) => {
                match self {
                    $(Self::$variant => Some((Family::$family, Arithmetic::$arithmetic)),)*
                    _ => None,
                }
            };
        }
        operations!(halves, overflow)
    }
}

/// Defines a method that gives the [`Cpp`] in the column of its name.
macro_rules! cpp_columns {
    ($($(#[$doc:meta])* $column:ident;)*) => {$(
        $(#[$doc])*
        pub const fn $column(self) -> Option<Cpp> {
            const FORMS: [Option<Cpp>; Operation::ALL.len()] = operations!(cpp_forms, $column);
            FORMS[self as usize]
        }
    )*};
}

macro_rules! cpp_forms {
    ($($variant:ident $name:ident ($($form:tt)*))*) => {{
        let mut forms = [None; Operation::ALL.len()];
        $(forms[Operation::$variant as usize] = Some(Cpp::$($form)*);)*
        forms
    }};
}

impl Operation {
    cpp_columns! {
        /// The C++ function that a kernel calls for an integer or a `bool`.
        integer;
        /// The C++ function that a kernel calls for a float.
        float;
        /// The C++ function that a kernel calls for a complex number.
        complex;
        /// The C++ function that an array expression calls, if it is not that of kernels.
        array_cpp;
    }
}
