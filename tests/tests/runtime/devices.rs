//! Choosing devices, moving between them, their limits, and their drivers' errors.

use rocarray::prelude::*;
use rocarray::{Backend, Error};
use rocarray_tests::{Child, on_emulator, require};

use crate::support::*;

/// Every device that the suite may use, and at least two.
fn devices() -> Vec<Device> {
    let backend = Device::current().unwrap().backend();
    let usable = |device: &Device| device.is_cpu() || device.backend() == backend;
    Device::all().into_iter().filter(usable).chain([Device::cpu_wave64()]).collect()
}

#[test]
fn a_device_s_name_selects_it() {
    assert_eq!(Device::all().last(), Some(&Device::cpu()));
    for device in devices() {
        assert_eq!(device.to_string().parse::<Device>().unwrap(), device);
        assert_eq!(format!(" {device}\n").to_uppercase().parse::<Device>().unwrap(), device);
        assert_eq!(device.target().is_none(), device.is_cpu());
        assert_eq!(device.scope(|| array(1, 0)).device(), &device);
    }
    for name in
        ["", "gpu", "hip:", "hip:-1", "cuda:x", "cpu:1", "hip:0:0", "hip:99999999999999999999"]
    {
        assert_says(name.parse::<Device>(), "expected `hip:N`, `cuda:N`, `cpu`");
    }
}

#[test]
fn a_choice_that_cannot_be_met_is_an_error() {
    let Some(child) = Child::of(|| {
        assert_says(Device::current(), "cannot use device `hip:63`");
        assert_says(RocArray::<u8>::zeros(1), "ROCARRAY_DEVICE");
        Device::cpu().scope(|| assert_all(&array(1, 1), 1));
    }) else {
        return;
    };
    child.env("ROCARRAY_DEVICE", "hip:63").passes();
}

#[test]
fn the_default_is_the_first_amd_gpu_that_can_be_described() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        assert_eq!(Device::current().unwrap().to_string(), "hip:1");
        assert_says("hip:0".parse::<Device>(), "hipDeviceGetName failed on hip:0");
        assert_says("hip:2".parse::<Device>(), "the hip devices are hip:0 to hip:1");
    }) else {
        return;
    };
    let child = child.without("ROCARRAY_DEVICE").env("AMD_CARD_TARGETS", "gfx908,gfx90a");
    child.env("AMD_CARD_FAIL", "hipDeviceGetName:1").passes();
}

#[test]
fn an_unusable_gpu_gives_one_warning_and_then_the_cpu() {
    let Some(child) = Child::of(|| {
        (0..2).for_each(|_| assert_eq!(elsewhere(Device::current).unwrap(), Device::cpu()));
    }) else {
        return;
    };
    require!("emulator");
    // CUDA_VISIBLE_DEVICES cannot hide an NVIDIA GPU here, since HIP obeys it too.
    let has_nvidia = Device::all().iter().any(|device| device.backend() == Backend::Cuda);
    if !rocarray_tests::found("a machine without an NVIDIA GPU", !has_nvidia) {
        return;
    }
    let child = child.without("ROCARRAY_DEVICE");
    let stderr = child.env("AMD_CARD_TARGETS", "gfx9ff").passes().stderr;
    assert_eq!(stderr.matches("running on the CPU").count(), 1, "{stderr}");
    assert!(stderr.contains("gfx9ff"), "{stderr}");
}

#[test]
fn arrays_move_between_any_two_devices_in_order() {
    for from in devices() {
        for to in devices() {
            let mut x = from.scope(|| array(4096, 1));
            mix(&mut x, 2).launch(4096).unwrap();
            let mut moved = x.to_device(&to).unwrap();
            fill(&mut x, 0).launch(4096).unwrap();
            mix(&mut moved, 3).launch(4096).unwrap();
            assert_eq!(moved.device(), &to);
            assert_all(&moved, mixed(mixed(1, 2), 3));

            let mut pinned = from.scope(|| PinnedArray::zeros(4096)).unwrap();
            pinned.copy_from(&moved).and_then(|()| pinned.copy_to(&mut x)).unwrap();
            assert_all(&x, mixed(mixed(1, 2), 3));

            fail(&mut x, 4).launch(1).unwrap();
            assert_eq!(reasons(x.to_device(&to).and_then(|moved| moved.to_vec())), ["tag 4"]);
        }
    }
}

