use rocarray::prelude::*;

#[roc_kernel]
fn scale(a: f32, x: &[f32], y: &mut [f32]) {
    y[0] = a * x[0];
}

fn wrong_scalar(x: RocArray<f32>, mut y: RocArray<f32>) {
    let _ = scale("two", &x, &mut y);
}

fn read_only(x: RocArray<f32>, y: RocArray<f32>) {
    let _ = scale(2.0, &x, &y);
}

fn overlapping(mut y: RocArray<f32>) {
    let _ = scale(2.0, &y, &mut y);
}

fn main() {}
