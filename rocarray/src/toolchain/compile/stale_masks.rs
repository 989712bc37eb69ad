//! Finds the kernels in which LLVM reuses a comparison after the loop that made it.
//!
//! A vector comparison gives a bit for each lane that is on, and zeros for the others. Lanes go off
//! as they leave a loop, so its last iteration leaves an incomplete mask. LLVM's pass MachineCSE
//! still uses that mask for a later branch on the same condition, which can then go the wrong way
//! (llvm-project pull request 195270).
//!
//! LLVM makes these comparisons itself, so no form of the source avoids them all. The cure is to turn
//! the pass off, which is kept for the few kernels whose code shows the fault.

use std::collections::HashSet;
use std::ops::Range;

use crate::toolchain::binary::Decoded;

/// The number of the scalar register `vcc_lo`.
const VCC: u32 = 106;

/// Whether a kernel may branch on a stale mask.
pub(super) fn has_stale_mask(lines: &[Decoded]) -> bool {
    let code: Vec<_> = (0..lines.len()).map(|at| Instruction::new(lines, at)).collect();
    // A jump too far for a branch has its target in a register, and hides the shape of the loops.
    let has_far_jump = code.iter().any(|instruction| instruction.opcode == "s_setpc_b64");
    let mut loops = (0..code.len()).filter_map(|at| Loop::ending_at(&code, at));
    loops.any(|found| has_far_jump || found.leaves_a_stale_mask(&code))
}

struct Instruction<'a> {
    opcode: &'a str,
    operands: Vec<&'a str>,
    /// The instruction below, if this one can go on to it.
    next: Option<usize>,
    /// Where a branch leads.
    target: Option<usize>,
}

impl<'a> Instruction<'a> {
    fn new(lines: &'a [Decoded], at: usize) -> Self {
        let (opcode, rest) = lines[at].text.split_once(' ').unwrap_or((&lines[at].text, ""));
        let goes_on = !matches!(opcode, "s_branch" | "s_endpgm") && at + 1 < lines.len();
        let offset = rest.split_once("-> ").and_then(|(_, to)| u64::from_str_radix(to, 16).ok());
        let target = offset.and_then(|to| lines.binary_search_by_key(&to, |line| line.offset).ok());
        let operands = rest.split(", ").collect();
        Self { opcode, operands, next: goes_on.then_some(at + 1), target }
    }

    fn successors(&self) -> impl Iterator<Item = usize> {
        self.next.into_iter().chain(self.target)
    }

    /// The scalar registers that its first operand sets.
    fn result(&self) -> Option<Range<u32>> {
        let only_reads = ["s_cmp", "s_bitcmp", "v_cmpx"].iter().any(|s| self.opcode.starts_with(s));
        registers(self.operands[0]).filter(|_| !only_reads)
    }

    /// Whether it prepares a branch of the whole wave on `mask`.
    fn tests(&self, mask: &Range<u32>) -> bool {
        let is_test = |exec: &str, other: &str| {
            exec.starts_with("exec") && registers(other).as_ref() == Some(mask)
        };
        matches!(self.opcode, "s_and_b32" | "s_and_b64")
            && matches!(self.operands[..], ["vcc" | "vcc_lo", a, b] if is_test(a, b) || is_test(b, a))
    }

    /// Whether it turns off the lanes that have left a loop.
    fn retires_lanes(&self) -> bool {
        (self.opcode.starts_with("s_andn2_b") || self.opcode.starts_with("s_and_not1_b"))
            && self.operands[0].starts_with("exec")
    }
}

/// The scalar registers that an operand names.
fn registers(operand: &str) -> Option<Range<u32>> {
    match operand {
        "vcc" => Some(VCC..VCC + 2),
        "vcc_lo" => Some(VCC..VCC + 1),
        _ => {
            let numbers = operand.strip_prefix('s')?.trim_matches(['[', ']']);
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            Some(first.parse().ok()?..last.parse::<u32>().ok()? + 1)
        }
    }
}

