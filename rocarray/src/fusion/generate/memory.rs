//! Loads and stores.

use super::code::{Generator, array_of, type_of};
use super::point::{Coordinate, Point};
use crate::base::element::{Scalar, Type};
use crate::fusion::pass::{Access, Array};
use crate::ir::{BinOp, Op, Space, Temp, USIZE};

impl Generator<'_> {
    /// The address of an array's element at a point, moved by so many elements.
    pub fn address(&mut self, array: usize, point: &Point, moved: i64) -> Temp {
        let Array { ty, ref at, ref shift, is_read_only, .. } = self.pass.arrays[array];
        let mut base = self.word(at.offset);
        if self.ty(base) == USIZE {
            base =
                self.pointer(base, ty, if is_read_only { Space::ReadOnly } else { Space::Global });
        }
        let (offset, constant) = self.terms(at, point, shift);
        let (address, constant) = (self.offset(base, offset), self.int(constant + moved));
        self.offset(address, constant)
    }

    /// The address as one of `len` elements that are aligned together.
    fn aligned(&mut self, address: Temp, element: Type, len: usize) -> Temp {
        self.op(array_of(element, len).pointer(), Op::Aligned(address))
    }

    fn read(&mut self, address: Temp) -> Temp {
        self.op(self.ir.program.target(address).clone(), Op::Load(address))
    }

    /// If the element at a point is in an aligned vector: the address of that, its length, and
    /// whether it runs backwards, with the point's lane.
    fn vector(&mut self, array: usize, point: &Point) -> Option<(Temp, Coordinate, bool)> {
        let element = type_of(self.pass.arrays[array].ty);
        match self.pass.arrays[array].access {
            Access::Whole => {
                let address = self.address(array, point, 0);
                Some((self.aligned(address, element, 1), Coordinate::at(address), false))
            }
            Access::Vector { axis, is_reversed } if point.on(axis).width > 1 => {
                let at = point.on(axis);
                let moved = if is_reversed { 1 - at.width as i64 } else { 0 };
                let address = self.address(array, &point.at_first_lane(axis), moved);
                Some((self.aligned(address, element, at.width), at, is_reversed))
            }
            _ => None,
        }
    }

    pub fn load(&mut self, array: usize, point: &Point) -> Temp {
        if let Some((cells, pitches)) = self.staged.get(&array).cloned() {
            let address = self.staged_address(cells, &pitches, point);
            return self.read(address);
        }
        if let Some((address, Coordinate { lane, width, .. }, is_reversed)) =
            self.vector(array, point)
        {
            let vector = self.read(address);
            return self.part(vector, if is_reversed { width - 1 - lane } else { lane });
        }
        if let Access::Window { axis, is_reversed, before, after } = self.pass.arrays[array].access
            && let Coordinate { lane, width: width @ 2.., .. } = point.on(axis)
        {
            let (lowest, place) =
                if is_reversed { (1 - width as i64, width - 1 - lane) } else { (0, lane) };
            let address = self.address(array, &point.at_first_lane(axis), lowest - before as i64);
            let window = self.window(address, before + width + after, width);
            return self.part(window, before + place);
        }
        let address = self.address(array, point, 0);
        self.read(address)
    }

    /// The `len` elements at an address, from the aligned vectors of `width` that hold them.
    fn window(&mut self, address: Temp, len: usize, width: usize) -> Temp {
        let element = self.ir.program.target(address).clone();
        let size = crate::ir::layout::size(&element);
        let (lead, word) = (self.phase(address, width * size), Type::Scalar(Scalar::U32));
        let (zero, elements) = (self.int(0), self.with(BinOp::Shr, lead, size.ilog2().into()));
        let back = self.binary(BinOp::Sub, zero, elements);
        let (first, run, mut words) = (self.offset(address, back), width * size / 4, Vec::new());
        let last = self.plus(elements, len as i64 - 1);
        let last = self.with(BinOp::BitAnd, last, -(width as i64));
        for vector in 0..(len + 2 * width - 2) / width {
            // One that the elements may not reach is read again in place of the next.
            let along = if vector * width < len { self.int((vector * width) as i64) } else { last };
            let address = self.offset(first, along);
            let address = self.aligned(address, word.clone(), run);
            let vector = self.read(address);
            words.extend((0..run).map(|index| self.part(vector, index)));
        }
        // Each bit of `lead` moves the words down, in registers.
        for by in [2, 1].into_iter().filter(|&by| by < run && 4 * by >= size) {
            let bit = self.with(BinOp::BitAnd, lead, 4 * by as i64);
            let moves = self.with(BinOp::Ne, bit, 0);
            (by..words.len()).for_each(|from| {
                words[from - by] = self.select(moves, words[from], words[from - by])
            });
        }
        if size < 4 {
            let bytes = self.with(BinOp::BitAnd, lead, 3);
            let bits = self.times(bytes, 8);
            for index in 0..words.len() {
                let next = words[(index + 1).min(words.len() - 1)];
                words[index] =
                    self.op(word.clone(), Op::Call("funnel_shift", vec![words[index], next, bits]));
            }
        }
        words.truncate((len * size).next_multiple_of(size.max(4)) / 4);
        let (len, words) = (words.len() * 4 / size, self.build(words));
        self.reinterpret(words, array_of(element, len))
    }

    /// An address modulo `bytes`, which is a power of two.
    pub fn phase(&mut self, address: Temp, bytes: usize) -> Temp {
        let number = self.reinterpret(address, USIZE);
        let low = self.cast(number, self.index);
        self.with(BinOp::BitAnd, low, bytes as i64 - 1)
    }

    /// Where a point's cell is in a box with these pitches.
    pub fn staged_address(&mut self, cells: Temp, pitches: &[usize], point: &Point) -> Temp {
        let (mut sum, mut constant) = (self.int(0), 0);
        for (axis, &pitch) in pitches.iter().enumerate().filter(|(_, pitch)| **pitch > 0) {
            let Coordinate { base, plus, lane, local, .. } = point.on(axis);
            let own = self.times(local.unwrap_or(base), pitch);
            (sum, constant) = (self.add(sum, own), constant + (plus + lane as i64) * pitch as i64);
        }
        let (address, constant) = (self.offset(cells, sum), self.int(constant));
        self.offset(address, constant)
    }

    /// Stores the outputs at the live ones of `points`, where the lanes of a vector follow each other.
    pub fn store(&mut self, points: &[Point]) {
        for run in points.chunk_by(|a, b| a.is_live == b.is_live) {
            self.when(run[0].is_live, |g| {
                for &(array, value) in &g.pass.stores {
                    g.attribute(value);
                    let mut rest = run;
                    while let [point, ..] = rest {
                        let (address, value, count) = match g.vector(array, point) {
                            None => (g.address(array, point, 0), point.value(value), 1),
                            Some((address, Coordinate { width, .. }, is_reversed)) => {
                                let mut lanes: Vec<_> =
                                    rest[..width].iter().map(|p| p.value(value)).collect();
                                if is_reversed {
                                    lanes.reverse();
                                }
                                (address, g.build(lanes), width)
                            }
                        };
                        g.ir.write_to(address, value);
                        rest = &rest[count..];
                    }
                }
            });
        }
    }

    /// Brings an array's element at a point into the cache.
    pub fn prefetch(&mut self, array: usize, point: &Point) {
        let address = self.address(array, point, 0);
        self.ir.define(Type::Tuple([].into()), Op::Prefetch(address));
    }
}
