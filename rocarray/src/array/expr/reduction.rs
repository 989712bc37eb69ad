//! The kinds of reduction, as data.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    /// Of integers.
    Product,
    /// Of floats or complex numbers. It keeps the exponent apart, so as not to overflow early.
    FloatProduct,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Mean,
    Variance,
    Norm,
    /// With a user's operator.
    User,
}

impl Reduction {
    /// What reports and profilers call it.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Its class template in `gpu/reducers.h`, `gpu/moments.h` or `gpu/product.h`.
    pub fn cpp(self) -> &'static str {
        self.names()[1]
    }

    /// Whether the result is a position, so that the order of the axes matters.
    pub fn gives_position(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Sum => ["sum", "Sum"],
            Self::Product => ["product", "Product"],
            Self::FloatProduct => ["product", "FloatProduct"],
            Self::Min => ["min", "Min"],
            Self::Max => ["max", "Max"],
            Self::ArgMin => ["argmin", "ArgMin"],
            Self::ArgMax => ["argmax", "ArgMax"],
            Self::Mean => ["mean", "Mean"],
            Self::Variance => ["variance", "Variance"],
            Self::Norm => ["norm", "Norm"],
            Self::User => ["reduce", "Plain"],
        }
    }
}
