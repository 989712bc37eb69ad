//! The NAS Parallel Benchmarks' EP kernel: pairs of normal deviates by the polar method, from one
//! linear congruential sequence that each work-item jumps into.
//!
//! `cargo run --release --example nas_ep [S|W|A|B|C]`

use std::time::Instant;

use rocarray::prelude::*;

/// Each class, the logarithm of its number of pairs, and its published sums.
const CLASSES: [(&str, u32, [f64; 2]); 5] = [
    ("S", 24, [-3.24783465203474e3, -6.958407078382297e3]),
    ("W", 25, [-2.863319731645753e3, -6.320053679109499e3]),
    ("A", 28, [-4.295875165629892e3, -1.580732573678431e4]),
    ("B", 30, [4.033815542441498e4, -2.660669192809235e4]),
    ("C", 32, [4.764367927995374e4, -8.084072988043731e4]),
];
const TOLERANCE: f64 = 1e-8;

const SEED: u64 = 271_828_183;
const MULTIPLIER: u64 = 5u64.pow(13);
const MODULUS: u64 = 1 << 46;
const WORK_ITEMS: usize = 1 << 18;
const RINGS: usize = 10;

/// The sequence's next number, in `-1.0..1.0`. The modulus divides 2⁶⁴, so products may wrap.
#[roc_device]
fn draw(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(MULTIPLIER) % MODULUS;
    *state as f64 * (2.0 / MODULUS as f64) - 1.0
}

/// `jump` advances the sequence by one work-item's numbers.
#[roc_kernel]
fn deviates(pairs: u32, jump: u64, sums: ViewMut<f64, 2>, counts: ViewMut<u32, 2>) {
    let item = global_id().x;
    let mut state = SEED.wrapping_mul(jump.wrapping_pow(item as u32));
    let (mut sum_x, mut sum_y, mut rings) = (0.0, 0.0, [0u32; RINGS]);
    for _ in 0..pairs {
        let (u, v) = (draw(&mut state), draw(&mut state));
        let square = u * u + v * v;
        if square <= 1.0 {
            let scale = (-2.0 * square.ln() / square).sqrt();
            let (x, y) = (u * scale, v * scale);
            sum_x += x;
            sum_y += y;
            // `rings[hit] += 1` would move the counts out of registers.
            let hit = x.abs().max(y.abs()) as u32;
            for (ring, count) in rings.iter_mut().enumerate() {
                *count += (ring as u32 == hit) as u32;
            }
        }
    }
    sums[[0, item]] = sum_x;
    sums[[1, item]] = sum_y;
    for (ring, &count) in rings.iter().enumerate() {
        counts[[ring, item]] = count;
    }
}

fn run(pairs: u32) -> rocarray::Result<(Vec<f64>, Vec<u64>)> {
    let mut sums = RocArray::zeros([2, WORK_ITEMS])?;
    let mut counts = RocArray::zeros([RINGS, WORK_ITEMS])?;
    deviates(pairs, MULTIPLIER.wrapping_pow(2 * pairs), &mut sums, &mut counts)
        .launch(WORK_ITEMS)?;
    Ok((sums.sum_axis(1).eval()?.to_vec()?, counts.sum_axis(1).eval()?.to_vec()?))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args_os().nth(1).unwrap_or("S".into());
    let class = CLASSES.into_iter().find(|class| name.eq_ignore_ascii_case(class.0));
    let (name, log_pairs, published) = class.ok_or("usage: nas_ep [S|W|A|B|C]")?;
    println!("NAS EP class {name}: 2^{log_pairs} pairs on {:?}", Device::current()?);

    run(1)?; // compiles the kernels
    let start = Instant::now();
    let (sums, counts) = run(((1 << log_pairs) / WORK_ITEMS) as u32)?;
    let time = start.elapsed();

    println!("{} pairs accepted, by ring {counts:?}", counts.iter().sum::<u64>());
    println!(
        "{time:.2?}: {:.0} million numbers a second",
        (2u64 << log_pairs) as f64 / time.as_secs_f64() / 1e6
    );
    let mut verified = true;
    for ((label, sum), published) in ["sx", "sy"].into_iter().zip(sums).zip(published) {
        let error = ((sum - published) / published).abs();
        println!("{label} = {sum:.15e}, relative error {error:.1e}");
        verified &= error <= TOLERANCE;
    }
    if !verified {
        return Err("the sums are not the published ones".into());
    }
    println!("verified");
    Ok(())
}
