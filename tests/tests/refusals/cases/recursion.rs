use rocarray::prelude::*;

#[roc_device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[roc_device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

fn main() {}
