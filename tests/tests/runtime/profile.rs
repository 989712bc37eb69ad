//! The table that `ROCARRAY_PROFILE` prints. A comment at the end of a line is the tag of its row.

use std::time::Duration;

use rocarray::prelude::*;
use rocarray::{ForeignCall, PinnedArray, Result, fuse};
use rocarray_tests::profile::Profile;
use rocarray_tests::{Child, require};

use crate::support::*;

/// 4 KiB of elements.
const LEN: usize = 1024;

fn child(body: impl FnOnce() -> Result<()>) -> Option<Child> {
    Child::of(|| body().unwrap())
}

fn is_cpu() -> bool {
    Device::current().unwrap().is_cpu()
}

#[test]
fn each_line_has_its_calls_times_and_bytes() {
    let Some(child) = child(|| {
        let a = RocArray::from(vec![1u32; LEN]); // upload
        let mut b = RocArray::<u32>::zeros(LEN)?; // zeros
        let mut c = a.clone(); // clone
        for salt in 0..100 {
            mix(&mut b, salt).launch(LEN)?; // kernel
            c.assign(&a + &b)?; // statement
        }
        let mut pinned = PinnedArray::<u32>::zeros(LEN)?;
        pinned.copy_from(&c)?; // pinned
        c.slice(s![..256])?.to_vec()?; // download
        c.to_device(&Device::cpu())?; // to the CPU
        let graph = Graph::capture(|| {
            mix(&mut b, 1).launch(LEN)?; // recorded kernel
            c.assign(&a + &b) // recorded statement
        })?;
        (0..3).try_for_each(|_| graph.launch())?; // replay
        let mut call = ForeignCall::new("outer");
        call.read(&a);
        let inner = |_| mix(&mut b, 2).launch(LEN); // inside a foreign call
        call.run(inner)??; // foreign
        let expected = (0..100).chain([1, 1, 1]).fold(0, mixed).wrapping_add(1);
        assert_eq!(c.get(7)?, expected); // element
        assert!(a.to_string().starts_with("[1"));
        assert!([a].iter().map(RocArray::to_vec).all(|values| values.is_ok()));
        Ok(())
    }) else {
        return;
    };
    let profile = Profile::of(child, 0);
    let text = &profile.outcome.stderr;
    let rows = [
        ("upload", 1, "4 KiB"),
        ("zeros", 1, "4 KiB"),
        ("clone", 1, "8 KiB"),
        ("kernel", 100, "-"),
        ("statement", 100, "1.17 MiB"),
        ("pinned", 1, "4 KiB"),
        ("download", 1, "1 KiB"),
        ("to the CPU", 1, if is_cpu() { "8 KiB" } else { "4 KiB" }),
        ("recorded kernel", 1, "-"),
        ("recorded statement", 1, "-"),
        ("replay", 3, "36 KiB"),
        ("inside a foreign call", 1, "-"),
        ("foreign", 1, "-"),
        ("element", 1, "4 B"),
    ];
    for (tag, calls, bytes) in rows {
        let row = profile.row(tag);
        assert_eq!((row.calls, &*row.bytes, row.is_shared), (calls, bytes, false), "{tag}\n{text}");
        assert!(row.device == 0.0 || !tag.starts_with("recorded"), "{tag}\n{text}");
    }
    assert!(["kernel", "statement", "replay"].iter().all(|tag| profile.row(tag).device > 0.0));
    assert!(profile.row("kernel").compile > 0.0 && profile.row("upload").compile == 0.0, "{text}");
    assert!(is_cpu() || profile.row("statement").compile > 0.0, "{text}");
    let unnamed = profile.rows.iter().find(|row| row.name == "(no line)");
    assert_eq!((unnamed.map(|row| row.calls), profile.rows.len()), (Some(2), rows.len() + 1));
}

