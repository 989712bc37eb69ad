//! Arrays of structs in files, and checkpoints of random generators.

use std::fs;

use rocarray::Result;
use rocarray::interop::{Archive, ArchiveWriter};
use rocarray::prelude::*;
use rocarray::random::{Philox, Rng};

use crate::npy::{file, place, refusal};

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(C)]
struct Inner {
    on: bool,
    at: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Outer {
    id: u16,
    inner: Inner,
}

#[test]
fn a_mismatch_names_the_field() {
    let inner = |fields: &str| format!("[('id', '<u2'), ('inner', [('on', '|b1'), {fields}])]");
    let cases = [
        (inner("('at', '<f4', (2,))"), "its field `inner.at` holds `f32`, not `u32`"),
        (inner("('at', '<u4', (3,))"), "its field `inner.at` holds `[u32; 3]`, not `[u32; 2]`"),
        (inner("('at', '|O')"), "its field `inner.at` holds `|O`, not `[u32; 2]`"),
        (inner("('At', '<u4', 2)"), "it has no field `inner.at`, only [\"on\", \"At\"]"),
        (inner("('at', '<u4', 2), ('3L u', 'u1')"), "the struct lacks its field `inner.3L u`"),
        (inner("('at', '<u4', 2), ('on', '|b1')"), "its header has no valid type"),
        (inner("('at', '<u4', (4294967296, 4294967296))"), "its header has no valid type"),
        (inner("('at', '<u4', 2), ('', '|V2000000000')"), "its records have 2000000011 bytes"),
        ("'<u2'".into(), "it holds `u16`, not `{ id: u16, inner: { on: bool, at: [u32; 2] } }`"),
    ];
    for (descr, expected) in cases {
        let reason = refusal::<Outer>(&file(&descr, "False", "(0,)", &[]));
        assert!(reason.starts_with(expected), "{reason}");
    }
    let reason = refusal::<[u8; 3]>(&file("'|u1'", "False", "(3, 2)", &[0; 6]));
    assert_eq!(reason, "its shape [3, 2] does not end in [3], as `[u8; 3]` needs");
}

#[test]
fn a_field_that_numpy_lacks_is_named() -> Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    struct Holder<T> {
        held: T,
    }
    let (_folder, path) = place();
    let error = RocArray::<Holder<Holder<[Option<u8>; 2]>>>::zeros(1)?.save_npy(path).unwrap_err();
    assert!(error.to_string().contains("field `held.held`: NumPy has no `Option`"), "{error}");
    Ok(())
}

#[test]
fn padding_is_not_saved() -> Result<()> {
    let (_folder, path) = place();
    let bytes = [1, 0xaa, 0xaa, 0xaa, 2, 0, 0, 0, 3, 0, 0, 0];
    RocArray::<Inner>::from_bytes(&bytes)?.save_npy(&path)?;
    assert_eq!(fs::read(&path).unwrap()[128..], [1, 2, 0, 0, 0, 3, 0, 0, 0]);
    Ok(())
}

#[test]
fn records_of_several_pieces_make_the_round_trip() -> Result<()> {
    #[derive(Clone, Copy, PartialEq, DeviceStruct)]
    struct Row {
        id: u16,
        values: [u64; 300],
    }
    let (_folder, path) = place();
    let rows = Vec::from_iter((0..7100).map(|id| Row { id, values: [id.into(); 300] }));
    RocArray::from(&rows).slice(s![1..])?.save_npy(&path)?;
    assert!(RocArray::<Row>::load_npy(&path)?.to_vec()? == rows[1..]);
    Ok(())
}

/// Users' files hold these, so neither may change.
#[test]
fn the_stored_states_of_generators_keep_their_meaning() -> Result<()> {
    let mut rng = Rng::new(42);
    rng.next_seed();
    assert_eq!(rng.state(), [0x3130_786f_6c69_6850, Philox::new(42, u64::MAX).next_u64() + 1]);
    let mut restored = Rng::from_state(&[0x3130_786f_6c69_6850, 0])?;
    assert_eq!(restored.integers::<u32>(.., 2)?.to_vec()?, [0x6627_e8d5, 0xe169_c58d]);
    for wrong in [&[42][..], &[42, 0], &[rng.state(); 2].concat()] {
        assert!(Rng::from_state(wrong).unwrap_err().to_string().contains("not from `Rng::state`"));
    }

    let ((_folder, path), mut stream) = (place(), Philox::new(0, 0));
    stream.next_u32();
    RocArray::from(&[stream]).save_npy(&path)?;
    let descr = "[('seed', '<u8'), ('stream', '<u8'), ('block', '<u8'), ('words', '<u4', (3,)), ('left', '<u4')]";
    let words = [0, 0, 0, 0, 1, 0, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8, 3].map(u32::to_le_bytes);
    let bytes = fs::read(&path).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains(descr) && bytes.ends_with(&words.concat()));
    Ok(())
}

#[test]
fn a_simulation_restarts_bit_for_bit() -> Result<()> {
    #[roc_kernel]
    fn kick(noise: &[f32], streams: &mut [Philox], x: &mut [f32]) {
        let i = global_id().x;
        let mut stream = streams[i];
        x[i] += noise[i] * stream.uniform_f32();
        streams[i] = stream;
    }
    let run = |rng: &mut Rng, streams: &mut RocArray<Philox>, x: &mut RocArray<f32>| {
        (0..3).try_for_each(|_| kick(&rng.uniform(10)?, &mut *streams, &mut *x).launch(10))
    };
    let ((_folder, path), mut rng, mut x) = (place(), Rng::new(7), RocArray::zeros(10)?);
    let mut streams = RocArray::from(Vec::from_iter((0..10).map(|i| Philox::new(1, i))));
    run(&mut rng, &mut streams, &mut x)?;
    let state = RocArray::from(rng.state());
    ArchiveWriter::new().add("rng", state).add("streams", &streams).add("x", &x).save_npz(&path)?;
    run(&mut rng, &mut streams, &mut x)?;

    let file = Archive::open_npz(&path)?;
    let (mut rng, mut restarted) =
        (Rng::from_state(&file.load("rng")?.to_vec()?)?, file.load("x")?);
    run(&mut rng, &mut file.load("streams")?, &mut restarted)?;
    assert_eq!(restarted.to_vec()?, x.to_vec()?);
    Ok(())
}
