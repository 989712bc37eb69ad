//! A fault follows the values that stem from its launch.

use std::sync::mpsc::channel;

use rocarray::prelude::*;
use rocarray::sparse::CsrMatrix;
use rocarray::{ForeignCall, Result};

use crate::support::*;

/// Four 7s, which a launch with this tag failed to overwrite.
fn spoiled(tag: u32) -> RocArray<u32> {
    let mut x = array(4, 7);
    fail(&mut x, tag).launch(1).unwrap();
    x
}

fn derived(tag: u32) -> RocArray<u32> {
    (&spoiled(tag) + 1).eval().unwrap()
}

/// Checks that a thread's first read gets the fault, and its second the values.
#[track_caller]
fn assert_told_once(x: &RocArray<u32>, value: u32) {
    assert_eq!(reasons(x.to_vec()), ["tag 1"]);
    assert_all(x, value);
}

#[test]
fn a_result_keeps_its_fault_when_a_living_thread_hands_it_on() {
    let ((send, results), (stop, stopped)) = (channel(), channel::<()>());
    let worker = std::thread::spawn(move || {
        send.send(derived(1)).unwrap();
        let _ = stopped.recv();
        reasons(synchronize())
    });
    assert_told_once(&results.recv().unwrap(), 8);
    synchronize().unwrap();
    drop(stop);
    assert_eq!(worker.join().unwrap(), ["tag 1"]);
}

#[test]
fn a_result_keeps_its_fault_when_its_thread_or_its_stream_ends() {
    assert_told_once(&elsewhere(|| derived(1)), 8);
    let x = Stream::new().unwrap().scope(|| derived(1));
    assert_told_once(&x, 8);
    synchronize().unwrap();
}

#[test]
fn a_result_keeps_its_fault_when_another_thread_has_been_told() {
    let stream = Stream::new().unwrap();
    let x = stream.scope(|| derived(1));
    elsewhere(|| {
        stream.synchronize().unwrap();
        stream.scope(|| assert_told_once(&x, 8));
    });
    assert_eq!(reasons(synchronize()), ["tag 1"]);
    assert_all(&x, 8);
    elsewhere(|| assert_told_once(&x, 8));
}

#[test]
fn printing_shows_a_fault_and_leaves_it_due() {
    let x = derived(1);
    for text in [format!("{x}"), format!("{x:?}"), format!("{}", x.slice(s![..;2]).unwrap())] {
        assert!(text.contains("tag 1"), "{text}");
    }
    assert_told_once(&x, 8);
    assert_eq!(x.to_string(), "[8, 8, 8, 8]");

    let (_x, unrelated) = (spoiled(2), array(1, 3));
    assert_eq!(unrelated.to_string(), "[3]");
    assert_eq!(reasons(synchronize()), ["tag 2"]);
}

#[test]
fn no_cap_on_records_clears_a_mark() {
    let results = || (0..200).map(derived).collect::<Vec<_>>();
    for (tag, x) in elsewhere(results).iter().enumerate() {
        assert_eq!(reasons(x.to_vec()), [format!("tag {tag}")]);
    }
    // The first read returns 64 faults in full, and only counts the others.
    for (tag, x) in results().iter().enumerate().rev().take(100) {
        assert!(reasons(x.to_vec()).contains(&format!("tag {tag}")));
    }
}

#[test]
fn an_array_s_marks_are_bounded_however_many_launches_fail() {
    let mut x = array(1, 0);
    for round in 0..30 {
        (0..100).for_each(|step| fail(&mut x, 100 * round + step).launch(1).unwrap());
        assert!(synchronize().is_err());
    }
    assert_all(&x, 0);
    elsewhere(|| {
        let faults = reasons(x.to_vec());
        assert!(faults[0] == "tag 0" && faults.len() <= 128, "{faults:?}");
        assert_all(&x, 0);
    });
}

type Route = fn(&RocArray<u32>) -> Result<RocArray<u32>>;

fn as_matrix(x: &RocArray<u32>) -> Result<RocArray<f32>> {
    x.cast::<f32>().eval()?.reshape([2, 2])
}

