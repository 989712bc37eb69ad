use rocarray::prelude::*;

macro_rules! unmarked {
    () => { 1 };
}

#[roc_device]
macro_rules! forever {
    ($x:expr) => { forever!($x + 1) };
}

#[roc_kernel]
fn needs_the_attribute(y: &mut [u32]) {
    y[0] = unmarked!();
}

#[roc_kernel]
fn never_ends(y: &mut [u32]) {
    y[0] = forever!(1);
}

#[roc_kernel]
fn matches_no_rule(y: &mut [u32]) {
    y[0] = forever!(1, 2);
}

#[roc_device]
fn shadows(i: u32) -> u32 {
    macro_rules! first {
        () => { i };
    }
    let i = i + 1;
    first!() + i
}

fn main() {
    let mut total = unmarked!();
    let _ = roc_fn!(|x: u32| {
        total += x;
        x
    });
    total += 1;
    println!("{total}");
}