#[test]
fn copies_between_gpus_go_directly_where_they_can() {
    require!("emulator");
    let Some(child) = Child::of(|| {
        let [first, second] = ["hip:0", "hip:1"].map(|name| name.parse::<Device>().unwrap());
        assert!(!second.is_peer_of(&Device::cpu()).unwrap());
        assert!(second.is_peer_of(&first).unwrap());
        assert_says(array(1, 0).to_device(&second), "hipMemcpyPeerAsync failed on hip:1");
    }) else {
        return;
    };
    let child = child.env("AMD_CARD_TARGETS", "gfx90a,gfx90a").env("ROCARRAY_DEVICE", "hip:0");
    child.env("AMD_CARD_FAIL", "hipMemcpyPeerAsync:1").passes();
}

#[test]
fn mixing_devices_is_an_error_that_names_both() {
    let (mut here, current) = (array(1, 0), Device::current().unwrap());
    let other = devices().into_iter().find(|device| *device != current).unwrap();
    let (mut there, stream) = other.scope(|| (array(1, 0), Stream::new().unwrap()));
    let results = [
        copy(&there, &mut here).launch(1),
        fill(&mut here, 1).on(&stream).launch(1),
        Graph::capture(|| fill(&mut here, 1).launch(1).and(fill(&mut there, 1).launch(1)))
            .map(drop),
        Graph::capture(|| fill(&mut here, 1).launch(1)).unwrap().launch_on(&stream),
    ];
    for result in results {
        let Err(Error::DeviceMismatch { first, second, .. }) = result else { panic!("{result:?}") };
        let named = |device: &Device| [&first, &second].contains(&&device.to_string());
        assert!(named(&current) && named(&other), "{first} and {second}");
    }
    assert_all(&here, 0);
}

#[test]
fn a_launch_beyond_a_limit_gives_the_value_and_the_limit() {
    #[roc_kernel]
    fn scratchpad(out: &mut [u32]) {
        let pad = shared_slice::<u32>();
        let last = pad.len() - 1;
        pad[last] = 7;
        out[0] = pad[last];
    }
    #[roc_kernel]
    fn bulky(table: [u64; 600], out: &mut [u32]) {
        out[0] = table[599] as u32;
    }
    #[track_caller]
    fn refused(result: rocarray::Result<()>) -> (&'static str, u64, u64) {
        let Err(Error::Limit { what, value, limit, .. }) = result else { panic!("{result:?}") };
        (what, value, limit)
    }
    let (device, mut x) = (Device::current().unwrap(), array(1, 0));
    let (shared, one) = (device.limits().shared_bytes, Grid::groups(1).of(1));
    assert_says(
        fill(&mut x, 1).launch(Grid::groups(1).of(2048)),
        "its group size is 2048 but the limit is 1024",
    );
    assert_eq!(
        refused(fill(&mut x, 1).launch(Grid::groups([1, 1]).of([64, 32]))),
        ("group size", 2048, 1024)
    );
    assert_eq!(
        refused(fill(&mut x, 1).launch(Grid::groups([1, 1 << 33]).of([1, 1]))),
        ("group count along y", 1 << 33, device.limits().grid_dims[1] as u64)
    );
    assert_eq!(
        refused(scratchpad(&mut x).shared_len(shared / 4 + 4).launch(one)),
        ("shared memory in bytes", shared as u64 + 16, shared as u64)
    );
    let (what, value, limit) = refused(bulky([0; 600], &mut x).launch(1));
    assert!(what == "argument size in bytes" && value >= 4800 && limit == 4096);
    assert_all(&x, 0);
    scratchpad(&mut x).shared_len(shared / 4).launch(one).unwrap();
    assert_all(&x, 7);
}

#[test]
fn a_fatal_driver_error_names_the_last_kernels() {
    require!("gpu");
    let device = Device::current().unwrap();
    // A memory fault ends the process on a real AMD GPU.
    if !rocarray_tests::found(
        "a GPU that survives a memory fault",
        on_emulator() || device.backend() == Backend::Cuda,
    ) {
        return;
    }
    let Some(child) = Child::of(|| {
        let mut x = array(64, 0);
        mix(&mut x, 1).launch(64).unwrap();
        if !on_emulator() {
            // SAFETY: none: the address is unmapped, and the driver stops the kernel that uses it.
            x = unsafe { RocArray::from_raw_parts(&device, 256 as *mut u32, 64, ()) }.unwrap();
        }
        fill(&mut x, 1).launch(64).unwrap();
        let error = synchronize().unwrap_err();
        assert!(matches!(error, Error::Driver { code: 700, .. }), "{error}");
        let text = error.to_string();
        let places =
            ["newest first:", "`fill`, launched at", "`mix`, launched at", "ROCARRAY_BLOCKING=1"]
                .map(|part| text.find(part).expect(&text));
        assert!(places.is_sorted(), "{text}");
        Device::cpu().scope(|| assert_all(&array(1, 1), 1));
    }) else {
        return;
    };
    child.env("AMD_CARD_FAIL", "hipStreamSynchronize:700:0:1000").passes();
}