/// Ways to compute or copy one array from another.
const ROUTES: &[(&str, Route)] = &[
    ("clone", |x| Ok(x.clone())),
    ("a strided view", |x| x.slice(s![..;2])?.to_owned()),
    ("a reduction", |x| (x / x.max_all()).max_all().eval()),
    ("a kernel", |x| {
        let mut y = array(4, 0);
        copy(x, &mut y).on(&Stream::new()?).launch(4).map(|()| y)
    }),
    ("a part", |x| {
        let mut y = array(8, 0);
        y.slice_mut(s![..4])?.assign(x).map(|()| y)
    }),
    ("concatenation", |x| RocArray::concatenate(0, &[x.view(), array(1, 0).view()])),
    ("another device", |x| x.to_device(&Device::cpu())?.to_device(x.device())),
    ("pinned memory", |x| {
        let (mut host, mut y) = (PinnedArray::zeros(4)?, array(4, 0));
        host.copy_from(x)?;
        host.copy_to(&mut y).map(|()| y)
    }),
    ("unified memory", |x| {
        let mut y = RocArray::unified(4)?;
        y.assign(x).map(|()| y)
    }),
    ("a sort", |x| x.sorted()),
    ("a scan", |x| x.cummax(0)),
    ("indices", |x| array(8, 1).gather(x)),
    ("a scatter", |x| {
        let mut y = array(8, 0);
        y.scatter_add(x, 1).map(|()| y)
    }),
    ("a histogram", |x| x.histogram(2, 0.0..=9.0)?.cast().eval()),
    ("a mask", |x| array(4, 1).masked(x.gt(0))),
    ("a mask that selects nothing", |x| {
        (&array(4, 1).masked(x.gt(9))? + 1).sum_all().cast().eval()
    }),
    ("a scatter to nowhere", |x| {
        let mut y = array(8, 0);
        y.scatter(&x.gt(9).nonzero()?, 1).map(|()| y)
    }),
    ("a histogram of nothing", |x| x.masked(x.gt(9))?.histogram(2, 0.0..=9.0)?.cast().eval()),
    ("an empty part", |x| {
        RocArray::concatenate(0, &[x.masked(x.gt(9))?.view(), array(1, 0).view()])
    }),
    ("unique", |x| x.unique_counts()?.1.cast().eval()),
    ("a product", |x| as_matrix(x)?.matmul(&RocArray::ones([2, 2])?)?.cast().eval()),
    ("a sparse product", |x| {
        let swap = CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0), (1, 0, 1.0)])?;
        swap.matmul(&as_matrix(x)?.slice(s![0])?)?.cast().eval()
    }),
    ("a foreign call", |x| {
        let (mut y, mut call) = (array(4, 0), ForeignCall::new("nothing"));
        let _ = (call.read(x), call.write(&mut y));
        call.run(|_| ()).map(|()| y)
    }),
    ("a graph", |x| {
        let mut y = array(4, 0);
        Graph::capture(|| y.assign(&(x + 1).eval()? * 2))?.launch().map(|()| y)
    }),
];

#[test]
fn a_mark_passes_to_whatever_is_computed_or_copied() {
    let x = spoiled(1);
    assert_eq!(reasons(synchronize()), ["tag 1"]);
    for (name, route) in ROUTES {
        let (bad, good) = (route(&x).unwrap(), route(&array(4, 7)).unwrap());
        elsewhere(|| {
            let values = good.to_vec().unwrap();
            assert_eq!(reasons(bad.to_vec()), ["tag 1"], "{name}");
            assert_eq!(bad.to_vec().unwrap(), values, "{name}");
        });
    }
}

