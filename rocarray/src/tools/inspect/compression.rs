//! Compressed offload bundles, which ROCm's libraries use from 6.2 on.

use ruzstd::decoding::{DEFAULT_MAX_WINDOW_SIZE, FrameDecoder};

use super::span::{Span, room_for};
use crate::toolchain::binary::budget::Budget;
use crate::toolchain::binary::elf::{Malformed, Parsed};

pub(super) const MAGIC: &[u8; 4] = b"CCOB";
/// No real bundle unpacks to more, in bytes or as a multiple of its packed size.
const MAX_BYTES: u64 = 4 << 30;
const MAX_RATIO: u64 = 4096;
/// The zstd window that any bundle may ask for. The format recommends that decoders support this much.
const SMALL_WINDOW_BYTES: u64 = 8 << 20;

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
    bytes.resize(size, 0);
    let written = match method {
        0 => inflate(&packed, &mut bytes),
        1 => unzstd(&packed, &mut bytes)?,
        _ => None,
    };
    if written != Some(size) {
        return Err("a compressed bundle is damaged".into());
    }
    Ok((Span::of_bytes(bytes), total))
}

/// The number of bytes written to `out`; `None` if the zlib stream is damaged or does not fit.
fn inflate(packed: &[u8], out: &mut [u8]) -> Option<usize> {
    let (has_header, ignore_checksum) = (true, false);
    let input = [packed].into_iter();
    miniz_oxide::inflate::decompress_slice_iter_to_slice(out, input, has_header, ignore_checksum)
        .ok()
}

/// As [`inflate`], for zstd. It fails if the machine lacks the memory to decode.
fn unzstd(packed: &[u8], out: &mut [u8]) -> Parsed<Option<usize>> {
    // The decoder buffers a whole window before it finds that `out` is too small.
    let window = (out.len() as u64).clamp(SMALL_WINDOW_BYTES, DEFAULT_MAX_WINDOW_SIZE);
    // It aborts if that buffer cannot grow, which takes up to three windows for a moment.
    std::hint::black_box(room_for(3 * out.len().min(window as usize))?);
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(window);
    Ok(decoder.decode_all(packed, out).ok())
}
