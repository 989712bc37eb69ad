//! Transposes, and products of two sparse matrices.

use super::CsrMatrix;
use super::build::{LIMIT, check_entries};
use super::library::{Csr, library, start_of};
use crate::array::Layout;
use crate::linalg::Field;
use crate::runtime::{call_foreign, profile};
use crate::session::Session;
use crate::{ArrayViewMut, Backend, Device, Error, Reductions, Result, RocArray};

impl<T: Field> CsrMatrix<T> {
    /// The transpose, as a new matrix. Its arrays are also this one's compressed sparse column form.
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// let a = CsrMatrix::from_triplets([1, 3], [(0, 2, 5.0)])?.transpose()?;
    /// assert_eq!((a.shape(), a.offsets().to_vec()?), ([3, 1], vec![0, 0, 0, 1]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn transpose(&self) -> Result<Self> {
        let _call = profile::call();
        let _whole = self.begin("transpose")?;
        let (device, shape) = (self.device(), [self.shape[1], self.shape[0]]);
        if self.nnz() == 0 {
            return Self::empty(device, shape);
        }
        // SAFETY: the library writes all three arrays, and they are dropped unread after an error.
        let out = unsafe { Self::uninit(device, shape, self.nnz()) }?;
        let (from, to) = (Csr::of(self), Csr::of(&out));
        // SAFETY: the call covers both matrices, and the first has entries.
        Session::run_on("sparse transpose", &self.buffers(), &out.buffers(), |session| unsafe {
            library::<T>(device).transpose(session, from, to)
        })?;
        Ok(out)
    }

    /// The conjugate transpose. For a real matrix, that is the [transpose](Self::transpose).
    ///
    /// ```
    /// # use rocarray::{Complex, sparse::CsrMatrix};
    /// let a = CsrMatrix::from_triplets([2, 2], [(0, 1, Complex::new(1.0, 2.0))])?;
    /// assert_eq!(a.adjoint()?.to_dense()?.get([1, 0])?, Complex::new(1.0, -2.0));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn adjoint(&self) -> Result<Self> {
        let _call = profile::call();
        let out = self.transpose()?;
        if T::KIND.is_complex() && out.nnz() > 0 {
            let imaginary = Layout::new(1, &[out.nnz()], &[2]);
            ArrayViewMut::<T::Real>::new(&out.values.buffer, imaginary).update(|parts| -parts)?;
        }
        Ok(out)
    }

    /// The product with another sparse matrix. It stores each entry that has a term, even if the
    /// terms cancel. The call waits for their number.
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// let a = CsrMatrix::from_triplets([2, 3], [(0, 0, 1.0), (0, 2, 2.0), (1, 1, 3.0)])?;
    /// let gram = a.matmul_sparse(&a.transpose()?)?;
    /// assert_eq!((gram.shape(), gram.values().to_vec()?), ([2, 2], vec![5.0, 9.0]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn matmul_sparse(&self, other: &Self) -> Result<Self> {
        let _call = profile::call();
        let _whole = (self.begin("matmul_sparse")?, other.begin("matmul_sparse")?);
        let (device, shape) = (self.device(), [self.shape[0], other.shape[1]]);
        device.check_same(other.device(), "`matmul_sparse`")?;
        if self.shape[1] != other.shape[0] {
            return Err(Error::shape(format!(
                "cannot `matmul_sparse` shapes {:?} and {:?}: the second needs {} rows",
                self.shape, other.shape, self.shape[1]
            )));
        }
        if self.nnz() == 0 || other.nnz() == 0 {
            return Self::empty(device, shape);
        }
        // SAFETY: the library writes every offset, and they are dropped unread after an error.
        let offsets = unsafe { RocArray::<u32>::uninit_on(device, &[shape[0] + 1]) }?;
        let (reads, mut entries) = ([self.buffers(), other.buffers()].concat(), None);
        let mut finish = |mut count, write: &mut dyn FnMut(Csr) -> Result<()>| {
            // rocSPARSE's count wraps. No row has 2³¹ entries, so some offset shows that.
            if device.backend() == Backend::Hip && shape[0] * shape[1] > LIMIT {
                count = offsets.max()? as usize;
            }
            check_entries(count)?;
            if count == 0 {
                return Ok(());
            }
            // SAFETY: as for the offsets.
            let (columns, values) = unsafe {
                (
                    RocArray::<u32>::uninit_on(device, &[count])?,
                    RocArray::uninit_on(device, &[count])?,
                )
            };
            let product = Csr::new(shape, &offsets, &columns, &values);
            let writes = [&offsets.buffer, &columns.buffer, &values.buffer];
            call_foreign("matmul_sparse", None, &reads, &writes, |_| write(product))??;
            entries = Some((columns, values));
            Ok(())
        };
        let (a, b, start) = (Csr::of(self), Csr::of(other), start_of(&offsets.buffer).cast());
        // SAFETY: the call covers the arrays, and both matrices have entries.
        Session::run_on("matmul_sparse", &reads, &[&offsets.buffer], |session| unsafe {
            library::<T>(device).product(session, a, b, start, &mut finish)
        })?;
        match entries {
            Some((columns, values)) => Ok(Self { shape, offsets, columns, values }),
            None => Self::empty(device, shape),
        }
    }

    /// A matrix with no entries. The libraries leave the offsets of such a result unwritten.
    fn empty(device: &Device, shape: [usize; 2]) -> Result<Self> {
        let (offsets, columns) =
            (RocArray::zeros_on(device, &[shape[0] + 1])?, RocArray::zeros_on(device, &[0])?);
        Ok(Self { shape, offsets, columns, values: RocArray::zeros_on(device, &[0])? })
    }
}
