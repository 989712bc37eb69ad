// Standard traits without `#[roc_device]`. rustc finds these only once the rest of a program is right.

mod equality {
    // This `PartialEq` is not device code. It agrees with the derived one on all small values, so trying
    // samples cannot tell the two apart.

    use rocarray::prelude::*;

    #[derive(Clone, Copy, DeviceStruct)]
    struct Degrees(u32);

    impl PartialEq for Degrees {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 360 == other.0 % 360
        }
    }

    #[roc_kernel]
    fn is_ten_degrees(y: &mut [u32]) {
        y[0] = (Degrees(y[0]) == Degrees(10)) as u32;
    }

    pub fn run() -> rocarray::Result<()> {
        is_ten_degrees(&mut RocArray::from(&[370])).launch(1)
    }
}

mod order {
    // Written comparisons are refused wherever they hide: inside an `Option`, in generic code, on an enum.

    use std::cmp::Ordering;

    use rocarray::prelude::*;

    #[derive(Clone, Copy, PartialEq, DeviceStruct)]
    struct Reversed(f32);

    impl PartialOrd for Reversed {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            other.0.partial_cmp(&self.0)
        }
    }

    #[derive(Clone, Copy, DeviceStruct)]
    #[cfg_attr(any(), derive(PartialEq))]
    enum Alike {
        This,
        That,
    }

    impl PartialEq for Alike {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    #[roc_device]
    fn less<T: DeviceValue + PartialOrd>(a: T, b: T) -> bool {
        a < b
    }

    #[roc_kernel]
    fn compare(x: Alike, y: &mut [bool]) {
        y[0] = less(Some(Reversed(1.0)), Some(Reversed(2.0)));
        y[1] = (x, 0u8) == (Alike::This, 0);
    }

    pub fn run() -> rocarray::Result<()> {
        compare(Alike::That, &mut RocArray::zeros(2)?).launch(1)
    }
}

mod default {
    // This `Default` is not device code, and gives a new value at each call. Calling it once on the host
    // would give every work-item the same one.

    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use rocarray::prelude::*;

    static NEXT: AtomicU32 = AtomicU32::new(0);

    #[derive(Clone, Copy, DeviceStruct)]
    struct Seed(u32);

    impl Default for Seed {
        fn default() -> Seed {
            Seed(NEXT.fetch_add(1, Relaxed))
        }
    }

    #[roc_kernel]
    fn sow(y: &mut [u32]) {
        y[global_id().x] = Seed::default().0;
    }

    pub fn run() -> rocarray::Result<()> {
        sow(&mut RocArray::zeros(3)?).launch(3)
    }
}

fn main() -> rocarray::Result<()> {
    equality::run()?;
    order::run()?;
    default::run()
}
