//! Vectors of two, three and four components.

use std::ops::{
    Add, AddAssign, Div, DivAssign, Index, IndexMut, Mul, MulAssign, Neg, Sub, SubAssign,
};

use num_traits::{Float, Signed};

use super::Component;
use crate::{DeviceStruct, roc_device};

/// One operator, between two vectors and with a number on either side.
macro_rules! operator {
    ($name:ident $fields:tt: $op:ident $method:ident $sign:tt, $($assigning:tt)*) => {
        operator!(@right $name $fields: $op $method $sign, $($assigning)*);
        operator!(@left $name $fields: $op $method $sign f32);
        operator!(@left $name $fields: $op $method $sign f64);
        operator!(@left $name $fields: $op $method $sign i32);
        operator!(@left $name $fields: $op $method $sign u32);
    };
    (@right $name:ident [$($c:ident)*]: $op:ident $method:ident $sign:tt, $assign_op:ident $assign:ident $update:tt) => {
        #[roc_device]
        impl<T: Component> $op for $name<T> {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                Self { $($c: self.$c $sign rhs.$c),* }
            }
        }

        #[roc_device]
        impl<T: Component> $op<T> for $name<T> {
            type Output = Self;

            fn $method(self, rhs: T) -> Self {
                Self { $($c: self.$c $sign rhs),* }
            }
        }

        #[roc_device]
        impl<T: Component> $assign_op for $name<T> {
            fn $assign(&mut self, rhs: Self) {
                $(self.$c $update rhs.$c;)*
            }
        }

        #[roc_device]
        impl<T: Component> $assign_op<T> for $name<T> {
            fn $assign(&mut self, rhs: T) {
                $(self.$c $update rhs;)*
            }
        }
    };
    (@left $name:ident [$($c:ident)*]: $op:ident $method:ident $sign:tt $t:ident) => {
        #[roc_device]
        impl $op<$name<$t>> for $t {
            type Output = $name<$t>;

            fn $method(self, rhs: $name<$t>) -> $name<$t> {
                $name { $($c: self $sign rhs.$c),* }
            }
        }
    };
}

