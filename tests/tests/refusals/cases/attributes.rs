// Functions and `impl`s without `#[roc_device]`.

use std::ops::{Add, Index};

use rocarray::prelude::*;

fn smooth(x: f32) -> f32 {
    x * x * (3.0 - 2.0 * x)
}

#[roc_kernel]
fn function(x: &mut [f32]) {
    x[0] = smooth(x[0]).sqrt();
}

#[derive(Clone, Copy, DeviceStruct)]
struct Point {
    x: f32,
    y: f32,
}

impl Point {
    fn splat(x: f32) -> Self {
        Self { x, y: x }
    }

    fn length(&self) -> f32 {
        self.x.hypot(self.y)
    }

    fn max(self, other: Self) -> Self {
        Self { x: self.x.max(other.x), y: self.y.max(other.y) }
    }
}

#[roc_kernel]
fn associated_function(points: &mut [Point]) {
    points[0] = Point::splat(1.0);
}

#[roc_kernel]
fn method(points: &[Point], out: &mut [f32]) {
    out[0] = points[0].length().sqrt();
}

// The built-in `max` would give another value.
#[roc_kernel]
fn method_with_a_built_in_name(points: &mut [Point]) {
    points[0] = points[0].max(points[1]);
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[roc_kernel]
fn operator(points: &mut [Point]) {
    points[0] = points[0] + points[1];
}

impl Index<usize> for Point {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        if axis == 0 { &self.x } else { &self.y }
    }
}

#[roc_kernel]
fn index(point: Point, out: &mut [f32]) {
    out[0] = point[1];
}

#[derive(Clone, Copy, DeviceStruct)]
struct Countdown(u32);

impl Iterator for Countdown {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.0 = self.0.checked_sub(1)?;
        Some(self.0)
    }
}

#[roc_kernel]
fn iterator(out: &mut [u32]) {
    for step in Countdown(3) {
        out[0] += step;
    }
}

trait Area {
    fn area(&self) -> f32;
}

impl Area for Point {
    fn area(&self) -> f32 {
        self.x * self.y
    }
}

#[roc_kernel]
fn plain_trait(point: Point, out: &mut [f32]) {
    out[0] = point.area();
}

#[roc_device]
trait Mass {
    fn mass(&self) -> f32;
}

impl Mass for Point {
    fn mass(&self) -> f32 {
        1.0
    }
}

// Rust calls this `fill`. The slice's own would write through a shared reference.
trait Fill {
    fn fill(&self, _: u32) {}
}

impl Fill for [u32] {}

#[roc_kernel]
fn hidden_built_in(x: &[u32]) {
    x.fill(9);
}

// Here the macro cannot see the `impl`, as with one in another file.
mod elsewhere {
    impl super::Point {
        pub fn origin() -> Self {
            Self { x: 0.0, y: 0.0 }
        }
    }
}

#[roc_kernel]
fn associated_function_of_another_module(points: &mut [Point]) {
    points[0] = Point::origin();
}

fn main() {}