#[test]
fn the_lines_of_a_block_share_its_launches() {
    let Some(child) = child(|| {
        let (x, mut u) = (array(LEN, 1), array(LEN, 1));
        let mut y = fuse(|| {
            let t = (&x + &x).eval()?; // temporary
            let _unused = (&x + 1).eval()?; // unused
            (&t * &t).eval() // result
        })?;
        fuse(|| {
            for _ in 0..20 {
                u.update_at(s![1..-1], |u| u.at(s![..-2]) | u.at(s![2..]))?; // first in loop
                u.update(|u| u + 1)?; // second in loop
            }
            y.assign(&x + &u)?;
            mix(&mut y, 0).launch(LEN)?; // held kernel
            // The other thread's read queues this thread's work.
            let read = || y.to_vec(); // read
            std::thread::scope(|scope| scope.spawn(read).join().unwrap()).map(drop)
        })
    }) else {
        return;
    };
    let profile = Profile::of(child, 0);
    let text = &profile.outcome.stderr;
    for (tag, calls) in
        [("temporary", 1), ("result", 1), ("first in loop", 20), ("second in loop", 20)]
    {
        let row = profile.row(tag);
        assert!(row.calls == calls && row.device > 0.0 && row.bytes != "-", "{tag}\n{text}");
        assert!(is_cpu() || (row.is_shared && row.compile > 0.0), "{tag}\n{text}");
    }
    let [unused, kernel, read] = ["unused", "held kernel", "read"].map(|tag| profile.row(tag));
    assert!(kernel.calls == 1 && kernel.device > 0.0 && !kernel.is_shared, "{text}");
    assert_eq!((read.calls, read.compile, &*read.bytes), (1, 0.0, "4 KiB"), "{text}");
    assert!(unused.calls == 1 && (is_cpu() || unused.device == 0.0), "{text}");
    // Together the two lines read `x` and write `y`, and their costs are equal.
    let bytes = ["temporary", "result"].map(|tag| &*profile.row(tag).bytes);
    assert_eq!(bytes, [if is_cpu() { "8 KiB" } else { "4 KiB" }; 2], "{text}");
    assert!(!text.contains("(no line)"), "{text}");
}

/// How long a child sleeps.
const REST: Duration = Duration::from_millis(200);

/// Prints the time between two events that have one sleep between them, less half of the sleep.
fn print_limit(start: &Event, end: &Event) -> Result<()> {
    println!("limit {}", (end.elapsed_since(start)? - REST / 2).as_secs_f64() * 1e3);
    Ok(())
}

/// Panics if the sleep counts for these lines, whose work lies between the events of `print_limit`.
#[track_caller]
fn assert_without_rest(profile: &Profile, tags: &[&str]) {
    let limit = profile.outcome.stdout.split("limit ").nth(1).and_then(|rest| rest.lines().next());
    let time: f64 = tags.iter().map(|tag| profile.row(tag).device).sum();
    assert!(time < limit.unwrap().parse().unwrap(), "{limit:?}\n{}", profile.outcome.stderr);
}

#[test]
fn idle_time_counts_for_no_line() {
    let Some(child) = child(|| {
        let (mut x, start) = (array(8, 0), Event::record()?);
        mix(&mut x, 0).launch(8)?; // before the rest
        synchronize()?;
        std::thread::sleep(REST);
        mix(&mut x, 0).launch(8)?; // after the rest
        print_limit(&start, &Event::record()?)
    }) else {
        return;
    };
    assert_without_rest(&Profile::of(child, 0), &["before the rest", "after the rest"]);
}

#[test]
fn the_profile_adds_no_wait_and_counts_none_for_another_stream() {
    require!("gpu");
    let Some(child) = child(|| {
        let (mut gate, mut x, mut y) = (Gate::new(), array(1, 0), array(1, 0));
        let (first, second) = (Stream::new()?, Stream::new()?);
        mix(&mut x, 0).on(&first).launch(1)?;
        copy(&x, &mut y).on(&second).launch(1)?;
        let start = second.record()?;
        start.synchronize()?;
        gate.close(&first);
        for _ in 0..40 {
            mix(&mut x, 1).on(&first).launch(1)?;
            mix(&mut x, 2).on(&first).launch(1)?;
        }
        mix(&mut y, 0).on(&second).launch(1)?;
        copy(&x, &mut y).on(&second).launch(1)?; // after the wait
        let end = second.record()?;
        std::thread::sleep(REST);
        assert!(!end.is_reached()?);
        gate.open();
        print_limit(&start, &end)
    }) else {
        return;
    };
    assert_without_rest(&Profile::of(child, 0), &["after the wait"]);
}

