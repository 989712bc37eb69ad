//! Where each `shared()` value and `shared_slice()` lies.

use std::cmp::Reverse;

use super::Emitter;
use crate::ir::{Op, Program, Temp, layout};

/// NVIDIA gives a kernel more than this only as dynamic shared memory.
const MAX_STATIC_BYTES: usize = 48 << 10;
const ALIGN: usize = 16;

pub(crate) struct SharedLayout {
    /// Each value, and its size rounded up.
    fixed: Vec<(Temp, usize)>,
    /// Each slice, and the size of one element.
    slices: Vec<(Temp, usize)>,
}

impl SharedLayout {
    pub fn of(program: &Program) -> Self {
        let sized = |is_slice, align| {
            let temps = program.all().filter(|&temp| *program.op(temp) == Op::Shared(is_slice));
            temps
                .map(|temp| (temp, layout::size(program.target(temp)).next_multiple_of(align)))
                .collect()
        };
        Self { fixed: sized(false, ALIGN), slices: sized(true, 1) }
    }

    pub fn has_slices(&self) -> bool {
        !self.slices.is_empty()
    }

    fn fixed_bytes(&self) -> usize {
        self.fixed.iter().fold(0, |total, (_, size)| size.saturating_add(total))
    }

    fn is_static(&self) -> bool {
        self.fixed_bytes() <= MAX_STATIC_BYTES
    }

    /// The bytes that a group needs in all, and how many of them the launch must ask for.
    pub fn bytes(&self, len: usize) -> (usize, usize) {
        let rounded = |size: usize| {
            size.saturating_mul(len).checked_next_multiple_of(ALIGN).unwrap_or(usize::MAX)
        };
        let slices =
            self.slices.iter().fold(0, |total, &(_, size)| rounded(size).saturating_add(total));
        let total = slices.saturating_add(self.fixed_bytes());
        (total, if self.is_static() { slices } else { total })
    }
}

impl Emitter<'_> {
    pub(super) fn bind_shared(&mut self) {
        let layout = SharedLayout::of(self.program);
        // Each size is a multiple of its alignment, so this order needs no padding.
        let align = |temp| layout::align(self.program.target(temp)).max(ALIGN);
        let mut values = [&layout.fixed[..], &layout.slices].concat();
        values.sort_by_key(|&(temp, _)| Reverse(align(temp)));
        if layout.has_slices() || !layout.is_static() {
            let most = align(values[0].0);
            self.declarations += &format!("    ROC_DYNAMIC_SHARED(dynamic, {most});\n");
        }
        let mut next = String::from("dynamic");
        for (temp, size) in values {
            let (ty, n) = (self.types.stored(self.program.target(temp)), temp.0);
            let is_slice = *self.program.op(temp) == Op::Shared(true);
            if layout.is_static() && !is_slice {
                self.declarations +=
                    &format!("    struct alignas({ty}) alignas({ALIGN}) S{n} {{ {ty} value; }};\n");
                self.declarations += &format!(
                    "    ROC_SHARED S{n} s{n};\n    {ty}* t{n} = &roc::shared_address(&s{n})->value;\n"
                );
                continue;
            }
            self.declarations += &format!("    {ty}* t{n} = ({ty}*)({next});\n");
            next += &if is_slice {
                format!(" + (u32(a.shared_len) * {size} + 15) / 16 * 16")
            } else {
                format!(" + {size}")
            };
        }
    }
}
