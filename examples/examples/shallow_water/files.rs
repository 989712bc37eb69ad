//! Checkpoints and pictures. Both hold global arrays, which pass through rank 0, so a run can
//! restart on any number of ranks.

use std::fs::File;
use std::path::Path;

use rocarray::interop::{Archive, ArchiveWriter};
use rocarray::prelude::*;

use crate::Result;
use crate::sea::{Sea, State};

/// Writes the state after `steps` steps.
pub fn save(Sea { grid, now, .. }: &mut Sea, steps: u64, path: &Path) -> Result {
    let mut archive = ArchiveWriter::new();
    for (name, part) in [("height", &now.height), ("u", &now.u), ("v", &now.v)] {
        if let Some(whole) = grid.gather(part, 0)? {
            archive.add(name, whole);
        }
    }
    if grid.rank() == 0 {
        archive.add("steps", RocArray::from(&[steps])).save_npz(path)?;
    }
    Ok(())
}

/// Replaces the state by a checkpoint's, and gives the number of steps that led to it.
pub fn restore(
    Sea { grid, now: State { height, u, v }, .. }: &mut Sea,
    path: &Path,
) -> Result<u64> {
    let archive = (grid.rank() == 0).then(|| Archive::open_npz(path)).transpose()?;
    for (name, part) in [("height", height), ("u", u), ("v", v)] {
        let whole = archive.as_ref().map(|archive| archive.load(name)).transpose()?;
        grid.scatter(whole.as_ref(), part, 0)?;
    }
    let mut steps = archive.map_or_else(|| RocArray::zeros(1), |archive| archive.load("steps"))?;
    grid.communicator().broadcast(&mut steps, 0)?;
    Ok(steps.item()?)
}

/// Draws crests in white, troughs in dark blue and land in green.
pub fn draw(Sea { grid, depth, now, .. }: &mut Sea, path: &Path) -> Result {
    let (Some(height), Some(depth)) = (grid.gather(&now.height, 0)?, grid.gather(depth, 0)?) else {
        return Ok(());
    };
    let [water, swing, land] = [[50.0, 130.0, 190.0], [205.0, 135.0, 110.0], [110.0, 150.0, 80.0]]
        .map(RocArray::<f64>::from);
    let (height, depth) = (height.insert_axis(2)?, depth.insert_axis(2)?);
    let colour = select(depth.gt(0.0), &water + &swing * &height / height.abs().max()?, &land);
    let pixels = colour.cast::<u8>().eval()?.to_vec()?;

    let [rows, columns] = grid.global_shape();
    let file = File::create(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut encoder = png::Encoder::new(file, columns.try_into()?, rows.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}
