//! Kernels that are loaded on a GPU, and their launches.

use std::ffi::CString;
use std::panic::Location;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use super::capture::{self, Action, Node};
use super::limits::check_limit;
use super::modules::{Loaded, Module};
use super::order::Marking;
use super::queue::Queue;
use super::ranges;
use super::{
    Buffer, Device, HEADER_WORDS, Part, Parts, Refill, Stream, held, is_set, profile, thread, wait,
};
use crate::base::fault::{Callee, Geometry, KernelInfo, Launched};
use crate::driver::{self, Dispatch, Function, rehearsal};
use crate::toolchain::bundle::recording;
use crate::toolchain::compile::{self, CodeObject};
use crate::{Error, Result};

/// Whether each launch waits for its kernel and reports its faults.
pub(super) static BLOCKING: LazyLock<bool> = LazyLock::new(|| is_set("ROCARRAY_BLOCKING"));

/// What the runtime must know of a launch, on any back end.
pub(crate) struct Work<'a> {
    /// `None` stands for the thread's current stream on the device.
    pub stream: Option<&'a Stream>,
    pub reads: &'a [&'a Buffer],
    pub writes: &'a [&'a Buffer],
    /// The regions of those that it is confined to.
    pub parts: &'a [Part],
    pub location: &'static Location<'static>,
    pub geometry: Geometry,
    /// The elements in the longest array.
    pub longest: u64,
    /// Present if the launch overwrites marked arrays.
    pub refill: Option<&'a Refill<'a>>,
}

impl Work<'_> {
    /// The device of the first array, else that of the stream, else the current one.
    #[inline]
    pub fn device(&self) -> Result<Device> {
        let array = self.writes.first().or(self.reads.first()).map(|buffer| buffer.device());
        array.or(self.stream.map(Stream::device)).cloned().map_or_else(Device::current, Ok)
    }

    /// The queue that the work goes to, if all of it is on `device`.
    #[inline(always)]
    pub(super) fn queue(&self, device: &Device, name: &str) -> Result<&'static Queue> {
        let strays = |buffers: &[&Buffer]| buffers.iter().any(|buffer| buffer.device() != device);
        if strays(self.reads)
            || strays(self.writes)
            || self.stream.is_some_and(|s| s.device() != device)
        {
            self.name_stray(device, name)?;
        }
        let given = |stream: &Stream| device.part().check().map(|()| stream.queue);
        self.stream.map_or_else(|| thread::queue(device), given)
    }

    #[cold]
    fn name_stray(&self, device: &Device, name: &str) -> Result<()> {
        let arrays = self.reads.iter().chain(self.writes).map(|buffer| buffer.device());
        let mut others = arrays.chain(self.stream.map(Stream::device));
        others.try_for_each(|other| device.check_same(other, format_args!("`{name}`")))
    }

    #[inline]
    pub(super) fn launched(&self, callee: Callee) -> Launched {
        let Self { geometry, longest, .. } = *self;
        let location = super::caller::or(self.location);
        Launched { callee, location, geometry, longest, order: thread::next_launch() }
    }
}

impl Device {
    /// Compiles a generated kernel, or takes it from a bundle or the disk cache, and loads it. Threads may do
    /// so side by side. Its code is [released](super::modules) when its last holder drops it, which
    /// is allowed while its launches are queued.
    pub(crate) fn load(&self, source: &compile::Source, info: KernelInfo) -> Result<Arc<Kernel>> {
        let _span = tracing::debug_span!("load", kernel = info.name, device = %self).entered();
        let target = self.target().ok_or_else(no_code_on_cpu)?;
        let mut code = compile::compile(source, target)?;
        recording::note_card(target, self)?;
        if self.is_rehearsal() {
            let image = rehearsal::image(source, target.wave_size());
            code = Arc::new(CodeObject::prebuilt(target.clone(), image));
        }
        // SAFETY: the code comes from the vendor's compiler, through a checksummed cache or bundle. A
        // rehearsal takes its own kind of image.
        unsafe { self.load_code(code) }?.kernel(&source.entry, info)
    }

    /// Puts a kernel into the bundle that is being made, to stand in for others that it may lack. The program
    /// does not depend on it, so it is no error if the kernel needs more than the target has.
    pub(crate) fn record_stand_in(&self, source: &compile::Source) {
        let _ = self.target().map(|target| compile::compile(source, target));
    }

