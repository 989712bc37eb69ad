// What `std` and other crates have, and devices lack.

use rocarray::prelude::*;

mod rand {
    pub fn random<T: Default>() -> T {
        T::default()
    }
}

#[roc_kernel]
fn collects(x: &[f32], out: &mut [f32]) {
    let squares = x.iter().map(|x| x * x).collect::<Vec<_>>();
    out[0] = squares.iter().sum();
}

#[roc_kernel]
fn peeks(x: &[u32], out: &mut [u32]) {
    out[0] = x.iter().peekable().map(|x| x + 1).sum();
}

#[roc_kernel]
fn copies(x: &[u32], out: &mut [u32]) {
    let mut window = x[..3].to_vec();
    window.sort_unstable();
    out[0] = window[1];
}

#[roc_kernel]
fn compares_addresses(x: &[f32], out: &mut [bool]) {
    out[0] = std::ptr::eq(&x[0], &x[1]);
}

#[roc_kernel]
fn times(out: &mut [f32]) {
    let start = std::time::Instant::now();
    out[0] = start.elapsed().as_secs_f32();
}

#[roc_kernel]
fn draws(out: &mut [f32]) {
    out[global_id().x] = rand::random::<f32>() * 2.0;
}

#[roc_kernel]
fn allocates(out: &mut [f32]) {
    let mut stack = Vec::new();
    stack.push(Box::new(1.0));
    let name = String::from("stack");
    out[0] = *stack[0] + vec![1.0][0] + name.len() as f32;
}

#[roc_kernel]
fn lacks_two_methods(x: &[u32], out: &mut [u32]) {
    out[0] = x.iter().cycle().take(5).sum();
    out[1] = x.to_vec()[0];
}

fn main() {}
