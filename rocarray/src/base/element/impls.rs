//! Which standard traits of a type a device can stand in for.

/// A set of standard traits. A type has one here if its `impl`, and that of each type inside it, is
/// the library's or a derived one. Devices know what those do, and cannot run any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Impls(u8);

#[allow(missing_docs, reason = "each constant stands for the trait of that name")]
impl Impls {
    pub const NONE: Self = Self(0);
    pub const EQUAL: Self = Self(1);
    pub const ORDER: Self = Self(2);
    pub const CLONE: Self = Self(4);
    pub const DEFAULT: Self = Self(8);
    pub const TOTAL_ORDER: Self = Self(16);
    /// `min` and `max` of `Ord`.
    pub const EXTREMES: Self = Self(32);
    /// Every trait, such as `Float`. Only a type with no user's type inside it has this.
    pub const ALL: Self = Self(u8::MAX);

    /// The traits in either set.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The traits in both sets.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(crate) const fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}
