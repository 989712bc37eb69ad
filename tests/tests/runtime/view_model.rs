//! Random work on random views, on several streams, against a model that runs it in order.

use rocarray::prelude::*;
use rocarray::{Result, SliceItem, fuse};
use rocarray_tests::{Child, Random, on_emulator};

use crate::support::*;

const SHAPE: [usize; 3] = [4, 5, 6];
const LEN: usize = 4 * 5 * 6;
/// The graph keeps the first array, so only the second is replaced.
const ARRAYS: usize = 2;

#[roc_kernel]
fn copy_view(from: View<u32, 3>, to: ViewMut<u32, 3>) {
    let [planes, rows, columns] = to.shape();
    for at in 0..planes * rows * columns {
        let index = [at / columns / rows, at / columns % rows, at % columns];
        to[index] = from[index];
    }
}

/// Takes long enough for the other streams to get ahead.
#[roc_kernel]
fn dawdle(x: &mut [u32], turns: u32) {
    for _ in 0..turns {
        atomic_add(&mut x[0], 1);
    }
}

/// A box with any steps and directions, and the positions of its elements.
struct Part {
    items: [SliceItem; 3],
    positions: Vec<usize>,
}

impl Part {
    fn random(random: &mut Random, shape: [usize; 3]) -> Self {
        let mut positions = vec![0];
        let items = [0, 1, 2].map(|axis| {
            let (len, whole) = (shape[axis], SHAPE[axis]);
            let step = if 2 * len - 1 <= whole { 1 + random.below(2) } else { 1 };
            let span = (len - 1) * step + 1;
            let (first, is_reversed) = (random.below(whole - span + 1), random.below(4) == 0);
            let index = |at| first + step * if is_reversed { len - 1 - at } else { at };
            let along =
                |outer: &usize| Vec::from_iter((0..len).map(|at| outer * whole + index(at)));
            positions = positions.iter().flat_map(along).collect();
            SliceItem::stepped(
                first..first + span,
                if is_reversed { -1 } else { 1 } * step as isize,
            )
        });
        Self { items, positions }
    }

    fn of(&self, values: &[u32]) -> Vec<u32> {
        self.positions.iter().map(|&at| values[at]).collect()
    }

    fn set(&self, values: &mut [u32], new: &[u32]) {
        self.positions.iter().zip(new).for_each(|(&at, &value)| values[at] = value);
    }

    fn mix(&self, values: &mut [u32], salt: u32) {
        self.positions.iter().for_each(|&at| values[at] = mixed(values[at], salt));
    }
}

struct World {
    random: Random,
    arrays: [RocArray<u32>; ARRAYS],
    values: [Vec<u32>; ARRAYS],
    /// It mixes this part of the first array.
    graph: (Graph, Part),
    /// Copies that nobody has waited for, with the values that they must get.
    snapshots: Vec<(RocArray<u32>, Vec<u32>)>,
    /// Statements have few shapes, since each may need a kernel of its own.
    column: PinnedArray<u32>,
    in_column: Vec<u32>,
}

const COLUMN: [usize; 3] = [1, 3, 1];

impl World {
    fn new(seed: u64) -> Result<Self> {
        let mut random = Random(seed);
        let mut arrays = [RocArray::zeros(SHAPE)?, RocArray::zeros(SHAPE)?];
        let part = Part::random(&mut random, [2, 2, 3]);
        let graph =
            Graph::capture(|| mix_view(&mut arrays[0].slice_mut(part.items)?, 7).launch(1))?;
        let (values, column) = ([vec![0; LEN], vec![0; LEN]], PinnedArray::zeros(3)?);
        let (graph, snapshots, in_column) = ((graph, part), Vec::new(), vec![0; 3]);
        Ok(Self { random, arrays, values, graph, snapshots, column, in_column })
    }

