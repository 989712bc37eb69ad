//! Square matrices of two, three and four columns.

use std::ops::{Add, Mul, Sub};

use num_traits::Float;

use super::{Component, Vector2, Vector3, Vector4};
use crate::{DeviceStruct, roc_device};

macro_rules! matrices {
    ($(
        $(#[$doc:meta])*
        $name:ident $vector:ident $len:literal, x_axis x $($later:ident $weight:ident)*,
        [$($column:ident $c:ident $position:literal $axis:ident),*];
    )*) => {$(
        $(#[$doc])*
        #[roc_device]
        #[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
        #[repr(C)]
        pub struct $name<T: Component + Float> {
            $(
                #[doc = concat!("Column ", $position, ".")]
                pub $column: $vector<T>,
            )*
        }

        impl<T: Component + Float> $name<T> {
            /// All zeros.
            pub const ZERO: Self = Self { $($column: $vector::ZERO),* };
            /// Ones on the diagonal, and zeros elsewhere.
            pub const IDENTITY: Self = Self { $($column: $vector::$axis),* };
        }

        #[roc_device]
        impl<T: Component + Float> $name<T> {
            /// A matrix of these columns.
            pub const fn from_cols($($column: $vector<T>),*) -> Self {
                Self { $($column),* }
            }

            /// A matrix with a column for each inner array.
            pub const fn from_cols_array_2d(columns: &[[T; $len]; $len]) -> Self {
                Self { $($column: $vector::from_array(columns[$position])),* }
            }

            /// An inner array for each column.
            pub const fn to_cols_array_2d(&self) -> [[T; $len]; $len] {
                [$(self.$column.to_array()),*]
            }

            /// A matrix with this diagonal, and zeros elsewhere.
            pub const fn from_diagonal(diagonal: $vector<T>) -> Self {
                Self { $($column: $vector { $c: diagonal.$c, ..$vector::ZERO }),* }
            }

            /// One column. An index past the last panics, or is a fault.
            pub fn col(&self, index: usize) -> $vector<T> {
                [$(self.$column),*][index]
            }

            /// One row. An index past the last panics, or is a fault.
            pub fn row(&self, index: usize) -> $vector<T> {
                $vector { $($c: self.$column[index]),* }
            }

            /// The matrix whose columns are these rows.
            pub fn transpose(&self) -> Self {
                let columns = self.to_cols_array_2d();
                Self { $($column: $vector::from_array(columns.map(|column| column[$position]))),* }
            }
        }

        /// The identity.
        #[roc_device]
        impl<T: Component + Float> Default for $name<T> {
            fn default() -> Self {
                Self::IDENTITY
            }
        }

        #[roc_device]
        impl<T: Component + Float> Add for $name<T> {
            type Output = Self;

            fn add(self, rhs: Self) -> Self {
                Self { $($column: self.$column + rhs.$column),* }
            }
        }

        #[roc_device]
        impl<T: Component + Float> Sub for $name<T> {
            type Output = Self;

            fn sub(self, rhs: Self) -> Self {
                Self { $($column: self.$column - rhs.$column),* }
            }
        }

        #[roc_device]
        impl<T: Component + Float> Mul<T> for $name<T> {
            type Output = Self;

            fn mul(self, rhs: T) -> Self {
                Self { $($column: self.$column * rhs),* }
            }
        }

        #[roc_device]
        impl<T: Component + Float> Mul<$vector<T>> for $name<T> {
            type Output = $vector<T>;

            fn mul(self, rhs: $vector<T>) -> $vector<T> {
                self.x_axis * rhs.x $(+ self.$later * rhs.$weight)*
            }
        }

        #[roc_device]
        impl<T: Component + Float> Mul for $name<T> {
            type Output = Self;

            fn mul(self, rhs: Self) -> Self {
                Self { $($column: self * rhs.$column),* }
            }
        }
    )*};
}

matrices! {
    /// A matrix of two columns and two rows.
    ///
    /// ```
    /// # use rocarray::vectors::{Mat2, Vec2};
    /// let matrix = Mat2::from_cols_array_2d(&[[1.0, 2.0], [3.0, 4.0]]);
    /// assert_eq!((matrix * Vec2::X, matrix.determinant()), (Vec2::new(1.0, 2.0), -2.0));
    /// ```
    Matrix2 Vector2 2, x_axis x y_axis y, [x_axis x 0 X, y_axis y 1 Y];

    /// A matrix of three columns and three rows.
    ///
    /// ```
    /// # use rocarray::vectors::{DMat3, DVec3};
    /// let scale = DMat3::from_diagonal(DVec3::new(1.0, 2.0, 4.0));
    /// assert_eq!(scale * scale.inverse(), DMat3::IDENTITY);
    /// ```
    Matrix3 Vector3 3, x_axis x y_axis y z_axis z, [x_axis x 0 X, y_axis y 1 Y, z_axis z 2 Z];

    /// A matrix of four columns and four rows.
    ///
    /// ```
    /// # use rocarray::vectors::{Mat4, Vec3};
    /// let step = Mat4::from_translation(Vec3::X);
    /// assert_eq!((step * step).transform_point3(Vec3::Y), Vec3::new(2.0, 1.0, 0.0));
    /// ```
    Matrix4 Vector4 4, x_axis x y_axis y z_axis z w_axis w,
    [x_axis x 0 X, y_axis y 1 Y, z_axis z 2 Z, w_axis w 3 W];
}

#[roc_device]
impl<T: Component + Float> Matrix2<T> {
    /// The determinant.
    pub fn determinant(&self) -> T {
        self.x_axis.perp_dot(self.y_axis)
    }

    /// The inverse. It is not finite if the determinant is zero.
    pub fn inverse(&self) -> Self {
        let Self { x_axis: a, y_axis: b } = *self;
        Self::from_cols(Vector2::new(b.y, -a.y), Vector2::new(-b.x, a.x))
            * self.determinant().recip()
    }
}

#[roc_device]
impl<T: Component + Float> Matrix3<T> {
    /// The determinant.
    pub fn determinant(&self) -> T {
        self.x_axis.dot(self.y_axis.cross(self.z_axis))
    }

    /// The inverse. It is not finite if the determinant is zero.
    pub fn inverse(&self) -> Self {
        let Self { x_axis: a, y_axis: b, z_axis: c } = *self;
        Self::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * self.determinant().recip()
    }
}

#[roc_device]
impl<T: Component + Float> Matrix4<T> {
    /// The transform that moves each point by `translation`.
    pub const fn from_translation(translation: Vector3<T>) -> Self {
        Self { w_axis: translation.extend(T::ONE), ..Self::IDENTITY }
    }

    /// Applies an affine transform to a point.
    pub fn transform_point3(&self, point: Vector3<T>) -> Vector3<T> {
        self.transform_vector3(point) + self.w_axis.truncate()
    }

    /// Applies an affine transform to a direction, which no translation changes.
    pub fn transform_vector3(&self, vector: Vector3<T>) -> Vector3<T> {
        (self.x_axis * vector.x + self.y_axis * vector.y + self.z_axis * vector.z).truncate()
    }

    /// The six 2x2 minors of two columns: those without the last row, and those with it.
    fn minors(a: Vector4<T>, b: Vector4<T>) -> (Vector3<T>, Vector3<T>) {
        (a.truncate().cross(b.truncate()), a.truncate() * b.w - b.truncate() * a.w)
    }

    /// The determinant.
    pub fn determinant(&self) -> T {
        let (s, u) = Self::minors(self.x_axis, self.y_axis);
        let (t, v) = Self::minors(self.z_axis, self.w_axis);
        s.dot(v) + t.dot(u)
    }

    /// The inverse. It is not finite if the determinant is zero.
    pub fn inverse(&self) -> Self {
        let Self { x_axis: a, y_axis: b, z_axis: c, w_axis: d } = *self;
        let ((s, u), (t, v)) = (Self::minors(a, b), Self::minors(c, d));
        let cofactors = |column: Vector4<T>, upper: Vector3<T>, lower: Vector3<T>| {
            (column.truncate().cross(lower) + upper * column.w)
                .extend(-column.truncate().dot(upper))
        };
        let rows = Self::from_cols(
            cofactors(b, t, v),
            -cofactors(a, t, v),
            cofactors(d, s, u),
            -cofactors(c, s, u),
        );
        rows.transpose() * self.determinant().recip()
    }
}
