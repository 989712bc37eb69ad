//! A kernel with its arguments, ready to run.

pub(crate) mod arrays;
pub(crate) mod captures;
pub(crate) mod computed;
pub(crate) mod definition;
pub(crate) mod element_fn;
mod grid;
pub(crate) mod parameter;
mod variants;

use std::panic::Location;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::element::Packer;
use crate::base::fork::Part;
use crate::codegen::Shape;
use crate::cpu::{CpuLaunch, Entry};
use crate::ir::Program;
use crate::language::tree::Function;
use crate::runtime::{
    self, Buffer, Geometry, HEADER_WORDS, Parts, Place, Refill, Site, Work, profile,
};
use crate::toolchain::bundle::installed;
use crate::toolchain::compile::{self, Source};
use crate::{CodeObject, Device, DeviceValue, Element, Error, Result, Stream, Target};
use arrays::{AsArray, RawView};
use computed::{Code, ComputedSlice, ConsumedView, Parameter};
use definition::{Definition, Instance, Options};
use element_fn::{ElementFn, RocFn};
pub use grid::{Grid, Groups};
use variants::{Request, Variant};

/// A call of a [`#[roc_kernel]`](macro@crate::roc_kernel) function. It borrows its arrays, and does
/// nothing until [`launch`](Self::launch).
///
/// ```
/// # use rocarray::prelude::*;
/// #[roc_kernel]
/// fn double(x: &mut [i32]) {
///     x[global_id().x] *= 2;
/// }
/// let mut x = RocArray::from(&[1, 2, 3]);
/// double(&mut x).launch(3)?;
/// assert_eq!(x.to_vec()?, [2, 4, 6]);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[must_use = "a kernel runs only when `.launch(..)` is called"]
pub struct Launch<'a> {
    definition: &'static Definition,
    describe: fn() -> Function,
    cpu: Entry,
    packer: Packer,
    reads: SmallVec<[&'a Buffer; 8]>,
    writes: SmallVec<[&'a Buffer; 8]>,
    parts: Parts,
    writable: SmallVec<[bool; 16]>,
    functions: Vec<ElementFn>,
    computed: Option<(Code<'a>, Parameter)>,
    longest: u64,
    /// Whether every array starts at a multiple of 16.
    aligned: bool,
    /// What is wrong with the first argument that does not fit its parameter.
    misfit: Option<String>,
    stream: Option<&'a Stream>,
    shared_len: Option<usize>,
    trial: bool,
}

/// Starts a launch without arguments.
///
/// # Safety
/// `describe` and `cpu` must come from the one kernel that `definition` belongs to, and the caller
/// must add an argument for each of its parameters, in order, before it gives the launch away.
#[inline]
pub unsafe fn begin_launch<'a>(
    definition: &'static Definition,
    describe: fn() -> Function,
    cpu: Entry,
) -> Launch<'a> {
    let mut packer = Packer::default();
    packer.wide_leaves([0; HEADER_WORDS]);
    let (reads, writes, writable) = Default::default();
    Launch {
        definition,
        describe,
        cpu,
        packer,
        reads,
        writes,
        parts: Parts::default(),
        writable,
        functions: Vec::new(),
        computed: None,
        longest: 0,
        aligned: true,
        misfit: None,
        stream: None,
        shared_len: None,
        trial: false,
    }
}

