//! rocSPARSE's transposes, triangular solves, ILU(0) and products of two sparse matrices.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;

use hip_sys::math::rocsparse::*;

use crate::handles::Handles;
use crate::hip::Stream;
use crate::matrix::{Matrix, Type, Workspace, times};
use crate::sparse::{Csr, DESCRIPTIONS, Description, Rows, stream_of};
use crate::status::{Result, give, refuse_if, require};
use crate::{C, lock};

/// The size of every workspace.
const WORK: usize = 512;

/// The last step that was taken with an info.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    None,
    Triangle(Description, [usize; 2]),
    Ilu0([usize; 2]),
    ProductSized,
    ProductCounted,
}

static INFOS: Handles<Mutex<Step>> = Handles::new("rocSPARSE info");

fn take_step(info: rocsparse_mat_info, after: Step, step: Step) -> Result {
    let last = std::mem::replace(&mut *lock(&*INFOS.get(info)?), step);
    refuse_if(last != after, "its info is not from the step that must come before")
}

/// The handle's stream, after the workspace has been overwritten there.
fn begin(handle: rocsparse_handle, work: *mut c_void) -> Result<Stream> {
    let stream = stream_of(handle)?;
    Workspace::new(work, WORK)?.spoil(stream, WORK).map(|()| stream)
}

fn require_plain(ops: &[c_int]) -> Result {
    require(ops.iter().all(|&op| op == rocsparse_operation_none), rocsparse_status_not_implemented)
}

/// `x / y`, in reals where it can be, as [`times`] does.
fn over(x: C, y: C) -> C {
    if x.im == 0.0 && y.im == 0.0 { (x.re / y.re).into() } else { x / y }
}

fn product(a: &Rows, b: &Rows) -> Rows {
    let row = |row: &BTreeMap<usize, C>| {
        let mut sums = BTreeMap::new();
        for (k, x) in row {
            b[*k].iter().for_each(|(j, y)| *sums.entry(*j).or_default() += times(*x, *y));
        }
        sums
    };
    a.iter().map(row).collect()
}

export! { Rocsparse;
    fn rocsparse_create_mat_info(info: *mut rocsparse_mat_info) {
        give(info, INFOS.insert(Mutex::new(Step::None)))
    }

    fn rocsparse_destroy_mat_info(info: rocsparse_mat_info) {
        INFOS.remove(info).map(drop)
    }

    fn rocsparse_csr2csc_buffer_size(
        _handle: rocsparse_handle, _m: c_int, _n: c_int, _entries: c_int,
        _offsets: *const c_int, _columns: *const c_int, _action: c_int, bytes: *mut usize,
    ) {
        give(bytes, WORK)
    }

    fn rocsparse_csrgemm_nnz(
        handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
        _a: rocsparse_mat_descr, a_entries: c_int, a_offsets: *const c_int, a_columns: *const c_int,
        _b: rocsparse_mat_descr, b_entries: c_int, b_offsets: *const c_int, b_columns: *const c_int,
        _d: rocsparse_mat_descr, _d_entries: c_int, _d_offsets: *const c_int, _d_columns: *const c_int,
        _c: rocsparse_mat_descr, c_offsets: *mut c_int, c_entries: *mut c_int,
        info: rocsparse_mat_info, work: *mut c_void,
    ) {
        require_plain(&[op_a, op_b])?;
        take_step(info, Step::ProductSized, Step::ProductCounted)?;
        let stream = begin(handle, work)?;
        // This step has no values, so the columns serve as them.
        let a = Csr::new(Type::I32, [m, k], a_entries, a_offsets, a_columns, a_columns.cast())?;
        let b = Csr::new(Type::I32, [k, n], b_entries, b_offsets, b_columns, b_columns.cast())?;
        let offsets = Matrix::vector(Type::I32, c_offsets.cast(), m as usize + 1)?;
        give(c_entries, Csr::store_offsets(stream, offsets, &product(&a.load(stream)?, &b.load(stream)?))?)
    }
}

