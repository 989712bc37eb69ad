//! DLPack, with the tests as the other library. `examples/dlpack.py` meets real ones.

use std::sync::Arc;

use rocarray::interop::ForeignArray;
use rocarray::interop::dlpark::ffi::{
    DLDataType, DLDeviceType, DLManagedTensorVersioned, DLTensor,
};
use rocarray::interop::dlpark::{DlpackFlags, ManagedTensorBase, legacy, versioned::Dlpack};
use rocarray::prelude::*;
use rocarray::{Backend, ForeignCall, Result};
use rocarray_tests::alone;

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
