//! Replays beside other work on their arrays, and captures that would lose data.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{Backend, Result, range};
use rocarray_tests::on_emulator;

use crate::support::*;

/// Stops a replaying thread, even in a panic.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

type Operation = fn(&RocArray<u32>) -> Result<RocArray<u32>>;

/// Operations that use their array more than once.
const OPERATIONS: &[(&str, Operation)] = &[
    ("sorted", |x| x.sorted()),
    ("argsort", |x| x.argsort()?.cast().eval()),
    ("masked", |x| x.masked(x.eq(1))),
    ("nonzero", |x| x.nonzero()?.cast().eval()),
    ("unique_counts", |x| x.unique_counts()?.1.cast().eval()),
    ("cumsum", |x| x.cumsum(0)?.cast().eval()),
    ("gather", |x| x.gather(x + 1)),
    ("a reduction in an expression", |x| (x + x.sum_all().cast::<u32>()).eval()),
    ("concatenate", |x| RocArray::concatenate(0, &[x.view(), x.view()])),
    ("scatter_add", |x| {
        let mut counts = array(3, 0);
        counts.scatter_add(x + 1, x + 1).map(|()| counts)
    }),
];

#[test]
fn an_operation_of_several_passes_sees_one_value_while_another_thread_replays() {
    let (len, rounds) = if on_emulator() { (5000, 4) } else { (40_000, 20) };
    let mut x = array(len, 0);
    x.slice_mut(s![..len / 4]).unwrap().assign(1).unwrap();
    let states = [x.clone(), (&x ^ 1).eval().unwrap()];
    let graph = Graph::capture(|| x.update(|x| x ^ 1)).unwrap();
    for (name, operation) in OPERATIONS {
        let run = |x| operation(x).and_then(|result| result.to_vec()).unwrap();
        let (allowed, stop) = (states.each_ref().map(run), AtomicBool::new(false));
        std::thread::scope(|scope| {
            let _stop = Stop(&stop);
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    graph.launch().and_then(|()| synchronize()).unwrap();
                }
            });
            (0..rounds).for_each(|_| assert!(allowed.contains(&run(&x)), "{name}"));
        });
    }
}

#[test]
fn replays_of_graphs_on_the_same_arrays_take_turns() {
    let rounds = if Device::current().unwrap().backend() == Backend::Cpu { 2000 } else { 100 };
    let (mut x, mut next) = (array(64, 0), array(64, 0));
    let graphs = [1, 3].map(|step| {
        Graph::capture(|| next.assign(&x + step).and_then(|()| x.assign(&next))).unwrap()
    });
    std::thread::scope(|scope| {
        for graph in [&graphs[0], &graphs[0], &graphs[1]] {
            scope.spawn(move || (0..rounds).for_each(|_| graph.launch().unwrap()));
        }
    });
    assert_all(&x, 5 * rounds);
}

#[test]
fn what_a_failed_capture_made_is_an_error_to_read() {
    let (mut x, line) = (array(3, 1), line!() + 1);
    let failed = Graph::capture(|| {
        x = (&x + 1).eval()?;
        x.sum().map(drop)
    });
    assert_says(failed, "while capturing");
    for _ in 0..2 {
        assert_says(x.to_vec(), &format!("capture at {}:{line}:", file!()));
        assert_says((&x * 2).sum(), "with `update` or `assign`");
    }
    x.assign(4).unwrap();
    assert_all(&x, 4);
}

#[test]
fn what_no_replay_can_write_is_an_error_to_read() {
    let (x, mut made, mut early) = (array(3, 1), Vec::new(), None);
    let graph = Graph::capture(|| {
        made.extend([x.clone(), x.clone()]);
        early = Some(elsewhere(|| made[0].clone()));
        Ok(())
    });
    assert_says(early.unwrap().to_vec(), "no replay had written");
    assert_all(&made[0], 0);
    made[1].assign(5).unwrap();
    drop(graph);
    assert_says(made[0].to_vec(), "no replay had written");
    assert_all(&made[1], 5);
}

