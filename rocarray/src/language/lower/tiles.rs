//! The intrinsics under `rocarray::tiles`. Each becomes a call of the C++ function of its name, with the
//! tiles' shapes as constants.

use super::value::{Place, Value};
use super::{Flow, Lowering, refuse};
use crate::base::element::{Described, Type};
use crate::ir::{BOOL, Barrier, BinOp, Op, PARTIAL_GROUP, Space, Temp, TileOp};

/// What an intrinsic for tiles lowers to.
#[derive(Clone, Copy)]
pub(super) enum TileKind {
    Block,
    RollCall,
    Agree,
    HasChunks,
    IsAligned,
    HasCores,
    MultiplyAdd,
    Op(TileOp),
}

/// An array of arrays: the address of its first element, and its two lengths.
struct Table {
    first: Temp,
    sides: [usize; 2],
}

impl Lowering {
    pub(super) fn tile_intrinsic(&mut self, kind: TileKind, args: &[Value], result: &Type) -> Flow {
        self.program.has_tiles = true;
        let op = match (kind, args) {
            (TileKind::Block, [rows]) => {
                self.rows(rows)?;
                let is_nvidia = self.predicate("tile::is_nvidia", &[]);
                Op::Select(is_nvidia, self.usize(8), self.usize(16))
            }
            (TileKind::RollCall, []) => {
                self.program.barriers = true;
                let here = self.truth(true);
                let is_whole = self.define(BOOL, Op::Barrier(Barrier::RollCall, Some(here)));
                self.check(is_whole, &[], |_| PARTIAL_GROUP.into());
                return Ok(Value::unit());
            }
            (TileKind::Agree, _) => return Ok(Value::unit()),
            (TileKind::HasChunks, []) => return Ok(self.truth(true).into()),
            (TileKind::IsAligned, [from]) => Op::Call("tile::is_aligned", vec![self.start(from)?]),
            (TileKind::HasCores, _) => Op::Call("tile::has_cores", self.wholes(args)?),
            (TileKind::MultiplyAdd, _) => Op::Call("tile::multiply_add", self.wholes(args)?),
            (TileKind::Op(op), _) => {
                let (sizes, operands) = self.tile_operands(op, args, result)?;
                let done = self.define(result.clone(), Op::Tile(op, sizes, operands));
                // The constant removes the code that only the CPU runs.
                let is_copy = matches!(op, TileOp::CopyIn | TileOp::CopyOut);
                return Ok(if is_copy { self.truth(true) } else { done }.into());
            }
            _ => return refuse("a tile's intrinsic has the wrong arguments"),
        };
        Ok(self.define(result.clone(), op).into())
    }