    /// Loads a code object.
    ///
    /// # Safety
    /// The driver trusts the file, which must be well formed.
    pub(crate) unsafe fn load_code(&self, code: Arc<CodeObject>) -> Result<LoadedCode> {
        let gpu = self.gpu().ok_or_else(no_code_on_cpu)?;
        self.part().check()?;
        self.unload_if_due();
        self.pool().make_room(code.bytes().len())?;
        // SAFETY: the caller vouches for the file, which is kept with the module.
        let module = unsafe { driver::Module::load(gpu, code.bytes()) }.map_err(|error| {
            // NVIDIA's driver gives a bare status for code from a compiler that is too new for it.
            let from_nvrtc = !code.target().is_amd() && code.source().is_some();
            let cause =
                from_nvrtc.then(crate::toolchain::libraries::explain::nvidia_driver_too_old);
            cause.flatten().map_or(error, Into::into)
        })?;
        Ok(LoadedCode(Arc::new(Module::new(self, Loaded { module, _code: code }))))
    }
}

#[inline]
fn widen([x, y, z]: [u32; 3]) -> [u64; 3] {
    [x.into(), y.into(), z.into()]
}

fn c_string(symbol: &str) -> Result<CString> {
    CString::new(symbol).map_err(|_| Error::invalid(format!("the symbol {symbol:?} holds a NUL")))
}

fn no_code_on_cpu() -> Error {
    Error::invalid("the CPU cannot run GPU code")
}

/// A code object on a device.
#[derive(Clone)]
pub(crate) struct LoadedCode(Arc<Module>);

impl LoadedCode {
    /// The `__device__` or `__constant__` variable of this symbol. Each call gives a buffer that is
    /// ordered on its own, so the caller caches it, and lists it in each launch that may use it.
    pub fn global(&self, symbol: &str) -> Result<Buffer> {
        let (address, bytes) = self.0.handle().global(&c_string(symbol)?)?;
        // SAFETY: the variable lasts as long as the module, which the buffer holds.
        Ok(unsafe { Buffer::foreign(&self.0.device, address, bytes, Box::new(self.clone())) })
    }

    /// The kernel of this symbol.
    pub fn kernel(&self, symbol: &str, info: KernelInfo) -> Result<Arc<Kernel>> {
        // SAFETY: the kernel holds the module, graphs hold the kernel, and a released module is
        // unloaded only after the launches so far have ended.
        let function = unsafe { Function::new(self.0.handle(), &c_string(symbol)?) }?;
        let (device, info) = (self.0.device.clone(), Arc::new(info));
        Ok(Arc::new(Kernel { device, function, info, _code: self.clone() }))
    }
}

/// A function that is loaded on one GPU.
pub(crate) struct Kernel {
    device: Device,
    pub(super) function: Function,
    info: Arc<KernelInfo>,
    _code: LoadedCode,
}

impl Kernel {
    /// Whether it has any place where it can fail or print.
    pub(super) fn can_report(&self) -> bool {
        !self.info.reports.is_empty()
    }

    /// The largest group that this function's registers and launch bounds allow.
    pub fn max_group_size(&self) -> usize {
        self.function.limits.group_size.min(self.device.limits().group_size)
    }

    /// The group size that keeps the most work-items resident, the nearest to 256 among equals.
    pub fn suggested_group_size(&self, shared_bytes: usize) -> Result<usize> {
        let mut best = (0, self.max_group_size().min(self.device.limits().wave_size));
        for size in
            [256, 128, 512, 64, 1024].into_iter().filter(|&size| size <= self.max_group_size())
        {
            let items = size * self.function.groups_per_unit(size, shared_bytes)?;
            if items > best.0 {
                best = (items, size);
            }
        }
        Ok(best.1)
    }

    /// How many groups of this size the whole device holds at a time.
    pub fn resident_groups(&self, group_size: usize, shared_bytes: usize) -> Result<usize> {
        self.check([1; 3], [group_size as u64, 1, 1], shared_bytes, 0)?;
        Ok(self.function.groups_per_unit(group_size, shared_bytes)?
            * self.device.limits().compute_units)
    }

    #[inline]
    fn check(
        &self,
        groups: [u64; 3],
        size: [u64; 3],
        shared_bytes: usize,
        argument_bytes: usize,
    ) -> Result<()> {
        let (name, own) = (&self.info.name, self.function.limits);
        let shared_bytes = shared_bytes.saturating_add(own.static_shared_bytes);
        self.device.check_launch(name, groups, size, shared_bytes, argument_bytes)?;
        self.device.check_local_memory(name, own.local_bytes, size.iter().product())?;
        let what = "group size, for its registers and launch bounds,";
        check_limit(name, &self.device, what, size.iter().product(), own.group_size as u64)
    }

