//! Tests that a GPU unloads the kernels that nothing holds, and no others.

use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rocarray_tests::{alone, found};

use crate::Result;
use crate::base::fault::Category;
use crate::launch::arrays::AsArray;
use crate::prelude::*;
use crate::runtime::{Geometry, HEADER_WORDS, Kernel, KernelInfo, Report, Work};
use crate::toolchain::compile::Source;

/// The size of a variable in the test's code, by which the device's free memory shows a module.
const BALLAST: usize = 32 << 20;

/// A kernel that adds to a number, and fails if it is to add 0.
fn load(device: &Device) -> Result<Arc<Kernel>> {
    let text = crate::codegen::prelude::source(&format!(
        "__attribute__((device)) u8 ballast[{BALLAST}];
        struct Arguments {{ roc::Header header; u64* total; u64 step; }};
        static_assert(sizeof(Arguments) == 40);
        ROC_KERNEL(1) bump(Arguments a) {{
            const u64 operands[] = {{*a.total}};
            if (a.step == 0) roc::fault(a.header, 0, 0, operands);
            *a.total += ballast[a.step] = a.step;
        }}"
    ));
    let source = Source { text, entry: "bump".into(), contract: false, fast_math: false };
    let text = Box::new(|operands: &[u64]| format!("stuck at {}", operands[0]));
    let reports = vec![Report { site: None, category: Category::Other, text }];
    device.load(&source, KernelInfo { name: "bump".into(), reports })
}

fn bump(kernel: &Arc<Kernel>, total: &mut RocArray<u64>, step: u8) -> Result<()> {
    let buffer = total.raw().buffer;
    let work = Work {
        stream: None,
        reads: &[],
        writes: &[buffer],
        parts: &[],
        location: Location::caller(),
        geometry: Geometry::Items([1; 3]),
        longest: 1,
        refill: None,
    };
    let mut words = [buffer.address(); HEADER_WORDS + 2];
    words[HEADER_WORDS + 1] = step.into();
    // SAFETY: these are the kernel's arguments. It writes one element, and a variable of its own.
    unsafe { kernel.launch(&work, [1; 3], [1; 3], 0, &mut words) }
}

#[test]
fn a_kernel_is_unloaded_after_its_last_holder_and_its_last_launch() -> Result<()> {
    let device = Device::current()?;
    if !found("gpu", !device.is_cpu()) {
        return Ok(());
    }
    let check = || -> Result<()> {
        let mut total = RocArray::<u64>::zeros(1)?;
        let mut other = RocArray::from(&[0u64]);
        other.update(|x| x + 1)?;
        synchronize()?;
        let start = device.free_memory()? + BALLAST / 2;
        // HIP holds a kernel's memory itself until it has retired the launch, which its own thread
        // does some time after later work.
        let mut expect_loaded = |count: usize| -> Result<()> {
            let deadline = Instant::now() + Duration::from_secs(30);
            while start.saturating_sub(device.free_memory()?) / BALLAST != count {
                assert!(Instant::now() < deadline, "{count} modules should be loaded");
                other.update(|x| x + 1)?;
                device.wait_idle()?;
            }
            Ok(())
        };

        // A graph holds its kernels.
        let kernel = load(&device)?;
        let graph = Graph::capture(|| (0..2).try_for_each(|_| bump(&kernel, &mut total, 2)))?;
        drop(kernel);
        device.pool().trim();
        expect_loaded(1)?;
        graph.launch()?;
        drop(graph);
        assert_eq!(total.to_vec()?, [4]);

        // A load on an idle device unloads what has been released.
        for _ in 0..3 {
            bump(&load(&device)?, &mut total, 1)?;
            expect_loaded(1)?;
            synchronize()?;
        }

        // A fault outlives its kernel's code.
        bump(&load(&device)?, &mut total, 0)?;
        device.pool().trim();
        expect_loaded(0)?;
        let error = synchronize().unwrap_err();
        assert_eq!(
            (error.faults()[0].kernel(), error.faults()[0].reason()),
            ("bump", "stuck at 7")
        );

        // Threads load, launch and unload side by side, each on its own stream.
        let work = || -> Result<Vec<u64>> {
            let mut total = RocArray::zeros(1)?;
            for step in 1..=4 {
                let kernel = load(&device)?;
                (0..10).try_for_each(|_| bump(&kernel, &mut total, step))?;
                drop(kernel);
                device.pool().trim();
            }
            total.to_vec()
        };
        std::thread::scope(|scope| {
            for thread in [(); 3].map(|()| scope.spawn(work)) {
                assert_eq!(thread.join().unwrap().unwrap(), [100]);
            }
        });
        Ok(())
    };
    alone(|| check().unwrap());
    Ok(())
}
