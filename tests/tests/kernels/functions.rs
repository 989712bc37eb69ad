//! Functions as parameters of kernels.

use rocarray::prelude::*;
use rocarray::{Result, RocFn};

use crate::fault;

#[roc_kernel]
fn apply<T: Element, F: Fn(T) -> T>(f: F, y: &mut [T]) {
    let i = global_id().x;
    y[i] = f(y[i]);
}

#[test]
fn one_kernel_runs_whichever_function_it_is_given() -> Result<()> {
    let steps: [RocFn<(i32,), i32>; 2] = [roc_fn!(|x: i32| x * 3), roc_fn!(|x: i32| x - 1)];
    let mut y = RocArray::from(&[1, 2]);
    for step in steps.into_iter().cycle().take(4) {
        apply(step, &mut y).launch(2)?;
    }
    assert_eq!(y.to_vec()?, [5, 14]);
    Ok(())
}

#[test]
fn functions_pass_on_to_device_functions_and_wave_operations() -> Result<()> {
    #[roc_device]
    fn twice(f: &impl Fn(u32) -> u32, x: u32) -> u32 {
        f(f(x))
    }
    #[roc_kernel]
    fn fold(map: impl Fn(u32) -> u32, y: &mut [u32], combine: impl Fn(u32, u32) -> u32) {
        let i = global_id().x;
        y[i] = wave_reduce(twice(&map, y[i]), combine);
    }
    let mut y = RocArray::from(&[1, 5, 2, 3]);
    fold(roc_fn!(|x: u32| x + 10), &mut y, roc_fn!(|a: u32, b: u32| a.max(b)))
        .launch(Grid::groups(1).of(4))?;
    assert_eq!(y.to_vec()?, [25; 4]);
    Ok(())
}

#[test]
fn a_fault_in_a_function_names_its_line_and_the_kernel() {
    let (divide, line) = (roc_fn!(|x: i32| 10 / x), line!());
    let fault = fault(apply(divide, &mut RocArray::from(&[1, 0])).launch(2));
    assert_eq!((fault.kernel(), fault.line(), fault.global_id().x), ("apply", line, 1));
    assert_eq!(fault.reason(), "attempt to divide by zero");
}
