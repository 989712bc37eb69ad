//! Three axes of a launch.

/// A position or an extent in a launch. `x` varies fastest.
///
/// ```
/// let size = rocarray::Dim3 { x: 16, y: 16, z: 1 };
/// assert_eq!(size.x * size.y * size.z, 256);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::DeviceStruct)]
pub struct Dim3 {
    /// The axis that varies fastest: the columns of a row-major matrix.
    pub x: usize,
    /// The second axis.
    pub y: usize,
    /// The axis that varies slowest.
    pub z: usize,
}
