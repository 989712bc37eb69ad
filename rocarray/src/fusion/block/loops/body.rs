//! Puts the stages of a loop on one grid, and writes their values as a pass.

use std::panic::Location;

use smallvec::SmallVec;

use super::repeats::{Repeats, Source};
use crate::fusion::block::groups::Reason;
use crate::fusion::block::lines::Line;
use crate::fusion::block::view::View;
use crate::fusion::graph::{Id, Kind, Ty};
use crate::fusion::pass::{Access, Affine, Array, Def, Pass, Term, Value};
use crate::fusion::sweeps::{MOST_GRID_AXES, Neighbour, Produced, Stage};
use crate::runtime::held::Slots;
use crate::runtime::wants_line_tables;

/// The furthest that a stage reads, along any axis.
const REACH: i64 = 8;
const MOST_VALUES: usize = 600;
/// Positions and offsets below this fit an `i32`, with room for a tile's reach past the end.
const SHORT: i64 = 1 << 30;
/// A box is *thin* along an axis on which it is at most this long.
pub(super) const THIN: i64 = 4;

pub(super) type Lens = SmallVec<[i64; MOST_GRID_AXES]>;

/// What one argument of the kernel is.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Fixed(u64),
    /// A word of a stage's scalars.
    Scalar {
        stage: usize,
        word: usize,
    },
    /// So many elements on from the start of a view that a stage reads.
    Address {
        stage: usize,
        array: Id,
        buffer: usize,
        offset: i64,
    },
}

#[derive(Default)]
pub(super) struct Arguments(pub Vec<Word>);

impl Arguments {
    pub fn push(&mut self, word: Word) -> usize {
        self.0.push(word);
        self.0.len() - 1
    }

    pub fn number(&mut self, number: i64) -> Term {
        Term::Argument(self.push(Word::Fixed(number as u64)))
    }
}

/// The array that a stage writes.
#[derive(Clone)]
pub(super) struct Target {
    pub shape: Lens,
    /// The stages that write it, up to this one, from the last.
    pub chain: Vec<usize>,
    /// Whether the first of those changes the array that the step before has left, and makes no new one.
    pub persists: bool,
    /// The first corner of the box that the stage writes, and its shape.
    pub corner: Lens,
    pub lens: Lens,
}

pub(super) struct Body {
    pub grid: Lens,
    /// By axis, whether some stage reads round its end.
    pub wraps: SmallVec<[bool; MOST_GRID_AXES]>,
    /// By stage.
    pub targets: Vec<Target>,
    pub stages: Vec<Stage>,
    /// The simple operations of one cell.
    pub weights: Vec<f64>,
    pub pass: Pass<Term>,
    pub arguments: Arguments,
    /// As in a [`Recipe`](crate::fusion::recipe::Recipe).
    pub locations: Vec<&'static Location<'static>>,
}

/// A position along one axis of a node, in the coordinates of the stage's box.
#[derive(Clone, Copy, Default, PartialEq)]
struct Index {
    offset: i64,
    steps: [i64; MOST_GRID_AXES],
    /// The length at which it wraps, or 0.
    period: i64,
}

type Position = SmallVec<[Index; 4]>;

/// The index `parameters[0] + parameters[1] * at[0] + ..`.
fn combination(parameters: &[i64], at: &[Index]) -> Result<Index, Reason> {
    let mut sum = Index { offset: parameters[0], ..Index::default() };
    let terms = || parameters[1..].iter().zip(at).filter(|term| *term.0 != 0);
    for (&factor, index) in terms() {
        if index.period != 0 && (parameters[0] != 0 || factor != 1 || terms().count() > 1) {
            return Err("it rolls a part of an array, or one that the loop does not write");
        }
        (sum.offset, sum.period) = (sum.offset + factor * index.offset, index.period);
        sum.steps.iter_mut().zip(index.steps).for_each(|(step, by)| *step += factor * by);
    }
    Ok(sum)
}

/// The shape of a dense array that fills `bytes`, and of which `view` is a box with `rank` long axes.
fn shape_around(view: &View<'_>, bytes: usize, rank: usize) -> Option<Lens> {
    let (mut shape, mut rest) = (Lens::new(), bytes as i64 / view.element_bytes);
    for (_, stride) in view.long_axes() {
        shape.push((stride > 0 && rest % stride == 0).then(|| rest / stride)?);
        rest = stride;
    }
    (shape.len() == rank && rest == 1).then_some(shape)
}