impl<'a> Launch<'a> {
    /// # Safety
    /// The kernel's next parameter must have this type.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __value<T: DeviceValue>(&mut self, value: &T) {
        value.pack(&mut self.packer);
    }

    /// # Safety
    /// The kernel's next parameter must be a function of these types.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __function<Args, Out>(&mut self, function: RocFn<Args, Out>) {
        self.functions.push(function.erased);
        function.captured().as_words().iter().for_each(|&word| self.packer.wide_leaves([word]));
    }

    /// # Safety
    /// The kernel's next parameter must be a view of this rank, or a slice if there is none, with
    /// these elements. If it is `writable`, the array must be borrowed exclusively.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub unsafe fn __array<T: Element>(
        &mut self,
        name: &str,
        array: &'a dyn AsArray<T>,
        rank: Option<usize>,
        writable: bool,
    ) {
        match array.__computed() {
            None => match writable.then(|| array.__consumed()).flatten() {
                None => self.add_array(name, array.raw(), size_of::<T>(), rank, writable),
                Some(view) => self.add_consumed(name, view, size_of::<T>(), rank),
            },
            Some(slice) => self.add_computed(name, slice, rank.is_none() && !writable),
        }
    }

    #[inline(never)]
    fn add_consumed(
        &mut self,
        name: &str,
        view: ConsumedView<'a>,
        size: usize,
        rank: Option<usize>,
    ) {
        let ConsumedView { epilogue, offset, shape, strides } = view;
        let parameter =
            Parameter { array: self.writable.len(), by_parts: false, width: view.width(size) };
        let code = Code::Stores(epilogue.consumer, epilogue.words.len());
        let fits = rank == Some(shape.len()) && view.is_inside();
        if self.computed.replace((code, parameter)).is_some() || !fits {
            self.misfit = Some(format!("`{name}` cannot have this epilogue"));
        }
        epilogue.words.iter().for_each(|&word| self.packer.wide_leaves([word]));
        self.packer.wide_leaves([offset as u64]);
        shape.iter().for_each(|&len| self.packer.wide_leaves([len as u64]));
        strides.iter().for_each(|&stride| self.packer.wide_leaves([stride as u64]));
        self.longest = self.longest.max(epilogue.len as u64);
        self.writable.push(true);
        self.reads.extend_from_slice(&epilogue.reads);
        self.writes.extend_from_slice(&epilogue.writes);
    }

    #[inline(never)]
    fn add_computed(&mut self, name: &str, slice: ComputedSlice<'a>, is_read_only_slice: bool) {
        let ComputedSlice { formula, words, reads, parts, len, by_parts } = slice;
        let parameter = Parameter { array: self.writable.len(), by_parts, width: 1 };
        if self.computed.replace((Code::Loads(formula), parameter)).is_some() || !is_read_only_slice
        {
            self.misfit =
                Some(format!("only one read-only slice can be computed, and not `{name}`"));
        }
        words.iter().chain([&(len as u64)]).for_each(|&word| self.packer.wide_leaves([word]));
        self.longest = self.longest.max(len as u64);
        self.writable.push(false);
        self.parts.append_reads(parts, self.reads.len());
        self.reads.extend_from_slice(reads);
    }

    #[track_caller]
    fn add_array(
        &mut self,
        name: &str,
        array: RawView<'a>,
        size: usize,
        rank: Option<usize>,
        writable: bool,
    ) {
        let (address, len) = (array.address(size), array.len() as u64);
        let fits = match rank {
            None => {
                self.packer.wide_leaves([address, len]);
                array.is_contiguous()
            }
            Some(rank) => {
                self.packer.wide_leaves([address]);
                array.shape.iter().for_each(|&len| self.packer.wide_leaves([len as u64]));
                array.strides.iter().for_each(|&stride| self.packer.wide_leaves([stride as u64]));
                array.shape.len() == rank
            }
        };
        if !fits {
            self.misfit.get_or_insert_with(|| misfit(name, array, rank));
        }
        self.longest = self.longest.max(len);
        profile::given(|| array.bytes(size));
        self.aligned &= address % 16 == 0;
        self.writable.push(writable);
        let list = if writable { &mut self.writes } else { &mut self.reads };
        // Most arguments are whole arrays, which need no region.
        if len as usize * size != array.buffer.len() {
            let place = if writable { Place::Write(list.len()) } else { Place::Read(list.len()) };
            array.confine(&mut self.parts, place, size);
        }
        list.push(array.buffer);
    }

    /// Runs on this stream, in place of the thread's current one.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// # #[roc_kernel]
    /// # fn double(x: &mut [i32]) { x[global_id().x] *= 2; }
    /// let stream = Stream::new()?;
    /// let mut x = RocArray::from(&[1, 2, 3]);
    /// double(&mut x).on(&stream).launch(3)?;
    /// stream.synchronize()?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[inline]
    pub fn on(self, stream: &'a Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    /// Gives each [`shared_slice`](crate::device::shared_slice()) of the kernel this many elements.
    /// That function has an example.
    #[inline]
    pub fn shared_len(self, len: usize) -> Self {
        Self { shared_len: Some(len), ..self }
    }

    /// Queues the kernel over a count of work-items or a [`Grid`], on the device of its arrays.
    ///
    /// An error here means that nothing ran. A work-item's fault comes from the next wait, such as
    /// [`synchronize`](crate::synchronize). See [`Launch`] for an example.
    #[track_caller]
    #[inline]
    pub fn launch(mut self, grid: impl Into<Grid>) -> Result<()> {
        let _call = profile::call();
        if Refill::may_be_needed() {
            return self.run_refilling(grid.into(), Location::caller());
        }
        self.run(grid.into(), Location::caller(), None)
    }

    /// The group size that keeps the most work-items of this kernel resident on its device.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// # #[roc_kernel]
    /// # fn double(x: &mut [i32]) { if let Some(x) = x.get_mut(global_id().x) { *x *= 2; } }
    /// let mut x = RocArray::from(&[1, 2, 3]);
    /// let size = double(&mut x).suggested_group_size()?;
    /// double(&mut x).launch(Grid::covering(3).of(size))?;
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn suggested_group_size(&self) -> Result<usize> {
        let _call = profile::call();
        let instance = self.definition.instance(
            self.describe,
            &self.writable,
            &self.functions,
            self.computed,
        )?;
        if instance.program.has_tiles {
            let most = self.definition.options.max_group_size.unwrap_or(1024);
            let suits = |&size: &u32| grid::check_tiles(&instance.program, [size, 1, 1]).is_ok();
            let size = (1..=most.min(256)).rev().chain(257..=most).find(suits).unwrap_or(most);
            return self.request(Grid::groups(1).of(size as usize)).map(|_| size as usize);
        }
        let request = self.request(Grid::groups(1).of(1))?;
        let device = self.device(&self.work(request.geometry, Location::caller()), &request)?;
        let most = self.definition.options.max_group_size;
        if device.is_cpu() {
            return Ok(most
                .map_or(usize::MAX, |most| most as usize)
                .min(device.limits().wave_size));
        }
        let shape = Shape {
            size: None,
            bound: most.unwrap_or(device.limits().group_size as u32),
            ..request.shape()
        };
        request
            .general(&device, shape)?
            .kernel
            .suggested_group_size(request.instance.shared.bytes(request.shared_len).1)
    }

    /// The C++ that this launch would compile for `target`. It needs no GPU and no compiler.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// # #[roc_kernel]
    /// # fn double(x: &mut [i32]) { x[global_id().x] *= 2; }
    /// let mut x = RocArray::from(&[1, 2, 3]);
    /// let source = double(&mut x).source(3, &rocarray::Target::new("gfx942")?)?;
    /// assert!(source.contains("double_kernel"));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    pub fn source(&self, grid: impl Into<Grid>, target: &Target) -> Result<String> {
        self.generate(grid.into(), target).map(|source| source.text)
    }

    /// Compiles this launch for `target`, to look at its registers or its instructions. It needs
    /// the vendor's compiler, but no GPU. The kernel's symbol is its name followed by `_kernel`.
    ///
    /// The result has line tables. The code that a launch would load, which has none, goes to the
    /// [disk cache](crate::cache) too. So a call on a login node spares the compute nodes that
    /// compilation. A target without features, such as `gfx90a`, serves every card of its name.
    ///
    /// ```
    /// # use rocarray::prelude::*;
    /// # #[roc_kernel]
    /// # fn double(x: &mut [i32]) { x[global_id().x] *= 2; }
    /// let mut x = RocArray::from(&[1, 2, 3]);
    /// match double(&mut x).compile(3, &rocarray::Target::new("gfx90a")?) {
    ///     Ok(code) => println!("{}", code.disassemble("double_kernel")?),
    ///     Err(error) => println!("{error}"), // ROCm is not installed
    /// }
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    #[track_caller]
    pub fn compile(&self, grid: impl Into<Grid>, target: &Target) -> Result<Arc<CodeObject>> {
        let _call = profile::call();
        let _compiling = profile::compiling();
        let request = self.request(grid.into())?;
        let plan = request.plan(target.wave_size());
        let listing = compile::compile_listing(&request.source(&plan, true), target)?;
        if !runtime::wants_line_tables() {
            compile::compile(&request.source(&plan, false), target)?;
        }
        Ok(listing)
    }

    /// Marks a launch that a tuner times on `device`.
    pub(crate) fn for_trial(self, device: &Device) -> Result<Self> {
        let own = self.work(Geometry::Items([0; 3]), Location::caller()).device()?;
        device.check_same(&own, format_args!("tuning on the current device"))?;
        Ok(Self { trial: true, ..self })
    }

    pub(crate) fn generate(&self, grid: Grid, target: &Target) -> Result<Source> {
        let request = self.request(grid)?;
        Ok(request.source(&request.plan(target.wave_size()), runtime::wants_line_tables()))
    }

    #[cold]
    fn refusal(&self, reason: impl std::fmt::Display) -> Error {
        Error::invalid(format!("cannot launch kernel `{}`: {reason}", self.definition.name))
    }

    /// The kernel's IR, as text.
    #[cfg(test)]
    pub(crate) fn printed_ir(&self, grid: Grid) -> Result<String> {
        Ok(self.request(grid)?.instance.program.to_string())
    }

    /// Checks what does not depend on a device.
    #[inline(always)]
    fn request(&self, grid: Grid) -> Result<Request<'a, '_>> {
        if let Some(misfit) = &self.misfit {
            return Err(self.refusal(misfit));
        }
        let (definition, geometry) = (self.definition, grid.geometry(self.definition.name)?);
        let instance =
            definition.instance(self.describe, &self.writable, &self.functions, self.computed)?;
        if let (Geometry::Groups { size, .. }, true) = (geometry, instance.program.has_tiles) {
            grid::check_tiles(&instance.program, size).map_err(|reason| self.refusal(reason))?;
        }
        let fine_grained =
            instance.has_atomics && self.writes.iter().any(|buffer| buffer.may_be_fine_grained());
        match (geometry, instance.program.needs_groups, definition.options.max_group_size) {
            (Geometry::Items(_), ..) if instance.program.has_tiles => {
                Err(self.refusal("it uses tiles, which need whole groups; launch it with `Grid::groups(count).of(size)`"))
            }
            (Geometry::Items(_), Some((name, Site { file, line, column, .. })), _) => Err(self.refusal(format_args!(
                "it calls `{name}` at {file}:{line}:{column}, so it needs whole groups of a size that you \
                 choose; launch it with `Grid::covering(items).of(size)`"
            ))),
            (Geometry::Groups { size, .. }, _, Some(most)) if size.map(u128::from).iter().product::<u128>() > most.into() => {
                Err(self.refusal(format_args!("a group of {size:?} exceeds its `launch_bounds` of {most}")))
            }
            _ if instance.shared.has_slices() && self.shared_len.is_none() => {
                Err(self.refusal("it calls `shared_slice`; give the length with `.shared_len(n)`"))
            }
            _ => Ok(Request { definition, instance, words: self.packer.as_words(), geometry, shared_len: self.shared_len.unwrap_or(0), aligned: self.aligned, fine_grained, trial: self.trial }),
        }
    }

    #[inline]
    fn work(&self, geometry: Geometry, location: &'static Location<'static>) -> Work<'_> {
        Work {
            stream: self.stream,
            reads: &self.reads,
            writes: &self.writes,
            parts: &self.parts,
            location,
            geometry,
            longest: self.longest,
            refill: None,
        }
    }

    /// The launch's device, if the launch is within its limits.
    #[inline(always)]
    fn device(&self, work: &Work<'_>, request: &Request<'_, '_>) -> Result<Device> {
        let (device, (shared, _)) =
            (work.device()?, request.instance.shared.bytes(request.shared_len));
        let (name, arguments) = (self.definition.name, size_of_val(request.words) + 8 * TAIL_WORDS);
        match request.geometry {
            Geometry::Items(_) => device.check_bytes(name, shared, arguments)?,
            Geometry::Groups { groups, size: [x, y, z], .. } => device.check_launch(
                name,
                groups,
                [x.into(), y.into(), z.into()],
                shared,
                arguments,
            )?,
        }
        Ok(device)
    }

    /// As [`run`](Self::run), and clears the marks of the arrays that the kernel overwrites.
    #[cold]
    fn run_refilling(&mut self, grid: Grid, location: &'static Location<'static>) -> Result<()> {
        Part::Runtime.check()?;
        let request = self.request(grid)?;
        match Refill::begin(&self.writes, |buffer| request.overwrites(buffer)) {
            Some(refill) => {
                let launched = self.run(grid, location, Some(&refill));
                refill.end(launched)
            }
            None => self.run(grid, location, None),
        }
    }

    fn run(
        &mut self,
        grid: Grid,
        location: &'static Location<'static>,
        refill: Option<&Refill<'_>>,
    ) -> Result<()> {
        Part::Runtime.check()?;
        let request = self.request(grid)?;
        let Request { instance, geometry, shared_len, .. } = request;
        let device = self.device(&self.work(geometry, location), &request)?;
        let items = request.items();
        if matches!(items, [0, _, _] | [_, 0, _] | [_, _, 0]) {
            for target in &self.writes {
                self.reads.iter().for_each(|source| target.inherit_emptiness(source));
            }
            return Ok(());
        }
        if device.is_cpu() {
            if self.computed.is_some() {
                return Err(self.refusal("the CPU cannot compute an argument"));
            }
            return self.run_on_cpu(
                &Work { refill, ..self.work(geometry, location) },
                instance,
                device.limits().wave_size,
            );
        }
        let (name, total) = (self.definition.name, items[0] * items[1] * items[2]);
        runtime::check_limit(name, &device, "work-item count", total, MAX_GPU_ITEMS)?;
        let variant = match request.variant(&device) {
            Ok(variant) => variant,
            Err(error) => return Err(installed::blame(error, location)),
        };
        let Self { packer, reads, writes, parts, stream, longest, .. } = self;
        if instance.has_atomics {
            parts.allow_for_atomics();
        }
        let work = Work {
            stream: *stream,
            reads,
            writes,
            parts,
            location,
            geometry,
            longest: *longest,
            refill,
        };
        let (Geometry::Groups { groups, size, .. }, None) = (geometry, variant.shape.axes) else {
            return cover(&device, &variant, &work, items, packer);
        };
        packer.wide_leaves([shared_len as u64]);
        // SAFETY: the arguments are those of the kernel's parameters, followed by the tail that its
        // shape expects. The variant checks every access that was not proved for these arguments,
        // and it writes only to the arrays in `work.writes`.
        unsafe {
            variant.kernel.launch(
                &work,
                narrow(groups),
                size,
                instance.shared.bytes(shared_len).1,
                packer.words(),
            )
        }
    }

    fn run_on_cpu(&self, work: &Work<'_>, instance: &Instance, wave_size: usize) -> Result<()> {
        let (args, cpu) = (self.packer.as_words()[HEADER_WORDS..].to_vec(), self.cpu);
        let functions: Vec<_> = self.functions.iter().map(|own| (own.call, own.words)).collect();
        let (geometry, shared_len) = (work.geometry, self.shared_len.unwrap_or(0));
        let (&Program { barriers, compares_barriers, waves, writes_payloads, stack, .. }, longest) =
            (&instance.program, self.longest);
        let checks_nan = instance.program.checks_nan;
        let Options { overflow_checks, __built_in: built_in, .. } = self.definition.options;
        runtime::run_owned_on_cpu(
            self.definition.name,
            work,
            Box::new(move |sink| {
                // SAFETY: `args` are those of the entry's own parameters, and the runtime keeps the
                // arrays that they point into alive.
                unsafe {
                    cpu(&CpuLaunch {
                        args: &args,
                        functions: &functions,
                        geometry,
                        longest,
                        shared_len,
                        stack,
                        barriers,
                        compares_barriers,
                        waves,
                        writes_payloads,
                        wave_size,
                        overflow_checks,
                        checks_nan,
                        sink,
                    })
                };
                if built_in {
                    sink.blame_launch();
                }
            }),
        )
    }
}

