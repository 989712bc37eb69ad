//! Grids of four ranks, against a model on the host that knows each entry's global index.

use std::{array, mem, panic};

use rocarray::interop::mpi::topology::SimpleCommunicator;
use rocarray::interop::{Cells, RankGrid};
use rocarray::prelude::*;
use rocarray::{Graph, Result, fuse};

use super::requests::spoiled;
use super::support::Gate;
use super::{on_ranks, refused};

/// One job runs all the cases, since a job takes longer to start than they take to run.
#[test]
fn halos_pass_between_four_ranks() {
    on_ranks(4, |_, me| {
        ranks_know_their_places(me)?;
        for is_periodic in [false, true] {
            Case::new([11], [4], [2], [is_periodic])?.exchange_all()?;
            Case::new([7, 9], [2, 2], [1, 2], [is_periodic, true])?.exchange_all()?;
            Case::new([3, 10], [1, 4], [2, 1], [is_periodic, false])?.exchange_all()?;
            Case::new([5, 4, 7], [2, 1, 2], [1, 1, 2], [false, true, is_periodic])?
                .exchange_all()?;
        }
        let case = &mut Case::new([11, 13], [2, 2], [1, 1], [true, false])?;
        case.scatter_and_gather()?;
        case.other_types_and_devices(me)?;
        case.write_the_interior_in_flight()?;
        fuse(|| case.write_the_interior_in_flight())?;
        case.overlap_without_allocating()?;
        case.abandon_exchanges()?;
        case.make_mistakes(me)
    });
}

fn ranks_know_their_places(me: i32) -> Result<()> {
    let world = SimpleCommunicator::world();
    let grid = RankGrid::builder([9, 8]).periodic([false, true]).build(&world)?;
    let [row, column] = [me as usize / 2, me as usize % 2];
    assert_eq!((grid.ranks(), grid.coordinates()), ([2, 2], [row, column]));
    assert_eq!(grid.global_cells().start(), [5 * row, 4 * column]);
    assert_eq!((grid.global_cells().shape(), grid.shape()), ([5 - row, 4], [7 - row, 6]));
    assert_eq!(grid.neighbour([0, -1]), Some(me ^ 1));
    assert_eq!(grid.neighbour([1, 1]), (row == 0).then_some(3 - me));

    assert_eq!(RankGrid::builder([10, 100]).build(&world)?.ranks(), [1, 4]);
    assert_eq!(RankGrid::builder([8, 8, 8]).ranks([1, 0, 0]).build(&world)?.ranks(), [1, 2, 2]);
    assert_eq!(RankGrid::builder([9, 8]).halo([5, 1]).build(&world)?.ranks(), [1, 4]);
    refused(RankGrid::builder([9, 8]).ranks([3, 0]).build(&world), "cannot form a grid of [3, 0]");
    refused(RankGrid::builder([7]).halo([2]).build(&world), "4 ranks cannot form a grid over [7]");
    refused(RankGrid::builder([8 + me as usize]).build(&world), "different things");
    Ok(())
}

struct Case<const N: usize> {
    grid: RankGrid<N>,
    periodic: [bool; N],
}

/// Marks an entry that must come from a neighbour.
const STALE: i32 = -1;

/// The indices of an array in row-major order.
fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let digit = |at: usize, n: usize| at / shape[n + 1..].iter().product::<usize>() % shape[n];
    (0..shape.iter().product()).map(move |at| (0..shape.len()).map(|n| digit(at, n)).collect())
}

/// A number for each global index, those of the halos beyond the ends included.
fn code(index: impl IntoIterator<Item = isize>) -> i32 {
    index.into_iter().fold(0, |code, at| 100 * code + at as i32 + 10)
}

impl<const N: usize> Case<N> {
    fn new(
        cells: [usize; N],
        ranks: [usize; N],
        halo: [usize; N],
        periodic: [bool; N],
    ) -> Result<Self> {
        let builder = RankGrid::builder(cells).ranks(ranks).halo(halo).periodic(periodic);
        Ok(Self { grid: builder.build(&SimpleCommunicator::world())?, periodic })
    }

    /// An array with stale halos, and its elements after an exchange.
    fn array(&self, stagger: [isize; N], further: &[usize]) -> (RocArray<i32>, Vec<i32>) {
        let (grid, halo) = (&self.grid, self.grid.owned().start());
        let shape: [_; N] = array::from_fn(|n| grid.shape()[n].wrapping_add_signed(stagger[n]));
        let shape = [&shape, further].concat();
        let entry = |index: Vec<usize>| {
            let (mut global, mut is_stale) =
                (Vec::from_iter(index.iter().map(|&i| i as isize)), false);
            for n in 0..N {
                let (own, cells) = (global[n] - halo[n] as isize, grid.global_shape()[n] as isize);
                global[n] = own + grid.global_cells().start()[n] as isize;
                let is_last = grid.coordinates()[n] + 1 == grid.ranks()[n];
                is_stale |= own < 0 && (self.periodic[n] || grid.coordinates()[n] > 0);
                is_stale |=
                    own >= grid.owned().shape()[n] as isize && (self.periodic[n] || !is_last);
                if self.periodic[n] {
                    global[n] = global[n].rem_euclid(cells);
                }
            }
            (if is_stale { STALE } else { code(global.clone()) }, code(global))
        };
        let (before, after): (Vec<_>, _) = indices(&shape).map(entry).unzip();
        (RocArray::from(before).reshape(&shape[..]).unwrap(), after)
    }