#[test]
fn a_capture_that_would_not_advance_says_what_to_write() {
    type Step = fn(&mut RocArray<u32>) -> Result<()>;
    let steps: [Step; 3] = [
        |x| (&*x + 1).eval().map(|next| *x = next),
        |x| (0..3).try_for_each(|_| (&*x + 1).eval().map(|next| *x = next)),
        |x| {
            let mut next = RocArray::zeros(3)?;
            copy(x, &mut next).launch(3).map(|()| *x = next)
        },
    ];
    for step in steps {
        let mut x = array(3, 1);
        assert_says(Graph::capture(|| step(&mut x)), "write `x.update(|x| x + 1)?`");
        assert_says(x.to_vec(), "has no value");
    }
}

#[test]
fn an_input_is_not_replaced_by_an_array_of_any_origin() {
    type Successor = fn(&RocArray<u32>) -> Result<RocArray<u32>>;
    let successors: [Successor; 4] = [
        |x| Ok(x.clone()),
        |x| (x * 2).eval(),
        |_| RocArray::zeros(3),
        |_| Ok(RocArray::from(&[1, 2, 3])),
    ];
    for successor in successors {
        let [mut sum, mut input, other] = [0, 1, 2].map(|value| array(3, value));
        let graph = Graph::capture(|| {
            sum.update(|sum| sum + &input)?;
            successor(&other).map(|next| input = next)
        });
        assert_says(graph, "uses an array at tests/tests/runtime/replays.rs");
        if cfg!(target_os = "linux") {
            let (mut input, mut old) = (array(3, 1), None);
            let graph = Graph::capture(|| {
                sum.update(|sum| sum + &input)?;
                successor(&other).map(|next| old = Some(std::mem::replace(&mut input, next)))
            });
            assert_says(graph, "one array in the place of another");
        }
    }

    // An input that is only dropped is a constant.
    let (mut sum, input) = (array(3, 0), array(3, 2));
    let owned = |input: RocArray<u32>| sum.update(|sum| sum + &input);
    let graph = Graph::capture(|| Some(input).map_or(Ok(()), owned)).unwrap();
    (0..2).for_each(|_| graph.launch().unwrap());
    assert_all(&sum, 4);
}

