//! The autotuner, on Rust kernels on any device and on source kernels on a GPU.

use std::cell::{Cell, RefCell};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rocarray::prelude::*;
use rocarray::source::Program;
use rocarray::tune::{Budget, Outcome, Report, Space, Trial, Tuner, close_to};
use rocarray::{CompileErrorKind, Error, Resource};
use rocarray_tests::{Child, Random, TempDir, require};

use crate::compile_errors::failure;
use crate::target;

#[path = "../../../examples/tune_matmul/search.rs"]
mod matmul;

pub const MATMUL: &str = include_str!("../../../examples/tune_matmul/matmul.hip");

#[roc_kernel]
fn add(x: &mut [u32], calls: &mut [u32], amount: u32) {
    let i = global_id().x;
    x[i] += amount;
    atomic_add(&mut calls[0], 1);
}

fn outcome<'a>(report: &'a Report, config: &str) -> &'a Outcome {
    let found = report.candidates.iter().find(|candidate| candidate.config.to_string() == config);
    &found.unwrap_or_else(|| panic!("no {config} in {report}")).outcome
}

#[test]
fn bad_candidates_are_recorded_and_the_arrays_restored() {
    let folder = TempDir::new();
    let space = Space::new().parameter("GROUP", [48, 64, 2048]).parameter("AMOUNT", [1, 2]);
    let tuner = Tuner::new("add \"one\"", space).problem([128]).folder(folder.path());
    let (mut x, mut calls) = (RocArray::from(&[5u32; 128]), RocArray::from(&[0u32]));
    let report = tuner.search(
        &mut (&mut x, &mut calls),
        |trial, (x, calls)| {
            trial.launch(
                add(x, calls, trial["AMOUNT"] as u32),
                Grid::covering(128).of(trial["GROUP"]),
            )
        },
        |(x, calls)| close_to(x, &[6; 128], 0.0).and(close_to(calls, &[128], 0.0)),
    );
    let report = report.unwrap();
    assert_eq!(report.candidates.len(), 6);
    assert_eq!(report.best().unwrap().config.to_string(), "GROUP=64 AMOUNT=1");
    assert_eq!(
        *outcome(&report, "GROUP=64 AMOUNT=2"),
        Outcome::WrongAnswer("element 0 is 7, not 6".into())
    );
    let fault = outcome(&report, "GROUP=48 AMOUNT=1");
    assert!(
        matches!(fault, Outcome::Faulted(why) if why.contains("the len is 128") && why.contains("tuning.rs")),
        "{fault:?}"
    );
    let limit = outcome(&report, "GROUP=2048 AMOUNT=1");
    assert!(
        matches!(limit, Outcome::OverLimit(why) if why.contains("2048 but the limit is 1024")),
        "{limit:?}"
    );
    assert_eq!((x.to_vec().unwrap(), calls.to_vec().unwrap()), (vec![5; 128], vec![0]));

    let table = report.to_string();
    assert_eq!(table.lines().nth(1).unwrap(), "GROUP  AMOUNT     time (µs)   × best");
    assert!(table.contains("\n   64       2  wrong-answer: element 0 is 7, not 6"), "{table}");
    let json = jzon::parse(&report.to_json()).unwrap();
    assert!(
        json["version"] == 1 && json["name"] == "add \"one\"" && json["problem"][0] == 128,
        "{json}"
    );
    let (first, last) = (&json["candidates"][0], &json["candidates"][5]);
    assert!(first["config"]["GROUP"] == 64 && first["nanoseconds"].as_u64().unwrap() > 0, "{json}");
    assert!(last["outcome"] == "over-limit" && last["reason"].is_string(), "{json}");
}

