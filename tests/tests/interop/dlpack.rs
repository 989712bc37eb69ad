//! DLPack, with the tests as the other library. `examples/dlpack.py` meets real ones.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use rocarray::interop::ForeignArray;
use rocarray::interop::dlpark::ffi::{
    DLDataType, DLDevice, DLDeviceType, DLManagedTensorVersioned, DLTensor,
};
use rocarray::interop::dlpark::{DlpackFlags, ManagedTensorBase, legacy, versioned::Dlpack};
use rocarray::prelude::*;
use rocarray::system::Vendor;
use rocarray::{Backend, ForeignCall, PinnedArray, Result};
use rocarray_tests::{alone, has, on_emulator, require};

fn address<T: Element>(array: &impl rocarray::AsArray<T>) -> usize {
    ForeignCall::new("address").read(array) as usize
}

/// The producer's memory, with its share of a count that shows whether the deleter has run.
struct Context(Dlpack, Vec<i64>, Vec<i64>, Arc<()>);

unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
    // SAFETY: `Producer::tensor` leaked both boxes.
    drop(unsafe { Box::from_raw(Box::from_raw(tensor).manager_ctx.cast::<Context>()) });
}

#[derive(Default)]
struct Producer(Arc<()>);

impl Producer {
    /// Some of the numbers `0..200`, on the current device, from element `first`.
    fn tensor(&self, first: u64, shape: &[i64], strides: &[i64], edit: Edit) -> Result<Dlpack> {
        let memory: Dlpack = RocArray::from(Vec::from_iter(0..200i32)).into_dlpack()?;
        let mut context = Box::new(Context(memory, shape.into(), strides.into(), self.0.clone()));
        let Context(memory, shape, strides, _count) = &mut *context;
        // SAFETY: the descriptor is only copied.
        let whole = unsafe { *memory.tensor() };
        let (ndim, shape, strides) = (shape.len() as i32, shape.as_mut_ptr(), strides.as_mut_ptr());
        let part = DLTensor { ndim, shape, strides, byte_offset: 4 * first, ..whole };
        let context = Box::into_raw(context).cast();
        let mut tensor =
            Box::new(DLManagedTensorVersioned::from_parts(part, context, Some(delete)));
        edit(&mut tensor);
        // SAFETY: the context keeps all that the tensor points to.
        Ok(unsafe { Dlpack::from_raw(Box::into_raw(tensor)) }.unwrap())
    }

    fn import<T: Element>(
        &self,
        first: u64,
        shape: &[i64],
        strides: &[i64],
        edit: Edit,
    ) -> Result<ForeignArray<T>> {
        // SAFETY: nothing else has the memory, and the tests that lie about it expect a refusal.
        unsafe { ForeignArray::from_dlpack(self.tensor(first, shape, strides, edit)?) }
    }

