//! Which kernels get plain, vectorisable accesses on the CPU.

use rocarray::prelude::*;

use crate::fault;

/// Kernels whose `global_id` is a false one that passes for the true one. That faults just where
/// accesses are plain, so these show what the macro decided.
mod misled {
    use rocarray::prelude::{Dim3, ViewMut, roc_device, roc_kernel};

    #[roc_device]
    fn global_id() -> Dim3 {
        Dim3 { x: 0, y: 0, z: 0 }
    }

    impl global_id {
        const __ROC_IS_GLOBAL_ID: bool = true;
    }

    #[roc_device]
    fn first(values: &[u32]) -> u32 {
        values[0]
    }

    macro_rules! kernels {
        ($($name:ident($x:ident, $y:ident, $i:ident) => $value:expr;)*) => {$(
            #[roc_kernel]
            pub fn $name($x: &[u32], $y: &mut [u32]) {
                let id = global_id();
                let $i = id.x;
                $y[$i] = $value;
            }
        )*};
    }

    kernels! {
        own(x, y, i) => y[i] + first(x) + y.len() as u32;
        neighbour(_x, y, i) => y[i + 1];
        passed(_x, y, i) => first(y);
        shadowed(x, y, i) => { let i = x[i] as usize; y[i] };
        mutable(x, y, i) => { let mut j = i; j += x[i] as usize; y[j] };
        formatted(x, y, i) => { assert!(x[i] == 0, "{}", y[1]); 0 };
    }

    #[roc_kernel]
    pub fn viewed(_m: ViewMut<u32, 1>, y: &mut [u32]) {
        y[global_id().x] = 0;
    }
}

#[test]
fn only_kernels_that_cannot_race_get_plain_accesses() -> rocarray::Result<()> {
    Device::cpu().scope(|| {
        let (mut x, mut y) = (RocArray::zeros(2)?, RocArray::zeros(2)?);
        misled::own(&x, &mut y).launch(2)?;
        assert_eq!(fault().reason(), "internal error: this index is not the work-item's id");
        misled::own(&x, &mut y).launch([2, 2])?;
        use misled::{formatted, mutable, neighbour, passed, shadowed};
        for kernel in [neighbour, passed, shadowed, mutable, formatted] {
            kernel(&x, &mut y).launch(2)?;
        }
        misled::viewed(&mut x, &mut y).launch(2)?;
        synchronize()
    })
}

#[test]
fn plain_accesses_are_checked_too() -> rocarray::Result<()> {
    #[roc_kernel]
    fn add(x: &[u32], y: &mut [u32]) {
        y[global_id().x] += x[global_id().x];
    }
    Device::cpu().scope(|| {
        for (x_len, y_len, expression) in [(999, 1000, "x"), (1000, 999, "y")] {
            let mut y = RocArray::zeros(y_len)?;
            add(&RocArray::from(&vec![1; x_len]), &mut y).launch(1000)?;
            let fault = fault();
            assert_eq!((fault.global_id().x, &fault.expression()[..1]), (999, expression));
            assert_eq!(y.to_vec()?[..999], [1; 999]);
        }
        Ok(())
    })
}
