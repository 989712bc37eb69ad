//! rocSPARSE's handles and matrices, which are general with indices from 0, and their products with
//! dense arrays.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use hip_sys::hip::hipStream_t;
use hip_sys::math::rocsparse::*;

use crate::handles::Handles;
use crate::hip::{self, Stream};
use crate::matrix::{Matrix, Type, times};
use crate::status::{Result, give, refusal, refuse_if, require};
use crate::{C, lock};

struct Handle {
    device: c_int,
    /// The stream's address, or 0.
    stream: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Description {
    pub is_upper: bool,
    pub is_unit: bool,
}

static HANDLES: Handles<Mutex<Handle>> = Handles::new("rocSPARSE handle");
pub static DESCRIPTIONS: Handles<Mutex<Description>> = Handles::new("rocSPARSE description");

pub fn stream_of(handle: rocsparse_handle) -> Result<Stream> {
    let Handle { device, stream } = *lock(&*HANDLES.get(handle)?);
    Stream::for_work(stream, device)
}

/// A sparse matrix on the host: each row's values by their columns.
pub type Rows = Vec<BTreeMap<usize, C>>;

/// A sparse matrix whose arrays have been found to lie in the current device's memory.
pub struct Csr {
    side: usize,
    offsets: Matrix,
    columns: Matrix,
    values: Matrix,
}

impl Csr {
    pub fn new(
        ty: Type,
        [m, n]: [c_int; 2],
        entries: c_int,
        offsets: *const c_int,
        columns: *const c_int,
        values: *const c_void,
    ) -> Result<Self> {
        refuse_if(entries == 0, "with no entries, it may leave its result unwritten")?;
        Ok(Self {
            side: n as usize,
            offsets: Matrix::vector(Type::I32, offsets.cast(), m as usize + 1)?,
            columns: Matrix::vector(Type::I32, columns.cast(), entries as usize)?,
            values: Matrix::vector(ty, values, entries as usize)?,
        })
    }

    /// Refuses indices that would lead the real library astray.
    pub fn load(&self, stream: Stream) -> Result<Rows> {
        let indices = |array: Matrix| -> Result<Vec<_>> {
            Ok(array.load_flat(stream)?.iter().map(|index| index.re as isize as usize).collect())
        };
        let (offsets, columns, values) =
            (indices(self.offsets)?, indices(self.columns)?, self.values.load_flat(stream)?);
        let spans =
            offsets.is_sorted() && [offsets[0], offsets[offsets.len() - 1]] == [0, values.len()];
        refuse_if(!spans, "the offsets do not rise from 0 to the number of entries")?;
        let row = |ends: &[usize]| {
            let own = &columns[ends[0]..ends[1]];
            refuse_if(
                !own.iter().chain([&self.side]).is_sorted_by(|a, b| a < b),
                "a row's columns do not rise within the matrix",
            )?;
            Ok(own.iter().copied().zip(values[ends[0]..].iter().copied()).collect())
        };
        offsets.windows(2).map(row).collect()
    }

    pub fn store(&self, stream: Stream, rows: &Rows) -> Result {
        Self::store_offsets(stream, self.offsets, rows)?;
        let (columns, values) =
            rows.iter().flatten().map(|(&j, &value)| (C::from(j as f64), value)).unzip();
        self.columns.store(stream, &vec![columns])?;
        self.values.store(stream, &vec![values])
    }

    /// Gives the number of entries.
    pub fn store_offsets(stream: Stream, to: Matrix, rows: &Rows) -> Result<c_int> {
        let mut offsets = vec![0];
        rows.iter().for_each(|row| offsets.push(offsets[offsets.len() - 1] + row.len() as c_int));
        to.fill(stream, |i, _| f64::from(offsets[i]).into()).map(|()| offsets[rows.len()])
    }
}

export! { Rocsparse;
    fn rocsparse_create_handle(handle: *mut rocsparse_handle) {
        give(handle, HANDLES.insert(Mutex::new(Handle { device: hip::current_device()?, stream: 0 })))
    }

    fn rocsparse_set_stream(handle: rocsparse_handle, stream: hipStream_t) {
        lock(&*HANDLES.get(handle)?).stream = stream.expose_provenance();
        Ok(())
    }

    fn rocsparse_create_mat_descr(description: *mut rocsparse_mat_descr) {
        give(description, DESCRIPTIONS.insert(Mutex::default()))
    }

    fn rocsparse_destroy_mat_descr(description: rocsparse_mat_descr) {
        DESCRIPTIONS.remove(description).map(drop)
    }

    fn rocsparse_set_mat_fill_mode(description: rocsparse_mat_descr, triangle: c_int) {
        lock(&*DESCRIPTIONS.get(description)?).is_upper = triangle == rocsparse_fill_mode_upper;
        Ok(())
    }

    fn rocsparse_set_mat_diag_type(description: rocsparse_mat_descr, diagonal: c_int) {
        lock(&*DESCRIPTIONS.get(description)?).is_unit = diagonal == rocsparse_diag_type_unit;
        Ok(())
    }
}

export_families! { RocsparseFamilies;
    fn csrmv[rocsparse_scsrmv, rocsparse_dcsrmv, rocsparse_ccsrmv, rocsparse_zcsrmv](
        handle: rocsparse_handle, op: c_int, m: c_int, n: c_int, entries: c_int,
        alpha: *const c_void, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, x: *const c_void, beta: *const c_void, y: *mut c_void,
    ) ty {
        require(op == rocsparse_operation_none && info.is_null(), rocsparse_status_not_implemented)?;
        DESCRIPTIONS.get(description)?;
        let stream = stream_of(handle)?;
        let rows = Csr::new(ty, [m, n], entries, offsets, columns, values)?.load(stream)?;
        let (x, y) = (Matrix::new(ty, x, n, 1, n)?.load_flat(stream)?, Matrix::new(ty, y, m, 1, m)?);
        y.accumulate(stream, [ty.read(alpha), ty.read(beta)], |_, i, _| {
            rows[i].iter().map(|(j, value)| times(*value, x[*j])).sum()
        })
    }

    fn csrmm[rocsparse_scsrmm, rocsparse_dcsrmm, rocsparse_ccsrmm, rocsparse_zcsrmm](
        _handle: rocsparse_handle, _op_a: c_int, _op_b: c_int, _m: c_int, _n: c_int, _k: c_int,
        _entries: c_int, _alpha: *const c_void, _description: rocsparse_mat_descr,
        _values: *const c_void, _offsets: *const c_int, _columns: *const c_int,
        _b: *const c_void, _ldb: c_int, _beta: *const c_void, _c: *mut c_void, _ldc: c_int,
    ) _ty {
        Err(refusal("an infinity in row 0 of the dense side makes every row NaN"))
    }
}
