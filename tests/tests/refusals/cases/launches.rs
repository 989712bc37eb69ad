// Wrong arguments of a kernel, and structs that borrow.

use rocarray::prelude::*;

#[roc_kernel]
fn scale(a: f32, x: &[f32], y: &mut [f32]) {
    y[0] = a * x[0];
}

fn wrong_scalar(x: RocArray<f32>, mut y: RocArray<f32>) {
    let _ = scale(2, &x, &mut y);
}

fn wrong_element(x: RocArray<f64>, mut y: RocArray<f32>) {
    let _ = scale(2.0, &x, &mut y);
}

fn host_data(x: Vec<f32>, mut y: RocArray<f32>) {
    let _ = scale(2.0, &x, &mut y);
}

fn read_only(x: RocArray<f32>, y: RocArray<f32>) {
    let _ = scale(2.0, &x, &y);
}

fn overlapping(mut y: RocArray<f32>) {
    let _ = scale(2.0, &y, &mut y);
}

#[derive(DeviceStruct)]
struct Cells<'a> {
    starts: &'a [u32],
}

#[roc_kernel]
fn first(cells: Cells, out: &mut [u32]) {
    out[0] = cells.starts[0];
}

fn the_struct_itself(starts: &[u32], mut out: RocArray<u32>) {
    let _ = first(Cells { starts }, &mut out);
}

mod methods {
    use rocarray::prelude::*;

    use super::Cells;

    #[roc_device]
    impl Cells<'_> {
        fn count(&self) -> usize {
            self.starts.len() - 1
        }
    }
}

fn main() {}
