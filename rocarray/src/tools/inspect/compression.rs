//! Compressed offload bundles, which ROCm's libraries use from 6.2 on.

use std::ffi::{c_int, c_ulong};

use super::budget::Budget;
use super::elf::{Malformed, Parsed};
use super::span::{Span, room_for};
use crate::toolchain::libraries::host::{self, HostLibrary};

pub(super) const MAGIC: &[u8; 4] = b"CCOB";
/// No real bundle unpacks to more, in bytes or as a multiple of its packed size.
const MAX_BYTES: u64 = 4 << 30;
const MAX_RATIO: u64 = 4096;

type Zstd = unsafe extern "C" fn(*mut u8, usize, *const u8, usize) -> usize;
type Zlib = unsafe extern "C" fn(*mut u8, *mut c_ulong, *const u8, c_ulong) -> c_int;

/// Unpacks the bundle that `span` starts with. Also gives the bytes that it took up.
pub(super) fn unpack(span: &Span, budget: &mut Budget) -> Parsed<(Span, u64)> {
    // After the magic: version, method, packed size, unpacked size, and a hash of 8 bytes.
    let width = match span.number(4, 2)? {
        2 => 4,
        3 => 8,
        other => {
            return Err(Malformed(format!("compressed bundles of version {other} are not read")));
        }
    };
    let (method, total, size) =
        (span.number(6, 2)?, span.number(8, width)?, span.number(8 + width, width)?);
    let header = 16 + 2 * width;
    let packed =
        span.part(header, total.checked_sub(header).ok_or("a bundle's size is damaged")?)?;
    if size > MAX_BYTES.min(total.saturating_mul(MAX_RATIO)) {
        return Err(Malformed(format!(
            "a bundle is oversized: {total} bytes claim to hold {size}"
        )));
    }
    let size = size as usize;
    budget.spend(size)?;
    let packed = packed.read()?;
    let mut bytes = room_for(size)?;
    let missing = |library: &HostLibrary| {
        Malformed(format!("it is compressed, and {} is not installed", library.names[0]))
    };
    // SAFETY: the types are those of zlib.h and zstd.h. Each function reads and writes no more than
    // the lengths that it is given, and says how much it wrote.
    unsafe {
        let written = match method {
            0 => {
                let inflate: Zlib =
                    host::ZLIB.function("uncompress").ok_or_else(|| missing(&host::ZLIB))?;
                let mut len = size as c_ulong;
                let status =
                    inflate(bytes.as_mut_ptr(), &mut len, packed.as_ptr(), packed.len() as c_ulong);
                (status == 0).then_some(len as usize)
            }
            1 => {
                let decompress: Zstd =
                    host::ZSTD.function("ZSTD_decompress").ok_or_else(|| missing(&host::ZSTD))?;
                Some(decompress(bytes.as_mut_ptr(), size, packed.as_ptr(), packed.len()))
            }
            _ => None,
        };
        if written != Some(size) {
            return Err("a compressed bundle is damaged".into());
        }
        bytes.set_len(size);
    }
    Ok((Span::of_bytes(bytes), total))
}
