//! Loads and stores of several elements at once.

use crate::Element;

intrinsics! {
    /// Starts to bring an element of a kernel's array into the level 2 cache. It is not public: only
    /// the library's own kernels use it.
    fn prefetch[T: Element](element: &T) -> () {}

    /// Reads `slice[start..start + N]`, with the widest instructions that its address allows.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(x: &[u32], out: &mut [u32]) {
    ///     let [a, b, c, d] = load_wide(x, 4 * global_id().x);
    ///     out[global_id().x] = a + b + c + d;
    /// }
    /// let x = RocArray::from(&[1, 2, 3, 4, 5, 6, 7, 8]);
    /// let mut out = RocArray::zeros(2)?;
    /// example(&x, &mut out).launch(2)?;
    /// assert_eq!(out.to_vec()?, [10, 26]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn load_wide[T: Element, const N: usize](slice: &[T], start: usize) -> [T; N] {
        let part = &slice[start..start.saturating_add(N)];
        std::array::from_fn(|i| part[i])
    }

    /// Writes `slice[start..start + N]`, with the widest instructions that its address allows.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// #[roc_kernel]
    /// fn example(out: &mut [u32]) {
    ///     store_wide(out, 2 * global_id().x, [1, 2]);
    /// }
    /// let mut out = RocArray::zeros(4)?;
    /// example(&mut out).launch(2)?;
    /// assert_eq!(out.to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    fn store_wide[T: Element, const N: usize](slice: &mut [T], start: usize, values: [T; N]) -> () {
        slice[start..start.saturating_add(N)].copy_from_slice(&values)
    }
}
