//! What a block allocates, and what happens when it cannot.

use rocarray::prelude::*;
use rocarray::{Error, Pool, fuse};
use rocarray_tests::{alone, require};

const MIB: usize = 1 << 20;

fn pool() -> Pool {
    Device::current().unwrap().pool()
}

#[roc_kernel]
fn halve(x: &mut [i32]) {
    x[global_id().x] /= 2;
}

#[test]
fn a_temporary_never_exists_even_if_it_is_in_scope_at_a_kernel_and_at_a_read() {
    require!("gpu");
    alone(|| {
        let x = RocArray::from(vec![1i32; 1000]);
        let total = fuse(|| {
            let table = (x.insert_axis(1)? + &x).eval()?;
            let mut rows = table.max_axis(1).eval()?;
            halve(&mut rows).launch(1000)?;
            rows.get(999)
        });
        assert_eq!(total.unwrap(), 1);
        assert!(pool().stats().peak < MIB, "{:?}", pool().stats());
    });
}

#[test]
fn replacing_many_arrays_and_uploading_many_takes_little_more_than_without_a_block() {
    require!("gpu");
    alone(|| {
        let mut all: Vec<_> = (0..16).map(|_| RocArray::<u8>::zeros(MIB).unwrap()).collect();
        fuse(|| {
            all.iter_mut().for_each(|x| *x = x.clone());
            Ok(())
        })
        .unwrap();
        assert!(pool().stats().peak <= 24 * MIB, "{:?}", pool().stats());
        let (host, mut last) = (vec![7u8; 8 * MIB], RocArray::<u8>::zeros([30, 8]).unwrap());
        fuse(|| {
            (0..30).try_for_each(|row| last.assign_at(s![row], RocArray::from(&host).at(s![..8])))
        })
        .unwrap();
        assert_eq!(last.to_vec().unwrap(), [7; 240]);
        assert!(pool().stats().peak <= 100 * MIB, "{:?}", pool().stats());
    });
}

#[test]
fn a_lack_of_memory_comes_from_the_block_and_from_each_use_of_what_it_left_unwritten() {
    require!("gpu");
    alone(|| {
        let (mut stale, mut fine) = (RocArray::from(&[1u8; 4]), RocArray::from(&[2u8; 4]));
        pool().set_limit(pool().stats().reserved + 4 * MIB);
        let mut large = None;
        let error = fuse(|| {
            let zeros = large.insert(RocArray::<u8>::zeros([4 * MIB, 4])?);
            stale.assign(zeros.at(s![5]))?;
            fine.assign(&RocArray::from(&[3u8; 4]))
        });
        let is_lack = |error: Error| matches!(error, Error::OutOfMemory { .. });
        assert!(is_lack(error.unwrap_err()));
        let large = large.unwrap();
        for _ in 0..2 {
            assert!(
                is_lack(large.get([0, 0]).unwrap_err()) && is_lack(stale.to_vec().unwrap_err())
            );
            assert!(is_lack(fuse(|| stale.to_device(stale.device())).unwrap_err()));
        }
        assert_eq!(fine.to_vec().unwrap(), [3; 4]);
        stale.assign(&fine).unwrap();
        assert_eq!(stale.to_vec().unwrap(), [3; 4]);
    });
}
