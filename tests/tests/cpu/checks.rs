//! The checking mode.

use rocarray::prelude::*;
use rocarray::with_cpu_checks;
use rocarray_tests::Child;

use crate::fault;

fn checked(test: impl FnOnce() -> rocarray::Result<()>) -> rocarray::Result<()> {
    Device::cpu().scope(|| with_cpu_checks(test))
}

const REVERSE_LINE: u32 = line!();

#[roc_kernel]
fn reverse(sync: bool, fill: usize, out: &mut [u32]) {
    let tile = shared::<[u32; 4]>();
    let i = local_id().x;
    if i < fill - group_id().x {
        tile[i] = i as u32;
    }
    if sync {
        barrier();
    }
    out[global_id().x] = tile[i.saturating_sub(1)] + tile[i];
}

#[test]
fn a_missing_barrier_is_a_race_with_both_lines() -> rocarray::Result<()> {
    checked(|| {
        let mut out = RocArray::zeros(8)?;
        reverse(true, 5, &mut out).launch(Grid::groups(2).of(4))?;
        assert_eq!(out.to_vec()?, [0, 1, 3, 5, 0, 1, 3, 5]);
        reverse(false, 5, &mut out).launch(Grid::groups(2).of(4))?;
        let fault = fault();
        let expected = format!(
            "data race: this read of `shared::<[u32; 4]>()[0]` conflicts with work-item 0's write \
             at {}:{}:9: tile[i]",
            file!(),
            REVERSE_LINE + 7
        );
        assert_eq!((fault.reason(), fault.line()), (&*expected, REVERSE_LINE + 12));
        assert_eq!((fault.global_id().x, fault.failed_items()), (1, 6));
        Ok(())
    })
}

#[test]
fn shared_memory_is_unwritten_in_each_group() -> rocarray::Result<()> {
    checked(|| {
        reverse(true, 4, &mut RocArray::zeros(8)?).launch(Grid::groups(2).of(4))?;
        let fault = fault();
        let expected = "read of unwritten shared memory: nothing in the group has written \
                        `shared::<[u32; 4]>()[3]`";
        assert_eq!((fault.reason(), fault.expression()), (expected, "tile[i]"));
        assert_eq!((fault.global_id().x, fault.failed_items()), (7, 1));
        Ok(())
    })
}

#[derive(Clone, Copy, DeviceStruct)]
struct Cell {
    flag: u8,
    values: [u32; 2],
}

#[test]
fn races_go_by_leaf_and_by_kind_of_access() -> rocarray::Result<()> {
    #[roc_kernel]
    fn access(case: u32, cells: &mut [Cell], m: ViewMut<f32, 2>) {
        let i = global_id().x;
        match (case, i) {
            (0, _) => cells[1].values[i] = cells[1].flag as u32,
            (1, _) => _ = atomic_add(&mut cells[1].values[0], 1),
            (2, 0) | (3, 1) => cells[1].values[1] += 1,
            (2, _) => cells[0] = cells[1],
            (3, _) => atomic_store(&mut cells[1].values[1], 1),
            (4, _) => m[[i, 1]] = m[[i, 0]],
            _ => m[[i, 1]] = m[[1, 1]],
        }
    }
    let races = [
        None,
        None,
        Some("read of `cells[1].values[1]` conflicts with work-item 0's write"),
        Some("read of `cells[1].values[1]` conflicts with work-item 0's atomic write"),
        None,
        Some("write of an element of `m` conflicts with work-item 0's read"),
    ];
    checked(|| {
        let (mut cells, mut m) = (RocArray::zeros(2)?, RocArray::zeros([2, 2])?);
        for (case, race) in (0..).zip(races) {
            access(case, &mut cells, &mut m.slice_mut(s![..;-1, ..])?).launch(2)?;
            match race {
                Some(race) => assert!(fault().reason().contains(race), "case {case}"),
                None => synchronize()?,
            }
        }
        Ok(())
    })
}

#[test]
fn fences_order_groups_and_barriers_do_not() -> rocarray::Result<()> {
    #[roc_kernel]
    fn last_group_sums(fence: u32, parts: &mut [u32], done: &mut [usize]) {
        parts[global_id().x] = 1;
        barrier();
        let mut is_last = false;
        if local_id().x == 0 {
            if fence & 1 != 0 {
                fence_device()
            } else {
                fence_group()
            }
            is_last = atomic_add(&mut done[0], 1) == group_count().x - 1;
            if fence & 2 != 0 { fence_device() } else { fence_group() }
        }
        if barrier_any(is_last) && local_id().x == 1 {
            for i in 1..parts.len() {
                parts[0] += parts[i];
            }
        }
    }
    checked(|| {
        for fence in 0..4 {
            let mut parts = RocArray::zeros(6)?;
            last_group_sums(fence, &mut parts, &mut RocArray::zeros(1)?)
                .launch(Grid::groups(3).of(2))?;
            match fence {
                3 => assert_eq!(parts.to_vec()?[0], 6),
                _ => assert!(fault().reason().starts_with("data race")),
            }
        }
        Ok(())
    })
}

#[test]
fn a_barrier_needs_the_whole_group() -> rocarray::Result<()> {
    #[roc_kernel]
    fn diverge(case: usize) {
        let strays = local_id().x == 2;
        match case {
            0 if strays => return,
            1 if strays => _ = barrier_count(true),
            2 if strays => panic!("no barrier's fault"),
            _ => {}
        }
        for round in 0..2 {
            if round == (case == 3 && strays) as usize {
                barrier();
            }
        }
    }
    let start = "only 3 of the group's 4 work-items reach this barrier: work-item 2";
    let reasons = [
        format!("{start} has returned"),
        format!("{start} waits at {}:{}:32: barrier_count(true)", file!(), line!() - 13),
        "no barrier's fault".to_owned(),
        format!("{start} reaches it in another call or iteration"),
    ];
    checked(|| {
        for (case, reason) in reasons.iter().enumerate() {
            diverge(case).launch(Grid::groups(1).of(4))?;
            assert_eq!(fault().reason(), reason);
        }
        diverge(4).launch(Grid::groups(1).of(4))?;
        synchronize()
    })
}

#[test]
fn the_variable_turns_checks_on() {
    let race = || {
        let launch = || reverse(false, 4, &mut RocArray::zeros(4)?).launch(Grid::groups(1).of(4));
        println!("{:?}", Device::cpu().scope(launch).and_then(|()| synchronize()));
    };
    let cases = [("0", "Ok(())"), ("1", "data race"), ("Yes", "data race"), ("off ", "Ok(())")];
    for (value, expected) in cases {
        let Some(child) = Child::of(race) else { return };
        let stdout = child.env("ROCARRAY_CPU_CHECKS", value).passes().stdout;
        assert!(stdout.contains(expected), "{stdout}");
    }
}
