//! Finds the kernels in which an older LLVM may have multiplied wrongly.
//!
//! LLVM builds a 64-bit product from the unsigned product of the low words. If both words fit in 24
//! bits as signed numbers, LLVM 14 to 18 use the signed 24-bit multiplier for it, whose high half
//! differs when a word is negative (llvm-project pull request 105831). So `byte as u64 * 0xffff_fffb`
//! is wrong, and so is `a + a + a`, which the optimiser turns into a product.
//!
//! The cure is to hide what is known about each factor, and about each sum that could become a
//! product. That slows all 64-bit arithmetic, so it is kept for the few kernels whose code holds the
//! instruction.

use super::job::Output;
use super::{Job, Origin};
use crate::toolchain::binary::{Decoded, amd_isa};

/// The option that turns `hide_bits` of the prelude on.
const HIDE_FACTORS: &str = "-DROC_HIDE_FACTORS";
/// The high half of a signed 24-bit product.
const SUSPECT_INSTRUCTION: &str = "v_mul_hi_i32_i24";
/// The earliest release that was seen to be right.
const SOUND_CLANG: [u32; 3] = [19, 1, 7];

/// The job to run in place of `job`, if its `output` may hold a wrong product.
pub(super) fn safer_job(job: &Job, output: &Output) -> Option<Job> {
    let is_exposed = job.origin == Origin::Generated
        && job.target.is_amd()
        && !job.options.iter().any(|option| option == HIDE_FACTORS)
        && clang_version(&output.code).is_none_or(|version| version < SOUND_CLANG);
    let is_suspect =
        |lines: &[Decoded]| lines.iter().any(|line| line.text.starts_with(SUSPECT_INSTRUCTION));
    (is_exposed && amd_isa::any_kernel(&output.code, &job.target, is_suspect)).then(|| {
        let mut safer = job.clone();
        safer.options.push(HIDE_FACTORS.into());
        safer
    })
}

/// The Clang that signed a code object. The device library adds the signature of the Clang that built
/// it, which is never newer.
fn clang_version(code: &[u8]) -> Option<[u32; 3]> {
    let text = String::from_utf8_lossy(code);
    let version = |rest: &str| {
        let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    };
    text.split("clang version ").skip(1).filter_map(version).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_signature_names_the_compiler() {
        let debian = b"\x7fELF\xff\0Debian clang version 15.0.5\0Debian clang version 15.0.6\0";
        assert_eq!(clang_version(debian), Some([15, 0, 6]));
        assert_eq!(clang_version(b"AMD clang version 19.0.0git (https://"), Some([19, 0, 0]));
        assert_eq!(clang_version(b"Linker: LLD 19.1.7\0clang version \0"), None);
    }
}
