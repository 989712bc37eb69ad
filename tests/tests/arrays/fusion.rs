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

/// Otherwise each position of the view would reduce a whole row again.
#[test]
fn a_reduction_under_a_reshape_a_pad_or_windows_runs_once_into_a_temporary() {
    alone(|| {
        let x = RocArray::<i32>::ones([40, 100]).unwrap();
        let mut out = RocArray::<i32>::zeros([4000]).unwrap();
        let mut check = |expr: Expr<'_, i32>, expected: i32| {
            let count = allocations(|| out.assign(expr.reshape([4000])).unwrap());
            assert_eq!((count, out.sum().unwrap()), (1, expected.into()));
        };
        check(&x + x.max_axis(1).insert_axis(1), 8000);
        // A division can fail, so only what is used may be computed.
        let part = x.at(s![.., 2..]) / 1;
        check((&part + part.max_axis(1).insert_axis(1)).pad(1, 1, 1, 0), 7840);
        check(x.max_axis(1).pad(0, 1980, 1980, 2), 7960);
        check(x.max_axis(1).at(s![..29]).windows(0, 10).broadcast([20, 20, 10]), 4000);
    });
}

#[test]
fn a_long_chain_of_reshapes_is_planned_in_pieces() -> rocarray::Result<()> {
    let x = RocArray::from(Vec::from_iter(0..144i64)).reshape([12, 12])?;
    let chain = |rounds| (0..rounds).fold(&x / 1, |e, _| e.t().reshape([8, 18]) + 1);
    assert_eq!(chain(60).sum()?, 143 * 72 + 60 * 144);
    let refused = chain(60).at(s![1..]).sum().unwrap_err().to_string();
    assert!(refused.contains("too many reshapes") && refused.contains(file!()), "{refused}");
    Ok(())
}
