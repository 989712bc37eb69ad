//! Ids, shared memory and barriers.

use rocarray::prelude::*;

use crate::fault;

#[test]
fn ids_cover_three_axes() {
    #[roc_kernel]
    fn ids(out: &mut [[Dim3; 6]]) {
        let (id, size) = (global_id(), global_size());
        out[id.x + size.x * (id.y + size.y * id.z)] =
            [id, size, local_id(), group_size(), group_id(), group_count()];
    }
    let mut out = RocArray::zeros(6 * 4 * 6).unwrap();
    ids(&mut out).launch(Grid::covering([5, 4, 5]).of([3, 4, 2])).unwrap();
    for (i, found) in out.to_vec().unwrap().into_iter().enumerate() {
        let [x, y, z] = [i % 6, i / 6 % 4, i / 24];
        let expected =
            [[x, y, z], [6, 4, 6], [x % 3, y, z % 2], [3, 4, 2], [x / 3, 0, z / 2], [2, 1, 3]];
        assert_eq!(found, expected.map(Dim3::from));
    }
}

#[test]
fn barriers_order_shared_memory_and_count_votes() {
    #[roc_kernel]
    fn tree(x: &[u64], out: &mut [[u64; 4]]) {
        let mut tile = shared::<[u64; 96]>();
        let i = local_id().x;
        tile[i] = x[global_id().x];
        let odd = barrier_count(tile[i] % 2 == 1);
        let mut width = 64;
        while width > 0 {
            if i < width && i + width < 96 {
                tile[i] += tile[i + width];
            }
            barrier();
            width /= 2;
        }
        let votes = [barrier_any(global_id().x == 100), barrier_all(global_id().x != 5)];
        if i == 95 {
            out[group_id().x] = [tile[0], odd as u64, votes[0] as u64, votes[1] as u64];
        }
    }
    let (x, mut out) =
        (RocArray::from((0..192).collect::<Vec<u64>>()), RocArray::zeros(2).unwrap());
    tree(&x, &mut out).launch(Grid::groups(2).of(96)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [[4560, 48, 0, 0], [13776, 48, 1, 1]]);
}

#[roc_kernel]
fn mirror(out: &mut [f64]) {
    let (bytes, fixed, reals) = (shared_slice::<u8>(), shared::<u16>(), shared_slice::<f64>());
    let i = local_id().x;
    (bytes[i], reals[i]) = (i as u8, 0.5 * i as f64);
    if i == 0 {
        *fixed = 1000;
    }
    barrier();
    out[i] = (*fixed + bytes[bytes.len() - 1 - i] as u16) as f64 + reals[0..][reals.len() - 1 - i];
}

#[test]
fn each_shared_slice_is_its_own_and_is_checked() {
    let mut out = RocArray::zeros(4).unwrap();
    mirror(&mut out).shared_len(3).launch(Grid::groups(1).of(3)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1003.0, 1001.5, 1000.0, 0.0]);
    let fault = fault(mirror(&mut out).shared_len(3).launch(Grid::groups(1).of(4)));
    assert_eq!(fault.reason(), "index out of bounds: the len is 3 but the index is 3");
}

#[test]
fn shared_memory_needs_a_length_within_the_limit() {
    let (mut out, grid) = (RocArray::zeros(4).unwrap(), Grid::groups(1).of(3));
    let missing = mirror(&mut out).launch(grid).unwrap_err().to_string();
    assert!(missing.contains(".shared_len(n)"), "{missing}");
    let limit = Device::current().unwrap().limits().shared_bytes;
    for (len, bytes) in [(1 << 20, (9 << 20) + 16), (usize::MAX, usize::MAX)] {
        let error = mirror(&mut out).shared_len(len).launch(grid).unwrap_err().to_string();
        assert!(
            error.contains(&bytes.to_string()) && error.contains(&limit.to_string()),
            "{error}"
        );
    }
}

#[test]
fn a_tile_may_take_all_that_every_device_has() {
    #[roc_kernel]
    fn big(out: &mut [u32]) {
        let (tile, i) = (shared::<[[u32; 256]; 64]>(), local_id().x);
        for row in tile.iter_mut() {
            row[i] = i as u32;
        }
        barrier();
        out[i] = tile[i % 64][255 - i];
    }
    let mut out = RocArray::zeros(256).unwrap();
    big(&mut out).launch(Grid::groups(1).of(256)).unwrap();
    assert_eq!(out.to_vec().unwrap(), (0..256).rev().collect::<Vec<_>>());
}

#[test]
fn the_last_group_sees_what_the_others_fenced() {
    #[roc_kernel]
    fn total(parts: &mut [u32], state: &mut [u32]) {
        atomic_store(&mut parts[group_id().x], group_id().x as u32 + 1);
        fence_device();
        if atomic_add(&mut state[0], 1) as usize == group_count().x - 1 {
            fence_device();
            for part in parts.iter() {
                state[1] += atomic_load(part);
            }
        }
    }
    let (mut parts, mut state) = (RocArray::zeros(100).unwrap(), RocArray::zeros(2).unwrap());
    total(&mut parts, &mut state).launch(Grid::groups(100).of(1)).unwrap();
    assert_eq!(state.to_vec().unwrap(), [100, 5050]);
}
