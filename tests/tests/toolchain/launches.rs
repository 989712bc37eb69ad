//! Source kernels on the current GPU.

use std::fs;

use rocarray::inspect::CodeFile;
use rocarray::prelude::*;
use rocarray::source::{Call, Faults, Module, Program};
use rocarray::{Complex, Error, f16};
use rocarray_tests::{TempDir, require};

use crate::{SCALE, scale_for};

/// Launches one group.
#[track_caller]
pub fn launch(call: Call<'_>, size: usize) -> rocarray::Result<()> {
    // SAFETY: each kernel of this suite stays inside its arrays at the sizes that it is given, and
    // the calls that do not match their kernel are refused.
    unsafe { call.launch(Grid::groups(1).of(size)) }
}

#[test]
fn a_template_with_dynamic_shared_memory_runs_on_a_view() {
    require!("gpu");
    let text = "extern __shared__ char room[];
    template <class T, int N> __global__ void reduce(const T* x, T* total) {
        T* part = (T*)room;
        part[threadIdx.x] = x[threadIdx.x];
        for (int step = N / 2; __syncthreads(), step > 0; step /= 2)
            if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
        if (threadIdx.x == 0) *total = part[0];
    }";
    let reduce = Program::new("reduce.hip", text).kernel("reduce<float, 256>").unwrap();
    assert_eq!(reduce.name(), "reduce<float, 256>");
    let x = RocArray::from((0..300).map(|i| i as f32).collect::<Vec<_>>());
    let mut totals = RocArray::<f32>::zeros(3).unwrap();
    let (from, mut to) = (x.slice(s![10..266]).unwrap(), totals.slice_mut(s![1..2]).unwrap());
    let stream = Stream::new().unwrap();
    launch(reduce.call().arg(&from).arg(&mut to).shared_bytes(1024).on(&stream), 256).unwrap();
    assert_eq!(totals.to_vec().unwrap(), [0.0, (10..266).sum::<i32>() as f32, 0.0]);
}

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C)]
struct Padded {
    flag: u8,
    weight: f64,
    pair: [i16; 2],
}

#[test]
fn values_of_every_layout_arrive_intact() {
    require!("gpu");
    let text = "struct Padded { unsigned char flag; double weight; short pair[2]; };
    __global__ void spread(unsigned char a, double b, bool c, unsigned short d, Padded e, float4 f,
                           float2 g, const unsigned short* h, const int* none, double* out) {
        double all[] = {double(a), b, double(c), double(d), double(e.flag), e.weight, double(e.pair[1]),
                        f.w, g.y, double(h[0]), double(none == nullptr)};
        for (int i = 0; i < 11; ++i) out[i] = all[i];
    }";
    let spread = Program::new("spread.hip", text).kernel("spread").unwrap();
    let (halves, mut out) = (RocArray::from(&[f16::ONE]), RocArray::<f64>::zeros(11).unwrap());
    let call = spread.call().arg(200u8).arg(0.5).arg(true).arg(65535u16);
    let call =
        call.arg(Padded { flag: 3, weight: -2.25, pair: [1, -7] }).arg([1.0f32, 2.0, 3.0, 4.0]);
    launch(call.arg(Complex::new(5.0f32, 6.0)).arg(&halves).arg(0u64).arg(&mut out), 1).unwrap();
    assert_eq!(
        out.to_vec().unwrap(),
        [200.0, 0.5, 1.0, 65535.0, 3.0, -2.25, -7.0, 4.0, 6.0, 15360.0, 1.0]
    );
}

