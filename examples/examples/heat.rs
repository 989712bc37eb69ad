//! Heat spreads through an insulated square plate. Each MPI rank holds a band of rows, and trades
//! its edge rows with its neighbours at each step. Rank 0 then checks the result against its own
//! run over the whole plate, and draws it.
//!
//! ```text
//! cargo build --release --example heat --features mpi
//! mpirun -n 4 target/release/examples/heat [SIDE [STEPS [PICTURE.png]]]
//! ```

use std::error::Error;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

use indicatif::{ProgressBar, ProgressDrawTarget};
use rocarray::interop::mpi::{self, topology::SimpleCommunicator, traits::Communicator};
use rocarray::interop::{ArrayCommunicator, Reduction};
use rocarray::prelude::*;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Diffusivity times the time step over the square of the spacing. Above 1/4 the scheme is unstable.
const RATE: f64 = 0.2;

/// A hot ring around a hotter bar.
#[roc_kernel]
fn ignite(first_row: usize, plate: ViewMut<f64, 2>) {
    let (id, [_, side]) = (global_id(), plate.shape());
    let x = (id.x as f64 + 0.5) / side as f64 - 0.5;
    let y = ((first_row + id.y) as f64 + 0.5) / side as f64 - 0.5;
    let ring = ((x * x + y * y).sqrt() - 0.36).abs() < 0.06;
    let bar = (x - y).abs() < 0.08 && (x + y).abs() < 0.25;
    plate[[id.y, id.x]] = if bar {
        1.0
    } else if ring {
        0.7
    } else {
        0.0
    };
}

/// `old` has a halo row above and below those of `new`. No heat crosses the plate's edge.
#[roc_kernel]
fn diffuse(first_row: usize, old: View<f64, 2>, new: ViewMut<f64, 2>) {
    let (id, [_, side]) = (global_id(), old.shape());
    let (row, x) = (id.y + 1, id.x);
    let above = if first_row + id.y == 0 { row } else { row - 1 };
    let below = if first_row + row == side { row } else { row + 1 };
    let (left, right) = (x.saturating_sub(1), (x + 1).min(side - 1));
    let around = old[[above, x]] + old[[below, x]] + old[[row, left]] + old[[row, right]];
    new[[id.y, x]] = old[[row, x]] + RATE * (around - 4.0 * old[[row, x]]);
}

/// Some rows of the plate, between two halo rows.
struct Band {
    rows: Range<usize>,
    now: RocArray<f64>,
    next: RocArray<f64>,
}

impl Band {
    fn new(rows: Range<usize>, side: usize) -> Result<Self> {
        let mut now = RocArray::zeros([rows.len().saturating_add(2), side])?;
        ignite(rows.start, &mut now.slice_mut(s![1..-1])?).launch([side, rows.len()])?;
        Ok(Self { rows, next: RocArray::zeros(now.shape())?, now })
    }

    fn trade_halos(&mut self, ranks: &mut ArrayCommunicator) -> Result {
        let neighbour = |rank| (0..ranks.size()).contains(&rank).then_some(rank);
        let (up, down) = (neighbour(ranks.rank() - 1), neighbour(ranks.rank() + 1));
        let (mut top, mut rest) = self.now.split_at_mut(0, 1)?;
        let (own, mut bottom) = rest.split_at_mut(0, self.rows.len())?;
        ranks.exchange(&own.slice(s![0])?, up, &mut bottom, down)?;
        Ok(ranks.exchange(&own.slice(s![-1])?, down, &mut top, up)?)
    }

    fn step(&mut self) -> Result {
        let items = [self.now.shape()[1], self.rows.len()];
        diffuse(self.rows.start, &self.now, &mut self.next.slice_mut(s![1..-1])?).launch(items)?;
        mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    fn own(&self) -> rocarray::Result<ArrayView<'_, f64>> {
        self.now.slice(s![1..-1])
    }

    /// The heat in all ranks' bands.
    fn total(&self, ranks: &mut ArrayCommunicator) -> Result<f64> {
        let mut total = self.own()?.sum_all().eval()?;
        ranks.all_reduce(&mut total, Reduction::Sum)?;
        Ok(total.item()?)
    }
}

