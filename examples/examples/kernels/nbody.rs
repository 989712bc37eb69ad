//! The gravity of all bodies on each, with a tile of them in shared memory at a time.

use rocarray::prelude::*;

pub const GROUP: usize = 256;
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C)]
pub struct Body {
    position: [f32; 3],
    mass: f32,
}

#[roc_device]
impl Body {
    /// Adds this body's pull on a point.
    fn attract(&self, point: [f32; 3], pull: &mut [f32; 3]) {
        let [x, y, z] = [0, 1, 2].map(|axis| self.position[axis] - point[axis]);
        let inverse = rsqrt(x * x + y * y + z * z + SOFTENING);
        let strength = self.mass * inverse * inverse * inverse;
        *pull = [pull[0] + x * strength, pull[1] + y * strength, pull[2] + z * strength];
    }
}

#[roc_kernel(contract)]
fn gravity(bodies: &[Body], pulls: &mut [[f32; 3]]) {
    let tile = shared::<[Body; GROUP]>();
    let (i, point) = (local_id().x, bodies[global_id().x].position);
    let mut pull = [0.0; 3];
    for first in (0..bodies.len()).step_by(GROUP) {
        tile[i] = bodies[first + i];
        barrier();
        for body in tile.iter() {
            body.attract(point, &mut pull);
        }
        barrier();
    }
    pulls[global_id().x] = pull;
}

/// The number of bodies is a multiple of [`GROUP`].
pub fn run(bodies: &RocArray<Body>, pulls: &mut RocArray<[f32; 3]>) -> rocarray::Result<()> {
    gravity(bodies, pulls).launch(Grid::covering(bodies.len()).of(GROUP))
}

pub fn cloud(len: usize) -> Vec<Body> {
    let scatter = |i: usize, step: f64| (i as f64 * step).fract() as f32;
    let body = |i| Body {
        position: [0.8192, 0.6710, 0.5497].map(|step| scatter(i, step)),
        mass: 1.0 / len as f32,
    };
    (0..len).map(body).collect()
}

/// Checks up to about 100 bodies, by calling the device method on the host.
pub fn is_right(bodies: &[Body], pulls: &[[f32; 3]]) -> bool {
    bodies.iter().zip(pulls).step_by(bodies.len() / 100 + 1).all(|(body, pull)| {
        let mut expected = [0.0; 3];
        bodies.iter().for_each(|other| other.attract(body.position, &mut expected));
        expected.iter().zip(pull).all(|(a, b)| (a - b).abs() < 1e-3)
    })
}