#[test]
fn a_call_that_does_not_match_its_kernel_runs_nothing() {
    require!("gpu");
    let scale = Program::new("scale.hip", SCALE).kernel("scale").unwrap();
    let mut x = RocArray::from(&[1.0f32; 4]);
    let refusal = |call: Call<'_>, size| launch(call, size).unwrap_err().to_string();
    assert_eq!(
        refusal(scale.call().arg(&mut x).arg(2.0f32), 4),
        "cannot launch `scale`: its argument count is 3 but 2 were given"
    );
    assert_eq!(
        refusal(scale.call().arg(&mut x).arg(2.0).arg(4), 4),
        "cannot launch `scale`: argument 2 takes 4 bytes but was given a value of 8"
    );
    let mut alternate = x.slice_mut(s![..;2]).unwrap();
    assert!(
        refusal(scale.call().arg(&mut alternate).arg(2.0f32).arg(2), 2).contains("not contiguous")
    );
    assert!(
        refusal(scale.call().arg(&mut x).arg(2.0f32).arg(4), 2048)
            .ends_with("2048 but the limit is 1024")
    );
    let mut on_host = x.to_device(&Device::cpu()).unwrap();
    let elsewhere = launch(scale.call().arg(&mut on_host).arg(2.0f32).arg(4), 4);
    assert!(matches!(elsewhere, Err(Error::DeviceMismatch { .. })), "{elsewhere:?}");
    // SAFETY: the launch is refused.
    let by_count = unsafe { scale.call().arg(&mut x).arg(2.0f32).arg(4).launch(4.into()) };
    assert!(by_count.unwrap_err().to_string().contains("Grid::covering"));
    assert_eq!(x.to_vec().unwrap(), [1.0; 4]);
}

#[test]
fn the_cpu_says_that_it_cannot_run_them() {
    let error = Device::cpu().scope(|| Program::new("scale.hip", SCALE).load()).unwrap_err();
    assert_eq!(error.to_string(), "C++ kernels need a GPU, and the current device is cpu");
}

#[test]
fn faults_carry_their_own_file_line_and_values() {
    require!("gpu");
    let text = "#include \"checks.h\"
__global__ void gather(int* out, rocarray::Faults faults, int shift) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    ROC_ASSERT(faults, i != 70 || shift != N);
    if (refused(faults, i - shift)) return;
    out[i] = i;
}";
    let checks = "#include <rocarray.h>
__device__ inline bool refused(rocarray::Faults faults, int i) {
    if (i == -99) ROC_FAULT(faults, \"another on this line\"); if (i == -1) ROC_FAULT(faults, \"index {} of {}, at {} and {}\", i, ~0u, 0.1f, 2.0);
    return i < 0;
}";
    // The header's own templates have parameters of these names.
    let program =
        Program::new("gather.hip", text).header("checks.h", checks).defines([("N", 0), ("T", 1)]);
    let gather = program.kernel("gather").unwrap();
    let mut out = RocArray::<i32>::zeros(96).unwrap();
    let mut run = |shift: i32| {
        // SAFETY: there is one element for each work-item.
        unsafe {
            gather.call().arg(&mut out).arg(Faults).arg(shift).launch(Grid::groups(3).of(32))
        }?;
        out.to_vec()
    };
    let error = run(0).unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.kernel(), fault.file(), fault.line()), ("gather", "gather.hip", 4));
    assert_eq!(fault.reason(), "assertion failed: i != 70 || shift != N");
    assert!(error.to_string().contains("in work-item 70 (group 2, local 6)"), "{error}");
    assert!(error.to_string().contains("launches.rs"), "{error}");

    let error = run(5).unwrap_err();
    let [fault] = error.faults() else { panic!("{error}") };
    assert_eq!((fault.file(), fault.line()), ("checks.h", 3));
    assert_eq!(fault.reason(), "index -1 of 4294967295, at 0.1 and 2.0");
    assert_eq!(run(-1).unwrap(), (0..96).collect::<Vec<_>>());
}

#[test]
fn each_module_has_its_own_variables() {
    require!("gpu");
    let text = "__constant__ float taps[3];
    namespace stats { __device__ int calls = 10; }
    __global__ void apply(float* x) { x[threadIdx.x] *= taps[threadIdx.x]; atomicAdd(&stats::calls, 1); }";
    let program = Program::new("taps.hip", text);
    let (first, second) = (program.load().unwrap(), program.load().unwrap());
    let apply = first.kernel("apply").unwrap();
    let (mut x, stream) = (RocArray::from(&[1.0f32; 3]), Stream::new().unwrap());
    for taps in [&[1.0f32, 2.0, 3.0][..], &[10.0, 10.0]] {
        first.set_global("taps", taps).unwrap();
        launch(apply.call().arg(&mut x).on(&stream), 3).unwrap();
    }
    assert_eq!(first.global::<i32>("stats::calls").unwrap(), [16]);
    assert_eq!(second.global::<i32>("stats::calls").unwrap(), [10]);
    assert_eq!(x.to_vec().unwrap(), [10.0, 20.0, 9.0]);

    let refusal = |result: rocarray::Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        refusal(first.set_global("taps", &[0.0f64; 3])),
        "`taps` has 12 bytes but the values have 24"
    );
    assert_eq!(
        refusal(first.global::<f64>("taps").map(drop)),
        "`taps` has 12 bytes, not a multiple of 8"
    );
    assert!(
        refusal(first.set_global("tap", &[0]))
            .starts_with("there is no variable `tap`; the code has: ")
    );
}

