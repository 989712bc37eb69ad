// Rust calls the struct's own `max`, which is not device code. The built-in one gives another value.

use rocarray::prelude::*;

#[derive(Clone, Copy, DeviceStruct)]
struct Point {
    x: f32,
    y: f32,
}

impl Point {
    fn max(self, other: Point) -> Point {
        Point { x: self.x.max(other.x), y: self.y.max(other.y) }
    }
}

#[roc_kernel]
fn corner(points: &mut [Point]) {
    points[0] = points[0].max(points[1]);
}

fn main() -> rocarray::Result<()> {
    corner(&mut RocArray::from(&[Point { x: 1.0, y: 9.0 }, Point { x: 5.0, y: 2.0 }])).launch(1)
}
