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

// All of a function's refusals come at once, and its callers add none.
#[roc_device]
fn several(first: *const f32, pick: fn(f32) -> f32) -> f32 {
    let letter: char = 'a';
    eprintln!("{letter}");
    pick(first as usize as f32)
}

#[roc_kernel]
fn calls_a_refused_function(out: &mut [f32]) {
    out[0] = dynamic(&|x| x) + factorial(3) as f32;
}

#[roc_kernel]
fn returns(x: &[f32]) -> f32 {
    x[0]
}

#[roc_kernel]
fn borrows(scale: &f32, offset: &mut f32) {}

#[roc_kernel(fastmath)]
fn misspelt() {}

fn main() {}
