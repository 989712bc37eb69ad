//! Work on disjoint views of one array does not wait for each other, and work on views that meet does.

use std::time::Duration;

use rocarray::prelude::*;
use rocarray::{ForeignCall, Result, SliceItem, fuse};
use rocarray_tests::{alone, require};

use crate::support::*;

const SIDE: usize = 6;

type Cube = RocArray<u32>;
type Job<'j> = &'j dyn Fn(&mut Cube) -> Result<()>;

/// Two streams, of which one can be held up.
struct Rig {
    gate: Gate,
    held: Stream,
    free: Stream,
}

impl Rig {
    fn new() -> Self {
        Self { gate: Gate::new(), held: warm_stream(), free: warm_stream() }
    }

    /// Whether `second` ends in time while `first` is held up. Both run once before, to load their kernels.
    fn ends_within(&mut self, limit: Duration, x: &mut Cube, first: Job, second: Job) -> bool {
        self.held.scope(|| first(x)).and(self.free.scope(|| second(x))).unwrap();
        synchronize().unwrap();
        self.gate.close(&self.held);
        self.held.scope(|| first(x)).and(self.free.scope(|| second(x))).unwrap();
        let ended = self.free.synchronize_timeout(limit).is_ok();
        assert!(!self.held.is_idle().unwrap(), "the host waited for the stream that is held up");
        self.gate.open();
        synchronize().unwrap();
        ended
    }

    #[track_caller]
    fn assert_apart(&mut self, x: &mut Cube, first: Job, second: Job) {
        assert!(self.ends_within(Duration::from_secs(5), x, first, second));
    }

    #[track_caller]
    fn assert_ordered(&mut self, x: &mut Cube, first: Job, second: Job) {
        assert!(!self.ends_within(Duration::from_millis(20), x, first, second));
    }
}

fn cube() -> Cube {
    array(SIDE.pow(3), 0).reshape([SIDE; 3]).unwrap()
}

/// The plane at a position of an axis, which keeps that axis.
fn plane(axis: usize, at: usize) -> [SliceItem; 3] {
    [0, 1, 2].map(|own| if own == axis { (at..=at).into() } else { (..).into() })
}

fn mix_at(x: &mut Cube, items: impl AsRef<[SliceItem]>) -> Result<()> {
    mix_view(&mut x.slice_mut(items)?, 1).launch(1)
}

fn mix_interior(x: &mut Cube) -> Result<()> {
    mix_at(x, s![1..-1, 1..-1, 1..-1])
}

#[test]
fn the_faces_of_every_axis_are_exchanged_beside_the_interior() {
    require!("gpu");
    alone(|| {
        let (mut rig, mut x) = (Rig::new(), cube());
        let host = std::cell::RefCell::new(PinnedArray::zeros(SIDE * SIDE).unwrap());
        for axis in 0..3 {
            rig.assert_apart(&mut x, &mix_interior, &|x| {
                let mut host = host.borrow_mut();
                mix_at(x, plane(axis, 0))?;
                host.copy_from(&x.slice(plane(axis, 0))?)?;
                let sent = host.as_slice()?.to_vec();
                host.copy_to(&mut x.slice_mut(plane(axis, SIDE - 1))?)?;
                assert_eq!(x.slice(plane(axis, SIDE - 1))?.to_vec()?, sent);
                Ok(())
            });
            rig.assert_ordered(&mut x, &mix_interior, &|x| mix_at(x, plane(axis, 1)));
        }
    });
}

#[test]
fn every_kind_of_work_keeps_to_its_views() {
    require!("gpu");
    alone(|| {
        let (mut rig, mut x) = (Rig::new(), cube());
        let wrap = |x: &mut Cube| {
            x.update_at(s![.., .., 0], |x| x.at(s![.., .., -1]) + 1)?;
            x.update_at(s![.., 0], |x| x.at(s![.., -1]) + 1)
        };
        let graph = Graph::capture(|| wrap(&mut x).and(mix_at(&mut x, plane(0, 0)))).unwrap();
        let foreign = |x: &mut Cube| {
            let (mut call, mut face) = (ForeignCall::new("probe"), x.slice_mut(plane(2, 0))?);
            call.write(&mut face);
            call.run(drop)
        };
        let copies = |x: &mut Cube| {
            x.set([1, 1, 0], 7)?;
            x.slice(s![0])?.to_owned()?;
            (&x.slice(s![.., 0, 0])? + 1).cumsum(0).map(drop)
        };
        let jobs: [Job; 5] = [&wrap, &|x| fuse(|| wrap(x)), &|_| graph.launch(), &foreign, &copies];
        for job in jobs {
            rig.assert_apart(&mut x, &mix_interior, job);
            rig.assert_apart(&mut x, job, &mix_interior);
            rig.assert_ordered(&mut x, job, &|x| mix_at(x, s![..2, ..2, ..2]));
            rig.assert_ordered(&mut x, &|x| mix_at(x, s![..2, ..2, ..2]), job);
        }
    });
}

#[test]
fn views_meet_by_their_bytes_in_any_order_and_type() {
    require!("gpu");
    alone(|| {
        let (mut rig, mut x) = (Rig::new(), cube());
        let even: Job = &|x| mix_at(x, s![.., .., ..;2]);
        let transposed = |step: isize| {
            move |x: &mut Cube| mix_view(&mut x.t_mut().into_slice(s![..;step])?, 1).launch(1)
        };
        rig.assert_apart(&mut x, even, &transposed(-2));
        rig.assert_ordered(&mut x, even, &transposed(-3));
        let byte = |at| move |x: &mut Cube| x.view_mut().reinterpret::<u8>()?.set([0, 0, at], 1);
        rig.assert_apart(&mut x, even, &byte(7));
        rig.assert_ordered(&mut x, even, &byte(8));
    });
}