    /// Arrays with each stagger, in one call. One has a further axis.
    fn exchange_all(mut self) -> Result<()> {
        let along = |axis, by| array::from_fn(|n| if n == axis { by } else { 0 });
        let mut all = vec![self.array([0; N], &[]), self.array([0; N], &[2])];
        all.extend([[1; N], [-1; N], along(0, 1), along(N - 1, -1)].map(|by| self.array(by, &[])));
        let (mut arrays, expected): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        if self.grid.global_shape()[0] / self.grid.ranks()[0] == self.grid.owned().start()[0] {
            refused(
                self.grid.exchange_halos(&mut arrays),
                "needs more cells than its halo is wide",
            );
            arrays.truncate(2);
        }
        self.grid.exchange_halos(&mut arrays)?;
        for (array, expected) in arrays.iter().zip(expected) {
            assert_eq!(array.to_vec()?, expected, "{:?} on {:?}", array.shape(), self.grid);
        }

        let boxes = Vec::from_iter(self.grid.edges().chain([self.grid.interior()]));
        for index in indices(&self.grid.shape()) {
            let holds = |cells: &&Cells<N>| {
                (0..N).all(|n| index[n].wrapping_sub(cells.start()[n]) < cells.shape()[n])
            };
            assert_eq!(boxes.iter().filter(holds).count(), usize::from(holds(&&self.grid.owned())));
        }
        Ok(())
    }
}

impl Case<2> {
    /// Shows that the ranks are still in step.
    fn exchange_one(&mut self) -> Result<()> {
        let (mut x, expected) = self.array([0, 0], &[]);
        self.grid.exchange_halos(&mut x)?;
        assert_eq!(x.to_vec()?, expected);
        Ok(())
    }

    fn scatter_and_gather(&mut self) -> Result<()> {
        for (stagger, shape) in [([0, 0], [11, 13]), ([1, 1], [11, 14]), ([-1, -1], [11, 12])] {
            let (x, _) = self.array(stagger, &[]);
            let global =
                Vec::from_iter(indices(&shape).map(|at| code(at.iter().map(|&i| i as isize))));
            let whole = self.grid.gather(&x, 3)?;
            let got = whole.as_ref().map(|whole| (whole.shape().to_vec(), whole.to_vec().unwrap()));
            assert_eq!(got, (self.grid.rank() == 3).then_some((shape.to_vec(), global)));

            let (mut y, (_, mut expected)) =
                (RocArray::zeros(x.shape())?, self.array(stagger, &[]));
            self.grid.scatter(whole.as_ref(), &mut y, 3)?;
            let is_beyond = |code: &&mut i32| !(10..10 + shape[1] as i32).contains(&(**code % 100));
            expected.iter_mut().filter(is_beyond).for_each(|code| *code = 0);
            assert_eq!(y.to_vec()?, expected);
        }
        Ok(())
    }

    /// A transposed view beside elements whose layout differs between devices, with rank 1 on the CPU.
    fn other_types_and_devices(&mut self, me: i32) -> Result<()> {
        let device = if me == 1 { Device::cpu() } else { Device::current()? };
        let tag = |code: i32| (code as u8, (code % 3 > 0).then_some(code));
        let (x, expected) = self.array([0, 1], &[]);
        let tagged = RocArray::from(Vec::from_iter(x.to_vec()?.into_iter().map(tag)));
        let mut tagged = tagged.reshape(x.shape())?.to_device(&device)?;
        let mut turned = x.to_device(&Device::cpu())?.t().to_device(&device)?;
        self.grid.exchange_halos((turned.t_mut(), &mut tagged))?;
        assert_eq!(turned.to_device(&Device::cpu())?.t().to_vec()?, expected);
        assert_eq!(tagged.to_vec()?, Vec::from_iter(expected.into_iter().map(tag)));
        Ok(())
    }

