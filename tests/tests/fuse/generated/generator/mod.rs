//! Makes a program from a seed.
//!
//! A program has a few *grids*, which are arrays of one shape and type that live until its end, and
//! other arrays that come and go. Compiles are most of the time of a run on a GPU, so expressions
//! come from a few forms.

mod loops;
mod statements;
mod terms;

use rocarray_tests::Random;

use super::operations::LINES;
use super::program::{Change, Cut, Exit, Program, Risk, Scope, Shape, Site, Slot, Source};
use super::program::{Statement, Term, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// Short programs of small arrays, for an emulated card.
    Small,
    Full,
}

const GRIDS: usize = 3;

struct Generator {
    random: Random,
    scale: Scale,
    /// The shape and the type of the grids.
    shape: Shape,
    ty: Type,
    /// The slots that hold an array. The grids come first.
    live: Vec<(Slot, Shape)>,
    slots: usize,
    /// Whether statements may fail here.
    may_fail: bool,
    /// How often the statement that is being made will run.
    repeats: usize,
}

pub fn generate(seed: u64, scale: Scale) -> Program {
    let mut generator = Generator::new(seed, scale);
    let inputs = generator.live.clone();
    let pieces = generator.between(2, if scale == Scale::Small { 3 } else { 7 });
    let mut body: Vec<_> = (0..pieces).flat_map(|_| generator.piece(0)).collect();
    // What is dropped in the block need never exist.
    for (slot, _) in generator.live.split_off(1) {
        if generator.one_in(if slot.index < GRIDS { 6 } else { 3 }) {
            body.push(Statement::Drop(slot));
        }
    }
    if generator.one_in(10) {
        body.push(generator.exit(0));
    }
    Program { seed, inputs, body }
}

impl Generator {
    fn new(seed: u64, scale: Scale) -> Self {
        let mut new = Self {
            random: Random(!seed),
            scale,
            shape: Vec::new(),
            ty: Type::I32,
            live: Vec::new(),
            slots: 0,
            may_fail: false,
            repeats: 1,
        };
        use Type::*;
        new.ty = new.pick(&[I32, I32, I32, I32, I32, I32, I64, I64, I64, U8]);
        new.shape = new.grid_shape();
        new.may_fail = new.random.below(5) < 2;
        for _ in 0..GRIDS {
            new.slot(new.ty, new.shape.clone());
        }
        new.slot(new.ty, new.shape[new.shape.len() - 1..].to_vec());
        if new.one_in(4) {
            new.slot(if new.ty == I32 { U8 } else { I32 }, new.shape.clone());
        }
        new
    }

    fn grid_shape(&mut self) -> Shape {
        let rank = self.pick(&[1, 2, 2, 2, 3]);
        // The least and the greatest length of each axis.
        let bounds: &[(usize, usize)] = match (self.random.below(20), self.scale, rank) {
            (0..3, ..) => &[(1, 4); 3],
            (_, Scale::Small, 1) | (3..13, _, 1) => &[(5, 300)],
            (_, Scale::Small, 2) | (3..13, _, 2) => &[(3, 20); 2],
            (_, Scale::Small, _) | (3..13, ..) => &[(3, 8); 3],
            (13..17, _, 1) => &[(300, 5000)],
            (13..15, _, 2) => &[(3, 12), (60, 300)],
            (15, _, 2) => &[(60, 300), (3, 12)],
            (16, _, 2) => &[(62, 66); 2],
            (13..17, ..) => &[(3, 12), (3, 20), (10, 40)],
            (_, _, 1) => &[(5000, 40_000)],
            (17..19, _, 2) => &[(101, 140); 2],
            (_, _, 2) => &[(142, 200); 2],
            (17, ..) => &[(3, 4), (101, 110), (101, 110)],
            _ => &[(17, 36); 3],
        };
        bounds[..rank].iter().map(|&(least, most)| self.between(least, most)).collect()
    }

    fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.random.below(most - least + 1)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.below(choices.len())].clone()
    }

    /// A new slot, which later statements may use.
    fn slot(&mut self, ty: Type, shape: Shape) -> Slot {
        let slot = self.hidden_slot(ty);
        self.live.push((slot, shape));
        slot
    }

    /// A new slot that only its maker uses.
    fn hidden_slot(&mut self, ty: Type) -> Slot {
        self.slots += 1;
        Slot { index: self.slots - 1, ty }
    }

    /// The grids, in any order.
    fn grids(&mut self) -> [Slot; GRIDS] {
        let (first, step) = (self.random.below(GRIDS), self.between(1, GRIDS - 1));
        std::array::from_fn(|k| self.live[(first + k * step) % GRIDS].0)
    }

    /// Any array, and often the newest, so that statements form chains.
    fn array(&mut self) -> (Slot, Shape) {
        let index =
            if self.one_in(3) { self.live.len() - 1 } else { self.random.below(self.live.len()) };
        self.live[index].clone()
    }

    /// Whether the next statement may fail. Those of long loops may not, since the reports of very
    /// many faults are abridged.
    fn takes_risk(&mut self) -> bool {
        self.may_fail && self.repeats <= 12 && !self.one_in(4)
    }

    fn site(&mut self, risk: Risk) -> Site {
        Site { line: self.random.below(LINES), risk }
    }

    fn make(&mut self, slot: Slot, source: Source) -> Statement {
        Statement::Make(slot, source, self.site(Risk::None))
    }

    fn write(&mut self, slot: Slot, cuts: Vec<Cut>, term: Term) -> Statement {
        Statement::Change(slot, Change::Write(cuts, term), self.site(Risk::None))
    }

    fn exit(&mut self, iteration: usize) -> Statement {
        Statement::Exit(self.pick(&[Exit::Return, Exit::Error, Exit::Panic]), iteration)
    }

    /// A statement or a few, inside `depth` scopes.
    fn piece(&mut self, depth: usize) -> Vec<Statement> {
        match self.random.below(100) {
            0..26 => vec![self.any_loop()],
            26..36 => self.host_statements(),
            36..46 if depth < 2 => vec![self.scope(depth)],
            _ => vec![self.statement()],
        }
    }

    fn scope(&mut self, depth: usize) -> Statement {
        let scope = self.pick(&[Scope::Block, Scope::Thread, Scope::Stream]);
        // A thread must collect its faults before it ends. One that has none need not wait.
        let (waits, outside) = (self.one_in(2), self.may_fail);
        self.may_fail &= scope != Scope::Thread || waits;
        let mut body: Vec<_> =
            (0..self.between(1, 2)).flat_map(|_| self.piece(depth + 1)).collect();
        self.may_fail = outside;
        match scope {
            Scope::Thread if waits => body.push(Statement::Synchronize),
            Scope::Block => match body.last_mut() {
                Some(Statement::Scope(Scope::Loop(count), inner)) => {
                    let (at, iteration) = (self.between(0, inner.len()), self.random.below(*count));
                    inner.insert(at, self.exit(iteration));
                }
                _ if self.one_in(2) => body.push(self.exit(0)),
                _ => {}
            },
            _ => {}
        }
        Statement::Scope(scope, body)
    }
}
