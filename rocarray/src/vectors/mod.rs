//! Small vectors and matrices, for device code, for the host, and as the elements of arrays.
//!
//! Their names and conventions are those of the glam crate: vectors are columns, a matrix is stored
//! column by column, and `*` between two vectors works on each component. With the Cargo feature `glam`,
//! `From` converts each of them to and from its namesake there, on the host.
//!
//! ```
//! use rocarray::prelude::*;
//! use rocarray::vectors::{Mat3, Vec3};
//!
//! #[roc_kernel]
//! fn turn(matrix: Mat3, normals: &mut [Vec3]) {
//!     let i = global_id().x;
//!     normals[i] = (matrix.inverse().transpose() * normals[i]).normalize();
//! }
//!
//! let mut normals = RocArray::from(&[Vec3::new(0.0, 3.0, 0.0)]);
//! turn(Mat3::from_cols(Vec3::Y, -Vec3::X, Vec3::Z), &mut normals).launch(1)?;
//! assert_eq!(normals.to_vec()?, [Vec3::NEG_X]);
//! # Ok::<(), rocarray::Error>(())
//! ```

#[cfg(feature = "glam")]
mod from_glam;
mod matrix;
mod vector;

use num_traits::{AsPrimitive, NumAssign};

#[cfg(feature = "glam")]
pub use glam;
pub use matrix::{Matrix2, Matrix3, Matrix4};
pub use vector::{Vector2, Vector3, Vector4};

use crate::Element;

mod sealed {
    pub trait Constants {
        const ZERO: Self;
        const ONE: Self;
        /// Only signed types use it.
        const NEG_ONE: Self;
    }
}

/// What a vector holds: `f32`, `f64`, `i32` or `u32`.
///
/// ```
/// # use rocarray::{prelude::*, vectors::{Component, IVec2, Vector2}};
/// #[roc_device]
/// fn area<T: Component>(size: Vector2<T>) -> T {
///     size.x * size.y
/// }
/// assert_eq!(area(IVec2::new(2, 3)), 6);
/// ```
pub trait Component:
    Element
    + NumAssign
    + PartialOrd
    + AsPrimitive<f32>
    + AsPrimitive<f64>
    + AsPrimitive<i32>
    + AsPrimitive<u32>
    + sealed::Constants
{
}

macro_rules! components {
    ($($t:ident: $($alias:ident $generic:ident),*;)*) => {$(
        impl Component for $t {}

        impl sealed::Constants for $t {
            const ZERO: Self = 0 as $t;
            const ONE: Self = 1 as $t;
            const NEG_ONE: Self = -1i8 as $t;
        }

        $(
            #[doc = concat!("A [`", stringify!($generic), "`] of `", stringify!($t), "`.")]
            pub type $alias = $generic<$t>;
        )*
    )*};
}

components! {
    f32: Vec2 Vector2, Vec3 Vector3, Vec4 Vector4, Mat2 Matrix2, Mat3 Matrix3, Mat4 Matrix4;
    f64: DVec2 Vector2, DVec3 Vector3, DVec4 Vector4, DMat2 Matrix2, DMat3 Matrix3, DMat4 Matrix4;
    i32: IVec2 Vector2, IVec3 Vector3, IVec4 Vector4;
    u32: UVec2 Vector2, UVec3 Vector3, UVec4 Vector4;
}