/// A loop that lanes leave one by one. LLVM gives it a single exit, taken when no lane is on.
struct Loop {
    latch: usize,
    again: usize,
    exit: usize,
}

impl Loop {
    /// The loop whose lanes the instruction at `at` retires.
    fn ending_at(code: &[Instruction], at: usize) -> Option<Self> {
        code[at].retires_lanes().then_some(())?;
        let latch = (at..code.len()).find(|&at| code[at].target.is_some())?;
        let (next, target) = (code[latch].next?, code[latch].target?);
        match code[latch].opcode {
            "s_cbranch_execz" => Some(Self { latch, again: next, exit: target }),
            "s_cbranch_execnz" => Some(Self { latch, again: target, exit: next }),
            _ => None,
        }
    }

    fn leaves_a_stale_mask(&self, code: &[Instruction]) -> bool {
        let body = reach(code, self.again, |at| at == self.latch);
        body.iter().filter(|&&at| code[at].opcode.starts_with("v_cmp_")).any(|&comparison| {
            let Some(mask) = code[comparison].result() else { return false };
            let overwrites = |at: usize| {
                code[at].result().is_some_and(|set| set.start < mask.end && mask.start < set.end)
            };
            let kept = reach(code, comparison + 1, |at| at == self.latch || overwrites(at));
            kept.contains(&self.latch)
                && reach(code, self.exit, overwrites).iter().any(|&at| code[at].tests(&mask))
        })
    }
}

/// The instructions on the paths from `start`, each up to and with the first for which `ends` holds.
fn reach(code: &[Instruction], start: usize, ends: impl Fn(usize) -> bool) -> HashSet<usize> {
    let (mut seen, mut pending) = (HashSet::new(), vec![start]);
    while let Some(at) = pending.pop() {
        if at < code.len() && seen.insert(at) && !ends(at) {
            pending.extend(code[at].successors());
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A branch's target is the number of a line.
    fn is_stale(lines: &[&str]) -> bool {
        let decoded = |(offset, text): (u64, &&str)| Decoded {
            offset,
            text: text.to_string(),
            frames: Vec::new(),
        };
        has_stale_mask(&(0..).zip(lines).map(decoded).collect::<Vec<_>>())
    }

    const COMPARE: &str = "v_cmp_ne_u32_e64 s[0:1], 1, v5";
    const RETIRE: &str = "s_andn2_b64 exec, exec, s[24:25]";
    const TEST: &str = "s_and_b64 vcc, exec, s[0:1]";

    #[test]
    fn a_mask_from_a_loop_is_stale_after_it() {
        assert!(is_stale(&[COMPARE, RETIRE, "s_cbranch_execnz 0 -> 0", TEST]));
        assert!(is_stale(&[RETIRE, "s_cbranch_execz 2 -> 4", COMPARE, "s_branch 0 -> 0", TEST]));
        assert!(is_stale(&[
            "v_cmp_ne_u32_e32 vcc_lo, 1, v5",
            "s_and_not1_b32 exec_lo, exec_lo, s3",
            "s_cbranch_execnz 0 -> 0",
            "s_and_b32 vcc_lo, exec_lo, vcc_lo",
        ]));
    }

    #[test]
    fn a_mask_that_all_lanes_made_is_not() {
        assert!(!is_stale(&[COMPARE, TEST, RETIRE, "s_cbranch_execnz 0 -> 1", TEST]));
        assert!(!is_stale(&[COMPARE, TEST, RETIRE, "s_cbranch_execnz 0 -> 0", COMPARE, TEST]));
        assert!(!is_stale(&[COMPARE, "s_cbranch_scc0 0 -> 0", TEST]));
        let load = "s_load_dwordx4 s[0:3], s[4:5], 0x0";
        assert!(!is_stale(&[COMPARE, load, RETIRE, "s_cbranch_execnz 0 -> 0", TEST]));
    }
}
