//! Lennard-Jones forces in a periodic box. Each particle searches the 27 cells around it.

use rocarray::prelude::*;

#[derive(DeviceStruct)]
struct Cells<'a> {
    start: &'a [u32],
    end: &'a [u32],
    n: usize,
    side: f32,
}

#[roc_device]
impl Cells<'_> {
    fn members(&self, c: [usize; 3]) -> std::ops::Range<usize> {
        let i = (c[2] * self.n + c[1]) * self.n + c[0];
        self.start[i] as usize..self.end[i] as usize
    }
}

#[roc_kernel]
fn force(cells: Cells, pos: &[[f32; 3]], out: &mut [[f32; 3]]) {
    let i = global_id().x;
    let p = pos[i];
    let home = p.map(|x| (x / cells.side * cells.n as f32) as i32);
    let mut f = [0.0; 3];
    for dz in -1..=1 {
        for dy in -1..=1 {
            for dx in -1..=1 {
                let c = [home[0] + dx, home[1] + dy, home[2] + dz]
                    .map(|c| c.rem_euclid(cells.n as i32) as usize);
                for j in cells.members(c).filter(|&j| j != i) {
                    let mut d = [0.0f32; 3];
                    d.iter_mut().zip(p.iter().zip(&pos[j])).for_each(|(d, (a, b))| {
                        *d = a - b - cells.side * ((a - b) / cells.side).round()
                    });
                    let r2 = d.iter().map(|d| d * d).sum::<f32>();
                    if (0.0..6.25).contains(&r2) {
                        let s6 = r2.powi(-3);
                        for k in 0..3 {
                            f[k] += 24.0 * s6 * (2.0 * s6 - 1.0) / r2 * d[k];
                        }
                    }
                }
            }
        }
    }
    out[i].copy_from_slice(&f);
}

const CUTOFF: f32 = 2.5;
/// The mean distance between neighbours.
const SPACING: f32 = 1.1;

/// Particles in the order of their cells, and each cell's range of them.
pub struct Fluid<Positions, Bounds> {
    pub positions: Positions,
    pub start: Bounds,
    pub end: Bounds,
    /// The number of cells along each axis.
    pub n: usize,
    pub side: f32,
}

pub type OnHost = Fluid<Vec<[f32; 3]>, Vec<u32>>;
pub type OnDevice = Fluid<RocArray<[f32; 3]>, RocArray<u32>>;

impl OnHost {
    /// A shaken cubic crystal of `rows`³ particles. Three cells need at least 7 rows.
    pub fn new(rows: usize) -> Self {
        let side = rows as f32 * SPACING;
        let n = (side / CUTOFF) as usize;
        let particle = |i: usize| {
            [(1, 0.8192), (rows, 0.6710), (rows * rows, 0.5497)].map(|(stride, step)| {
                let shake = 0.2 * (i as f64 * step).fract() as f32;
                ((i / stride % rows) as f32 + 0.4 + shake) * SPACING
            })
        };
        let mut members = vec![Vec::new(); n * n * n];
        for position in (0..rows.pow(3)).map(particle) {
            let [x, y, z] = position.map(|x| (x / side * n as f32) as usize);
            members[(z * n + y) * n + x].push(position);
        }
        let (mut positions, mut start, mut end) = (Vec::new(), Vec::new(), Vec::new());
        for cell in members {
            start.push(positions.len() as u32);
            positions.extend(cell);
            end.push(positions.len() as u32);
        }
        Self { positions, start, end, n, side }
    }

    pub fn upload(&self) -> rocarray::Result<OnDevice> {
        let (start, end) = (RocArray::from_slice(&self.start)?, RocArray::from_slice(&self.end)?);
        let positions = RocArray::from_slice(&self.positions)?;
        Ok(Fluid { positions, start, end, n: self.n, side: self.side })
    }

    /// Checks some particles against all others, in `f64` and without cells.
    pub fn is_right(&self, forces: &[[f32; 3]]) -> bool {
        let (len, side) = (self.positions.len(), f64::from(self.side));
        (0..len).step_by(len / (4_000_000 / len).max(4) + 1).all(|i| {
            let (mut expected, mut slack) = ([0.0; 3], 0.01);
            for other in self.positions[..i].iter().chain(&self.positions[i + 1..]) {
                let apart = |axis: usize| {
                    let d = f64::from(self.positions[i][axis]) - f64::from(other[axis]);
                    (d + 1.5 * side) % side - 0.5 * side
                };
                let d = [apart(0), apart(1), apart(2)];
                let r = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]).sqrt();
                if r < CUTOFF.into() {
                    let push = 48.0 / r.powi(13) - 24.0 / r.powi(7);
                    expected = [0, 1, 2].map(|axis| expected[axis] + push * d[axis] / r);
                }
                // Rounding decides whether a pair at the cutoff counts.
                if (r - f64::from(CUTOFF)).abs() < 1e-4 {
                    slack += 0.04;
                }
            }
            expected.iter().zip(forces[i]).all(|(a, b)| (a - f64::from(b)).abs() < slack)
        })
    }
}

impl OnDevice {
    pub fn forces(&self, out: &mut RocArray<[f32; 3]>) -> rocarray::Result<()> {
        let cells = CellsArgs { start: &self.start, end: &self.end, n: self.n, side: self.side };
        force(cells, &self.positions, out).launch(self.positions.len())
    }
}