impl Body {
    pub fn of(repeats: &Repeats<'_>, slots: &Slots) -> Result<Self, Reason> {
        let lines: Vec<_> = (0..repeats.stages()).map(|stage| repeats.line(1, stage)).collect();
        let rank = lines.iter().map(|line| line.written().long_axes().count()).max().unwrap_or(0);
        if !(1..=MOST_GRID_AXES).contains(&rank) {
            return Err("its arrays have no long axis, or too many");
        }
        let mut body = Self {
            grid: Lens::from_elem(1, rank),
            wraps: SmallVec::from_elem(false, rank),
            targets: Vec::new(),
            stages: Vec::new(),
            weights: Vec::new(),
            pass: Pass::default(),
            locations: Vec::new(),
            arguments: Arguments::default(),
        };
        let mut roots = Vec::new();
        for stage in 0..lines.len() {
            let (target, at) = target(repeats, stage, slots, rank)?;
            body.grid.iter_mut().zip(&target.shape).for_each(|(len, &own)| *len = own.max(*len));
            body.targets.push(target);
            roots.push(at);
        }
        for (stage, at) in roots.iter().enumerate() {
            let (line, sources) = (lines[stage], &repeats.sources[stage]);
            let (first_value, made, neighbours) = (body.pass.values.len(), Vec::new(), Vec::new());
            let mut writer = Writer {
                body: &mut body,
                stage,
                line,
                sources,
                lines: &lines,
                made,
                neighbours,
                weight: 0.0,
            };
            let root = writer.operand(line.form().root(), at, line.shape(0))?;
            let (neighbours, weight) = (writer.neighbours, writer.weight);
            let Target { corner, lens, shape, .. } = &body.targets[stage];
            let is_thin = !line.is_whole
                && lens.iter().zip(shape).any(|(&len, &all)| len <= THIN && all > 4 * THIN);
            let mut numbers =
                |numbers: &[i64]| numbers.iter().map(|&n| body.arguments.number(n)).collect();
            let (corner, lens) = (numbers(corner), numbers(lens));
            let rest = produced(sources[0]).filter(|_| !line.is_whole);
            body.stages.push(Stage {
                corner,
                lens,
                rest,
                neighbours,
                values: first_value..body.pass.values.len(),
                root,
                is_thin,
            });
            body.weights.push(weight + 2.0);
        }
        let is_ring =
            |axis: usize| body.targets.iter().all(|own| own.shape[axis] == body.grid[axis]);
        if (0..rank).any(|axis| body.wraps[axis] && !is_ring(axis)) {
            return Err("it reads round the end of arrays whose lengths differ");
        }
        if body
            .grid
            .iter()
            .try_fold(1i64, |all, &len| all.checked_mul(len))
            .is_none_or(|all| all >= SHORT)
        {
            return Err("its grid is too large");
        }
        body.pass.lens = body.grid.iter().map(|&len| body.arguments.number(len)).collect();
        Ok(body)
    }

    pub fn ty(&self, stage: usize) -> Ty {
        self.pass.values[self.stages[stage].root].ty
    }
}

fn produced(source: Source) -> Option<Produced> {
    match source {
        Source::Outside => None,
        Source::Stage(stage) => Some(Produced { stage, is_carried: false }),
        Source::Carried(stage) => Some(Produced { stage, is_carried: true }),
    }
}

