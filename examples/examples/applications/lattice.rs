//! One step of a D2Q9 lattice Boltzmann flow on a torus, with walls that bounce it back.

use rocarray::prelude::*;

/// The velocity, the weight and the opposite of each direction.
const C: [(i32, i32); 9] =
    [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
static W: [f32; 9] =
    [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];
const OPP: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];

#[derive(Clone, Copy, PartialEq, DeviceStruct)]
#[repr(u8)]
enum Cell {
    Fluid,
    Wall,
}

#[roc_device]
const fn wrap(i: usize, d: i32, n: usize) -> usize {
    (i + n).wrapping_add_signed(d as isize) % n
}

#[roc_kernel]
fn step(omega: f32, cells: View<Cell, 2>, src: View<f32, 3>, dst: ViewMut<f32, 3>) {
    let [_, ny, nx] = src.shape();
    let (x, y) = (global_id().x, global_id().y);
    let f: [f32; 9] = std::array::from_fn(|q| src[[q, wrap(y, -C[q].1, ny), wrap(x, -C[q].0, nx)]]);
    if cells[[y, x]] == Cell::Wall {
        for (q, &o) in OPP.iter().enumerate() {
            dst[[q, y, x]] = f[o];
        }
        return;
    }
    let rho: f32 = f.iter().sum();
    let (ux, uy) = f.iter().zip(C).fold((0.0, 0.0), |(ux, uy), (f, (cx, cy))| {
        (ux + f * cx as f32 / rho, uy + f * cy as f32 / rho)
    });
    for (q, (&(cx, cy), w)) in C.iter().zip(W).enumerate() {
        let cu = 3.0 * (cx as f32 * ux + cy as f32 * uy);
        dst[[q, y, x]] = f[q]
            + omega * (w * rho * (1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy)) - f[q]);
    }
}

pub const OMEGA: f32 = 1.2;

/// The cells of a lattice, `[ny, nx]`.
pub struct Lattice(RocArray<Cell>);

impl Lattice {
    pub fn new([ny, nx]: [usize; 2]) -> rocarray::Result<Self> {
        let cell = |i| if is_wall([ny, nx], i / nx, i % nx) { Cell::Wall } else { Cell::Fluid };
        let cells: Vec<Cell> = (0..ny * nx).map(cell).collect();
        Ok(Self(RocArray::from_slice(&cells)?.reshape([ny, nx])?))
    }

    /// Both arrays are `[9, ny, nx]`.
    pub fn step(&self, src: &RocArray<f32>, dst: &mut RocArray<f32>) -> rocarray::Result<()> {
        let shape = self.0.shape();
        step(OMEGA, &self.0, src, dst).launch([shape[1], shape[0]])
    }
}

/// A channel with a cylinder in it.
pub fn is_wall([ny, nx]: [usize; 2], y: usize, x: usize) -> bool {
    y == 0 || y.abs_diff(ny / 2).pow(2) + x.abs_diff(nx / 4).pow(2) < (ny / 8).pow(2)
}

/// A fluid at rest, with ripples.
pub fn populations([ny, nx]: [usize; 2]) -> Vec<f32> {
    let plane = |q: usize| (0..ny * nx).map(move |i| W[q] * (1.0 + (i % (11 + q)) as f32 / 100.0));
    (0..9).flat_map(plane).collect()
}

/// Checks up to about 1000 cells in `f64`.
pub fn is_right([ny, nx]: [usize; 2], src: &[f32], dst: &[f32]) -> bool {
    (0..ny * nx).step_by(ny * nx / 1000 + 1).all(|cell| {
        let (y, x) = (cell / nx, cell % nx);
        let arriving = |(cx, cy): (i32, i32)| {
            let q = C.iter().position(|&c| c == (cx, cy)).expect("this is a direction");
            let from =
                |at: usize, by: i32, n: usize| (at as i32 - by).rem_euclid(n as i32) as usize;
            f64::from(src[(q * ny + from(y, cy, ny)) * nx + from(x, cx, nx)])
        };
        let moment = |of: fn((i32, i32)) -> i32| -> f64 {
            C.iter().map(|&c| f64::from(of(c)) * arriving(c)).sum()
        };
        let density = moment(|_| 1);
        let (ux, uy) = (moment(|c| c.0) / density, moment(|c| c.1) / density);
        C.iter().enumerate().all(|(q, &(cx, cy))| {
            let weight = 4.0 / 9.0 / 4f64.powi(cx.abs() + cy.abs());
            let along = f64::from(cx) * ux + f64::from(cy) * uy;
            let series = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy);
            let omega = f64::from(OMEGA);
            let relaxed = (1.0 - omega) * arriving((cx, cy)) + omega * weight * density * series;
            let expected = if is_wall([ny, nx], y, x) { arriving((-cx, -cy)) } else { relaxed };
            (f64::from(dst[q * ny * nx + cell]) - expected).abs() < 1e-6
        })
    })
}
