//! What clears an array's marks, and what does not.

use rocarray::Result;
use rocarray::prelude::*;
use rocarray::random::Rng;

use crate::support::*;

type Write = fn(&mut RocArray<u32>) -> Result<()>;

/// The faults that a new thread gets from six spoiled elements after `write`.
fn faults_after(write: Write) -> Vec<String> {
    let mut x = array(6, 7);
    fail(&mut x, 1).launch(1).unwrap();
    assert_eq!(reasons(synchronize()), ["tag 1"]);
    let _ = write(&mut x);
    let _ = synchronize();
    elsewhere(|| reasons(x.to_vec()))
}

#[roc_kernel]
fn guarded(out: &mut [u32], len: u32) {
    let i = global_id().x as u32;
    if i >= len {
        return;
    }
    if i & 1 == 0 {
        out[i as usize] = 1;
    } else {
        out[i as usize] = 2;
    }
}

#[roc_kernel]
fn only_even(out: &mut [u32]) {
    let i = global_id().x;
    if i & 1 == 0 {
        out[i] = 1;
    }
}

#[roc_kernel]
fn rows(out: &mut [u32], width: usize) {
    let id = global_id();
    if id.x < 3 && id.y < 2 {
        out[id.y * width + id.x] = 1;
    }
}

#[roc_kernel]
fn cells(out: ViewMut<u32, 2>) {
    out[[global_id().y, global_id().x]] = 1;
}

#[roc_kernel]
fn look_up(ids: &[u32], out: &mut [u32]) {
    let i = global_id().x;
    out[i] = [4, 5, 6][ids[i] as usize];
}

#[roc_kernel]
fn leaves_early(ids: &[u32], out: &mut [u32]) {
    for &id in ids {
        if id == 9 {
            return;
        }
    }
    out[global_id().x] = 1;
}

#[test]
fn overwriting_every_element_clears_the_marks() {
    let writes: [Write; 15] = [
        |x| x.assign(0),
        |x| x.slice_mut(s![..;-1])?.assign(&array(6, 1) * 2),
        |x| x.copy_from_slice(&[1; 6]),
        |x| x.slice_mut(s![..;-1])?.copy_from_slice(&[1; 6]),
        |x| PinnedArray::zeros(6)?.copy_to(x),
        |x| Rng::new(1).fill_integers(0..9, x),
        |x| Graph::capture(|| x.assign(1))?.launch(),
        |x| fill(x, 1).launch(6),
        |x| Graph::capture(|| fill(x, 1).launch(6))?.launch(),
        |x| copy(&array(6, 1), x).on(&Stream::new()?).launch(6),
        |x| guarded(x, 6).launch(Grid::covering(6).of(64)),
        |x| rows(x, 3).launch([8, 8]),
        |x| cells(&mut x.view_mut().reshape([2, 3])?).launch([3, 2]),
        |x| cells(&mut x.view_mut().reshape([2, 3])?.permute_mut([1, 0])?).launch([2, 3]),
        |x| look_up(&array(6, 2), x).launch(6),
    ];
    for (number, write) in writes.into_iter().enumerate() {
        assert_eq!(faults_after(write), NONE, "write {number}");
    }
}

#[test]
fn a_write_that_leaves_or_reads_old_values_keeps_the_marks() {
    let writes: [Write; 18] = [
        |x| x.set(0, 1),
        |x| x.slice_mut(s![1..])?.assign(0),
        |x| x.update(|x| x * 0),
        |x| x.assign(&array(5, 1)),
        |x| x.assign(&x.clone()),
        |x| Graph::capture(|| x.assign(1)).map(drop),
        |x| Graph::capture(|| fill(x, 1).launch(6)).map(drop),
        |x| {
            let mut old = array(6, 0);
            let shift = || copy(x, &mut old).launch(6).and(fill(x, 1).launch(6));
            Graph::capture(shift)?.launch().and_then(|()| x.assign(&old))
        },
        |x| fill(x, 1).launch(0),
        |x| fill(x, 1).launch(5),
        |x| fill(&mut x.slice_mut(s![..5])?, 1).launch(5),
        |x| fill(x, 1).launch(Grid::groups(1).of(1 << 20)),
        |x| mix(x, 1).launch(6),
        |x| guarded(x, 5).launch(6),
        |x| only_even(x).launch(6),
        |x| rows(x, 2).launch([8, 8]),
        |x| cells(&mut x.view_mut().reshape([2, 3])?).launch([2, 2]),
        |x| leaves_early(&array(1, 9), x).launch(6),
    ];
    for (number, write) in writes.into_iter().enumerate() {
        assert_eq!(faults_after(write), ["tag 1"], "write {number}");
    }
}

#[test]
fn a_kernel_that_fails_to_overwrite_keeps_the_old_marks_beside_its_own() {
    let faults = faults_after(|x| look_up(&array(6, 3), x).launch(6));
    assert_eq!(faults, ["tag 1", "index out of bounds: the len is 3 but the index is 3"]);
}

#[test]
fn a_product_and_a_pinned_array_can_be_overwritten() {
    let (mut x, mut host) = (array(4, 7), PinnedArray::zeros(4).unwrap());
    fail(&mut x, 1).launch(1).and_then(|()| host.copy_from(&x)).unwrap();
    let mut product = x.cast::<f32>().eval().unwrap().reshape([2, 2]).unwrap();
    let ones = RocArray::ones([2, 2]).unwrap();
    rocarray::linalg::matmul_into(&ones, &ones, &mut product).unwrap();
    host.copy_from_slice(&[1; 4]).unwrap();
    elsewhere(|| {
        assert_eq!(product.to_vec().unwrap(), [2.0; 4]);
        assert_eq!(host.as_slice().unwrap(), [1; 4]);
    });
    assert_eq!(reasons(synchronize()), ["tag 1"]);
}
