//! What `reinterpret` and `from_bytes` refuse, and arrays that one program uses under several types.

use rocarray::prelude::*;
use rocarray::{Result, fuse};

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(C)]
struct Padded {
    small: u8,
    large: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(C)]
struct Flagged {
    flags: [bool; 2],
    value: u16,
}

#[derive(Clone, Copy, DeviceStruct)]
#[repr(align(512))]
struct Page([u8; 512]);

#[track_caller]
fn assert_refused<T>(result: Result<T>, expected: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn no_padding_is_read_and_no_invalid_value_is_made() -> Result<()> {
    let mut words = RocArray::from(&[0x0201_0007u32]);
    assert_refused(words.view().reinterpret::<bool>(), "not every byte is a `bool`");
    assert_refused(words.view().reinterpret::<[Flagged; 1]>(), "not every byte is a `bool`");
    assert_refused(words.view().reinterpret::<Option<u16>>(), "whose layout is not fixed");
    assert_refused(words.view().reinterpret::<[u8; 0]>(), "`[u8; 0]` has no bytes");
    assert_refused(RocArray::from(&[(1u8, 2u8)]).reinterpret::<u8>(), "whose layout is not fixed");
    assert_refused(words.view_mut().reinterpret::<Padded>(), "Padded` has padding");
    let padded = words.reinterpret::<[Padded; 1]>()?;
    assert_eq!(padded.item()?, [Padded { small: 7, large: 0x0201 }]);
    assert_refused(padded.reinterpret::<u32>(), "Padded; 1]` has padding");

    let mut mask = RocArray::from(&[true, false]);
    assert_refused(mask.view_mut().reinterpret::<u8>(), "the view is writable, and not every byte");
    assert_eq!(mask.reinterpret::<u8>()?.to_vec()?, [1, 0]);
    Ok(())
}

#[test]
fn no_element_is_misaligned() -> Result<()> {
    let bytes = RocArray::from(Vec::from_iter(0..30u8)).reshape([3, 10])?;
    let misaligned = "a row starts at no multiple of 4 bytes; copy it with `to_owned` first";
    assert_refused(bytes.slice(s![0, 1..5])?.reinterpret::<u32>(), misaligned);
    assert_refused(bytes.slice(s![.., ..4])?.reinterpret::<u32>(), misaligned);
    assert_eq!(bytes.slice(s![1..2, 2..6])?.reinterpret::<u32>()?.to_vec()?, [0x0f0e_0d0c]);
    assert_eq!(bytes.slice(s![1, 2..5])?.reinterpret::<[u8; 3]>()?.to_vec()?, [[12, 13, 14]]);
    assert_refused(RocArray::<u8>::zeros(512)?.reinterpret::<Page>(), "aligned to 512 bytes");
    assert_refused(RocArray::<Page>::from_bytes(&[0; 512]), "aligned to 512 bytes");
    assert_refused(RocArray::<u8>::zeros([1 << 62, 0])?.reinterpret::<u64>(), "overflows");
    Ok(())
}

#[test]
fn bytes_become_valid_elements() -> Result<()> {
    let flagged = RocArray::<Flagged>::from_bytes(&[9, 0, 255, 2, 3][1..])?;
    assert_eq!(flagged.item()?, Flagged { flags: [false, true], value: 0x0302 });
    assert_eq!(flagged.reinterpret::<u8>()?.to_vec()?, [0, 1, 2, 3]);
    assert_eq!(RocArray::<f64>::from_bytes(&[])?.shape(), [0]);
    assert_refused(
        RocArray::<f32>::from_bytes(&[0; 7]),
        "cannot make `f32`s of 7 bytes: each takes 4",
    );
    assert_refused(RocArray::<Option<u8>>::from_bytes(&[2, 0]), "whose layout is not fixed");
    Ok(())
}

#[test]
fn a_block_may_use_one_array_under_several_types() -> Result<()> {
    let program = || {
        let mut x = (&RocArray::from(Vec::from_iter(0..67u32)) * 0x0102_0305).eval()?;
        let bytes = (x.view().reinterpret::<u8>()? + 1).eval()?;
        // The array's last word is in none of these pairs.
        for _ in 0..8 {
            let mut pairs = x.slice_mut(s![..66])?.reinterpret::<u64>()?;
            pairs.update_at(s![1..], |pairs| pairs.at(s![..-1]) + 0xffff_ffff)?;
        }
        for _ in 0..4 {
            x.update(|x| x + 3)?;
            x.view_mut().reinterpret::<u8>()?.update(|bytes| bytes + 200)?;
        }
        let (low, mut high) = x.split_at_mut(0, 32)?;
        high.slice_mut(s![..32])?
            .reinterpret::<u8>()?
            .assign(low.reinterpret::<u8>()?.reverse(0)?)?;
        (&x + bytes.reinterpret::<u32>()?).eval()
    };
    assert_eq!(fuse(program)?.to_vec()?, Device::cpu().scope(program)?.to_vec()?);
    Ok(())
}

#[test]
fn a_fault_follows_the_bytes() -> Result<()> {
    #[roc_kernel]
    fn overrun(x: &mut [u32]) {
        x[global_id().x] = 2;
    }
    let mut x = RocArray::from(&[1.0f32]);
    overrun(&mut x.view_mut().reinterpret::<u32>()?).launch(2)?;
    let bytes = x.reinterpret::<u8>()?;
    let read = std::thread::scope(|scope| scope.spawn(|| bytes.to_vec()).join().unwrap());
    assert_eq!(read.unwrap_err().faults().len(), 1);
    assert!(synchronize().is_err());
    Ok(())
}
