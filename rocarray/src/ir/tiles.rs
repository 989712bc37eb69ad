//! Lets copies into tiles and products of tiles run in the background, for as long as nothing can tell.

use super::{Block, Op, Program, Space, Stmt, Temp, TileOp, contains, edit_blocks};
use crate::base::element::{Described, Type};

impl Program {
    /// Makes every barrier wait for the copies before it, and moves the wait for each product down to the
    /// first statement that needs it.
    pub fn overlap_tile_work(&mut self) {
        let mut body = std::mem::take(&mut self.body);
        edit_blocks(&mut body, |block| {
            *block = self.awaiting_copies(std::mem::take(block));
            for position in (0..block.len()).rev() {
                if let Some(Op::Tile(TileOp::FinishProduct, _, operands)) =
                    self.op_of(&block[position])
                {
                    let later = block[position + 1..].iter();
                    let passed =
                        later.take_while(|next| self.may_overlap(next, operands[0])).count();
                    block[position..=position + passed].rotate_left(1);
                }
            }
        });
        self.body = body;
    }

    fn op_of(&self, statement: &Stmt) -> Option<&Op> {
        statement.defined().map(|temp| self.op(temp))
    }

    /// A barrier right after a wait for some batches is a pipeline's, which leaves the others under way.
    fn awaiting_copies(&mut self, block: Block) -> Block {
        let (mut awaiting, mut has_waited) = (Block::new(), false);
        for statement in block {
            if !has_waited
                && matches!(self.op_of(&statement), Some(Op::Barrier(kind, _)) if kind.orders_memory())
            {
                self.append(
                    <()>::ty(),
                    Op::Tile(TileOp::AwaitCopies, Vec::new(), Vec::new()),
                    &mut awaiting,
                );
            }
            if !matches!(statement, Stmt::Line(_)) {
                has_waited =
                    matches!(self.op_of(&statement), Some(Op::Tile(TileOp::AwaitBatches, ..)));
            }
            awaiting.push(statement);
        }
        awaiting
    }

    /// Whether a statement can run while a product adds to `sums`. After a barrier, others may overwrite
    /// the operands. A gather has checks that single work-items can fail, and if those overlap a product,
    /// NVIDIA's assembler makes each of its instructions wait for the one before.
    fn may_overlap(&self, statement: &Stmt, sums: Temp) -> bool {
        let Space::Private(variable) = self.space(sums) else { return false };
        let may_reach = |temp: Temp| match self.space(temp) {
            Space::Private(other) => other == variable,
            space => {
                space == Space::Unknown
                    && self.ty(temp).mentions(&|ty| matches!(ty, Type::Pointer(_)))
            }
        };
        // Labels are numbered from the outside in.
        let mut first_label = usize::MAX;
        super::walk(std::slice::from_ref(statement), &mut |inner| {
            if let Stmt::Region(label, _) = inner {
                first_label = first_label.min(label.0);
            }
        });
        !contains(std::slice::from_ref(statement), &|inner| {
            matches!(inner, Stmt::Break { label, .. } if label.0 < first_label)
                || matches!(self.op_of(inner), Some(Op::Barrier(kind, _)) if kind.orders_memory())
                || matches!(self.op_of(inner), Some(Op::Tile(TileOp::BeginChunk, ..)))
                || self.inputs(inner).into_iter().any(may_reach)
        })
    }
}
