//! The half of a matrix that a dense or a sparse triangular solver reads.

/// One triangle of a matrix, with its diagonal.
///
/// ```
/// use rocarray::linalg::Triangle;
/// let is_read = |triangle, row: usize, column| match triangle {
///     Triangle::Lower => column <= row,
///     Triangle::Upper => column >= row,
/// };
/// assert!(is_read(Triangle::Lower, 1, 0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}
