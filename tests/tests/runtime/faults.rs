//! What a fault says, and who gets it.

use std::sync::Barrier;

use rocarray::prelude::*;
use rocarray::range;
use rocarray_tests::Child;

use crate::support::*;

#[test]
fn the_classic_mistake_explains_itself() {
    #[roc_kernel]
    fn ones(out: &mut [u32]) {
        out[global_id().x] = 1;
    }
    let failed_at = line!() - 2;
    let mut out = array(10, 0);
    ones(&mut out).launch(Grid::groups(4 * 256).of(256)).unwrap();
    let launched_at = line!() - 1;
    let error = synchronize().unwrap_err();

    let [fault] = error.faults() else { panic!("{error}") };
    let (item, device, file) = (fault.global_id().x, Device::current().unwrap(), file!());
    let expected = format!(
        "kernel `ones` failed on {device} ({})
  index out of bounds: the len is 10 but the index is {item}
  at {file}:{failed_at}:9: out[global_id().x]
  in work-item {item} (group {}, local {})
  launched at {file}:{launched_at}:20 as 1024 groups of 256
  262133 more work-items failed
  hint: the launch has 262144 work-items and its longest array has 10 elements; \
         Grid::groups counts groups",
        device.name(),
        item / 256,
        item % 256,
    );
    assert_eq!(error.to_string(), expected);
    assert_eq!(format!("{error:?}"), expected);
    assert_eq!((fault.kernel(), fault.file(), fault.line()), ("ones", file, failed_at));

    ones(&mut out).launch(10).unwrap();
    assert_all(&out, 1);
}

#[test]
fn a_report_has_as_many_axes_as_its_launch() {
    #[roc_kernel]
    fn corner(x: usize, y: usize) {
        assert!(global_id().x != x || global_id().y != y, "here");
    }
    corner(21, 6).launch(Grid::groups([4, 2]).of([8, 4])).unwrap();
    corner(4, 2).launch([5, 3]).unwrap();
    let error = synchronize().unwrap_err();
    let [grouped, counted] = error.faults() else { panic!("{error}") };
    let text = grouped.to_string();
    assert!(text.contains("\n  in work-item [21, 6] (group [2, 1], local [5, 2])\n"), "{text}");
    assert!(text.ends_with(" as [4, 2] groups of [8, 4]"), "{text}");
    assert!(counted.to_string().ends_with(" as [5, 3] work-items"), "{counted}");
    assert_eq!((counted.global_id().x, counted.global_id().y, counted.failed_items()), (4, 2, 1));
}

#[test]
fn a_fault_names_the_ranges_around_its_launch() {
    let mut x = array(1, 0);
    let graph =
        range("capture", || Graph::capture(|| range("inner", || fail(&mut x, 2).launch(1))));
    let graph = graph.unwrap();
    range("training", || {
        for step in 810..814 {
            range(&format!("step {step}"), || match step {
                812 => fail(&mut x, 1).launch(1),
                _ => mix(&mut x, 1).launch(1),
            })?;
        }
        graph.launch()
    })
    .unwrap();
    fail(&mut x, 3).launch(1).unwrap();
    let error = range("wait", synchronize).unwrap_err();
    let ranges: Vec<_> = error.faults().iter().map(|fault| fault.ranges().join("/")).collect();
    assert_eq!(ranges, ["training/step 812", "training/inner", ""]);
    assert!(error.to_string().contains("\n  during training > step 812\n"), "{error}");
}

#[test]
fn a_flood_is_counted_and_hides_no_later_fault() {
    let mut x = array(1, 0);
    fail(&mut x, 1).launch(1_000_000).unwrap();
    fill(&mut x, 2).launch(2).unwrap();
    let error = synchronize().unwrap_err();
    let seen: Vec<_> = error.faults().iter().map(|f| (f.kernel(), f.failed_items())).collect();
    assert_eq!(seen, [("fail", 1_000_000), ("fill", 1)]);
    synchronize().unwrap();
}