    fn write_the_interior_in_flight(&mut self) -> Result<()> {
        let ((mut x, expected), (mut y, _)) = (self.array([0, 0], &[]), self.array([1, 1], &[]));
        let (owned, interior) = (self.grid.owned(), self.grid.interior());
        let right = x.slice(interior)?.to_owned()?;
        x.slice_mut(interior)?.assign(0)?;
        let mut exchange = self.grid.start_exchange((&mut x, &mut y))?;
        refused(exchange.slice_mut(owned), "cannot write index 1 along axis 0");
        refused(exchange.slice_mut(s![2, 3]), "only 3..");
        refused(exchange.slice(s![-1]), "cannot read index");
        refused(exchange.slice(s![1, 1, 1]), "cannot slice 3 axes");
        assert_eq!(exchange.slice(owned)?.1.shape(), owned.shape());
        exchange.slice_mut(interior)?.0.assign(&right)?;
        exchange.finish()?;
        assert_eq!(x.to_vec()?, expected);
        Ok(())
    }

    /// The exchange finishes while the stream that writes the interior is held up.
    fn overlap_without_allocating(&mut self) -> Result<()> {
        let (stream, pool) = (Stream::new()?, Device::current()?.pool());
        let mut gate = (!stream.device().is_cpu()).then(Gate::new);
        let interior = self.grid.interior();
        for is_warm in [false, true] {
            let (mut x, expected) = self.array([0, 0], &[]);
            let right = x.slice(interior)?.to_owned()?;
            let allocations = pool.stats().allocations;
            stream.scope(|| {
                let mut exchange = self.grid.start_exchange(&mut x)?;
                let mut gate = gate.as_mut().filter(|_| is_warm);
                gate.iter_mut().for_each(|gate| gate.close(&stream));
                exchange.slice_mut(interior)?.assign(&right)?;
                exchange.finish()?;
                assert!(gate.is_none() || !stream.is_idle()?);
                gate.into_iter().for_each(Gate::open);
                stream.synchronize()
            })?;
            assert_eq!((pool.stats().allocations, x.to_vec()?), (allocations, expected));
        }
        Ok(())
    }

    fn abandon_exchanges(&mut self) -> Result<()> {
        let (mut x, expected) = self.array([0, 0], &[]);
        let (mut y, mut z, stale) = (x.clone(), x.clone(), x.to_vec()?);
        mem::forget(self.grid.start_exchange(&mut x)?);
        mem::forget(self.grid.start_exchange(&mut x.clone())?);
        drop(self.grid.start_exchange(&mut y)?);
        let unwound = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            let _exchange = self.grid.start_exchange(&mut z);
            panic::resume_unwind(Box::new(()))
        }));
        assert!(unwound.is_err());
        assert_eq!([x.to_vec()?, y.to_vec()?, z.to_vec()?], [stale, expected.clone(), expected]);

        // Dropping an exchange does not count as reporting its fault.
        let mut bad = spoiled(x.len()).reshape(x.shape())?;
        if self.grid.start_exchange(&mut bad).map(drop).is_ok() {
            refused(bad.to_vec(), "index out of bounds");
        }
        self.exchange_one()
    }

    /// Each rank of this grid is a neighbour of all the others.
    fn make_mistakes(&mut self, me: i32) -> Result<()> {
        let ((mut x, _), (mut y, _)) = (self.array([0, 0], &[]), self.array([1, 0], &[]));
        let (stale, grid) = (x.to_vec()?, &mut self.grid);
        let on = |rank, own, others| if me == rank { own } else { others };
        refused(Graph::capture(|| grid.exchange_halos(&mut x)), "while capturing a graph");

        let mut bad = spoiled(x.len()).reshape(x.shape())?;
        let faulty = grid.exchange_halos(if me == 2 { &mut bad } else { &mut x });
        refused(faulty, on(2, "index out of bounds", "rank 2 failed to send"));
        let mut narrow = x.slice_mut(s![.., if me == 1 { 2 } else { 0 }..])?;
        refused(grid.exchange_halos(&mut narrow), on(1, "does not fit the grid", "rank 1 failed"));
        refused(grid.gather(&narrow, 0), on(1, "does not fit the grid", "failed on rank 1"));
        let fewer = grid.exchange_halos(&mut [&mut x, &mut y][..if me == 0 { 1 } else { 2 }]);
        refused(fewer, on(0, "arrays: 2, not 1", "rank 0 exchanges the halos of another number"));
        refused(
            grid.exchange_halos(if me == 0 { &mut y } else { &mut x }),
            "halos of other arrays",
        );
        refused(grid.gather(if me == 0 { &y } else { &x }, 0), "do not fit together");
        refused(grid.scatter(Some(&y), &mut x, 0), on(0, "make [11, 13]", "failed on rank 0"));
        assert_eq!(x.to_vec()?, stale);

        // The fault does not stay with the memory that the grid keeps, on any thread.
        let (mut x, expected) = self.array([0, 0], &[]);
        self.grid.exchange_halos(&mut x)?;
        assert_eq!(std::thread::spawn(move || x.to_vec()).join().unwrap()?, expected);
        Ok(())
    }
}