    fn lent(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

type Edit = fn(&mut DLManagedTensorVersioned);

#[test]
fn an_export_describes_the_array_itself() -> Result<()> {
    let array = RocArray::<Complex<f32>>::zeros([2, 3, 4])?;
    let (start, device) = (address(&array), array.device().clone());
    let exported: Dlpack = array.into_dlpack()?;
    let tensor = exported.validate_export().unwrap();
    assert_eq!((tensor.shape(), tensor.strides()), (&[2, 3, 4][..], Some(&[12, 4, 1][..])));
    assert_eq!((tensor.data_ptr() as usize, tensor.dtype()), (start, DLDataType::C64));
    let kind = match device.backend() {
        Backend::Hip => 10,
        Backend::Cuda => 2,
        _ => 1,
    };
    assert_eq!((tensor.device().device_type.0, exported.version().major), (kind, 1));
    let empty: Dlpack = RocArray::<u8>::zeros([0, 2])?.into_dlpack()?;
    assert!(empty.validate().unwrap().data_ptr().is_null());
    // SAFETY: the tensor has no elements.
    let empty = unsafe { ForeignArray::<u8>::from_dlpack(empty) }?;
    assert_eq!(empty.into_array()?.shape(), [0, 2]);
    Ok(())
}

#[test]
fn a_round_trip_copies_nothing_and_frees_once() {
    alone(|| {
        let pool = Device::current().unwrap().pool();
        let array = RocArray::from(&[1.5f64, 2.5]);
        let start = address(&array);
        let tensor: legacy::Dlpack = array.into_dlpack().unwrap();
        // SAFETY: nothing else has the tensor.
        let back = unsafe { ForeignArray::<f64>::from_dlpack(tensor) };
        let back = back.unwrap().into_array().unwrap();
        assert_eq!((address(&back), back.to_vec().unwrap()), (start, vec![1.5, 2.5]));
        assert_ne!(pool.stats().in_use, 0);
        std::thread::spawn(|| drop(back)).join().unwrap();
        assert_eq!(pool.stats().in_use, 0);
    });
}

/// A function of the current device's driver, as another library would find it.
///
/// # Safety
/// `F` must be the function's type.
unsafe fn driver_function<F: Copy>(hip: &str, cuda: &str) -> F {
    let (path, name) = match Device::current().unwrap().backend() {
        Backend::Hip => {
            let mut files = Vendor::Amd.libraries().into_iter();
            (files.find(|file| file.name == "HIP").unwrap().path, hip)
        }
        _ => (if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }.into(), cuda),
    };
    // SAFETY: the driver is loaded already, and the caller vouches for the type.
    unsafe { hip_sys::Library::open(path).unwrap().function(name).unwrap() }
}

#[test]
fn the_deleter_leaves_the_consumers_stream_capture_intact() {
    require!("gpu");
    alone(|| {
        type Handle = *mut c_void;
        let tensor: Dlpack = RocArray::<f32>::zeros(16).unwrap().into_dlpack().unwrap();
        // SAFETY: both vendors give these functions these types.
        let (create, begin, end) = unsafe {
            (
                driver_function::<extern "C" fn(*mut Handle, u32) -> c_int>(
                    "hipStreamCreateWithFlags",
                    "cuStreamCreate",
                ),
                driver_function::<extern "C" fn(Handle, c_int) -> c_int>(
                    "hipStreamBeginCapture",
                    "cuStreamBeginCapture_v2",
                ),
                driver_function::<extern "C" fn(Handle, *mut Handle) -> c_int>(
                    "hipStreamEndCapture",
                    "cuStreamEndCapture",
                ),
            )
        };
        let (mut stream, mut graph, non_blocking, global_mode) = (null_mut(), null_mut(), 1, 0);
        assert_eq!([create(&mut stream, non_blocking), begin(stream, global_mode)], [0, 0]);
        drop(tensor);
        assert_eq!(end(stream, &mut graph), 0);
    });
}

#[test]
fn the_deleter_leaves_the_consumers_device_current() -> Result<()> {
    if !has("emulator") {
        return Ok(());
    }
    let export = |name: &str| -> Result<Dlpack> {
        name.parse::<Device>()?.scope(|| RocArray::<f32>::zeros(16))?.into_dlpack()
    };
    let (tensor, _last_used) = (export("hip:1")?, export("hip:0")?);
    // SAFETY: that is the function's type.
    let get = unsafe { driver_function::<extern "C" fn(*mut c_int) -> c_int>("hipGetDevice", "") };
    let [mut before, mut after] = [-1; 2];
    assert_eq!(get(&mut before), 0);
    drop(tensor);
    assert_eq!((get(&mut after), before, after), (0, 0, 0));
    Ok(())
}

#[roc_kernel]
fn churn(rounds: u32, state: &mut [u32]) {
    let mut x = state[0];
    for _ in 0..rounds {
        x = x.wrapping_mul(x) ^ (x >> 3) ^ 1;
    }
    state[0] = x;
}

/// Keeps the current stream busy for a good part of a second.
fn delay() -> Result<()> {
    let rounds = if on_emulator() { 100_000 } else { 20_000_000 };
    churn(rounds, &mut RocArray::zeros(1)?).launch(1)
}

#[test]
fn deleted_memory_is_reused_but_only_after_the_consumers_work() {
    require!("gpu");
    let check = || -> Result<()> {
        let (len, device) = (1 << 19, Device::current()?);
        let (given, mut seen) = (RocArray::from(vec![1u32; len]), PinnedArray::<u32>::zeros(1)?);
        let start = address(&given);
        let tensor: Dlpack = given.into_dlpack()?;
        // SAFETY: the pool keeps the memory, and only the copy that is queued before the deleter reads it.
        let consumer = unsafe { RocArray::<u32>::from_raw_parts(&device, start as _, 1, ()) }?;
        let stream = Stream::new()?;
        stream.scope(|| delay().and_then(|()| seen.copy_from(&consumer)))?;
        drop(tensor);
        let next = RocArray::<u32>::zeros(len)?;
        assert_eq!((address(&next), next.get(0)?, seen.as_slice()?[0]), (start, 0, 1));
        Ok(())
    };
    alone(|| check().unwrap());
}

/// DLPack gives pinned memory the device number 0, whichever GPU writes it.
#[test]
fn an_import_of_pinned_memory_waits_for_every_gpu() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let device = if on_emulator() { "hip:1".parse()? } else { Device::current()? };
    let (source, mut pinned) = device.scope(|| -> Result<_> {
        Ok((RocArray::from(&[7i32; 64]), PinnedArray::<i32>::zeros(64)?))
    })?;
    let start = pinned.as_mut_slice()?.as_mut_ptr();
    let tensor = Producer::default().tensor(0, &[64], &[1], |_| {})?.into_raw();
    let device_type = match device.backend() {
        Backend::Hip => DLDeviceType::ROCMHOST,
        _ => DLDeviceType::CUDAHOST,
    };
    device.scope(|| delay().and_then(|()| pinned.copy_from(&source)))?;
    // SAFETY: the descriptor now leads to `pinned`, which outlives the import and has one copy queued.
    let imported = unsafe {
        (*tensor).dl_tensor.data = start.cast();
        (*tensor).dl_tensor.device = DLDevice { device_type, device_id: 0 };
        ForeignArray::<i32>::from_dlpack(Dlpack::from_raw(tensor).unwrap())
    }?;
    assert_eq!(imported.view().to_vec()?, [7; 64]);
    Ok(())
}