#[test]
fn faults_survive_thousands_of_launches_without_a_wait() {
    let mut x = array(1, 0);
    let failing = [0, 255, 256, 1023, 1024, 1025, 2500, 2999];
    for step in 0..3000 {
        match failing.contains(&step) {
            true => fail(&mut x, step).launch(1).unwrap(),
            false => fill(&mut x, step).launch(1).unwrap(),
        }
    }
    assert_eq!(reasons(synchronize()), failing.map(|step| format!("tag {step}")));
}

#[test]
fn endless_repeats_are_counted_and_hide_no_other_fault() {
    let mut x = array(1, 0);
    (0..2000).for_each(|step| fail(&mut x, step).launch(1).unwrap());
    fill(&mut x, 0).launch(2).unwrap();
    let error = synchronize().unwrap_err();
    let (last, repeated) = error.faults().split_last().unwrap();
    assert_eq!(repeated.len(), 64);
    assert_eq!(repeated.iter().map(|fault| 1 + fault.repeats()).sum::<u64>(), 2000);
    assert_eq!(last.kernel(), "fill");
    let text = error.to_string();
    assert_eq!(text.matches("kernel `").count(), 4, "{text}");
    assert!(text.contains("1997 more launches failed at the same place"), "{text}");
}

#[test]
fn the_first_wait_gets_a_fault_and_the_array_is_readable_once_its_thread_is_told() {
    let (mut x, unrelated) = (array(4, 7), array(4, 1));
    fail(&mut x, 1).launch(1).unwrap();
    assert_eq!(reasons(unrelated.to_vec()), ["tag 1"]);
    assert_all(&unrelated, 1);
    synchronize().unwrap();
    assert_eq!(reasons(x.to_vec()), ["tag 1"]);
    assert_all(&x, 7);
}

#[test]
fn a_wait_that_does_not_cover_a_launch_does_not_get_its_fault() {
    let (first, second) = (Stream::new().unwrap(), Stream::new().unwrap());
    let (mut x, mut y) = (array(1, 0), array(1, 0));
    let before = first.record().unwrap();
    fail(&mut x, 1).on(&first).launch(1).unwrap();
    fill(&mut y, 2).on(&second).launch(1).unwrap();
    while !first.is_idle().unwrap() {
        std::thread::yield_now();
    }
    second.synchronize().unwrap();
    before.synchronize().unwrap();
    assert_all(&y, 2);
    assert_eq!(reasons(first.synchronize()), ["tag 1"]);
}

#[test]
fn a_fault_follows_its_results_through_other_streams() {
    let [first, second] = [(); 2].map(|()| Stream::new().unwrap());
    let [mut x, mut y, mut z] = [(); 3].map(|()| array(1, 0));
    fail(&mut x, 1).on(&first).launch(1).unwrap();
    copy(&x, &mut y).on(&second).launch(1).unwrap();
    copy(&y, &mut z).launch(1).unwrap();
    assert_eq!(reasons(z.to_vec()), ["tag 1"]);
    synchronize().unwrap();
}

#[test]
fn faults_of_several_streams_come_in_launch_order() {
    let streams = [(); 3].map(|()| Stream::new().unwrap());
    let mut arrays = [(); 3].map(|()| array(1, 0));
    for (tag, which) in [2, 0, 1, 0, 2].into_iter().enumerate() {
        fail(&mut arrays[which], tag as u32).on(&streams[which]).launch(1).unwrap();
    }
    assert_eq!(reasons(synchronize()), ["tag 0", "tag 1", "tag 2", "tag 3", "tag 4"]);
}

#[test]
fn another_thread_gets_a_copy_only_from_what_the_launch_could_write() {
    let [mut spoiled, mut before, mut after] = [(); 3].map(|()| array(1, 0));
    fill(&mut before, 1).launch(1).unwrap();
    fail(&mut spoiled, 5).launch(1).unwrap();
    fill(&mut after, 2).launch(1).unwrap();
    elsewhere(|| {
        assert_all(&before, 1);
        assert_all(&after, 2);
        assert_eq!(reasons(spoiled.to_vec()), ["tag 5"]);
        synchronize().unwrap();
    });
    elsewhere(|| {
        copy(&spoiled, &mut array(1, 0)).launch(1).unwrap();
        assert_eq!(reasons(synchronize()), ["tag 5"]);
    });
    assert_eq!(reasons(synchronize()), ["tag 5"]);
    elsewhere(|| {
        let mut derived = array(1, 0);
        copy(&spoiled, &mut derived).launch(1).unwrap();
        synchronize().unwrap();
        assert_eq!(reasons(derived.to_vec()), ["tag 5"]);
    });
}

