//! The baselines' way to the GPU: unchecked C++, and the vendor's driver with nothing in between.

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use hip_sys::Library;
use hip_sys::cuda::Cuda;
use hip_sys::hip::{Hip, hipMemcpyDefault};
use rocarray::source::Program;
use rocarray::system::Vendor;
use rocarray::{AsArray, Backend, Device, Element, ForeignCall};

use crate::harness::Result;

enum Api {
    Hip(Hip),
    Cuda(Cuda),
}

/// The current device's driver, and the calling thread's current stream. Work that is queued here is
/// in order with rocarray's on that stream, and `Event`s time it.
#[derive(Clone, Copy)]
pub struct Raw {
    api: &'static Api,
    stream: *mut c_void,
}

/// Makes the HIP call or the CUDA call.
macro_rules! call {
    ($raw:expr, $hip:ident $hip_arguments:tt, $cuda:ident $cuda_arguments:tt) => {
        // SAFETY: the pointers are to locals, or the caller of the enclosing `unsafe fn` vouches.
        check(stringify!($hip or $cuda), unsafe {
            match $raw.api {
                Api::Hip(api) => (api.$hip) $hip_arguments,
                Api::Cuda(api) => (api.$cuda) $cuda_arguments,
            }
        })
    };
}

#[inline]
fn check(call: &str, status: c_int) -> Result {
    if status == 0 { Ok(()) } else { Err(format!("{call} failed with status {status}").into()) }
}

/// The device address of an array's first element. The array must stay on the current stream.
pub fn address<T: Element>(array: &impl AsArray<T>) -> u64 {
    ForeignCall::new("address").read(array) as u64
}

fn open(device: &Device) -> Result<Api> {
    // SAFETY: these are the libraries that rocarray has already opened as the same tables.
    unsafe {
        if device.backend() == Backend::Hip {
            let file = Vendor::Amd.libraries().into_iter().find(|file| file.name == "HIP");
            return Ok(Api::Hip(Hip::load(Library::open(file.ok_or("no HIP library")?.path)?)?));
        }
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        Ok(Api::Cuda(Cuda::load(Library::open(name)?)?))
    }
}

impl Raw {
    pub fn new() -> Result<Self> {
        static API: OnceLock<Api> = OnceLock::new();
        let api = open(&Device::current()?)?;
        Ok(Self {
            api: API.get_or_init(|| api),
            stream: ForeignCall::new("baseline").run(|stream| stream)?,
        })
    }

    /// Compiles `text`, and loads its `extern "C" __global__` function `name`.
    pub fn kernel(self, text: &str, name: &str) -> Result<Cpp> {
        self.load(&Program::new("baseline.hip", text), name)
    }

    /// The same for a program with options.
    pub fn load(self, program: &Program, name: &str) -> Result<Cpp> {
        let device = Device::current()?;
        let code = program.compile(device.target().ok_or("C++ needs a GPU")?)?;
        let (image, name) = (code.bytes().to_vec().leak().as_ptr().cast(), CString::new(name)?);
        let (mut module, mut function, name) = (null_mut(), null_mut(), name.as_ptr());
        call!(self, hipModuleLoadData(&mut module, image), cuModuleLoadData(&mut module, image))?;
        call!(
            self,
            hipModuleGetFunction(&mut function, module, name),
            cuModuleGetFunction(&mut function, module, name)
        )?;
        Ok(Cpp { raw: self, function })
    }

    #[inline]
    pub fn synchronize(self) -> Result {
        call!(self, hipStreamSynchronize(self.stream), cuStreamSynchronize(self.stream))
    }

    pub fn allocate_and_free(self, bytes: usize) -> Result {
        let (mut pointer, mut address) = (null_mut(), 0);
        call!(self, hipMalloc(&mut pointer, bytes), cuMemAlloc_v2(&mut address, bytes))?;
        call!(self, hipFree(pointer), cuMemFree_v2(address))
    }

    /// # Safety
    /// Both ranges must be valid, on the host or the device, until the copy has ended.
    pub unsafe fn copy(self, to: u64, from: u64, bytes: usize) -> Result {
        call!(
            self,
            hipMemcpyAsync(to as _, from as _, bytes, hipMemcpyDefault, self.stream),
            cuMemcpyAsync(to, from, bytes, self.stream)
        )
    }
}

/// An unchecked C++ kernel.
pub struct Cpp {
    raw: Raw,
    function: *mut c_void,
}

impl Cpp {
    /// Each parameter is one word: an [`address`], an integer, or a float's `to_bits`.
    ///
    /// # Safety
    /// The kernel must be safe to run on these arguments.
    #[inline]
    pub unsafe fn launch<const N: usize>(
        &self,
        groups: [u32; 3],
        size: [u32; 3],
        mut arguments: [u64; N],
    ) -> Result {
        let mut pointers =
            arguments.each_mut().map(|word| std::ptr::from_mut(word).cast::<c_void>());
        let (Self { raw, function }, list) = (self, pointers.as_mut_ptr());
        let ([gx, gy, gz], [x, y, z]) = (groups, size);
        call!(
            raw,
            hipModuleLaunchKernel(*function, gx, gy, gz, x, y, z, 0, raw.stream, list, null_mut()),
            cuLaunchKernel(*function, gx, gy, gz, x, y, z, 0, raw.stream, list, null_mut())
        )
    }
}