#[test]
fn threads_and_streams_lose_no_call() {
    let Some(child) = child(|| {
        let shared = Stream::new()?;
        let work = || -> Result<()> {
            let mut x = array(8, 0);
            for salt in 0..100 {
                mix(&mut x, salt).launch(8)?; // own stream
                mix(&mut x, salt).on(&shared).launch(8)?; // shared stream
            }
            assert_all(&x, (0..200).map(|step| step / 2).fold(0, mixed));
            Ok(())
        };
        std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| work().unwrap()))));
        Ok(())
    }) else {
        return;
    };
    let profile = Profile::of(child, 0);
    for row in ["own stream", "shared stream"].map(|tag| profile.row(tag)) {
        assert!(row.calls == 300 && row.device > 0.0, "{}", profile.outcome.stderr);
    }
}

#[test]
fn a_line_adds_up_its_work_on_all_devices() {
    let Some(child) = child(|| {
        let mut last = array(LEN, 0);
        for device in Device::all() {
            let mut x = device.scope(|| RocArray::<u32>::zeros(LEN))?;
            let (mut half, source) = (x.slice_mut(s![..;2])?, last.slice(s![..LEN / 2])?);
            half.copy_from(&source)?; // between devices
            mix(&mut x, 1).launch(LEN)?; // on each device
            last = x;
        }
        Ok(())
    }) else {
        return;
    };
    let profile = Profile::of(child, 0);
    for row in ["between devices", "on each device"].map(|tag| profile.row(tag)) {
        let text = &profile.outcome.stderr;
        assert!(row.calls == Device::all().len() as u64 && row.device > 0.0, "{text}");
    }
    assert_eq!(profile.rows.len(), 4, "{}", profile.outcome.stderr);
}

#[test]
fn the_table_comes_however_the_program_ends() {
    let body = || {
        let (mut x, stream) = (array(LEN, 0), Stream::new()?);
        (0..20).try_for_each(|salt| mix(&mut x, salt).on(&stream).launch(LEN))?; // in flight
        std::mem::forget((x, stream));
        match &*std::env::var("ENDING").unwrap() {
            "exit" => std::process::exit(3),
            "panic" => panic!("on purpose"),
            _ => Ok(()),
        }
    };
    for (ending, code) in [("return", 0), ("exit", 3), ("panic", 101)] {
        let Some(child) = child(body) else { return };
        let child = child.env("ENDING", ending).env("SLURM_PROCID", "0").env("PMI_RANK", "5");
        let profile = Profile::of(child, code);
        let (row, text) = (profile.row("in flight"), &profile.outcome.stderr);
        assert!(row.calls == 20 && row.device > 0.0 && !text.contains("missing"), "{text}");
        assert!(text.contains("profile of rank 5, process "), "{text}");
    }
}

#[cfg(unix)]
#[test]
fn a_forked_process_prints_no_second_table() {
    let Some(child) = child(|| {
        mix(&mut array(8, 0), 0).launch(8)?; // before the fork
        // SAFETY: the child only exits, and the parent waits for it.
        unsafe {
            match libc::fork() {
                0 => libc::exit(0),
                pid => assert_eq!(libc::waitpid(pid, std::ptr::null_mut(), 0), pid),
            }
        }
        Ok(())
    }) else {
        return;
    };
    let profile = Profile::of(child.env("ROCARRAY_DEVICE", "cpu"), 0);
    assert_eq!(profile.row("before the fork").calls, 2);
}

#[test]
fn nothing_is_printed_unless_it_is_asked_for() {
    let Some(child) = child(|| array(8, 0).to_vec().map(drop)) else { return };
    let ran = child.env("ROCARRAY_DEVICE", "cpu").env("ROCARRAY_PROFILE", "0").passes();
    assert_eq!(ran.stderr, "");
}

#[test]
fn a_source_kernel_has_the_line_of_its_compile_and_that_of_its_launch() {
    require!("gpu");
    let Some(child) = child(|| {
        let text = r#"extern "C" __global__ void clear(unsigned* x) { x[threadIdx.x] = 0; }"#;
        let program = rocarray::source::Program::new("clear.hip", text);
        let kernel = program.kernel("clear")?; // compile
        let mut x = array(8, 1);
        let call = kernel.call().arg(&mut x);
        // SAFETY: the kernel writes one element for each of the 8 work-items.
        unsafe { call.launch(Grid::groups(1).of(8)) } // launch
    }) else {
        return;
    };
    let profile = Profile::of(child, 0);
    let [compile, launch] = ["compile", "launch"].map(|tag| profile.row(tag));
    assert!(compile.calls == 1 && compile.compile > 0.0, "{}", profile.outcome.stderr);
    assert!(launch.calls == 1 && launch.device > 0.0, "{}", profile.outcome.stderr);
}