#[test]
fn threads_that_share_a_stream_get_their_own_faults() {
    let (stream, launched) = (Stream::new().unwrap(), Barrier::new(4));
    std::thread::scope(|scope| {
        for tag in 0..4 {
            let (stream, launched) = (&stream, &launched);
            scope.spawn(move || {
                let mut x = array(1, 0);
                fail(&mut x, tag).on(stream).launch(1).unwrap();
                launched.wait();
                assert_eq!(reasons(stream.synchronize()), [format!("tag {tag}")]);
                synchronize().unwrap();
            });
        }
    });
}

#[test]
fn the_fault_of_a_thread_that_has_ended_goes_to_the_next_wait_on_its_stream() {
    let (stream, mut x) = (Stream::new().unwrap(), array(1, 0));
    elsewhere(|| fail(&mut x, 3).on(&stream).launch(1).unwrap());
    synchronize().unwrap();
    assert_eq!(reasons(stream.synchronize()), ["tag 3"]);
    stream.synchronize().unwrap();
}

#[test]
fn a_fault_that_nobody_collects_is_printed_when_its_stream_ends() {
    let Some(child) = Child::of(|| {
        let (mut x, mut y) = (array(1, 0), array(1, 0));
        fail(&mut x, 1).on(&Stream::new().unwrap()).launch(1).unwrap();
        elsewhere(|| fail(&mut y, 2).launch(1).unwrap());
        synchronize().unwrap();
        // The values are still not passed off as good ones.
        assert_eq!(reasons(x.to_vec()), ["tag 1"]);
        assert_eq!(reasons(y.to_vec()), ["tag 2"]);
        assert_all(&x, 0);
        elsewhere(|| fail(&mut x, 3).launch(1).unwrap());

        let endless = Box::leak(Box::new(Stream::new().unwrap()));
        fail(&mut y, 4).on(endless).launch(1).unwrap();
        while !endless.is_idle().unwrap() {
            std::thread::yield_now();
        }
    }) else {
        return;
    };
    let stderr = child.passes().stderr;
    let printed = if cfg!(windows) { 3 } else { 4 };
    assert_eq!(stderr.matches("a fault that nobody collected").count(), printed, "{stderr}");
    for tag in 1..=printed {
        assert_eq!(stderr.matches(&format!("\n  tag {tag}\n")).count(), 1, "{stderr}");
    }
}

#[test]
fn blocking_mode_reports_at_the_launch() {
    let Some(child) = Child::of(|| {
        assert_eq!(reasons(fail(&mut array(1, 0), 9).launch(1)), ["tag 9"]);
        synchronize().unwrap();
    }) else {
        return;
    };
    child.env("ROCARRAY_BLOCKING", "1").passes();
}

#[test]
fn output_is_printed_or_counted() {
    #[roc_kernel]
    fn chatter(round: u32) {
        println!("round {} item {}", round, global_id().x);
    }
    const FLOOD: usize = 20_000;
    let Some(child) = Child::of(|| {
        for (round, items) in [3, FLOOD, 3].into_iter().enumerate() {
            chatter(round as u32).launch(items).unwrap();
            synchronize().unwrap();
        }
    }) else {
        return;
    };
    let outcome = child.passes();
    for line in ["round 0 item 0\n", "round 0 item 2\n", "round 2 item 0\n", "round 2 item 2\n"] {
        assert_eq!(outcome.stdout.matches(line).count(), 1, "{line}");
    }
    let dropped = outcome.stderr.split_whitespace().find_map(|word| word.parse().ok());
    assert_eq!(outcome.stdout.matches("round 1 item").count() + dropped.unwrap_or(0), FLOOD);
}