#[test]
fn what_the_rehearsal_compiles_is_what_runs() {
    require!("gpu");
    let body = || {
        let (mut x, mut calls) = (RocArray::from(&[0u32; 128]), RocArray::from(&[0u32]));
        let compiled = RefCell::new(Vec::new());
        let run = |trial: &Trial, x: &mut RocArray<u32>| {
            compiled.borrow_mut().push(rocarray::cache::usage().entries);
            trial.launch(add(x, &mut calls, 1), Grid::covering(128).of(trial["GROUP"]))
        };
        let tuner = Tuner::new("add", Space::new().parameter("GROUP", [32, 64])).repeats(1);
        assert!(tuner.search(&mut x, run, |_| Ok(())).unwrap().best().is_some());
        assert_eq!(compiled.into_inner(), [0, 0, 2, 2, 2, 2, 2, 2]);
    };
    let folder = TempDir::new();
    Child::of(body).map(|child| child.env("ROCARRAY_CACHE_DIR", folder.path()).passes());
}

/// Searches with no kernel. Only `A=3` passes the check.
fn best_of(tuner: &Tuner, runs: &Cell<usize>) -> rocarray::Result<usize> {
    let last = Cell::new(0);
    let run = |trial: &Trial, (): &mut ()| {
        runs.set(runs.get() + 1);
        last.set(trial["A"]);
        Ok(())
    };
    let check = |(): &()| if last.get() == 3 { Ok(()) } else { Err("no".into()) };
    tuner.best(&mut (), run, check).map(|config| config["A"])
}

fn small_tuner(folder: &TempDir) -> Tuner {
    Tuner::new("../small", Space::new().parameter("A", 1..=4)).problem([10]).folder(folder.path())
}

#[test]
fn the_winner_is_remembered_for_its_device_size_and_space() {
    let (folder, runs) = (TempDir::new(), Cell::new(0));
    let tuner = small_tuner(&folder);
    assert_eq!(tuner.remembered().unwrap(), None);
    assert_eq!(best_of(&tuner, &runs).unwrap(), 3);
    assert!(runs.take() > 0);
    assert_eq!((best_of(&small_tuner(&folder), &runs).unwrap(), runs.take()), (3, 0));

    assert_eq!(tuner.clone().problem([11]).remembered().unwrap(), None);
    let other = if Device::current().unwrap() == Device::cpu() {
        Device::cpu_wave64()
    } else {
        Device::cpu()
    };
    assert_eq!(other.scope(|| tuner.remembered()).unwrap(), None);
    let narrow = Tuner::new("../small", Space::new().parameter("A", 1..=2))
        .problem([10])
        .folder(folder.path());
    assert!(
        best_of(&narrow, &runs).unwrap_err().to_string().starts_with("every candidate was skipped")
    );
}

#[test]
fn a_winners_file_is_read_as_edited_or_refused_by_name() {
    let (folder, runs) = (TempDir::new(), Cell::new(0));
    let tuner = small_tuner(&folder);
    best_of(&tuner, &runs).unwrap();
    let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&path).unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        tuner.remembered().map(|config| config.unwrap()["A"]).map_err(|error| error.to_string())
    };
    let with = |old: &str, new: &str| read(text.replace(old, new).as_bytes());
    assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), Ok(3));
    assert_eq!(with("\"A\": 3", "\"A\": 2.0"), Ok(2));
    assert!(with("\"A\": 3", "\"A\": 2.5").unwrap_err().ends_with("is not in the space"));
    assert!(
        with("\"version\": 1", "\"version\": 2")
            .unwrap_err()
            .ends_with("its version is 2, and only 1 is read")
    );
    assert!(
        read(&[b'['; 60_000])
            .unwrap_err()
            .starts_with(&format!("{}: it is not JSON", path.display()))
    );
    let mut random = Random(7);
    for _ in 0..500 {
        let mut bytes = text.clone().into_bytes();
        bytes[random.below(text.len())] = b"09-e.\"{}[],\\\xff"[random.below(13)];
        assert!(read(&bytes).ok().is_none_or(|value| (1..=4).contains(&value)));
    }
    fs::write(&path, &text[..text.len() / 2]).unwrap();
    assert_eq!(best_of(&tuner, &runs).unwrap(), 3);
    assert_eq!(tuner.remembered().unwrap().unwrap()["A"], 3);
}