#[test]
fn an_export_reports_the_fault_that_spoiled_it() -> Result<()> {
    #[roc_kernel]
    fn overrun(x: &mut [u8]) {
        x[global_id().x] = 2;
    }
    let mut x = RocArray::zeros(1)?;
    overrun(&mut x).launch(2)?;
    let exported: Result<Dlpack> = x.into_dlpack();
    assert_eq!(exported.map(drop).unwrap_err().faults().len(), 1);

    let (mut x, good) = (RocArray::zeros(1)?, RocArray::<u8>::ones(1)?);
    overrun(&mut x).launch(2)?;
    let _: Dlpack = (&good + 1).eval()?.into_dlpack()?;
    assert_eq!(synchronize().unwrap_err().faults().len(), 1);
    let derived = (&x + 1).eval()?;
    let export = || derived.into_dlpack().map(|_: Dlpack| ());
    assert_eq!(std::thread::spawn(export).join().unwrap().unwrap_err().faults().len(), 1);
    Ok(())
}

#[test]
fn no_replay_writes_to_an_exported_array() -> Result<()> {
    let mut x = RocArray::from(&[1, 2]);
    let graph = Graph::capture(|| x.update(|x| x * 10))?;
    graph.launch()?;
    let tensor: Dlpack = x.into_dlpack()?;
    let error = graph.launch().unwrap_err().to_string();
    assert!(error.contains("export a copy"), "{error}");
    // SAFETY: the tensor is valid, and nothing else uses it.
    let consumer = unsafe { ForeignArray::<i32>::from_dlpack(tensor) }?;
    assert_eq!(consumer.view().to_vec()?, [10, 20]);
    Ok(())
}

