//! What both vendors' disassemblers give.

use super::budget::Budget;
use super::elf::Malformed;
use crate::Result;

/// An instruction as a vendor's disassembler gives it.
pub(crate) struct Decoded {
    pub offset: u64,
    pub text: String,
    /// The file and line of each inlined call, innermost first.
    pub frames: Vec<(String, u32)>,
}

impl Decoded {
    /// Adds it to a kernel's instructions, if `budget` has room for it.
    pub fn append_to(self, list: &mut Vec<Self>, budget: &mut Budget) -> Result<()> {
        let frames = self.frames.iter().map(|frame| size_of_val(frame) + frame.0.len());
        let bytes = size_of_val(&self) + self.text.len() + frames.sum::<usize>();
        budget.spend(bytes).map_err(Malformed::in_code_object)?;
        list.push(self);
        Ok(())
    }
}