#[test]
fn a_fault_marks_the_variables_that_its_kernel_could_write() {
    require!("gpu");
    for (kind, later_faults) in [("__constant__", 0), ("__device__", 1)] {
        let text = format!(
            "#include <cassert>
            {kind} int step[2];
            __global__ void add(int* x) {{ assert(*x >= 0); *x += step[0]; }}"
        );
        let module = Program::new("step.hip", text).load().unwrap();
        module.set_global("step", &[5]).unwrap();
        let [_, good] = [-1, 1].map(|value| {
            let mut x = RocArray::from(&[value]);
            launch(module.kernel("add").unwrap().call().arg(&mut x), 1).map(|()| x).unwrap()
        });
        assert_eq!(synchronize().unwrap_err().faults().len(), 1);
        assert_eq!(good.item().unwrap(), 6);
        let faults = move || good.item().map_or_else(|error| error.faults().len(), |_| 0);
        assert_eq!(std::thread::spawn(faults).join().unwrap(), later_faults, "{kind}");
    }
}

#[test]
fn prebuilt_code_runs_after_its_handles_are_dropped() {
    require!("gpu");
    let own = Device::current().unwrap().target().unwrap().clone();
    let other = scale_for(if own.is_amd() { "gfx906" } else { "sm_75" });
    let code = scale_for(&own.to_string());
    let (folder, mut x) = (TempDir::new(), RocArray::from(&[1.0f32, 2.0]));
    for bytes in [code.bytes().to_vec(), crate::files::bundle(&[other.bytes(), code.bytes()])] {
        let path = folder.path().join("scale.co");
        fs::write(&path, bytes).unwrap();
        // SAFETY: the file holds what the compiler made.
        let scale = unsafe { Module::open(&path) }.unwrap().kernel("scale").unwrap();
        launch(scale.call().arg(&mut x).arg(3.0f32).arg(2), 2).unwrap();
    }
    assert_eq!(x.to_vec().unwrap(), [9.0, 18.0]);

    let foreign =
        CodeFile::from_bytes(other.bytes().to_vec()).unwrap().code_for(other.target()).unwrap();
    // SAFETY: as above.
    let error = unsafe { Module::load(foreign) }.unwrap_err().to_string();
    assert!(error.starts_with(&format!("code for {} cannot run on", other.target())), "{error}");
}

#[test]
fn a_source_kernel_replays_in_a_graph() {
    require!("gpu");
    let scale = Program::new("scale.hip", SCALE).kernel("scale").unwrap();
    let mut x = RocArray::from(&[1.0f32]);
    let graph = Graph::capture(|| launch(scale.call().arg(&mut x).arg(2.0f32).arg(1), 1)).unwrap();
    drop(scale);
    (0..3).for_each(|_| graph.launch().unwrap());
    assert_eq!(x.to_vec().unwrap(), [8.0]);
}

#[test]
fn occupancy_agrees_with_nvidias_driver() {
    let device = Device::current().unwrap();
    if !rocarray_tests::found("cuda", device.backend() == rocarray::Backend::Cuda) {
        return;
    }
    let program = Program::new("matmul.hip", crate::tuning::MATMUL);
    for name in
        ["matmul<16, 1, 16>", "matmul<64, 4, 32>", "matmul<128, 8, 8>", "matmul<32, 1, 128>"]
    {
        let kernel = program.kernel(name).unwrap();
        for (size, extra) in [(32, 0), (96, 0), (256, 0), (256, 10_000)] {
            let ours = kernel.resources().occupancy(device.target().unwrap(), size, extra).unwrap();
            let theirs = kernel.resident_groups(size, extra).unwrap();
            assert_eq!(
                ours.groups * device.limits().compute_units,
                theirs,
                "{name} {size} {extra}"
            );
        }
    }
}
