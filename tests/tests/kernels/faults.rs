//! Each way in which a kernel can fail, and what its report says.

use rocarray::prelude::*;

use crate::fault;

#[roc_kernel]
fn number(out: &mut [u32]) {
    out[global_id().x] = global_id().x as u32;
}
const NUMBER_LINE: u32 = line!() - 2;

#[test]
fn too_many_groups_are_explained_and_the_device_carries_on() {
    let (mut out, (threads, blocks)) = (RocArray::zeros(10).unwrap(), (32, 4));
    let (launched, launch_line) =
        (number(&mut out).launch(Grid::groups(threads * blocks).of(threads)), line!());
    let fault = fault(launched);
    let (item, file, device) = (fault.global_id().x, file!(), Device::current().unwrap());
    let expected = format!(
        "kernel `number` failed on {device:?}
  index out of bounds: the len is 10 but the index is {item}
  at {file}:{NUMBER_LINE}:5: out[global_id().x]
  in work-item {item} (group {}, local {})
  launched at {file}:{launch_line}:{} as 128 groups of 32
  4085 more work-items failed
  hint: the launch has 4096 work-items and its longest array has 10 elements; Grid::groups counts groups",
        item / 32,
        item % 32,
        fault.launched_at().column(),
    );
    assert_eq!(fault.to_string(), expected);
    number(&mut out).launch(10).unwrap();
    assert_eq!(out.to_vec().unwrap(), (0..10).collect::<Vec<_>>());
}

/// Fails in the way that `case` chooses. `zero` hides the values from the compilers.
#[roc_device]
fn fail(case: usize, zero: i32, x: &[i32]) -> i32 {
    let (n, least, nothing) = (zero as usize, i32::MIN + zero, x.get(9).copied());
    match case {
        0 => x[n + 3],
        1 => x[n + 4..][0],
        2 => x[..n + 4][0],
        3 => x[n + 2..n + 1][0],
        4 => x[n..=n + 3][0],
        5 => 1 / zero,
        6 => 1 % zero,
        7 => least / (zero - 1),
        8 => least % (zero - 1),
        9 => nothing.unwrap(),
        10 => nothing.expect("a \"quoted\" */ text\\"),
        11 => panic!(),
        12 => panic!(
            "{zero:+} and {:.2} and {:#x} and {:?}",
            zero as f32 + 0.125,
            x[2] + 252,
            (nothing, [true, false])
        ),
        13 => unreachable!("case {}", case),
        14 => [1, 2][n + 2],
        15 => 5.clamp(zero + 1, zero),
        16 => zero.ilog2() as i32,
        17 => 1i32.rem_euclid(zero),
        18 => x.split_at(n + 4).0[0],
        19 => {
            assert!(zero > 0 && x[1] > 0);
            0
        }
        20 => {
            assert_eq!(x[0], x[1], "at {n}");
            0
        }
        21 => {
            assert_ne!((zero, 1.5), (0, 1.5));
            0
        }
        _ => {
            for i in (0..4).step_by(n) {
                assert!(i < 9);
            }
            0
        }
    }
}

#[test]
fn reasons_are_in_rusts_own_words() {
    #[roc_kernel]
    fn run(case: usize, zero: i32, x: &[i32], out: &mut [i32]) {
        out[0] = fail(case, zero, x) + 1;
    }
    let (x, mut out) = (RocArray::from(&[1, 2, 3]), RocArray::zeros(1).unwrap());
    for case in 0..23 {
        let panic = std::panic::catch_unwind(|| fail(case, 0, &[1, 2, 3])).unwrap_err();
        let expected = panic
            .downcast_ref::<String>()
            .map_or_else(|| *panic.downcast_ref::<&str>().unwrap(), String::as_str);
        assert_eq!(fault(run(case, 0, &x, &mut out).launch(1)).reason(), expected, "case {case}");
    }
    assert_eq!(out.to_vec().unwrap(), [0], "a failed work-item stops");
}

#[test]
fn a_view_names_the_axis() {
    #[roc_kernel]
    fn write(m: ViewMut<u8, 2>) {
        m[[global_id().y, global_id().x]] = 1;
    }
    let fault = fault(write(&mut RocArray::zeros([1, 3]).unwrap()).launch([4, 1]));
    assert_eq!(fault.reason(), "index out of bounds on axis 1: the len is 3 but the index is 3");
    assert_eq!(fault.global_id(), [3, 0, 0].into());
}