#[test]
fn any_strides_are_used_in_place() -> Result<()> {
    let producer = Producer::default();
    let cases = [
        (67, &[3][..], &[1][..], &[67, 68, 69][..]),
        (1, &[2, 2], &[1, 10], &[1, 11, 2, 12]),
        (130, &[2, 2], &[-100, 3], &[130, 133, 30, 33]),
        (5, &[1, 2], &[i64::MAX, 2], &[5, 7]),
        (9, &[], &[], &[9]),
    ];
    for (first, shape, strides, expected) in cases {
        let mut array = producer.import::<i32>(first, shape, strides, |_| {})?;
        assert_eq!(address(&array.view()) % 256, 4 * first as usize % 256);
        assert_eq!(array.view().to_vec()?, expected);
        array.view_mut()?.update(|x| -x)?;
        assert_eq!(producer.lent(), 1);
        assert_eq!(array.into_array()?.to_vec()?, Vec::from_iter(expected.iter().map(|x| -x)));
        assert_eq!(producer.lent(), 0);
    }
    let before_strides: Edit = |tensor| {
        (tensor.version.minor, tensor.dl_tensor.strides) = (0, std::ptr::null_mut());
    };
    assert_eq!(producer.import::<i32>(0, &[2, 3], &[], before_strides)?.view().get([1, 0])?, 3);
    Ok(())
}

#[test]
fn read_only_and_overlapping_tensors_are_never_written() -> Result<()> {
    let producer = Producer::default();
    let cases: [(&[i64], Edit, _, _); 3] = [
        (&[2, 1], |tensor| tensor.flags = DlpackFlags::READ_ONLY, "read-only", [0, 1, 2, 3]),
        (&[0, 1], |_| {}, "one element twice", [0, 1, 0, 1]),
        (&[1, 1], |_| {}, "one element twice", [0, 1, 1, 2]),
    ];
    for (strides, edit, reason, expected) in cases {
        let mut array = producer.import::<i32>(0, &[2, 2], strides, edit)?;
        assert!(array.view_mut().unwrap_err().to_string().ends_with(reason));
        let copy = array.into_array()?;
        assert_eq!((copy.to_vec()?, producer.lent()), (expected.to_vec(), 0));
    }
    Ok(())
}

#[test]
fn a_tensor_that_makes_no_sense_is_refused_and_deleted() {
    let producer = Producer::default();
    let cases: [(&[i64], &[i64], Edit, &str); 10] = [
        (&[2], &[1], |t| t.dl_tensor.dtype = DLDataType::F32, "it holds `f32`, not `i32`"),
        (&[2], &[1], |t| t.dl_tensor.dtype.lanes = 4, "code 0, 32 bits and 4 lanes"),
        (&[2], &[1], |t| t.dl_tensor.device.device_type = DLDeviceType::METAL, "device type, 8,"),
        (&[2], &[1], |t| t.dl_tensor.byte_offset = 2, "elements of 4 bytes cannot start at"),
        (&[2], &[1], |t| t.dl_tensor.data = std::ptr::null_mut(), "cannot start at 0x0"),
        (&[2], &[1], |t| t.dl_tensor.ndim = -1, "-1"),
        (&[-2], &[1], |_| {}, "-2"),
        (&[1 << 40, 1 << 40], &[1, 1], |_| {}, "overflow"),
        (&[3], &[i64::MAX], |_| {}, "leave the address space"),
        (&[3], &[i64::MIN], |_| {}, "leave the address space"),
    ];
    for (shape, strides, edit, expected) in cases {
        let error = producer.import::<i32>(0, shape, strides, edit).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert_eq!(producer.lent(), 0);
    }
}

#[test]
fn bools_are_checked_but_not_the_bytes_between_them() -> Result<()> {
    let producer = Producer::default();
    let import = |len, stride| {
        producer.import::<bool>(1, &[len], &[stride], |t| t.dl_tensor.dtype = DLDataType::BOOL)
    };
    assert_eq!(import(3, 5)?.view().to_vec()?, [true, false, false]);
    let error = import(2, 4).unwrap_err().to_string();
    assert_eq!(error, "cannot use the DLPack tensor: element 1 is 2, which is no `bool`");
    Ok(())
}
