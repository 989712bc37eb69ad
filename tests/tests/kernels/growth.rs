//! Kernels that are very long or deeply nested once their calls are inlined.
//!
//! Nothing here is timed. The sizes are such that a pass which is quadratic takes minutes, and one
//! which recurses on operands or on nesting overflows the small stack.

use rocarray::prelude::*;
use rocarray::{Launch, Result, Target};
use rocarray_tests::has;

/// Enough work-items that a launch proves its checks from its arguments.
const LARGE: usize = 1 << 18;

fn on_small_stack(test: fn() -> Result<()>) -> Result<()> {
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap();
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// How many checks are left in a large launch.
fn checks_left(launch: Launch<'_>) -> Result<usize> {
    Ok(launch.source(LARGE, &Target::new("gfx942")?)?.matches("{ site = ").count())
}

/// Defines functions that each call the one before twice, so that the last stands for 2^n calls.
macro_rules! doubling {
    ($previous:ident) => {};
    ($previous:ident $name:ident $($rest:ident)*) => {
        #[roc_device]
        fn $name(i: usize, step: &impl Fn(usize) -> Option<usize>) -> Option<usize> {
            $previous($previous(i, step)?, step)
        }
        doubling!($name $($rest)*);
    };
}

#[roc_device]
fn once(i: usize, step: &impl Fn(usize) -> Option<usize>) -> Option<usize> {
    step(i)
}

doubling!(once t1 t2 t3 t4 t5 t6 t7 t8 t9 t10 t11 times_4096);

/// As `doubling`, without any branch.
macro_rules! straight {
    ($previous:ident) => {};
    ($previous:ident $name:ident $($rest:ident)*) => {
        #[roc_device]
        fn $name(i: usize, step: &impl Fn(usize) -> usize) -> usize {
            $previous($previous(i, step), step)
        }
        straight!($name $($rest)*);
    };
}

#[roc_device]
fn single(i: usize, step: &impl Fn(usize) -> usize) -> usize {
    step(i)
}

straight!(single s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 s12 steps_8192 s14 s15 steps_65536);
straight!(steps_65536 s17 s18 s19 s20 s21 s22 s23 steps_2_to_the_24);

#[test]
fn thousands_of_checks_are_proved_exactly_when_they_hold() -> Result<()> {
    #[roc_kernel]
    fn read_run(y: &mut [u32]) {
        let end = steps_8192(global_id().x, &|i| {
            let _ = y[i];
            i + 1
        });
        y[global_id().x] = end as u32;
    }
    on_small_stack(|| {
        assert_eq!(checks_left(read_run(&mut RocArray::zeros(LARGE + 8191)?))?, 0);
        assert_eq!(checks_left(read_run(&mut RocArray::zeros(LARGE + 8190)?))?, 1);
        Ok(())
    })
}

#[test]
fn thousands_of_guards_each_prove_their_access() -> Result<()> {
    #[roc_kernel]
    fn accesses(x: &[u32], y: &mut [usize]) {
        let id = global_id().x;
        y[id] = steps_8192(id, &|i| if i < x.len() { i + x[i] as usize } else { i + 1 });
    }
    on_small_stack(|| {
        let x = RocArray::zeros(100_000)?;
        assert_eq!(checks_left(accesses(&x, &mut RocArray::zeros(LARGE)?))?, 0);
        Ok(())
    })
}

#[test]
fn a_long_chain_of_operands_is_followed_to_its_end() -> Result<()> {
    #[roc_kernel]
    fn far(x: &[u8], y: &mut [u8]) {
        let i = global_id().x;
        y[i] = x[steps_65536(i, &|i| i + 1)];
    }
    on_small_stack(|| {
        let mut y = RocArray::zeros(LARGE)?;
        assert_eq!(checks_left(far(&RocArray::zeros(LARGE + 65536)?, &mut y))?, 0);
        assert_eq!(checks_left(far(&RocArray::zeros(LARGE + 65535)?, &mut y))?, 1);
        Ok(())
    })
}

#[test]
fn thousands_of_early_returns_between_wave_operations() -> Result<()> {
    #[roc_kernel]
    fn search(x: &[u32], y: &mut [usize]) {
        let step = |i: usize| if wave_any(*x.get(i)? == 7) { None } else { Some(i + 1) };
        y[global_id().x] = times_4096(global_id().x, &step).unwrap_or(0);
    }
    on_small_stack(|| {
        let (x, mut y) = (RocArray::zeros(5000)?, RocArray::zeros(64)?);
        let source = search(&x, &mut y).source(Grid::groups(1).of(64), &Target::new("sm_90")?)?;
        assert!(source.matches("roc::ballot(mask").count() >= 4096);
        Ok(())
    })
}

macro_rules! arms {
    ($($n:literal)*) => {
        /// The square of `x`, if that is one of the 32 numbers from `first`.
        #[roc_device]
        fn arms(x: u32, first: u32, rest: impl Fn(u32) -> u32) -> u32 {
            $(if x == first + $n { (first + $n) * (first + $n) } else)* { rest(first + 32) }
        }
    };
}

arms!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

#[test]
#[allow(clippy::redundant_closure, reason = "each closure is one more inlined call")]
fn a_chain_of_320_else_ifs_compiles_and_runs() -> Result<()> {
    #[roc_device]
    fn arms_64(x: u32, first: u32, rest: impl Fn(u32) -> u32) -> u32 {
        arms(x, first, |next| arms(x, next, |next| rest(next)))
    }
    #[roc_kernel]
    fn squares(y: &mut [u32]) {
        let x = global_id().x as u32;
        let last = |first: u32| arms_64(x, first, |next| arms_64(x, next, |_| 1));
        let middle = |first: u32| arms_64(x, first, |next| arms_64(x, next, |next| last(next)));
        y[x as usize] = arms_64(x, 0, |next| middle(next));
    }
    on_small_stack(|| {
        squares(&mut RocArray::zeros(1)?).source(1, &Target::new("gfx942")?).map(drop)
    })?;
    let mut y = RocArray::zeros(321)?;
    squares(&mut y).launch(321)?;
    assert!(y.to_vec()?.into_iter().eq((0..320).map(|x| x * x).chain([1])));
    for (compiler, target) in [("hiprtc", "gfx942"), ("nvrtc", "sm_90")] {
        if has(compiler) {
            squares(&mut y).compile(321, &Target::new(target)?)?;
        }
    }
    Ok(())
}

#[test]
fn both_sides_of_an_assignment_may_share_an_index() -> Result<()> {
    // The right side runs first but is lowered second, so the left uses the later temporary.
    #[roc_kernel]
    fn shifted(x: &[u32], y: &mut [u32]) {
        let i = global_id().x;
        y[i + 1] += x[i + 1];
    }
    let (x, mut y) = (RocArray::zeros(LARGE + 1)?, RocArray::zeros(LARGE + 1)?);
    assert_eq!(checks_left(shifted(&x, &mut y))?, 0);
    Ok(())
}

#[test]
fn a_let_else_may_diverge_through_a_match() -> Result<()> {
    #[roc_kernel]
    fn doubled(x: &[u32], y: &mut [u32]) {
        let i = global_id().x;
        let Some(&value) = x.get(i) else {
            match i % 2 == 0 {
                true => return,
                false => {
                    y[i] = 9;
                    return;
                }
            }
        };
        y[i] = 2 * value;
    }
    let mut y = RocArray::zeros(4)?;
    doubled(&RocArray::from(&[1, 2]), &mut y).launch(4)?;
    assert_eq!(y.to_vec()?, [2, 4, 0, 9]);
    Ok(())
}

#[test]
fn a_kernel_past_the_size_limit_is_refused() -> Result<()> {
    #[roc_kernel]
    fn chase(x: &[usize], y: &mut [usize]) {
        y[0] = steps_2_to_the_24(0, &|i| x[i]);
    }
    on_small_stack(|| {
        let error = chase(&RocArray::zeros(1)?, &mut RocArray::zeros(1)?).launch(1).unwrap_err();
        assert!(error.to_string().contains("over 2000000 expressions"), "{error}");
        Ok(())
    })
}

/// Defines functions that each call the one before, and add 1.
macro_rules! nested {
    ($previous:ident) => {};
    ($previous:ident $name:ident $($rest:ident)*) => {
        #[roc_device]
        fn $name(x: u32) -> u32 {
            $previous(x) + 1
        }
        nested!($name $($rest)*);
    };
}

#[roc_device]
fn n0(x: u32) -> u32 {
    x
}

nested!(n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10 n11 n12 n13 n14 n15 n16 n17 n18 n19 n20 n21 n22
    n23 n24 n25 n26 n27 n28 n29 n30 n31 n32 n33 n34 n35 n36 n37 n38 n39 n40 n41 n42 n43 n44 n45);

/// Defines a function that is one long sum, whose terms double for each token in the brackets.
macro_rules! sum {
    (@ $x:ident $($terms:tt)*) => {
        #[roc_device]
        fn sum($x: u32) -> u32 {
            $x $($terms)*
        }
    };
    ($x:ident [] $($terms:tt)*) => { sum!(@ $x $($terms)*); };
    ($x:ident [$_:tt $($more:tt)*] $($terms:tt)*) => { sum!($x [$($more)*] $($terms)* $($terms)*); };
}

sum!(x [2 4 8 16 32 64 128 256 512] + x);

#[test]
fn deep_calls_and_deep_expressions_need_little_stack() -> Result<()> {
    #[roc_kernel]
    fn deep(y: &mut [u32]) {
        (y[0], y[1]) = (n45(y[0]), sum(y[1]));
    }
    on_small_stack(|| {
        let mut y = RocArray::from(&[1, 2]);
        deep(&mut y).launch(1)?;
        assert_eq!(y.to_vec()?, [46, 1026]);
        Ok(())
    })
}

#[test]
fn recursion_through_a_trait_is_refused() -> Result<()> {
    #[roc_device]
    trait Count {
        fn count(self) -> u32;
    }
    #[roc_device]
    impl Count for u32 {
        fn count(self) -> u32 {
            if self == 0 { 0 } else { (self - 1).count() + 1 }
        }
    }
    #[roc_kernel]
    fn counts(y: &mut [u32]) {
        y[0] = y[0].count();
    }
    on_small_stack(|| {
        let error = counts(&mut RocArray::zeros(1)?).launch(1).unwrap_err();
        assert!(error.to_string().contains("cannot recurse"), "{error}");
        Ok(())
    })
}
