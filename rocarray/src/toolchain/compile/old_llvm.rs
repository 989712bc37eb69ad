//! Finds the kernels that an older LLVM may have compiled wrongly.
//!
//! Each cure slows other code, so it is kept for the few kernels whose machine code shows the fault.

use super::job::Output;
use super::{Job, Origin};
use crate::toolchain::binary::{Decoded, amd_isa};

/// The earliest release that was seen to be right.
const SOUND_CLANG: [u32; 3] = [19, 1, 7];

struct Fault {
    shows_in: fn(&Decoded) -> bool,
    /// The compiler's options that avoid it.
    cure: &'static [&'static str],
}

const FAULTS: [Fault; 2] = [
    // LLVM builds a 64-bit product from the unsigned product of the low words. If both words fit in 24
    // bits as signed numbers, LLVM 14 to 18 use the signed 24-bit multiplier for it, whose high half
    // differs when a word is negative (llvm-project pull request 105831). So `byte as u64 * 0xffff_fffb`
    // is wrong, and so is `a + a + a`, which the optimiser turns into a product. With this macro,
    // `hide_bits` of the prelude hides what is known about each factor, and about each such sum.
    Fault {
        shows_in: |line| line.text.starts_with("v_mul_hi_i32_i24"),
        cure: &["-DROC_HIDE_FACTORS"],
    },
    // The hardware sign-extends a small constant to 32 bits. In an operation on pairs of 16-bit
    // integers, LLVM before 18 takes its high half for zero (pull request 76522). Only its
    // vectorisers make such pairs.
    Fault { shows_in: pairs_a_negative_constant, cure: &["-fno-vectorize", "-fno-slp-vectorize"] },
];

fn pairs_a_negative_constant(line: &Decoded) -> bool {
    let (opcode, operands) = line.text.split_once(' ').unwrap_or_default();
    opcode.starts_with("v_pk_")
        && ["_u16", "_i16", "_b16"].iter().any(|lanes| opcode.ends_with(lanes))
        && operands.contains(", -")
}

/// The job to run in place of `job`, if its `output` may be wrong.
pub(super) fn safer_job(job: &Job, output: &Output) -> Option<Job> {
    let is_exposed = job.origin == Origin::Generated
        && job.target.is_amd()
        && clang_version(&output.code).is_none_or(|version| version < SOUND_CLANG);
    let fault = FAULTS.iter().find(|fault| {
        is_exposed
            && !job.options.iter().any(|option| option == fault.cure[0])
            && amd_isa::any_kernel(&output.code, &job.target, |lines| {
                lines.iter().any(fault.shows_in)
            })
    })?;
    let mut safer = job.clone();
    safer.options.extend(fault.cure.iter().map(|&option| option.into()));
    Some(safer)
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