    fn tile_operands(
        &mut self,
        op: TileOp,
        args: &[Value],
        result: &Type,
    ) -> Flow<(Vec<usize>, Vec<Temp>)> {
        Ok(match (op, args) {
            (
                TileOp::ReadBlock | TileOp::WriteCell | TileOp::EndChunk,
                [cells, by_columns, rest @ ..],
            ) => {
                let Table { first, sides } = self.cells(cells)?;
                let mut sizes = vec![sides[0], sides[1], self.known(by_columns)?];
                if *result != <()>::ty() {
                    sizes.extend(sides_of(result));
                }
                (sizes, [vec![first], self.wholes(rest)?].concat())
            }
            (TileOp::Afresh, _) => (Vec::new(), self.wholes(args)?),
            (TileOp::BeginChunk, [cells, by_columns, row, column, from, rest @ ..]) => {
                let Table { first, sides } = self.cells(cells)?;
                let places = vec![first, self.whole(row)?, self.whole(column)?, self.start(from)?];
                (
                    vec![sides[0], sides[1], self.known(by_columns)?],
                    [places, self.wholes(rest)?].concat(),
                )
            }
            (TileOp::CopyIn, [cells, by_columns, transposed, rank, view, at]) => {
                let Table { first, sides } = self.cells(cells)?;
                let sizes =
                    vec![sides[0], sides[1], self.known(by_columns)?, self.known(transposed)?];
                (sizes, [vec![first, self.whole(rank)?], self.corner(view, at)?].concat())
            }
            (TileOp::CopyOut, [own, rows, rank, view, at]) => {
                let Table { first, sides } = self.table(own)?;
                let sizes = vec![self.rows(rows)?, sides[1]];
                (sizes, [self.corner(view, at)?, vec![self.whole(rank)?, first]].concat())
            }
            (TileOp::StartProduct, [own, rows, rank, left, right, form]) => {
                let form = self.parts(form)?;
                let form = form.iter().map(|flag| self.known(flag)).collect::<Flow<Vec<_>>>()?;
                let left = if form[0] == 1 { self.table(left) } else { self.cells(left) }?;
                let (own, right) = (self.table(own)?, self.cells(right)?);
                let sizes = [vec![self.rows(rows)?, right.sides[1], right.sides[0]], form].concat();
                (sizes, vec![own.first, self.whole(rank)?, left.first, right.first])
            }
            (TileOp::FinishProduct, [own, rows, right]) => {
                let own = self.table(own)?;
                (vec![self.rows(rows)?, own.sides[1]], vec![own.first, self.cells(right)?.first])
            }
            _ => (args.iter().map(|arg| self.known(arg)).collect::<Flow<_>>()?, Vec::new()),
        })
    }

    fn wholes(&mut self, values: &[Value]) -> Flow<Vec<Temp>> {
        values.iter().map(|value| self.whole(value)).collect()
    }

    fn known(&mut self, value: &Value) -> Flow<usize> {
        let temp = self.whole(value)?;
        match self.program.constant(temp) {
            Some(bits) => Ok(bits as usize),
            None => refuse("a tile's form must be constant"),
        }
    }

    /// The rows of a tile in registers, which each launch compares with its groups.
    fn rows(&mut self, rows: &Value) -> Flow<usize> {
        let (rows, site) = (self.known(rows)?, *self.site);
        if rows > 0 {
            self.program.tile_rows.entry(rows).or_insert(site);
        }
        Ok(rows)
    }

    /// The address of a slice's first element.
    fn start(&mut self, slice: &Value) -> Flow<Temp> {
        let place = self.peel(Place::Value(slice.clone()))?;
        self.first(&place)
    }

    fn table(&mut self, reference: &Value) -> Flow<Table> {
        let place = self.peel(Place::Value(reference.clone()))?;
        let line = self.first(&place)?;
        Ok(Table {
            first: self.first(&Place::Memory(line))?,
            sides: sides_of(&self.place_type(&place)),
        })
    }

    fn cells(&mut self, reference: &Value) -> Flow<Table> {
        let table = self.table(reference)?;
        if self.program.space(table.first) != Space::Shared {
            return refuse(
                "a `SharedTile` must be used where `shared()` put it; to choose among several, index an \
                 array of them",
            );
        }
        Ok(table)
    }

    /// Checks an index of a view. Gives its address, the rows and columns that remain from there, and the
    /// strides of those two axes.
    fn corner(&mut self, view: &Value, at: &Value) -> Flow<Vec<Temp>> {
        let place = self.peel(Place::Value(view.clone()))?;
        let element = self.index(&place, at, true)?.place;
        let (mut operands, view) = (vec![self.whole(&self.borrow(element))?], self.read(&place));
        let (shape, strides) = (self.part(&view, 1)?, self.part(&view, 2)?);
        let rank = self.type_of(&shape).parts().len();
        for axis in rank - 2..rank {
            let (len, index) = (self.leaf_part(&shape, axis)?, self.leaf_part(at, axis)?);
            operands.push(self.binary(BinOp::Sub, len, index));
        }
        for axis in rank - 2..rank {
            operands.push(self.leaf_part(&strides, axis)?);
        }
        Ok(operands)
    }
}

fn sides_of(table: &Type) -> [usize; 2] {
    [table.parts().len(), table.part(0).parts().len()]
}
