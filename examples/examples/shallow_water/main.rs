//! A wave runs along a channel and round an island. The sea is divided among a grid of MPI ranks,
//! which exchange their halos while they compute their interiors.
//!
//! ```text
//! cargo build --release --example shallow_water --features mpi
//! mpirun -n 4 target/release/examples/shallow_water --steps 200 --save half.npz
//! mpirun -n 4 target/release/examples/shallow_water --restart half.npz --picture sea.png
//! ```
//!
//! The result has the same bits on any number of ranks, with or without a restart.

mod files;
mod sea;

use std::env;
use std::error::Error;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget};
use lexopt::prelude::*;
use rocarray::interop::RankGrid;
use rocarray::interop::mpi::{self, topology::SimpleCommunicator, traits::Communicator};
use rocarray::prelude::*;
use sea::Sea;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
usage: shallow_water [--rows N] [--steps N] [--restart FILE.npz] [--save FILE.npz] [--picture FILE.png]

  --rows     The channel's width in cells, 400 by default. It is half as long again
  --steps    The step to stop at, counted from the first run's start. By default, 1.2 for each row
  --restart  Starts from a checkpoint of as many rows
  --save     Writes a checkpoint at the end
  --picture  Where to draw the surface at the end, shallow_water.png by default";

struct Options {
    rows: usize,
    steps: u64,
    restart: Option<PathBuf>,
    save: Option<PathBuf>,
    picture: PathBuf,
}

fn options() -> Result<Options> {
    let (mut rows, mut steps, mut restart, mut save) = (400u32, None, None, None);
    let (mut picture, mut parser) = ("shallow_water.png".into(), lexopt::Parser::from_env());
    while let Some(argument) = parser.next()? {
        match argument {
            Long("rows") => rows = parser.value()?.parse()?,
            Long("steps") => steps = Some(parser.value()?.parse()?),
            Long("restart") => restart = Some(parser.value()?.into()),
            Long("save") => save = Some(parser.value()?.into()),
            Long("picture") => picture = parser.value()?.into(),
            Short('h') | Long("help") => return Err(USAGE.into()),
            _ => return Err(format!("{}\n{USAGE}", argument.unexpected()).into()),
        }
    }
    let steps = steps.unwrap_or(u64::from(rows) * 6 / 5);
    Ok(Options { rows: rows as usize, steps, restart, save, picture })
}

fn simulate(world: &SimpleCommunicator, options: &Options) -> Result {
    let cells = [options.rows, options.rows * 3 / 2];
    let mut sea = Sea::new(RankGrid::builder(cells).periodic([false, true]).build(world)?)?;
    let first = options.restart.as_ref().map_or(Ok(0), |path| files::restore(&mut sea, path))?;
    let (last, before) = (options.steps.max(first), sea.volume()?);

    let (is_root, mut target) = (sea.grid.rank() == 0, ProgressDrawTarget::hidden());
    if is_root {
        let (ranks, device) = (sea.grid.ranks(), Device::current()?);
        let is_direct = sea.grid.communicator().is_direct(&device);
        let route = if is_direct { "directly" } else { "through pinned memory" };
        println!("{cells:?} cells on {ranks:?} ranks, from step {first} to {last}");
        println!("halos leave {device} {route}");
        // Open MPI gives a rank a terminal for its standard output only.
        target = ProgressDrawTarget::stdout();
    }
    let progress = ProgressBar::with_draw_target(Some(last - first), target);
    for _ in first..last {
        sea.step()?;
        progress.inc(1);
    }
    progress.finish_and_clear();

    let after = sea.volume()?;
    if !after.is_finite() || (after - before).abs() > 1e-10 * before.abs() {
        return Err(format!("the volume of water went from {before} to {after}").into());
    }
    if let Some(path) = &options.save {
        files::save(&mut sea, last, path)?;
    }
    files::draw(&mut sea, &options.picture)?;
    if is_root {
        println!("the volume of water stayed {after:.9}; wrote {}", options.picture.display());
    }
    Ok(())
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
    let options = options()?;
    pick_device(world)?.scope(|| simulate(world, &options))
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
