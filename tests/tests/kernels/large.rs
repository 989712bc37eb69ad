//! Launches that are large enough for the host to prove their checks and to coarsen them.

use rocarray::Target;
use rocarray::prelude::*;
use rocarray_tests::require;

use crate::fault;

const LARGE: usize = 1 << 18;

fn counting<T: Element>(len: usize, convert: impl Fn(usize) -> T) -> RocArray<T> {
    RocArray::from((0..len).map(convert).collect::<Vec<_>>())
}

#[roc_kernel]
fn shifted(shift: usize, x: &[u32], out: &mut [u32]) {
    let i = global_id().x;
    out[i] = x[i + shift] + 1;
}

#[test]
fn any_length_and_alignment_gives_the_same_values() {
    let x = counting(LARGE + 16, |i| i as u32);
    for (len, shift, start) in
        [(LARGE, 0, 0), (LARGE + 3, 4, 0), (LARGE + 1, 1, 0), (LARGE + 2, 0, 3)]
    {
        let mut out = RocArray::zeros(LARGE + 16).unwrap();
        shifted(shift, &x, &mut out.slice_mut(s![start..]).unwrap()).launch(len).unwrap();
        let expected = |i: usize| {
            if (start..start + len).contains(&i) { (i - start + shift + 1) as u32 } else { 0 }
        };
        assert!(
            out.to_vec().unwrap().into_iter().enumerate().all(|(i, x)| x == expected(i)),
            "{len} {shift} {start}"
        );
    }
}

#[test]
fn a_proof_for_some_arguments_does_not_cover_others() {
    let (x, mut out) = (counting(LARGE + 4, |i| i as u32), RocArray::zeros(LARGE).unwrap());
    shifted(4, &x, &mut out).launch(LARGE).unwrap();
    synchronize().unwrap();
    let beyond = fault(shifted(5, &x, &mut out).launch(LARGE));
    assert_eq!((beyond.global_id().x, beyond.failed_items()), (LARGE - 1, 1));
    let wrapped = fault(shifted(usize::MAX, &x, &mut out).launch(LARGE));
    assert_eq!((wrapped.global_id().x, wrapped.failed_items()), (0, 1));
    assert_eq!(fault(shifted(0, &x, &mut out).launch(LARGE + 2)).failed_items(), 2);
    assert_eq!(
        fault(shifted(4, &x.slice(s![..-4]).unwrap(), &mut out).launch(LARGE)).failed_items(),
        4
    );
}

#[roc_kernel]
fn neighbours(margin: usize, u: &[i32], out: &mut [i32]) {
    let (Dim3 { x, y, .. }, Dim3 { x: width, y: height, .. }) = (global_id(), global_size());
    let i = y * width + x;
    if x < 1 || x + 1 >= width || y < margin || y >= height - 1 {
        out[i] = -1;
        return;
    }
    let sum = u[i - 1] + 2 * u[i + 1] + 3 * u[i - width] + 4 * u[i + width];
    out[i] = if sum % 2 == 0 { sum / x as i32 } else { sum };
}

#[test]
fn guards_are_heeded_by_each_work_item() {
    let (width, height) = (1031, 256);
    let (u, mut out) =
        (counting(width * height, |i| i as i32 % 97), RocArray::zeros(width * height).unwrap());
    neighbours(1, &u, &mut out).launch([width, height]).unwrap();
    for (i, found) in out.to_vec().unwrap().into_iter().enumerate() {
        let (x, inside) = (
            i % width,
            (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width)),
        );
        let sum = || {
            [i - 1, i + 1, i - width, i + width]
                .into_iter()
                .zip(1..)
                .map(|(j, k)| k * (j as i32 % 97))
                .sum::<i32>()
        };
        assert_eq!(
            found,
            if !inside {
                -1
            } else if sum() % 2 == 0 {
                sum() / x as i32
            } else {
                sum()
            },
            "at {i}"
        );
    }
    assert_eq!(
        fault(neighbours(0, &u, &mut out).launch([width, height])).failed_items(),
        width as u64 - 2
    );
}

#[test]
fn merged_accesses_keep_their_conditions() {
    #[roc_kernel]
    fn mark(m: View<u8, 2>, flags: ViewMut<bool, 2>) {
        let at = [global_id().y, global_id().x];
        if m[at] > 100 {
            flags[at] = m[at] % 2 == 0;
        }
    }
    let m = counting(4096 * 64, |i| (i / 7) as u8).reshape([64, 4096]).unwrap();
    for view in [m.view(), m.slice(s![.., ..;-1]).unwrap()] {
        let mut flags = counting(m.len(), |_| true).reshape([64, 4096]).unwrap();
        let source =
            mark(&view, &mut flags).source([4096, 64], &Target::new("gfx942").unwrap()).unwrap();
        assert_eq!(
            (source.contains("ROC_FAIL;"), source.contains("roc::read_vector<16>(t")),
            (false, view.is_contiguous())
        );
        mark(&view, &mut flags).launch([4096, 64]).unwrap();
        let expected = view.to_vec().unwrap().into_iter().map(|m| m <= 100 || m % 2 == 0);
        assert!(flags.to_vec().unwrap().into_iter().eq(expected));
    }
}

#[roc_kernel]
fn gather(indices: &[u16], table: &[u32], out: &mut [u32]) {
    out[global_id().x] = table[indices[global_id().x] as usize];
}