    fn step(&mut self) -> Result<()> {
        let Self { random, arrays, values, .. } = self;
        let (kind, at, salt) = (random.below(100), random.below(ARRAYS), random.bits() as u32);
        let shape = SHAPE.map(|len| 1 + random.below(len).min(random.below(len + 2)));
        let shape = if kind < 60 { shape } else { COLUMN };
        let [part, other] = [(); 2].map(|()| Part::random(random, shape));
        let [x, y] = arrays.get_disjoint_mut([at, 1 - at]).unwrap();
        let from_y = other.of(&values[1 - at]);
        let own = &mut values[at];
        match kind {
            0..15 => {
                mix_view(&mut x.slice_mut(part.items)?, salt).launch(1)?;
                part.mix(own, salt);
            }
            15..25 => {
                mix_view(&mut x.slice_mut(part.items)?.t_mut(), salt).launch(1)?;
                part.mix(own, salt);
            }
            25..42 => {
                copy_view(&y.slice(other.items)?, &mut x.slice_mut(part.items)?).launch(1)?;
                part.set(own, &from_y);
            }
            42..52 => {
                let mut snapshot = RocArray::zeros(shape)?;
                copy_view(&x.slice(part.items)?, &mut snapshot).launch(1)?;
                self.snapshots.push((snapshot, part.of(own)));
            }
            52..57 => {
                let (position, byte) = (part.positions[0], random.below(4));
                let mut bytes = x.view_mut().reshape(LEN)?.reinterpret::<u8>()?;
                bytes.set(4 * position + byte, salt as u8)?;
                own[position] = own[position] & !(255 << (8 * byte)) | (salt & 255) << (8 * byte);
            }
            57..59 => self.snapshots.push((x.clone(), own.clone())),
            59 => arrays[1] = arrays[1].clone(),
            60..68 => {
                x.assign_at(part.items, &y.slice(other.items)?)?;
                part.set(own, &from_y);
            }
            68..76 => {
                fuse(|| {
                    x.assign_at(part.items, &y.slice(other.items)?)?;
                    mix_view(&mut x.slice_mut(part.items)?, salt).launch(1)?;
                    y.assign_at(part.items, &x.slice(other.items)?)
                })?;
                part.set(own, &from_y);
                part.mix(own, salt);
                let from_x = other.of(own);
                part.set(&mut values[1 - at], &from_x);
            }
            76..84 => {
                self.column.copy_from(&x.slice(part.items)?)?;
                self.in_column = part.of(own);
            }
            84..92 => {
                self.column.copy_to(&mut x.slice_mut(part.items)?)?;
                part.set(own, &self.in_column);
            }
            92..96 => {
                self.graph.0.launch()?;
                self.graph.1.mix(&mut values[0], 7);
            }
            96..98 => assert_eq!(self.column.as_slice()?, self.in_column),
            _ => assert_eq!(x.slice(part.items)?.to_vec()?, part.of(own)),
        }
        Ok(())
    }
}

fn run(seed: u64, steps: usize) -> Result<()> {
    let mut world = World::new(seed)?;
    let mut streams = [(); 3].map(|()| (Stream::new().unwrap(), array(1, 0)));
    let turns = if on_emulator() { 300 } else { 30_000 };
    for _ in 0..steps {
        let (stream, counter) = &mut streams[world.random.below(3)];
        if world.random.below(8) == 0 {
            dawdle(counter, turns).on(stream).launch(1)?;
        }
        stream.scope(|| world.step())?;
    }
    for (array, values) in
        world.snapshots.into_iter().chain(world.arrays.into_iter().zip(world.values))
    {
        assert_eq!(array.to_vec()?, values, "seed {seed}");
    }
    Ok(())
}

#[test]
fn random_views_on_several_streams_give_the_results_of_one() {
    let Some(child) = Child::of(|| (0..4).for_each(|seed| run(seed, 400).unwrap())) else { return };
    child.env("AMD_CARD_DELAY_US", "200").passes();
}