/// The candidates that a search tries, in order. Only the third gives the right answer.
fn tried(budget: Budget, seed: u64) -> Vec<[usize; 2]> {
    let folder = TempDir::new();
    let space =
        Space::new().parameter("X", 0..40).parameter("Y", 0..40).constraint(|c| c["X"] != c["Y"]);
    let (last, order) = (Cell::new([0; 2]), RefCell::new(Vec::new()));
    let run = |trial: &Trial, (): &mut ()| {
        last.set([trial["X"], trial["Y"]]);
        Ok(())
    };
    let check = |(): &()| {
        order.borrow_mut().push(last.get());
        if order.borrow().len() == 3 { Ok(()) } else { Err("no".into()) }
    };
    let tuner = Tuner::new("order", space).budget(budget).seed(seed).folder(folder.path());
    assert_eq!(tuner.search(&mut (), run, check).unwrap().candidates.len(), order.borrow().len());
    order.into_inner()
}

#[test]
fn a_budgeted_search_samples_and_then_closes_in() {
    let order = tried(Budget::Candidates(24), 1);
    assert_eq!(order.len(), 24);
    assert_eq!(order, tried(Budget::Candidates(24), 1));
    assert_ne!(order, tried(Budget::Candidates(24), 2));
    let distance = |[x, y]: &[usize; 2]| x.abs_diff(order[2][0]) + y.abs_diff(order[2][1]);
    assert!(order[..8].iter().any(|point| distance(point) > 10), "{order:?}");
    assert!(
        order[12..].iter().all(|point| (1..=5).contains(&distance(point)) && point[0] != point[1]),
        "{order:?}"
    );
    assert_eq!(tried(Budget::Time(Duration::ZERO), 1).len(), 1);
}

#[test]
fn a_space_that_cannot_be_searched_says_why() {
    let refusal = |space: Space| {
        Tuner::new("none", space)
            .search(&mut (), |_, ()| Ok(()), |()| Ok(()))
            .unwrap_err()
            .to_string()
    };
    let one = || Space::new().parameter("A", [1]);
    assert_eq!(refusal(one().parameter("A", [2])), "the parameter A is given twice");
    assert_eq!(refusal(one().parameter("B", [])), "the parameter B has no values");
    assert_eq!(
        refusal(one().constraint(|_| false)),
        "the constraints leave no configuration to try"
    );
    assert!(
        refusal(one().parameter("B", 0..5000).parameter("C", 0..5000))
            .contains("25000000 combinations")
    );
}

#[test]
fn progress_and_the_table_go_to_standard_error() {
    let body = || {
        assert_eq!(best_of(&small_tuner(&TempDir::new()).progress(true), &Cell::new(0)).unwrap(), 3)
    };
    let Some(child) = Child::of(body) else { return };
    let printed = child.passes().stderr;
    assert!(
        printed.contains("\rtuning ../small [############            ] 2 tried\r"),
        "{printed:?}"
    );
    assert!(printed.ends_with("    4  wrong-answer: no\n"), "{printed:?}");
}

#[test]
fn an_error_in_the_source_ends_the_search() {
    require!("gpu");
    let program =
        Program::new("k.hip", "__global__ void k(int* x) {\n*x += 1;\nstatic_assert(N != 2); }");
    let (folder, mut x) = (TempDir::new(), RocArray::from(&[4]));
    let tuner = Tuner::new("k", Space::new().parameter("N", 1..=3)).folder(folder.path());
    let run = |trial: &Trial, x: &mut RocArray<i32>| {
        let kernel = trial.kernel(&program.clone().defines(trial.config().iter()), "k")?;
        // SAFETY: the kernel touches the one element.
        unsafe { kernel.call().arg(x).launch(Grid::groups(1).of(1)) }
    };
    let Err(Error::Compile(error)) = tuner.search(&mut x, run, |x| close_to(x, &[5], 0.0)) else {
        panic!()
    };
    assert!(matches!(error.kind(), CompileErrorKind::Source { line: Some(3), .. }), "{error}");
    assert_eq!((x.to_vec().unwrap(), tuner.remembered().unwrap()), (vec![4], None));
}

