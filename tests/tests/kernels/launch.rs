//! Geometry, and the launches that are refused before anything runs.

use rocarray::prelude::*;

#[roc_kernel]
fn count(counts: &mut [u32]) {
    let (id, size) = (global_id(), global_size());
    atomic_add(&mut counts[id.x + size.x * (id.y + size.y * id.z)], 1);
}

#[track_caller]
fn refused(launched: rocarray::Result<()>, words: &[&str]) {
    let text = launched.unwrap_err().to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
    synchronize().unwrap();
}

#[test]
fn a_count_runs_each_work_item_once() {
    // The last two have more rows or planes than one grid takes.
    for items in [
        [1, 1, 1],
        [257, 1, 1],
        [1, 300, 1],
        [70, 9, 1],
        [3, 5, 67],
        [64, 1, 2],
        [1, 1, 4_200_000],
        [33, 270_000, 1],
    ] {
        let mut counts = RocArray::zeros(items).unwrap();
        count(&mut counts).launch(items).unwrap();
        assert!(counts.to_vec().unwrap().iter().all(|&n| n == 1), "{items:?}");
    }
}

#[test]
fn an_empty_launch_runs_nothing() {
    let mut none = RocArray::zeros(0).unwrap();
    for grid in [0.into(), [5, 0].into(), Grid::groups(0).of(64), Grid::covering([0, 3]).of([8, 8])]
    {
        count(&mut none).launch(grid).unwrap();
    }
    synchronize().unwrap();
}

#[test]
fn impossible_geometry_is_refused() {
    let mut counts = RocArray::zeros(1).unwrap();
    refused(count(&mut counts).launch(Grid::groups(1).of(2048)), &["count", "2048", "1024"]);
    refused(
        count(&mut counts).launch(Grid::covering(4).of(0)),
        &["no group has the size [0, 1, 1]"],
    );
    refused(count(&mut counts).launch([usize::MAX, 2]), &["overflows"]);
    refused(count(&mut counts).launch(Grid::groups(1).of([u32::MAX as usize; 3])), &["overflows"]);
    assert_eq!(counts.to_vec().unwrap(), [0]);
}

#[test]
fn a_kernel_that_knows_its_group_needs_a_grid() {
    #[roc_device]
    fn helper() -> usize {
        local_id().x
    }
    #[roc_kernel]
    fn grouped(out: &mut [usize]) {
        out[0] = helper();
    }
    refused(
        grouped(&mut RocArray::zeros(1).unwrap()).launch(1),
        &["`grouped`", "`local_id`", file!(), "Grid::covering"],
    );
}

#[test]
fn arrays_must_fit_their_parameters() {
    #[roc_kernel]
    fn first(m: View<u32, 2>, out: &mut [u32]) {
        out[0] = m[[0, 0]];
    }
    let (m, mut out) = (RocArray::zeros([2, 3]).unwrap(), RocArray::zeros([2, 3]).unwrap());
    refused(first(&m.slice(s![0, ..]).unwrap(), &mut out).launch(1), &["`m` has rank 2", "[3]"]);
    refused(first(&m, &mut out.t_mut()).launch(1), &["`out`", "not contiguous", "[3, 2]"]);
    first(&m.t(), &mut out).launch(1).unwrap();
    synchronize().unwrap();
}

#[test]
fn launch_bounds_limit_the_group() {
    #[roc_kernel(launch_bounds(96, 2))]
    fn bounded(out: &mut [u32]) {
        atomic_add(&mut out[0], 1);
    }
    let mut out = RocArray::zeros(1).unwrap();
    refused(bounded(&mut out).launch(Grid::groups(1).of([10, 10])), &["[10, 10, 1]", "96"]);
    let size = bounded(&mut out).suggested_group_size().unwrap();
    assert!((32..=96).contains(&size), "{size}");
    bounded(&mut out).launch(Grid::groups(1).of(size)).unwrap();
    bounded(&mut out).launch(100_000).unwrap();
    assert_eq!(out.to_vec().unwrap(), [100_000 + size as u32]);
}

#[test]
fn what_only_types_reveal_is_refused_at_launch() {
    #[roc_kernel]
    fn sine(z: &mut [Complex<f32>]) {
        z[0] = z[0].asinh();
    }
    refused(
        sine(&mut RocArray::zeros(1).unwrap()).launch(1),
        &["`asinh`", file!(), "z[0].asinh()"],
    );
}

#[test]
fn methods_that_recurse_through_each_other_are_refused() {
    #[derive(Clone, Copy, DeviceStruct)]
    struct Number(u32);
    #[roc_device]
    impl Number {
        fn even(self) -> bool {
            self.0 == 0 || Number(self.0 - 1).odd()
        }
        fn odd(self) -> bool {
            self.0 != 0 && Number(self.0 - 1).even()
        }
    }
    #[roc_kernel]
    fn parity(out: &mut [bool]) {
        out[0] = Number(out.len() as u32).even();
    }
    refused(parity(&mut RocArray::zeros(1).unwrap()).launch(1), &["cannot recurse", file!()]);
}

#[test]
fn a_value_that_no_work_item_can_hold_is_refused() {
    #[roc_kernel]
    fn hoard(x: &mut [u32]) {
        let mut all = [0u32; 1 << 24];
        all[x[0] as usize] = 1;
        x[0] = all[x[1] as usize];
    }
    refused(hoard(&mut RocArray::zeros(2).unwrap()).launch(1), &["67108864 bytes", "122880"]);
}

#[test]
fn a_loop_that_never_ends_still_guards_what_follows() {
    #[roc_kernel]
    fn spin(i: usize, x: &mut [u32]) {
        let mut power = 1usize;
        while i >= x.len() || power == 3 {
            power *= 2;
        }
        x[i] = 1;
    }
    let mut x = RocArray::zeros(1).unwrap();
    let mut loops = |target: &str| {
        let code = spin(1, &mut x).compile(1, &rocarray::Target::new(target).unwrap()).unwrap();
        code.disassemble("spin").unwrap().to_string()
    };
    if rocarray_tests::has("hiprtc") {
        let code = loops("gfx90a");
        assert!(code.matches("branch").count() >= 2, "{code}");
    }
    if rocarray_tests::has("nvrtc") {
        let code = loops("sm_90");
        assert!(code.contains("PMTRIG"), "{code}");
    }
}
