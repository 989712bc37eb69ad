// Types without `#[derive(DeviceStruct)]`, or that cannot have it.

use rocarray::prelude::*;

#[derive(Clone, Copy)]
struct Params {
    dt: f32,
}

#[roc_kernel]
fn as_a_parameter(params: Params, x: &mut [f32]) {
    x[global_id().x] *= params.dt;
}

#[derive(Clone, Copy)]
struct Particle {
    mass: f32,
}

#[roc_kernel]
fn as_an_element(particles: &mut [Particle]) {
    particles[global_id().x].mass *= 2.0;
}

#[derive(Clone, Copy)]
struct Ray {
    t: f32,
}

#[roc_kernel]
fn as_a_local(out: &mut [f32]) {
    let mut ray = Ray { t: 0.0 };
    ray.t += 1.0;
    let copy = ray;
    out[0] = copy.t + ray.t;
}

#[roc_device]
fn as_a_result(t: f32) -> Ray {
    Ray { t }
}

#[derive(Clone, Copy)]
enum Shape {
    Circle(f32),
    Empty,
}

#[roc_kernel]
fn as_a_variant(x: &mut [f32]) {
    let shape = if x[0] > 0.0 { Shape::Circle(x[0]) } else { Shape::Empty };
    x[0] = match shape {
        Shape::Circle(radius) => radius * radius,
        Shape::Empty => 0.0,
    };
}

#[derive(Clone, Copy)]
struct Colour {
    red: f32,
}

#[derive(Clone, Copy, DeviceStruct)]
struct AsAField {
    colour: Colour,
}

#[derive(Clone, Copy)]
struct Interval {
    length: f32,
}

#[roc_device]
impl Interval {
    fn half(&self) -> f32 {
        self.length / 2.0
    }
}

#[derive(DeviceStruct)]
struct NotCopy {
    count: u32,
}

#[roc_kernel]
fn without_copy(cells: &mut [NotCopy]) {
    cells[0].count += 1;
}

#[derive(DeviceStruct)]
struct Mesh {
    vertices: Vec<f32>,
}

#[roc_kernel]
fn takes_a_vec(x: Vec<f32>, out: &mut [f32]) {
    out[0] = x[0];
}

#[derive(DeviceStruct)]
struct Guard {
    id: u32,
}

impl Drop for Guard {
    fn drop(&mut self) {}
}

fn main() {}
