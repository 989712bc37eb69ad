// NumPy's spellings that Rust's types do not allow.

use rocarray::prelude::*;

fn signed_axes(axes: [isize; 2]) {
    let _ = keepdims(axes);
}

fn tuple_for_a_shape() {
    let _ = RocArray::<f32>::zeros((2, 3));
}

fn real_times_complex(z: RocArray<Complex<f32>>) {
    let _ = &z * 2.0;
}

fn list_by_reference(x: RocArray<f32>) {
    let _ = Expr::concatenate(0, &[&x, &x]);
}

fn new_axis() {
    let _ = s![.., None::<usize>];
}

fn main() {}
