use rocarray::prelude::*;

#[roc_kernel]
fn allocates(out: &mut [f32]) {
    out[0] = vec![1.0][0];
}

#[roc_kernel]
fn boxes(out: &mut [f32]) {
    out[0] = *Box::new(1.0);
}

#[roc_device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[roc_device]
fn dynamic(f: &dyn Fn(f32) -> f32) -> f32 {
    f(1.0)
}

#[roc_device]
fn pointer(x: *const f32) -> bool {
    x.is_null()
}

#[roc_kernel]
fn text(out: &mut [usize]) {
    out[0] = "text".len();
}

#[roc_kernel]
fn adapters(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().sum();
}

#[roc_kernel]
fn returns(x: &[f32]) -> f32 {
    x[0]
}

#[roc_kernel]
fn borrows(scale: &f32) {}

#[roc_kernel(fastmath)]
fn misspelt() {}

fn main() {}