export_families! { RocsparseAlgebra;
    fn csr2csc[rocsparse_scsr2csc, rocsparse_dcsr2csc, rocsparse_ccsr2csc, rocsparse_zcsr2csc](
        handle: rocsparse_handle, m: c_int, n: c_int, entries: c_int,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        to_values: *mut c_void, to_rows: *mut c_int, to_offsets: *mut c_int,
        action: c_int, base: c_int, work: *mut c_void,
    ) ty {
        require([action, base] == [rocsparse_action_numeric, rocsparse_index_base_zero], rocsparse_status_not_implemented)?;
        let (stream, mut transposed) = (begin(handle, work)?, vec![BTreeMap::new(); n as usize]);
        for (i, row) in Csr::new(ty, [m, n], entries, offsets, columns, values)?.load(stream)?.into_iter().enumerate() {
            row.into_iter().for_each(|(j, value)| _ = transposed[j].insert(i, value));
        }
        Csr::new(ty, [n, m], entries, to_offsets, to_rows, to_values)?.store(stream, &transposed)
    }

    fn csrsv_buffer_size[rocsparse_scsrsv_buffer_size, rocsparse_dcsrsv_buffer_size, rocsparse_ccsrsv_buffer_size, rocsparse_zcsrsv_buffer_size](
        _handle: rocsparse_handle, _op: c_int, _m: c_int, _entries: c_int, _description: rocsparse_mat_descr,
        _values: *const c_void, _offsets: *const c_int, _columns: *const c_int,
        _info: rocsparse_mat_info, bytes: *mut usize,
    ) _ty {
        give(bytes, WORK)
    }

    fn csrsv_analysis[rocsparse_scsrsv_analysis, rocsparse_dcsrsv_analysis, rocsparse_ccsrsv_analysis, rocsparse_zcsrsv_analysis](
        handle: rocsparse_handle, op: c_int, m: c_int, entries: c_int, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, _analysis_policy: c_int, _solve_policy: c_int, work: *mut c_void,
    ) ty {
        require_plain(&[op])?;
        Csr::new(ty, [m, m], entries, offsets, columns, values)?.load(begin(handle, work)?)?;
        let description = *lock(&*DESCRIPTIONS.get(description)?);
        take_step(info, Step::None, Step::Triangle(description, [offsets.addr(), columns.addr()]))
    }

    fn csrsv_solve[rocsparse_scsrsv_solve, rocsparse_dcsrsv_solve, rocsparse_ccsrsv_solve, rocsparse_zcsrsv_solve](
        handle: rocsparse_handle, op: c_int, m: c_int, entries: c_int,
        alpha: *const c_void, description: rocsparse_mat_descr,
        values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, x: *const c_void, y: *mut c_void, _policy: c_int, work: *mut c_void,
    ) ty {
        require_plain(&[op])?;
        let (stream, description) = (begin(handle, work)?, *lock(&*DESCRIPTIONS.get(description)?));
        let analysed = Step::Triangle(description, [offsets.addr(), columns.addr()]);
        take_step(info, analysed, analysed)?;
        let rows = Csr::new(ty, [m, m], entries, offsets, columns, values)?.load(stream)?;
        let mut solution = Matrix::vector(ty, x, rows.len())?.load_flat(stream)?;
        for step in 0..rows.len() {
            let i = if description.is_upper { rows.len() - 1 - step } else { step };
            let known = if description.is_upper { i + 1..rows.len() } else { 0..i };
            let sum: C = rows[i].range(known).map(|(j, value)| times(*value, solution[*j])).sum();
            let pivot = if description.is_unit { C::ONE } else { rows[i].get(&i).copied().unwrap_or_default() };
            refuse_if(pivot == C::ZERO, "a zero pivot counts as one, and a missing one is undefined")?;
            solution[i] = over(times(ty.read(alpha), solution[i]) - sum, pivot);
        }
        Matrix::vector(ty, y, rows.len())?.store(stream, &vec![solution])
    }

    fn csrilu0_buffer_size[rocsparse_scsrilu0_buffer_size, rocsparse_dcsrilu0_buffer_size, rocsparse_ccsrilu0_buffer_size, rocsparse_zcsrilu0_buffer_size](
        _handle: rocsparse_handle, _m: c_int, _entries: c_int, _description: rocsparse_mat_descr,
        _values: *const c_void, _offsets: *const c_int, _columns: *const c_int,
        _info: rocsparse_mat_info, bytes: *mut usize,
    ) _ty {
        give(bytes, WORK)
    }

    fn csrilu0_analysis[rocsparse_scsrilu0_analysis, rocsparse_dcsrilu0_analysis, rocsparse_ccsrilu0_analysis, rocsparse_zcsrilu0_analysis](
        handle: rocsparse_handle, _m: c_int, _entries: c_int, _description: rocsparse_mat_descr,
        _values: *const c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, _analysis_policy: c_int, _solve_policy: c_int, work: *mut c_void,
    ) _ty {
        begin(handle, work)?;
        take_step(info, Step::None, Step::Ilu0([offsets.addr(), columns.addr()]))
    }

    fn csrilu0[rocsparse_scsrilu0, rocsparse_dcsrilu0, rocsparse_ccsrilu0, rocsparse_zcsrilu0](
        handle: rocsparse_handle, m: c_int, entries: c_int, _description: rocsparse_mat_descr,
        values: *mut c_void, offsets: *const c_int, columns: *const c_int,
        info: rocsparse_mat_info, _policy: c_int, work: *mut c_void,
    ) ty {
        let analysed = Step::Ilu0([offsets.addr(), columns.addr()]);
        take_step(info, analysed, analysed)?;
        let (stream, a) = (begin(handle, work)?, Csr::new(ty, [m, m], entries, offsets, columns, values)?);
        let mut rows = a.load(stream)?;
        for i in 0..rows.len() {
            let (done, [row, ..]) = rows.split_at_mut(i) else { unreachable!("row i exists") };
            refuse_if(!row.contains_key(&i), "a missing pivot is read from the entry before its row")?;
            let before: Vec<_> = row.range(..i).map(|(k, _)| *k).collect();
            // The real library leaves the rest of a row as it is after a zero pivot.
            for k in before.into_iter().take_while(|k| done[*k][k] != C::ZERO) {
                let factor = over(row[&k], done[k][&k]);
                row.insert(k, factor);
                for (j, upper) in done[k].range(k + 1..) {
                    row.entry(*j).and_modify(|value| *value -= times(factor, *upper));
                }
            }
        }
        a.store(stream, &rows)
    }

    fn csrgemm_buffer_size[rocsparse_scsrgemm_buffer_size, rocsparse_dcsrgemm_buffer_size, rocsparse_ccsrgemm_buffer_size, rocsparse_zcsrgemm_buffer_size](
        _handle: rocsparse_handle, _op_a: c_int, _op_b: c_int, _m: c_int, _n: c_int, _k: c_int,
        alpha: *const c_void,
        _a: rocsparse_mat_descr, _a_entries: c_int, _a_offsets: *const c_int, _a_columns: *const c_int,
        _b: rocsparse_mat_descr, _b_entries: c_int, _b_offsets: *const c_int, _b_columns: *const c_int,
        beta: *const c_void,
        _d: rocsparse_mat_descr, _d_entries: c_int, _d_offsets: *const c_int, _d_columns: *const c_int,
        info: rocsparse_mat_info, bytes: *mut usize,
    ) _ty {
        require(!alpha.is_null() && beta.is_null(), rocsparse_status_not_implemented)?;
        take_step(info, Step::None, Step::ProductSized)?;
        give(bytes, WORK)
    }

    fn csrgemm[rocsparse_scsrgemm, rocsparse_dcsrgemm, rocsparse_ccsrgemm, rocsparse_zcsrgemm](
        handle: rocsparse_handle, op_a: c_int, op_b: c_int, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void,
        _a: rocsparse_mat_descr, a_entries: c_int, a_values: *const c_void, a_offsets: *const c_int, a_columns: *const c_int,
        _b: rocsparse_mat_descr, b_entries: c_int, b_values: *const c_void, b_offsets: *const c_int, b_columns: *const c_int,
        beta: *const c_void,
        _d: rocsparse_mat_descr, _d_entries: c_int, _d_values: *const c_void, _d_offsets: *const c_int, _d_columns: *const c_int,
        _c: rocsparse_mat_descr, c_values: *mut c_void, c_offsets: *const c_int, c_columns: *mut c_int,
        info: rocsparse_mat_info, work: *mut c_void,
    ) ty {
        require_plain(&[op_a, op_b])?;
        require(ty.read(alpha) == C::ONE && beta.is_null(), rocsparse_status_not_implemented)?;
        take_step(info, Step::ProductCounted, Step::ProductCounted)?;
        let stream = begin(handle, work)?;
        let a = Csr::new(ty, [m, k], a_entries, a_offsets, a_columns, a_values)?.load(stream)?;
        let b = Csr::new(ty, [k, n], b_entries, b_offsets, b_columns, b_values)?.load(stream)?;
        let c = product(&a, &b);
        let entries = c.iter().map(BTreeMap::len).sum::<usize>() as c_int;
        Csr::new(ty, [m, n], entries, c_offsets, c_columns, c_values)?.store(stream, &c)
    }
}
