//! Copies to and from the `ndarray` crate.

use ndarray::{Array, ArrayD, ArrayRef, Dimension};

use crate::runtime::profile;
use crate::{ArrayView, ArrayViewMut, Device, Element, Error, Result, RocArray};

impl<T: Element> RocArray<T> {
    /// Copies an `ndarray` array or view, of any layout, to the current device.
    ///
    /// ```
    /// use rocarray::interop::ndarray::array;
    /// let m = rocarray::RocArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]].t())?;
    /// assert_eq!((m.shape(), m.get([2, 0])?), (&[3, 2][..], 3));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn from_ndarray<D: Dimension>(host: &ArrayRef<T, D>) -> Result<Self> {
        let _call = profile::call();
        if let Some(elements) = host.as_slice() {
            return Self::from_slice(elements)?.reshape(host.shape());
        }
        // A broadcast view may stand for more elements than memory holds.
        let (mut elements, bytes) = (Vec::new(), host.len().saturating_mul(size_of::<T>()));
        elements
            .try_reserve_exact(host.len())
            .map_err(|_| Device::cpu().pool().exhausted(bytes))?;
        host.iter().for_each(|&element| elements.push(element));
        Self::from_slice(&elements)?.reshape(host.shape())
    }

    /// Waits for the elements and copies them to an `ndarray` array.
    ///
    /// ```
    /// use rocarray::interop::ndarray::{Array2, array};
    /// let m = rocarray::RocArray::from(&[1, 2, 3, 4]).reshape([2, 2])?;
    /// let host: Array2<i32> = m.t().to_ndarray()?;
    /// assert_eq!(host, array![[1, 3], [2, 4]]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the rank is not that of `D`. `ArrayD` takes any.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<Array<T, D>> {
        self.view().to_ndarray()
    }
}

impl<T: Element> ArrayView<'_, T> {
    /// As [`RocArray::to_ndarray`], which has an example.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<Array<T, D>> {
        let shape = self.shape();
        if let Some(rank) = D::NDIM.filter(|&rank| rank != shape.len()) {
            let reason = format!("`to_ndarray`: shape {shape:?} does not have rank {rank}");
            return Err(Error::shape(reason));
        }
        ArrayD::from_shape_vec(shape, self.to_vec()?)
            .and_then(ArrayD::into_dimensionality)
            .map_err(|error| Error::shape(format!("`to_ndarray`: shape {shape:?}: {error}")))
    }
}

impl<T: Element> ArrayViewMut<'_, T> {
    /// As [`RocArray::to_ndarray`], which has an example.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<Array<T, D>> {
        self.view().to_ndarray()
    }
}