/// Ways to compute from an empty selection, which no kernel reads.
const FROM_NOTHING: &[(&str, Route)] = &[
    ("sorted", |none| none.sorted()),
    ("a sorted expression", |none| (none + 1).sorted()),
    ("argsort", |none| none.argsort()?.cast().eval()),
    ("keys", |none| Ok(array(0, 1).sorted_by_key(none)?.1)),
    ("values", |none| Ok(none.sorted_by_key(&array(0, 1))?.0)),
    ("cumsum", |none| none.cumsum(0)?.cast().eval()),
    ("cumprod", |none| none.cumprod(0)?.cast().eval()),
    ("cummin", |none| none.cummin(0)),
    ("unique", |none| none.unique()),
    ("counts", |none| none.unique_counts()?.1.cast().eval()),
    ("a table", |none| none.gather(&array(0, 1))),
    ("gather", |none| array(4, 1).gather(none)),
    ("gather_axis", |none| array(4, 1).reshape([2, 2])?.gather_axis(1, none)),
    ("gather_along", |none| array(4, 1).gather_along(0, none)),
    ("masked", |none| none.masked(array(0, 1).gt(0))),
    ("a mask", |none| array(0, 1).masked(none.gt(0))),
    ("nonzero", |none| none.nonzero()?.cast().eval()),
    ("searched", |none| none.searchsorted(&array(4, 1))?.cast().eval()),
    ("sought", |none| array(4, 1).searchsorted_right(none)?.cast().eval()),
    ("a stack", |none| RocArray::stack(0, &[none.view(), array(0, 1).view()])),
    ("an inner product", |none| {
        none.cast::<f32>().eval()?.matmul(&RocArray::ones([0, 2])?)?.cast().eval()
    }),
    ("a product's rows", |none| {
        let rows = none.cast::<f32>().eval()?.reshape([0, 2])?;
        rows.matmul(&RocArray::ones([2, 2])?)?.cast().eval()
    }),
    ("a sparse product", |none| {
        let columns = none.cast::<f32>().eval()?.reshape([2, 0])?;
        CsrMatrix::from_triplets([2, 2], [(0, 1, 1.0)])?.matmul(&columns)?.cast().eval()
    }),
];

#[test]
fn an_empty_selection_passes_its_mark_on() {
    let x = spoiled(1);
    assert_eq!(reasons(synchronize()), ["tag 1"]);
    let none = x.masked(x.gt(9)).unwrap();
    let loses_it = |(_, route): &&(_, Route)| {
        let (bad, good) = (route(&none).unwrap(), route(&array(0, 7)).unwrap());
        elsewhere(|| good.to_vec().is_err() || reasons(bad.to_vec()) != ["tag 1"])
    };
    let lost: Vec<_> = FROM_NOTHING.iter().filter(loses_it).map(|(name, _)| *name).collect();
    assert_eq!(lost, NONE);
}

#[test]
fn every_kind_of_read_returns_the_fault() {
    let (x, mut host, mut unified) =
        (derived(1), PinnedArray::zeros(4).unwrap(), RocArray::unified(4).unwrap());
    host.copy_from(&x).and_then(|()| unified.assign(&x)).unwrap();
    assert!(synchronize().is_err());
    let reads: [&(dyn Fn() -> Result<()> + Sync); 8] = [
        &|| x.get(0).map(drop),
        &|| x.sum().map(drop),
        &|| x.slice(s![..0])?.to_vec().map(drop),
        &|| x.copy_to_slice(&mut [0; 4]),
        &|| x.nonzero().map(drop),
        &|| x.unique().map(drop),
        &|| host.as_slice().map(drop),
        &|| unified.as_slice().map(drop),
    ];
    for (number, read) in reads.into_iter().enumerate() {
        elsewhere(|| {
            assert_eq!(reasons(read()), ["tag 1"], "read {number}");
            read().unwrap();
        });
    }
    assert_eq!(elsewhere(|| reasons(host.into_vec())), ["tag 1"]);
}

#[test]
fn an_unrelated_fault_does_not_destroy_a_vector() {
    let (good, mut host) = (array(2, 5), PinnedArray::register(&mut vec![0; 2]).unwrap());
    let _other = spoiled(1);
    host.copy_from(&good).unwrap();
    assert_eq!(host.into_vec().unwrap(), [5, 5]);
    assert_eq!(reasons(synchronize()), ["tag 1"]);
}

#[test]
fn memory_that_is_used_again_has_no_marks() {
    drop(derived(1));
    let fresh = [(); 3].map(|()| (&array(4, 1) + 1).eval().unwrap());
    elsewhere(|| fresh.iter().for_each(|x| assert_all(x, 2)));
    assert_eq!(reasons(synchronize()), ["tag 1"]);
}
