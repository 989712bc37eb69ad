//! Modules, their functions, and launches.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hip_sys::hip::{self, Hip, hipFunction_t, hipModule_t, hipStream_t};

use crate::execute::{Geometry, Program};
use crate::handles::Handles;
use crate::image::Image;
use crate::settings::{ITEMS_PER_UNIT, MAX_GROUP_SIZE, MAX_GROUPS, settings};
use crate::status::*;
use crate::stream::Stream;
use crate::{device, fatal, memory};

static MODULES: Handles<Module> = Handles::new("module");
static FUNCTIONS: Handles<Function> = Handles::new("function");

/// `HIP_LAUNCH_PARAM_BUFFER_POINTER`, `_BUFFER_SIZE` and `_END`, at every other place of `extra`.
const EXTRA_TAGS: [usize; 3] = [1, 2, 3];

struct Module {
    device: usize,
    program: Program,
    unloaded: AtomicBool,
}

struct Function {
    module: Arc<Module>,
    index: usize,
}

impl Function {
    fn get(handle: hipFunction_t) -> Result<Arc<Self>> {
        FUNCTIONS.get(handle).inspect(|function| function.check_loaded())
    }

    fn metadata(&self) -> &amd_code::Kernel {
        &self.module.program.image.kernels[self.index]
    }

    fn check_loaded(&self) {
        if self.module.unloaded.load(Ordering::SeqCst) {
            fatal(format!(
                "the module of `{}` was unloaded while it was in use",
                self.metadata().name
            ));
        }
    }

    /// # Safety
    /// The two lists must be as `hipModuleLaunchKernel` requires.
    unsafe fn pack(&self, each: *mut *mut c_void, extra: *mut *mut c_void) -> Result<Vec<u8>> {
        let parameters: Vec<_> = self.metadata().explicit_arguments().collect();
        let mut packed = vec![0; self.metadata().argument_bytes()];
        require(each.is_null() != extra.is_null() || packed.is_empty(), hipErrorInvalidValue)?;
        // SAFETY: the caller vouches for the lists and for what they point to.
        unsafe {
            if extra.is_null() {
                for (index, parameter) in parameters.iter().enumerate() {
                    let value = slice::from_raw_parts((*each.add(index)).cast(), parameter.size);
                    packed[parameter.offset..][..parameter.size].copy_from_slice(value);
                }
            } else {
                let list = extra.cast::<[usize; 5]>().read();
                require([list[0], list[2], list[4]] == EXTRA_TAGS, hipErrorInvalidValue)?;
                // ROCm reads each parameter from the buffer, whatever size it is told.
                let (given, taken) = (*(list[3] as *const usize), packed.len());
                if given < taken || given > taken.next_multiple_of(8) {
                    fatal(format!(
                        "`{}` takes {taken} bytes and was given {given}",
                        self.metadata().name
                    ));
                }
                packed.copy_from_slice(slice::from_raw_parts(list[1] as *const u8, taken));
            }
        }
        Ok(packed)
    }
}

/// A checked launch, with its own copy of the arguments.
pub struct Launch {
    function: Arc<Function>,
    geometry: Geometry,
    arguments: Vec<u8>,
}

