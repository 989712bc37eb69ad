//! What an expression allocates and compiles.

use rocarray::Operand;
use rocarray::prelude::*;
use rocarray_tests::{Child, Random, TempDir, alone, require};

/// How many allocations `body` makes on the device.
fn allocations(body: impl FnOnce()) -> u64 {
    let pool = Device::current().unwrap().pool();
    let before = pool.stats().allocations;
    body();
    pool.stats().allocations - before
}

#[test]
fn an_expression_makes_no_temporaries() {
    alone(|| {
        let [x, mut y] = [(); 2].map(|()| RocArray::from(&[3.0f32; 5000]));
        assert_eq!(allocations(|| y.update(|y| (y * y + &x * &x).sqrt() * 0.5).unwrap()), 0);
        assert_eq!(y.get(4999).unwrap(), 18f32.sqrt() * 0.5);
    });
}

#[test]
fn softmax_is_one_kernel_and_lengths_and_scalars_compile_nothing() {
    require!("gpu");
    let dump = TempDir::new();
    let child = Child::of(|| {
        for (len, scalar) in [(1, 2.0f32), (7, 0.0), (1024, 1.0), (4099, -1.0), (300_000, 2.0)] {
            let x = RocArray::from(vec![1.0f32; len + 1]);
            for x in [x.slice(s![1..]).unwrap(), x.slice(s![..-1]).unwrap()] {
                assert_eq!((&x * scalar + 2.0).to_vec().unwrap(), vec![scalar + 2.0; len]);
                assert_eq!((&x * scalar).sum().unwrap(), scalar * len as f32);
            }
        }
        for len in [2, 37, 1024] {
            let m = RocArray::from(vec![1.0f32; 3 * len]).reshape([3, len]).unwrap();
            let e = (&m - m.max_axis(1).insert_axis(1)).exp();
            let softmax = &e / e.sum_axis(1).insert_axis(1);
            assert_eq!(
                allocations(|| assert_eq!(softmax.to_vec().unwrap()[1], 1.0 / len as f32)),
                1
            );
        }
    });
    if let Some(child) = child {
        child.env("ROCARRAY_DUMP_DIR", dump.path()).passes();
        assert_eq!(std::fs::read_dir(dump.path()).unwrap().count(), 3);
    }
}

/// A launch that is repeated must follow its arrays and scalars, and notice every other change.
#[test]
fn expressions_that_differ_only_slightly_are_not_confused() -> rocarray::Result<()> {
    let hosts: [Vec<i32>; 2] = [(0..2050).collect(), (0..2050).map(|k| k * k % 97).collect()];
    let arrays = hosts.each_ref().map(RocArray::from);
    let random = &mut Random(1);
    for _ in 0..300 {
        let [a, b, i, j, shared] = [(); 5].map(|()| random.below(2));
        let [s, t] = [(); 2].map(|()| random.below(9) as i32);
        let (x, y) = (arrays[a].slice(s![i..i + 2048])?, arrays[b].slice(s![j..j + 2048])?);
        let factor = s.into_expr();
        let term = if shared == 1 { factor.clone() } else { t.into_expr() };
        let t = if shared == 1 { s } else { t };
        let expected: Vec<_> =
            (0..2048).map(|k| hosts[a][i + k] * s - hosts[b][j + k] + t).collect();
        assert_eq!((x * factor - y + term).to_vec()?, expected);
    }
    Ok(())
}