#[test]
fn an_atomic_on_half_a_word_is_ordered_with_the_other_half() {
    #[roc_kernel]
    fn count(x: &mut [half::f16]) {
        atomic_add(&mut x[0], half::f16::ONE);
    }
    require!("gpu");
    alone(|| {
        let (mut rig, mut x) = (Rig::new(), cube());
        let add: Job = &|x| {
            let halves = x.view_mut().reinterpret::<half::f16>()?;
            count(&mut halves.into_slice(s![0, 0, 1..2])?).launch(1)
        };
        let set = |at| move |x: &mut Cube| x.view_mut().reinterpret::<u16>()?.set([0, 0, at], 1);
        rig.assert_apart(&mut x, add, &set(2));
        rig.assert_ordered(&mut x, add, &set(0));
    });
}

#[test]
fn hundreds_of_views_are_merged_and_none_is_forgotten() {
    require!("gpu");
    alone(|| {
        let (mut rig, mut x) = (Rig::new(), array(12 * 12 * 4, 0).reshape([12, 12, 4]).unwrap());
        let cells: Job = &|x| (0..144).try_for_each(|at| x.set([at / 12, at % 12, at % 2], 1));
        rig.assert_ordered(&mut x, cells, &|x| mix_at(x, s![..1, ..1, ..1]));
        let pair = |at: usize| s![at / 12..at / 12 + 2, at % 12..=at % 12, ..2];
        let columns: Job = &|x| (0..132).try_for_each(|at| mix_at(x, pair(at)));
        rig.assert_apart(&mut x, columns, &|x| mix_at(x, s![.., .., 2..]));
    });
}

#[test]
fn a_face_does_not_wait_for_the_interior_that_was_queued_after_it() {
    require!("gpu");
    alone(|| {
        let (Rig { mut gate, held, free }, mut x) = (Rig::new(), cube());
        // The interior is a kernel on part of the array that runs until the host stores to a flag.
        #[roc_kernel]
        fn linger(flag: &mut [u32], x: &mut [u32]) {
            let mut left = 1u32 << 26;
            while atomic_load(&flag[0]) == 0 && left > 0 {
                left -= 1;
            }
            x[0] += 1;
        }
        for is_warm in [false, true] {
            gate.set(!is_warm);
            held.scope(|| mix_at(&mut x, plane(0, 0))).unwrap();
            linger(&mut gate.inside, &mut x.slice_mut(s![1..]).unwrap())
                .on(&held)
                .launch(1)
                .unwrap();
            let face = free.scope(|| x.get([0, 0, 0])).unwrap();
            assert_eq!(face, if is_warm { 32 } else { 1 });
            assert!(!is_warm || !held.is_idle().unwrap());
            gate.open();
            synchronize().unwrap();
        }
    });
}

#[test]
fn the_pool_reuses_memory_only_after_the_work_on_each_view() {
    require!("gpu");
    alone(|| {
        let (Rig { mut gate, held, free }, mut x) = (Rig::new(), cube());
        mix_interior(&mut x).and(mix_at(&mut x, plane(2, 0))).and(synchronize()).unwrap();
        let address = |x: &Cube| ForeignCall::new("probe").read(x);
        let old = address(&x);
        gate.close(&held);
        held.scope(|| mix_interior(&mut x)).unwrap();
        free.scope(|| mix_at(&mut x, plane(2, 0))).unwrap();
        drop(x);
        let next = RocArray::zeros([SIDE; 3]).unwrap();
        assert_eq!(address(&next), old);
        let zeroed = Event::record().unwrap();
        std::thread::sleep(Duration::from_millis(20));
        assert!(!zeroed.is_reached().unwrap());
        gate.open();
        assert_all(&next, 0);
    });
}

#[test]
fn a_fault_in_one_part_marks_the_array_and_holds_up_no_other_part() {
    require!("gpu");
    alone(|| {
        let (Rig { mut gate, held, free }, mut x) = (Rig::new(), array(64, 0));
        let mut host = PinnedArray::zeros(32).unwrap();
        synchronize().unwrap();
        gate.close(&held);
        let (mut low, mut high) = x.split_at_mut(0, 32).unwrap();
        fail(&mut low, 1).on(&held).launch(1).unwrap();
        fill(&mut high, 5).on(&free).launch(32).unwrap();
        free.scope(|| host.copy_from(&high)).unwrap();
        assert_eq!(host.as_slice().unwrap(), [5; 32]);
        fail(&mut high, 2).on(&free).launch(1).unwrap();
        assert_eq!(reasons(free.synchronize()), ["tag 2"]);
        let copy = elsewhere(|| {
            let copy = free.scope(|| low.view().to_owned());
            gate.open();
            copy.unwrap()
        });
        assert_eq!(elsewhere(|| reasons(copy.to_vec())), ["tag 1", "tag 2"]);
        assert_eq!(elsewhere(|| reasons(high.to_vec())), ["tag 1", "tag 2"]);
        assert_eq!(reasons(synchronize()), ["tag 1"]);
        x.assign(3).unwrap();
        elsewhere(|| assert_all(&x, 3));
    });
}