#[test]
fn the_failing_access_never_happens() {
    let mut all = RocArray::zeros(64).unwrap();
    fault(number(&mut all.slice_mut(s![8..16]).unwrap()).launch(56));
    let all = all.to_vec().unwrap();
    assert!(all[..8].iter().chain(&all[16..]).all(|&x| x == 0), "{all:?}");
}

#[roc_kernel]
fn always(code: u8) {
    panic!("code {code}");
}

#[test]
fn a_flood_is_counted_and_hides_no_later_fault() {
    assert_eq!(fault(always(1).launch(Grid::groups(1024).of(256))).failed_items(), 1 << 18);
    always(2).launch(1_000_000).unwrap();
    number(&mut RocArray::zeros(2).unwrap()).launch(3).unwrap();
    let error = synchronize().unwrap_err();
    let faults: Vec<_> =
        error.faults().iter().map(|f| (f.kernel(), f.reason(), f.failed_items())).collect();
    assert_eq!(
        faults,
        [
            ("always", "code 2", 1_000_000),
            ("number", "index out of bounds: the len is 2 but the index is 2", 1)
        ]
    );
}

#[test]
fn overflow_checks_are_opt_in() {
    #[roc_kernel(overflow_checks)]
    fn checked(case: u8, x: i8, out: &mut [i8]) {
        out[0] = match case {
            0 => x + x,
            1 => x - 1,
            2 => x * 2,
            3 => -x,
            4 => 1 << x,
            _ => x >> (case + 3),
        };
    }
    let mut out = RocArray::zeros(1).unwrap();
    for (case, verb) in
        ["add", "subtract", "multiply", "negate", "shift left", "shift right"].iter().enumerate()
    {
        let fault = fault(checked(case as u8, i8::MIN, &mut out).launch(1));
        assert_eq!(fault.reason(), format!("attempt to {verb} with overflow"));
    }
    checked(0, 63, &mut out).launch(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [126]);
}

#[test]
fn faults_around_barriers_and_waves_hang_nothing() {
    #[roc_kernel]
    fn staged(stage: usize, victims: [usize; 2], x: &mut [u32]) {
        let (tile, i) = (shared::<[u32; 128]>(), local_id().x);
        let index = |at: usize| {
            if at == stage && (victims[0]..victims[1]).contains(&i) { 1000 + at } else { i }
        };
        tile[index(0)] = 1;
        barrier();
        let mut sum = tile[index(1)];
        for round in 0..3 {
            sum += wave_sum(x[index(2 + round)]);
            if i % 2 == 0 {
                sum += wave_shuffle_xor(x[index(5 + round)], 2);
            }
            sum += barrier_count(x[index(8 + round)] == 0) as u32;
        }
        x[index(11)] = sum & 1;
    }
    let mut x = RocArray::zeros(128).unwrap();
    for stage in 0..12 {
        for victims @ [first, end] in [[6, 7], [0, 64], [30, 100], [0, 128]] {
            let fault = fault(staged(stage, victims, &mut x).launch(Grid::groups(2).of(128)));
            assert_eq!(
                fault.reason(),
                format!("index out of bounds: the len is 128 but the index is {}", 1000 + stage)
            );
            assert!((first..end).contains(&(fault.global_id().x % 128)));
        }
    }
    staged(99, [0, 0], &mut x).launch(Grid::groups(1).of(128)).unwrap();
    synchronize().unwrap();
}

#[test]
fn printed_lines_arrive_by_the_next_wait() {
    #[roc_kernel]
    fn greet(x: &[f32]) {
        let i = global_id().x;
        println!("item {i}: {:5.1} 100% {{sure}}", x[i]);
    }
    let body = || {
        greet(&RocArray::from(&[0.25, -7.0])).launch(2).unwrap();
        synchronize().unwrap();
        println!("waited");
    };
    let Some(child) = rocarray_tests::Child::of(body) else { return };
    let output = child.passes().stdout;
    let (before, _) = output.split_once("waited").unwrap();
    assert!(
        before.contains("item 0:   0.2 100% {sure}\n")
            && before.contains("item 1:  -7.0 100% {sure}\n"),
        "{output}"
    );
}