#[test]
fn an_index_from_memory_stays_checked() {
    let (indices, mut out) = (counting(LARGE, |i| i as u16), RocArray::zeros(LARGE).unwrap());
    assert_eq!(
        fault(gather(&indices, &counting(65535, |i| i as u32), &mut out).launch(LARGE))
            .failed_items(),
        4
    );
    gather(&indices, &counting(65536, |i| 2 * i as u32), &mut out).launch(LARGE).unwrap();
    assert_eq!(out.get(LARGE - 1).unwrap(), 2 * 65535);
}

#[test]
fn a_loop_is_proved_for_its_last_iteration_too() {
    #[roc_kernel]
    fn strided(end: usize, step: usize, x: &[u32], out: &mut [u32]) {
        let mut later = 0;
        for i in (global_id().x..end).step_by(step) {
            out[global_id().x] += x[i] + x[later];
            later = i + 1;
        }
    }
    let (x, mut out) = (counting(10, |i| i as u32), RocArray::zeros(2).unwrap());
    strided(10, 3, &x, &mut out).launch(2).unwrap();
    assert_eq!(out.to_vec().unwrap(), [30, 19]);
    assert_eq!(fault(strided(11, 3, &x, &mut out).launch(2)).global_id().x, 1);
    strided(usize::MAX, usize::MAX, &x, &mut out).launch(2).unwrap();
    assert_eq!(out.get(0).unwrap(), 60);
}

#[test]
fn proved_checks_leave_the_source() {
    let target = Target::new("gfx942").unwrap();
    let (x, mut out) = (counting(LARGE, |i| i as u32), RocArray::zeros(LARGE).unwrap());
    let mut checks = |shift, items| {
        shifted(shift, &x, &mut out).source(items, &target).unwrap().matches("ROC_FAIL;").count()
    };
    assert_eq!(
        [checks(0, LARGE), checks(1, LARGE), checks(0, LARGE + 1), checks(0, 10)],
        [0, 1, 1, 2]
    );
    assert!(
        shifted(0, &x, &mut out).source(LARGE, &target).unwrap().contains("roc::read_vector<4>(t")
    );
}

#[test]
fn a_grid_whose_groups_go_unseen_is_coarsened_too() {
    #[roc_kernel]
    fn guarded(out: &mut [u32]) {
        if let Some(out) = out.get_mut(global_id().x) {
            *out += global_size().x as u32;
        }
    }
    let (mut out, grid) = (RocArray::zeros(LARGE + 1).unwrap(), Grid::covering(LARGE + 1).of(96));
    assert!(
        guarded(&mut out)
            .source(grid, &Target::new("gfx942").unwrap())
            .unwrap()
            .contains("roc::load_vector<4>(t")
    );
    guarded(&mut out).launch(grid).unwrap();
    assert!(
        out.to_vec().unwrap().iter().all(|&size| size as usize == (LARGE + 1).next_multiple_of(96))
    );
}

#[test]
fn only_a_loop_that_may_not_end_is_kept_from_the_optimiser() {
    #[roc_kernel]
    fn walk(step: usize, skipped: u32, x: &mut [u32]) {
        let (mut i, mut width) = (global_id().x, x.len());
        while i < x.len() {
            i += step;
        }
        while width > 0 {
            width /= 2;
            x[width] += 1;
        }
        while i > 0 {
            if x[0] == skipped {
                continue;
            }
            i -= 1;
        }
    }
    let (mut x, target) = (RocArray::zeros(8).unwrap(), Target::new("sm_90").unwrap());
    let mut kept = |step| {
        walk(step, 9, &mut x).source(1, &target).unwrap().matches("{ ROC_MAY_NOT_END").count()
    };
    assert_eq!([kept(3), kept(0), kept(usize::MAX)], [1, 2, 2]);
}

#[test]
fn unroll_hints_reach_the_compiler() {
    #[roc_kernel]
    fn hinted(x: &mut [u32]) {
        #[unroll(3)]
        'outer: for i in 1..x.len() {
            #[unroll]
            for k in 0..2 {
                if x[i] == 3 {
                    continue 'outer;
                }
                x[0] += x[i] << k;
            }
        }
    }
    let mut x = counting(6, |i| i as u32);
    let source = hinted(&mut x).source(1, &Target::new("gfx942").unwrap()).unwrap();
    let body = source.split_once("hinted_kernel").unwrap().1;
    assert!(body.contains("_Pragma(\"unroll 3\")") && body.contains("_Pragma(\"unroll\")"));
    hinted(&mut x).launch(1).unwrap();
    assert_eq!(x.get(0).unwrap(), 36);
}

#[test]
fn ids_and_indices_pass_32_bits() {
    require!("hardware");
    #[roc_kernel]
    fn stamp(x: &mut [u8]) {
        let i = global_id().x;
        x[i] = (i >> 30) as u8 + i as u8 % 2;
    }
    let len = (1 << 32) + 5;
    let mut x = RocArray::zeros(len).unwrap();
    stamp(&mut x).launch(len).unwrap();
    assert_eq!([1, 1 << 31, (1 << 32) - 1, len - 1].map(|i| x.get(i).unwrap()), [1, 2, 4, 4]);
    let fault = fault(stamp(&mut x).launch(len + 1));
    assert_eq!(
        fault.reason(),
        format!("index out of bounds: the len is {len} but the index is {len}")
    );
}
