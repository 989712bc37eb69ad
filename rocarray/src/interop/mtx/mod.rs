//! Matrix Market files, for sparse matrices.
//!
//! The parser is our own. Those of sprs and matrix-market-rs allocate whatever a header claims, and
//! lack the array format or complex numbers. nalgebra-sparse's refuses SciPy's `nan` and Fortran's
//! exponents.

mod banner;
mod lines;
mod read;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::replace::Replacement;
use crate::linalg::Field;
use crate::runtime::profile;
use crate::sparse::CsrMatrix;
use crate::{Error, Result};
use lines::Lines;

impl<T: Field> CsrMatrix<T> {
    /// Reads a Matrix Market file, which may be compressed with gzip, onto the current device.
    ///
    /// Real, integer and pattern files load as any `T`. The half that a symmetric file leaves out is
    /// filled in, and values at one position are summed.
    ///
    /// ```
    /// # use rocarray::sparse::CsrMatrix;
    /// # let path = std::env::temp_dir().join(format!("rocarray-{}.mtx", std::process::id()));
    /// CsrMatrix::from_triplets([2, 3], [(0, 2, 0.1), (1, 0, -4.0)])?.save_mtx(&path)?;
    /// let a = CsrMatrix::<f64>::load_mtx(&path)?;
    /// assert_eq!((a.shape(), a.values().to_vec()?), ([2, 3], vec![0.1, -4.0]));
    /// # std::fs::remove_file(path).unwrap();
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`], with the line, if the file is damaged or has a value that `T` cannot hold.
    #[track_caller]
    pub fn load_mtx(path: impl AsRef<Path>) -> Result<Self> {
        let _call = profile::call();
        let path = path.as_ref();
        let mut lines =
            File::open(path).and_then(Lines::new).map_err(|error| Error::file(path, error))?;
        let (shape, entries) = read::matrix(&mut lines).map_err(|why| Error::file(path, why))?;
        Self::from_triplets(shape, entries)
    }

    /// Waits for the matrix and writes it as a general Matrix Market file in coordinate format, with
    /// gzip if the name ends in `.gz`. Each value has the fewest digits that read back exactly. A
    /// failure leaves any old file as it was. [`load_mtx`](Self::load_mtx) has an example.
    #[track_caller]
    pub fn save_mtx(&self, path: impl AsRef<Path>) -> Result<()> {
        let _call = profile::call();
        let path = path.as_ref();
        let values = self.values().to_vec()?;
        let (offsets, columns) = (self.offsets().to_vec()?, self.columns().to_vec()?);
        let text = |to: &mut dyn Write| write(to, self.shape(), &offsets, &columns, &values);
        let save = || {
            let mut target = Replacement::of(path)?;
            if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz")) {
                let mut packed = GzEncoder::new(&mut target.file, Compression::default());
                text(&mut packed)?;
                packed.finish()?;
            } else {
                text(&mut target.file)?;
            }
            target.finish()
        };
        save().map_err(|error| Error::file(path, error))
    }
}

fn write<T: Field>(
    to: &mut dyn Write,
    [rows, side]: [usize; 2],
    offsets: &[u32],
    columns: &[u32],
    values: &[T],
) -> io::Result<()> {
    let (mut to, field) =
        (BufWriter::new(to), if T::KIND.is_complex() { "complex" } else { "real" });
    writeln!(
        to,
        "%%MatrixMarket matrix coordinate {field} general\n{rows} {side} {}",
        values.len()
    )?;
    for (row, ends) in offsets.windows(2).enumerate() {
        for entry in ends[0] as usize..ends[1] as usize {
            write!(to, "{} {}", row + 1, columns[entry] + 1)?;
            for part in bytemuck::cast_slice::<T, T::Real>(&values[entry..=entry]) {
                write!(to, " {part:?}")?;
            }
            writeln!(to)?;
        }
    }
    to.flush()
}
