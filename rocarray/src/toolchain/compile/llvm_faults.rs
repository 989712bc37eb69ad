//! Finds the kernels that AMD's LLVM may have compiled wrongly.
//!
//! Each cure slows other code, so it is kept for the few kernels whose machine code shows the fault.

use std::cell::LazyCell;

use super::job::Output;
use super::{Job, Origin, Target, stale_masks};
use crate::toolchain::binary::{Decoded, amd_isa, elf};

type Version = [u32; 3];

struct Fault {
    /// The earliest release of Clang that was seen to be right, if any was.
    sound_from: Option<Version>,
    /// Whether a kernel's instructions show it.
    shows_in: fn(&[Decoded]) -> bool,
    /// The compiler's options that avoid it. The last belongs to no other cure.
    cure: &'static [&'static str],
}

const FAULTS: [Fault; 3] = [
    // LLVM builds a 64-bit product from the unsigned product of the low words. If both words fit in 24
    // bits as signed numbers, LLVM 14 to 18 use the signed 24-bit multiplier for it, whose high half
    // differs when a word is negative (llvm-project pull request 105831). So `byte as u64 * 0xffff_fffb`
    // is wrong, and so is `a + a + a`, which the optimiser turns into a product. With this macro,
    // `hide_bits` of the prelude hides what is known about each factor, and about each such sum.
    Fault {
        sound_from: Some([19, 1, 7]),
        shows_in: |lines| lines.iter().any(|line| line.text.starts_with("v_mul_hi_i32_i24")),
        cure: &["-DROC_HIDE_FACTORS"],
    },
    // The hardware sign-extends a small constant to 32 bits. In an operation on pairs of 16-bit
    // integers, LLVM before 18 takes its high half for zero (pull request 76522). Only its
    // vectorisers make such pairs.
    Fault {
        sound_from: Some([19, 1, 7]),
        shows_in: |lines| lines.iter().any(pairs_a_negative_constant),
        cure: &["-fno-vectorize", "-fno-slp-vectorize"],
    },
    // A branch after a loop reuses a comparison that only the loop's last lanes made.
    Fault {
        sound_from: None,
        shows_in: stale_masks::has_stale_mask,
        cure: &["-mllvm", "-disable-machine-cse"],
    },
];

fn pairs_a_negative_constant(line: &Decoded) -> bool {
    let (opcode, operands) = line.text.split_once(' ').unwrap_or_default();
    opcode.starts_with("v_pk_")
        && ["_u16", "_i16", "_b16"].iter().any(|lanes| opcode.ends_with(lanes))
        && operands.contains(", -")
}

/// The job to run in place of `job`, if its `output` may be wrong.
pub(super) fn safer_job(job: &Job, output: &Output) -> Option<Job> {
    if job.origin != Origin::Generated || !job.target.is_amd() {
        return None;
    }
    let version = clang_version(&output.code);
    let is_exposed = |fault: &&Fault| {
        let is_cured = job.options.iter().any(|option| fault.cure.last() == Some(&option.as_str()));
        !is_cured && version.zip(fault.sound_from).is_none_or(|(version, sound)| version < sound)
    };
    // Code that cannot be disassembled counts as showing every fault.
    let kernels = LazyCell::new(|| listings(&output.code, &job.target));
    let fault = FAULTS.iter().filter(is_exposed).find(|fault| {
        kernels.as_ref().is_none_or(|kernels| kernels.iter().any(|lines| (fault.shows_in)(lines)))
    })?;
    let mut safer = job.clone();
    safer.options.extend(fault.cure.iter().map(|&option| option.into()));
    Some(safer)
}

/// The instructions of each kernel in a code object.
fn listings(code: &[u8], target: &Target) -> Option<Vec<Vec<Decoded>>> {
    let kernels = elf::summarize(code).ok()?.kernels;
    kernels.iter().map(|kernel| amd_isa::decode(code, target, &kernel.name).ok()).collect()
}

/// The Clang that signed a code object. The device library adds the signature of the Clang that built
/// it, which is never newer.
fn clang_version(code: &[u8]) -> Option<Version> {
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