macro_rules! vectors {
    ($(
        $(#[$doc:meta])*
        $name:ident $len:literal $tuple:ty, $first:ident $($rest:ident)*,
        [$($c:ident $position:literal $axis:ident $negative:ident),*],
        [$($cast:ident $to:ident),*];
    )*) => {$(
        $(#[$doc])*
        #[roc_device]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, DeviceStruct)]
        #[repr(C)]
        pub struct $name<T: Component> {
            $(
                #[doc = concat!("Component ", $position, ".")]
                pub $c: T,
            )*
        }

        impl<T: Component> $name<T> {
            /// All zeros.
            pub const ZERO: Self = Self::splat(T::ZERO);
            /// All ones.
            pub const ONE: Self = Self::splat(T::ONE);
            $(
                #[doc = concat!("The unit vector along `", stringify!($c), "`.")]
                pub const $axis: Self = Self { $c: T::ONE, ..Self::ZERO };
            )*
        }

        impl<T: Component + Signed> $name<T> {
            /// All minus ones.
            pub const NEG_ONE: Self = Self::splat(T::NEG_ONE);
            $(
                #[doc = concat!("The unit vector against `", stringify!($c), "`.")]
                pub const $negative: Self = Self { $c: T::NEG_ONE, ..Self::ZERO };
            )*
        }

        #[roc_device]
        impl<T: Component> $name<T> {
            /// A vector of these components.
            pub const fn new($($c: T),*) -> Self {
                Self { $($c),* }
            }

            /// A vector with `value` in every component.
            pub const fn splat(value: T) -> Self {
                Self { $($c: value),* }
            }

            /// A vector of an array's elements.
            pub const fn from_array(array: [T; $len]) -> Self {
                Self { $($c: array[$position]),* }
            }

            /// The components in order.
            pub const fn to_array(self) -> [T; $len] {
                [$(self.$c),*]
            }

            /// The dot product.
            pub fn dot(self, rhs: Self) -> T {
                self.$first * rhs.$first $(+ self.$rest * rhs.$rest)*
            }

            /// The dot product with itself.
            pub fn length_squared(self) -> T {
                self.dot(self)
            }

            /// The sum of the components.
            pub fn element_sum(self) -> T {
                self.$first $(+ self.$rest)*
            }

            /// The smaller of each pair of components. If either is NaN, it is that of `rhs`.
            pub fn min(self, rhs: Self) -> Self {
                Self { $($c: if self.$c < rhs.$c { self.$c } else { rhs.$c }),* }
            }

            /// The larger of each pair of components. If either is NaN, it is that of `rhs`.
            pub fn max(self, rhs: Self) -> Self {
                Self { $($c: if self.$c > rhs.$c { self.$c } else { rhs.$c }),* }
            }

            /// `self.max(min).min(max)`.
            pub fn clamp(self, min: Self, max: Self) -> Self {
                self.max(min).min(max)
            }

            /// The smallest component.
            pub fn min_element(self) -> T {
                let least = self.$first;
                $(let least = if least < self.$rest { least } else { self.$rest };)*
                least
            }

            /// The largest component.
            pub fn max_element(self) -> T {
                let greatest = self.$first;
                $(let greatest = if greatest > self.$rest { greatest } else { self.$rest };)*
                greatest
            }

            /// The result of `f` for each component.
            pub fn map<U: Component>(self, f: impl Fn(T) -> U) -> $name<U> {
                $name { $($c: f(self.$c)),* }
            }

            $(
                #[doc = concat!("Each component `as ", stringify!($to), "`.")]
                pub fn $cast(self) -> $name<$to> {
                    self.map(|component| -> $to { component.as_() })
                }
            )*
        }

        #[roc_device]
        impl<T: Component + Signed> $name<T> {
            /// The magnitude of each component.
            pub fn abs(self) -> Self {
                Self { $($c: self.$c.abs()),* }
            }
        }

        #[roc_device]
        impl<T: Component + Float> $name<T> {
            /// The Euclidean length.
            pub fn length(self) -> T {
                self.dot(self).sqrt()
            }

            /// The length of `self - rhs`.
            pub fn distance(self, rhs: Self) -> T {
                (self - rhs).length()
            }

            /// The square of that length.
            pub fn distance_squared(self, rhs: Self) -> T {
                (self - rhs).length_squared()
            }

            /// The same direction with length 1. It is not finite if the length is zero.
            pub fn normalize(self) -> Self {
                self * self.length().recip()
            }

            /// The same, or zero where that would not be finite.
            pub fn normalize_or_zero(self) -> Self {
                let scale = self.length().recip();
                if scale.is_finite() && scale > T::ZERO { self * scale } else { Self::ZERO }
            }

            /// `self` where `s` is 0, `rhs` where it is 1, and a straight line through both.
            pub fn lerp(self, rhs: Self, s: T) -> Self {
                self * (T::ONE - s) + rhs * s
            }

            /// This direction once it has bounced off a surface, whose `normal` has length 1.
            pub fn reflect(self, normal: Self) -> Self {
                self - normal * ((T::ONE + T::ONE) * self.dot(normal))
            }

            /// The reciprocal of each component.
            pub fn recip(self) -> Self {
                Self { $($c: self.$c.recip()),* }
            }

            /// Each component rounded down.
            pub fn floor(self) -> Self {
                Self { $($c: self.$c.floor()),* }
            }
        }

        operator!($name [$($c)*]: Add add +, AddAssign add_assign +=);
        operator!($name [$($c)*]: Sub sub -, SubAssign sub_assign -=);
        operator!($name [$($c)*]: Mul mul *, MulAssign mul_assign *=);
        operator!($name [$($c)*]: Div div /, DivAssign div_assign /=);

        #[roc_device]
        impl<T: Component + Neg<Output = T>> Neg for $name<T> {
            type Output = Self;

            fn neg(self) -> Self {
                Self { $($c: -self.$c),* }
            }
        }

        #[roc_device]
        impl<T: Component> Index<usize> for $name<T> {
            type Output = T;

            fn index(&self, index: usize) -> &T {
                match index {
                    $($position => &self.$c,)*
                    _ => panic!("index out of bounds: the len is {} but the index is {}", $len, index),
                }
            }
        }

        #[roc_device]
        impl<T: Component> IndexMut<usize> for $name<T> {
            fn index_mut(&mut self, index: usize) -> &mut T {
                match index {
                    $($position => &mut self.$c,)*
                    _ => panic!("index out of bounds: the len is {} but the index is {}", $len, index),
                }
            }
        }

        #[roc_device]
        impl<T: Component> From<[T; $len]> for $name<T> {
            fn from(array: [T; $len]) -> Self {
                Self::from_array(array)
            }
        }

        #[roc_device]
        impl<T: Component> From<$name<T>> for [T; $len] {
            fn from(vector: $name<T>) -> Self {
                vector.to_array()
            }
        }

        #[roc_device]
        impl<T: Component> From<$tuple> for $name<T> {
            fn from(($($c),*): $tuple) -> Self {
                Self { $($c),* }
            }
        }

        #[roc_device]
        impl<T: Component> From<$name<T>> for $tuple {
            fn from(vector: $name<T>) -> Self {
                ($(vector.$c),*)
            }
        }
    )*};
}

vectors! {
    /// A vector of two components.
    ///
    /// ```
    /// # use rocarray::vectors::{IVec2, Vec2};
    /// assert_eq!(Vec2::new(3.0, 4.0).length(), 5.0);
    /// assert_eq!(Vec2::new(1.5, -0.5).floor().as_ivec2(), IVec2::new(1, -1));
    /// ```
    Vector2 2 (T, T), x y, [x 0 X NEG_X, y 1 Y NEG_Y],
    [as_vec2 f32, as_dvec2 f64, as_ivec2 i32, as_uvec2 u32];

    /// A vector of three components, with no padding.
    ///
    /// ```
    /// # use rocarray::vectors::Vec3;
    /// assert_eq!(2.0 * Vec3::X.cross(Vec3::Y) + 1.0, Vec3::new(1.0, 1.0, 3.0));
    /// ```
    Vector3 3 (T, T, T), x y z, [x 0 X NEG_X, y 1 Y NEG_Y, z 2 Z NEG_Z],
    [as_vec3 f32, as_dvec3 f64, as_ivec3 i32, as_uvec3 u32];

    /// A vector of four components.
    ///
    /// ```
    /// # use rocarray::vectors::{UVec3, UVec4};
    /// assert_eq!(UVec3::splat(2).extend(7), UVec4::from([2, 2, 2, 7]));
    /// ```
    Vector4 4 (T, T, T, T), x y z w, [x 0 X NEG_X, y 1 Y NEG_Y, z 2 Z NEG_Z, w 3 W NEG_W],
    [as_vec4 f32, as_dvec4 f64, as_ivec4 i32, as_uvec4 u32];
}

#[roc_device]
impl<T: Component> Vector2<T> {
    /// The `z` of the cross product.
    pub fn perp_dot(self, rhs: Self) -> T {
        self.x * rhs.y - self.y * rhs.x
    }

    /// These components and `z`.
    pub const fn extend(self, z: T) -> Vector3<T> {
        Vector3 { x: self.x, y: self.y, z }
    }
}

#[roc_device]
impl<T: Component> Vector3<T> {
    /// The cross product.
    pub fn cross(self, rhs: Self) -> Self {
        Self {
            x: self.y * rhs.z - self.z * rhs.y,
            y: self.z * rhs.x - self.x * rhs.z,
            z: self.x * rhs.y - self.y * rhs.x,
        }
    }

    /// These components and `w`.
    pub const fn extend(self, w: T) -> Vector4<T> {
        Vector4 { x: self.x, y: self.y, z: self.z, w }
    }

    /// The first two components.
    pub const fn truncate(self) -> Vector2<T> {
        Vector2 { x: self.x, y: self.y }
    }
}

#[roc_device]
impl<T: Component> Vector4<T> {
    /// The first three components.
    pub const fn truncate(self) -> Vector3<T> {
        Vector3 { x: self.x, y: self.y, z: self.z }
    }
}