    /// Queues a generated kernel. This fills the first [`HEADER_WORDS`] of `args`.
    ///
    /// # Safety
    /// `args` must be the kernel's one parameter, and the kernel must touch no memory but that of
    /// the buffers in `work`, writing only to `work.writes` and keeping to `work.parts`.
    #[inline]
    pub unsafe fn launch(
        self: &Arc<Self>,
        work: &Work,
        groups: [u32; 3],
        size: [u32; 3],
        shared_bytes: usize,
        args: &mut [u64],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the launch.
        unsafe {
            self.launch_with(
                work,
                groups,
                size,
                shared_bytes,
                Arguments { words: args, offsets: &[0], header_at: Some(0) },
            )
        }
    }

    /// Queues a kernel with any parameters.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with `args` holding each of the kernel's parameters.
    pub unsafe fn launch_with(
        self: &Arc<Self>,
        work: &Work,
        groups: [u32; 3],
        size: [u32; 3],
        shared_bytes: usize,
        args: Arguments,
    ) -> Result<()> {
        let name = self.info.name.as_str();
        let _span = tracing::trace_span!("launch", kernel = name, device = %self.device).entered();
        self.check(widen(groups), widen(size), shared_bytes, size_of_val(args.words))?;
        let queue = work.queue(&self.device, name)?;
        if groups.contains(&0) || size.contains(&0) {
            return Ok(());
        }
        let dispatch = Dispatch { groups, size, shared_bytes: shared_bytes as u32 };
        let has_header = args.header_at.is_some();
        let later = || self.later(work, dispatch, &args);
        if held::hold_launch(work, queue, has_header && self.can_report(), later) {
            return Ok(());
        }
        if capture::is_active() {
            let launched = work.launched(Callee::Gpu { info: self.info.clone(), has_header });
            let (words, offsets) = (args.words.to_vec(), args.offsets.to_vec());
            let node =
                Node { kernel: self.clone(), dispatch, words, offsets, header_at: args.header_at };
            return capture::record(
                &self.device,
                work.reads,
                work.writes,
                work.parts,
                Action::Gpu(launched, node),
            );
        }
        let _range = ranges::automatic(name);
        let stream = queue.stream.as_ref().ok_or_else(no_code_on_cpu)?;
        let mailbox = queue.open_mailbox(stream)?;
        let marking =
            if has_header && self.can_report() { Marking::WithOutcome } else { Marking::Inherited };
        queue.submit_marking(marking, work.reads, work.writes, work.parts, |state, entry| {
            let header = queue.next_header(state, stream, mailbox)?;
            if let Some(at) = args.header_at {
                args.words[at..][..HEADER_WORDS].copy_from_slice(&header);
            }
            let _timed = profile::time(queue);
            let (function, words, offsets) = (&self.function, &*args.words, args.offsets);
            // SAFETY: the caller vouches for the launch, and the buffers outlive their uses.
            unsafe {
                // The call is spelt out twice, so that the first is inlined and builds no closure.
                if let Err(error) = stream.launch(function, &dispatch, words, offsets) {
                    let again = || stream.launch(function, &dispatch, words, offsets);
                    let local_bytes = function.limits.local_bytes;
                    let blame = |error| self.device.blame_local_memory(name, local_bytes, error);
                    self.device.pool().relaunch(error, &again).map_err(blame)?;
                }
            }
            state.journal.record(queue, entry, (&self.info, has_header), work);
            Ok(())
        })?;
        if *BLOCKING { wait::finish(queue, false) } else { Ok(()) }
    }

    /// A launch that has been checked, as a call with its own copy of the arguments.
    fn later(self: &Arc<Self>, work: &Work, dispatch: Dispatch, args: &Arguments) -> held::Call {
        let (kernel, targets, header_at) = (self.clone(), work.writes.len(), args.header_at);
        let (words, offsets) = (
            SmallVec::<[u64; 32]>::from_slice(args.words),
            SmallVec::<[usize; 1]>::from_slice(args.offsets),
        );
        let (&Work { location, geometry, longest, .. }, parts) = (work, Parts::from(work.parts));
        Box::new(move |buffers| {
            let (writes, reads) = buffers.split_at(targets);
            let work = Work {
                stream: None,
                reads,
                writes,
                parts: &parts,
                location,
                geometry,
                longest,
                refill: None,
            };
            let args = Arguments { words: &mut words.clone(), offsets: &offsets, header_at };
            // SAFETY: whoever made the launch vouched for it. Its buffers had memory then, so these are
            // the same ones.
            unsafe {
                kernel.launch_with(
                    &work,
                    dispatch.groups,
                    dispatch.size,
                    dispatch.shared_bytes as usize,
                    args,
                )
            }
        })
    }
}

/// A launch's parameters, side by side.
pub(crate) struct Arguments<'a> {
    pub words: &'a mut [u64],
    /// Where each parameter starts, in bytes.
    pub offsets: &'a [usize],
    /// The word where a `roc::Header` starts, for the runtime to fill, if the kernel takes one.
    pub header_at: Option<usize>,
}
