use rocarray::prelude::*;

fn on_the_host(x: f32) -> f32 {
    x
}

#[roc_kernel]
fn calls_the_host(x: &mut [f32]) {
    x[0] = on_the_host(x[0]);
}

fn main() {}