/// What a stage writes, and the position in its target.
fn target(
    repeats: &Repeats<'_>,
    stage: usize,
    slots: &Slots,
    rank: usize,
) -> Result<(Target, Position), Reason> {
    let (line, mut chain, mut last) = (repeats.line(1, stage), vec![stage], None);
    while last.is_none() && !repeats.line(1, chain[chain.len() - 1]).is_whole {
        match repeats.sources[chain[chain.len() - 1]][0] {
            Source::Stage(earlier) => chain.push(earlier),
            Source::Carried(own)
                if repeats.line(1, own).target() == line.target()
                    && repeats.line(0, own).target() == line.target() =>
            {
                last = Some(own)
            }
            _ => return Err("it writes a part of another array in each step"),
        }
    }
    // Every stage that writes the array must find the same shape, so each looks at all uses of it.
    let uses = (0..repeats.stages()).map(|stage| repeats.line(1, stage)).flat_map(|user| {
        let arrays = [(0, 0)].into_iter().chain(user.form().arrays.iter().copied());
        arrays.filter(|array| user.slots[array.1] == line.target()).map(|array| user.view(array.0))
    });
    let bytes = slots.buffer(line.target()).len();
    let shape = uses
        .filter(|view| view.element_bytes == line.written().element_bytes)
        .find_map(|view| shape_around(&view, bytes, rank));
    let is_alike = |&own: &usize| repeats.line(1, own).form().ty() == line.form().ty();
    let shape = shape
        .filter(|_| chain.iter().chain(&last).all(is_alike))
        .ok_or("it writes with a stride, or to arrays of different ranks")?;
    let written = line.written();
    let map = written.within(&shape).ok_or("it writes elements that form no box")?;
    let (mut corner, mut lens) = (Lens::new(), Lens::new());
    let mut at = Position::from_elem(Index::default(), written.shape.len());
    for (axis, row) in map.chunks_exact(1 + at.len()).enumerate() {
        let mut moving = row[1..].iter().enumerate().filter(|own| *own.1 != 0);
        corner.push(row[0]);
        match (moving.next(), moving.next()) {
            (None, _) => lens.push(1),
            (Some((own, 1)), None) => {
                at[own].steps[axis] = 1;
                lens.push(written.shape[own]);
            }
            _ => return Err("it writes elements that form no box"),
        }
    }
    Ok((Target { shape, chain, persists: last.is_some(), corner, lens }, at))
}

/// Writes the values of one stage.
struct Writer<'w, 'p> {
    body: &'w mut Body,
    stage: usize,
    line: &'w Line<'p>,
    sources: &'w [Source],
    /// By stage.
    lines: &'w [&'w Line<'p>],
    made: Vec<(Id, Position, usize)>,
    neighbours: Vec<Neighbour>,
    weight: f64,
}

impl Writer<'_, '_> {
    /// The value of a node that broadcasts to `at` in `shape`.
    fn operand(&mut self, id: Id, at: &[Index], shape: &[i64]) -> Result<usize, Reason> {
        let own = self.line.shape(id);
        let index = |(axis, &len): (usize, &i64)| match len {
            1 => Index::default(),
            _ => at[axis + shape.len() - own.len()],
        };
        self.value(id, own.iter().enumerate().map(index).collect())
    }

    fn value(&mut self, id: Id, mut at: Position) -> Result<usize, Reason> {
        if let Some(known) = self.made.iter().find(|known| known.0 == id && known.1 == at) {
            return Ok(known.2);
        }
        if self.made.len() > 2 * MOST_VALUES || self.body.pass.values.len() > MOST_VALUES {
            return Err("the kernel would be too large");
        }
        let (line, key) = (self.line, at.clone());
        let (node, shape, parameters) = (line.form().node(id), line.shape(id), line.parameters(id));
        let value = match node.kind {
            Kind::View => {
                let lens = line.shape(node.operands[0]);
                let rows = parameters.chunks(1 + at.len()).zip(lens);
                let moved = rows.map(|(row, &len)| {
                    let index = combination(row, &at)?;
                    [0, len]
                        .contains(&index.period)
                        .then_some(index)
                        .ok_or("it rolls a part of an array")
                });
                self.value(node.operands[0], moved.collect::<Result<_, _>>()?)?
            }
            Kind::Roll(axis) => {
                let index = &mut at[axis as usize];
                if shape[axis as usize] > 1 {
                    (index.offset, index.period) =
                        (index.offset + parameters[0], shape[axis as usize]);
                }
                self.value(node.operands[0], at)?
            }
            _ => {
                let operands =
                    node.operands().iter().map(|&operand| self.operand(operand, &at, shape));
                let operands = operands.collect::<Result<_, _>>()?;
                let def = self.def(id, &at)?;
                self.weight +=
                    if def == Def::Neighbour { 0.0 } else { line.form().weights[id as usize] };
                self.body.pass.values.push(Value { ty: node.ty, def, operands, when: None });
                self.body.locations.extend(wants_line_tables().then_some(line.location));
                self.body.pass.values.len() - 1
            }
        };
        self.made.push((id, key, value));
        Ok(value)
    }