#[test]
fn a_matmul_is_tuned_past_its_oversized_tiles() {
    require!("gpu");
    let folder = TempDir::new();
    let space =
        matmul::space().constraint(|c| c["WORK"] == 8 && c["DEPTH"] != 8 && c["TILE"] == 128);
    let report =
        matmul::tune(Tuner::new("matmul", space).repeats(1).folder(folder.path()), 128).unwrap();
    assert_eq!(
        report.candidates.iter().filter_map(|candidate| candidate.outcome.time()).count(),
        2,
        "{report}"
    );
    assert!(
        matches!(outcome(&report, "TILE=128 WORK=8 DEPTH=128"), Outcome::OverLimit(_)),
        "{report}"
    );
}

#[test]
fn hiprtc_puts_the_oversized_tiles_over_the_limit() {
    require!("hiprtc");
    let space = matmul::space().constraint(|c| 8 * c["TILE"] * c["DEPTH"] > 65536);
    assert_eq!(space.configs().unwrap().count(), 2);
    for config in space.configs().unwrap() {
        let name = format!("matmul<{}, {}, {}>", config["TILE"], config["WORK"], config["DEPTH"]);
        let error =
            failure(Program::new("matmul.hip", MATMUL).instantiate(name), &target("gfx90a"));
        let CompileErrorKind::Limit { resource, needed, limit, .. } = *error.kind() else {
            panic!("{error}")
        };
        assert_eq!((resource, needed, limit), (Resource::SharedMemory, 131_072, 65536));
    }
}

#[test]
fn a_winner_that_has_failed_is_forgotten() {
    let folder = TempDir::new();
    let (tuner, last) = (small_tuner(&folder), Cell::new(0));
    // Every candidate is wrong, and the search ends at `A=end` if there is one.
    for (end, remembered) in [(0, None), (2, Some(3)), (4, None)] {
        assert_eq!(best_of(&tuner, &Cell::new(0)).unwrap(), 3);
        let run = |trial: &Trial, (): &mut ()| {
            last.set(trial["A"]);
            Ok(())
        };
        let check = |(): &()| if last.get() == end { panic!("the end") } else { Err("no".into()) };
        let searched = catch_unwind(AssertUnwindSafe(|| tuner.search(&mut (), run, check)));
        assert_eq!(searched.is_ok(), end == 0);
        assert_eq!(tuner.remembered().unwrap().map(|config| config["A"]), remembered);
    }
}

#[test]
fn a_search_that_is_cut_short_leaves_no_output_and_no_fault() {
    let folder = TempDir::new();
    let mut outputs = (RocArray::from(&[5u32; 4]), RocArray::from(&[0u32]));
    // The first calls are the rehearsal, and the later ones the checked and the timed runs.
    for (last_call, panics) in [(1, true), (5, true), (5, false), (7, true), (7, false)] {
        let mut calls = 0;
        let run = |_: &Trial, (x, count): &mut (RocArray<u32>, RocArray<u32>)| {
            calls += 1;
            add(x, count, 1).launch(if calls == last_call { 5 } else { 4 })?;
            assert!(calls < last_call || !panics, "the end");
            if calls < last_call { Ok(()) } else { "no device".parse::<Device>().map(drop) }
        };
        let tuner = small_tuner(&folder);
        let searched =
            catch_unwind(AssertUnwindSafe(|| tuner.search(&mut outputs, run, |_| Ok(()))));
        assert_eq!(searched.map(|result| result.is_err()).ok(), (!panics).then_some(true));
        synchronize().unwrap();
        assert_eq!(
            (outputs.0.to_vec().unwrap(), outputs.1.to_vec().unwrap()),
            (vec![5; 4], vec![0])
        );
    }
}

