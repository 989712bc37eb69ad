//! Matrices in device memory, and their copies on the host.

use std::ffi::{c_int, c_void};

use half::{bf16, f16};

use crate::hip::{self, Stream};
use crate::status::{Result, refuse_if, require};
use crate::{C, Columns};

/// The status for a bad size, in rocBLAS and rocSPARSE alike.
pub const INVALID_SIZE: c_int = 4;

/// An element type.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    F16,
    Bf16,
    I32,
    F32,
    F64,
    C32,
    C64,
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    pub fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// Reads a scalar argument.
    ///
    /// # Safety
    /// `at` must lead to a value of this type in host memory.
    pub unsafe fn read(self, at: *const c_void) -> C {
        // SAFETY: the caller vouches for the pointer.
        self.decode(unsafe { std::slice::from_raw_parts(at.cast(), self.size()) })
    }

    /// The value that `bytes` start with.
    fn decode(self, bytes: &[u8]) -> C {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            std::array::from_fn(|at| bytes[at])
        }
        match self {
            Self::F16 => f16::from_ne_bytes(first(bytes)).to_f64().into(),
            Self::Bf16 => bf16::from_ne_bytes(first(bytes)).to_f64().into(),
            Self::I32 => f64::from(i32::from_ne_bytes(first(bytes))).into(),
            Self::F32 => f64::from(f32::from_ne_bytes(first(bytes))).into(),
            Self::F64 => f64::from_ne_bytes(first(bytes)).into(),
            Self::C32 | Self::C64 => {
                let part = self.real();
                C::new(part.decode(bytes).re, part.decode(&bytes[part.size()..]).re)
            }
        }
    }

    /// Overwrites the start of `bytes`. A real type drops the imaginary part.
    fn encode(self, value: C, bytes: &mut [u8]) {
        let place = &mut bytes[..self.size()];
        match self {
            Self::F16 => place.copy_from_slice(&f16::from_f64(value.re).to_ne_bytes()),
            Self::Bf16 => place.copy_from_slice(&bf16::from_f64(value.re).to_ne_bytes()),
            Self::I32 => place.copy_from_slice(&(value.re as i32).to_ne_bytes()),
            Self::F32 => place.copy_from_slice(&(value.re as f32).to_ne_bytes()),
            Self::F64 => place.copy_from_slice(&value.re.to_ne_bytes()),
            Self::C32 | Self::C64 => {
                let part = self.real();
                part.encode(value.re.into(), place);
                part.encode(value.im.into(), &mut place[part.size()..]);
            }
        }
    }
}

/// `a b`. Real factors are multiplied as reals, since the complex formula turns an infinity into NaN.
pub fn times(a: C, b: C) -> C {
    if a.im == 0.0 && b.im == 0.0 { (a.re * b.re).into() } else { a * b }
}

/// A column-major matrix, or a batch of them, that has been found to lie in the current device's
/// memory.
#[derive(Clone, Copy)]
pub struct Matrix {
    ty: Type,
    start: usize,
    pub rows: usize,
    pub columns: usize,
    /// The distance between columns, in elements.
    ld: usize,
    count: usize,
    /// The distance between the matrices of the batch, in elements.
    stride: usize,
}

impl Matrix {
    pub fn new(
        ty: Type,
        start: *const c_void,
        rows: c_int,
        columns: c_int,
        ld: c_int,
    ) -> Result<Self> {
        require(rows >= 0 && columns >= 0 && ld >= rows.max(1), INVALID_SIZE)?;
        let [rows, columns, ld] = [rows, columns, ld].map(|len| len as usize);
        Self { ty, start: start.addr(), rows, columns, ld, count: 1, stride: 0 }.checked()
    }

    /// One column.
    pub fn vector(ty: Type, start: *const c_void, len: usize) -> Result<Self> {
        Self { ty, start: start.addr(), rows: len, columns: 1, ld: len, count: 1, stride: 0 }
            .checked()
    }

