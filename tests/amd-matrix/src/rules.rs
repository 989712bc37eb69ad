//! What every generated kernel's machine code must satisfy.

use rocarray::inspect::{ArgumentKind, KernelResources};

use crate::Result;

/// The most vector registers that reporting faults may add to a kernel.
const FAULT_REGISTERS: usize = 8;

/// Whether all of the kernel's code is rocarray's own, going by the comment that it starts with.
pub fn is_library(source: &str) -> bool {
    !source.starts_with("// Has a user's code.")
}

/// Whether it is an expression under `ROCARRAY_CHECK_NAN`. Only its report reads the notes that it keeps
/// beside each value, so without that the whole check is dead code, and no measure of the report's cost.
pub fn notes_nans(source: &str) -> bool {
    source.lines().take(2).any(|line| line == "// Notes where NaNs begin.")
}

/// The size of the host's packing of the arguments. The source asserts it, and each member's offset.
pub fn packed_bytes(source: &str) -> Result<usize> {
    let asserted =
        source.split_once("static_assert(sizeof(Arg").and_then(|(_, rest)| rest.split_once("== "));
    let (_, rest) = asserted.ok_or("the source does not assert its arguments' layout")?;
    Ok(rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().parse()?)
}

/// Whether code has the 64-bit atomic addition with which a failing work-item claims a record.
pub fn may_report(instructions: &[String]) -> bool {
    let claims =
        |text: &String| text.contains("_atomic_add_x2") || text.contains("_atomic_add_u64");
    instructions.iter().any(claims)
}

/// The same kernel with its checks, but with failing work-items that only return.
pub fn without_reports(source: &str) -> Result<String> {
    let (before, after) = source.split_once(" void fault(").ok_or("the prelude has no `fault`")?;
    Ok(format!("{before} void fault({}", after.replacen('{', "{ return;", 1)))
}

/// The rules that a kernel breaks. `packed` is the size of its arguments, if the host packs them as one.
pub fn broken(
    kernel: &KernelResources,
    instructions: &[String],
    packed: Option<usize>,
    bans_scratch: bool,
) -> Vec<String> {
    let KernelResources { arguments, hidden_arguments, scratch_bytes, .. } = kernel;
    let mut broken = Vec::new();
    let layout: Vec<_> = arguments.iter().map(|a| (a.offset, a.size, a.kind)).collect();
    if let Some(bytes) = packed
        && layout != [(0, bytes, ArgumentKind::Value)]
    {
        broken.push(format!("the host packs {bytes} bytes, but it takes {layout:?}"));
    }
    let services = ["hidden_hostcall_buffer", "hidden_printf_buffer"];
    let used = hidden_arguments.iter().filter(|name| services.contains(&name.as_str()));
    broken.extend(used.map(|name| format!("it takes {name}")));
    if instructions.iter().any(|text| text.starts_with("s_trap")) {
        broken.push("it can trap".into());
    }
    if bans_scratch && *scratch_bytes > 0 {
        broken.push(format!("it uses {scratch_bytes} bytes of scratch"));
    }
    broken
}

/// The rule for a kernel with tiles, in place of the ban on scratch and of the rules for reports.
///
/// Such a kernel has all the registers that its shared memory leaves it, so their number says little. LLVM may
/// also reserve some scratch for scalars that it then keeps elsewhere, so only accesses count.
pub fn broken_by_tiles(instructions: &[String]) -> Option<String> {
    let is_access = |text: &&String| {
        ["scratch_", "buffer_load", "buffer_store"].iter().any(|name| text.starts_with(name))
    };
    instructions.iter().find(is_access).map(|text| format!("it spills, as in `{text}`"))
}

/// The rules that the fault path breaks, against the kernel [`without_reports`].
pub fn broken_by_reports(kernel: &KernelResources, silent: &KernelResources) -> Vec<String> {
    let scratch = kernel.scratch_bytes.saturating_sub(silent.scratch_bytes);
    let registers = kernel.vector_registers.saturating_sub(silent.vector_registers);
    let mut broken = Vec::new();
    if scratch > 0 {
        broken.push(format!("reports add {scratch} bytes of scratch to {}", silent.scratch_bytes));
    }
    // A kernel that does nothing but report is empty without that, and has no work to slow down.
    if registers > FAULT_REGISTERS && silent.vector_registers > 0 {
        broken.push(format!(
            "reports add {registers} vector registers to {}",
            silent.vector_registers
        ));
    }
    broken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_can_fail() {
        let mut kernel = KernelResources::default();
        kernel.hidden_arguments.push("hidden_hostcall_buffer".into());
        kernel.scratch_bytes = 4;
        assert_eq!(
            broken(&kernel, &["s_trap 2".into()], Some(24), true),
            [
                "the host packs 24 bytes, but it takes []",
                "it takes hidden_hostcall_buffer",
                "it can trap",
                "it uses 4 bytes of scratch"
            ]
        );
        assert!(broken_by_tiles(&["buffer_gl0_inv".into()]).is_none());
        assert!(broken_by_tiles(&["scratch_store_b32 off, v1, off".into()]).is_some());
        let mut silent = KernelResources::default();
        (silent.vector_registers, kernel.vector_registers) = (1, 9);
        assert_eq!(broken_by_reports(&kernel, &silent).len(), 1);
        kernel.vector_registers = 10;
        assert_eq!(broken_by_reports(&kernel, &silent).len(), 2);
        assert_eq!(broken_by_reports(&kernel, &KernelResources::default()).len(), 1);
    }

    #[test]
    fn only_the_report_is_removed() {
        let source = "inline void fault(int) { a(); } void k() { fault(1); }";
        let silent = "inline void fault(int) { return; a(); } void k() { fault(1); }";
        assert_eq!(without_reports(source).unwrap(), silent);
    }
}