impl Launch {
    /// Makes the checks of `hipModuleLaunchKernel` and `ihipLaunchKernel_validate` in ROCm's clr.
    ///
    /// # Safety
    /// The lists must be as `hipModuleLaunchKernel` requires, and the kernel safe to run on them.
    pub unsafe fn new(
        function: hipFunction_t,
        geometry: Geometry,
        each: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<Self> {
        let function = Function::get(function)?;
        let metadata = function.metadata();
        for (axis, most_groups) in MAX_GROUPS.into_iter().enumerate() {
            let (groups, size) = (geometry.groups[axis], geometry.size[axis]);
            require((1..=most_groups).contains(&groups), hipErrorInvalidValue)?;
            require((1..=MAX_GROUP_SIZE).contains(&size), hipErrorInvalidValue)?;
            require(groups.checked_mul(size).is_some(), hipErrorInvalidConfiguration)?;
        }
        require(
            geometry.shared_bytes as usize + metadata.shared_bytes <= settings().shared_bytes,
            hipErrorInvalidValue,
        )?;
        require(geometry.group_items() <= MAX_GROUP_SIZE, hipErrorInvalidValue)?;
        require(geometry.group_items() as usize <= metadata.max_group_size, hipErrorLaunchFailure)?;
        require(function.module.device == device::current(), hipErrorInvalidDevice)?;
        // SAFETY: the caller vouches for the lists.
        let arguments = unsafe { function.pack(each, extra) }?;
        Ok(Self { function, geometry, arguments })
    }

    pub fn submit(self: Arc<Self>, stream: &Stream) -> Result {
        require(self.function.module.device == stream.device, hipErrorInvalidDevice)?;
        memory::check_reachable(&self.arguments, stream.device, &self.function.metadata().name);
        stream.submit(move || {
            let Function { module, index } = &*self.function;
            // SAFETY: whoever made the launch vouched for the kernel and its arguments.
            unsafe { module.program.run(*index, &self.geometry, &self.arguments) };
            self.function.check_loaded();
        });
        Ok(())
    }
}

export! { Hip;
    fn hipModuleLoadData(module: *mut hipModule_t, image: *const c_void) {
        require(!image.is_null(), hipErrorInvalidValue)?;
        let device = device::current();
        let program = Program::load(Image::read(image.cast(), device::target(device))?)?;
        give(module, MODULES.insert(Module { device, program, unloaded: AtomicBool::new(false) }))
    }

    fn hipModuleUnload(module: hipModule_t) {
        MODULES.remove(module).map(|module| module.unloaded.store(true, Ordering::SeqCst))
    }

    fn hipModuleGetFunction(function: *mut hipFunction_t, module: hipModule_t, name: *const c_char) {
        require(!name.is_null(), hipErrorInvalidValue)?;
        let (module, name) = (MODULES.get(module)?, text(name));
        let found = module.program.image.kernels.iter().position(|kernel| kernel.name == name);
        give(function, FUNCTIONS.insert(Function { index: found.ok_or(hipErrorNotFound)?, module }))
    }

    fn hipModuleGetGlobal(address: *mut *mut c_void, bytes: *mut usize, module: hipModule_t, name: *const c_char) {
        require(!name.is_null(), hipErrorInvalidValue)?;
        let module = MODULES.get(module)?;
        let (start, size) = module.program.global(&text(name)).ok_or(hipErrorNotFound)?;
        memory::adopt(start, size);
        give(address, start as *mut c_void).and(give(bytes, size))
    }

    fn hipFuncGetAttribute(value: *mut c_int, attribute: c_int, function: hipFunction_t) {
        let function = Function::get(function)?;
        let metadata = function.metadata();
        match attribute {
            hip::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => give(value, metadata.max_group_size as c_int),
            hip::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => give(value, metadata.shared_bytes as c_int),
            _ => Err(hipErrorInvalidValue),
        }
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: *mut c_int, function: hipFunction_t, group_size: c_int, shared_bytes: usize,
    ) {
        require(group_size > 0, hipErrorInvalidValue)?;
        let function = Function::get(function)?;
        let metadata = function.metadata();
        let by_items = ITEMS_PER_UNIT / (group_size as u32).next_multiple_of(64);
        let by_memory = settings().shared_bytes / (metadata.shared_bytes + shared_bytes).max(1);
        let fits = group_size as u32 <= MAX_GROUP_SIZE;
        give(groups, if fits { by_memory.min(by_items as usize) as c_int } else { 0 })
    }

    fn hipModuleLaunchKernel(
        function: hipFunction_t,
        groups_x: c_uint, groups_y: c_uint, groups_z: c_uint,
        size_x: c_uint, size_y: c_uint, size_z: c_uint,
        shared_bytes: c_uint, stream: hipStream_t, each: *mut *mut c_void, extra: *mut *mut c_void,
    ) {
        let (groups, size) = ([groups_x, groups_y, groups_z], [size_x, size_y, size_z]);
        let launch = Launch::new(function, Geometry { groups, size, shared_bytes }, each, extra)?;
        Arc::new(launch).submit(&*Stream::get(stream)?)
    }
}
