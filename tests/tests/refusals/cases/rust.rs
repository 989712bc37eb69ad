// Mistakes in plain Rust. Each is reported once, though a body has several copies.

use rocarray::prelude::*;

#[derive(Clone, Copy, DeviceStruct)]
struct Point {
    x: f32,
}

#[roc_kernel]
fn mixes_floats(a: f64, x: &mut [f32]) {
    let i = global_id().x;
    x[i] = x[i].max(a);
}

#[roc_kernel]
fn indexes_with_u32(table: &[u32], x: &mut [f32]) {
    x[table[global_id().x]] = 0.0;
}

#[roc_device]
fn returns_another_type(x: f32) -> f32 {
    x as f64 * 2.0
}

#[roc_kernel]
fn lacks_mut(x: &[f32], out: &mut [f32]) {
    let total = 0.0;
    for i in 0..x.len() {
        total += x[i];
    }
    out[0] = total;
}

#[roc_kernel]
fn writes_a_shared_slice(x: &[f32]) {
    x[global_id().x] = 1.0;
}

#[roc_kernel]
fn borrows_twice(x: &mut [f32]) {
    std::mem::swap(&mut x[0], &mut x[1]);
}

#[roc_kernel]
fn misspells_a_method(x: &mut [f32]) {
    x[0] = x[1].sqroot();
}

#[roc_kernel]
fn omits_an_argument(x: &mut [f32]) {
    x[0] = returns_another_type();
}

#[roc_device]
impl Point {
    fn misspells_a_field(&self) -> f32 {
        self.z * 2.0
    }
}

#[roc_kernel]
fn misspells_a_variable(x: &mut [f32]) {
    let index = global_id().x;
    x[indx] = index as f32;
}

#[roc_kernel]
fn chooses_an_iterator(reverse: bool, x: &mut [usize]) {
    let order = if reverse { (0..4).rev() } else { 0..4 };
    x[0] = order.sum();
}

#[roc_kernel]
fn generic<T: Element + std::ops::Mul<Output = T>>(x: &mut [T]) {
    x[0] = x[0] * 2.0;
}

#[roc_device]
impl std::ops::Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        Point { x: -self.x as f64 }
    }
}

fn main() {}
