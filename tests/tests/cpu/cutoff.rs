//! A launch that is far too large stops soon after its first fault.

use rocarray::Result;
use rocarray::prelude::*;

use crate::fault;
use crate::workload::{bump, bump_in_step};

#[roc_kernel]
fn fill(out: ViewMut<u32, 3>) {
    let id = global_id();
    out[[id.z, id.y, id.x]] = 1;
}

#[roc_kernel]
fn fail_at(first: [usize; 2], second: [usize; 2]) {
    let id = global_id();
    assert!(id.x != first[0] || id.y != first[1]);
    assert!(id.x != second[0] || id.y != second[1]);
}

#[track_caller]
fn stops_at(launched: Result<()>, [x, y, z]: [usize; 3]) -> String {
    launched.unwrap();
    let fault = fault();
    assert_eq!((fault.global_id(), fault.stopped_early()), (Dim3 { x, y, z }, true), "{fault}");
    fault.to_string()
}

#[test]
fn an_oversized_launch_gives_its_lowest_fault_and_a_lower_bound() -> Result<()> {
    const HUGE: usize = u32::MAX as usize;
    Device::cpu().scope(|| {
        let mut y = RocArray::<u32>::zeros(4)?;
        let text = stops_at(bump(&mut y).launch(usize::MAX), [4, 0, 0]);
        assert!(text.contains("\n  at least "), "{text}");
        assert!(text.contains(" more work-items failed; the launch stopped early\n"), "{text}");
        stops_at(rocarray::with_cpu_checks(|| bump(&mut y).launch(usize::MAX)), [4, 0, 0]);
        stops_at(bump(&mut y).launch(Grid::groups(HUGE).of(256)), [4, 0, 0]);
        stops_at(bump_in_step(&mut y).launch(Grid::groups(HUGE).of(8)), [4, 0, 0]);

        let mut out = RocArray::<u32>::zeros([2, 3, 4])?;
        stops_at(fill(&mut out).launch([HUGE, HUGE]), [4, 0, 0]);
        stops_at(fill(&mut out).launch([4, HUGE, 2]), [0, 3, 0]);
        stops_at(fill(&mut out).launch([4, 3, 1 << 60]), [0, 0, 2]);
        stops_at(fill(&mut out).launch(Grid::groups([2, HUGE]).of([2, 8])), [0, 3, 0]);
        Ok(())
    })
}

#[test]
fn one_failed_work_item_stops_it_and_lower_ones_are_still_found() {
    Device::cpu().scope(|| {
        let text = stops_at(fail_at([70_000, 0], [0, 1]).launch(usize::MAX), [70_000, 0, 0]);
        assert!(text.contains("the launch stopped early, so more might have failed"), "{text}");
        // The first group fails in its last row, and a much later one in its first.
        let grid = Grid::groups([1 << 16, 1 << 30]).of([2, 4]);
        stops_at(fail_at([0, 3], [1001, 0]).launch(grid), [1001, 0, 0]);
    });
}

#[test]
fn little_runs_after_an_early_fault() {
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for len in [4, 50_000] {
        let failed = alone.install(|| {
            let mut y = Device::cpu().scope(|| RocArray::<u32>::zeros(len)).unwrap();
            bump(&mut y).launch(usize::MAX).unwrap();
            let counted = fault().failed_items();
            bump(&mut y).launch(Grid::groups(1 << 30).of(64)).unwrap();
            counted.max(fault().failed_items()) as usize
        });
        assert!(failed <= 1024 + len / 8, "{failed} failed after {len}");
    }
}

#[test]
fn a_launch_of_ordinary_size_counts_exactly() -> Result<()> {
    let mut y = Device::cpu().scope(|| RocArray::<u32>::zeros(10))?;
    bump(&mut y).launch(1 << 20)?;
    let fault = fault();
    assert_eq!((fault.failed_items(), fault.stopped_early()), ((1 << 20) - 10, false));
    assert!(fault.to_string().contains("\n  1048565 more work-items failed\n"), "{fault}");
    Ok(())
}