#[test]
#[cfg(target_os = "linux")]
fn a_swap_is_found_whether_its_arrays_are_written_read_or_unused() {
    type Step = fn(&mut [RocArray<u32>; 3]) -> Result<()>;
    let steps: [Step; 3] = [
        |[sum, a, b]| sum.update(|sum| sum + &*a * &*b),
        |[sum, a, _]| sum.update(|sum| sum + &*a),
        |[_, a, _]| a.update(|a| a + 1),
    ];
    for step in steps {
        let mut arrays = [0, 1, 2].map(|value| array(3, value));
        let mut capture = |count| {
            Graph::capture(|| {
                (0..count).try_for_each(|_| step(&mut arrays).map(|()| arrays.swap(1, 2)))
            })
        };
        capture(2).unwrap();
        assert_says(capture(1), "would not advance");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_capture_must_end_with_each_array_in_its_own_variable() {
    for (count, steps) in [(2, 1), (2, 2), (2, 3), (2, 4), (3, 2), (3, 3)] {
        let mut arrays: Vec<_> = (0..count).map(|_| array(3, 0)).collect();
        let graph = Graph::capture(|| {
            (0..steps).try_for_each(|_| {
                let [x, next, ..] = &mut arrays[..] else { unreachable!() };
                next.assign(&*x + 1).map(|()| arrays.rotate_left(1))
            })
        });
        if steps % count == 0 {
            (0..2).for_each(|_| graph.as_ref().unwrap().launch().unwrap());
            assert_all(&arrays[0], 2 * steps);
        } else {
            assert_says(graph, "`step(&x, &mut y)` and then `step(&y, &mut x)`");
        }
    }
    let (mut x, mut y) = (array(3, 0), array(3, 0));
    let swapping = || copy(&x, &mut y).launch(3).map(|()| std::mem::swap(&mut x, &mut y));
    assert_says(Graph::capture(swapping), "would not advance");
    let keeping = || (&x + 1).eval().map(|next| y = std::mem::replace(&mut x, next));
    assert_says(Graph::capture(keeping), "would not advance");

    // Arrays may pass through the capture's own variables.
    let (pairs, mut kept) = ([1, 2, 3].map(|value| (array(3, value), array(3, 0))), Vec::new());
    let graph = Graph::capture(|| {
        pairs.into_iter().try_for_each(|(x, mut y)| y.assign(&x).map(|()| kept.extend([y, x])))
    });
    graph.unwrap().launch().unwrap();
    assert_all(&kept[4], 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_may_swap_its_arrays_before_it_uses_them() {
    struct Simulation {
        old: RocArray<u32>,
        steps: u32,
        new: RocArray<u32>,
    }
    fn advance(state: &mut Simulation) -> Result<()> {
        (0..state.steps).try_for_each(|_| {
            std::mem::swap(&mut state.old, &mut state.new);
            state.new.assign(&state.old + 1)
        })
    }
    for steps in [2, 4, 1, 3] {
        let mut state = Simulation { old: array(3, 0), steps, new: array(3, 0) };
        let graph = Graph::capture(|| advance(&mut state));
        if steps % 2 == 0 {
            (0..2).for_each(|_| graph.as_ref().unwrap().launch().unwrap());
            assert_all(&state.new, 2 * steps);
        } else {
            assert_says(graph, "would not advance");
        }
    }
}

#[test]
fn a_capture_may_make_and_drop_temporaries_constants_and_matrices() {
    let (mut x, mut old) = (RocArray::from(&[1.0f32, 2.0]), RocArray::from(&[0.0f32; 2]));
    let mut kept = None;
    let graph = Graph::capture(|| {
        let swap = CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0), (1, 0, 1.0)])?;
        old = (&swap.matmul(&x)? + &RocArray::from(&[10.0, 20.0])).eval()?;
        kept = Some(swap);
        x.assign(&old)
    });
    assert_eq!(kept.unwrap().offsets().to_vec().unwrap(), [0, 1, 2]);
    (0..2).for_each(|_| graph.as_ref().unwrap().launch().unwrap());
    assert_eq!(x.to_vec().unwrap(), [31.0, 32.0]);
}

#[roc_kernel]
fn check(input: &[u32], out: &mut [u32]) {
    assert!(input[0] != 0, "zero");
    out[0] = input[0];
}

#[test]
fn only_the_results_of_the_replay_that_failed_are_marked() {
    let [mut input, mut checked, mut apart] = [(); 3].map(|()| array(1, 0));
    let graph = Graph::capture(|| {
        checked.assign(0)?;
        check(&input, &mut checked).launch(1)?;
        copy(&input, &mut apart).launch(1)
    });
    let graph = graph.unwrap();
    let results = [1, 0, 2, 0, 3].map(|value| {
        input.assign(value).unwrap();
        range(&format!("input {value}"), || graph.launch()).unwrap();
        (value, checked.clone(), apart.clone())
    });
    for (value, checked, apart) in &results {
        elsewhere(|| {
            assert_all(apart, *value);
            assert_eq!(reasons(checked.to_vec()), if *value == 0 { &["zero"][..] } else { &[] });
        });
    }
    let error = synchronize().unwrap_err();
    let ranges: Vec<_> = error.faults().iter().map(|fault| fault.ranges()).collect();
    assert_eq!(ranges, [["input 0"]; 2]);
}

#[test]
fn a_good_replay_clears_the_array_that_its_kernel_overwrites() {
    let (mut input, mut out) = (array(1, 0), array(1, 0));
    let graph = Graph::capture(|| check(&input, &mut out).launch(1)).unwrap();
    for (value, faults) in [(0, 1), (0, 2), (1, 0), (0, 1), (2, 0)] {
        input.assign(value).and_then(|()| graph.launch()).unwrap();
        assert_eq!(synchronize().is_err(), value == 0);
        assert_eq!(elsewhere(|| reasons(out.to_vec())).len(), faults);
    }
}

#[test]
fn a_fault_survives_thousands_of_replays_without_a_wait() {
    let (mut input, mut out) = (array(1, 1), array(2, 0));
    let graph = Graph::capture(|| check(&input, &mut out).launch(1)).unwrap();
    for step in 0..2200 {
        fill(&mut input, u32::from(step != 1500)).launch(1).unwrap();
        range(&format!("step {step}"), || graph.launch()).unwrap();
    }
    assert_eq!(elsewhere(|| reasons(out.to_vec())), ["zero"]);
    let error = synchronize().unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!(fault.ranges(), ["step 1500"]);
}