    /// The batch that starts with this matrix.
    pub fn repeated(self, count: c_int, stride: i64) -> Result<Self> {
        require(count >= 0 && stride >= 0, INVALID_SIZE)?;
        Self { count: count as usize, stride: stride as usize, ..self }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.bytes() > 0 {
            refuse_if(!self.start.is_multiple_of(self.ty.real().size()), "an array is misaligned")?;
            hip::check_range(self.start, self.bytes())?;
        }
        Ok(self)
    }

    fn len(&self) -> usize {
        self.count * self.columns * self.rows
    }

    fn offset(&self, member: usize, row: usize, column: usize) -> usize {
        (member * self.stride + column * self.ld + row) * self.ty.size()
    }

    /// The distance from the start of the first element to the end of the last.
    fn bytes(&self) -> usize {
        if self.len() == 0 { 0 } else { self.offset(self.count - 1, self.rows, self.columns - 1) }
    }

    pub fn load_batch(&self, stream: Stream) -> Result<Vec<Columns>> {
        let bytes = stream.read(self.start, self.bytes())?;
        let column = |member, j| {
            (0..self.rows).map(|i| self.ty.decode(&bytes[self.offset(member, i, j)..])).collect()
        };
        let matrix = |member| (0..self.columns).map(|j| column(member, j)).collect();
        Ok((0..self.count).map(matrix).collect())
    }

    pub fn load(&self, stream: Stream) -> Result<Columns> {
        Ok(self.load_batch(stream)?.swap_remove(0))
    }

    /// The elements, column after column.
    pub fn load_flat(&self, stream: Stream) -> Result<Vec<C>> {
        Ok(self.load(stream)?.concat())
    }

    /// Writes `element(member, row, column)` everywhere. The gaps between columns keep their bytes.
    pub fn fill_batch(&self, stream: Stream, element: impl Fn(usize, usize, usize) -> C) -> Result {
        let dense = self.bytes() == self.len() * self.ty.size();
        let mut bytes =
            if dense { vec![0; self.bytes()] } else { stream.read(self.start, self.bytes())? };
        for member in 0..self.count {
            for (i, j) in (0..self.columns).flat_map(|j| (0..self.rows).map(move |i| (i, j))) {
                self.ty.encode(element(member, i, j), &mut bytes[self.offset(member, i, j)..]);
            }
        }
        stream.write(self.start, &bytes)
    }

    pub fn fill(&self, stream: Stream, element: impl Fn(usize, usize) -> C) -> Result {
        self.fill_batch(stream, |_, i, j| element(i, j))
    }

    pub fn store(&self, stream: Stream, columns: &Columns) -> Result {
        self.fill(stream, |i, j| columns[j][i])
    }

    /// Overwrites the batch with `alpha x + beta self`. With a `beta` of zero it is not read.
    pub fn accumulate(
        &self,
        stream: Stream,
        [alpha, beta]: [C; 2],
        x: impl Fn(usize, usize, usize) -> C,
    ) -> Result {
        let old = if beta == C::ZERO { None } else { Some(self.load_batch(stream)?) };
        self.fill_batch(stream, |member, i, j| {
            times(alpha, x(member, i, j))
                + old.as_ref().map_or(C::ZERO, |old| beta * old[member][j][i])
        })
    }

    /// Overwrites the elements with junk.
    pub fn spoil(&self, stream: Stream) -> Result {
        self.fill(stream, |_, _| C::new(165.0, 165.0))
    }
}

/// Memory that the caller has lent for a call's own use.
#[derive(Clone, Copy)]
pub struct Workspace {
    start: usize,
    pub bytes: usize,
}

impl Workspace {
    pub fn new(start: *mut c_void, bytes: usize) -> Result<Self> {
        hip::check_range(start.addr(), bytes).map(|()| Self { start: start.addr(), bytes })
    }

    /// Overwrites the first `bytes` with junk, or all if there are fewer.
    pub fn spoil(self, stream: Stream, bytes: usize) -> Result {
        stream.write(self.start, &vec![0xa5; bytes.min(self.bytes)])
    }
}
