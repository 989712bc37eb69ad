//! Launches and local variables that are too large for a device.

use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::{Child, require};

const LEN: usize = 30_000;

#[roc_kernel]
fn bump(y: &mut [u32]) {
    y[global_id().x] += 1;
}

#[test]
fn an_endless_launch_is_a_fault_on_the_cpu_and_refused_on_a_gpu() -> Result<()> {
    let mut y = RocArray::<u32>::zeros(4)?;
    let grouped = Grid::groups([1 << 20, 1 << 15, 1 << 15]).of(64);
    for grid in [usize::MAX.into(), (1 << 40).into(), [1 << 20; 3].into(), grouped] {
        let launched = bump(&mut y).launch(grid);
        if y.device().is_cpu() {
            assert_eq!(crate::fault(launched).global_id().x, 4);
        } else {
            let error = launched.unwrap_err();
            assert!(matches!(error, Error::Limit { what: "work-item count", .. }), "{error}");
        }
    }
    synchronize()
}

/// `count` arrays of 120,000 bytes that are alive at once, and that no compiler can remove.
macro_rules! hoard {
    ($name:ident: $($array:ident)*) => {
        #[roc_kernel]
        fn $name(y: &mut [u32]) {
            let written = y[0] as usize;
            $(let mut $array = [0u32; LEN]; $array[written] = 1;)*
            barrier();
            let read = y[1] as usize;
            y[2] = 0 $(+ $array[read])*;
        }
    };
}

hoard!(one: a);
hoard!(two: a b);
hoard!(three: a b c);
hoard!(five: a b c d e);
hoard!(nine: a b c d e f g h i);

#[test]
fn local_arrays_work_or_give_their_size_and_the_limit() -> Result<()> {
    type Kernel = for<'a> fn(&'a mut RocArray<u32>) -> rocarray::Launch<'a>;
    let kernels: [(u32, Kernel); 5] =
        [(1, |y| one(y)), (2, |y| two(y)), (3, |y| three(y)), (5, |y| five(y)), (9, |y| nine(y))];
    for (count, kernel) in kernels {
        let mut y = RocArray::<u32>::zeros(3)?;
        match kernel(&mut y).launch(Grid::groups(1).of(1)) {
            Ok(()) => assert_eq!(y.get(2)?, count),
            Err(Error::Limit { what, value, limit, .. }) if !y.device().is_cpu() => {
                assert!(what.starts_with("local memory"), "{what}");
                assert!(value > limit && value / 120_000 == u64::from(count), "{value}, {limit}");
            }
            // AMD's compiler knows the limit, and gives both figures itself.
            Err(error @ Error::Compile(_)) => {
                let (text, thousands) = (error.to_string(), count * 120);
                assert!(text.contains(&format!("stack frame size ({thousands}")), "{text}");
                assert!(text.contains("exceeds limit ("), "{text}");
            }
            Err(error) => panic!("{count} arrays: {error}"),
        }
    }
    synchronize()
}

#[test]
fn local_memory_that_a_full_card_lacks_is_an_error() {
    require!("emulator");
    let body = || {
        let mut y = RocArray::<u32>::zeros(3).unwrap();
        let error = one(&mut y).launch(Grid::groups(1).of(1024)).unwrap_err();
        assert!(matches!(error, Error::Limit { value: 120_000..121_000, .. }), "{error}");
        one(&mut y).launch(Grid::groups(1).of(1)).unwrap();
        assert_eq!(y.get(2).unwrap(), 1);
    };
    Child::of(body).map(|child| child.env("AMD_CARD_MEMORY_MIB", "96").passes());
}