#[cold]
fn misfit(name: &str, RawView { shape, strides, .. }: RawView<'_>, rank: Option<usize>) -> String {
    match rank {
        Some(rank) => format!("`{name}` has rank {rank}, but its argument has shape {shape:?}"),
        None => format!(
            "`{name}` is a slice, but its argument, of shape {shape:?} and strides {strides:?}, is not \
             contiguous; take a `View` or `ViewMut`, or pass a copy"
        ),
    }
}

/// A GPU cannot stop a launch that has failed, and needs a second or more for this many work-items
/// even if they do nothing. A larger count is far more often a subtraction that has wrapped.
const MAX_GPU_ITEMS: u64 = 1_000_000_000_000;

/// The most words that a launch adds to the arguments.
const TAIL_WORDS: usize = 6;

/// Runs a count launch, in several parts if it exceeds the device's grid.
#[inline]
fn cover(
    device: &Device,
    variant: &Variant,
    work: &Work<'_>,
    items: [u64; 3],
    packer: &mut Packer,
) -> Result<()> {
    let Variant { kernel, shape, .. } = variant;
    let size = shape
        .size
        .unwrap_or_else(|| grid::group_size(items, grid::spread(items, shape.bound, device)));
    let span = [u64::from(size[0]) * variant.items, size[1].into(), size[2].into()];
    packer.wide_leaves(items);
    if !shape.wide {
        let along = |axis: usize| (items[axis] as u32).div_ceil(span[axis] as u32);
        // SAFETY: as in `Launch::run`. The kernel ends the work-items beyond `items` itself.
        return unsafe {
            kernel.launch(work, [along(0), along(1), along(2)], size, 0, packer.words())
        };
    }
    let (_whole, limits) = (runtime::Operation::begin(), device.limits());
    let most = |axis: usize| {
        (limits.grid_dims[axis] as u64).min(limits.items_per_axis / u64::from(size[axis]))
    };
    packer.wide_leaves([0; 3]);
    let (words, mut origin) = (packer.words(), [0; 3]);
    loop {
        let groups =
            [0, 1, 2].map(|axis| (items[axis] - origin[axis]).div_ceil(span[axis]).min(most(axis)));
        let tail = words.len() - origin.len();
        words[tail..].copy_from_slice(&origin);
        // SAFETY: as above, and a wide shape heeds the origin.
        unsafe { kernel.launch(work, narrow(groups), size, 0, words) }?;
        let next = |axis: usize| origin[axis].saturating_add(groups[axis] * span[axis]);
        let Some(axis) = (0..3).find(|&axis| next(axis) < items[axis]) else { return Ok(()) };
        origin[axis] = next(axis);
        origin[..axis].fill(0);
    }
}

/// Group counts that are within a device's limits.
#[inline]
fn narrow([x, y, z]: [u64; 3]) -> [u32; 3] {
    [x as u32, y as u32, z as u32]
}