    fn def(&mut self, id: Id, at: &[Index]) -> Result<Def, Reason> {
        let (node, stage) = (self.line.form().node(id), self.stage);
        Ok(match node.kind {
            Kind::Apply(operation) => Def::Apply(operation),
            Kind::Call(function) => Def::Call(function),
            Kind::Scalar(first) => {
                let (first, start) = (first as usize, self.body.arguments.0.len());
                let words = first..first + node.ty.size().div_ceil(8);
                self.body.arguments.0.extend(words.map(|word| Word::Scalar { stage, word }));
                Def::Scalar(start)
            }
            Kind::Counter => {
                let (offset, terms) = self.offset(id, at)?;
                let offset = self.body.arguments.number(offset + self.line.view(id).offset);
                self.body.pass.indices.push((Affine { offset, terms }, Term::Known(0)));
                Def::Index(self.body.pass.indices.len() - 1)
            }
            Kind::Array(buffer) => match produced(self.sources[buffer as usize]) {
                Some(of) => self.neighbour(id, of, at)?,
                None => {
                    let ((offset, terms), buffer) = (self.offset(id, at)?, buffer as usize);
                    let word = self.body.arguments.push(Word::Address {
                        stage,
                        array: id,
                        buffer,
                        offset,
                    });
                    let (at, shift) =
                        (Affine { offset: Term::Argument(word), terms }, SmallVec::new());
                    self.body.pass.arrays.push(Array {
                        ty: node.ty,
                        at,
                        shift,
                        is_read_only: true,
                        access: Access::Single,
                    });
                    Def::Load(self.body.pass.arrays.len() - 1)
                }
            },
            _ => unreachable!("a local form has no other nodes"),
        })
    }

    /// How far the element `at` of a view lies from the view's first: a constant, and a term for each
    /// axis of the box.
    #[expect(clippy::type_complexity, reason = "it is the two fields of an `Affine`")]
    fn offset(
        &mut self,
        id: Id,
        at: &[Index],
    ) -> Result<(i64, SmallVec<[(usize, Term); 2]>), Reason> {
        let view = self.line.view(id);
        let index = combination(&Lens::from_iter([0].iter().chain(view.strides).copied()), at)?;
        if index.period != 0 {
            return Err("it rolls an array that the loop does not write");
        }
        if view.ends().1 - view.ends().0 >= SHORT {
            return Err("it reads an array that is too large");
        }
        let terms = index.steps.iter().enumerate().filter(|term| *term.1 != 0);
        let term = |(axis, &by): (usize, &i64)| {
            (axis, if by == 1 { Term::Known(1) } else { self.body.arguments.number(by) })
        };
        Ok((index.offset, terms.map(term).collect()))
    }

    /// Reads the result of a stage, which must lie at a fixed shift.
    fn neighbour(&mut self, id: Id, of: Produced, at: &[Index]) -> Result<Def, Reason> {
        const FAR: Reason =
            "it reads its own results at no small, fixed shift from where it writes";
        let (own, theirs) = (&self.body.targets[self.stage], &self.body.targets[of.stage]);
        let is_alike = self.line.form().node(id).ty == self.lines[of.stage].form().ty();
        let map = self.line.view(id).within(&theirs.shape).filter(|_| is_alike).ok_or(FAR)?;
        let mut shift = [0; MOST_GRID_AXES];
        for (axis, row) in map.chunks_exact(1 + at.len()).enumerate() {
            let (index, len) = (combination(row, at)?, theirs.shape[axis]);
            let follows = |other: usize| {
                own.lens[other] == 1 || index.steps[other] == i64::from(other == axis)
            };
            let mut by = index.offset - own.corner[axis];
            if index.period != 0 || by.abs() > REACH {
                by = (by + len / 2).rem_euclid(len) - len / 2;
                self.body.wraps[axis] = true;
            }
            if !(0..own.lens.len()).all(follows)
                || by.abs() > REACH
                || ![0, len].contains(&index.period)
            {
                return Err(FAR);
            }
            shift[axis] = by as i8;
        }
        self.neighbours.push(Neighbour { value: self.body.pass.values.len(), of, shift });
        Ok(Def::Neighbour)
    }
}