fn simulate(world: &SimpleCommunicator, side: usize, steps: usize, picture: &Path) -> Result {
    let (mut ranks, device) = (ArrayCommunicator::new(world)?, Device::current()?);
    let (me, size) = (ranks.rank(), ranks.size());
    if side < size as usize {
        return Err(format!("{size} ranks need at least {size} rows, not {side}").into());
    }
    let (share, extra) = (side / size as usize, side % size as usize);
    let first = |rank: i32| rank as usize * share + extra.min(rank as usize);
    let mut band = Band::new(first(me)..first(me + 1), side)?;
    let before = band.total(&mut ranks)?;

    let mut target = ProgressDrawTarget::hidden();
    if me == 0 {
        let route = if ranks.is_direct(&device) { "directly" } else { "through pinned memory" };
        println!(
            "{side} x {side} cells, {steps} steps, {size} ranks; halos leave {device} {route}"
        );
        // Open MPI gives a rank a terminal for its standard output only.
        target = ProgressDrawTarget::stdout();
    }
    let progress = ProgressBar::with_draw_target(Some(steps as u64), target);
    for _ in 0..steps {
        band.trade_halos(&mut ranks)?;
        band.step()?;
        progress.inc(1);
    }
    progress.finish_and_clear();
    let after = band.total(&mut ranks)?;
    if me != 0 {
        return Ok(ranks.send(&band.own()?, 0)?);
    }

    let mut plate = RocArray::zeros([side, side])?;
    plate.slice_mut(s![..first(1)])?.assign(&band.own()?)?;
    for rank in 1..size {
        ranks.receive(&mut plate.slice_mut(s![first(rank)..first(rank + 1)])?, rank)?;
    }
    let mut whole = Band::new(0..side, side)?;
    (0..steps).try_for_each(|_| whole.step())?;
    let different = plate.ne(&whole.own()?).sum()?;
    println!("{different} cells differ from the one-rank result");
    println!("the total heat went from {before:.9} to {after:.9}");
    if different != 0 || (after - before).abs() > 1e-10 * before {
        return Err("the result is wrong".into());
    }
    draw(&plate, picture).map_err(|error| format!("{}: {error}", picture.display()))?;
    println!("wrote {}", picture.display());
    Ok(())
}

/// From black through red and yellow to white.
fn draw(plate: &RocArray<f64>, path: &Path) -> Result {
    let (side, offsets) = (plate.shape()[0], RocArray::from(&[0.0, 1.0, 2.0]));
    let glow = plate.insert_axis(2)?;
    let pixels = ((&glow * (3.0 / plate.max()?) - &offsets) * 255.0).cast::<u8>().eval()?;
    let mut encoder = png::Encoder::new(fs::File::create(path)?, side as u32, side as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.to_vec()?)?;
    Ok(writer.finish()?)
}

/// The ranks of one machine share out its GPUs, unless `ROCARRAY_DEVICE` chooses.
fn pick_device(world: &SimpleCommunicator) -> Result<Device> {
    let (local_rank, default) = (world.split_shared(0).rank() as usize, Device::current()?);
    if env::var_os("ROCARRAY_DEVICE").is_some() || default.is_cpu() {
        return Ok(default);
    }
    let mut alike = Device::all();
    alike.retain(|device| device.name() == default.name());
    Ok(alike.swap_remove(local_rank % alike.len()))
}

fn run(world: &SimpleCommunicator) -> Result {
    let number = |position, default| match env::args_os().nth(position) {
        Some(text) => text.to_str().and_then(|text| text.parse().ok()),
        None => Some(default),
    };
    let usage = "usage: heat [SIDE [STEPS [PICTURE.png]]]";
    let (side, steps) = number(1, 512).zip(number(2, 1000)).ok_or(usage)?;
    let picture = env::args_os().nth(3).map_or("heat.png".into(), PathBuf::from);
    pick_device(world)?.scope(|| simulate(world, side, steps, &picture))
}

fn main() {
    // rocarray and the GPU drivers run threads of their own, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once");
    let world = universe.world();
    if let Err(error) = run(&world) {
        // The other ranks may be waiting for this one.
        eprintln!("rank {}: {error}", world.rank());
        world.abort(1);
    }
}