#[test]
fn a_fault_in_a_check_is_not_the_next_candidate_s() {
    let (folder, mut checks) = (TempDir::new(), 0);
    let check = |(): &()| {
        checks += 1;
        if checks > 1 {
            return Ok(());
        }
        add(&mut RocArray::zeros(1)?, &mut RocArray::zeros(1)?, 1).launch(2)?;
        Err("no".into())
    };
    let report = small_tuner(&folder).search(&mut (), |_, ()| Ok(()), check).unwrap();
    assert!(outcome(&report, "A=2").time().is_some(), "{report}");
}

#[test]
fn arrays_on_another_device_are_not_timed_as_this_one_s() {
    let folder = TempDir::new();
    let mut outputs = Device::cpu().scope(|| (RocArray::from(&[0u32]), RocArray::from(&[0u32])));
    let searched = Device::cpu_wave64().scope(|| {
        let tuner = small_tuner(&folder);
        tuner.search(
            &mut outputs,
            |trial, (x, calls)| trial.launch(add(x, calls, 1), 1),
            |_| Ok(()),
        )
    });
    assert!(matches!(searched, Err(Error::DeviceMismatch { .. })), "{searched:?}");
}

#[test]
fn closeness_is_relative_to_the_values() {
    let passes = |got: &[f64], want: &[f64]| close_to(&RocArray::from(got), want, 1e-5).is_ok();
    for s in [1e-300, 1e-20, 5e-6, 1.0, 1e20, 1e300] {
        assert!(passes(&[s * 1.000_001, -s], &[s, -s]), "{s}");
        assert!(!passes(&[s * 1.000_1, -s], &[s, -s]), "{s}");
        assert!(!passes(&[s, 0.0, 0.0, 0.0], &[s; 4]), "{s}");
        assert!(!passes(&[s, 0.0, 0.0, 0.0], &[0.0; 4]), "{s}");
        assert!(!passes(&[s * 1e7, 0.0], &[s * 1e7, s]), "a large value hides none of {s}");
    }
    assert!(passes(&[0.5, -0.7, 1e-9, 0.0], &[0.5, -0.7, 0.0, 1e-9]), "terms may cancel");
    assert!(passes(&[f64::NAN, f64::INFINITY], &[f64::NAN, f64::INFINITY]));
    assert!(!passes(&[f64::NAN], &[1.0]) && !passes(&[f64::MAX], &[f64::INFINITY]));

    let z = RocArray::from(&[Complex::new(1.0f32, 2.0)]);
    assert!(close_to(&z, &[Complex::new(1.0, 2.000_001)], 1e-5).is_ok());
    assert!(close_to(&z, &[Complex::new(1.0, 3.0)], 1e-5).is_err());
}

#[test]
fn a_fault_that_the_arrays_bring_ends_the_search() {
    for is_reported in [false, true] {
        let spoil = move || {
            let mut x = RocArray::from(&[5u32; 4]);
            add(&mut x, &mut RocArray::from(&[0]), 1).launch(5).unwrap();
            assert!(!is_reported || synchronize().is_err());
            x
        };
        let (mut x, folder) = (std::thread::spawn(spoil).join().unwrap(), TempDir::new());
        let tuner = Tuner::new("add", Space::new().parameter("N", [1, 2])).folder(folder.path());
        let searched = tuner.search(
            &mut x,
            |trial, x| trial.launch(add(x, &mut RocArray::from(&[0]), 1), 4),
            |x| close_to(x, &[7; 4], 0.0),
        );
        assert_eq!(searched.unwrap_err().faults().len(), 1);
    }
}
