use rocarray::prelude::*;

#[roc_device]
fn even(n: u32) -> bool {
    n == 0 || odd(n - 1)
}

#[roc_device]
fn odd(n: u32) -> bool {
    n != 0 && even(n - 1)
}

fn main() {}
