//! The macros, reached through another library.

use rocarray_renamed::runtime::{Result, RocArray};

#[test]
fn every_macro_works_from_a_reexported_prelude() -> Result<()> {
    use rocarray_renamed::Gain;
    use rocarray_renamed::prelude::*;

    #[derive(Clone, Copy, PartialEq, DeviceStruct)]
    struct Offset(u32);
    #[roc_device]
    fn shift(x: u32, by: Offset) -> u32 {
        assert!(by != Offset(0), "no offset");
        x + by.0
    }
    #[roc_device]
    mod twice {
        use rocarray_renamed::prelude::*;

        macro_rules! double {
            ($x:expr) => {
                $x * 2
            };
        }
        pub fn of(x: u32) -> u32 {
            double!(x.min(global_size().x as u32 * 100))
        }
    }
    #[roc_kernel]
    fn amplify(gain: Gain, f: impl Fn(u32) -> u32, y: &mut [u32]) {
        let i = global_id().x;
        #[cfg(any())]
        return;
        y[i] = f(twice::of(shift(gain.apply(y[i]), Offset(1))));
    }
    let (mut y, factor) = (RocArray::from(&[1, 2]), 2);
    amplify(Gain(10), roc_fn!(|x: u32| x * factor), &mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [44, 84]);
    Ok(())
}

#[test]
fn a_librarys_macro_can_write_a_kernel() -> Result<()> {
    rocarray_renamed::constant_kernel!(sevens, 7);
    let mut y = RocArray::zeros(2)?;
    sevens(&mut y).launch(2)?;
    assert_eq!(y.to_vec()?, [7, 7]);
    Ok(())
}
