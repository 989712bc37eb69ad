//! Conversions to and from the glam crate.

macro_rules! conversions {
    ($to:ident, $from:ident: $($name:ident)*) => {$(
        impl From<glam::$name> for super::$name {
            #[inline]
            fn from(value: glam::$name) -> Self {
                Self::$from(conversions!(@pass $from value.$to()))
            }
        }

        impl From<super::$name> for glam::$name {
            #[inline]
            fn from(value: super::$name) -> Self {
                Self::$from(conversions!(@pass $from value.$to()))
            }
        }
    )*};
    (@pass from_array $array:expr) => { $array };
    (@pass from_cols_array_2d $array:expr) => { &$array };
}

conversions!(to_array, from_array: Vec2 Vec3 Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
conversions!(to_cols_array_2d, from_cols_array_2d: Mat2 Mat3 Mat4 DMat2 DMat3 DMat4);
